// A run in flight, while the server dies or the token expires.
import { randomBytes } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import { Client, program } from "fheather";
import { SignJWT } from "jose";
import { expect, onTestFinished, test } from "vitest";
import { startServer } from "../../examples/start-server.mjs";
import { Consumer } from "../../tests/support/consumer";
import { failure, refusal } from "./failure";

const product = program({ a: "u32", b: "u32" }, ({ a, b }) => ({ product: a.mul(b), less: a.lt(b) }));
const [A, B] = [3_000_000_019, 123_456_789];
const PRODUCT = Math.imul(A, B) >>> 0;

/** Calls `act` before the first request that asks after a job, which the server has then acknowledged. */
function interrupting(act) {
  const requests = [];
  let interrupted = false;
  async function send(address, init) {
    if (address.includes("?wait=") && !interrupted) {
      interrupted = true;
      await act(address);
    }
    const response = await fetch(address, init);
    if (interrupted) requests.push(`${init.method} ${response.status}`);
    return response;
  }
  return { requests, fetch: send };
}

test("a run rides out kill -9 and a restart, and sends neither its job nor its key again", async () => {
  const { url, kill, restart, stop } = await startServer();
  onTestFinished(stop);
  let restarted;
  const network = interrupting(async (address) => {
    const state = async () => (await (await fetch(address.split("?")[0])).json()).state;
    await expect.poll(state, { timeout: 60_000, interval: 5 }).toMatch(/running|done/);
    await kill("SIGKILL");
    // The client's request meets a closed port first.
    restarted = setTimeout(300).then(restart);
  });
  const client = await Client.create();
  const server = await client.connect(url, { fetch: network.fetch });
  const { a } = await server.store(await client.encrypt({ a: "u32" }, { a: A }));

  const { product: kept, less } = await server.run(product, { a, b: B }, { keep: ["product"] });
  await restarted;
  expect(network.requests.filter((line) => line.startsWith("PUT"))).toEqual([]);
  await restart();
  expect([await server.read(kept), less, await server.read(a)]).toEqual([PRODUCT, false, A]);
});

test("a token that expires in mid-job is renewed, and a fixed one is refused", async () => {
  const [folder, key] = [new Consumer(), randomBytes(32).toString("hex")];
  folder.write("jwt.key", key);
  const { url, stop } = await startServer({ args: ["--jwt-key", folder.path("jwt.key")] });
  onTestFinished(() => stop().then(() => folder.remove()));
  const mint = (lifetime) =>
    new SignJWT({ scope: "keys run" })
      .setProtectedHeader({ alg: "HS256" })
      .setSubject("ann")
      .setExpirationTime(lifetime)
      .sign(Buffer.from(key));

  const client = await Client.create();
  const statusWith = async (token) =>
    (await fetch(`${url}/v1/keys/${client.keyId}`, { headers: { authorization: `Bearer ${token}` } })).status;
  // Its request is held up until the token in it has expired.
  let [lifetime, last, expired] = ["1h", "", ""];
  const token = async () => (last = await mint(lifetime));
  const network = interrupting(async () => {
    [expired, lifetime] = [last, "1h"];
    await expect.poll(() => statusWith(expired), { timeout: 120_000, interval: 200 }).toBe(401);
  });
  const server = await client.connect(url, { token, fetch: network.fetch });
  await server.prepare(product, { mode: "seeded" });
  lifetime = "3s";

  expect(await server.run(product, { a: A, b: B }, { mode: "seeded" })).toEqual({ product: PRODUCT, less: false });
  expect(network.requests.slice(0, 2)).toEqual(["GET 401", "GET 200"]);
  expect(network.requests.filter((line) => line.startsWith("PUT"))).toEqual([]);
  expect(await failure(() => client.connect(url, { token: expired }))).toMatchObject(refusal("unauthorized"));
});
