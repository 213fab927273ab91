// The types of the placeholders that a program's function receives. trace.ts implements them.
import type { IntegerArray, IntegerType, Plain, ScalarType, Types, UnsignedType, ValueType } from "../values/types.js";

/**
 * An encrypted value of the scalar type `T`, inside a program's function. It stands for a value that does not exist
 * yet: `+` and `<` throw on it, and `if`, `?:` and `&&` always take it for true. Use its methods.
 *
 * @example
 * ```ts
 * import { program, type Encrypted } from "fheather";
 *
 * const larger = (a: Encrypted<"u8">, b: Encrypted<"u8">) => a.gt(b).select(a, b);
 * const best = program({ bids: "u8[4]" }, ({ bids }) => ({ best: bids.reduce(larger) }));
 * ```
 */
export type Encrypted<T extends ScalarType> = T extends IntegerType ? EncryptedInteger<T> : EncryptedBool;

type Operand<T extends IntegerType> = EncryptedInteger<T> | number | bigint;

export type EncryptedUnsigned = { [T in UnsignedType]: EncryptedInteger<T> }[UnsignedType];

/** How far to shift or rotate, taken modulo the width. */
type Amount = EncryptedUnsigned | number | bigint;

type Table<To extends ScalarType> =
  | ((value: number) => Plain<To>)
  | readonly Plain<To>[]
  | (To extends IntegerType ? IntegerArray : never);

/**
 * An encrypted integer. The other operand is an encrypted integer of the same type, or a plain one in its range.
 *
 * @example
 * ```ts
 * import { program, type EncryptedInteger } from "fheather";
 *
 * const square = (x: EncryptedInteger<"u8">) => x.as("u16").mul(x.as("u16"));
 * const area = program({ side: "u8" }, ({ side }) => ({ area: square(side) }));
 * ```
 */
export interface EncryptedInteger<T extends IntegerType> {
  /** The name of its type. */
  readonly type: T;
  /** The sum, which wraps at the type's width: `price.add(tax)`. */
  add(other: Operand<T>): EncryptedInteger<T>;
  /** The difference, which wraps at the type's width: `balance.sub(20)`. */
  sub(other: Operand<T>): EncryptedInteger<T>;
  /** The product, which wraps at the type's width: `debt.mul(3)`. */
  mul(other: Operand<T>): EncryptedInteger<T>;
  /** The quotient, rounded toward zero. An encrypted 0 gives all ones, and a plain 0 is refused: `total.div(count)`. */
  div(other: Operand<T>): EncryptedInteger<T>;
  /** The remainder, with this value's sign. An encrypted 0 gives this value: `day.rem(7)`. */
  rem(other: Operand<T>): EncryptedInteger<T>;
  /** The negation, which wraps at the type's width: `debt.neg()`. */
  neg(): EncryptedInteger<T>;
  /** The absolute value. A signed type's least value stays itself: `error.abs()`. */
  abs(): EncryptedInteger<T>;
  /** The lesser of the two: `claim.min(cap)`. */
  min(other: Operand<T>): EncryptedInteger<T>;
  /** The greater of the two: `bid.max(best)`. */
  max(other: Operand<T>): EncryptedInteger<T>;
  /** The bits set in both: `flags.and(0x0f)`. */
  and(other: Operand<T>): EncryptedInteger<T>;
  /** The bits set in either: `flags.or(1)`. */
  or(other: Operand<T>): EncryptedInteger<T>;
  /** The bits set in just one: `data.xor(mask)`. */
  xor(other: Operand<T>): EncryptedInteger<T>;
  /** Shifted left, by an amount taken modulo the width: `x.shl(3)`. */
  shl(amount: Amount): EncryptedInteger<T>;
  /** Shifted right, keeping the sign, by an amount taken modulo the width: `x.shr(3)`. */
  shr(amount: Amount): EncryptedInteger<T>;
  /** Rotated left: `x.rotl(7)`. */
  rotl(amount: Amount): EncryptedInteger<T>;
  /** Rotated right: `x.rotr(7)`. */
  rotr(amount: Amount): EncryptedInteger<T>;
  /** The value with every bit flipped: `mask.not()`. */
  not(): EncryptedInteger<T>;
  /** Whether the two are equal: `guess.eq(answer)`. */
  eq(other: Operand<T>): EncryptedBool;
  /** Whether the two differ: `count.ne(0)`. */
  ne(other: Operand<T>): EncryptedBool;
  /** Whether this is less: `debt.lt(income)`. */
  lt(other: Operand<T>): EncryptedBool;
  /** Whether this is less or equal: `amount.le(balance)`. */
  le(other: Operand<T>): EncryptedBool;
  /** Whether this is greater: `bid.gt(best)`. */
  gt(other: Operand<T>): EncryptedBool;
  /** Whether this is greater or equal: `age.ge(18)`. */
  ge(other: Operand<T>): EncryptedBool;
  /** The value extended by its sign, or truncated, to another type; to `bool` means "not zero": `age.as("u32")`. */
  as<To extends ScalarType>(type: To): Encrypted<To>;
  /**
   * Any function of an 8- or 16-bit value: `x.lookup((value) => Math.round(Math.sqrt(value)), "u8")`.
   * An array has 256 or 65,536 entries, in the order of bit patterns: for an `i8`, 0 to 127 and then -128 to -1.
   * A function or an array is read once, at its first use in a program. The server sees the table.
   */
  lookup<To extends ScalarType>(
    this: { readonly type: "u8" | "i8" | "u16" | "i16" },
    table: Table<NoInfer<To>>,
    type: To,
  ): Encrypted<To>;
}

