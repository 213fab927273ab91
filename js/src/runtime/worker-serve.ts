// The worker's side of the calls between a page and its worker.
import { FheatherError } from "../error.js";
import { moving, type WorkerReply, type WorkerRequest } from "./worker-messages.js";

function send(reply: WorkerReply): void {
  postMessage(reply, moving([reply.value]));
}

function fail(error: unknown): void {
  send({
    failure: error instanceof FheatherError ? [error.code, error.message, error.field] : ["internal", String(error)],
  });
}

/** Answers the page with the methods of `service`, which must be synchronous. */
export function serve(instantiate: (module: WebAssembly.Module) => Promise<unknown>, service: object): void {
  onmessageerror = fail;
  onmessage = ({ data }: MessageEvent<WorkerRequest>) => {
    if (!Array.isArray(data)) {
      instantiate(data).then(() => {
        send({});
      }, fail);
      return;
    }
    const [method, ...args] = data as [string, ...unknown[]];
    try {
      send({ value: (service as Record<string, (...args: unknown[]) => unknown>)[method]?.(...args) });
    } catch (error) {
      fail(error);
    }
  };
}
