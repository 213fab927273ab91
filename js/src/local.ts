// The entry point fheather/local. The main entry never imports it, so only its users download the evaluator.
import { LocalServer, type Backend, type Closers, type PartSource, type Request } from "./backend.js";
import { FheatherError, throwIfAborted } from "./error.js";
import { gzipBase64 } from "./generated/local-binary.js";
import instantiate, { Failure, Job, Prepared } from "./generated/local.js";
import { nextTask } from "./next-task.js";
import { caller, loader } from "./wasm-module.js";

const load = loader(gzipBase64, instantiate);
const call = caller((thrown) => thrown instanceof Failure);

/** One server's prepared keys, by id. The glue frees those that become unreachable. */
/** Prepared keys by id, and how many open clients that hold the secret are connected to each. */
class Keys extends Map<string, Prepared> {
  readonly owners = new Map<string, number>();

  countOwner(keyId: string, change: 1 | -1): void {
    const count = (this.owners.get(keyId) ?? 0) + change;
    this.owners.set(keyId, count);
    if (count > 0) return;
    this.get(keyId)?.free();
    this.delete(keyId);
    this.owners.delete(keyId);
  }
}

const bytesOf = async (blob: Blob): Promise<Uint8Array<ArrayBuffer>> => new Uint8Array(await blob.arrayBuffer());

/** Frees the key when its client closes. The client holds the keys weakly, so it keeps no server alive. */
function watch(keys: WeakRef<Keys>, keyId: string, closers?: Closers): { closed: boolean } {
  const client = { closed: false };
  if (closers !== undefined) keys.deref()?.countOwner(keyId, 1);
  closers?.add(() => {
    if (client.closed) return;
    client.closed = true;
    keys.deref()?.countOwner(keyId, -1);
  });
  return client;
}

function closedError(): FheatherError {
  return new FheatherError("aborted", "the client was closed, which freed its keys on the local server");
}

/** One key's connection to a local server. */
class Connection implements Backend {
  readonly #keys: Keys;
  readonly #keyId: string;
  readonly #client: { readonly closed: boolean };

  constructor(keys: Keys, keyId: string, closers?: Closers) {
    this.#keys = keys;
    this.#keyId = keyId;
    this.#client = watch(new WeakRef(keys), keyId, closers);
  }

  async keyParts(keyId: string): Promise<string[]> {
    return this.#keys.get(keyId)?.parts() ?? [];
  }

  async putKeyPart(keyId: string, part: string, { open, signal }: PartSource): Promise<void> {
    const reader = open().getReader();
    const chunks: Uint8Array<ArrayBuffer>[] = [];
    for (let next = await reader.read(); !next.done; next = await reader.read()) chunks.push(next.value);
    const bytes = await bytesOf(new Blob(chunks));
    throwIfAborted(signal);
    if (this.#client.closed) throw closedError();
    call(() => {
      const key = this.#keys.get(keyId) ?? Prepared.empty(keyId);
      this.#keys.set(keyId, key);
      if (!key.parts().includes(part)) key.add(bytes);
    });
  }

  async evaluate({ program, inputs, supply, signal, onProgress }: Request): Promise<Uint8Array<ArrayBuffer>> {
    const [file, files] = await Promise.all([bytesOf(program), Promise.all(inputs.map(bytesOf))]);
    throwIfAborted(signal);
    const job = call(() => Job.lower(file, files));
    const total = Math.max(1, job.rotations());
    let key: Prepared | undefined;
    try {
      const held = await this.keyParts(this.#keyId);
      const missing = job.parts().filter((part) => !held.includes(part));
      if (missing.length > 0) await supply(missing);
      for (let done: number | undefined = 0; done !== undefined; ) {
        if (done < total) onProgress?.({ stage: "evaluate", done, total });
        await nextTask();
        throwIfAborted(signal);
        const current = (key = this.#keys.get(this.#keyId));
        if (current === undefined || this.#client.closed) throw closedError();
        done = call(() => job.step(current));
      }
    } catch (error) {
      job.free();
      throw error;
    }
    const result = call(() => job.finish(key as Prepared));
    onProgress?.({ stage: "evaluate", done: total, total });
    return result;
  }
}

/**
 * A server that computes in this thread, in WebAssembly: the whole job with nothing else to install or start.
 * It is slower than `fheather serve`, and lets other tasks run only between batches.
 *
 * @example
 * ```ts
 * import { Client, program } from "fheather";
 * import { localServer } from "fheather/local";
 *
 * const client = await Client.create();
 * const server = await client.connect(localServer());
 * const adult = program({ age: "u8" }, ({ age }) => ({ adult: age.ge(18) }));
 * console.log((await server.run(adult, { age: 42 })).adult); // true
 * ```
 */
export function localServer(): LocalServer {
  const keys = new Keys();
  return new LocalServer(async (keyId, closers) => {
    const connection = new Connection(keys, keyId, closers);
    await load();
    return connection;
  });
}
