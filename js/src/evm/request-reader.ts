// Reads every request of a contract from a node that may refuse, truncate or paginate its answers. Requests are
// numbered and the executor counts them, so a missing one is noticed, and is then asked for by its number.
import type { Address } from "viem";
import { FheatherError, throwIfAborted } from "../error.js";
import type { Chain } from "./chain.js";
import type { ChainRequest } from "./protocol.js";

const MOST_REQUESTS = 256;
/** After this many successes in a row the block range doubles again, since a refusal may have had another cause. */
const ANSWERS_TO_WIDEN = 8;
/** A request that is not found within this many block ranges counts as lost. */
const MOST_RANGES = 4096;

/** The requests numbered from `next` up to but not including `count`, which lie in the blocks `first` to `last`. */
export interface Wanted {
  readonly caller: Address;
  readonly next: number;
  readonly count: number;
  readonly first: bigint;
  readonly last: bigint;
}

export async function readRequests(chain: Chain, wanted: Wanted, signal?: AbortSignal): Promise<ChainRequest[]> {
  const { caller, count, last } = wanted;
  const found: ChainRequest[] = [];
  let { next, first } = wanted;
  /** The next request is in this block or a later one. */
  let earliest = first;
  let blocks = last - first + 1n;
  let widest = blocks;
  let most = MOST_REQUESTS;
  let answers = 0;
  while (next < count) {
    throwIfAborted(signal);
    if (first > last) {
      // A node may search only the start of a range and not say so. Then the search is repeated in shorter ranges.
      const span = last - earliest + 1n;
      blocks = widest = (widest < span ? widest : span) / 2n;
      if (blocks <= 0n || span / blocks > MOST_RANGES) {
        const advice = "check fromBlock, and that the node keeps old logs";
        throw new FheatherError("not-found", `the node's logs lack request ${next} of ${caller}; ${advice}`);
      }
      first = earliest;
    }
    const to = first + blocks - 1n < last ? first + blocks - 1n : last;
    const numbers = Array.from({ length: Math.min(most, count - next) }, (_, at) => BigInt(next + at));
    let page: ChainRequest[];
    try {
      page = await chain.requests(caller, numbers, first, to);
    } catch (error) {
      if (to === first && numbers.length === 1) throw error;
      // Nodes word their limits in many ways, so any refusal is taken for a limit, provided that the node still
      // answers.
      await chain.id();
      if (to > first) blocks = (to - first + 1n) / 2n;
      else most = numbers.length >> 1;
      answers = 0;
      continue;
    }
    if (++answers % ANSWERS_TO_WIDEN === 0 && 2n * blocks <= widest) blocks *= 2n;
    const before = next;
    for (const request of page.sort((a, b) => a.sequence - b.sequence)) {
      if (request.sequence !== next) continue;
      found.push(request);
      next++;
      first = earliest = request.block;
    }
    if (next > before) continue;
    // A node that truncates a long answer from the front returns later requests without the next one, so ask for fewer.
    if (page.length > 0 && numbers.length > 1) most = numbers.length >> 1;
    else first = to + 1n;
  }
  return found;
}
