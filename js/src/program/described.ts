// The encrypted values of described types, and how any value turns into words and back. They are in one file because
// their operations give each other, and a choice between two values takes any kind.
import { checkRules, isList, isRecord } from "../arguments.js";
import { FheatherError, kindOf, quote } from "../error.js";
import { assemble, clearNumber, encode, forParts, utf8, type RefuseAt } from "../values/codec.js";
import { greatest, least, MAX_PLACES, nearest, readDate, readDecimal, tenTo } from "../values/decimal.js";
import { parseField } from "../values/fields.js";
import { digitsFor, isScalarType, rangeOf, type NodeType, type Refuse } from "../values/scalars.js";
import { sized, typeText, wordAt, type Ranged, type Shape } from "../values/shape.js";
import { checkSize, Integer } from "./integer.js";
import { mixes, OPERATIONS } from "./operations.js";
import { entriesOf, refuseEntry } from "./tables.js";
import { holds, LENGTH, LOWER_CASE, padded, type Needle } from "./text.js";
import { COMPOSITES, currentGraph, Hidden, known, refuse, Traced } from "./traced.js";
import { wordTable } from "./word-table.js";
import { cast, equal, joined, not, pick, precedes } from "./words.js";

/** A wrong plain value is a fault of the value. */
const plainFault =
  (what: string): Refuse =>
  (problem) =>
    new FheatherError("invalid-value", `${what} ${problem}`);
const OPERAND = plainFault("the plain operand");
export const refuseAt: RefuseAt = (path, problem) => plainFault(path)(problem);

function mismatch(wanted: string, found: Hidden): Error {
  const isNumber = found instanceof Traced || found instanceof Exact;
  const other = isNumber ? 'numbers cross over with .exact() or .as("u32")' : "declare both with one type";
  const advice = found instanceof Nullable ? "give it a default with .orElse()" : other;
  return refuse(`expected ${wanted}, not an encrypted ${typeText(shapeOf([found]))}; ${advice}`);
}

export function placesOf(options: unknown): number {
  const isCount = (places: unknown): boolean =>
    Number.isInteger(places) && Number(places) >= 0 && Number(places) <= MAX_PLACES;
  checkRules(options ?? {}, { places: [`the count of places to round to, as in { places: 2 }`, isCount] });
  return (options as { places: number }).places;
}

/** The comparisons of a kind that has an order. */
abstract class Ordered extends Hidden {
  /** Whether this is less than `other`, or if `isReversed` greater. */
  protected abstract less(other: unknown, isReversed: boolean): Traced;
  abstract eq(other: unknown): Traced;

  ne(other: unknown): Traced {
    return not(this.eq(other));
  }
  lt(other: unknown): Traced {
    return this.less(other, false);
  }
  gt(other: unknown): Traced {
    return this.less(other, true);
  }
  le(other: unknown): Traced {
    return not(this.gt(other));
  }
  ge(other: unknown): Traced {
    return not(this.lt(other));
  }
}

/** An exact number: `units` of its last place. */
export class Exact extends Ordered {
  constructor(
    readonly units: Integer,
    readonly places = 0,
  ) {
    super();
    checkSize(places <= MAX_PLACES);
  }

  static of(value: unknown): Exact {
    if (value instanceof Exact) return value;
    if (value instanceof Hidden) throw mismatch("an exact number", value);
    const [units, places] = readDecimal(value, OPERAND);
    return new Exact(Integer.of(units), places);
  }

  get shape(): Ranged {
    return { kind: this.places > 0 ? "decimal" : "int", min: this.units.min, max: this.units.max, places: this.places };
  }

  /** The units of a last place that is no coarser than its own. */
  at(places: number): Integer {
    return this.units.shifted(places - this.places);
  }

