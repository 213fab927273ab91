// All the state and logic of a local server. It runs in a worker or in the caller's thread, so its methods are
// synchronous, and take and give only what a message can carry.
import { FheatherError } from "../error.js";
import { Failure, Job, Prepared } from "../generated/local.js";
import { concatenate } from "../runtime/concatenate.js";
import { caller } from "../runtime/wasm-module.js";

const call = caller((thrown) => thrown instanceof Failure);

export function closedError(): FheatherError {
  return new FheatherError("aborted", "the client was closed, which freed its keys on the local server");
}

/** The glue frees the keys of an engine that becomes unreachable. */
export class LocalEngine {
  readonly #keys = new Map<string, Prepared>();
  readonly #jobs = new Map<number, Job>();

  /** Whether nothing would be lost with it. */
  isEmpty(): boolean {
    return this.#keys.size === 0 && this.#jobs.size === 0;
  }

  keyParts(keyId: string): string[] {
    return this.#keys.get(keyId)?.parts() ?? [];
  }

  addKeyPart(keyId: string, part: string, chunks: readonly Uint8Array[]): void {
    call(() => {
      const key = this.#keys.get(keyId) ?? Prepared.empty(keyId);
      this.#keys.set(keyId, key);
      if (!key.parts().includes(part)) key.add(concatenate(chunks));
    });
  }

  dropKey(keyId: string): void {
    this.#keys.get(keyId)?.free();
    this.#keys.delete(keyId);
  }

  /** Lowers a program under an `id` of the caller's choice. Gives the key parts and the rotations that it needs. */
  startJob(id: number, program: Uint8Array, inputs: Uint8Array<ArrayBuffer>[]): { parts: string[]; rotations: number } {
    const job = call(() => Job.lower(program, inputs));
    this.#jobs.set(id, job);
    return { parts: job.parts(), rotations: job.rotations() };
  }

  /** Does one batch and gives the rotations done so far. Once all are, it ends the job and gives its result. */
  stepJob(id: number, keyId: string): number | Uint8Array<ArrayBuffer> {
    const [job, key] = [this.#jobs.get(id), this.#keys.get(keyId)];
    if (job === undefined || key === undefined) throw closedError();
    const done = call(() => job.step(key));
    if (done !== undefined) return done;
    this.#jobs.delete(id);
    return call(() => job.finish());
  }

  dropJob(id: number): void {
    this.#jobs.get(id)?.free();
    this.#jobs.delete(id);
  }
}
