// The service that holds the secret key, and decrypts what the contracts have allowed.
import { isAddressEqual, recoverTypedDataAddress } from "viem";
import type { Address, Hex, LocalAccount, TypedDataDomain } from "viem";
import { checkRules, FUNCTION, isList, isRecord, optional, type Rule } from "../arguments.js";
import { FheatherError, type ErrorCode } from "../error.js";
import type { Server } from "../index.js";
import { Chain, CHAIN_RULES, type ChainOptions } from "./chain.js";
import { wholeFrom, withMethods } from "./checks.js";
import { failureOf, logFailure } from "./failures.js";
import { sampleProgram } from "./programs.js";
import { domainOf, isValueHandle, MAX_HANDLES, plainValue, PRIVATE_REVEAL, PUBLIC_REVEAL, typeOf } from "./protocol.js";
import { findStored } from "./stored.js";

/**
 * The options of {@link createKeyHolder}.
 *
 * @example
 * ```ts
 * import type { KeyHolderOptions } from "fheather/evm";
 *
 * const strict: Partial<KeyHolderOptions> = { confirmations: "finalized", maxLifetimeSeconds: 600 };
 * ```
 */
export interface KeyHolderOptions extends ChainOptions {
  /** From `client.connect`. Its token needs the scopes `keys`, `run` and `read`. */
  readonly server: Server;
  /** Signs public reveals. The executor was deployed with its address. It needs no funds. */
  readonly account: Pick<LocalAccount, "address" | "signTypedData">;
  /** A signature that expires later than this from now is refused; by default 3600. */
  readonly maxLifetimeSeconds?: number | undefined;
  /** Called for failures of the node or the server, whose details callers do not get. By default a line is logged. */
  readonly onError?: ((error: FheatherError) => void) | undefined;
}

const RULES: Record<keyof KeyHolderOptions, Rule> = {
  ...CHAIN_RULES,
  server: withMethods("a server from client.connect", "read", "prepare", "list"),
  account: withMethods("a local account of viem", "signTypedData"),
  maxLifetimeSeconds: optional(wholeFrom(1)),
  onError: optional(FUNCTION),
};

const MAX_BODY_BYTES = 8192;

const STATUS = { "invalid-value": 400, unauthorized: 403, "too-large": 413, busy: 503, internal: 500 } as const;

/** CORS admits every origin. That is safe because access comes from a signature, and never from a cookie. */
const HEADERS = {
  "access-control-allow-origin": "*",
  "access-control-allow-headers": "content-type",
  "access-control-expose-headers": "retry-after",
  "cache-control": "no-store",
};

const RETRY = { "retry-after": "1" };

/** A failure that the caller may see. It is sent as an RFC 9457 problem, like the server's errors. */
class Refusal extends Error {
  readonly code: keyof typeof STATUS;

  constructor(code: keyof typeof STATUS, message: string) {
    super(message);
    this.code = code;
  }

  toResponse(): Response {
    const { code, message: detail } = this;
    const status = STATUS[code];
    const headers = { ...HEADERS, "content-type": "application/problem+json", ...(code === "busy" && RETRY) };
    return Response.json({ status, code, detail }, { status, headers });
  }
}

async function readBody({ method, body }: Request): Promise<Readonly<Record<string, unknown>>> {
  const malformed = new Refusal("invalid-value", "the key holder takes a POST of a JSON object");
  if (method !== "POST" || body === null) throw malformed;
  const reader = body.getReader();
  const bytes = new Uint8Array(MAX_BODY_BYTES);
  let size = 0;
  try {
    for (let part = await reader.read(); !part.done; part = await reader.read()) {
      if (size + part.value.length > bytes.length) {
        await reader.cancel();
        throw new Refusal("too-large", `the body must be at most ${MAX_BODY_BYTES} bytes`);
      }
      bytes.set(part.value, size);
      size += part.value.length;
    }
    const parsed: unknown = JSON.parse(new TextDecoder().decode(bytes.subarray(0, size)));
    if (isRecord(parsed)) return parsed;
  } catch (error) {
    if (error instanceof Refusal) throw error;
  }
  throw malformed;
}

function readHandle(handle: unknown): Hex {
  if (isValueHandle(handle)) return handle.toLowerCase() as Hex;
  throw new Refusal("invalid-value", "a handle must be the 32 bytes, in hex, of an ebool or an euint that is set");
}

class KeyHolder {
  readonly #options: KeyHolderOptions;
  readonly #chain: Chain;
  readonly #domain: TypedDataDomain;

  constructor(options: KeyHolderOptions, chain: Chain, chainId: number) {
    this.#options = options;
    this.#chain = chain;
    this.#domain = domainOf(chainId, chain.executor);
  }

