// Sends requests, and sends them again while they fail in a way that may pass. Every request is safe to repeat.
import { isRecord } from "../arguments.js";
import { FheatherError, isErrorCode, kindOf, throwIfAborted, unlessAborted, type ErrorCode } from "../error.js";
import { pause } from "../runtime/pause.js";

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
}

/** For refusals that carry no code, such as those of a proxy in front of the server. */
const STATUS_CODES: Readonly<Record<number, ErrorCode>> = {
  401: "unauthorized",
  403: "unauthorized",
  404: "not-found",
  408: "busy",
  413: "too-large",
  429: "busy",
  502: "unreachable",
  503: "busy",
  504: "unreachable",
};

/** A request that has had no answer for this many milliseconds, and one more for each 10 bytes, counts as lost. */
const SILENCE = 60_000;

export interface Call {
  readonly method: "GET" | "PUT" | "POST" | "DELETE";
  readonly path: string;
  readonly body?: Blob | FormData;
  readonly signal?: AbortSignal | undefined;
  /** Gives up within seconds. */
  readonly hurry?: boolean;
}

export interface Reply {
  readonly status: number;
  readonly body: Uint8Array<ArrayBuffer>;
  /** The members of a JSON object, or none if the body is something else. */
  readonly members: Readonly<Record<string, unknown>>;
}

function membersOf(body: Uint8Array): Reply["members"] {
  try {
    const json: unknown = body[0] === 0x7b && JSON.parse(new TextDecoder().decode(body));
    return isRecord(json) ? json : {};
  } catch {
    return {};
  }
}

function sizeOf(body: Call["body"]): number {
  if (!(body instanceof FormData)) return body?.size ?? 0;
  let size = 0;
  body.forEach((entry) => (size += typeof entry === "string" ? entry.length : entry.size));
  return size;
}

/** Calls `act` after `ms` or at the signal, whichever is first. Gives a function that calls it off. */
function whenever(ms: number, signal: AbortSignal | undefined, act: () => void): () => void {
  const timer = setTimeout(act, ms);
  signal?.addEventListener("abort", act);
  return () => {
    clearTimeout(timer);
    signal?.removeEventListener("abort", act);
  };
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

  /** Gives a success or a conflict (409), which is the caller's to read, and throws any other answer. */
  async send(call: Call): Promise<Reply> {
    const { retryMs = 60_000, token } = this.#options;
    let deadline: number | undefined;
    let mayRenew = typeof token === "function";
    for (let tries = 0; ; tries++) {
      const headers = await unlessAborted(call.signal, () => this.#headers());
      let failure: FheatherError;
      let asked = 0;
      try {
        const [reply, retryAfter] = await this.#exchange(call, headers);
        if (reply.status < 300 || reply.status === 409) return reply;
        if (reply.status === 401 && mayRenew) {
          mayRenew = false;
          continue;
        }
        failure = this.refusal(reply);
        asked = 1000 * retryAfter || 0;
      } catch (cause) {
        throwIfAborted(call.signal);
        const message = `no answer from ${this.base}; check that "fheather serve" runs there and admits this origin`;
        failure = new FheatherError("unreachable", message, { cause });
      }
      // Spread at random, so that clients which failed together do not return together.
      const wait = asked + Math.min(200 << Math.min(tries, 5), 5000) * (0.5 + Math.random() / 2);
      deadline ??= Date.now() + Math.min(retryMs, call.hurry ? 1500 : Infinity);
      if (!["busy", "unreachable"].includes(failure.code) || Date.now() + wait > deadline) throw failure;
      await pause(wait, call.signal);
    }
  }

  /** Reads an RFC 9457 problem. */
  refusal({ status, members: { code, detail, field } }: Pick<Reply, "status" | "members">): FheatherError {
    return new FheatherError(
      isErrorCode(code) ? code : (STATUS_CODES[status] ?? "internal"),
      typeof detail === "string" ? detail : `${this.base} answered with HTTP status ${status}`,
      { field: typeof field === "string" ? field : undefined },
    );
  }

  /** The error for an answer that lacks what it should have. */
  impostor(): FheatherError {
    return new FheatherError("unreachable", `${this.base} answers, but not as a fheather server; check the address`);
  }

  /** Gives the reply, and its `Retry-After` in seconds. */
  async #exchange({ method, path, body, signal, hurry }: Call, headers: HeadersInit): Promise<[Reply, number]> {
    throwIfAborted(signal);
    const controller = new AbortController();
    const watch = (bytes: number): (() => void) =>
      whenever(hurry ? SILENCE / 6 : SILENCE + bytes / 10, signal, () => {
        controller.abort();
      });
    let callOff = watch(sizeOf(body));
    try {
      // Browsers refuse a fetch that is called as a method of another object.
      const send = this.#options.fetch ?? fetch;
      const response = await send(`${this.base}/v1/${path}`, { method, headers, body, signal: controller.signal });
      callOff();
      callOff = watch(Number(response.headers.get("content-length")) || 1e7);
      const bytes = new Uint8Array(await response.arrayBuffer());
      const reply = { status: response.status, body: bytes, members: membersOf(bytes) };
      return [reply, Number(response.headers.get("retry-after"))];
    } finally {
      callOff();
    }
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
    // Checked here because fetch's own complaint would show the token.
    if (typeof token !== "string" || !/^[!-~]+$/.test(token)) {
      throw new FheatherError("invalid-value", "the token must be a string of visible ASCII characters, with no space");
    }
    return { authorization: `Bearer ${token}` };
  }
}
