// A member's copies of the inputs that it vouched for. A sender may reach only as many members as must sign, so the others
// fetch an input from those when the chain first uses it.
import { mkdir, readFile, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { isHex, toBytes, toHex, type Address, type Hex } from "viem";
import { FheatherError } from "../src/error.js";
import { askOnce } from "../src/evm/ask.js";
import { MAX_INPUT_BYTES, readInput } from "../src/evm/input-desk.js";
import { randomId } from "../src/runtime/random-id.js";

/** How long another member may take to say whether it has an input. */
const PEER_MS = 10_000;

export interface Peers {
  readonly urls: readonly string[];
  readonly chainId: number;
  readonly executor: Address;
}

export class KeptInputs {
  readonly #folder: string;
  readonly #peers: Peers;

  constructor(folder: string, peers: Peers) {
    [this.#folder, this.#peers] = [folder, peers];
  }

  async keep(name: Hex, body: Uint8Array): Promise<void> {
    await mkdir(this.#folder, { recursive: true });
    const draft = join(this.#folder, `.${randomId()}`);
    await writeFile(draft, body, { flush: true });
    await rename(draft, join(this.#folder, name));
  }

  async kept(name: unknown): Promise<Hex | undefined> {
    if (typeof name !== "string" || !/^0x[\da-f]{60}$/.test(name)) return undefined;
    return readFile(join(this.#folder, name)).then(toHex, (error: unknown) => {
      if ((error as NodeJS.ErrnoException).code === "ENOENT") return undefined;
      throw error;
    });
  }

  /**
   * The body of the input with this name, which its hash vouches for. Only one of its signers need be honest, so this fails,
   * and does not say that there is none, while any member is silent.
   */
  async find(name: Hex): Promise<Uint8Array | undefined> {
    const asked = this.#peers.urls.map(
      async (url) => (await askOnce(url, { ask: "input", name }, { signal: AbortSignal.timeout(PEER_MS) })).input,
    );
    const bodies = [this.kept(name), ...asked].map(async (answer) => {
      const hex = await answer;
      const body = isHex(hex) ? toBytes(hex) : new Uint8Array();
      const fits = body.length > 100 && body.length <= MAX_INPUT_BYTES;
      if (fits && readInput(body, this.#peers).name === name) return body;
      throw new Error("this answer is not the input");
    });
    const found = await Promise.any(bodies).catch(() => undefined);
    if (found !== undefined || (await Promise.allSettled(asked)).every(({ status }) => status === "fulfilled"))
      return found;
    throw new FheatherError(
      "unreachable",
      `a member does not answer, and may have the input ${name}; start it, or check the option peers`,
    );
  }
}
