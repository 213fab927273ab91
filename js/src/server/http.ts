// The server's HTTP interface.
import { isList, isRecord } from "../arguments.js";
import { FheatherError } from "../error.js";
import type { Backend, PartSource, Request } from "./backend.js";
import type { Reply, Transport } from "./http-transport.js";

/**
 * A key part goes up in pieces of at most this size: browsers stream a request's body only over HTTP/2, and a piece
 * that is lost costs little to send again. It is also the largest body that nginx admits by default.
 */
const PIECE_BYTES = 1 << 20;

/** How often an upload or a job is begun anew because the server has lost what it had. */
const FRESH_STARTS = 5;

function randomId(): string {
  return Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => (256 + byte).toString(16).slice(1)).join("");
}

function stringsOf(list: unknown): string[] | undefined {
  return isList(list) && list.every((item) => typeof item === "string") ? [...list] : undefined;
}

/** Cuts a stream into pieces. It is read only as the pieces are asked for, and cancelled if they no longer are. */
async function* pieces(stream: ReadableStream<Uint8Array>): AsyncGenerator<Uint8Array<ArrayBuffer>, undefined> {
  const reader = stream.getReader();
  let [piece, filled] = [new Uint8Array(PIECE_BYTES), 0];
  try {
    for (let next = await reader.read(); !next.done; next = await reader.read()) {
      for (let rest = next.value; rest.length > 0; ) {
        const fitting = rest.subarray(0, PIECE_BYTES - filled);
        piece.set(fitting, filled);
        [rest, filled] = [rest.subarray(fitting.length), filled + fitting.length];
        if (filled < PIECE_BYTES) break;
        yield piece;
        [piece, filled] = [new Uint8Array(PIECE_BYTES), 0];
      }
    }
    if (filled > 0) yield piece.subarray(0, filled);
  } finally {
    reader.cancel().catch(() => undefined);
  }
}

export class HttpApi implements Backend {
  readonly place: string;
  readonly #transport: Transport;

  constructor(transport: Transport) {
    this.place = transport.base;
    this.#transport = transport;
  }

  /** The parts of a key that the server holds. */
  async keyParts(keyId: string, signal?: AbortSignal, hurry = false): Promise<string[]> {
    const { members } = await this.#transport.send({ method: "GET", path: `keys/${keyId}`, signal, hurry });
    const parts = stringsOf(members.parts);
    if (parts === undefined) throw this.#transport.impostor();
    return parts;
  }

  async putKeyPart(keyId: string, part: string, source: PartSource): Promise<void> {
    for (let start = 1; ; start++) {
      const reply = await this.#upload(`keys/${keyId}/parts/${encodeURIComponent(part)}?upload=${randomId()}`, source);
      if (reply?.status === 204) return;
      if (reply?.status !== 409) throw this.#transport.impostor();
      if (start === FRESH_STARTS) throw this.#transport.refusal(reply);
    }
  }

  /** Sends pieces for as long as the server asks for more, and makes each while the one before is on its way. */
  async #upload(path: string, { open, onSent, signal }: PartSource): Promise<Reply | undefined> {
    const source = pieces(open());
    try {
      let [next, offset] = [await source.next(), 0];
      while (!next.done) {
        // With its inspector attached, Chromium copies any other body out as text, many times slower.
        const body = new Blob([next.value]);
        const sending = this.#transport.send({ method: "PUT", path: `${path}&offset=${offset}`, body, signal });
        let reply: Reply;
        [reply, next] = await Promise.all([sending, source.next()]);
        if (reply.status !== 409) onSent((offset += body.size));
        if (reply.status !== 202) return reply;
      }
      return undefined;
    } finally {
      void source.return(undefined);
    }
  }

  /** Gives the encrypted result. If the server lacks key parts, calls `supply` with them and asks again. */
  async evaluate(request: Request): Promise<Uint8Array<ArrayBuffer>> {
    const form = new FormData();
    form.append("program", request.program);
    for (const input of request.inputs) form.append("input", input);
    for (let start = 1; ; start++) {
      const reply = await this.#job(form, request);
      if (reply.status === 200) return reply.body;
      const missing = stringsOf(reply.members.missingParts);
      if (missing === undefined || start === FRESH_STARTS) throw this.#transport.refusal(reply);
      await request.supply(missing);
    }
  }

  /**
   * Starts a job, waits for it, and removes it however the wait ends. Gives its result or its problem.
   * A job that the server has lost is a problem that lacks no key part, and so is started again.
   */
  async #job(body: FormData, { signal, onProgress }: Request): Promise<Reply> {
    const path = `jobs/${randomId()}`;
    const remove = (): Promise<unknown> =>
      // What is not removed expires.
      this.#transport.send({ method: "DELETE", path, hurry: true }).catch(() => undefined);
    let reply: Reply | undefined;
    let mayBeThere = false;
    try {
      reply = await this.#transport.send({ method: "PUT", path, body, signal });
      mayBeThere = reply.status !== 409;
      if (!mayBeThere) return reply;
      for (let reported = -1; ; ) {
        const { state, done, total, error } = reply.members;
        if (isRecord(error)) return { ...reply, status: 500, members: error };
        if (typeof done !== "number" || typeof total !== "number") throw this.#transport.impostor();
        // The end is reported once, and a job that starts again on another worker does not go backwards.
        const shown = state === "done" ? Math.max(1, total) : Math.max(0, Math.min(done, total - 1));
        if (shown > reported) onProgress?.({ stage: "evaluate", done: (reported = shown), total: Math.max(1, total) });
        if (state === "done") return await this.#transport.send({ method: "GET", path: `${path}/result`, signal });
        const wait = onProgress ? Math.min(200 + total / 10, 2000) | 0 : 20_000;
        reply = await this.#transport.send({ method: "GET", path: `${path}?wait=${wait}`, signal });
      }
    } catch (error) {
      const code = error instanceof FheatherError ? error.code : undefined;
      mayBeThere = reply !== undefined || code === "unreachable" || code === "aborted";
      if (reply === undefined || code !== "not-found") throw error;
      return { ...reply, status: 404, members: { code, detail: (error as Error).message, missingParts: [] } };
    } finally {
      // A signal is obeyed at once, even by a server that does not answer.
      if (signal?.aborted) void remove();
      else if (mayBeThere) await remove();
    }
  }
}
