// How a page talks to the key holder.
import { isAddress, isAddressEqual, type Address } from "viem";
import { DURATION, FUNCTION, isList, optional, SIGNAL, type Rule } from "../arguments.js";
import { FheatherError, throwIfAborted } from "../error.js";
import type { PublicKey } from "../index.js";
import { exchange, refusalOf, refuseRedirect, type Exchange } from "../runtime/http-exchange.js";
import { pause } from "../runtime/pause.js";
import { ADDRESS, withMethods } from "./checks.js";
import { INPUT_MEDIA_TYPE, WAITS, type WaitingFor } from "./protocol.js";

/**
 * The options of {@link revealPublic}. `reveal` and `encryptInputs` have them too, so that one object can describe a
 * deployment to all three.
 *
 * @example
 * ```ts
 * import type { PublicRevealOptions } from "fheather/evm";
 *
 * const options: PublicRevealOptions = { keyHolder: "https://keys.example.com", retryMs: 60_000 };
 * ```
 */
export interface PublicRevealOptions {
  /** The key holder's URL, or the URLs of all members of a committee. */
  readonly keyHolder: string | URL | readonly (string | URL)[];
  /** The address of the executor. `encryptInputs` checks that the key holder serves it, and `reveal` needs it. */
  readonly executor?: Address | undefined;
  /** What `encryptInputs` encrypts under, in place of the key that the key holder sends. */
  readonly publicKey?: Pick<PublicKey, "encrypt"> | undefined;
  /**
   * For how many milliseconds to ask again while the key holder is busy. By default it is 240,000, and a wait for
   * confirmations may add an hour.
   */
  readonly retryMs?: number | undefined;
  /** Called before each wait, with what is awaited. `service` is the key holder's node or server, or its limit. */
  readonly onWait?:
    | ((wait: { readonly waitingFor: "confirmation" | "computation" | "service"; readonly message: string }) => void)
    | undefined;
  /** Fails the call with the code `aborted`. */
  readonly signal?: AbortSignal | undefined;
  /** Used in place of the global `fetch`. */
  readonly fetch?: ((url: string, init: RequestInit) => Promise<Response>) | undefined;
}

const isUrl = (value: unknown): boolean => value instanceof URL || (typeof value === "string" && value !== "");

export const ASKING_RULES: Record<keyof PublicRevealOptions, Rule> = {
  keyHolder: [
    "a URL, or an array of 3 to 9",
    (value) => (isList(value) ? value.length >= 3 && value.length <= 9 && value.every(isUrl) : isUrl(value)),
  ],
  executor: /* @__PURE__ */ optional(ADDRESS),
  publicKey: /* @__PURE__ */ optional(/* @__PURE__ */ withMethods("a key from PublicKey.import", "encrypt")),
  retryMs: /* @__PURE__ */ optional(DURATION),
  onWait: /* @__PURE__ */ optional(FUNCTION),
  signal: /* @__PURE__ */ optional(SIGNAL),
  fetch: /* @__PURE__ */ optional(FUNCTION),
};

/** Ethereum finalizes a block in 13 to 19 minutes, and its rollups take longer. */
const CONFIRMATION_MS = 3_600_000;

export type Answer = Readonly<Record<string, unknown>>;

export function impostor(): FheatherError {
  return new FheatherError("unreachable", "the answer is not a key holder's; check the option keyHolder");
}

/** What each `busy` refusal said to wait for, and for how long. */
const waits = new WeakMap<object, { readonly waitingFor: WaitingFor; readonly waitMs: number }>();

export const isBusy = (error: unknown): boolean => waits.has(error as object);

/**
 * One of the `busy` refusals among the errors, with the shortest of their waits, so that a liar cannot prolong that. It is
 * one that waits for confirmations if any does, so that a liar cannot cut their time short.
 */
export function soonest<T>(errors: readonly T[]): T | undefined {
  const busy = errors.flatMap((error) => {
    const wait = waits.get(error as object);
    return wait === undefined ? [] : [{ error, ...wait }];
  });
  const [first] = busy.sort((a, b) => a.waitMs - b.waitMs);
  if (first === undefined) return undefined;
  const { error, waitingFor } = busy.find((each) => each.waitingFor === "confirmation") ?? first;
  waits.set(error as object, { waitingFor, waitMs: first.waitMs });
  return error;
}

/** A question goes as JSON, and an input as it is. */
export type Question = Answer | Uint8Array<ArrayBuffer>;

export async function askOnce(
  url: string | URL,
  question: Question,
  { signal, fetch: send = fetch }: Pick<PublicRevealOptions, "signal" | "fetch">,
): Promise<Answer> {
  const content: Pick<Exchange, "headers" | "body" | "type"> = ArrayBuffer.isView(question)
    ? { headers: {}, body: question, type: INPUT_MEDIA_TYPE }
    : { headers: { "content-type": "application/json" }, body: JSON.stringify(question) };
  const request = { method: "POST", signal, ...content } as const;
  const reply = await exchange(send, String(url), request).catch((cause: unknown) => {
    throwIfAborted(signal);
    throw new FheatherError("unreachable", "the key holder does not answer; check the option keyHolder", { cause });
  });
  throwIfAborted(signal);
  refuseRedirect(reply, "the key holder");
  if (reply.status < 300) return reply.members;
  const failure = refusalOf(reply, "the key holder");
  const waitingFor = WAITS.find((each) => each === reply.members.waitingFor) ?? "service";
  if (failure.code === "busy") waits.set(failure, { waitingFor, waitMs: reply.waitMs });
  throw failure;
}

/** Makes the attempt again for as long as it fails with a `busy` refusal. */
export async function patiently<T>(
  attempt: () => Promise<T>,
  { retryMs, onWait, signal }: PublicRevealOptions,
): Promise<T> {
  let deadline = Date.now() + (retryMs ?? 240_000);
  const latest = deadline + (retryMs === undefined ? CONFIRMATION_MS : 0);
  for (let count = 0; ; count++) {
    const started = Date.now();
    try {
      return await attempt();
    } catch (failure) {
      const wait = waits.get(failure as object);
      if (wait === undefined) throw failure;
      // After the first half minute a long wait is polled less often.
      const waitMs = Math.max(wait.waitMs, count < 30 ? 1000 : 5000);
      if (wait.waitingFor === "confirmation") deadline = Math.min(deadline + Date.now() - started + waitMs, latest);
      if (Date.now() + waitMs > deadline) throw failure;
      onWait?.({ waitingFor: wait.waitingFor, message: (failure as Error).message });
      await pause(waitMs, signal);
    }
  }
}

/** Asks a single key holder. */
export function ask(question: Question, options: PublicRevealOptions): Promise<Answer> {
  return patiently(() => askOnce(options.keyHolder as string | URL, question, options), options);
}

/** The chain and the executor that the key holder says it serves. */
export function servedBy(terms: Answer, expected: Address | undefined): { chainId: number; executor: Address } {
  const { chainId, executor } = terms;
  if (!Number.isSafeInteger(chainId) || typeof executor !== "string" || !isAddress(executor)) throw impostor();
  if (expected === undefined || isAddressEqual(executor, expected)) return { chainId: chainId as number, executor };
  const message = `the key holder serves the executor ${executor}, not ${expected}; check the options`;
  throw new FheatherError("unauthorized", message);
}
