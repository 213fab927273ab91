// What a page and its worker send each other. Each request gets one reply, in order.
import type { ErrorCode } from "../error.js";

/** The first request is the module to instantiate; each later one calls a method. */
export type WorkerRequest = WebAssembly.Module | [method: string, ...args: unknown[]];

export interface WorkerReply {
  readonly value?: unknown;
  readonly failure?: readonly [code: ErrorCode, message: string, field?: string];
}

/**
 * The options for `postMessage` that transfer, and do not copy, the byte arrays in `values` or in lists within it. The
 * sender must own their buffers.
 */
export function moving(values: readonly unknown[]): StructuredSerializeOptions {
  return { transfer: values.flat().flatMap((value) => (value instanceof Uint8Array ? [value.buffer] : [])) };
}
