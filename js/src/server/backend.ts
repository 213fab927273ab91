// The interface of whatever computes for a client: a server over HTTP, or the evaluator of fheather/local.
import type { Types } from "../values/types.js";
import type { Handle, Handles, StoredValue } from "./handle.js";
import type { EvaluateOptions } from "./options.js";
import type { RegisteredProgram } from "./registered.js";

export interface Request extends EvaluateOptions {
  readonly keyId: string;
  /** A copy of the caller's seed, which later changes to the original do not affect. */
  readonly seed: Uint8Array<ArrayBuffer> | undefined;
  /** The program's file, or its registered name. */
  readonly program: Blob | string;
  readonly inputs: readonly Blob[];
  /** For each input that is stored, the values to join. */
  readonly handles: Readonly<Record<string, readonly Handle[]>>;
  /** The outputs to store. */
  readonly keep: Types;
  /** Called with the key parts that the back end lacks. It resolves once they have been uploaded. */
  readonly supply: (parts: readonly string[], options: EvaluateOptions) => Promise<void>;
}

export interface Outcome {
  /** The outputs that are not kept, encrypted. It is empty if all are. */
  readonly result: Uint8Array<ArrayBuffer>;
  readonly kept: Handles;
}

/** A checked upload or result to store. */
export interface Deposit {
  readonly name: string;
  readonly file: Blob;
  readonly types: Types;
}

/** A key part that is made as it is read. */
export interface PartSource {
  /** Starts making the part, with fresh randomness: the bytes of two calls must never be mixed. */
  readonly open: () => ReadableStream<Uint8Array<ArrayBuffer>>;
  /** Called with the number of bytes that the back end has received. */
  readonly onSent: (bytes: number) => void;
  readonly signal: AbortSignal;
}

export interface Backend {
  /** Identifies the server: all connections to one server have the same value. */
  readonly place: unknown;
  /** The parts of a key that it holds. */
  keyParts(keyId: string, signal?: AbortSignal): Promise<readonly string[]>;
  putKeyPart(keyId: string, part: string, source: PartSource): Promise<void>;
  deleteKey(keyId: string, signal?: AbortSignal): Promise<void>;
  /** The key parts that a program needs for an upload in the given mode and, if `faster`, the optional ones. */
  partsFor(program: Request["program"], mode: string, faster: boolean, signal?: AbortSignal): Promise<readonly string[]>;
  program(name: string, signal?: AbortSignal): Promise<RegisteredProgram>;
  evaluate(request: Request): Promise<Outcome>;
  store(keyId: string, deposit: Deposit, signal?: AbortSignal): Promise<Handles>;
  list(keyId: string, prefix: string, signal?: AbortSignal): AsyncIterable<StoredValue>;
  /** Gives the whole file that holds the value. */
  read(handle: Handle, signal?: AbortSignal): Promise<Uint8Array<ArrayBuffer>>;
  delete(handle: Handle, signal?: AbortSignal): Promise<void>;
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
   * Identifies a local server. Each entry point bundles its own copy of this class, so `instanceof` would fail.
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
