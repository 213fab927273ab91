// Loads the client's WebAssembly module, keeps secrets off its stack, and bounds what is copied into its memory.
import { compile } from "built:client.wasm";
import { viewBytes } from "../arguments.js";
import { FheatherError } from "../error.js";
import instantiate, { Failure, maxFileBytes, wipeStack } from "../generated/client.js";
import { caller, loader } from "../runtime/wasm-module.js";

export const loadWasm = /* @__PURE__ */ loader(compile, instantiate);
const call = /* @__PURE__ */ caller((thrown) => thrown instanceof Failure);

/** Runs `work`, which calls into the module, and then wipes the module's stack. */
export function callWasm<T>(work: () => T): T {
  return call(() => {
    try {
      return work();
    } finally {
      wipeStack();
    }
  });
}

/** WebAssembly memory never shrinks, so sizes are checked before anything is copied in. */
export function checkSize(bytes: number, what: string): void {
  if (bytes > maxFileBytes()) {
    throw new FheatherError("too-large", `${what}: ${bytes} bytes is above the limit of ${maxFileBytes()} for a file`);
  }
}

/** Loads the module and runs `read` on a copy of a file. The file may be secret, and the caller may wipe it at once. */
export async function readFile<T>(file: unknown, what: string, read: (bytes: Uint8Array) => T): Promise<T> {
  const copy = viewBytes(file, what).slice();
  try {
    await loadWasm();
    checkSize(copy.length, what);
    return callWasm(() => read(copy));
  } finally {
    copy.fill(0);
  }
}

export function freeing<Owned extends { free(): void }, T>(owned: Owned, use: (owned: Owned) => T): T {
  try {
    return use(owned);
  } finally {
    owned.free();
  }
}
