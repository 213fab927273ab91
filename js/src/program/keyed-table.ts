// Tables with any keys, by cuckoo hashing. A key's hash gives a slot in each of two halves, and a fingerprint. The table
// has the key in one of those slots, so a program reads both, and compares their fingerprints.
import { FheatherError, kindOf } from "../error.js";
import { encode, keyHash } from "../values/codec.js";
import { parseField } from "../values/fields.js";
import { digitsFor, type NodeType } from "../values/scalars.js";
import { sized, type Shape } from "../values/shape.js";
import type { Input, ValueType } from "../values/types.js";
import { Nullable, refuseAt, valueOf, wordsOf } from "./described.js";
import type { EncryptedBool, EncryptedField, EncryptedKey, EncryptedNullable } from "./encrypted.js";
import { currentGraph, refuse, type Traced } from "./traced.js";
import { wordTable } from "./word-table.js";
import { anyOf, fourTo, pick, slice, wordType } from "./words.js";

type Key = string | number | bigint;

/**
 * Plain keys, and perhaps a value for each, from `keyedTable`. It is part of each program that reads it, so the server
 * sees it. A key that it lacks is found with a probability of at most 2^-40.
 *
 * @example
 * ```ts
 * import { keyedTable, type KeyedTable } from "fheather";
 *
 * const blocked: KeyedTable = keyedTable(["mallory@example.com"]);
 * ```
 */
export interface KeyedTable<Value = never> {
  /** Whether the table has the key. */
  has(key: EncryptedKey): EncryptedBool;
  /** The key's value, or null. */
  get(key: EncryptedKey): Value;
}

/** A hash has 8 digits for the slot in each half, and then those of the fingerprint. */
const SLOT_DIGITS = 8;
/** Two halves hold almost any keys up to half of their slots. */
const LOAD = 0.42;
const MAX_MOVES = 100;
const MAX_KEYS = 500_000;

/** For each slot of one half, the number of its key. */
interface Half {
  readonly start: number;
  readonly slots: (number | undefined)[];
}

const bitsAt = (hash: bigint, start: number, digits: number): bigint =>
  BigInt.asUintN(2 * digits, hash / fourTo(start));

/** A key takes its slot, and one that was there moves to its other half. Those left over go into further halves. */
function halvesFor(hashes: readonly bigint[]): Half[] {
  const all: Half[] = [];
  let waiting = hashes.map((_, key) => key);
  do {
    const digits = Math.min(digitsFor(BigInt(Math.ceil(waiting.length / LOAD / 2))), SLOT_DIGITS);
    const halves = [0, SLOT_DIGITS].map((start): Half => ({ start, slots: Array.from({ length: 1 << (2 * digits) }) }));
    waiting = waiting.flatMap((first, placed) => {
      let key: number | undefined = first;
      const moves = placed < LOAD * 2 * (1 << (2 * digits)) ? MAX_MOVES : 0;
      for (let move = 0; key !== undefined && move < moves; move++) {
        const { start, slots } = halves[move % 2] as Half;
        const slot: number = Number(bitsAt(hashes[key] as bigint, start, digits));
        [key, slots[slot]] = [slots[slot], key];
      }
      return key ?? [];
    });
    all.push(...halves);
  } while (waiting.length > 0);
  return all;
}

/**
 * A table that a program can look an encrypted `t.key()` up in, at a cost that hardly grows with its size. Make it
 * outside the program's function: from keys alone, or from a `Map` or pairs and the type of their values.
 *
 * @example
 * ```ts
 * import { keyedTable, program, t } from "fheather";
 *
 * const prices = keyedTable(new Map([["tea", 3], ["coffee", 4]]), t.int({ max: 100 }));
 * const order = program({ item: t.key() }, ({ item }) => ({ price: prices.get(item) }));
 * console.log(order.simulate({ item: "tea" }).price, order.simulate({ item: "milk" }).price); // 3 null
 * ```
 */