  #beside(operand: unknown): [Integer, Integer, number] {
    const other = Exact.of(operand);
    const places = Math.max(this.places, other.places);
    return [this.at(places), other.at(places), places];
  }

  protected less(other: unknown, isReversed: boolean): Traced {
    const [a, b] = this.#beside(other);
    return isReversed ? b.below(a) : a.below(b);
  }

  eq(other: unknown): Traced {
    const [a, b] = this.#beside(other);
    return a.equals(b);
  }

  add(other: unknown): Exact {
    const [a, b, places] = this.#beside(other);
    return new Exact(a.plus(b), places);
  }

  sub(other: unknown): Exact {
    return this.add(Exact.of(other).neg());
  }

  mul(operand: unknown): Exact {
    const other = Exact.of(operand);
    return new Exact(this.units.times(other.units), this.places + other.places);
  }

  neg(): Exact {
    return new Exact(this.units.scaled(-1n), this.places);
  }

  abs(): Exact {
    return new Exact(this.units.abs(), this.places);
  }

  min(other: unknown): Exact {
    const [a, b, places] = this.#beside(other);
    return new Exact(Integer.pick(a.below(b), a, b).within(least(a.min, b.min), least(a.max, b.max)), places);
  }

  max(other: unknown): Exact {
    const [a, b, places] = this.#beside(other);
    return new Exact(Integer.pick(a.below(b), b, a).within(greatest(a.min, b.min), greatest(a.max, b.max)), places);
  }

  clamp(low: unknown, high: unknown): Exact {
    const { units, places } = this.max(low).min(high);
    const [min, max] = [Exact.of(low).at(places).min, Exact.of(high).at(places).max];
    if (min > max) throw refuseAt("clamp()", "takes the lower bound first");
    return new Exact(units.within(least(min, units.min), max), places);
  }

  round(places: unknown): Exact {
    return this.quotient(Exact.of(1), placesOf({ places }));
  }

  div(operand: unknown, options: unknown): Hidden {
    const divisor = Exact.of(operand);
    const { min, max } = divisor.units;
    if (min === 0n && max === 0n && !(operand instanceof Hidden)) throw OPERAND("is zero, which nothing divides by");
    const quotient = this.quotient(divisor, placesOf(options));
    return min > 0n || max < 0n ? quotient : new Nullable(divisor.ne(0), quotient);
  }

  /** The nearest, with halves away from zero: ⌊(n + ⌊d/2⌋) / d⌋ for the magnitudes n and d. */
  quotient(divisor: Exact, places: number): Exact {
    const shift = places + divisor.places - this.places;
    let [scale, d] = [tenTo(shift), divisor.units.abs().shifted(-shift)];
    if (d.min === d.max) {
      let [common, rest] = [scale, d.min];
      while (rest > 0n) [common, rest] = [rest, common % rest];
      [scale, d] = [scale / common, Integer.of(greatest(d.min / common, 1n))];
    }
    const isWhole = d.min === 1n && d.max === 1n;
    const size = isWhole
      ? this.units.scaled(scale)
      : this.units
          .abs()
          .scaled(scale)
          .plus(d.over(Integer.of(2n)))
          .over(d);
    const { min, max } = divisor.units;
    // The extremes come from the ends of both ranges, and from the divisors nearest to zero.
    const ends = [min, max, -1n, 1n]
      .filter((end) => end !== 0n && end >= min && end <= max)
      .flatMap((end) =>
        [this.units.min, this.units.max].map((own) => nearest(own * tenTo(shift), end * tenTo(-shift))),
      );
    const units = (isWhole ? size : size.signedAs(this.units)).signedAs(divisor.units);
    return new Exact(units.within(ends.reduce(least, ends[0] ?? 0n), ends.reduce(greatest, ends[0] ?? 0n)), places);
  }

  /** The nearest is ⌊(⌊√(4x)⌋ + 1) / 2⌋, for x in units of the last place squared. */
  sqrt(options: unknown): Hidden {
    const places = placesOf(options);
    const { min, max } = this.units;
    const shift = 2 * places - this.places;
    const scaled = this.units.within(greatest(min, 0n), greatest(max, 0n)).scaled(4n * tenTo(shift));
    const square = shift < 0 ? scaled.over(Integer.of(tenTo(-shift))) : scaled;
    const root = new Exact(square.root().scaled(1n, 1n).over(Integer.of(2n)), places);
    return min < 0n ? new Nullable(this.ge(0), root) : root;
  }

  as(type: unknown): Traced {
    if (type === "bool") return this.ne(0);
    if (!isScalarType(type)) throw refuse(`.as() takes a fixed width such as "u32", not ${quote(type)}`);
    const [min, max] = rangeOf(type);
    if (this.places > 0 || this.units.min < min || this.units.max > max) {
      throw refuse(`not every ${typeText(this.shape)} is a ${type}; round(0) or clamp() it first`);
    }
    return cast(this.units.word(0n, digitsFor(this.units.min < 0n ? max - min : this.units.max)), type);
  }

  lookup(table: unknown, type?: unknown): unknown {
    const { shape } = this;
    const from = typeText(shape);
    if (shape.max - shape.min >= 65_536n) {
      throw refuse(`.lookup() needs at most 65536 values, not a ${from}; round() or clamp() it first`);
    }
    const read = currentGraph().tables.once(table, from + String(type), () => {
      const keyAt = (index: number): unknown => clearNumber(shape, shape.min + BigInt(index));
      const entries = entriesOf(table, from, Number(shape.max - shape.min) + 1, keyAt);
      const to =
        type === undefined
          ? shapeOf(entries.map(([, entry]) => entry))
          : parseField("table", type, "invalid-program").shape;
      const readWords = wordTable(to, entries.length, (index, emit) => {
        encode(
          to,
          entries[index]?.[1],
          "",
          (path, problem) => refuseEntry(entries[index]?.[0], `${path} ${problem}`.trim()),
          emit,
        );
      });
      return (index: Traced) => valueOf(to, readWords(index));
    });
    return read(this.units.word(shape.min));
  }
}

