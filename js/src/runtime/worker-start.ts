// The page's side of the calls between a page and its worker. A worker starts from a Blob, so there is no file for a
// bundler to lose.
import { FheatherError } from "../error.js";
import { moving, type WorkerReply, type WorkerRequest } from "./worker-messages.js";

type Arguments<Method> = Method extends (...args: infer Args) => unknown ? Args : never;
type Answer<Method> = Method extends (...args: never) => infer Value ? Value : never;

/**
 * A proxy for a `Service` in a worker. Calls run in order, and take ownership of the byte arrays in their arguments.
 */
export interface Remote<Service> {
  readonly call: <Name extends keyof Service & string>(
    method: Name,
    ...args: Arguments<Service[Name]>
  ) => Promise<Answer<Service[Name]>>;
  /** Fails the calls that are under way, and all later ones. */
  readonly end: () => void;
}

/** How many milliseconds to wait for a worker's first answer. A browser that blocks a worker may raise no event. */
const PATIENCE = 5000;

/** Set once the page has refused a worker, so that its security policy reports one violation, not one for each key. */
let refused = false;

/**
 * Starts a worker that runs `script`, which must call `serve`, and sends it `module`. Returns undefined if the work
 * must stay in this thread. Only a page gets a worker: elsewhere there is no interface to keep responsive, and a worker
 * would keep the process alive.
 */
export async function startWorker<Service>(
  script: string,
  module: WebAssembly.Module,
): Promise<Remote<Service> | undefined> {
  if (refused || typeof document === "undefined") return undefined;
  const waiting: ((reply: WorkerReply) => void)[] = [];
  let worker: Worker | undefined;

  function end(): void {
    worker?.terminate();
    worker = undefined;
    for (const answer of waiting.splice(0)) answer({ failure: ["internal", "the worker stopped; try again"] });
  }
  function ask<T>(request: WorkerRequest): Promise<T> {
    return new Promise((resolve, reject) => {
      worker?.postMessage(request, moving([request].flat()));
      waiting.push(({ value, failure }) => {
        if (failure) reject(new FheatherError(failure[0], failure[1], { field: failure[2] }));
        else resolve(value as T);
      });
      if (worker === undefined) end();
    });
  }

  let late = false;
  const timer = setTimeout(() => {
    late = true;
    end();
  }, PATIENCE);
  let url = "";
  try {
    url = URL.createObjectURL(new Blob([script], { type: "text/javascript" }));
    worker = new Worker(url, { name: "fheather" });
    worker.onmessage = ({ data }: MessageEvent<WorkerReply>) => waiting.shift()?.(data);
    worker.onerror = worker.onmessageerror = end;
    await ask(module);
    return { call: (...request) => ask(request), end };
  } catch {
    // A timeout may only mean that the machine was slow, so it does not count as a refusal.
    refused = !late;
    end();
    return undefined;
  } finally {
    clearTimeout(timer);
    if (url) URL.revokeObjectURL(url);
  }
}
