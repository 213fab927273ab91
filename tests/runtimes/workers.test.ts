// In Chromium: the heavy work is done in a worker, and in the page's own thread where no worker starts.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { launchChromium } from "../support/browsers";
import { ROOT } from "../support/consumer";

const SCRIPTS = {
  "/spy.js": readFileSync(new URL("page-spy.js", import.meta.url)),
  ...Object.fromEntries(
    ["/index.js", "/local.js"].map((name) => [name, readFileSync(join(ROOT, "dist", name))]),
  ),
};
const site = createServer(({ url }, response) => {
  const policy = new URL(url, "http://localhost").searchParams.get("policy");
  if (policy) response.setHeader("Content-Security-Policy", policy);
  response.setHeader("Content-Type", url in SCRIPTS ? "text/javascript" : "text/html");
  response.end(SCRIPTS[url] ?? "<!doctype html>");
}).listen(0, "127.0.0.1");
await once(site, "listening");
afterAll(() => site.close());

const browser = await launchChromium();
afterAll(() => browser.close());

const STRICT = "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'";

/** Opens a page with a `client`, and gives it and a function that runs the body of an async function there. */
async function open({ policy = `${STRICT}; worker-src blob:`, setUp = "" } = {}) {
  const page = await browser.newPage();
  const errors = [];
  page.on("pageerror", (error) => errors.push(error.message));
  onTestFinished(async () => {
    await page.close();
    expect(errors).toEqual([]);
  });
  await page.goto(`http://127.0.0.1:${site.address().port}/?policy=${encodeURIComponent(policy)}`);
  const run = (body) => page.evaluate(`(async () => { ${body} })()`);
  await run(`${setUp};
    Object.assign(globalThis, await import("/spy.js"), await import("/index.js"), await import("/local.js"));
    globalThis.client = await Client.create();
    globalThis.product = program({ a: "i8", b: "i8" }, ({ a, b }) => ({ product: a.mul(b) }));
    globalThis.multiply = (server, options) => server.run(product, { a: -7, b: 9 }, { mode: "seeded", ...options });`);
  const allEnded = () => expect.poll(() => run("return seen.started - seen.ended"), { timeout: 60_000 }).toBe(0);
  return { page, run, allEnded };
}

const JOB = "return { ...(await multiply(await client.connect(localServer()))), ...seen }";

test("keys are made, prepared and used in workers, which end when the client closes", async () => {
  const { page, run, allEnded } = await open();
  const { product, calls, posted } = await run(JOB);
  expect(product).toBe(-63);
  expect(posted).toEqual(expect.arrayContaining(["slice", "startJob", "addKeyPart", "stepJob"]));
  expect(calls).toHaveProperty("secret_encrypt");
  expect(Object.keys(calls).filter((name) => /^(keychunks_pull|prepared_|job_)/.test(name))).toEqual([]);
  expect(await run("return crossOriginIsolated")).toBe(false);
  await run("client.close()");
  await allEnded();
  await expect.poll(() => page.workers().length, { timeout: 60_000 }).toBe(0);
});

test("a worker keeps stored values, and ends with the last of them", async () => {
  const { run, allEnded } = await open();
  const answers = await run(`
    const server = (globalThis.server = await client.connect(localServer()));
    const { a } = await server.store(await client.encrypt({ a: "i8" }, { a: -7 }, { mode: "seeded" }));
    const before = [await server.read(a), await server.read(a)];
    const kept = await server.run(product, { a, b: a }, { keep: ["product"] });
    return [...before, await server.read(kept.product)];`);
  expect(answers).toEqual([-7, -7, 49]);
  await run(`client.close();
    for await (const { fields } of server.list()) await server.delete(fields.a ?? fields.product);`);
  await allEnded();
});

test.each([
  ["there is no Worker", { setUp: "delete globalThis.Worker" }],
  ["the policy forbids workers", { policy: STRICT }],
  ["the policy demands Trusted Types", { policy: "require-trusted-types-for 'script'" }],
  ["the worker never answers", { setUp: "Worker.prototype.postMessage = () => {}" }],
])("the work is done in the thread when %s", async (_, options) => {
  const { product, calls, posted } = await (await open(options)).run(JOB);
  expect(product).toBe(-63);
  expect(Object.keys(calls)).toEqual(expect.arrayContaining(["keychunks_pull", "prepared_add", "job_step"]));
  expect(posted).toEqual([]);
});

