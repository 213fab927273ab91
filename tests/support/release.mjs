// The released package and server, built from git history into the user's cache folder when a test or a
// benchmark first asks for them.
import { execFile, spawnSync } from "node:child_process";
import { copyFileSync, existsSync, mkdirSync, renameSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));

export const RELEASE = "151a545";

/** False in a shallow clone, or in a copy of the source with no history. */
export const hasRelease = spawnSync("git", ["cat-file", "-e", `${RELEASE}^{commit}`], { cwd: ROOT }).status === 0;

const FOLDER = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "fheather", `release-${RELEASE}`);
const SOURCE = join(FOLDER, "source");

/** Runs a target of the release's own Makefile, in a copy of its source. */
async function make(target) {
  mkdirSync(SOURCE, { recursive: true });
  // The test runner's NODE_ENV would change what is built.
  const options = { cwd: SOURCE, env: { ...process.env, NODE_ENV: undefined }, maxBuffer: Infinity };
  const run = promisify(execFile);
  await run("git", ["archive", "--output", join(FOLDER, "source.tar"), RELEASE], { cwd: ROOT });
  await run("tar", ["-xf", "../source.tar"], options);
  await run("make", [target], options);
}

/** The folder of the released npm package. Its `dist` moves in last, so an interrupted build is never used. */
export async function releasedPackage() {
  const folder = join(FOLDER, "package");
  if (!existsSync(join(folder, "dist"))) {
    await make("package");
    mkdirSync(folder, { recursive: true });
    copyFileSync(join(SOURCE, "package.json"), join(folder, "package.json"));
    renameSync(join(SOURCE, "dist"), join(folder, "dist"));
  }
  return folder;
}

/** The path of the released `fheather` binary. */
export async function releasedServer() {
  const binary = join(FOLDER, "fheather");
  if (!existsSync(binary)) {
    await make("native");
    renameSync(join(SOURCE, "target/release/fheather"), binary);
  }
  return binary;
}
