import { checkOptions } from "../arguments.js";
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
  checkOptions(options, ["token", "fetch", "retryMs"]);
  const local = target as LocalServer | null | undefined;
  if (local?.mark === "fheather/local") return local.open(keyId, closers);
  const api = new HttpApi(new Transport(target, options));
  // The likeliest cause of a failure here is a wrong address.
  await api.keyParts(keyId, undefined, true);
  return api;
}
