// The page's side of the boundary. A worker starts from a Blob, so there is no file for a bundler to lose.
import { FheatherError } from "../error.js";
import { moving, type WorkerReply, type WorkerRequest } from "./worker-messages.js";

type Arguments<Method> = Method extends (...args: infer Args) => unknown ? Args : never;
type Answer<Method> = Method extends (...args: never) => infer Value ? Value : never;

/** An object of the class `Service` that lives elsewhere. Calls are done in order, and take over the bytes in them. */
export interface Remote<Service> {
  readonly call: <Name extends keyof Service & string>(
    method: Name,
    ...args: Arguments<Service[Name]>
  ) => Promise<Answer<Service[Name]>>;
  /** Fails the calls that are under way, and all later ones. */
  readonly end: () => void;
}

/** How long a worker may take to answer first, in milliseconds. Not every refusal raises an event. */
const PATIENCE = 5000;

/** Set once the page has refused a worker, so that its policy reports one violation and not one for each key. */
let refused = false;

/**
 * Starts `script`, which calls `serve`, with `module`. Gives nothing where the work must stay in this thread.
 * Only a page gets a worker: elsewhere there is nothing to paint, and a worker would keep the process alive.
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
    // A machine that was merely slow gets another try.
    refused = !late;
    end();
    return undefined;
  } finally {
    clearTimeout(timer);
    if (url) URL.revokeObjectURL(url);
  }
}
