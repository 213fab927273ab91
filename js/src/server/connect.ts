import { checkOptions } from "../arguments.js";
import { unlessAborted } from "../error.js";
import type { Backend, Closers, LocalServer } from "./backend.js";
import { Transport, type ConnectOptions } from "./http-transport.js";
import { HttpApi } from "./http.js";

/** Opens the back end that `target` names, and checks that it answers. */
export async function connect(
  target: unknown,
  options: ConnectOptions,
  keyId: string,
  closers?: Closers,
): Promise<Backend> {
  checkOptions(options, ["token", "fetch", "retryMs", "classic", "signal"]);
  const { classic = false, signal } = options;
  const local = target as LocalServer | null | undefined;
  if (local?.mark === "fheather/local") return unlessAborted(signal, () => local.open(keyId, classic, closers));
  return HttpApi.open(new Transport(target, options), keyId, classic, signal);
}
