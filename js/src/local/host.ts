// Manages a local server's engine, which runs in a worker if one can start, and lives as long as it holds anything.
import { compile } from "built:local.wasm";
import { script } from "built:local/worker";
import instantiate from "../generated/local.js";
import { nextTask } from "../runtime/next-task.js";
import { loader, once } from "../runtime/wasm-module.js";
import { startWorker, type Remote } from "../runtime/worker-start.js";
import { LocalEngine } from "./engine.js";

export type Engine = Remote<LocalEngine>;

export const compileEvaluator = /* @__PURE__ */ once(compile);
const loadInThread = /* @__PURE__ */ loader(compileEvaluator, instantiate);

/** Ends the workers of servers that have become unreachable, which a browser does not do by itself. */
let orphans: FinalizationRegistry<() => void> | undefined;

/** Runs the engine in this thread. Each call is a task of its own, so that other tasks can run in between. */
async function startInThread(): Promise<Engine> {
  await loadInThread();
  const engine = new LocalEngine();
  let last: Promise<unknown> = Promise.resolve();
  return {
    call(method, ...args) {
      const answer = last.then(nextTask).then(() => (engine[method] as (...args: unknown[]) => never)(...args));
      last = answer.catch(() => undefined);
      return answer;
    },
    end: () => undefined,
  };
}

export class LocalHost {
  #engine: Promise<Engine> | undefined;
  #started = 0;
  #finished = 0;
  /** For each key, how many open clients that hold its secret are connected. */
  readonly #owners = new Map<string, number>();

  /** Passes the engine to `work`, and starts it first if necessary. */
  async use<T>(work: (engine: Engine) => Promise<T>): Promise<T> {
    this.#started++;
    try {
      return await work(await (this.#engine ??= this.#start()));
    } finally {
      if (++this.#finished === this.#started) void this.#endIfEmpty();
    }
  }

  /** Drops a key when its last owner leaves. */
  countOwner(keyId: string, change: 1 | -1): void {
    const count = (this.#owners.get(keyId) ?? 0) + change;
    this.#owners.set(keyId, count);
    if (count > 0) return;
    this.#owners.delete(keyId);
    // A failure is ignored: an engine that has failed no longer holds the key.
    if (this.#engine) this.use(({ call }) => call("dropKey", keyId)).catch(() => undefined);
  }

  async #start(): Promise<Engine> {
    const worker = await startWorker<LocalEngine>(script, await compileEvaluator());
    if (worker === undefined) return startInThread();
    orphans ??= new FinalizationRegistry((end) => {
      end();
    });
    orphans.register(this, worker.end, worker);
    return worker;
  }

  /** An engine that has failed counts as empty, so the next call gets a new one. */
  async #endIfEmpty(): Promise<void> {
    const started = this.#started;
    const engine = await this.#engine?.catch(() => undefined);
    const empty = (await engine?.call("isEmpty").catch(() => true)) ?? true;
    if (!empty || started !== this.#started) return;
    this.#engine = undefined;
    if (engine === undefined) return;
    orphans?.unregister(engine);
    engine.end();
  }
}
