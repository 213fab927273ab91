// One member of a committee on a chain: a coprocessor and a key holder, which share a node, a server and their inputs.
import { createHash } from "node:crypto";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { Hex } from "viem";
import { isList, optional, type Rule } from "../src/arguments.js";
import { FheatherError } from "../src/error.js";
import { Chain } from "../src/evm/chain.js";
import { runCoprocessor } from "../src/evm/coprocessor.js";
import { logFailure } from "../src/evm/failures.js";
import { createHandler } from "../src/evm/holder-handler.js";
import { admitInput } from "../src/evm/input-desk.js";
import { domainOf } from "../src/evm/protocol.js";
import { remember } from "../src/evm/recent.js";
import type { Computer } from "../src/evm/stored.js";
import { inspect, PublicKey, type PublicServer, type Types } from "../src/index.js";
import { caller, type Call } from "./calls.js";
import { Config, HTTP_URL, PATH } from "./config.js";
import { KeptInputs } from "./kept-inputs.js";
import { callerOf, listen } from "./listen.js";
import { sharedKey } from "./shared-key.js";
import { accountOf, chainOf, checkpointAt, COMMON, LISTENING, tokenOf, TUNING } from "./wiring.js";
import type { Common, Listening, Tuning } from "./wiring.js";

interface Options extends Common, Listening, Tuning {
  readonly dir: string;
  readonly committee?: string;
  readonly peers: readonly string[];
}

const RULES: Record<keyof Options, Rule> = {
  ...COMMON,
  ...LISTENING,
  ...TUNING,
  dir: PATH,
  committee: optional(HTTP_URL),
  peers: ["an array of the other members' URLs", (value) => isList(value) && value.every(HTTP_URL[1])],
};

/** The parts that a chain uses, by the number in their containers. */
const PARTS: Readonly<Record<number, string>> = { 1: "compute", 2: "lwr", 3: "packing", 12: "public" };

/** A reveal that finds no value asks the other members for it at most this often. It is usually just not computed yet. */
const ASKING_MS = 10_000;

/** Reads a file that a newcomer has from another member, who may cheat. `sha256` is what all members signed. */
async function readSigned(path: string, sha256: string | undefined): Promise<Buffer<ArrayBuffer>> {
  const bytes = await readFile(path).catch(() => undefined);
  if (bytes !== undefined && createHash("sha256").update(bytes).digest("hex") === sha256) return bytes;
  throw new FheatherError("wrong-key", `${path} is missing, or is not what the members signed; copy it from another`);
}

/** Gives the server those parts of `server.key` that it lacks. docs/formats.md has the layout of their containers. */
async function uploadKey(read: () => Promise<Buffer<ArrayBuffer>>, keyId: string, server: Call): Promise<void> {
  const held = (await server(`keys/${keyId}`)).members.parts as string[];
  const missing = new Set(Object.values(PARTS).filter((part) => !held.includes(part)));
  if (missing.size === 0) return;
  for (let rest = await read(); rest.length >= 30;) {
    const [part = "", size] = [PARTS[rest.readUInt8(6)], 30 + rest.readUInt32LE(26) + 16];
    const body = rest.subarray(0, size);
    if (missing.delete(part)) await server(`keys/${keyId}/parts/${part}`, { method: "PUT", body });
    rest = rest.subarray(size);
  }
  if (missing.size > 0)
    throw new FheatherError(
      "not-found",
      `server.key lacks the parts ${[...missing].join(", ")}; make a key that has them`,
    );
}

/** A server's methods are bound to it, so an object that inherits them works as it does. */
function withRecovery(server: PublicServer, recover: Computer["recover"]): PublicServer & Computer {
  return Object.assign(Object.create(server) as PublicServer, { recover });
}

export async function serveMember(file: string, signal: AbortSignal): Promise<void> {
  const config = await Config.read<Options>(file, RULES);
  const { options } = config;
  const {
    dir,
    executor,
    peers,
    fromBlock,
    pollMs,
    concurrency,
    requestsPerMinute,
    maxLifetimeSeconds = 3600,
  } = options;
  const [account, token] = [await accountOf(config), await tokenOf(config)];
  const serviceToken = await config.text(join(dir, "service.token"), 'the token of "fheather committee serve"');
  const committee = caller(
    '"fheather committee serve"',
    options.committee ?? "http://127.0.0.1:8422",
    async () => serviceToken,
  );
  const { keyId, members, corrupt, seat, sha256 } = (await committee("member")).members as {
    keyId: string;
    members: number;
    corrupt: number;
    seat: number;
    sha256: Record<string, string>;
  };
  const signed = (name: string): Promise<Buffer<ArrayBuffer>> => readSigned(config.path(join(dir, name)), sha256[name]);
  const publicKey = await signed("public.key");
  if (peers.length !== members - 1)
    throw new FheatherError("invalid-value", `the option peers must have the URLs of the ${members - 1} other members`);

  const view = chainOf(options);
  const chain = new Chain(view);
  const [signers, chainId] = [await chain.checkSigner(account.address, corrupt + 1), await chain.id()];
  const raw = caller("the server", options.server, token);
  await uploadKey(() => signed("server.key"), keyId, raw);
  const server = await (await PublicKey.import(publicKey)).connect(options.server, { token, retryMs: 0 });

  const store = new KeptInputs(config.path(join(dir, "inputs")), { urls: peers, chainId, executor });
  const member = {
    terms: { members, corrupt, signers, seat },
    keep: store.keep.bind(store),
    kept: store.kept.bind(store),
  };
  const inputs = { publicKey, typesOf: async (upload: Uint8Array): Promise<Types> => (await inspect(upload)).types };
  async function recover(handle: Hex, until: AbortSignal | undefined): Promise<void> {
    const body = await store.find(handle.slice(0, -4) as Hex);
    if (body !== undefined)
      await admitInput(body, { ...member, ...inputs, chainId, executor, server, account }, () => undefined, until);
  }
  const asked = new Map<string, number>();
  async function recoverSometimes(handle: Hex): Promise<void> {
    if (Date.now() < (asked.get(handle) ?? 0) + ASKING_MS) return;
    remember(asked, handle, Date.now());
    // The reveal is asked for again, so it need not wait for this.
    recover(handle, signal).catch(() => undefined);
  }

  const handler = await createHandler({
    chain,
    server: withRecovery(server, recoverSometimes),
    unlocker: sharedKey({ committee, server: raw, account, domain: domainOf(chainId, executor), onError: logFailure }),
    member,
    account,
    maxLifetimeSeconds,
    sealedOnly: true,
    inputs,
    limit: { callerOf, requestsPerMinute },
    onError: logFailure,
  });
  const following = {
    ...view,
    fromBlock,
    pollMs,
    concurrency,
    contracts: [executor],
    checkpoint: checkpointAt(config),
    signal,
  };
  const running = runCoprocessor({ ...following, server: withRecovery(server, recover) });
  // Wrong options reject at once.
  console.log(`listening on ${await Promise.race([running.then(() => ""), listen(handler, options, signal)])}`);
  await Promise.race([running, once(signal, "abort")]);
}
