// The entry point fheather/local. The main entry never imports it, so only its users download the evaluator.
import { Connection } from "./local/connection.js";
import { compileEvaluator, LocalHost } from "./local/host.js";
import { LocalServer } from "./server/backend.js";

/**
 * A server that computes on this device, in WebAssembly: the whole job with nothing else to install or start.
 * It is slower than `fheather serve`. In a page it runs in a worker; elsewhere it lets other tasks run between batches.
 *
 * @example
 * ```ts
 * import { Client, program } from "fheather";
 * import { localServer } from "fheather/local";
 *
 * const client = await Client.create();
 * const server = await client.connect(localServer());
 * const adult = program({ age: "u8" }, ({ age }) => ({ adult: age.ge(18) }));
 * console.log((await server.run(adult, { age: 42 })).adult); // true
 * ```
 */
export function localServer(): LocalServer {
  const host = new LocalHost();
  return new LocalServer(async (keyId, classic, closers) => {
    const connection = new Connection(host, keyId, classic, closers);
    await compileEvaluator();
    return connection;
  });
}
