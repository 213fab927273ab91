// Checks plaintext values, and converts them to and from the bytes that fheather-core reads and writes.
import { isList, isRecord, isTypedArray } from "../arguments.js";
import { FheatherError, kindOf, quote } from "../error.js";
import { isUnsigned, SCALARS, wrap, type Field, type Outputs, type ScalarType, type Types } from "./types.js";

export type ClearValue = Outputs<Types>[string];

/** Checks one element, which is never rounded or wrapped. `refuse` makes the error from a phrase: "must be ...". */
export function checkScalar(type: ScalarType, value: unknown, refuse: (problem: string) => Error): bigint {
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
    const least = isUnsigned(type) ? 0n : -1n << BigInt(SCALARS[type].bits - 1);
    throw refuse(`is out of range: ${type} is from ${least} to ${wrap(type, least - 1n)}`);
  }
  if (typeof value === "number" && !Number.isSafeInteger(value)) {
    throw refuse("is a number beyond Number.MAX_SAFE_INTEGER, so it may have been rounded; pass a bigint");
  }
  return integer;
}

function refuseField(name: string, problem: string): FheatherError {
  return new FheatherError("invalid-value", `field ${quote(name)} ${problem}`, { field: name });
}

/** Checks that `values` has each field, and no other. Inherited names such as "constructor" do not count. */
export function checkNames(fields: readonly Field[], values: unknown): asserts values is Record<string, unknown> {
  if (!isRecord(values)) {
    throw new FheatherError("invalid-value", `the values must be an object of fields, not ${kindOf(values)}`);
  }
  const names = new Set(fields.map(({ name }) => name));
  const stranger = Object.keys(values).find((name) => !names.has(name));
  if (stranger !== undefined) {
    const shown = fields.slice(0, 8).map(({ name }) => quote(name));
    throw refuseField(stranger, `is unknown; the fields are ${shown.join(", ")}${fields.length > 8 ? ", ..." : ""}`);
  }
  const missing = fields.find(({ name }) => !Object.hasOwn(values, name));
  if (missing !== undefined) throw refuseField(missing.name, `is missing; give it a ${missing.type}`);
}

function elementBytes(type: ScalarType): number {
  return Math.ceil(SCALARS[type].bits / 8);
}

export function byteLength({ scalar, length = 1 }: Field): number {
  return elementBytes(scalar) * length;
}

function elementsOf({ name, length }: Field, value: unknown): ArrayLike<unknown> {
  if (length === undefined) return [value];
  if (!isList(value) && !isTypedArray(value)) {
    throw refuseField(name, `must be an array of ${length} elements, not ${kindOf(value)}`);
  }
  if (value.length !== length) throw refuseField(name, `must have ${length} elements, not ${value.length}`);
  return value;
}

/** Checks a value and writes its elements, little-endian, to `bytes`. */
export function encodeValue(field: Field, value: unknown, bytes: Uint8Array): void {
  const elements = elementsOf(field, value);
  const width = elementBytes(field.scalar);
  let index = 0;
  const refuse = (problem: string): Error =>
    refuseField(field.name, field.length === undefined ? problem : `at index ${index} ${problem}`);
  const spare = 32 - SCALARS[field.scalar].bits;
  const unsigned = isUnsigned(field.scalar);
  for (; index < elements.length; index++) {
    const element = elements[index];
    // A number is in range if shifting its spare bits out and back leaves it unchanged. This test is many times faster
    // than a comparison of bigints.
    const isSmall = typeof element === "number" && spare >= 0 && field.scalar !== "bool";
    if (isSmall && (unsigned ? (element << spare) >>> spare : (element << spare) >> spare) === element) {
      for (let byte = 0; byte < width; byte++) bytes[index * width + byte] = element >> (8 * byte);
      continue;
    }
    let rest = checkScalar(field.scalar, element, refuse);
    for (let byte = 0; byte < width; byte++, rest >>= 8n) bytes[index * width + byte] = Number(rest & 0xffn);
  }
}

export function readElement(type: ScalarType, bytes: Uint8Array, index: number): bigint {
  const width = elementBytes(type);
  let integer = 0n;
  for (let byte = width - 1; byte >= 0; byte--) integer = (integer << 8n) | BigInt(bytes[index * width + byte] ?? 0);
  return wrap(type, integer);
}

/** A field's value as callers get it, from its elements. */
export function clearValue({ scalar, length }: Field, elementAt: (index: number) => bigint): ClearValue {
  const convert = { boolean: Boolean, number: Number, bigint: BigInt }[SCALARS[scalar].result];
  const element = (index: number): boolean | number | bigint => convert(elementAt(index));
  return length === undefined ? element(0) : (Array.from({ length }, (_, index) => element(index)) as ClearValue);
}

export function decodeValue(field: Field, bytes: Uint8Array): ClearValue {
  return clearValue(field, (index) => readElement(field.scalar, bytes, index));
}
