import { checkOptions, viewBytes, type Bytes } from "./arguments.js";
import type { Closers, LocalServer } from "./backend.js";
import { connect } from "./connect.js";
import { FheatherError } from "./error.js";
import { Secret } from "./generated/client.js";
import type { ConnectOptions } from "./http.js";
import { keyStream, type ServerKeyOptions } from "./key-stream.js";
import { Server } from "./server.js";
import type { Inputs, Outputs, Types } from "./types.js";
import { lendValues, readValues } from "./wasm-values.js";
import { callWasm, checkSize, freeing, loadWasm, readFile } from "./wasm.js";

/**
 * How values are encrypted. `lwr` is as small as the plain values. `seeded` is larger, and less work for the server.
 * `aes` is AES-128 in counter mode with its key wrapped, and by far the most work for the server.
 *
 * @example
 * ```ts
 * import type { Mode } from "fheather";
 *
 * const modeFor = (metered: boolean): Mode => (metered ? "lwr" : "seeded");
 * ```
 */
export type Mode = "lwr" | "seeded" | "aes";

/**
 * The options of `client.encrypt`.
 *
 * @example
 * ```ts
 * import type { EncryptOptions } from "fheather";
 *
 * const options: EncryptOptions = { mode: "seeded" };
 * ```
 */
export interface EncryptOptions {
  /** By default, `lwr`. */
  readonly mode?: Mode | undefined;
}

/**
 * The holder of a secret key, which leaves it only through `export`.
 *
 * @example
 * ```ts
 * import { Client } from "fheather";
 *
 * const client = await Client.create();
 * const upload = await client.encrypt({ age: "u8" }, { age: 42 });
 * console.log((await client.decrypt(upload)).age); // 42
 * ```
 */
export class Client {
  /** The key's public id, 32 hex digits. Every file made with the key carries it. */
  readonly keyId: string;
  #secret: Secret | undefined;
  /** Stops each server-key stream that has not ended, and frees the key's parts on local servers. */
  readonly #closers: Closers = new Set();

  private constructor(secret: Secret) {
    if (!(secret instanceof Secret)) {
      throw new FheatherError("invalid-value", "make a client with await Client.create(), not with new");
    }
    this.#secret = secret;
    this.keyId = secret.keyId();
  }

  /**
   * Makes a client with a new random key.
   *
   * @example
   * ```ts
   * import { Client } from "fheather";
   *
   * const client = await Client.create();
   * console.log(client.keyId.length); // 32
   * ```
   */
  static async create(): Promise<Client> {
    await loadWasm();
    return new Client(callWasm(() => Secret.generate()));
  }

  /**
   * Makes a client from the bytes of `client.export()`, or of the `secret.key` that `fheather keygen` writes.
   *
   * @example
   * ```ts
   * import { Client } from "fheather";
   *
   * const first = await Client.create();
   * const second = await Client.import(await first.export());
   * console.log(second.keyId === first.keyId); // true
   * ```
   */
  static async import(secret: Bytes): Promise<Client> {
    return new Client(await readFile(secret, "the secret key", (bytes) => Secret.fromBytes(bytes)));
  }

