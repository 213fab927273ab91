// Searching text. Each word of a text is one byte of UTF-8 plus one, and the words after its end are zero.
import { known, type Traced } from "./traced.js";
import { anyOf, cast, equal, not } from "./words.js";

/** How many of JavaScript's code units a word stands for: a character counts at its first byte. */
export const LENGTH = (word: number): number => (word > 0xf0 ? 2 : word === 0 || (word > 0x80 && word <= 0xc0) ? 0 : 1);

export const LOWER_CASE = (word: number): number => (word > 0x41 && word <= 0x5b ? word + 0x20 : word);

export interface Needle {
  /** Those of a plain text end with it. */
  readonly words: readonly Traced[];
  readonly isPlain: boolean;
  readonly where: "whole" | "start" | "end" | "anywhere";
}

/** The first `length` words, with zeros past the end. */
export function padded(words: readonly Traced[], length: number): Traced[] {
  return Array.from({ length }, (_, at) => words[at] ?? known("d4", 0n));
}

/** Whether the needle matches at one of the places where it may start. */
export function holds(text: readonly Traced[], { words, isPlain, where }: Needle): Traced {
  const reachesEnd = where === "whole" || where === "end";
  // A match at the end also matches the zero that follows the needle.
  const needle = reachesEnd ? padded(words, words.length + 1) : words;
  const matchAt = (start: number): Traced => {
    const part = padded(text.slice(start), needle.length);
    if (isPlain || reachesEnd) return equal(part, needle);
    return not(anyOf(needle.map((word, at) => cast(word, "bool").apply("and", word.apply("ne", part[at])))));
  };
  if (where === "whole" || where === "start") return matchAt(0);
  // Past the text's end all is zero, which only an empty needle matches, and that matches at the end too.
  const starts = Math.max(text.length - (isPlain ? words.length : 0) + 1, 0);
  return anyOf(Array.from({ length: starts }, (_, start) => matchAt(start)));
}
