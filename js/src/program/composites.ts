// The methods of bools and fixed widths that are written with other nodes. They work on words, whose wrapping `simulate`
// never reports as an overflow.
import { bitsOf, checkScalar, digitsOf, rangeOf } from "../values/scalars.js";
import { choose, Exact, exactOf, refuseAt } from "./described.js";
import { Integer } from "./integer.js";
import { resultType } from "./operations.js";
import { Hidden, known, refuse, Traced, type Composites } from "./traced.js";
import { cast, like, not, slice, wordType } from "./words.js";

function wordOf(value: Traced): Traced {
  if (value.type === "bool") throw refuse('this method needs an integer; convert the bool with .as("u8")');
  return cast(value, wordType(digitsOf(value.type)));
}

const checked = (op: "add" | "sub" | "mul") => (self: Traced, operand: unknown) => {
  if (operand instanceof Hidden && !(operand instanceof Traced)) self.apply(op, operand);
  const other =
    operand instanceof Traced
      ? operand
      : known(
          self.type,
          checkScalar(self.type, operand, (problem) => refuseAt("the plain operand", problem)),
        );
  resultType(op, [self.type, other.type], refuse);
  const [min, max] = rangeOf(self.type);
  const [a, b] = [wordOf(self), wordOf(other)];
  if (bitsOf(self.type) > 128) {
    // The exact result would not fit in a word, so a is compared with the most that b leaves room for.
    const overflow =
      op === "sub" ? a.apply("lt", b) : a.apply("gt", op === "add" ? not(b) : like(b, max).apply("div", b));
    return { value: cast(a.apply(op, b), self.type), overflow };
  }
  const exact = exactOf(self)[op](operand instanceof Traced ? exactOf(operand) : operand);
  const overflow = exact.lt(min).apply("or", exact.gt(max));
  return { value: cast(exact.units.word(0n, digitsOf(self.type)), self.type), overflow };
};

const ONES = [0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4];

/** The count of a word's set bits, in the type of `self`. */
function ones(self: Traced, word: Traced): Traced {
  const nibble = (_: unknown, at: number): Exact =>
    new Exact(Integer.from(slice(word, 2 * at, "d2"), 0n, 15n)).lookup(ONES) as Exact;
  const count = Array.from({ length: bitsOf(word.type) / 4 }, nibble).reduce((sum, term) => sum.add(term));
  return count.as(self.type);
}

export const COMPOSITES: Composites = {
  select(self, ...choices) {
    const isFixed =
      choices.some((choice) => choice instanceof Traced) &&
      !choices.some((choice) => choice === null || (choice instanceof Hidden && !(choice instanceof Traced)));
    if (isFixed || self.type !== "bool" || choices.length !== 2) return self.apply("select", ...choices);
    return choose(self, choices[0], choices[1]);
  },
  exact: exactOf,
  addChecked: checked("add"),
  subChecked: checked("sub"),
  mulChecked: checked("mul"),
  countOnes: (self) => ones(self, wordOf(self)),
  leadingZeros(self) {
    // Each set bit is copied to all places below it.
    let word = wordOf(self);
    for (let shift = 1; shift < bitsOf(self.type); shift *= 2)
      word = word.apply("or", word.apply("div", like(word, 1n << BigInt(shift))));
    return ones(self, not(word));
  },
  trailingZeros(self) {
    const word = wordOf(self);
    return ones(self, not(word).apply("and", word.apply("sub", 1)));
  },
};
