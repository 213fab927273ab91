import type { Bytes } from "../arguments.js";
import { summarize } from "../generated/client.js";
import { parseField } from "../values/fields.js";
import type { Types, ValueType } from "../values/types.js";
import { callWasm, freeing, readFile } from "./wasm.js";

/**
 * What anyone can learn from a file.
 *
 * @example
 * ```ts
 * import type { FileSummary } from "fheather";
 *
 * const isPrivate = ({ kind }: FileSummary) => kind === "secret-key";
 * ```
 */
export interface FileSummary {
  readonly kind:
    | "secret-key" | "public-key" | "server-key" | "wrapped-key" | "upload" | "result"
    | "fhew-secret-key" | "fhew-gate-key" | "fhew-ciphertext";
  /** The id of the key that the file belongs to. */
  readonly keyId: string;
  /** The fields of an upload or a result. A key has none. */
  readonly types: Types;
}

/**
 * Checks a whole key, upload or result, and says what it is. It needs no key.
 *
 * @example
 * ```ts
 * import { Client, inspect } from "fheather";
 *
 * const client = await Client.create();
 * const { kind, types } = await inspect(await client.encrypt({ age: "u8" }, { age: 42 }));
 * console.log(kind, types.age); // upload u8
 * ```
 */
export function inspect(bytes: Bytes): Promise<FileSummary> {
  return readFile(bytes, "the file to inspect", (file) => summaryOf(file)[0]);
}

/** Also gives the mode of an upload. The module must be loaded, and the file's size checked. */
export function summaryOf(file: Uint8Array): [summary: FileSummary, mode: string | undefined] {
  return callWasm(() =>
    freeing(summarize(file), (summary) => {
      const entry = (_: unknown, index: number): [string, ValueType] => {
        const { name, type } = parseField(summary.name(index), summary.ty(index), "unsupported-version");
        return [name, type];
      };
      const types = Object.fromEntries(Array.from({ length: summary.count() }, entry));
      return [{ kind: summary.kind() as FileSummary["kind"], keyId: summary.keyId(), types }, summary.mode()];
    }),
  );
}
