// Cutting, joining and comparing words. Moving whole digits costs no bootstrap.
import { digitsOf, MAX_WORD_DIGITS, wrap, type NodeType } from "../values/scalars.js";
import { known, Traced } from "./traced.js";

export const wordType = (digits: number): NodeType => `d${digits}`;

export function cast(value: Traced, type: NodeType): Traced {
  return value.type === type ? value : value.apply("as", type);
}

/** A constant of the operand's type, taken modulo its width. */
export function like(operand: Traced, value: bigint): Traced {
  return known(operand.type, wrap(operand.type, value));
}

export const fourTo = (digits: number): bigint => 1n << BigInt(2 * digits);

/** The value of a type that starts at digit number `start` of a word. */
export function slice(word: Traced, start: number, type: NodeType): Traced {
  if (type === "bool") return cast(word.apply("and", like(word, fourTo(start))), type);
  const shifted = start > 0 ? word.apply("div", like(word, fourTo(start))) : word;
  return cast(cast(shifted, wordType(digitsOf(type))), type);
}

/** Combines neighbours, and then neighbouring results, until one is left. The list is not empty. */
export function inPairs<T>(items: readonly T[], combine: (earlier: T, later: T) => T): T {
  const half = items.length >> 1;
  if (half === 0) return items[0] as T;
  return combine(inPairs(items.slice(0, half), combine), inPairs(items.slice(half), combine));
}

/** Cuts a list of types into runs that each fit in one word. */
export function runsOf<T>(items: readonly T[], typeOf: (item: T) => NodeType): T[][] {
  const runs: T[][] = [];
  let room = 0;
  for (const item of items) {
    if ((room -= digitsOf(typeOf(item))) < 0) {
      room = MAX_WORD_DIGITS - digitsOf(typeOf(item));
      runs.push([]);
    }
    runs.at(-1)?.push(item);
  }
  return runs;
}

/** The digits of unsigned values in as few words as hold them, the most significant first. */
export function joined(values: readonly Traced[]): Traced[] {
  return runsOf(values, ({ type }) => type).map((run) =>
    inPairs(run, (high, low) => {
      const type = wordType(digitsOf(high.type) + digitsOf(low.type));
      return cast(high, type)
        .apply("mul", known(type, fourTo(digitsOf(low.type))))
        .apply("add", cast(low, type));
    }),
  );
}

export const not = (bit: Traced): Traced => bit.apply("not");

export function anyOf(bits: readonly Traced[]): Traced {
  const flags = joined(bits).map((word) => cast(word, "bool"));
  return flags.length > 1 ? anyOf(flags) : (flags[0] ?? known("bool", 0n));
}

/** Whether two lists of values of the same types are equal. */
export function equal(a: readonly Traced[], b: readonly Traced[]): Traced {
  const others = joined(b);
  return not(anyOf(joined(a).map((word, at) => word.apply("ne", others[at]))));
}

/** Whether one list of unsigned values comes before another of the same types, as words do in a dictionary. */
export function precedes(a: readonly Traced[], b: readonly Traced[]): Traced {
  return a.reduceRight<Traced | undefined>((later, value, at) => {
    const own = cast(value, wordType(digitsOf(value.type)));
    const other = cast(b[at] as Traced, own.type);
    return later ? pick(own.apply("eq", other), later, own.apply("lt", other)) : own.apply("lt", other);
  }, undefined) as Traced;
}

/** One of two values of one type. */
export function pick(condition: Traced, ifTrue: Traced, ifFalse: Traced): Traced {
  const bit = ifTrue === ifFalse ? 1n : Traced.plain(condition);
  return bit === undefined ? condition.apply("select", ifTrue, ifFalse) : bit === 1n ? ifTrue : ifFalse;
}
