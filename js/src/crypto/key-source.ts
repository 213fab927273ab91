// Generates the chunks of a server key in a worker or, if none can start, in this thread, one slice at a time.
import { script } from "built:crypto/key-worker";
import type { KeyChunks, Secret } from "../generated/client.js";
import { nextTask } from "../runtime/next-task.js";
import { startWorker, type Remote } from "../runtime/worker-start.js";
import { keySlice } from "./key-slice.js";
import type { KeyMaker } from "./key-worker.js";
import { callWasm, loadWasm } from "./wasm.js";

type Chunk = Uint8Array<ArrayBuffer>;

/** @internal */
export class KeySource {
  readonly total: number;
  readonly #secret: Secret;
  readonly #parts: string[];
  /** The generator in this thread. Creating it early refuses bad parts at once. It is undefined after `close`. */
  #chunks: KeyChunks | undefined;
  #starting: Promise<void> | undefined;
  #worker: Remote<KeyMaker> | undefined;
  #ready: Chunk[] = [];
  /** The slice that the worker is generating ahead of the reader. */
  #ahead: Promise<Chunk[]> | undefined;

  /** `secret` must outlive the source. */
  constructor(secret: Secret, parts: string[]) {
    this.#secret = secret;
    this.#parts = parts;
    this.#chunks = callWasm(() => secret.serverKey(parts));
    this.total = this.#chunks.total;
  }

  /** The next chunk, or nothing at the end. */
  async next(): Promise<Chunk | undefined> {
    await (this.#starting ??= this.#start());
    if (this.#ready.length === 0) this.#ready = await this.#slice();
    return this.#ready.shift();
  }

  /** Wipes the secrets that it holds, here and in the worker, and then ends the worker. */
  close(): void {
    const worker = this.#worker;
    callWasm(() => this.#chunks?.free());
    this.#chunks = this.#worker = undefined;
    worker?.call("wipe").then(worker.end, worker.end);
  }

  async #start(): Promise<void> {
    this.#worker = await startWorker(script, await loadWasm());
    if (this.#chunks === undefined) this.close();
    // The secret's bytes are moved to the worker, so no copy stays in this thread.
    await this.#worker?.call("start", callWasm(() => this.#secret.toBytes()), this.#parts);
  }

  async #slice(): Promise<Chunk[]> {
    if (this.#worker === undefined) {
      await nextTask();
      return callWasm(() => (this.#chunks ? keySlice(this.#chunks) : []));
    }
    const slice = this.#ahead ?? this.#worker.call("slice");
    this.#ahead = this.#worker.call("slice");
    // If this fails, the next read reports it. The handler only prevents an unhandled rejection.
    this.#ahead.catch(() => undefined);
    return slice;
  }
}