/**
 * An encrypted `bool`. Choose with `select`, since `if` cannot see its value.
 *
 * @example
 * ```ts
 * import { program, type EncryptedBool } from "fheather";
 *
 * const fee = program({ member: "bool", price: "u16" }, ({ member, price }) => {
 *   const pays: EncryptedBool = member.not();
 *   return { fee: pays.select(price, 0) };
 * });
 * ```
 */
export interface EncryptedBool {
  /** The name of its type. */
  readonly type: "bool";
  /** Whether both are true: `adult.and(member)`. */
  and(other: EncryptedBool | boolean): EncryptedBool;
  /** Whether either is true: `owner.or(admin)`. */
  or(other: EncryptedBool | boolean): EncryptedBool;
  /** Whether just one is true: `left.xor(right)`. */
  xor(other: EncryptedBool | boolean): EncryptedBool;
  /** The opposite: `member.not()`. */
  not(): EncryptedBool;
  /** Whether the two are equal: `vote.eq(true)`. */
  eq(other: EncryptedBool | boolean): EncryptedBool;
  /** Whether the two differ: `vote.ne(other)`. */
  ne(other: EncryptedBool | boolean): EncryptedBool;
  /** `ifTrue` or `ifFalse`, of which one may be plain: `member.select(0, price)`. */
  select<T extends IntegerType>(ifTrue: EncryptedInteger<T>, ifFalse: Operand<NoInfer<T>>): EncryptedInteger<T>;
  select<T extends IntegerType>(ifTrue: Plain<IntegerType>, ifFalse: EncryptedInteger<T>): EncryptedInteger<T>;
  select(...choices: [EncryptedBool, EncryptedBool | boolean] | [boolean, EncryptedBool]): EncryptedBool;
  /** 1 or 0 in another type: `vote.as("u32")`. */
  as<To extends ScalarType>(type: To): Encrypted<To>;
}

type EncryptedField<T extends ValueType> = T extends ScalarType
  ? Encrypted<T>
  : T extends `${infer Element extends ScalarType}[${number}]`
    ? Encrypted<Element>[]
    : never;

/** The argument of a program's function. */
export type EncryptedInputs<T extends Types> = { readonly [Name in keyof T]: EncryptedField<T[Name]> };

type AnyEncrypted = Encrypted<ScalarType>;

/** What a program's function may return. */
export type EncryptedOutputs = Readonly<Record<string, AnyEncrypted | readonly AnyEncrypted[]>>;

type TypeOf<Value> = Value extends readonly AnyEncrypted[]
  ? `${Value[number]["type"]}[${number}]`
  : Value extends AnyEncrypted
    ? Value["type"]
    : never;

/** The types of what a program's function returns. */
export type TypesOf<Values extends EncryptedOutputs> = { readonly [Name in keyof Values]: TypeOf<Values[Name]> };
