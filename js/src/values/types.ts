// The types of values, at compile time and at run time.
import { isRecord } from "../arguments.js";
import { FheatherError, kindOf, quote, type ErrorCode } from "../error.js";

/** Every scalar type, with its width and the JavaScript type of its results. */
export const SCALARS = {
  bool: { bits: 1, result: "boolean" },
  u8: { bits: 8, result: "number" },
  u16: { bits: 16, result: "number" },
  u32: { bits: 32, result: "number" },
  u64: { bits: 64, result: "bigint" },
  u128: { bits: 128, result: "bigint" },
  u256: { bits: 256, result: "bigint" },
  i8: { bits: 8, result: "number" },
  i16: { bits: 16, result: "number" },
  i32: { bits: 32, result: "number" },
  i64: { bits: 64, result: "bigint" },
  i128: { bits: 128, result: "bigint" },
} as const;

// The limits of fheather-core, which a program must meet before any WebAssembly is loaded.
const MAX_FIELDS = 1024;
const MAX_NAME_BYTES = 64;
export const MAX_ARRAY_LENGTH = 1 << 24;

export type ScalarType = keyof typeof SCALARS;
export type IntegerType = Exclude<ScalarType, "bool">;
export type UnsignedType = Extract<ScalarType, `u${string}`>;

/**
 * The type of one field: a scalar, or an array of a fixed length.
 *
 * @example
 * ```ts
 * import type { ValueType } from "fheather";
 *
 * const scores: ValueType = "u16[64]";
 * ```
 */
export type ValueType = ScalarType | `${ScalarType}[${number}]`;

/**
 * Field names with their types.
 *
 * @example
 * ```ts
 * import type { Types } from "fheather";
 *
 * const applicant = { income: "u32", owner: "bool" } as const satisfies Types;
 * ```
 */
export type Types = Readonly<Record<string, ValueType>>;

export type Plain<T extends ScalarType> = T extends "bool" ? boolean : number | bigint;

export type IntegerArray = ArrayLike<number | bigint> & ArrayBufferView;

type Input<T extends ValueType> = T extends ScalarType
  ? Plain<T>
  : T extends `bool[${number}]`
    ? readonly boolean[]
    : readonly (number | bigint)[] | IntegerArray;

type Result<T extends ScalarType> = { boolean: boolean; number: number; bigint: bigint }[(typeof SCALARS)[T]["result"]];

export type Output<T extends ValueType> = T extends ScalarType
  ? Result<T>
  : T extends `${infer Element extends ScalarType}[${number}]`
    ? Result<Element>[]
    : never;

/**
 * The clear values that fields of the given types accept.
 *
 * @example
 * ```ts
 * import type { Inputs } from "fheather";
 *
 * const values: Inputs<{ total: "u64"; pair: "u8[2]" }> = { total: 7, pair: Uint8Array.of(1, 2) };
 * ```
 */
export type Inputs<T extends Types> = { readonly [Name in keyof T]: Input<T[Name]> };

/**
 * The clear values that fields of the given types decrypt to.
 *
 * @example
 * ```ts
 * import type { Outputs } from "fheather";
 *
 * const values: Outputs<{ total: "u64"; pair: "u8[2]" }> = { total: 7n, pair: [1, 2] };
 * ```
 */
export type Outputs<T extends Types> = { -readonly [Name in keyof T]: Output<T[Name]> };

declare const holds: unique symbol;

/** Tells TypeScript the fields of a file. No such member exists at run time. */
export interface Holding<T extends Types> {
  readonly [holds]?: T;
}

/**
 * The bytes of an upload: a plain `Uint8Array`, whose fields TypeScript remembers for the handles of `server.store`.
 *
 * @example
 * ```ts
 * import type { Client, Upload } from "fheather";
 *
 * const seal = (client: Client, x: number): Promise<Upload<{ x: "u8" }>> => client.encrypt({ x: "u8" }, { x });
 * ```
 */
export type Upload<T extends Types = Types> = Uint8Array<ArrayBuffer> & Holding<T>;

/** A checked name and type. */
export interface Field {
  readonly name: string;
  readonly type: ValueType;
  readonly scalar: ScalarType;
  /** The number of elements, or undefined for a scalar. */
  readonly length: number | undefined;
}

export function isScalarType(type: unknown): type is ScalarType {
  return typeof type === "string" && Object.hasOwn(SCALARS, type);
}

export function isUnsigned(type: ScalarType): boolean {
  return type.startsWith("u");
}

/** Reduces `integer` modulo 2^width to the range of `type`, in two's complement if that is signed. A bool is 0 or 1. */
export function wrap(type: ScalarType, integer: bigint): bigint {
  const { bits } = SCALARS[type];
  return type.startsWith("i") ? BigInt.asIntN(bits, integer) : BigInt.asUintN(bits, integer);
}

export function scalarNames(): string {
  return Object.keys(SCALARS).join(", ");
}

/** Checks one name and type, and reports a fault with `code`. */
export function parseField(name: unknown, type: unknown, code: ErrorCode): Field {
  if (typeof name !== "string") throw new FheatherError(code, `a field's name must be a string, not ${kindOf(name)}`);
  const refuse = (problem: string, as = code): FheatherError =>
    new FheatherError(as, `field ${quote(name)}: ${problem}`, { field: name });

  // A lone surrogate has no UTF-8 encoding, and would come back as another character.
  if (name === "" || new TextEncoder().encode(name).length > MAX_NAME_BYTES || /[\p{Cc}\p{Cs}]/u.test(name)) {
    throw refuse(`a name must be 1 to ${MAX_NAME_BYTES} bytes of UTF-8, with no control character`);
  }
  const [, scalar, digits] = (typeof type === "string" ? /^(\w+)(?:\[(0|[1-9]\d*)\])?$/.exec(type) : null) ?? [];
  if (!isScalarType(scalar)) {
    throw refuse(`the type must be one of ${scalarNames()}, or an array such as "u16[64]", not ${quote(type)}`);
  }
  const length = digits === undefined ? undefined : Number(digits);
  if (length === 0) throw refuse("an array must have at least one element");
  if (length !== undefined && length > MAX_ARRAY_LENGTH) {
    throw refuse(`an array may have at most ${MAX_ARRAY_LENGTH} elements; split it`, "too-large");
  }
  return { name, type: type as ValueType, scalar, length };
}

/** Checks a list of names and types: `what` is "input", "output" or "field". */
export function parseFields(pairs: readonly (readonly [unknown, unknown])[], what: string, code: ErrorCode): Field[] {
  // A program needs no input: it may only draw random values.
  if (pairs.length === 0 && what !== "input") throw new FheatherError(code, `there must be at least one ${what}`);
  if (pairs.length > MAX_FIELDS) {
    throw new FheatherError("too-large", `there are ${pairs.length} ${what}s, above ${MAX_FIELDS}; use arrays`);
  }
  const names = new Set<string>();
  return pairs.map(([name, type]) => {
    const field = parseField(name, type, code);
    if (names.has(field.name)) {
      throw new FheatherError(code, `two ${what}s are named ${quote(name)}`, { field: field.name });
    }
    names.add(field.name);
    return field;
  });
}

export function parseTypes(types: unknown, what: string, code: ErrorCode): Field[] {
  if (!isRecord(types)) {
    throw new FheatherError(code, `the types must be an object such as { age: "u8" }, not ${kindOf(types)}`);
  }
  return parseFields(Object.entries(types), what, code);
}
