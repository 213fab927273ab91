// The arithmetic of exact numbers. Each carries its range, and is computed in a word that is just wide enough for it.
import { FheatherError } from "../error.js";
import { greatest, least, MAX_PLACES, tenTo } from "../values/decimal.js";
import { bitsOf, digitsFor, digitsOf, MAX_WORD_DIGITS, rangeOf } from "../values/scalars.js";
import { fitsWord } from "../values/shape.js";
import { known, type Traced } from "./traced.js";
import { cast, fourTo, like, pick, slice, wordType } from "./words.js";

/** Gives an integer as a word of so many digits, modulo their width. */
type Term = (digits: number) => Traced;
export type Part = readonly [factor: bigint, Integer | Term];

export function checkSize(isSmall: boolean): void {
  if (isSmall) return;
  const message = `an exact number would need more than 256 bits or ${MAX_PLACES} places; round() or clamp() an earlier value`;
  throw new FheatherError("too-large", message);
}

/**
 * An encrypted integer from `min` to `max`. It is held as offset + Σ factor · part, and that sum is made only when its
 * digits are needed, at the width and from the base that are needed then. So a chain of sums and plain factors resolves
 * its carries once, and moving its base costs nothing.
 */
export class Integer {
  #offset: bigint;
  #parts: readonly Part[];
  /** Once the sum has been made: the integer less its offset. */
  #word: Traced | undefined;
  #isPart = false;

