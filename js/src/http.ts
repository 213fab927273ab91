// The server's HTTP interface.
import { isList, isRecord } from "./arguments.js";
import type { Backend, PartSource, Request } from "./backend.js";
import { FheatherError, isErrorCode, kindOf, throwIfAborted, type ErrorCode } from "./error.js";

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
}

/** For refusals that carry no code, such as those of a proxy in front of the server. */
const STATUS_CODES: Readonly<Record<number, ErrorCode>> = {
  401: "unauthorized",
  403: "unauthorized",
  404: "not-found",
  413: "too-large",
  429: "busy",
  502: "unreachable",
  503: "busy",
  504: "unreachable",
};

interface Reply {
  readonly status: number;
  readonly ok: boolean;
  readonly body: Uint8Array<ArrayBuffer>;
}

/** The members of a JSON object, or none if the body is something else. */
function membersOf({ body }: Reply): Readonly<Record<string, unknown>> {
  try {
    const json: unknown = JSON.parse(new TextDecoder().decode(body));
    return isRecord(json) ? json : {};
  } catch {
    return {};
  }
}

function stringsOf(list: unknown): string[] | undefined {
  return isList(list) && list.every((item) => typeof item === "string") ? [...list] : undefined;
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

export class HttpApi implements Backend {
  readonly #base: string;
  readonly #options: ConnectOptions;

  constructor(url: unknown, options: ConnectOptions) {
    this.#base = baseOf(url);
    this.#options = { ...options };
  }

  /** The parts of a key that the server holds. */
  async keyParts(keyId: string, signal?: AbortSignal): Promise<string[]> {
    const reply = await this.#send("GET", `keys/${keyId}`, undefined, signal);
    if (!reply.ok) throw this.#refusal(reply);
    const parts = stringsOf(membersOf(reply).parts);
    if (parts === undefined) {
      throw new FheatherError("unreachable", `${this.#base} answers, but not as a fheather server; check the address`);
    }
    return parts;
  }

  async putKeyPart(keyId: string, part: string, { open, signal }: PartSource): Promise<void> {
    const reader = open().getReader();
    const chunks: Uint8Array<ArrayBuffer>[] = [];
    for (let next = await reader.read(); !next.done; next = await reader.read()) chunks.push(next.value);
    const bytes = new Blob(chunks);
    const reply = await this.#send("PUT", `keys/${keyId}/${encodeURIComponent(part)}`, bytes, signal);
    if (!reply.ok) throw this.#refusal(reply);
  }

  /** Gives the encrypted result. If the server lacks key parts, calls `supply` with them and asks once more. */
  async evaluate({ program, inputs, supply, signal, onProgress }: Request): Promise<Uint8Array<ArrayBuffer>> {
    const form = new FormData();
    form.append("program", program);
    for (const input of inputs) form.append("input", input);

    const post = (): Promise<Reply> => {
      onProgress?.({ stage: "evaluate", done: 0, total: 1 });
      return this.#send("POST", "evaluate", form, signal);
    };
    let reply = await post();
    const missing = reply.status === 409 ? stringsOf(membersOf(reply).missingParts) : undefined;
    if (missing !== undefined) {
      await supply(missing);
      reply = await post();
    }
    if (!reply.ok) throw this.#refusal(reply);
    onProgress?.({ stage: "evaluate", done: 1, total: 1 });
    return reply.body;
  }

  async #send(method: string, path: string, body: BodyInit | undefined, signal?: AbortSignal): Promise<Reply> {
    throwIfAborted(signal);
    const headers = await this.#headers();
    // Browsers refuse a fetch that is called as a method of another object.
    const send = this.#options.fetch ?? fetch;
    try {
      const response = await send(`${this.#base}/v1/${path}`, { method, headers, body, signal });
      return { status: response.status, ok: response.ok, body: new Uint8Array(await response.arrayBuffer()) };
    } catch (cause) {
      throwIfAborted(signal);
      const message = `no answer from ${this.#base}; check that "fheather serve" runs there and admits this origin`;
      throw new FheatherError("unreachable", message, { cause });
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

  /** Reads an RFC 9457 problem. */
  #refusal(reply: Reply): FheatherError {
    const { code, detail, field } = membersOf(reply);
    return new FheatherError(
      isErrorCode(code) ? code : (STATUS_CODES[reply.status] ?? "internal"),
      typeof detail === "string" ? detail : `${this.#base} answered with HTTP status ${reply.status}`,
      { field: typeof field === "string" ? field : undefined },
    );
  }
}
