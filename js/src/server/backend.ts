// What computes for a client: a server over HTTP, or the evaluator of fheather/local.
import type { Progress } from "../client/key-stream.js";

export interface Request {
  readonly program: Blob;
  readonly inputs: readonly Blob[];
  /** Called with the key parts that the back end lacks; it has them once this resolves. */
  readonly supply: (parts: string[]) => Promise<void>;
  readonly signal: AbortSignal | undefined;
  readonly onProgress: ((progress: Progress) => void) | undefined;
}

/** A key part that is made as it is read. */
export interface PartSource {
  /** Starts making the part, with fresh randomness: the bytes of two calls must never be mixed. */
  readonly open: () => ReadableStream<Uint8Array<ArrayBuffer>>;
  /** Told how many bytes the back end has taken. */
  readonly onSent: (bytes: number) => void;
  readonly signal: AbortSignal;
}

export interface Backend {
  /** The same for all connections to one server. */
  readonly place: unknown;
  /** The parts of a key that it holds. */
  keyParts(keyId: string, signal?: AbortSignal): Promise<string[]>;
  putKeyPart(keyId: string, part: string, source: PartSource): Promise<void>;
  /** Gives the encrypted result. */
  evaluate(request: Request): Promise<Uint8Array<ArrayBuffer>>;
}

/** The functions that a client calls when it is closed. */
export type Closers = Set<(reason: unknown) => void>;

/**
 * A server inside this process, from `localServer()` of `fheather/local`. Pass it to `connect`.
 *
 * @example
 * ```ts
 * import type { LocalServer } from "fheather";
 * import { localServer } from "fheather/local";
 *
 * const shared: LocalServer = localServer();
 * ```
 */
export class LocalServer {
  /**
   * Each entry has its own copy of this class, so a mark stands in for `instanceof`.
   *
   * @internal
   */
  readonly mark = "fheather/local";
  readonly #open: (keyId: string, closers?: Closers) => Promise<Backend>;

  /** @internal */
  constructor(open: (keyId: string, closers?: Closers) => Promise<Backend>) {
    this.#open = open;
  }

  /** @internal */
  open(keyId: string, closers?: Closers): Promise<Backend> {
    return this.#open(keyId, closers);
  }
}
