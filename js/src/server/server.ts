import { checkOptions, isList, viewBytes, type Bytes } from "../arguments.js";
import type { Client, EncryptOptions } from "../client/client.js";
import type { Progress } from "../client/key-stream.js";
import { callWasm, checkSize } from "../client/wasm.js";
import { FheatherError, kindOf, throwIfAborted } from "../error.js";
import { summarize } from "../generated/client.js";
import { Program } from "../program/program.js";
import type { Inputs, Outputs, Types } from "../values/types.js";
import type { Backend } from "./backend.js";
import { KeyUploads } from "./key-uploads.js";

/**
 * The options of `server.evaluate`.
 *
 * @example
 * ```ts
 * import type { EvaluateOptions } from "fheather";
 *
 * const options: EvaluateOptions = { signal: AbortSignal.timeout(60_000) };
 * ```
 */
export interface EvaluateOptions {
  /** Fails the call with the code `aborted`, and stops the server's work on it. */
  readonly signal?: AbortSignal | undefined;
  /** Called while key parts are made and uploaded, and while the program is evaluated. */
  readonly onProgress?: ((progress: Progress) => void) | undefined;
}

/**
 * The options of `server.run`: those of `client.encrypt` and of `server.evaluate`.
 *
 * @example
 * ```ts
 * import type { RunOptions } from "fheather";
 *
 * const options: RunOptions = { mode: "seeded", onProgress: ({ stage }) => console.debug(stage) };
 * ```
 */
export interface RunOptions extends EncryptOptions, EvaluateOptions {}

function checkProgram(program: unknown): void {
  if (!(program instanceof Program)) {
    const message = `expected a program from program() or Program.fromJSON(), not ${kindOf(program)}`;
    throw new FheatherError("invalid-program", message);
  }
}

/** Checked before sending, above all so that a secret key passed by mistake never leaves the device. */
function checkInput(bytes: Uint8Array, what: string, ownKeyId: string): void {
  checkSize(bytes.length, what);
  const summary = callWasm(() => summarize(bytes));
  const [kind, keyId] = [summary.kind(), summary.keyId()];
  summary.free();
  if (kind !== "upload" && kind !== "result") {
    throw new FheatherError("corrupt", `${what} must be an upload or a result, not a ${kind} file`);
  }
  if (keyId !== ownKeyId) {
    throw new FheatherError("wrong-key", `${what} was made with the key ${keyId}, not with ${ownKeyId}`);
  }
}

type Supply = (parts: string[], options: EvaluateOptions) => Promise<void>;

/**
 * A server as someone without the secret key sees it, from `publicKey.connect`: it evaluates, and no more.
 *
 * @example
 * ```ts
 * import { Client, PublicKey, type PublicServer } from "fheather";
 *
 * const publicKey = await PublicKey.import(await (await Client.create()).publicKey());
 * const server: PublicServer = await publicKey.connect("http://127.0.0.1:8420");
 * ```
 */
export class PublicServer {
  readonly #keyId: string;
  readonly #backend: Backend;
  readonly #supply: Supply;

  /** @internal */
  constructor(keyId: string, backend: Backend, supply: Supply) {
    this.#keyId = keyId;
    this.#backend = backend;
    this.#supply = supply;
  }

  /**
   * Evaluates a program on uploads or earlier results, which hold each of its inputs once between them.
   * The result stays encrypted: keep it, decrypt it, or pass it to another program.
   *
   * @example
   * ```ts
   * import { Client, program } from "fheather";
   *
   * const client = await Client.create();
   * const server = await client.connect("http://127.0.0.1:8420");
   * const step = program({ count: "u8" }, ({ count }) => ({ count: count.add(1) }));
   * const once = await server.evaluate(step, [await client.encrypt(step.inputs, { count: 5 })]);
   * const twice = await server.evaluate(step, [once]);
   * console.log((await client.decrypt(twice)).count); // 7
   * ```
   */
  async evaluate(
    program: Program,
    inputs: readonly Bytes[],
    options: EvaluateOptions = {},
  ): Promise<Uint8Array<ArrayBuffer>> {
    checkProgram(program);
    checkOptions(options, ["signal", "onProgress"]);
    if (!isList(inputs) || inputs.length === 0) {
      throw new FheatherError("invalid-value", "the inputs must be an array of one or more uploads, such as [upload]");
    }
    const files = Array.from(inputs, (input, index) => {
      const bytes = viewBytes(input, `input ${index}`);
      checkInput(bytes, `input ${index}`, this.#keyId);
      // A Blob does not take a view of shared memory.
      return new Blob([bytes.slice()]);
    });

    const { signal, onProgress } = options;
    throwIfAborted(signal);
    return this.#backend.evaluate({
      program: new Blob([JSON.stringify(program)], { type: "application/json" }),
      inputs: files,
      supply: (parts) => this.#supply(parts, { signal, onProgress }),
      signal,
      onProgress,
    });
  }
}

/**
 * A server that computes for one client, from `client.connect`. It sees programs, field names and types, and no value.
 *
 * @example
 * ```ts
 * import { Client, type Server } from "fheather";
 *
 * const client = await Client.create();
 * const server: Server = await client.connect("http://127.0.0.1:8420");
 * ```
 */
export class Server extends PublicServer {
  readonly #client: Client;

  /** @internal */
  constructor(client: Client, backend: Backend) {
    const keys = new KeyUploads(client, backend);
    super(client.keyId, backend, async (parts, { signal, onProgress }) => {
      for (const part of parts) await keys.ensure(part, signal, onProgress);
    });
    this.#client = client;
  }

  /**
   * Encrypts the values, has the server evaluate the program on them, and decrypts the answer.
   * The first call with a key also makes and uploads the server key.
   *
   * @example
   * ```ts
   * import { Client, program } from "fheather";
   *
   * const client = await Client.create();
   * const server = await client.connect("http://127.0.0.1:8420");
   * const adult = program({ age: "u8" }, ({ age }) => ({ adult: age.ge(18) }));
   * console.log((await server.run(adult, { age: 42 })).adult); // true
   * ```
   */
  async run<In extends Types, Out extends Types>(
    program: Program<In, Out>,
    values: Inputs<NoInfer<In>>,
    options: RunOptions = {},
  ): Promise<Outputs<Out>> {
    checkProgram(program);
    checkOptions(options, ["mode", "signal", "onProgress"]);
    const { mode, signal, onProgress } = options;
    const upload = await this.#client.encrypt(program.inputs, values, { mode, signal });
    const outputs = await this.#client.decrypt(await this.evaluate(program, [upload], { signal, onProgress }));
    const names = Object.keys(program.outputs);
    if (Object.keys(outputs).length !== names.length || !names.every((name) => Object.hasOwn(outputs, name))) {
      throw new FheatherError("corrupt", "the server's result does not have the program's outputs");
    }
    return outputs as Outputs<Out>;
  }
}
