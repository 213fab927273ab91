// The free functions that a program's function can call. Each expands to the operations of operations.ts.
import { isList, isTypedArray } from "../arguments.js";
import { FheatherError, kindOf, quote } from "../error.js";
import { isScalarType, type IntegerArray, type IntegerType, type Plain, type ScalarType } from "../values/types.js";
import { checkScalar } from "../values/values.js";
import type { Encrypted, EncryptedBool, EncryptedInteger, EncryptedUnsigned } from "./encrypted.js";
import { traceConstant, Traced } from "./trace.js";

type Term = Encrypted<ScalarType>;

function refuse(problem: string): FheatherError {
  return new FheatherError("invalid-program", problem);
}

export function checkEncrypted(list: unknown, name: string): void {
  if (!isList(list)) throw refuse(`${name}() takes an array of encrypted values, not ${kindOf(list)}`);
  const stray = list.findIndex((element) => !(element instanceof Traced));
  if (stray >= 0) throw refuse(`${name}() takes encrypted values, but element ${stray} is ${kindOf(list[stray])}`);
}

export function checkInteger(type: unknown, name: string): void {
  if (!isScalarType(type) || type === "bool") {
    throw refuse(`${name}() needs an integer type, such as "u32", not ${quote(type)}`);
  }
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
export function constant<T extends ScalarType>(type: T, value: Plain<T>): Encrypted<T> {
  return traceConstant(type, value) as unknown as Encrypted<T>;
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
export function at(elements: unknown, index: unknown): unknown {
  if (!isList(elements)) throw refuse(`at() takes an array and then an index, not ${kindOf(elements)}`);
  if (!(index instanceof Traced)) {
    throw refuse(`at() needs an encrypted index, not ${kindOf(index)}; with a plain one, write xs[index]`);
  }
  return Traced.at(elements, index);
}

/**
 * The sum of the terms, each first cast to `type`, at whose width it wraps. A bool counts as 1 or 0.
 *
 * @example
 * ```ts
 * import { program, sum } from "fheather";
 *
 * const total = program({ xs: "u8[3]" }, ({ xs }) => ({ total: sum(xs, "u16") }));
 * console.log(total.simulate({ xs: [200, 200, 1] }).total); // 401
 * ```
 */
export function sum<T extends IntegerType>(terms: readonly Term[], type: T): EncryptedInteger<T> {
  checkEncrypted(terms, "sum");
  checkInteger(type, "sum");
  const [first, ...rest] = terms.map((term) => cast(term, type));
  if (first === undefined) return traceConstant(type, 0) as unknown as EncryptedInteger<T>;
  return rest.reduce((total, term) => total.add(term), first);
}

/**
 * The sum of the products `xs[i] * ys[i]`, each factor first cast to `type`. `ys` may be plain, in that type's range.
 *
 * @example
 * ```ts
 * import { dot, program } from "fheather";
 *
 * const score = program({ xs: "u8[2]" }, ({ xs }) => ({ score: dot(xs, [3, -5], "i16") }));
 * console.log(score.simulate({ xs: [10, 200] }).score); // -970
 * ```
 */
export function dot<T extends IntegerType>(
  xs: readonly Term[],
  ys: readonly (Term | number | bigint)[] | IntegerArray,
  type: T,
): EncryptedInteger<T> {
  checkEncrypted(xs, "dot");
  checkInteger(type, "dot");
  const given: unknown = ys;
  if (!isList(given) && !isTypedArray(given)) throw refuse(`dot() takes two arrays, not ${kindOf(given)}`);
  if (xs.length !== ys.length) throw refuse(`dot() needs arrays of one length, not ${xs.length} and ${ys.length}`);
  const products = xs.map((x, index) => {
    const y = given[index];
    if (y instanceof Traced) return cast(x, type).mul(cast(y as unknown as Term, type));
    checkScalar(type, y, (problem) => new FheatherError("invalid-value", `weight ${index} of dot() ${problem}`));
    return cast(x, type).mul(y as number | bigint);
  });
  return sum(products as Term[], type);
}

/**
 * A new array of the integers, least first. It takes about n (log2 n)^2 / 4 comparisons.
 *
 * @example
 * ```ts
 * import { program, sort } from "fheather";
 *
 * const median = program({ xs: "i8[3]" }, ({ xs }) => ({ median: sort(xs)[1]! }));
 * console.log(median.simulate({ xs: [9, -4, 2] }).median); // 2
 * ```
 */
export function sort<T extends IntegerType>(values: readonly EncryptedInteger<T>[]): EncryptedInteger<T>[] {
  checkEncrypted(values, "sort");
  if ((values as readonly Term[]).some(({ type }) => type === "bool")) {
    throw refuse('sort() needs encrypted integers; convert bools with .as("u8")');
  }
  const sorted = [...values];
  // Batcher's odd-even merge sort, on sorted runs that double in length. Positions past the end count as infinity, so
  // they are never swapped.
  for (let run = 1; run < sorted.length; run *= 2) {
    for (let gap = run; gap >= 1; gap /= 2) {
      for (let start = gap % run; start + gap < sorted.length; start += 2 * gap) {
        for (let low = start; low < start + gap; low++) {
          const [a, b] = [sorted[low], sorted[low + gap]];
          const oneMerge = Math.floor(low / (2 * run)) === Math.floor((low + gap) / (2 * run));
          if (oneMerge && a !== undefined && b !== undefined) [sorted[low], sorted[low + gap]] = [a.min(b), a.max(b)];
        }
      }
    }
  }
  return sorted;
}
