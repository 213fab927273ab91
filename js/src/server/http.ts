// The server's HTTP interface.
import { isList, isRecord, isStrings } from "../arguments.js";
import { FheatherError } from "../error.js";
import type { Reply } from "../runtime/http-exchange.js";
import { randomId, toHex } from "../runtime/random-id.js";
import { parseField, type Types } from "../values/types.js";
import type { Backend, Deposit, Outcome, PartSource, Request } from "./backend.js";
import { isHandle, type Handle, type Handles, type StoredValue } from "./handle.js";
import type { Call, Transport } from "./http-transport.js";
import type { RegisteredProgram } from "./registered.js";

/**
 * A key part goes up in pieces of at most this size: browsers stream a request's body only over HTTP/2, and a piece
 * that is lost costs little to send again. It is also the largest body that nginx admits by default.
 */
const PIECE_BYTES = 1 << 20;

/** How many times an upload or a job is restarted after the server has lost its state. */
const FRESH_STARTS = 5;

function pathOf({ keyId, id, field }: Handle): string {
  return `keys/${keyId}/values/${encodeURIComponent(id)}?field=${encodeURIComponent(field)}`;
}

function formFor(program: Request["program"]): FormData {
  const form = new FormData();
  form.append(typeof program === "string" ? "name" : "program", program);
  return form;
}

