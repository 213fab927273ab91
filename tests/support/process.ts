// Other people's tools, run for the length of one test.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { setTimeout } from "node:timers/promises";
import { onTestFinished } from "vitest";

export const HOST = "127.0.0.1";

/** These would change what a bundler builds. */
const RUNNER_VARIABLES = /^(NODE_ENV|VITEST.*|TEST|MODE|DEV|PROD)$/;

export async function freePort() {
  const server = createServer().listen(0, HOST);
  await once(server, "listening");
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}

/** Starts a command as from a user's shell. It and its children end with the test. */
export function start([command, ...args], cwd, variables = {}) {
  const inherited = Object.entries(process.env).filter(([name]) => !RUNNER_VARIABLES.test(name));
  const env = { ...Object.fromEntries(inherited), NO_COLOR: "1", ...variables };
  const child = spawn(command, args, { cwd, env, detached: true });
  let log = "";
  let ended = false;
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (log += text));
  child.on("error", (error) => (log += error.message));
  const closed = new Promise((resolve) => child.on("close", resolve)).finally(() => (ended = true));
  const failure = () => new Error(`${command} ${args.join(" ")} failed:\n${log}`);

  onTestFinished(async () => {
    if (!ended) process.kill(-child.pid, "SIGTERM");
    await closed;
  });

  return {
    log: () => log,
    async succeeded() {
      if ((await closed) !== 0) throw failure();
    },
    async answering(url) {
      while (!(await fetch(url).then((response) => response.arrayBuffer(), () => false))) {
        if (ended) throw failure();
        await setTimeout(100);
      }
    },
  };
}
