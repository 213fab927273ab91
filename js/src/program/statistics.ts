// Exact sums and statistics of encrypted values. They skip nulls, as SQL does.
import { isList, isTypedArray } from "../arguments.js";
import { kindOf } from "../error.js";
import { greatest, least, tenTo, unitsAt } from "../values/decimal.js";
import { OPEN } from "./arrays.js";
import { Exact, exactOf, Nullable, placesOf } from "./described.js";
import type {
  AnyEncrypted,
  ClearOf,
  Computed,
  EncryptedBool,
  EncryptedExact,
  EncryptedNullable,
  ExactOperand,
  Places,
} from "./encrypted.js";
import { Integer } from "./integer.js";
import { filled, isPresent, valuesOf } from "./rows.js";
import { Hidden, known, refuse, Traced } from "./traced.js";
import { anyOf, not } from "./words.js";

/** A number of any kind, or a bool, which counts as 1 or 0. */
export type Numeric = AnyEncrypted | ExactOperand | EncryptedNullable<AnyEncrypted | EncryptedExact<unknown>>;

/** What a statistic of such numbers decrypts to. */
export type Total<V> = Computed<Exclude<ClearOf<V>, boolean>>;

export type Bool = EncryptedBool | boolean | EncryptedNullable<EncryptedBool>;

function bitsOf(list: unknown, name: string, skipped: boolean, extra: unknown): Traced[] {
  return valuesOf(list, name, extra).map((value, index) => {
    const bit = filled(value, skipped);
    if (typeof bit === "boolean") return known("bool", BigInt(bit));
    if (bit instanceof Traced && bit.type === "bool") return bit;
    throw refuse(`${name}() takes bools, but element ${index} is none; compare first, as in xs.map((x) => x.gt(0))`);
  });
}

/**
 * Whether any of the bools is true.
 *
 * @example
 * ```ts
 * import { any, program, t } from "fheather";
 *
 * const fever = program({ days: t.array(t.int({ max: 45 }), 3) }, ({ days }) => ({ any: any(days.map((day) => day.gt(38))) }));
 * console.log(fever.simulate({ days: [37, 39, 36] }).any); // true
 * ```
 */
export function any(bools: readonly Bool[]): EncryptedBool;
export function any(bools: unknown, extra?: unknown): unknown {
  return anyOf(bitsOf(bools, "any", false, extra));
}

/**
 * Whether all of the bools are true.
 *
 * @example
 * ```ts
 * import { all, program } from "fheather";
 *
 * console.log(program({ votes: "bool[2]" }, ({ votes }) => ({ all: all(votes) })).simulate({ votes: [true, false] }).all); // false
 * ```
 */
export function all(bools: readonly Bool[]): EncryptedBool;
export function all(bools: unknown, extra?: unknown): unknown {
  return not(anyOf(bitsOf(bools, "all", true, extra).map(not)));
}

/**
 * How many of the bools are true.
 *
 * @example
 * ```ts
 * import { count, program } from "fheather";
 *
 * console.log(program({ votes: "bool[2]" }, ({ votes }) => ({ yes: count(votes) })).simulate({ votes: [true, false] }).yes); // 1
 * ```
 */
export function count(bools: readonly Bool[]): EncryptedExact;
export function count(bools: unknown, extra?: unknown): unknown {
  return total(bitsOf(bools, "count", false, extra));
}

/** A number of any kind as an exact one, which is zero where it is null. */
function termOf(value: unknown): Exact {
  const inner = value instanceof Nullable ? value.value : value;
  const term = filled(value, inner instanceof Traced && inner.type === "bool" ? false : 0);
  const plain = term instanceof Traced ? Traced.plain(term) : typeof term === "boolean" ? BigInt(term) : undefined;
  return exactOf(plain ?? term);
}

export function total(values: readonly unknown[]): Exact {
  const terms = values.map(termOf);
  const places = terms.reduce((most, term) => Math.max(most, term.places), 0);
  return new Exact(Integer.sum(terms.map((term) => [tenTo(places - term.places), term.units])), places);
}