/** Cuts a stream into pieces. The stream is read on demand, and is cancelled if the consumer stops early. */
async function* pieces(stream: ReadableStream<Uint8Array>): AsyncGenerator<Uint8Array<ArrayBuffer>, undefined> {
  const reader = stream.getReader();
  let piece = new Uint8Array(PIECE_BYTES);
  let filled = 0;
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
  async keyParts(keyId: string, signal?: AbortSignal, hurry = false): Promise<readonly string[]> {
    return this.#parts({ method: "GET", path: `keys/${keyId}`, signal, hurry });
  }

  async partsFor(program: Request["program"], mode: string, faster: boolean, signal?: AbortSignal): Promise<string[]> {
    const body = formFor(program);
    body.append("mode", mode);
    return this.#parts({ method: "POST", path: "costs", body, signal }, faster);
  }

  async deleteKey(keyId: string, signal?: AbortSignal): Promise<void> {
    await this.#ask({ method: "DELETE", path: `keys/${keyId}`, signal });
  }

  async program(name: string, signal?: AbortSignal): Promise<RegisteredProgram> {
    const { members } = await this.#ask({ method: "GET", path: `programs/${encodeURIComponent(name)}`, signal });
    const typesOf = (fields: unknown): Types => {
      if (!isList(fields) || !fields.every(isRecord)) throw this.#transport.impostor();
      const parsed = fields.map((field) => parseField(field.name, field.type, "unsupported-version"));
      return Object.fromEntries(parsed.map((field) => [field.name, field.type]));
    };
    return { name, inputs: typesOf(members.inputs), outputs: typesOf(members.outputs) };
  }

  async store(keyId: string, { name, file }: Deposit, signal?: AbortSignal): Promise<Handles> {
    const path = `keys/${keyId}/values?name=${encodeURIComponent(name)}`;
    return this.#stored((await this.#ask({ method: "POST", path, body: file, signal })).members).fields;
  }

  async *list(keyId: string, prefix: string, signal?: AbortSignal): AsyncGenerator<StoredValue> {
    for (let after = ""; ; ) {
      const path = `keys/${keyId}/values?prefix=${encodeURIComponent(prefix)}${after}`;
      const { values, next } = (await this.#ask({ method: "GET", path, signal })).members;
      if (!isList(values)) throw this.#transport.impostor();
      for (const value of values) yield this.#stored(value);
      if (typeof next !== "string") return;
      after = `&after=${encodeURIComponent(next)}`;
    }
  }

  async read(handle: Handle, signal?: AbortSignal): Promise<Uint8Array<ArrayBuffer>> {
    return (await this.#ask({ method: "GET", path: pathOf(handle), signal })).body;
  }

  async delete(handle: Handle, signal?: AbortSignal): Promise<void> {
    await this.#ask({ method: "DELETE", path: pathOf(handle), signal });
  }

  /** Sends a request, and treats a conflict (409) as an error like any other. */
  async #ask(call: Call): Promise<Reply> {
    const reply = await this.#transport.send(call);
    if (reply.status === 409) throw this.#transport.refusal(reply);
    return reply;
  }

  async #parts(call: Call, withOptional = false): Promise<string[]> {
    const { parts, optionalParts } = (await this.#ask(call)).members;
    if (!isStrings(parts)) throw this.#transport.impostor();
    // A later server may offer parts that this package cannot make.
    const offered = withOptional && isStrings(optionalParts) ? optionalParts : [];
    return [...parts, ...offered.filter((part) => part === "pairs" || part === "circuit-pairs")];
  }

  #stored(value: unknown): StoredValue {
    const { name, fields } = isRecord(value) ? value : {};
    if (typeof name !== "string" || !isRecord(fields) || !Object.values(fields).every(isHandle)) {
      throw this.#transport.impostor();
    }
    return { name, fields: fields as Handles };
  }

  async putKeyPart(keyId: string, part: string, source: PartSource): Promise<void> {
    for (let start = 1; ; start++) {
      const reply = await this.#upload(`keys/${keyId}/parts/${encodeURIComponent(part)}?upload=${randomId()}`, source);
      if (reply?.status === 204) return;
      if (reply?.status !== 409) throw this.#transport.impostor();
      if (start === FRESH_STARTS) throw this.#transport.refusal(reply);
    }
  }

  /** Sends pieces until the server has the whole part. Each piece is generated while the one before it is in flight. */
  async #upload(path: string, { open, onSent, signal }: PartSource): Promise<Reply | undefined> {
    const source = pieces(open());
    try {
      let next = await source.next();
      let offset = 0;
      while (!next.done) {
        // The body is a Blob because Chromium, with its inspector attached, copies any other body out as text, which is
        // many times slower.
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

  /** If the server lacks key parts, calls `supply` with them and asks again. */
  async evaluate(request: Request): Promise<Outcome> {
    const form = formFor(request.program);
    form.append("keyId", request.keyId);
    if (request.seed) form.append("seed", toHex(request.seed));
    for (const input of request.inputs) form.append("input", input);
    const keep = Object.keys(request.keep);
    if (Object.keys(request.handles).length > 0) form.append("handles", JSON.stringify(request.handles));
    if (keep.length > 0) form.append("keep", JSON.stringify(keep));
    for (let start = 1; ; start++) {
      const end = await this.#job(form, request);
      if ("result" in end) return end;
      const { missingParts } = end.members;
      if (!isStrings(missingParts) || start === FRESH_STARTS) throw this.#transport.refusal(end);
      await request.supply(missingParts, request);
    }
  }

  /**
   * Starts a job, waits for it, and removes it however the wait ends. Returns its outcome or its problem. A job that
   * the server has lost is returned as a problem with no missing key parts, so that the caller starts it again.
   */
  async #job(body: FormData, { signal, onProgress }: Request): Promise<Outcome | Reply> {
    const path = `jobs/${randomId()}`;
    const remove = (): Promise<unknown> =>
      // A failure is ignored, since a job that is not removed expires.
      this.#transport.send({ method: "DELETE", path, hurry: true }).catch(() => undefined);
    let reply: Reply | undefined;
    let mayBeThere: boolean | undefined;
    try {
      reply = await this.#transport.send({ method: "PUT", path, body, signal });
      mayBeThere = reply.status !== 409;
      if (!mayBeThere) return reply;
      for (let reported = -1; ; ) {
        const { state, done, total, error } = reply.members;
        if (isRecord(error)) return { ...reply, status: 500, members: error };
        if (typeof done !== "number" || typeof total !== "number") throw this.#transport.impostor();
        // Completion is reported only once, and progress does not go backwards when a job restarts on another worker.
        const shown = state === "done" ? Math.max(1, total) : Math.max(0, Math.min(done, total - 1));
        if (shown > reported) onProgress?.({ stage: "evaluate", done: (reported = shown), total: Math.max(1, total) });
        if (state === "done") {
          const result = (await this.#ask({ method: "GET", path: `${path}/result`, signal })).body;
          if (!body.has("keep")) return { result, kept: {} };
          // Outputs are stored last, so that a run which fails leaves nothing behind.
          const { members } = await this.#ask({ method: "POST", path: `${path}/kept`, signal });
          return { result, kept: this.#stored(members).fields };
        }
        const wait = onProgress ? Math.min(200 + total / 10, 2000) | 0 : 20_000;
        reply = await this.#transport.send({ method: "GET", path: `${path}?wait=${wait}`, signal });
      }
    } catch (error) {
      const code = error instanceof FheatherError ? error.code : undefined;
      mayBeThere = reply !== undefined || code === "unreachable" || code === "aborted";
      if (reply === undefined || code !== "not-found") throw error;
      return { ...reply, status: 404, members: { code, detail: (error as Error).message, missingParts: [] } };
    } finally {
      // After an abort the removal is not awaited, so that the call ends at once even if the server does not answer.
      if (signal?.aborted) void remove();
      else if (mayBeThere) await remove();
    }
  }
}
