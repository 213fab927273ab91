// Tables whose entries are values of any type.
import type { Emit } from "../values/codec.js";
import { digitsFor, digitsOf } from "../values/scalars.js";
import { wordAt, type Shape } from "../values/shape.js";
import { currentGraph, type Traced } from "./traced.js";
import { runsOf, slice, wordType } from "./words.js";

/**
 * Adds tables of `length` entries to the program, and gives the function that reads an entry's words at an encrypted
 * index. `write` emits the words of one entry, or none for zeros. Words are joined, so that they share their table.
 */
export function wordTable(
  shape: Shape,
  length: number,
  write: (index: number, emit: Emit) => void,
): (index: Traced) => Traced[] {
  const entries = Array.from({ length: 1 << (2 * digitsFor(BigInt(length - 1))) }, (_, index) => {
    const words: bigint[] = [];
    if (index < length) write(index, (word, type) => words.push(BigInt.asUintN(2 * digitsOf(type), word)));
    return words;
  });
  const numbers = Array.from({ length: shape.words }, (_, number) => number);
  const readers = runsOf(numbers, (number) => wordAt(shape, number)).map((run) => {
    let end = 0;
    const places = run.map((number) => {
      const [type, start] = [wordAt(shape, number), end];
      end += digitsOf(type);
      return { number, type, start };
    });
    const pack = (words: bigint[]): bigint =>
      places.reduce((bits, { number, start }) => bits | ((words[number] ?? 0n) << BigInt(2 * start)), 0n);
    const table = currentGraph().tables.add({
      type: wordType(end),
      values: entries.map((words) => String(pack(words))),
    });
    return (index: Traced) => {
      const entry = index.read(table, wordType(end));
      return places.map(({ type, start }) => slice(entry, start, type));
    };
  });
  return (index) => readers.flatMap((read) => read(index));
}
