// Locates a handle's value on the server. It is in a file named after the handle, which cards of one deck may share.
import type { Hex } from "viem";
import type { Handle, PublicServer } from "../index.js";

/** The field's name has half of the hash, which tells a file's cards apart and fits the limit on a name's length. */
export function fieldOf(handle: Hex): string {
  return `h${handle.slice(2, 34)}`;
}

export async function findStored(server: PublicServer, handle: Hex, signal?: AbortSignal): Promise<Handle | undefined> {
  for await (const { name, fields } of server.list({ prefix: handle, signal })) {
    const stored = fields[fieldOf(handle)];
    if (name === handle && stored !== undefined) return stored;
  }
  return undefined;
}