/** A date, as days since 1970-01-01. */
export class Day extends Ordered {
  constructor(readonly days: Exact) {
    super();
  }

  static of(value: unknown): Day {
    if (value instanceof Day) return value;
    if (value instanceof Hidden) throw mismatch("a date", value);
    return new Day(Exact.of(readDate(value, OPERAND)));
  }

  protected less(other: unknown, isReversed: boolean): Traced {
    return this.days[isReversed ? "gt" : "lt"](Day.of(other).days);
  }

  eq(other: unknown): Traced {
    return this.days.eq(Day.of(other).days);
  }

  addDays(count: unknown): Day {
    const days = this.days.add(count);
    if (days.places > 0) throw refuse("addDays() takes whole days; round(0) them first");
    return new Day(days);
  }

  daysSince(other: unknown): Exact {
    return this.days.sub(Day.of(other).days);
  }
}

/** An enum or a key: a word that can only be compared with another. */
export class Token extends Ordered {
  constructor(
    readonly shape: Shape,
    readonly words: readonly Traced[],
  ) {
    super();
  }

  protected less(other: unknown, isReversed: boolean): Traced {
    if (this.shape.kind !== "text") throw refuse(`an encrypted ${this.shape.kind} has no order; compare it with .eq()`);
    const shape = shapeOf([this, other]);
    const [a, b] = [joined(wordsOf(this, shape)), joined(wordsOf(other, shape))];
    return isReversed ? precedes(b, a) : precedes(a, b);
  }

  eq(other: unknown): Traced {
    return equal(this.words, wordsOf(other, this.shape));
  }
}

/** Text, as one word for each byte. */
class Text extends Token {
  #find(other: unknown, where: Needle["where"]): Traced {
    if (other instanceof Text) return holds(this.words, { words: other.words, isPlain: false, where });
    if (other instanceof Hidden) throw mismatch("text", other);
    const words = Array.from(utf8(other, OPERAND), (byte) => known("d4", BigInt(byte + 1)));
    return holds(this.words, { words, isPlain: true, where });
  }

  override eq(other: unknown): Traced {
    return this.#find(other, "whole");
  }
  startsWith(other: unknown): Traced {
    return this.#find(other, "start");
  }
  endsWith(other: unknown): Traced {
    return this.#find(other, "end");
  }
  includes(other: unknown): Traced {
    return this.#find(other, "anywhere");
  }

  get length(): Exact {
    const counts = this.words.map((byte) => [1n, Integer.from(byte.lookup(LENGTH, "u8"), 0n, 2n)] as const);
    return new Exact(Integer.sum(counts).within(0n, BigInt(counts.length)));
  }

  toLowerCase(): Text {
    return new Text(
      this.shape,
      this.words.map((byte) => cast(byte.lookup(LOWER_CASE, "u8"), "d4")),
    );
  }
}

