// Uploads each missing key part once, however many calls are waiting for it.
import type { KeyPart, Progress, ServerKeyOptions } from "../crypto/key-stream.js";
import { throwIfAborted, unlessAborted } from "../error.js";
import type { Backend } from "./backend.js";

export interface KeyOwner {
  readonly keyId: string;
  serverKey(options: ServerKeyOptions): ReadableStream<Uint8Array<ArrayBuffer>>;
}

interface Waiter {
  readonly report: (progress: Progress) => void;
  readonly resolve: () => void;
  readonly reject: (reason: unknown) => void;
}

interface Upload {
  readonly waiters: Set<Waiter>;
  readonly controller: AbortController;
}

interface UnderWay {
  readonly name: readonly unknown[];
  readonly ended: Promise<unknown>;
}

/**
 * The uploads in progress over all of a client's connections. Two connections may belong to different tenants, so one
 * upload cannot replace another. Each waits for the one before it, and then asks the server whether the part is still
 * missing.
 */
const underWay = new Set<UnderWay>();

export class KeyUploads {
  readonly #client: KeyOwner;
  readonly #backend: Backend;
  readonly #running = new Map<string, Upload>();

  constructor(client: KeyOwner, backend: Backend) {
    this.#client = client;
    this.#backend = backend;
  }

  /** Waits until the server has `part`. A caller that gives up stops the upload only if no other is waiting. */
  async ensure(part: string, signal?: AbortSignal, onProgress?: (progress: Progress) => void): Promise<void> {
    throwIfAborted(signal);
    const upload = this.#running.get(part) ?? this.#start(part);
    const report = (progress: Progress): void => {
      try {
        onProgress?.(progress);
      } catch (error) {
        waiter.reject(error);
      }
    };
    let waiter!: Waiter;
    const finished = new Promise<void>((resolve, reject) => {
      waiter = { report, resolve, reject };
    });
    upload.waiters.add(waiter);
    try {
      await unlessAborted(signal, () => finished);
    } finally {
      upload.waiters.delete(waiter);
      if (upload.waiters.size === 0 && this.#running.get(part) === upload) {
        this.#running.delete(part);
        upload.controller.abort();
      }
    }
  }

  #start(part: string): Upload {
    const upload: Upload = { waiters: new Set(), controller: new AbortController() };
    const settle = (tell: (waiter: Waiter) => void): void => {
      if (this.#running.get(part) === upload) this.#running.delete(part);
      upload.waiters.forEach(tell);
    };
    this.#running.set(part, upload);
    const name = [this.#client.keyId, this.#backend.place, part];
    const earlier = [...underWay].filter((other) => other.name.every((word, index) => word === name[index]));
    const sent = Promise.all(earlier.map(({ ended }) => ended)).then(() => this.#send(part, upload));
    const entry: UnderWay = { name, ended: sent.catch(() => undefined).then(() => underWay.delete(entry)) };
    underWay.add(entry);
    sent.then(
      () => {
        settle(({ resolve }) => {
          resolve();
        });
      },
      (error: unknown) => {
        settle(({ reject }) => {
          reject(error);
        });
      },
    );
    return upload;
  }

  async #send(part: string, { waiters, controller: { signal } }: Upload): Promise<void> {
    const { keyId } = this.#client;
    // The server may have asked for the part just before an earlier upload of it ended.
    if ((await this.#backend.keyParts(keyId, signal)).includes(part)) return;

    let total = 0;
    const onProgress = (progress: Progress): void => {
      total = progress.total;
      for (const { report } of waiters) report(progress);
    };
    await this.#backend.putKeyPart(keyId, part, {
      open: () => this.#client.serverKey({ parts: [part as KeyPart], signal, onProgress }),
      onSent: (done) => {
        onProgress({ stage: "upload", done, total });
      },
      signal,
    });
  }
}
