import { isRecord, viewBytes, type Bytes } from "../arguments.js";
import { FheatherError, kindOf, quote } from "../error.js";
import { Fields } from "../generated/client.js";
import { parseTypes } from "../values/fields.js";
import type { Types } from "../values/types.js";
import { describedDigits } from "../values/values.js";
import { callWasm, checkSize, freeing, loadWasm } from "./wasm.js";

/**
 * Data under AES in counter mode, and what a server needs to read it under homomorphic encryption.
 *
 * @example
 * ```ts
 * import type { AesData } from "fheather";
 *
 * const paramsOf = ({ counter, counterBits = 128 }: AesData) => ({ name: "AES-CTR", counter, length: counterBits });
 * ```
 */
export interface AesData {
  /** The bytes of `client.wrapAesKey`. */
  readonly wrappedKey: Bytes;
  /** The first counter block, 16 bytes: WebCrypto's `counter`, or OpenSSL's `-iv`. */
  readonly counter: Bytes;
  /** How many low bits of the counter increment and wrap: WebCrypto's `length`. By default 128, as in OpenSSL. */
  readonly counterBits?: number | undefined;
  /**
   * The AES-CTR ciphertext. Its plaintext holds the fields in order, with little-endian integers and one-byte bools.
   */
  readonly ciphertext: Bytes;
}

const MEMBERS = ["wrappedKey", "counter", "counterBits", "ciphertext"];

function refuse(field: string, problem: string): FheatherError {
  return new FheatherError("invalid-value", `${quote(field)} ${problem}`, { field });
}

/**
 * Makes an upload from data that is already under AES-CTR, with no secret and without decrypting it.
 *
 * @example
 * ```ts
 * import { aesUpload, Client } from "fheather";
 *
 * const rawKey = crypto.getRandomValues(new Uint8Array(16));
 * const counter = crypto.getRandomValues(new Uint8Array(16));
 * const key = await crypto.subtle.importKey("raw", rawKey, "AES-CTR", false, ["encrypt"]);
 * const ciphertext = await crypto.subtle.encrypt({ name: "AES-CTR", counter, length: 128 }, key, Uint8Array.of(42));
 *
 * const client = await Client.create();
 * const upload = await aesUpload({ age: "u8" }, { wrappedKey: await client.wrapAesKey(rawKey), counter, ciphertext });
 * console.log((await client.decrypt(upload)).age); // 42
 * ```
 */
export async function aesUpload(types: Types, data: AesData): Promise<Uint8Array<ArrayBuffer>> {
  const fields = parseTypes(types, "field", "invalid-value");
  const given: unknown = data;
  const members = MEMBERS.join(", ");
  if (!isRecord(given)) {
    throw new FheatherError("invalid-value", `aesUpload() needs an object of ${members}, not ${kindOf(given)}`);
  }
  const stranger = Object.keys(given).find((name) => !MEMBERS.includes(name));
  if (stranger !== undefined) throw refuse(stranger, `is unknown; aesUpload() takes ${members}`);
  const { counterBits = 128 } = data;
  if (!Number.isInteger(counterBits) || counterBits < 1 || counterBits > 128) {
    throw refuse("counterBits", "must be a whole number from 1 to 128, as WebCrypto's length is");
  }
  // The bytes are copied, since the caller may change them while the module loads.
  const copy = (name: string): Uint8Array => viewBytes(given[name], quote(name), name).slice();
  const wrappedKey = copy("wrappedKey");
  const counter = copy("counter");
  const ciphertext = copy("ciphertext");
  try {
    await loadWasm();
    checkSize(wrappedKey.length + counter.length + ciphertext.length, "the AES data");
    return callWasm(() =>
      freeing(new Fields(), (list) => {
        for (const field of fields) list.push(field.name, field.type, describedDigits(field));
        return list.aesUpload(wrappedKey, counter, counterBits, ciphertext);
      }),
    );
  } finally {
    // The caller may have passed a secret by mistake, so the copy is wiped.
    wrappedKey.fill(0);
  }
}
