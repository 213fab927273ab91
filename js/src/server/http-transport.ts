// Sends requests, and retries them after transient failures. Every request is idempotent, so that is safe.
import { FheatherError, kindOf, throwIfAborted, unlessAborted } from "../error.js";
import { exchange, refusalOf, refuseRedirect, type Exchange, type Reply } from "../runtime/http-exchange.js";
import { pause } from "../runtime/pause.js";
import type { OnRetry } from "./meter.js";

/**
 * The options of `client.connect`.
 *
 * @example
 * ```ts
 * import type { ConnectOptions } from "fheather";
 *
 * const withCookies: ConnectOptions = { fetch: (url, init) => fetch(url, { ...init, credentials: "include" }) };
 * ```
 */
export interface ConnectOptions {
  /** Sent as a bearer token. A function is asked for a fresh one before each request. */
  readonly token?: string | (() => string | Promise<string>) | undefined;
  /** Takes the place of the global `fetch`. */
  readonly fetch?: ((url: string, init: RequestInit) => Promise<Response>) | undefined;
  /** For how many milliseconds a request is tried again while the server is busy or away. By default, a minute. */
  readonly retryMs?: number | undefined;
  /** Makes only classic key parts, which rest on the usual assumptions of TFHE and are thirty times as large. */
  readonly classic?: boolean | undefined;
  /** Fails `connect` with the code `aborted`. It has no effect on later calls. */
  readonly signal?: AbortSignal | undefined;
}

export interface Call extends Omit<Exchange, "headers"> {
  readonly path: string;
  readonly onRetry?: OnRetry | undefined;
}

/** The address to which paths are added. In a page it may be relative, as with `fetch`. */
function baseOf(url: unknown): string {
  const refuse = (problem: string): Error =>
    new FheatherError("invalid-value", `the server's address ${problem}; give one such as "http://127.0.0.1:8420"`);
  if (typeof url === "function") throw refuse("is a function, which you may have to call, as in localServer()");
  if (typeof url !== "string" && !(url instanceof URL)) throw refuse(`is ${kindOf(url)}`);
  let parsed: URL;
  try {
    parsed = new URL(url, typeof location === "undefined" ? undefined : location.href);
  } catch {
    throw refuse("is not a URL");
  }
  if (parsed.protocol !== "http:" && parsed.protocol !== "https:") throw refuse("must start with http:// or https://");
  if (parsed.username || parsed.password || parsed.search) throw refuse("must have no user, password or query");
  return parsed.origin + parsed.pathname.replace(/\/+$/, "");
}

export class Transport {
  readonly base: string;
  readonly #options: ConnectOptions;

  constructor(url: unknown, options: ConnectOptions) {
    this.base = baseOf(url);
    this.#options = { ...options };
  }

  /** Returns a success or a conflict (409), which the caller must interpret. Throws on any other status. */
  async send(call: Call): Promise<Reply> {
    const { retryMs = 60_000, token, fetch: send = fetch } = this.#options;
    const url = `${this.base}/v1/${call.path}`;
    let deadline: number | undefined;
    let mayRenew = typeof token === "function";
    for (let tries = 0; ; tries++) {
      const headers = await unlessAborted(call.signal, () => this.#headers());
      const reply = await exchange(send, url, { ...call, headers }).catch((cause: unknown) => {
        throwIfAborted(call.signal);
        const message = `no answer from ${this.base}; check that "fheather serve" runs there, with --allow-origin for a page`;
        return new FheatherError("unreachable", message, { cause });
      });
      if (!(reply instanceof FheatherError)) {
        refuseRedirect(reply, this.base);
        if (reply.status < 300 || reply.status === 409) {
          if (deadline !== undefined) call.onRetry?.();
          return reply;
        }
        if (reply.status === 401 && mayRenew) {
          mayRenew = false;
          continue;
        }
      }
      const [failure, asked] = reply instanceof FheatherError ? [reply, 0] : [this.refusal(reply), reply.waitMs];
      // Exponential backoff with jitter, so that clients which failed together do not retry together.
      const wait = asked + Math.min(200 << Math.min(tries, 5), 5000) * (0.5 + Math.random() / 2);
      const wasRetrying = deadline !== undefined;
      deadline ??= Date.now() + Math.min(retryMs, call.hurry ? 1500 : Infinity);
      const isPassing = ["busy", "unreachable"].includes(failure.code);
      // A refusal is contact too, and the caller may go on after it.
      if (wasRetrying && !isPassing) call.onRetry?.();
      if (!isPassing || Date.now() + wait > deadline) throw failure;
      call.onRetry?.(failure);
      await pause(wait, call.signal);
    }
  }

  /** The same, but a conflict is an error like any other. */
  async ask(call: Call): Promise<Reply> {
    const reply = await this.send(call);
    if (reply.status === 409) throw this.refusal(reply);
    return reply;
  }

  refusal(reply: Reply): FheatherError {
    return refusalOf(reply, this.base);
  }

  /** The error for a response that is not shaped like a fheather server's. */
  impostor(): FheatherError {
    return new FheatherError("unreachable", `${this.base} answers, but not as a fheather server; check the address`);
  }

  async #headers(): Promise<Record<string, string>> {
    const { token: source } = this.#options;
    if (source === undefined) return {};
    let token: unknown;
    try {
      token = typeof source === "function" ? await source() : source;
    } catch (cause) {
      throw new FheatherError("unauthorized", "the function that gives the token failed", { cause });
    }
    // The token is checked here because the error that fetch would throw contains it.
    if (typeof token !== "string" || !/^[!-~]+$/.test(token.trim())) {
      throw new FheatherError("invalid-value", `the token must be a string of visible ASCII, without "Bearer "`);
    }
    return { authorization: `Bearer ${token.trim()}` };
  }
}
