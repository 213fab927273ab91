// Reads the contract `Executor` through an Ethereum node.
import { decodeFunctionResult, encodeFunctionData, toHex } from "viem";
import type { Address, Client, Hex } from "viem";
import { getBlock, getChainId, getLogs } from "viem/actions";
import type { Rule } from "../arguments.js";
import { FheatherError } from "../error.js";
import { ADDRESS, wholeFrom, withMethods } from "./checks.js";
import { EXECUTOR_ABI, OPERATIONS, type ChainRequest } from "./protocol.js";

/**
 * How the coprocessor and the key holder see the chain.
 *
 * @example
 * ```ts
 * import type { ChainOptions } from "fheather/evm";
 * import { createPublicClient, http } from "viem";
 *
 * const chain: ChainOptions = {
 *   node: createPublicClient({ transport: http("http://127.0.0.1:8545") }),
 *   executor: "0x5FbDB2315678afecb367f032d93F642f64180aa3",
 *   confirmations: "finalized",
 * };
 * ```
 */
export interface ChainOptions {
  /** A viem client of a node that you trust. */
  readonly node: Pick<Client, "request">;
  /** The address of the contract `Executor`. */
  readonly executor: Address;
  /** How many later blocks must exist before a block counts as confirmed. With 0, the newest block is confirmed. */
  readonly confirmations: number | "finalized";
}

export const CHAIN_RULES: Record<keyof ChainOptions, Rule> = {
  node: withMethods("a viem client", "request"),
  executor: ADDRESS,
  confirmations: ['a whole number, or "finalized"', (value) => value === "finalized" || wholeFrom(0)[1](value)],
};

type View =
  | { functionName: "keyHolder" }
  | { functionName: "requestCount"; args: [Address] }
  | { functionName: "isAllowed"; args: [Hex, Address] }
  | { functionName: "isPublic"; args: [Hex] };

/** Wraps a node's failure. viem's message goes only into `cause`, since it has the node's URL and often an API key. */
async function ask<T>(what: string, answer: Promise<T>): Promise<T> {
  try {
    return await answer;
  } catch (cause) {
    const { shortMessage = "It failed." } = Object(cause) as { shortMessage?: string };
    throw new FheatherError("unreachable", `the chain's node did not give ${what}: ${shortMessage}`, { cause });
  }
}

export class Chain {
  readonly executor: Address;
  readonly #node: Client;
  readonly #confirmations: ChainOptions["confirmations"];

  constructor({ node, executor, confirmations }: ChainOptions) {
    this.executor = executor;
    this.#node = node as Client;
    this.#confirmations = confirmations;
  }

  id(): Promise<number> {
    return ask("its chain id", getChainId(this.#node));
  }

  /** The number of the newest confirmed block. */
  async confirmed(): Promise<bigint> {
    if (this.#confirmations === "finalized") {
      return (await ask("its finalized block", getBlock(this.#node, { blockTag: "finalized" }))).number;
    }
    // viem's getBlockNumber is avoided: it shares a cached answer among all clients without a `uid`, even across
    // chains.
    const head = await ask("its newest block", this.#node.request({ method: "eth_blockNumber" }).then(BigInt));
    return head > this.#confirmations ? head - BigInt(this.#confirmations) : 0n;
  }

  /** The hash of a block, or undefined if the chain has not reached it. */
  async hashOf(block: bigint): Promise<Hex | undefined> {
    const found = this.#node.request({ method: "eth_getBlockByNumber", params: [toHex(block), false] });
    return (await ask(`block ${String(block)}`, found))?.hash ?? undefined;
  }

  /** Calls a view function of the executor. Returns undefined if the executor did not exist at that block. */
  async view(call: View, block: bigint | "latest"): Promise<bigint | boolean | Address | undefined> {
    const transaction = { to: this.executor, data: encodeFunctionData({ abi: EXECUTOR_ABI, ...call }) };
    const at = block === "latest" ? block : toHex(block);
    const read = async (): ReturnType<Chain["view"]> => {
      const data = await this.#node.request({ method: "eth_call", params: [transaction, at] });
      return data === "0x" ? undefined : decodeFunctionResult({ abi: EXECUTOR_ABI, ...call, data });
    };
    return ask(`the executor's ${call.functionName}`, read());
  }

  /** The address that signs reveals. Reading it also checks that an executor is deployed. */
  async keyHolder(): Promise<Address> {
    const address = await this.view({ functionName: "keyHolder" }, "latest");
    if (typeof address === "string") return address;
    throw new FheatherError("invalid-value", `no contract is at ${this.executor}; check the executor and the node`);
  }

  /**
   * Fetches a contract's requests with the given sequence numbers, as far as the node finds them in a range of blocks.
   */
  async requests(caller: Address, sequence: bigint[], fromBlock: bigint, toBlock: bigint): Promise<ChainRequest[]> {
    const filter = { address: this.executor, event: EXECUTOR_ABI[0], args: { caller, sequence }, fromBlock, toBlock };
    const logs = await ask("the executor's logs", getLogs(this.#node, { ...filter, strict: true }));
    // Logs that a reorganisation removed are skipped: one may have the same number as the request that replaced it.
    return logs.filter(({ removed }) => !removed).map(({ args, blockNumber, logIndex }) => {
      const operation = OPERATIONS[args.code];
      if (operation === undefined) {
        throw new FheatherError("unsupported-version", "the executor has an unknown operation; update fheather");
      }
      return { ...args, sequence: Number(args.sequence), operation, block: blockNumber, logIndex };
    });
  }
}
