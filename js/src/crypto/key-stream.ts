// The server key as a stream, made as fast as it is read and without blocking the page.
import { abortError } from "../error.js";
import type { Secret } from "../generated/client.js";
import { KeySource } from "./key-source.js";

/**
 * A part of the server key: `compute` evaluates, `lwr` reads uploads of the default mode, `packing` packs results,
 * and `circuit` serves large tables and AES.
 *
 * @example
 * ```ts
 * import type { KeyPart } from "fheather";
 *
 * const enoughForSeededUploads: KeyPart[] = ["compute", "packing"];
 * ```
 */
export type KeyPart = "compute" | "lwr" | "packing" | "circuit" | "pairs" | "circuit-pairs";

/**
 * The progress of a call, as `onProgress` receives it.
 *
 * @example
 * ```ts
 * import type { Progress } from "fheather";
 *
 * const describe = ({ stage, done, total }: Progress) => `${stage}: ${Math.floor((100 * done) / total)}%`;
 * ```
 */
export interface Progress {
  /**
   * What `done` and `total` count. For `keys` it is the bytes generated of a server key or of one part, for `upload`
   * the bytes of a part that have reached the server, and for `evaluate` blind rotations.
   */
  readonly stage: "keys" | "upload" | "evaluate";
  readonly done: number;
  readonly total: number;
}

/**
 * The options of `client.serverKey`.
 *
 * @example
 * ```ts
 * import type { ServerKeyOptions } from "fheather";
 *
 * const options: ServerKeyOptions = { parts: ["compute"], signal: AbortSignal.timeout(60_000) };
 * ```
 */
export interface ServerKeyOptions {
  /** The parts to make. By default, all. */
  readonly parts?: readonly KeyPart[] | undefined;
  /** Called after each chunk. */
  readonly onProgress?: ((progress: Progress) => void) | undefined;
  /** Fails the stream with the code `aborted`. */
  readonly signal?: AbortSignal | undefined;
}

/**
 * Streams a server key, and wipes its own copies of `secret` however the stream ends. Until then, `running` holds a
 * function that stops the stream with an error.
 *
 * @internal
 */
export function keyStream(
  secret: Secret,
  running: Set<(reason: unknown) => void>,
  { parts, onProgress, signal }: ServerKeyOptions,
): ReadableStream<Uint8Array<ArrayBuffer>> {
  const source = new KeySource(secret, parts && [...parts]);
  const { total } = source;
  let done = 0;
  let stream: ReadableStreamDefaultController;

  function release(): void {
    if (running.delete(stop)) source.close();
    signal?.removeEventListener("abort", abort);
  }
  function stop(reason: unknown): void {
    release();
    stream.error(reason);
  }
  function abort(this: AbortSignal): void {
    stop(abortError(this));
  }

  async function pull(): Promise<void> {
    const chunk = await source.next();
    if (!running.has(stop)) return;
    if (chunk === undefined) {
      release();
      stream.close();
      return;
    }
    done += chunk.length;
    stream.enqueue(chunk);
    onProgress?.({ stage: "keys", done, total });
  }

  return new ReadableStream(
    {
      start(controller) {
        stream = controller;
        running.add(stop);
        signal?.addEventListener("abort", abort);
        if (signal?.aborted) abort.call(signal);
      },
      pull: () => pull().catch(stop),
      cancel: release,
    },
    { highWaterMark: 0 },
  );
}