export function exactDot(xs: unknown, ys: unknown): Exact {
  const inputs = [xs, ys].map((list) => OPEN.get(list as object));
  if (!isList(ys) && !isTypedArray(ys)) throw refuse(`dot() takes two arrays, not ${kindOf(ys)}`);
  const [left, right] = [valuesOf(xs, "dot"), valuesOf(isList(ys) ? ys : Array.from(ys), "dot")];
  const [length, other] = [left, right].map((values, side) => (inputs[side]?.isEmpty ? 0 : values.length));
  if (length !== other) throw refuse(`dot() needs arrays of one length, not ${String(length)} and ${String(other)}`);
  if (length !== 0 && inputs[0]?.input !== inputs[1]?.input) {
    throw refuse("in a program file, dot() needs both arrays to come from one open array; use an array of records");
  }
  return total(left.slice(0, length).map((x, index) => termOf(x).mul(termOf(right[index]))));
}

/** The least and the greatest that any of the values can be, and their count. */
function survey(values: readonly unknown[]): [low: Exact, high: Exact, count: Exact] {
  const numbers = values.map((value) => termOf(value instanceof Nullable ? value.value : value));
  const places = numbers.reduce((most, number) => Math.max(most, number.places), 0);
  const ends = numbers.flatMap((number) =>
    [number.units.min, number.units.max].map((end) => end * tenTo(places - number.places)),
  );
  const end = (which: typeof least): Exact => new Exact(Integer.of(ends.reduce(which, ends[0] ?? 0n)), places);
  return [end(least), end(greatest), total(values.map(isPresent))];
}

/** A quotient that lies from `low` to `high` before it is rounded, and is null where there is no value. */
function ratio(dividend: Exact, divisor: Exact, count: Exact, [low, high]: [Exact, Exact], places: number): Hidden {
  const { units } = dividend.quotient(divisor, places);
  const [min, max] = [unitsAt([low.units.min, low.places], places), unitsAt([high.units.max, high.places], places)];
  const quotient = new Exact(units.within(min, max), places);
  return count.units.min > 0n ? quotient : new Nullable(count.ne(0), quotient);
}

export function meanOf(values: readonly unknown[], options: unknown): Hidden {
  const [low, high, count] = survey(values);
  return ratio(total(values), count, count, [low, high], placesOf(options));
}

/**
 * The mean, rounded to so many places. It is null where there is no value.
 *
 * @example
 * ```ts
 * import { mean, program, t } from "fheather";
 *
 * const marks = t.array(t.nullable(t.int({ max: 10 })), { max: 100 });
 * const report = program({ marks }, ({ marks }) => ({ mean: mean(marks, { places: 1 }) }));
 * console.log(report.simulate({ marks: [7, null, 8] }).mean, report.simulate({ marks: [] }).mean); // 7.5 null
 * ```
 */
export function mean<V extends Numeric>(values: readonly V[], options: Places): EncryptedExact<Total<V> | null> {
  return meanOf(valuesOf(values, "mean"), options) as never;
}

/**
 * The population's variance, (n·Σx² − (Σx)²) / n², rounded to so many places. It is null where there is no value.
 *
 * @example
 * ```ts
 * import { program, t, variance } from "fheather";
 *
 * const spread = program({ xs: t.array(t.int({ max: 9 }), 4) }, ({ xs }) => ({ variance: variance(xs, { places: 2 }) }));
 * console.log(spread.simulate({ xs: [1, 2, 3, 4] }).variance); // 1.25
 * ```
 */
export function variance<V extends Numeric>(values: readonly V[], options: Places): EncryptedExact<Total<V> | null> {
  const given = valuesOf(values, "variance");
  const [low, high, count] = survey(given);
  // The variance does not depend on the origin. From the least value no square has a cross term, and a null counts as 0.
  const distances = given.map((value) => {
    const distance = termOf(value).sub(low.mul(termOf(isPresent(value))));
    return new Exact(distance.units.within(0n, high.sub(low).at(distance.places).max), distance.places);
  });
  const [squares, sum] = [total(distances.map((distance) => distance.mul(distance))), total(distances)];
  const spread = count.mul(squares).sub(sum.mul(sum));
  const dividend = new Exact(spread.units.within(0n, greatest(spread.units.max, 0n)), spread.places);
  const half = high.sub(low).mul(0.5);
  return ratio(dividend, count.mul(count), count, [Exact.of(0), half.mul(half)], placesOf(options)) as never;
}
