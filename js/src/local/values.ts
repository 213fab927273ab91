// The values that a local server stores under one key.
import { FheatherError, quote } from "../error.js";
import { randomId } from "../runtime/random-id.js";
import type { Handle, Handles, StoredValue } from "../server/handle.js";
import type { Types } from "../values/types.js";

/** How a value comes to be stored: beside others of its name, in their place, or as the output of a job. */
export type Arrival = "added" | "replacing" | "kept";

interface Entry {
  readonly name: string;
  readonly storedAt: number;
  readonly bytes: Uint8Array<ArrayBuffer>;
  /** The fields that have not been deleted. */
  readonly fields: Map<string, Handle>;
}

function compare(left: Uint8Array, right: Uint8Array): number {
  const at = left.findIndex((byte, index) => byte !== right[index]);
  return at < 0 ? left.length - right.length : (left[at] ?? 0) - (right[at] ?? -1);
}

export class LocalValues {
  readonly #keyId: string;
  readonly #entries = new Map<string, Entry>();

  constructor(keyId: string) {
    this.#keyId = keyId;
  }

  get size(): number {
    return this.#entries.size;
  }

  /** Two jobs may keep identical bytes. Each then gets its own entry, so that they can be deleted separately. */
  store(name: string, bytes: Uint8Array<ArrayBuffer>, types: Types, arrival: Arrival): Handles {
    const same = [...this.#entries].find(([, entry]) => entry.name === name && compare(entry.bytes, bytes) === 0);
    const id = same && arrival !== "kept" ? same[0] : randomId();
    if (arrival === "replacing")
      for (const [other, entry] of this.#entries) if (entry.name === name) this.#entries.delete(other);
    const keyId = this.#keyId;
    const fields = new Map(Object.entries(types).map(([field, type]) => [field, { keyId, id, field, type }]));
    this.#entries.set(id, {
      name,
      bytes,
      fields,
      storedAt: same && arrival === "added" ? same[1].storedAt : Date.now(),
    });
    return copyOf(fields);
  }

  /**
   * Lists values in the order of their names' UTF-8 bytes, as a server does. JavaScript's order differs above U+FFFF.
   */
  list(prefix: string): StoredValue[] {
    const encoder = new TextEncoder();
    return [...this.#entries.values()]
      .filter(({ name }) => name.startsWith(prefix))
      .map(({ name, fields, storedAt }) => ({
        order: encoder.encode(name),
        value: { name, fields: copyOf(fields), storedAt },
      }))
      .sort((left, right) => compare(left.order, right.order))
      .map(({ value }) => value);
  }

  /** The stored file itself, not a copy. `input` is the program's name for the value. */
  read({ id, field }: Handle, input?: string): Uint8Array<ArrayBuffer> {
    const entry = this.#entries.get(id);
    if (entry?.fields.has(field)) return entry.bytes;
    const message = `the stored field ${quote(field)} is not on this local server; it may have been deleted`;
    throw new FheatherError("not-found", message, { field: input });
  }

  delete({ id, field }: Handle, isWhole: boolean): void {
    const entry = this.#entries.get(id);
    if (isWhole || (entry?.fields.delete(field) && entry.fields.size === 0)) this.#entries.delete(id);
  }
}

/** Copies the handles, since the caller may change them, and without a worker no message makes a copy. */
function copyOf(fields: Entry["fields"]): Handles {
  return Object.fromEntries(Array.from(fields, ([field, handle]) => [field, { ...handle }]));
}
