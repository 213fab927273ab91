// The entry point fheather/local. The main entry never imports it, so only its users download the evaluator.
import { unlessAborted } from "./error.js";
import { closedError } from "./local/engine.js";
import { compileEvaluator, LocalHost } from "./local/host.js";
import { LocalServer, type Backend, type Closers, type PartSource, type Request } from "./server/backend.js";

let lastJobId = 0;

const bytesOf = async (blob: Blob): Promise<Uint8Array<ArrayBuffer>> => new Uint8Array(await blob.arrayBuffer());

type Reference = Pick<WeakRef<LocalHost>, "deref">;

/** workerd has no WeakRef under an older compatibility date. */
function weakly(host: LocalHost): Reference {
  return typeof WeakRef === "undefined" ? { deref: () => host } : new WeakRef(host);
}

/** Frees the key when its client closes. The client holds the host weakly, so it keeps no server alive. */
function watch(host: Reference, keyId: string, closers?: Closers): { closed: boolean } {
  const client = { closed: false };
  if (closers !== undefined) host.deref()?.countOwner(keyId, 1);
  closers?.add(() => {
    if (client.closed) return;
    client.closed = true;
    host.deref()?.countOwner(keyId, -1);
  });
  return client;
}

/** One key's connection to a local server. */
class Connection implements Backend {
  readonly place: unknown;
  readonly #host: LocalHost;
  readonly #keyId: string;
  readonly #client: { readonly closed: boolean };

  constructor(host: LocalHost, keyId: string, closers?: Closers) {
    this.place = this.#host = host;
    this.#keyId = keyId;
    this.#client = watch(weakly(host), keyId, closers);
  }

  async keyParts(keyId: string, signal?: AbortSignal): Promise<string[]> {
    return unlessAborted(signal, () => this.#host.use(({ call }) => call("keyParts", keyId)));
  }

  async putKeyPart(keyId: string, part: string, { open, signal }: PartSource): Promise<void> {
    const reader = open().getReader();
    const chunks: Uint8Array<ArrayBuffer>[] = [];
    for (let next = await reader.read(); !next.done; next = await reader.read()) chunks.push(next.value);
    await this.#host.use(({ call }) => this.#ifWanted(signal, () => call("addKeyPart", keyId, part, chunks)));
  }

  async evaluate({ program, inputs, supply, signal, onProgress }: Request): Promise<Uint8Array<ArrayBuffer>> {
    const [file, files] = await Promise.all([bytesOf(program), Promise.all(inputs.map(bytesOf))]);
    const id = ++lastJobId;
    return this.#host.use(async ({ call }) => {
      try {
        const { parts, rotations } = await this.#ifWanted(signal, () => call("startJob", id, file, files));
        const held = await this.keyParts(this.#keyId, signal);
        const missing = parts.filter((part) => !held.includes(part));
        if (missing.length > 0) await supply(missing);

        const total = Math.max(1, rotations);
        let outcome: number | Uint8Array<ArrayBuffer> = 0;
        while (typeof outcome === "number") {
          if (outcome < total) onProgress?.({ stage: "evaluate", done: outcome, total });
          outcome = await this.#ifWanted(signal, () => call("stepJob", id, this.#keyId));
        }
        onProgress?.({ stage: "evaluate", done: total, total });
        return outcome;
      } finally {
        // An engine that has failed holds no job.
        call("dropJob", id).catch(() => undefined);
      }
    });
  }

  #ifWanted<T>(signal: AbortSignal | undefined, work: () => Promise<T>): Promise<T> {
    if (this.#client.closed) throw closedError();
    return unlessAborted(signal, work);
  }
}

/**
 * A server that computes on this device, in WebAssembly: the whole job with nothing else to install or start.
 * It is slower than `fheather serve`. In a page it runs in a worker; elsewhere it lets other tasks run between batches.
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
  const host = new LocalHost();
  return new LocalServer(async (keyId, closers) => {
    const connection = new Connection(host, keyId, closers);
    await compileEvaluator();
    return connection;
  });
}