  constructor(
    readonly min: bigint,
    readonly max: bigint,
    offset: bigint,
    parts: readonly Part[],
    word?: Traced,
  ) {
    checkSize([min, max, max - min].every(fitsWord));
    [this.#offset, this.#parts, this.#word] = min === max ? [min, [], undefined] : [offset, parts, word];
    for (const [, part] of this.#parts) {
      if (!(part instanceof Integer)) continue;
      // A sum that is part of two others is made once.
      if (part.#isPart && part.#parts.length > 0) part.word();
      part.#isPart = true;
    }
  }

  static of(value: bigint): Integer {
    return new Integer(value, value, value, []);
  }

  /** The integer `min + word`, where the word's bits are read as unsigned. */
  static from(word: Traced, min: bigint, max: bigint): Integer {
    return new Integer(min, max, min, [], word);
  }

  /** Of a bool or a fixed width. Flipping the sign bit gives a signed value's distance from its least. */
  static ofFixed(value: Traced): Integer {
    const [min, max] = rangeOf(value.type);
    return Integer.from(
      min < 0n ? cast(value.apply("xor", like(value, min)), wordType(digitsOf(value.type))) : value,
      min,
      max,
    );
  }

  /** offset + Σ factor · integer. */
  static sum(terms: readonly (readonly [bigint, Integer])[], offset = 0n): Integer {
    let [min, max] = [offset, offset];
    for (const [factor, term] of terms) {
      min += least(factor * term.min, factor * term.max);
      max += greatest(factor * term.min, factor * term.max);
    }
    return new Integer(
      min,
      max,
      offset,
      terms.filter(([factor]) => factor !== 0n),
    );
  }

  static pick(condition: Traced, ifTrue: Integer, ifFalse: Integer): Integer {
    const [a, b, base] = ifTrue.#beside(ifFalse);
    const [min, max] = [least(ifTrue.min, ifFalse.min), greatest(ifTrue.max, ifFalse.max)];
    return new Integer(min, max, base, [], pick(condition, a, b));
  }

  /** The value from which its word counts at no cost. */
  get #base(): bigint {
    return this.#word ? this.#offset : this.min;
  }

  /** The integer less `base`, modulo 4^digits. */
  word(base = this.#base, digits = digitsFor(this.max - base)): Traced {
    checkSize(digits <= MAX_WORD_DIGITS);
    const type = wordType(digits);
    const byFactor = new Map<bigint, Traced[]>();
    const pending: Part[] = [[1n, this]];
    let constant = -base;
    for (const [factor, part] of pending) {
      const term = part instanceof Integer ? part.#word && cast(part.#word, type) : part(digits);
      if (term && !byFactor.get(factor)?.push(term)) byFactor.set(factor, [term]);
      if (!(part instanceof Integer)) continue;
      constant += factor * part.#offset;
      for (const [own, inner] of part.#parts) pending.push([factor * own, inner]);
    }
    const add = (sum: Traced, term: Traced): Traced => sum.apply("add", term);
    const terms = Array.from(byFactor, ([factor, alike]) => {
      const sum = alike.reduce(add);
      return factor === 1n ? sum : factor === -1n ? sum.apply("neg") : sum.apply("mul", like(sum, factor));
    });
    if (constant !== 0n || terms.length === 0) terms.push(known(type, BigInt.asUintN(2 * digits, constant)));
    const word = terms.reduce(add);
    if (this.#parts.length > 0 && base <= this.min && this.max - base < fourTo(digits)) {
      [this.#offset, this.#parts, this.#word] = [base, [], word];
    }
    return word;
  }

  /** Both as words of one type from one base. */
  #beside(other: Integer): [Traced, Traced, bigint] {
    const base = least(this.#base, other.#base);
    const digits = digitsFor(greatest(this.max, other.max) - base);
    return [this.word(base, digits), other.word(base, digits), base];
  }

  /** The same value, which the caller knows to be in another range wherever it is used. */
  within(min: bigint, max: bigint): Integer {
    const isKept = this.#word && this.#offset <= min;
    return isKept ? new Integer(min, max, this.#offset, [], this.#word) : new Integer(min, max, 0n, [[1n, this]]);
  }

  /** factor · this + offset. */
  scaled(factor: bigint, offset = 0n): Integer {
    return factor === 1n && offset === 0n ? this : Integer.sum([[factor, this]], offset);
  }

  shifted(places: number): Integer {
    return this.scaled(tenTo(places));
  }

  plus(other: Integer, sign = 1n): Integer {
    return Integer.sum([
      [1n, this],
      [sign, other],
    ]);
  }

  /** With the words x and y from the bases a and b, it is x·y + b·x + a·y + a·b. */
  times(other: Integer): Integer {
    if (this.min === this.max) return other.scaled(this.min);
    if (other.min === other.max) return this.scaled(other.min);
    const x = this.word();
    const y = other === this ? x : other.word();
    const [a, b] = [this.#base, other.#base];
    const ends = [this.min, this.max].flatMap((own) => [own * other.min, own * other.max]);
    const isSquare = x === y && a === b;
    const product: Term = (digits) => cast(x, wordType(digits)).apply("mul", cast(y, wordType(digits)));
    const linear: Part[] = [
      [b, (digits) => cast(x, wordType(digits))],
      [a, (digits) => cast(y, wordType(digits))],
    ];
    const parts: Part[] = [
      ...(isSquare ? square(x) : [[1n, product] as const]),
      ...linear.filter(([factor]) => factor !== 0n),
    ];
    const min = isSquare && this.min < 0n && this.max > 0n ? 0n : ends.reduce(least);
    return new Integer(min, ends.reduce(greatest), a * b, parts);
  }

  /** The quotient of two that are not negative, rounded down. It means nothing where the divisor is zero. */
  over(divisor: Integer): Integer {
    const [min, max] = [this.min / divisor.max, this.max / greatest(divisor.min, 1n)];
    const digits = digitsFor(greatest(this.max, divisor.max));
    // Each is made at its own width, so that lowering knows the digits above it to be zero.
    const [a, b] = [this, divisor].map((operand) => cast(operand.word(0n), wordType(digits))) as [Traced, Traced];
    const quotient = min < max ? cast(a.apply("div", b), wordType(digitsFor(max))) : undefined;
    return new Integer(min, max, 0n, [], quotient);
  }

  /** The square root, rounded down, a bit at a time: the next is 1 if the remainder is at least 4·root + 1. */
  root(): Integer {
    const word = this.word(0n);
    let [root, rest] = [Integer.of(0n), Integer.of(0n)];
    for (let place = bitsOf(word.type) / 2 - 1; place >= 0; place--) {
      rest = rest.scaled(4n).plus(Integer.from(slice(word, place, "d1"), 0n, 3n));
      const trial = root.scaled(4n, 1n);
      const isShort = rest.below(trial);
      root = root.scaled(2n, 1n).plus(Integer.ofFixed(isShort), -1n);
      rest = Integer.pick(isShort, rest, rest.plus(trial, -1n).within(0n, rest.max)).within(0n, 2n * root.max);
    }
    return root.within(floorRoot(this.min), floorRoot(this.max));
  }

  below(other: Integer): Traced {
    if (this.max < other.min || this.min >= other.max) return known("bool", BigInt(this.max < other.min));
    const [a, b] = this.#beside(other);
    return a.apply("lt", b);
  }

  equals(other: Integer): Traced {
    if (this.max < other.min || this.min > other.max) return known("bool", 0n);
    const [a, b] = this.#beside(other);
    return a.apply("eq", b);
  }

  /** This, negated where `other` is negative. */
  signedAs(other: Integer): Integer {
    if (other.min >= 0n) return this;
    return other.max <= 0n ? this.scaled(-1n) : Integer.pick(other.below(Integer.of(0n)), this.scaled(-1n), this);
  }

  abs(): Integer {
    return this.signedAs(this).within(greatest(0n, greatest(this.min, -this.max)), greatest(-this.min, this.max));
  }
}

/** x² = Σ x_i² + 2·Σ x_i·x_j over its digits' parts with i < j. A sum of squares doubles once, which halves its work. */
function square(word: Traced): Part[] {
  const products =
    (mask: (digit: bigint) => bigint): Term =>
    (digits) => {
      const wide = cast(word, wordType(digits));
      const part = (bits: bigint): Traced => wide.apply("and", like(wide, bits));
      const places = Array.from({ length: digitsOf(word.type) }, (_, place) => fourTo(place));
      return places
        .map((unit) => part(3n * unit).apply("mul", part(mask(unit))))
        .reduce((sum, term) => sum.apply("add", term));
    };
  return [
    [1n, products((unit) => 3n * unit)],
    [2n, products((unit) => -4n * unit)],
  ];
}

function floorRoot(square: bigint): bigint {
  let root = 0n;
  for (let bit = 1n << 128n; bit > 0n; bit >>= 1n) if ((root + bit) * (root + bit) <= square) root += bit;
  return root;
}
