// All that the lender runs: a server that evaluates the model and nothing else, and the backend that admits users.
import { randomBytes } from "node:crypto";
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startServer } from "../start-server.mjs";
import { startBackend } from "./backend.mjs";
import { model } from "./model.mjs";

export async function startLender({ accounts, tokenSeconds }) {
  const folder = await mkdtemp(join(tmpdir(), "fheather-lender-"));
  const [programs, keyFile] = [join(folder, "programs"), join(folder, "jwt.key")];
  const jwtKey = randomBytes(32).toString("hex");
  let server, backend;
  async function stop() {
    backend?.stop();
    await server?.stop();
    await rm(folder, { recursive: true });
  }

  try {
    await mkdir(programs);
    await writeFile(join(programs, "loan.json"), JSON.stringify(model));
    await writeFile(keyFile, jwtKey, { mode: 0o600 });
    server = await startServer({ args: ["--jwt-key", keyFile, "--programs", programs, "--only-registered"] });
    backend = await startBackend({ accounts, jwtKey, tokenSeconds });
    return { serverUrl: server.url, backendUrl: backend.url, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
