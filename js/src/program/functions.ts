// The free functions that a program's function can call on fixed widths. Without a type, `sum` and `dot` are exact.
import { isList, isTypedArray } from "../arguments.js";
import { FheatherError, kindOf, quote } from "../error.js";
import { parseField } from "../values/fields.js";
import { checkScalar, isScalarType, type IntegerType, type ScalarType } from "../values/scalars.js";
import type { Described, Input, IntegerArray, Plain } from "../values/types.js";
import { OPEN } from "./arrays.js";
import { Exact, shapeOf, valueOf, wordsOf, type Nullable } from "./described.js";
import type { Encrypted, EncryptedBool, EncryptedExact, EncryptedField, EncryptedInteger } from "./encrypted.js";
import type { EncryptedUnsigned, Lifted } from "./encrypted.js";
import { valuesOf } from "./rows.js";
import { exactDot, total, type Numeric, type Total } from "./statistics.js";
import { currentGraph, Hidden, known, refuse, Traced } from "./traced.js";

type Term = Encrypted<ScalarType>;

export function checkEncrypted(list: unknown, name: string): void {
  if (!isList(list)) throw refuse(`${name}() takes an array of encrypted values, not ${kindOf(list)}`);
  const stray = list.findIndex((element) => !(element instanceof Traced));
  if (stray >= 0)
    throw refuse(
      `${name}() takes encrypted values, but element ${stray} is ${list[stray] instanceof Hidden ? "of no fixed width" : kindOf(list[stray])}`,
    );
}

export function checkInteger(type: unknown, name: string): void {
  if (!isScalarType(type) || type === "bool") {
    throw refuse(`${name}() needs an integer type, such as "u32", not ${quote(type)}`);
  }
}

/** The terms of a sum at a fixed width. An absent row of an open array is zero. */
function fixedTerms(list: unknown, values: unknown[], name: string): Term[] {
  const terms = OPEN.has(list as object) ? values.map((value) => (value as Nullable).value) : values;
  checkEncrypted(terms, name);
  return terms as Term[];
}

function cast<T extends IntegerType>(term: Term, type: T): EncryptedInteger<T> {
  return (term.type === type ? term : term.as(type)) as EncryptedInteger<T>;
}

/**
 * A plain value where an encrypted one is expected, inside a program's function. The server sees it.
 *
 * @example
 * ```ts
 * import { constant, program } from "fheather";
 *
 * const left = program({ used: "u8" }, ({ used }) => ({ left: constant("u8", 100).sub(used) }));
 * console.log(left.simulate({ used: 30 }).left); // 70
 * ```
 */
export function constant<T extends ScalarType>(type: T, value: Plain<T>): Encrypted<T>;
export function constant<T extends Described>(type: T, value: Input<NoInfer<T>>): EncryptedField<T>;
export function constant(type: unknown, value: unknown): unknown {
  currentGraph("constant()");
  const { shape } = parseField("constant()", type, "invalid-program");
  if (shape.kind === "open" || value instanceof Hidden) throw refuse("constant() takes a plain value of a fixed size");
  return valueOf(shape, wordsOf(value, shape, "the constant"));
}

/**
 * The element at an encrypted, unsigned index, or 0 or false past the end. All but one of the elements may be plain.
 *
 * @example
 * ```ts
 * import { at, program } from "fheather";
 *
 * const pick = program({ xs: "i16[3]", index: "u8" }, ({ xs, index }) => ({ x: at([...xs, -1], index) }));
 * console.log(pick.simulate({ xs: [10, 20, 30], index: 2 }).x); // 30
 * ```
 */
