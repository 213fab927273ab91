// Fields, which are names with their types, checked at run time.
import { isRecord } from "../arguments.js";
import { FheatherError, kindOf, quote, type ErrorCode } from "../error.js";
import { scalarNames, type ScalarType } from "./scalars.js";
import { MAX_FIELDS, parseShape, typeText, type Shape } from "./shape.js";
import type { ValueType } from "./types.js";

// The limits of fheather-core, which a program must meet before any WebAssembly is loaded.
const MAX_NAME_BYTES = 64;
const MAX_DESCRIPTION_BYTES = 65_535;
export const MAX_ARRAY_LENGTH = 1 << 24;

/** A checked name and type. */
export interface Field {
  readonly name: string;
  readonly type: ValueType;
  readonly shape: Shape;
  /** The type of a scalar or of an array's scalars. A field of a described type has none. */
  readonly scalar: ScalarType | undefined;
}

const byteCount = (text: string): number => new TextEncoder().encode(text).length;

/** Checks one name and type, and reports a fault with `code`. */
export function parseField(name: unknown, type: unknown, code: ErrorCode): Field {
  if (typeof name !== "string") throw new FheatherError(code, `a field's name must be a string, not ${kindOf(name)}`);
  const refuse = (problem: string, as = code): FheatherError =>
    new FheatherError(as, `field ${quote(name)}: ${problem}`, { field: name });

  // A lone surrogate has no UTF-8 encoding, and would come back as another character.
  if (name === "" || byteCount(name) > MAX_NAME_BYTES || /[\p{Cc}\p{Cs}]/u.test(name)) {
    throw refuse(`a name must be 1 to ${MAX_NAME_BYTES} bytes of UTF-8, with no control character`);
  }
  const shape = typeof type === "string" ? parseShape(type) : undefined;
  if (shape === undefined) {
    throw refuse(
      `the type must be one of ${scalarNames()}, an array of at least one element such as "u16[64]", or from t, not ${quote(type)}`,
    );
  }
  const element = shape.kind === "array" ? shape.inner : shape;
  const scalar = element.kind === "fixed" ? element.scalar : undefined;
  if ((scalar ? shape.words : shape.digits) > MAX_ARRAY_LENGTH) {
    throw refuse(
      `an array may have at most ${MAX_ARRAY_LENGTH} ${scalar ? "elements" : "digits"}; split it`,
      "too-large",
    );
  }
  return { name, type: type as ValueType, shape, scalar };
}

/** The field that holds `length` elements of a field that is an open array. Any other field stays as it is. */
export function withLength(field: Field, length: number): Field {
  const { name, shape } = field;
  if (shape.kind !== "open") return field;
  if (Number.isInteger(length) && length >= 0 && length <= shape.length) {
    return parseField(name, typeText({ ...shape, kind: length > 0 ? "array" : "open", length }), "internal");
  }
  const message = `field ${quote(name)} must have at most ${shape.length} elements, not ${length}`;
  throw new FheatherError("invalid-value", message, { field: name });
}

/** Checks a list of names and types: `what` is "input", "output" or "field". */
export function parseFields(pairs: readonly (readonly [unknown, unknown])[], what: string, code: ErrorCode): Field[] {
  // A program needs no input: it may only draw random values.
  if (pairs.length === 0 && what !== "input") throw new FheatherError(code, `there must be at least one ${what}`);
  if (pairs.length > MAX_FIELDS) {
    throw new FheatherError("too-large", `there are ${pairs.length} ${what}s, above ${MAX_FIELDS}; use arrays`);
  }
  const names = new Set<string>();
  let described = 0;
  return pairs.map(([name, type]) => {
    const field = parseField(name, type, code);
    if (names.has(field.name)) {
      throw new FheatherError(code, `two ${what}s are named ${quote(name)}`, { field: field.name });
    }
    names.add(field.name);
    if (!field.scalar && (described += byteCount(field.type)) > MAX_DESCRIPTION_BYTES) {
      throw new FheatherError("too-large", `the types' text passes ${MAX_DESCRIPTION_BYTES} bytes; use arrays`);
    }
    return field;
  });
}

export function parseTypes(types: unknown, what: string, code: ErrorCode): Field[] {
  if (!isRecord(types)) {
    const found = typeof types === "string" ? "one type with no name" : kindOf(types);
    throw new FheatherError(code, `the types must be an object such as { age: "u8" }, not ${found}`);
  }
  return parseFields(Object.entries(types), what, code);
}