  /**
   * The bytes of `secret.key`. Whoever has them can decrypt everything; without them, no one can.
   *
   * @example
   * ```ts
   * import { Client } from "fheather";
   *
   * const client = await Client.create();
   * const backup = new Blob([await client.export()]);
   * ```
   */
  async export(): Promise<Uint8Array<ArrayBuffer>> {
    return callWasm(() => this.#key().toBytes());
  }

  /**
   * The bytes of a public key, for `PublicKey.import`. With them others encrypt for this client, but cannot decrypt.
   *
   * @example
   * ```ts
   * import { Client, inspect } from "fheather";
   *
   * const client = await Client.create();
   * console.log((await inspect(await client.publicKey())).kind); // public-key
   * ```
   */
  async publicKey(): Promise<Uint8Array<ArrayBuffer>> {
    return callWasm(() => this.#key().publicKey());
  }

  /**
   * Encrypts named values into an upload. A value that does not fit its type is refused, never rounded or wrapped.
   *
   * @example
   * ```ts
   * import { Client } from "fheather";
   *
   * const client = await Client.create();
   * const upload = await client.encrypt({ pixels: "u8[4096]" }, { pixels: new Uint8Array(4096) });
   * console.log(upload.length <= 4096 + 128); // true
   * ```
   */
  async encrypt<const T extends Types>(
    types: T,
    values: Inputs<NoInfer<T>>,
    options: EncryptOptions = {},
  ): Promise<Uint8Array<ArrayBuffer>> {
    checkOptions(options, ["mode"]);
    return lendValues(types, values, (list) => this.#key().encrypt(list, options.mode));
  }

  /**
   * An AES key of 16, 24 or 32 bytes under homomorphic encryption, for `aesUpload`. Only this client can open it.
   *
   * @example
   * ```ts
   * import { Client, inspect } from "fheather";
   *
   * const client = await Client.create();
   * const wrappedKey = await client.wrapAesKey(crypto.getRandomValues(new Uint8Array(32)));
   * console.log((await inspect(wrappedKey)).kind); // wrapped-key
   * ```
   */
  async wrapAesKey(rawKey: Bytes): Promise<Uint8Array<ArrayBuffer>> {
    const raw = viewBytes(rawKey, "the raw AES key", "rawKey");
    checkSize(raw.length, "the raw AES key");
    return callWasm(() => this.#key().wrapAesKey(raw));
  }

  /**
   * The named values of an upload or a result. A file of another key fails with `wrong-key`.
   *
   * @example
   * ```ts
   * import { Client } from "fheather";
   *
   * const client = await Client.create();
   * const { total } = await client.decrypt(await client.encrypt({ total: "u64" }, { total: 5 }));
   * console.log(typeof total); // bigint
   * ```
   */
  async decrypt(bytes: Bytes): Promise<Outputs<Types>> {
    const file = viewBytes(bytes, "the file to decrypt");
    checkSize(file.length, "the file to decrypt");
    return callWasm(() => freeing(this.#key().decrypt(file), readValues));
  }

  /**
   * The bytes of `server.key`, made as the stream is read: in a page, by a worker.
   * With them a server computes, but cannot decrypt.
   * `server.run` and `server.evaluate` upload them unasked; this is for `fheather run`, or a transport of your own.
   *
   * @example
   * ```ts
   * import { Client } from "fheather";
   *
   * const client = await Client.create();
   * const file = await new Response(client.serverKey({ parts: ["lwr"] })).blob();
   * ```
   */
  serverKey(options: ServerKeyOptions = {}): ReadableStream<Uint8Array<ArrayBuffer>> {
    checkOptions(options, ["parts", "onProgress", "signal"]);
    return keyStream(this.#key(), this.#closers, options);
  }

  /**
   * Connects to a `fheather serve` and checks that it answers, sending only the key's id; or to a `localServer()`.
   *
   * @example
   * ```ts
   * import { Client } from "fheather";
   *
   * const client = await Client.create();
   * const server = await client.connect("http://127.0.0.1:8420");
   * ```
   */
  async connect(target: string | URL | LocalServer, options: ConnectOptions = {}): Promise<Server> {
    this.#key();
    return new Server(this, await connect(target, options, this.keyId, this.#closers));
  }

  /**
   * Wipes the key from memory now, frees its parts on local servers, and fails its unfinished server-key streams.
   * Without this call, the key is wiped when the client is collected as garbage.
   *
   * @example
   * ```ts
   * import { Client } from "fheather";
   *
   * const client = await Client.create();
   * client.close();
   * ```
   */
  close(): void {
    for (const stop of this.#closers) stop(new FheatherError("aborted", "the client was closed"));
    this.#secret?.free();
    this.#secret = undefined;
  }

  #key(): Secret {
    if (this.#secret === undefined) {
      throw new FheatherError("invalid-value", "the client is closed; get another from Client.import or .create");
    }
    return this.#secret;
  }
}
