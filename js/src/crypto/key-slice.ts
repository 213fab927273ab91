import type { KeyChunks } from "../generated/client.js";

/**
 * How many chunks are generated between two turns of the event loop. They come to about a megabyte, and take less than
 * one animation frame. A slice is limited by count and not by time, because the clock of an edge runtime does not
 * advance during computation.
 */
const SLICE_CHUNKS = 10;

/**
 * Generates the next few chunks of a server key. Returns an empty list once the key is complete.
 *
 * @internal
 */
export function keySlice(chunks: KeyChunks): Uint8Array<ArrayBuffer>[] {
  return Array.from({ length: SLICE_CHUNKS }, () => chunks.pull()).filter((chunk) => chunk !== undefined);
}
