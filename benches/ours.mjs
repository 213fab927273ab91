// fheather's side of each comparison: the release binary, and the npm package as built.
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { gzipSync } from "node:zlib";

import { Client, program } from "fheather";

const root = fileURLToPath(new URL("..", import.meta.url));
export const binary = resolve(root, process.env.CARGO_TARGET_DIR ?? "target", "release", "fheather");

/**
 * One round of a benchmark of `fheather bench`, in a process of its own.
 * @param {string} name
 * @param {string[]} flags
 * @returns {Promise<{ backend: string, figures: Record<string, number> }>}
 */
export async function nativeRound(name, ...flags) {
  // Memory is read from the system, so where it is measured the allocator must hold none back.
  const exact = (name === "prepare" || name.startsWith("scaling")) && { MIMALLOC_PURGE_DELAY: "0", MIMALLOC_ALLOW_THP: "0" };
  const options = { env: { ...process.env, ...exact } };
  const { stdout } = await promisify(execFile)(binary, ["bench", name, ...flags, "--json"], options);
  const { backend, benchmarks } = JSON.parse(stdout);
  const figures = Object.entries(benchmarks[name]).map(([figure, { value }]) => [figure, value]);
  return { backend, figures: Object.fromEntries(figures) };
}

/** @param {() => unknown} work */
export async function processorSeconds(work) {
  const start = process.cpuUsage();
  await work();
  const { user, system } = process.cpuUsage(start);
  return (user + system) / 1e6;
}

/**
 * Warms up `fheather/local`, and returns the work to time: the program of the native `bootstrap-batch`, which is eight
 * u64 additions, with its answer checked.
 */
export async function localAdditions() {
  const { localServer } = await import("fheather/local");
  const client = await Client.create();
  const server = await client.connect(localServer());
  const adds = program({ a: "u64[8]", b: "u64[8]" }, ({ a, b }) => ({ sums: a.map((x, index) => x.add(b[index])) }));
  const a = Array.from({ length: 8 }, (_, index) => BigInt.asUintN(64, BigInt(index + 1) * 0x9e3779b97f4a7c15n));
  const b = a.toReversed();
  const work = async () => {
    const { sums } = await server.run(adds, { a, b }, { mode: "seeded" });
    if (a.some((x, index) => sums[index] !== BigInt.asUintN(64, x + b[index]))) {
      throw new Error("fheather/local's answer differs from the plain one");
    }
  };
  await work();
  return work;
}

/** The key parts of the README's job, in each family. */
export const FIRST_PARTS = { compact: ["compact", "packing"], classic: ["compute", "lwr", "packing"] };

/**
 * Makes a client key, and returns the work to time: making parts of its key, whose size in bytes is the answer.
 * @param {string[]} parts
 */
export async function keygenInNode(parts) {
  const client = await Client.create();
  return async () => {
    let bytes = 0;
    for await (const chunk of client.serverKey({ parts })) bytes += chunk.length;
    return bytes;
  };
}

/** The most that an upload of one field adds to its plaintext, over small and large types. */
export async function uploadOverhead() {
  const client = await Client.create();
  const cases = [
    ["bool", true, 1],
    ["u32", 52_000, 4],
    ["u64", 1n << 63n, 8],
    ["u8[65536]", new Uint8Array(65_536), 65_536],
  ];
  let most = 0;
  for (const [type, value, plaintext] of cases) {
    const upload = await client.encrypt({ income: type }, { income: value });
    most = Math.max(most, upload.length - plaintext);
  }
  return most;
}

/** The package's JavaScript, which holds the WebAssembly, less `fheather/local`, gzipped as one bundle. */
export function clientBytes() {
  return gzipSync(readFileSync(join(root, "dist", "index.js"))).length;
}