export function at<T extends IntegerType>(
  elements: readonly (EncryptedInteger<T> | number | bigint)[],
  index: EncryptedUnsigned,
): EncryptedInteger<T>;
export function at(elements: readonly (EncryptedBool | boolean)[], index: EncryptedUnsigned): EncryptedBool;
/** The same at an exact index whose range is within the array, for values of any kind, of which all may be plain. */
export function at<V>(elements: readonly V[], index: EncryptedExact<unknown>): Lifted<V>;
export function at(elements: unknown, index: unknown): unknown {
  if (!isList(elements)) throw refuse(`at() takes an array and then an index, not ${kindOf(elements)}`);
  if (index instanceof Exact) {
    if (elements.length === 0) throw refuse("at() needs an array with an element; add a default, as in [...xs, null]");
    if (index.places > 0 || index.units.min < 0n || index.units.max >= elements.length) {
      throw refuse(`at() needs an exact index to be an integer within the array; clamp(0, ${elements.length - 1}) it`);
    }
    const [shape, place] = [shapeOf(elements), index.units.word(0n)];
    const rows = Array.from(elements, (element) => wordsOf(element, shape));
    return valueOf(
      shape,
      Array.from({ length: shape.words }, (_, word) =>
        Traced.at(
          rows.map((row) => row[word]),
          place,
        ),
      ),
    );
  }
  if (!(index instanceof Traced)) {
    throw refuse(`at() needs an encrypted index, not ${kindOf(index)}; with a plain one, write xs[index]`);
  }
  return Traced.at(elements, index);
}

/**
 * The exact sum of the terms, which skips nulls. With a `type`, each is first cast to that, at whose width the sum wraps.
 * A bool counts as 1 or 0.
 *
 * @example
 * ```ts
 * import { program, sum } from "fheather";
 *
 * const total = program({ xs: "u8[3]" }, ({ xs }) => ({ total: sum(xs) }));
 * console.log(total.simulate({ xs: [200, 200, 1] }).total); // 401
 * ```
 */
export function sum<T extends IntegerType>(terms: readonly Term[], type: T): EncryptedInteger<T>;
export function sum<V extends Numeric>(terms: readonly V[]): EncryptedExact<Total<V>>;
export function sum(given: unknown, type?: IntegerType): unknown {
  const values = valuesOf(given, "sum");
  if (type === undefined) return total(values);
  const terms = fixedTerms(given, values, "sum");
  checkInteger(type, "sum");
  const [first, ...rest] = terms.map((term) => cast(term, type));
  if (first === undefined) return known(type, 0n);
  return rest.reduce((total, term) => total.add(term), first);
}

/**
 * The exact sum of the products `xs[i] * ys[i]`, where `ys` may be plain. With a `type`, each factor is first cast to
 * that, and a plain one must be in its range.
 *
 * @example
 * ```ts
 * import { dot, program } from "fheather";
 *
 * const score = program({ xs: "u8[2]" }, ({ xs }) => ({ score: dot(xs, [3, -5]) }));
 * console.log(score.simulate({ xs: [10, 200] }).score); // -970
 * ```
 */
export function dot<T extends IntegerType>(
  xs: readonly Term[],
  ys: readonly (Term | number | bigint)[] | IntegerArray,
  type: T,
): EncryptedInteger<T>;
export function dot<X extends Numeric, Y extends Numeric = number>(
  xs: readonly X[],
  ys: readonly Y[] | IntegerArray,
): EncryptedExact<Total<X | Y>>;
export function dot(left: unknown, ys: ArrayLike<unknown>, type?: IntegerType): unknown {
  if (type === undefined) return exactDot(left, ys);
  checkEncrypted(left, "dot");
  const xs = left as Term[];
  checkInteger(type, "dot");
  const given: unknown = ys;
  if (!isList(given) && !isTypedArray(given)) throw refuse(`dot() takes two arrays, not ${kindOf(given)}`);
  if (xs.length !== ys.length) throw refuse(`dot() needs arrays of one length, not ${xs.length} and ${ys.length}`);
  const products = Array.from(xs, (x, index) => {
    const y = given[index];
    if (y instanceof Traced) return cast(x, type).mul(cast(y as unknown as Term, type));
    checkScalar(type, y, (problem) => new FheatherError("invalid-value", `weight ${index} of dot() ${problem}`));
    return cast(x, type).mul(y as number | bigint);
  });
  return sum(products as Term[], type);
}