  async revealPublic(given: unknown, signal: AbortSignal): Promise<object> {
    const handle = readHandle(given);
    await this.#checkAccess([handle], undefined);
    const value = await this.#decrypt(handle, signal);
    const signed = { ...PUBLIC_REVEAL, domain: this.#domain, message: { handle, value } };
    return { value: String(value), signature: await this.#options.account.signTypedData(signed) };
  }

  async revealPrivate(body: Readonly<Record<string, unknown>>, signal: AbortSignal): Promise<object> {
    if (!isList(body.handles) || body.handles.length === 0 || body.handles.length > MAX_HANDLES) {
      throw new Refusal("invalid-value", `handles must be an array of 1 to ${MAX_HANDLES} handles`);
    }
    const handles = body.handles.map(readHandle);
    const expiry = this.#checkExpiry(body.expiry);
    const signed = { ...PRIVATE_REVEAL, domain: this.#domain, message: { handles, expiry } };
    // A signature over any other message recovers an unrelated address, which no contract has allowed.
    const signer = await recoverTypedDataAddress({ ...signed, signature: body.signature as Hex }).catch(() => {
      throw new Refusal("unauthorized", "the signature must be an account's 65 bytes, in hex");
    });
    await this.#checkAccess(handles, signer);
    const values = [];
    for (const handle of handles) values.push(String(await this.#decrypt(handle, signal)));
    return { values };
  }

  #checkExpiry(expiry: unknown): bigint {
    if (!Number.isSafeInteger(expiry)) throw new Refusal("invalid-value", "expiry must be whole seconds since 1970");
    const { maxLifetimeSeconds = 3600 } = this.#options;
    const left = (expiry as number) - Date.now() / 1000;
    if (left <= 0) throw new Refusal("unauthorized", "the signature has expired; check the clock, and sign again");
    if (left > maxLifetimeSeconds) {
      throw new Refusal("unauthorized", `the signature must expire within ${maxLifetimeSeconds} seconds`);
    }
    return BigInt(expiry as number);
  }

  /** A public handle is open to every account, and to a caller with none. */
  async #checkAccess(handles: readonly Hex[], account: Address | undefined): Promise<void> {
    const chain = this.#chain;
    const permits = async (handle: Hex, block: bigint | "latest"): Promise<boolean> =>
      (account !== undefined &&
        (await chain.view({ functionName: "isAllowed", args: [handle, account] }, block)) === true) ||
      (await chain.view({ functionName: "isPublic", args: [handle] }, block)) === true;
    const confirmed = await chain.confirmed();
    let pending: Hex | undefined;
    for (const handle of handles) {
      if (await permits(handle, confirmed)) continue;
      if (!(await permits(handle, "latest"))) {
        throw new Refusal("unauthorized", `the contract has not allowed ${account ?? "the public"} to see ${handle}`);
      }
      pending = handle;
    }
    if (pending !== undefined) throw new Refusal("busy", `access to ${pending} is not confirmed yet; ask again`);
  }

  async #decrypt(handle: Hex, signal: AbortSignal): Promise<bigint> {
    const { server } = this.#options;
    const plain = plainValue(handle);
    if (plain !== undefined) return plain;
    const stored = await findStored(server, handle, signal);
    if (stored === undefined) throw new Refusal("busy", `${handle} is not computed yet; ask again`);
    const value: unknown = await server.read(stored, { signal });
    if (stored.type !== typeOf(handle) || typeof value === "object") {
      throw new FheatherError("corrupt", `the value stored for ${handle} is of another type`);
    }
    return BigInt(value as bigint | number | boolean);
  }
}

const PASSING: readonly ErrorCode[] = ["busy", "unreachable", "aborted"];

/**
 * Uploads the server key if the server lacks it, and gives the HTTP handler that `reveal` and `revealPublic` talk to,
 * at any path. Run it apart from the computing server, behind TLS. Whoever runs it can see and predict every value.
 *
 * @example
 * ```ts
 * import type { Client } from "fheather";
 * import { createKeyHolder, type ChainOptions } from "fheather/evm";
 * import { privateKeyToAccount } from "viem/accounts";
 *
 * async function handler(chain: ChainOptions, client: Client, signingKey: `0x${string}`) {
 *   const server = await client.connect("http://127.0.0.1:8420");
 *   return { fetch: await createKeyHolder({ ...chain, server, account: privateKeyToAccount(signingKey) }) };
 * }
 * ```
 */
export async function createKeyHolder(options: KeyHolderOptions): Promise<(request: Request) => Promise<Response>> {
  checkRules(options, RULES);
  const { server, account, onError = logFailure } = options;
  const chain = new Chain(options);
  const expected = await chain.keyHolder();
  if (!isAddressEqual(expected, account.address)) {
    throw new FheatherError("wrong-key", `the executor trusts the account ${expected}, not ${account.address}`);
  }
  const holder = new KeyHolder(options, chain, await chain.id());
  await server.prepare(sampleProgram());

  return async (request) => {
    if (request.method === "OPTIONS") return new Response(null, { status: 204, headers: HEADERS });
    const { signal } = request;
    try {
      const body = await readBody(request);
      const answer = "handles" in body ? holder.revealPrivate(body, signal) : holder.revealPublic(body.handle, signal);
      return Response.json(await answer, { headers: HEADERS });
    } catch (cause) {
      if (cause instanceof Refusal) return cause.toResponse();
      const error = failureOf(cause);
      if (!signal.aborted) onError(error);
      return PASSING.includes(error.code)
        ? new Refusal("busy", "the key holder's node or server is away; ask again").toResponse()
        : new Refusal("internal", "the key holder failed; its log says why").toResponse();
    }
  };
}
