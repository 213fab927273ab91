// The types of a program's nodes: bools, integers of a fixed width, and words.
import { kindOf } from "../error.js";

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

export type ScalarType = keyof typeof SCALARS;
export type IntegerType = Exclude<ScalarType, "bool">;
export type UnsignedType = Extract<ScalarType, `u${string}`>;

/** A word is an unsigned integer of so many two-bit digits. Values of described types are made of words. */
export type WordType = `d${number}`;
export type NodeType = ScalarType | WordType;

export function isScalarType(type: unknown): type is ScalarType {
  return typeof type === "string" && Object.hasOwn(SCALARS, type);
}

export function isWord(type: unknown): boolean {
  return typeof type === "string" && /^d[1-9]\d*$/.test(type) && Number(type.slice(1)) <= MAX_WORD_DIGITS;
}

export const MAX_WORD_DIGITS = 128;

export function bitsOf(type: NodeType): number {
  return type.startsWith("d") ? 2 * Number(type.slice(1)) : SCALARS[type as ScalarType].bits;
}

export function digitsOf(type: NodeType): number {
  return Math.ceil(bitsOf(type) / 2);
}

/** The digits of the shortest word that holds 0 to `greatest`. */
export function digitsFor(greatest: bigint): number {
  return greatest.toString(4).length;
}

export function isUnsigned(type: NodeType): boolean {
  return /^[ud]/.test(type);
}

/** Reduces `integer` modulo 2^width to the range of `type`, in two's complement if that is signed. A bool is 0 or 1. */
export function wrap(type: NodeType, integer: bigint): bigint {
  return type.startsWith("i") ? BigInt.asIntN(bitsOf(type), integer) : BigInt.asUintN(bitsOf(type), integer);
}

/** The least and the greatest value. */
export function rangeOf(type: NodeType): [bigint, bigint] {
  const least = type.startsWith("i") ? -1n << BigInt(bitsOf(type) - 1) : 0n;
  return [least, wrap(type, least - 1n)];
}

export function scalarNames(): string {
  return Object.keys(SCALARS).join(", ");
}

/** Makes the error for a value from a phrase such as "must be ...". */
export type Refuse = (problem: string) => Error;

/** Checks one element, which is never rounded or wrapped. */
export function checkScalar(type: NodeType, value: unknown, refuse: Refuse): bigint {
  if (type === "bool") {
    if (typeof value !== "boolean") throw refuse(`must be true or false, not ${kindOf(value)}`);
    return BigInt(value);
  }
  if (typeof value !== "number" && typeof value !== "bigint") {
    throw refuse(`must be a number or a bigint, not ${kindOf(value)}`);
  }
  if (typeof value === "number" && !Number.isInteger(value)) {
    throw refuse(`must be an integer, not ${Number.isFinite(value) ? "a fraction" : value}`);
  }
  const integer = BigInt(value);
  if (wrap(type, integer) !== integer) {
    throw refuse(`is out of range: ${type} is from ${rangeOf(type).join(" to ")}`);
  }
  if (typeof value === "number" && !Number.isSafeInteger(value)) {
    throw refuse("is a number beyond Number.MAX_SAFE_INTEGER, so it may have been rounded; pass a bigint");
  }
  return integer;
}
