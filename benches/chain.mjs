// The row of a confidential token: OpenZeppelin's ERC-7984 on anvil, with the real services and one server thread.
import { setTimeout } from "node:timers/promises";

import { Client, PublicKey } from "fheather";
import { createKeyHolder, encryptInputs, reveal, runCoprocessor } from "fheather/evm";

import { compile, startChain } from "../examples/chain.mjs";
import { startServer } from "../examples/start-server.mjs";
import { binary } from "./ours.mjs";
import { besideT, inT } from "./speeds.mjs";

const [MINTED, PAID] = [1000n, 7n];

/**
 * Deploys the token and starts its services. Gives a round, which is one transfer.
 * @param {Awaited<ReturnType<typeof startChain>>} chain
 * @param {string} url the server's
 * @param {AbortSignal} signal
 */
async function transfers(chain, url, signal) {
  const { FhevmExecutor, Token } = compile(new URL("../tests/evm/Token.sol", import.meta.url));
  const [, ann, bob, { account }] = chain.wallets;
  const executor = (await chain.deploy(FhevmExecutor, [account.address], 1n)).address;
  const token = await chain.deploy(Token, executor);
  const client = await Client.create();
  const [server, publicKey] = [await client.connect(url), await client.publicKey()];
  const view = { node: chain.publicClient, executor, confirmations: 0 };
  const handler = await createKeyHolder({ ...view, server, account, publicKey });
  const network = { executor, keyHolder: url, fetch: (to, init) => handler(new Request(to, init)) };
  const publicServer = await (await PublicKey.import(publicKey)).connect(url);
  void runCoprocessor({ ...view, server: publicServer, contracts: [executor], pollMs: 20, signal });

  /** @type {(call: string, to: string, amount: bigint) => Promise<unknown>} */
  async function send(call, to, amount) {
    const options = { ...network, contract: token.address, sender: ann.account.address };
    const { handles, proof } = await encryptInputs(["u64"], [amount], options);
    return chain.send(ann, token, call, to, handles[0], proof);
  }

  /** @type {(wallet: typeof ann) => Promise<`0x${string}`>} */
  async function computedBalance(wallet) {
    const call = { ...token, functionName: "confidentialBalanceOf", args: [wallet.account.address] };
    const prefix = await chain.publicClient.readContract(call);
    while ((await server.list({ prefix })[Symbol.asyncIterator]().next()).done) await setTimeout(20);
    return prefix;
  }

  let paid = 0n;
  async function round() {
    const start = performance.now();
    await send("confidentialTransfer", bob.account.address, PAID);
    const [left, got] = [await computedBalance(ann), await computedBalance(bob)];
    const elapsed = performance.now() - start;
    paid += PAID;
    const found = [await reveal([left], { ...network, wallet: ann }), await reveal([got], { ...network, wallet: bob })];
    if (found.join() !== [MINTED - paid, paid].join()) throw new Error("the balances are wrong");
    return elapsed;
  }
  await send("mint", ann.account.address, MINTED);
  // In the first, the key is expanded and Bob has no balance to add to.
  await round();
  return round;
}

/** @returns {Promise<import("./run.mjs").Row>} */
export async function transferRow() {
  const [chain, host] = [await startChain(), await startServer({ binary, args: ["--threads", "1"] })];
  const stopper = new AbortController();
  try {
    const round = await transfers(chain, host.url, stopper.signal);
    const [unit, time] = await besideT(3, round);
    const figure = "an ERC-7984 transfer, from proving its input to both stored balances, in elapsed time";
    return { figure, measured: inT(time, unit) };
  } finally {
    stopper.abort();
    await Promise.all([chain.stop(), host.stop()]);
  }
}