test("the key's worker waits for its reader", async () => {
  const { run } = await open();
  expect(await run("globalThis.reader = client.serverKey().getReader(); return seen.started")).toBe(0);
  await run("for (let chunk = 0; chunk < 25; chunk++) await reader.read();");
  // Three slices of ten chunks have been opened, and one is made ahead.
  expect(await run("return seen.posted")).toEqual(["start", "slice", "slice", "slice", "slice"]);
});

test.each([
  ["the end", "while (!(await reader.read()).done);", undefined],
  ["a signal", "controller.abort(); await reader.read();", "aborted"],
  ["cancel", "await reader.cancel();", undefined],
  ["closing the client", "client.close(); await reader.read();", "aborted"],
])("%s wipes the worker's memory and ends it", async (_, stop, code) => {
  const spy = `const { instantiate } = WebAssembly;
    WebAssembly.instantiate = async (...args) => (self.instance = await instantiate(...args));`;
  const setUp = `globalThis.Blob = class extends Blob {
    constructor(parts, options) { super(options?.type ? [${JSON.stringify(spy)}, ...parts] : parts, options); }
  }`;
  const { page, run, allEnded } = await open({ setUp });
  const started = page.waitForEvent("worker");
  await run(`seen.keepWorkers = true;
    globalThis.controller = new AbortController();
    globalThis.reader = client.serverKey({ parts: ["lwr"], signal: controller.signal }).getReader();
    await reader.read();`);
  const worker = await started;
  const holdsAnything = () => worker.evaluate("new Uint8Array(instance.exports.memory.buffer).some(Boolean)");
  expect(await holdsAnything()).toBe(true);
  expect(await run(`try { ${stop} } catch (error) { return error.code; }`)).toBe(code);
  await allEnded();
  expect(await holdsAnything()).toBe(false);
});

test("a stream stopped while its worker starts never hands over the secret", async () => {
  const { run, allEnded } = await open();
  const code = await run(`
    const { postMessage } = Worker.prototype;
    Worker.prototype.postMessage = function (...args) { client.close(); postMessage.apply(this, args); };
    return client.serverKey().getReader().read().catch((error) => error.code);`);
  expect(code).toBe("aborted");
  await allEnded();
  expect(await run("return seen.posted")).toEqual(["wipe"]);
});

test("a local server's worker survives a signal and a refusal, and ends once the server is unreachable", async () => {
  const { page, run } = await open();
  const outcomes = await run(`
    const server = await client.connect(localServer());
    const controller = new AbortController();
    const abortSoon = () => queueMicrotask(() => controller.abort());
    const onProgress = ({ stage, done }) => stage === "evaluate" && done > 0 && abortSoon();
    const describe = (error) => [error instanceof FheatherError, error.code, error.field].join();
    return [
      await multiply(server, { signal: controller.signal, onProgress }).catch(describe),
      await server.evaluate(product, [await client.encrypt({ a: "i8", b: "u8" }, { a: 1, b: 1 })]).catch(describe),
      await multiply(server),
    ];`);
  expect(outcomes).toEqual(["true,aborted,", "true,invalid-value,b", { product: -63 }]);
  const running = () => page.requestGC().then(() => run("return seen.started - seen.ended"));
  await expect.poll(running, { timeout: 60_000 }).toBe(0);
});

test("a local server whose worker dies fails the call, and does the next in a new one", async () => {
  const { run } = await open();
  const outcomes = await run(`
    const server = await client.connect(localServer());
    const { postMessage } = Worker.prototype;
    Worker.prototype.postMessage = function (message, options) {
      if (message[0] !== "stepJob") return postMessage.call(this, message, options);
      Worker.prototype.postMessage = postMessage;
      setTimeout(() => this.dispatchEvent(new Event("error")));
    };
    return [await multiply(server).catch((error) => error.code), await multiply(server)];`);
  expect(outcomes).toEqual(["internal", { product: -63 }]);
});