/** A value that means something only where `present` is true. */
export class Nullable extends Hidden {
  static {
    const others = "round sqrt clamp lookup addDays daysSince includes startsWith endsWith toLowerCase length";
    for (const name of new Set([...Object.keys(OPERATIONS), ...COMPOSITES, ...others.split(" ")])) {
      const deny = (): never => {
        throw refuse(`.${name} needs a value that cannot be null; give this one a default with .orElse()`);
      };
      Object.defineProperty(this.prototype, name, name === "length" ? { get: deny } : { value: deny });
    }
  }

  /** `stored` are the type and the words that it was read from, in which a null is all zeros. */
  constructor(
    readonly present: Traced,
    readonly value: unknown,
    readonly stored?: readonly [Shape, readonly Traced[]],
  ) {
    super();
  }

  override isNull(): Traced {
    return not(this.present);
  }

  override orElse(fallback?: unknown): unknown {
    const { present, value, stored } = this;
    if (!stored || !(value instanceof Exact) || fallback === null || fallback instanceof Hidden) {
      return choose(present, value, fallback);
    }
    // A stored null reads as the least value, so the fallback's distance from that is added where the value is null.
    const { min, max } = value.units;
    const distance = Exact.of(fallback).sub(new Exact(Integer.of(min), value.places));
    const filled = value.add(distance).sub(distance.mul(exactOf(present)));
    const [plain, scale] = [Exact.of(fallback).at(filled.places).min, tenTo(filled.places - value.places)];
    return new Exact(filled.units.within(least(min * scale, plain), greatest(max * scale, plain)), filled.places);
  }
}

/** A number of any kind as an exact one. A bool is 1 or 0. */
export function exactOf(value: unknown): Exact {
  return value instanceof Traced ? new Exact(Integer.ofFixed(value)) : Exact.of(value);
}

function hull(numbers: readonly Exact[]): Ranged {
  const places = numbers.reduce((most, number) => Math.max(most, number.places), 0);
  const ends = numbers.flatMap(({ units, places: own }) =>
    [units.min, units.max].map((end) => end * tenTo(places - own)),
  );
  return new Exact(new Integer(ends.reduce(least), ends.reduce(greatest), 0n, []), places).shape;
}

/** The narrowest type that holds all the values, of which any part may be plain. An encrypted one decides its kind. */
export function shapeOf(values: readonly unknown[]): Shape {
  if (values.some((value) => value === null || value instanceof Nullable)) {
    const inner = values.map((value) => (value instanceof Nullable ? value.value : value));
    return sized({ kind: "nullable", inner: shapeOf(inner.filter((value) => value !== null)) });
  }
  const lead = values.length > 0 ? (values.find((value) => value instanceof Hidden) ?? values[0]) : 0;
  if (lead instanceof Traced || typeof lead === "boolean") {
    return sized({ kind: "fixed", scalar: lead instanceof Traced && isScalarType(lead.type) ? lead.type : "bool" });
  }
  if (lead instanceof Day || kindOf(lead) === "a Date") {
    return sized({ ...hull(values.map((value) => Day.of(value).days)), kind: "date" });
  }
  if (lead instanceof Text || typeof lead === "string") {
    const lengthOf = (value: unknown): number =>
      value instanceof Hidden ? (value instanceof Text ? value.words.length : 0) : utf8(value, OPERAND).length;
    return sized({ kind: "text", length: values.reduce<number>((most, value) => Math.max(most, lengthOf(value)), 1) });
  }
  if (lead instanceof Token) return lead.shape;
  if (isList(lead)) {
    return sized({ kind: lead.length > 0 ? "array" : "open", inner: shapeOf(values.flat()), length: lead.length });
  }
  if (lead instanceof Hidden || !isRecord(lead))
    return sized(hull((values.length > 0 ? values : [0]).map((value) => Exact.of(value))));
  const having = (name: string): unknown[] =>
    values.flatMap((value) => (isRecord(value) && name in value ? [value[name]] : []));
  return sized({ kind: "record", members: Object.keys(lead).map((name) => [name, shapeOf(having(name))]) });
}