export function keyedTable(keys: Iterable<Key>): KeyedTable;
export function keyedTable<T extends ValueType>(
  entries: Iterable<readonly [Key, Input<NoInfer<T>>]> | Iterable<readonly (Key | Input<NoInfer<T>>)[]>,
  valueType: T,
): KeyedTable<EncryptedNullable<EncryptedField<T>>>;
export function keyedTable(entries: unknown, valueType?: unknown): KeyedTable<unknown> {
  if (typeof entries !== "object" || entries === null || !(Symbol.iterator in entries)) {
    throw refuseAt("keyedTable()", `takes an array, a Set or a Map, not ${kindOf(entries)}`);
  }
  const given = valueType === undefined ? undefined : parseField("valueType", valueType, "invalid-value").shape;
  const shape = given?.kind === "nullable" ? given : given && sized({ kind: "nullable", inner: given });
  if (given?.kind === "open")
    throw refuseAt("the values of keyedTable()", "cannot be of open length; give them a length");
  const byHash = new Map<bigint, [bigint, NodeType][]>();
  let index = 0;
  for (const entry of entries as Iterable<unknown>) {
    const path = `entry ${index++} of keyedTable()`;
    if (Array.isArray(entry) !== Boolean(shape))
      throw refuseAt(path, shape ? "must be a pair [key, value]" : "is a pair; give the values' type too");
    const [key, value] = shape ? (entry as unknown[]) : [entry];
    const [hash, words] = [
      keyHash(key, (problem) => refuseAt(`the key of ${path}`, problem)),
      [] as [bigint, NodeType][],
    ];
    if (shape) encode(shape, value, `the value of ${path}`, refuseAt, (...word) => words.push(word));
    if (byHash.has(hash) && String(byHash.get(hash)) !== String(words))
      throw refuseAt(path, "repeats a key with another value; keep one");
    if (byHash.set(hash, words).size > MAX_KEYS)
      throw new FheatherError("too-large", `keyedTable() takes at most ${MAX_KEYS} keys; split it`);
  }
  const [hashes, values] = [[...byHash.keys()], [...byHash.values()]];
  const halves = halvesFor(hashes);
  // Each half matches a wrong key with a probability of 2^-bits, so the bits are 40 and the logarithm of their count.
  const digits = 20 + digitsFor(BigInt(halves.length - 1));
  const fingerprint = sized({ kind: "int", min: 0n, max: fourTo(digits) - 1n, places: 0 });

  /** The words in the key's slot of a half, from a table whose entries `write` gives. */
  const read = (half: Half, hash: Traced, of: Shape, write: (key: number) => [bigint, NodeType][]): Traced[] => {
    const { start, slots } = half;
    const table = currentGraph().tables.once(half, String(of === shape), () =>
      wordTable(of, slots.length, (slot, emit) => {
        const key = slots[slot];
        for (const word of key === undefined ? [] : write(key)) emit(...word);
      }),
    );
    return table(slice(hash, start, wordType(digitsFor(BigInt(slots.length - 1)))));
  };
  const hashOf = (key: unknown): Traced => wordsOf(key, sized({ kind: "key" }), "the key")[0] as Traced;
  const matches = (half: Half, hash: Traced): Traced => {
    const [held] = read(half, hash, fingerprint, (key) => [
      [bitsAt(hashes[key] as bigint, 2 * SLOT_DIGITS, digits), wordType(digits)],
    ]);
    return slice(hash, 2 * SLOT_DIGITS, wordType(digits)).apply("eq", held);
  };
  return {
    has: (key) => anyOf(halves.map((half) => matches(half, hashOf(key)))) as never,
    get(key): Nullable {
      if (!shape)
        throw refuse("this table has only keys; use has(), or give keyedTable() pairs and their values' type");
      const hash = hashOf(key);
      const words = halves.reduce(
        (earlier, half) => {
          const found = matches(half, hash);
          return read(half, hash, shape, (own) => values[own] ?? []).map((word, at) =>
            pick(found, word, earlier[at] as Traced),
          );
        },
        wordsOf(null, shape),
      );
      return valueOf(shape, words) as Nullable;
    },
  };
}
