// What a page asks of the key holder.
import { isHex, type Address, type Client, type Hex } from "viem";
import { getAddresses, getChainId, signTypedData } from "viem/actions";
import { checkRules, DURATION, FUNCTION, isList, optional, SIGNAL, type Rule } from "../arguments.js";
import { FheatherError, throwIfAborted, unlessAborted } from "../error.js";
import { exchange, refusalOf, refuseRedirect } from "../runtime/http-exchange.js";
import { pause } from "../runtime/pause.js";
import { ADDRESS, wholeFrom, withMethods } from "./checks.js";
import { domainOf, isValueHandle, MAX_HANDLES, PRIVATE_REVEAL } from "./protocol.js";

/**
 * The options of {@link revealPublic}.
 *
 * @example
 * ```ts
 * import type { PublicRevealOptions } from "fheather/evm";
 *
 * const options: PublicRevealOptions = { keyHolder: "https://keys.example.com", retryMs: 60_000 };
 * ```
 */
export interface PublicRevealOptions {
  /** The key holder's URL. */
  readonly keyHolder: string | URL;
  /** For how many milliseconds to ask again for a value that is not yet confirmed or computed; by default 240,000. */
  readonly retryMs?: number | undefined;
  /** Fails the call with the code `aborted`. */
  readonly signal?: AbortSignal | undefined;
  /** Used in place of the global `fetch`. */
  readonly fetch?: ((url: string, init: RequestInit) => Promise<Response>) | undefined;
}

/**
 * The options of {@link reveal}.
 *
 * @example
 * ```ts
 * import type { RevealOptions } from "fheather/evm";
 *
 * const patient = (options: RevealOptions): RevealOptions => ({ ...options, lifetimeSeconds: 1800, retryMs: 1.5e6 });
 * ```
 */
export interface RevealOptions extends PublicRevealOptions {
  /** A viem wallet client on the executor's chain. Its account signs, or else the wallet's first. */
  readonly wallet: Pick<Client, "request" | "account">;
  /** The address of the contract `Executor`. */
  readonly executor: Address;
  /** How long the signature is good, for anyone who gets hold of it; by default 300. */
  readonly lifetimeSeconds?: number | undefined;
}

/**
 * A value with the key holder's signature, for the contract's `FHE.verifyReveal`.
 *
 * @example
 * ```ts
 * import type { PublicReveal } from "fheather/evm";
 *
 * const argumentsOf = ({ value, signature }: PublicReveal) => [Number(value), signature] as const;
 * ```
 */
export interface PublicReveal {
  /** An `ebool` gives 0 or 1. */
  readonly value: bigint;
  readonly signature: Hex;
}

const PUBLIC_RULES: Record<keyof PublicRevealOptions, Rule> = {
  keyHolder: ["a URL", (value) => value instanceof URL || (typeof value === "string" && value !== "")],
  retryMs: optional(DURATION),
  signal: optional(SIGNAL),
  fetch: optional(FUNCTION),
};

const RULES: Record<keyof RevealOptions, Rule> = {
  ...PUBLIC_RULES,
  wallet: withMethods("a viem wallet client", "request"),
  executor: ADDRESS,
  lifetimeSeconds: optional(wholeFrom(1)),
};

const HANDLE = "the 32 bytes, in hex, of an ebool or an euint that is set";

function impostor(): FheatherError {
  return new FheatherError("unreachable", "the answer is not a key holder's; check the option keyHolder");
}

function readValue(text: unknown): bigint {
  if (typeof text !== "string" || !/^\d{1,20}$/.test(text)) throw impostor();
  return BigInt(text);
}

async function ask(question: object, options: PublicRevealOptions): Promise<Readonly<Record<string, unknown>>> {
  const { keyHolder, retryMs = 240_000, signal, fetch: send = fetch } = options;
  const deadline = Date.now() + retryMs;
  const headers = { "content-type": "application/json" };
  const request = { method: "POST", headers, body: JSON.stringify(question), signal } as const;
  for (;;) {
    const reply = await exchange(send, String(keyHolder), request).catch((cause: unknown) => {
      throwIfAborted(signal);
      throw new FheatherError("unreachable", "the key holder does not answer; check the option keyHolder", { cause });
    });
    throwIfAborted(signal);
    refuseRedirect(reply, "the key holder");
    if (reply.status < 300) return reply.members;
    const failure = refusalOf(reply, "the key holder");
    const waitMs = Math.max(reply.waitMs, 1000);
    if (failure.code !== "busy" || Date.now() + waitMs > deadline) throw failure;
    await pause(waitMs, signal);
  }
}

async function sign(handles: readonly Hex[], options: RevealOptions): Promise<{ expiry: number; signature: Hex }> {
  const { executor, lifetimeSeconds = 300 } = options;
  const wallet = options.wallet as Client;
  try {
    const account = wallet.account ?? (await getAddresses(wallet))[0];
    if (account === undefined) throw new Error("the wallet has no account");
    const domain = domainOf(await getChainId(wallet), executor);
    const expiry = Math.floor(Date.now() / 1000) + lifetimeSeconds;
    const message = { handles, expiry: BigInt(expiry) };
    return { expiry, signature: await signTypedData(wallet, { ...PRIVATE_REVEAL, account, domain, message }) };
  } catch (cause) {
    throw new FheatherError("unauthorized", "the wallet did not sign; connect it and approve the request", { cause });
  }
}

/**
 * Reveals up to 64 handles that a contract has allowed the wallet's account to see. It takes one signature and no gas,
 * and waits until the values are confirmed and computed. An `ebool` gives 0 or 1.
 *
 * @example
 * ```ts
 * import { reveal } from "fheather/evm";
 * import type { Address, Hex, WalletClient } from "viem";
 *
 * async function myCards(hand: Hex[], wallet: WalletClient, executor: Address): Promise<number[]> {
 *   return (await reveal(hand, { keyHolder: "https://keys.example.com", wallet, executor })).map(Number);
 * }
 * ```
 */
export async function reveal(handles: readonly Hex[], options: RevealOptions): Promise<bigint[]> {
  checkRules(options, RULES);
  const given: unknown = handles;
  if (!isList(given) || given.length > MAX_HANDLES || ![...given].every(isValueHandle)) {
    throw new FheatherError("invalid-value", `reveal takes an array of up to ${MAX_HANDLES} handles, each ${HANDLE}`);
  }
  if (handles.length === 0) return [];
  const signed = await unlessAborted(options.signal, () => sign(handles, options));
  const { values } = await ask({ handles, ...signed }, options);
  if (!isList(values) || values.length !== handles.length) throw impostor();
  return values.map(readValue);
}

/**
 * The value of a handle that a contract has made public, signed so that anyone can bring it back to the contract.
 * It waits until the value is confirmed and computed.
 *
 * @example
 * ```ts
 * import { revealPublic } from "fheather/evm";
 * import type { Hex } from "viem";
 *
 * async function settlement(die: Hex): Promise<[number, Hex]> {
 *   const { value, signature } = await revealPublic(die, { keyHolder: "https://keys.example.com" });
 *   return [Number(value), signature];
 * }
 * ```
 */
export async function revealPublic(handle: Hex, options: PublicRevealOptions): Promise<PublicReveal> {
  checkRules(options, PUBLIC_RULES);
  if (!isValueHandle(handle)) throw new FheatherError("invalid-value", `the handle must be ${HANDLE}`);
  const { value, signature } = await ask({ handle }, options);
  if (!isHex(signature)) throw impostor();
  return { value: readValue(value), signature };
}
