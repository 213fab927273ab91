// Records how far the coprocessor has come. Losing the record costs only time, since no finished request is computed
// again.
import type { Address, Hex } from "viem";
import { isList, isRecord } from "../arguments.js";
import { FheatherError } from "../error.js";
import type { Chain } from "./chain.js";

/**
 * Keeps a few kilobytes of text for a coprocessor between its runs. Text that is damaged, or that belongs to another
 * chain or executor, is ignored.
 *
 * @example
 * ```ts
 * import type { CheckpointStore } from "fheather/evm";
 *
 * const inBrowser: CheckpointStore = {
 *   load: () => localStorage.getItem("checkpoint"),
 *   save: (text) => localStorage.setItem("checkpoint", text),
 * };
 * ```
 */
export interface CheckpointStore {
  /** The text last saved, if any. */
  load(): string | null | undefined | Promise<string | null | undefined>;
  save(text: string): unknown;
}

/** A block, and how many requests each contract had made up to it. All of those requests have been handled. */
export interface Mark {
  readonly block: number;
  readonly hash: Hex;
  readonly counts: Readonly<Record<Address, number>>;
}

/** How many marks are kept. If a reorganisation undoes them all, the coprocessor starts from the beginning. */
const MARKS_KEPT = 32;

const isCount = (value: unknown): boolean => Number.isSafeInteger(value) && (value as number) >= 0;

function isMark(mark: unknown): mark is Mark {
  if (!isRecord(mark) || typeof mark.hash !== "string") return false;
  return isCount(mark.block) && isRecord(mark.counts) && Object.values(mark.counts).every(isCount);
}

function parse(text: string, owner: string): Mark[] {
  try {
    const saved: unknown = JSON.parse(text);
    return isRecord(saved) && saved.owner === owner && isList(saved.marks) ? saved.marks.filter(isMark) : [];
  } catch {
    return [];
  }
}

async function using<T>(verb: string, action: () => T): Promise<Awaited<T>> {
  try {
    return await action();
  } catch (cause) {
    throw new FheatherError("unreachable", `the checkpoint store failed to ${verb}: ${String(cause)}`, { cause });
  }
}

export class Checkpoint {
  readonly #store: CheckpointStore | undefined;
  readonly #owner: string;
  #marks: Mark[];

  private constructor(store: CheckpointStore | undefined, owner: string, marks: Mark[]) {
    this.#store = store;
    this.#owner = owner;
    this.#marks = marks;
  }

  /** `owner` names the chain and the executor. */
  static async load(store: CheckpointStore | undefined, owner: string): Promise<Checkpoint> {
    return new Checkpoint(store, owner, parse((await using("load", () => store?.load())) ?? "", owner));
  }

  /** The newest mark that is still on the chain. Those that a reorganisation has undone are dropped. */
  async newest(chain: Chain): Promise<Mark | undefined> {
    for (let mark; (mark = this.#marks.at(-1)); this.#marks.pop()) {
      if ((await chain.hashOf(BigInt(mark.block))) === mark.hash) return mark;
    }
    return undefined;
  }

  async add(mark: Mark): Promise<void> {
    // Of a run of blocks with no new request only the first and the last mark are kept, so that the marks reach far
    // back.
    const same = ({ counts }: Mark): boolean => JSON.stringify(counts) === JSON.stringify(mark.counts);
    const isIdle = this.#marks.slice(-2).filter(same).length === 2;
    const marks = [...(isIdle ? this.#marks.slice(0, -1) : this.#marks), mark].slice(-MARKS_KEPT);
    await using("save", () => this.#store?.save(JSON.stringify({ owner: this.#owner, marks })));
    this.#marks = marks;
  }
}
