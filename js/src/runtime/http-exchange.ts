// Sends one HTTP request and reads its whole response. Calls to the server and to the key holder both use this.
import { isRecord } from "../arguments.js";
import { FheatherError, isErrorCode, throwIfAborted, type ErrorCode } from "../error.js";

/** The error code for each status, for refusals that carry no code, such as those of a proxy in front of the server. */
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
  // Cloudflare reports by these that the server is down, out of reach or silent.
  520: "unreachable",
  521: "unreachable",
  522: "unreachable",
  523: "unreachable",
  524: "unreachable",
  530: "unreachable",
};

/** A request's timeout in milliseconds. It grows by one millisecond for every 10 bytes of the body. */
const SILENCE = 60_000;

export interface Exchange {
  readonly method: "GET" | "PUT" | "POST" | "DELETE";
  readonly headers: Readonly<Record<string, string>>;
  readonly body?: Uint8Array<ArrayBuffer> | string | undefined;
  /** The body's media type. */
  readonly type?: string;
  readonly signal?: AbortSignal | undefined;
  /** Whether to give up within seconds, and not after the usual timeout. */
  readonly hurry?: boolean;
}

export interface Reply {
  readonly status: number;
  readonly body: Uint8Array<ArrayBuffer>;
  /** The members of a JSON object, or none if the body is something else. */
  readonly members: Readonly<Record<string, unknown>>;
  /** How long its `Retry-After` asks to wait, or 0. */
  readonly waitMs: number;
}

function membersOf(body: Uint8Array): Reply["members"] {
  try {
    const json: unknown = body[0] === 0x7b && JSON.parse(new TextDecoder().decode(body));
    return isRecord(json) ? json : {};
  } catch {
    return {};
  }
}

/**
 * Bytes go as a Blob because Chromium, with its inspector attached, copies any other body out as text, which is many
 * times slower. The Blob of jsdom has no stream, and `fetch` cannot send it.
 */
function bodyOf({ body, type }: Exchange): Exchange["body"] | Blob {
  return ArrayBuffer.isView(body) && "stream" in Blob.prototype ? new Blob([body], { type }) : body;
}

/** Calls `act` after `ms` or when the signal fires, whichever is first. Returns a function that cancels this. */
function whenever(ms: number, signal: AbortSignal | undefined, act: () => void): () => void {
  const timer = setTimeout(act, ms);
  signal?.addEventListener("abort", act);
  return () => {
    clearTimeout(timer);
    signal?.removeEventListener("abort", act);
  };
}

/**
 * Reads `Retry-After`, which is a number of seconds or a date. Since clocks differ, a date is measured from the
 * response's own `Date` header, if that is visible.
 */
function waitOf(headers: Headers): number {
  const text = headers.get("retry-after") ?? "";
  if (/^\d+$/.test(text)) return 1000 * Number(text);
  return Math.max(Date.parse(text) - (Date.parse(headers.get("date") ?? "") || Date.now()), 0) || 0;
}

/**
 * Rejects with the error of `send` if no complete response arrives. Redirects are not followed: that would hand the
 * body to another host, and could turn a DELETE or a POST into a GET, whose success would be mistaken for theirs.
 */
export async function exchange(
  send: (url: string, init: RequestInit) => Promise<Response>,
  url: string,
  call: Exchange,
): Promise<Reply> {
  const { method, type, signal, hurry } = call;
  throwIfAborted(signal);
  const controller = new AbortController();
  const watch = (bytes: number): (() => void) =>
    whenever(hurry ? SILENCE / 6 : SILENCE + bytes / 10, signal, () => {
      controller.abort();
    });
  const body = bodyOf(call);
  // A Blob carries its own type, and workerd logs a warning if a header gives that of a form.
  const headers = type && ArrayBuffer.isView(body) ? { ...call.headers, "content-type": type } : call.headers;
  let callOff = watch(call.body?.length ?? 0);
  try {
    const response = await send(url, { method, headers, body, redirect: "manual", signal: controller.signal });
    callOff();
    callOff = watch(Number(response.headers.get("content-length")) || 1e7);
    const bytes = new Uint8Array(await response.arrayBuffer());
    return { status: response.status, body: bytes, members: membersOf(bytes), waitMs: waitOf(response.headers) };
  } finally {
    callOff();
  }
}

/** Throws if the response is a redirect, which a browser reports as the status 0. */
export function refuseRedirect({ status }: Reply, from: string): void {
  if (status === 0 || (status >= 300 && status < 400)) {
    throw new FheatherError("unreachable", `${from} answered with a redirect; give the final URL`);
  }
}

/** Reads an RFC 9457 problem. */
export function refusalOf({ status, members: { code, detail, field } }: Reply, from: string): FheatherError {
  return new FheatherError(
    isErrorCode(code) ? code : (STATUS_CODES[status] ?? "internal"),
    typeof detail === "string" ? detail : `${from} answered with HTTP status ${status}`,
    { field: typeof field === "string" ? field : undefined },
  );
}
