// Encrypts in the mode `lwr` one slice at a time. WebAssembly memory never shrinks, and this keeps it from growing.
import { Fields, type Pieces, type Secret } from "../generated/client.js";
import { concatenate } from "../runtime/concatenate.js";
import { nextTask } from "../runtime/next-task.js";
import { byteLength, describedDigits, encodeValue } from "../values/values.js";
import { checkFields } from "./wasm-values.js";
import { callWasm, freeing } from "./wasm.js";

/** How much plaintext is encrypted between two turns of the event loop. It takes less than one animation frame. */
const SLICE_BYTES = 4096;

/**
 * The values are read synchronously, so the caller may change them afterwards. `key` throws once the client is closed
 * or the call is aborted, which ends the work.
 *
 * @internal
 */
export async function encryptInPieces(
  key: () => Secret,
  types: unknown,
  values: unknown,
): Promise<Uint8Array<ArrayBuffer>> {
  const [fields, named, size] = checkFields(types, values);
  const pieces: Pieces = callWasm(() =>
    freeing(new Fields(), (list) => {
      for (const field of fields) list.push(field.name, field.type, describedDigits(field));
      return key().encryptInPieces(list);
    }),
  );
  let plain = new Uint8Array();
  try {
    plain = new Uint8Array(size);
    let end = 0;
    for (const field of fields) encodeValue(field, named[field.name], plain.subarray(end, (end += byteLength(field))));
    const upload = [];
    for (let at = 0; at < size; at += SLICE_BYTES) {
      if (at > 0) await nextTask().then(key);
      upload.push(callWasm(() => pieces.push(plain.subarray(at, at + SLICE_BYTES))));
    }
    return concatenate(upload);
  } finally {
    plain.fill(0);
    callWasm(() => {
      pieces.free();
    });
  }
}
