// What the functions on collections share: they take ordinary arrays, and open ones whose rows may be absent.
import { isList } from "../arguments.js";
import { kindOf } from "../error.js";
import { OPEN } from "./arrays.js";
import { choose, Nullable } from "./described.js";
import { known, refuse, type Traced } from "./traced.js";

export type Row = readonly [value: unknown, present: Traced];

/** `name` is the function that asks. */
export function rowsOf(list: unknown, name: string): Row[] {
  const open = OPEN.get(list as object);
  if (open) return open.rows();
  if (!isList(list)) throw refuse(`${name}() takes an array, not ${kindOf(list)}`);
  return Array.from(list, (value) => [value, known("bool", 1n)]);
}

/**
 * The values, with null for an absent row. Presence is public, so that choice costs nothing. `extra` is a second argument
 * that the asker does not take: only the index that `rows.map(maxOf)` passes is let through.
 */
export function valuesOf(list: unknown, name: string, extra?: unknown): unknown[] {
  if (extra !== undefined && typeof extra !== "number") throw refuse(`${name}() takes only an array; map() it first`);
  const rows = rowsOf(list, name);
  return rows.map(([value, present]) => (OPEN.has(list as object) ? choose(present, value, null) : value));
}

/** The value, with `fallback` in place of null. */
export function filled(value: unknown, fallback: unknown): unknown {
  return value === null ? fallback : value instanceof Nullable ? value.orElse(fallback) : value;
}

export function isPresent(value: unknown): Traced {
  return value instanceof Nullable ? value.present : known("bool", BigInt(value !== null));
}
