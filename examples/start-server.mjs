// Starts the server that `make build` leaves, on a free port and with a temporary data folder.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

export const BINARY = fileURLToPath(new URL("../target/release/fheather", import.meta.url));

/** Gives the server's `url`, its `log` so far, and a `stop` that ends it and removes its data. */
export async function startServer(binary = BINARY) {
  const data = await mkdtemp(join(tmpdir(), "fheather-data-"));
  const child = spawn(binary, ["serve", "--listen", "127.0.0.1:0", "--data", data], {
    stdio: ["ignore", "pipe", "pipe"],
  });
  const closed = new Promise((resolve) => child.on("close", resolve));
  let log = "";
  child.stderr.on("data", (text) => (log += text));

  async function stop() {
    child.kill();
    await closed;
    await rm(data, { recursive: true, force: true });
  }

  try {
    await once(child, "spawn");
    for await (const line of createInterface({ input: child.stdout })) {
      const url = /^listening on (\S+)/.exec(line)?.[1];
      if (url) return { url, stop, log: () => log };
    }
  } catch (error) {
    log += `${error.message}; run "make build"`;
  }
  await stop();
  throw new Error(`the server did not start: ${log}`);
}
