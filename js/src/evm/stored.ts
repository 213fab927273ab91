// Where a handle's value is on the server: in a file named by the handle, which cards of one deck may share.
import type { Hex } from "viem";
import type { Handle, PublicServer } from "../index.js";

/** Half of the hash tells the cards of a file apart, and keeps within the length of a field's name. */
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
