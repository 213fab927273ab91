// The worker that makes one server key.
import instantiate, { Failure, Secret, type KeyChunks } from "../generated/client.js";
import { caller } from "../runtime/wasm-module.js";
import { serve } from "../runtime/worker-serve.js";
import { keySlice } from "./key-slice.js";

const call = caller((thrown) => thrown instanceof Failure);
let memory: WebAssembly.Memory | undefined;

/** @internal */
export class KeyMaker {
  #secret: Secret | undefined;
  #chunks: KeyChunks | undefined;

  start(secret: Uint8Array, parts: string[]): void {
    try {
      this.#chunks = call(() => (this.#secret = Secret.fromBytes(secret)).serverKey(parts));
    } finally {
      secret.fill(0);
    }
  }

  slice(): Uint8Array<ArrayBuffer>[] {
    return call(() => (this.#chunks ? keySlice(this.#chunks) : []));
  }

  /** Zeroes the module's whole memory, since a Rust move leaves a copy on the stack. No call may follow this one. */
  wipe(): void {
    this.#chunks?.free();
    this.#secret?.free();
    this.#chunks = this.#secret = undefined;
    if (memory) new Uint8Array(memory.buffer).fill(0);
  }
}

serve(async (module) => (memory = await instantiate(module)), new KeyMaker());
