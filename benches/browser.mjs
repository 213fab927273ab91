// The package in Chromium, beside npm `tfhe`. Each round has a fresh browser context, so nothing is cached.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { extname, join } from "node:path";
import { fileURLToPath } from "node:url";

import { chromium } from "playwright-core";

import { startServer } from "../examples/start-server.mjs";
import { npmPeerFolder } from "./peers.mjs";
import { bestOf } from "./speeds.mjs";

const root = fileURLToPath(new URL("..", import.meta.url));

/** The bodies of async functions that give milliseconds. */
const FIRST_CIPHERTEXT = {
  theirs: `const start = performance.now();
    const tfhe = await import("/tfhe.js");
    await tfhe.default();
    const key = tfhe.TfheClientKey.generate(tfhe.TfheConfigBuilder.default().build());
    tfhe.FheUint32.encrypt_with_client_key(52000, key).serialize();
    return performance.now() - start;`,
  ours: `const start = performance.now();
    const client = await (await import("/index.js")).Client.create();
    await client.encrypt({ income: "u32" }, { income: 52000 });
    return performance.now() - start;`,
};

const SERVER_KEY = {
  theirs: `const tfhe = await import("/tfhe.js");
    await tfhe.default();
    const key = tfhe.TfheClientKey.generate(tfhe.TfheConfigBuilder.default().build());
    const start = performance.now();
    tfhe.TfheCompressedServerKey.new(key);
    return performance.now() - start;`,
  ours: `const client = await (await import("/index.js")).Client.create();
    const start = performance.now();
    await client.serverKey({ parts: ["compute", "lwr", "packing"] }).pipeTo(new WritableStream());
    return performance.now() - start;`,
};

const MEBIBYTE = `const client = await (await import("/index.js")).Client.create();
  const bytes = Uint8Array.from({ length: 1 << 20 }, (_, index) => index * 7);
  const start = performance.now();
  const upload = await client.encrypt({ bytes: "u8[1048576]" }, { bytes });
  const time = performance.now() - start;
  if ((await client.decrypt(upload)).bytes.some((byte, index) => byte !== bytes[index])) throw new Error("wrong bytes");
  return time;`;

/** Gives the longest gap between two tasks of the main thread, over a first local run. */
const LONGEST_TASK = `const [{ Client, program }, { localServer }] = await Promise.all([import("/index.js"), import("/local.js")]);
  let [longest, last] = [0, performance.now()];
  const timer = setInterval(() => ([longest, last] = [Math.max(longest, performance.now() - last), performance.now()]), 1);
  const server = await (await Client.create()).connect(localServer());
  const { y } = await server.run(program({ x: "u16" }, ({ x }) => ({ y: x.mul(x) })), { x: 201 });
  clearInterval(timer);
  if (y !== 201 * 201) throw new Error("wrong product");
  return longest;`;

/** Serves a folder's files as they are, and an empty page for any other path. */
async function serve(folder) {
  const types = { ".js": "text/javascript", ".wasm": "application/wasm" };
  const site = createServer(async ({ url }, response) => {
    const { pathname } = new URL(url, "http://localhost");
    response.setHeader("content-type", types[extname(pathname)] ?? "text/html");
    response.end(await readFile(join(folder, pathname)).catch(() => "<!doctype html>"));
  });
  await once(site.listen(0, "127.0.0.1"), "listening");
  return site;
}

/** As a first local run, but on a native server. */
const overHttp = (url) => LONGEST_TASK.replace("localServer()", JSON.stringify(url));

/** @returns {Promise<import("./run.mjs").Row[]>} */
export async function chromiumRows() {
  const sites = { ours: await serve(`${root}dist`), theirs: await serve(npmPeerFolder()) };
  const server = await startServer();
  const executablePath = execFileSync(`${root}scripts/find-chromium`, { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });

  /** @type {(side: "ours" | "theirs", body: string) => () => Promise<number>} */
  const round = (side, body) => async () => {
    const page = await browser.newPage();
    await page.goto(`http://127.0.0.1:${sites[side].address().port}/`);
    // A page that has just opened keeps both cores busy.
    await page.waitForTimeout(500);
    return page.evaluate(`(async () => { ${body} })()`).finally(() => page.close());
  };

  async function compare(figure, rounds, bodies) {
    const [theirs, ours] = await bestOf(rounds, round("theirs", bodies.theirs), round("ours", bodies.ours));
    const measured = `${(theirs / ours).toFixed(1)} times as fast as npm \`tfhe\` (${ours.toFixed(0)} ms against ${theirs.toFixed(0)} ms)`;
    return { figure, measured };
  }

  try {
    const rows = [
      await compare("in Chromium, from import to the first ciphertext", 20, FIRST_CIPHERTEXT),
      await compare("in Chromium, the server key, through a worker", 3, SERVER_KEY),
    ];
    const [mebibyte] = await bestOf(2, round("ours", MEBIBYTE));
    const [local, remote] = await bestOf(3, round("ours", LONGEST_TASK), round("ours", overHttp(server.url)));
    return [
      ...rows,
      {
        figure: "in Chromium, LWR encryption of 1 MiB",
        measured: `${mebibyte.toFixed(0)} ms: ${(1000 / mebibyte).toFixed(2)} MiB/s`,
      },
      {
        figure: "in Chromium, the longest wait for the main thread during a first run",
        measured: `${local.toFixed(0)} ms locally, ${remote.toFixed(0)} ms on a server`,
      },
    ];
  } finally {
    await Promise.all([browser.close(), server.stop(), sites.ours.close(), sites.theirs.close()]);
  }
}