/** Appends the words of a value, in a type that holds it. */
export function wordsOf(value: unknown, shape: Shape, path = "the plain value", out: Traced[] = []): Traced[] {
  const add = (words: readonly Traced[]): void => {
    for (const word of words) out.push(word);
  };
  if (value instanceof Nullable && shape.kind === "nullable") {
    const [own, stored] = value.stored ?? [];
    if (stored && own && (own === shape || typeText(own) === typeText(shape))) add(stored);
    else add(wordsOf(value.value, shape, path).map((word) => pick(value.present, word, known(word.type, 0n))));
  } else if (shape.kind === "nullable" && value !== null) {
    out.push(known("bool", 1n));
    wordsOf(value, shape.inner, path, out);
  } else if (!(value instanceof Hidden)) {
    if (shape.depth > 0 && value !== null)
      forParts(shape, value, path, refuseAt, (part, own, at) => wordsOf(own, part, at, out));
    else encode(shape, value, path, refuseAt, (word, type) => out.push(known(type, word)));
  } else if ("min" in shape) {
    const number = shape.kind === "date" ? Day.of(value).days : Exact.of(value);
    out.push(number.at(shape.places).word(shape.min, shape.digits));
  } else if (value instanceof Traced && shape.kind === "fixed") {
    if (value.type !== shape.scalar) throw refuse(`the program ${mixes(shape.scalar, value.type)}`);
    out.push(value);
  } else if (
    value instanceof Token &&
    (value instanceof Text ? shape.kind === "text" : typeText(value.shape) === typeText(shape))
  ) {
    add(padded(value.words, shape.words));
  } else throw mismatch(`a ${typeText(shape)}`, value);
  return out;
}

/** The encrypted value that is made of these words. */
export function valueOf(whole: Shape, words: readonly Traced[]): unknown {
  let end = 0;
  const part = (shape: Shape): unknown => {
    if (shape.depth > 0 && shape.kind !== "nullable") return assemble(shape, part);
    const own = words.slice(end, (end += shape.words));
    const first = own[0] as Traced;
    if (shape.kind === "nullable") return new Nullable(first, valueOf(shape.inner, own.slice(1)), [shape, own]);
    if (!("min" in shape))
      return shape.kind === "fixed" ? first : new (shape.kind === "text" ? Text : Token)(shape, own);
    const number = new Exact(Integer.from(first, shape.min, shape.max), shape.places);
    return shape.kind === "date" ? new Day(number) : number;
  };
  return part(whole);
}

/** The same, with each word made from its number and its type. */
export function valueFrom(shape: Shape, word: (index: number, type: NodeType) => Traced): unknown {
  return valueOf(
    shape,
    Array.from({ length: shape.words }, (_, index) => word(index, wordAt(shape, index))),
  );
}

/** One of two values of any kind. */
export function choose(condition: Traced, ifTrue: unknown, ifFalse: unknown): unknown {
  // An array with no element gives a null of no type, so its fallback decides the type alone.
  if (ifTrue === null && Traced.plain(condition) === 0n) ifTrue = ifFalse;
  const shape = shapeOf([ifTrue, ifFalse]);
  const others = wordsOf(ifFalse, shape);
  return valueOf(
    shape,
    wordsOf(ifTrue, shape).map((word, at) => pick(condition, word, others[at] as Traced)),
  );
}
