// Clients and servers are upgraded at different times, so each of today's must work with the other's release.
import { Client, program, t } from "fheather";
import { expect, onTestFinished, test } from "vitest";
import { BINARY, startServer } from "../../examples/start-server.mjs";
import { Consumer, ROOT } from "../support/consumer";
import { hasRelease, RELEASE, releasedPackage, releasedServer } from "../support/release.mjs";

/** Uses only what the release has. It prints each step's answer, and the key parts that the step uploaded. */
const APPLICATION = `import { Client, program } from "fheather";
  const parts = new Set();
  function watching(url, init) {
    const part = /\\/parts\\/([a-z-]+)/.exec(url)?.[1];
    if (part) parts.add(part);
    return fetch(url, init);
  }
  const steps = {};
  function record(step, answer) {
    steps[step] = { answer, uploaded: [...parts].sort() };
    parts.clear();
  }

  const client = await Client.create();
  const server = await client.connect(process.argv[2], { fetch: watching });
  const pay = program({ balance: "u16", price: "u16" }, ({ balance, price }) => ({ left: balance.sub(price) }));
  record("first", await server.run(pay, { balance: 5000, price: 1234 }));

  const { balance } = await server.store(await client.encrypt({ balance: "u16" }, { balance: 900 }), { name: "ann" });
  const { left } = await server.run(pay, { balance, price: 58 }, { keep: ["left"] });
  await server.delete(balance);
  const listed = [];
  for await (const { fields } of server.list()) listed.push(...Object.keys(fields));
  record("stored", { left: await server.read(left), listed });

  const root = program({ x: "u16" }, ({ x }) => ({ y: x.lookup((x) => Math.floor(Math.sqrt(x)), "u8") }));
  record("table", await server.run(root, { x: 40_401 }));

  await server.prepare(pay, { faster: true });
  record("faster", await server.run(pay, { balance: left, price: 800 }));
  console.log(JSON.stringify(steps));`;

test.for([
  ["the released package works with today's server", releasedPackage, () => BINARY],
  ["today's package works with the released server", () => ROOT, releasedServer],
])("%s", async ([, findPackage, findServer], { skip }) => {
  skip(!hasRelease, `this clone lacks the commit ${RELEASE}; run "git fetch --unshallow"`);
  const project = new Consumer().link(await findPackage());
  onTestFinished(() => project.remove());
  const { url, stop } = await startServer({ binary: await findServer() });
  onTestFinished(stop);

  project.write("main.js", APPLICATION);
  expect(JSON.parse(await project.run(process.execPath, "main.js", url))).toEqual({
    first: { answer: { left: 5000 - 1234 }, uploaded: ["compute", "lwr", "packing"] },
    stored: { answer: { left: 900 - 58, listed: ["left"] }, uploaded: [] },
    table: { answer: { y: 201 }, uploaded: ["circuit"] },
    faster: { answer: { left: 900 - 58 - 800 }, uploaded: ["pairs"] },
  });
});

test("today's package plans, speeds up and shows its progress with the released server", async ({ skip }) => {
  skip(!hasRelease, `this clone lacks the commit ${RELEASE}; run "git fetch --unshallow"`);
  const { url, stop } = await startServer({ binary: await releasedServer() });
  onTestFinished(stop);
  let sent = 0;
  const counting = (address, init) => ((sent += address.includes("/parts/") ? init.body.size : 0), fetch(address, init));
  const server = await (await Client.create()).connect(url, { fetch: counting });
  const sum = program({ a: "u8", b: "u8" }, ({ a, b }) => ({ sum: a.add(b) }));

  const plan = await server.plan(sum, { faster: true });
  expect([sent, plan.seconds]).toEqual([0, plan.rotations * 0.0064]);
  const fractions = [];
  const onProgress = ({ fraction }) => fractions.push(fraction);
  expect(await server.run(sum, { a: 40, b: 2 }, { faster: true, onProgress })).toEqual({ sum: 42 });
  expect([sent, fractions.at(-1)]).toEqual([plan.uploadBytes, 1]);
  expect(fractions).toEqual(fractions.toSorted((a, b) => a - b));
  expect((await server.plan(sum, { faster: true })).uploadBytes).toBe(0);
});

test("the released server says that it is too old for described types", async ({ skip }) => {
  skip(!hasRelease, `this clone lacks the commit ${RELEASE}; run "git fetch --unshallow"`);
  const { url, stop } = await startServer({ binary: await releasedServer() });
  onTestFinished(stop);
  const client = await Client.create();
  const server = await client.connect(url);
  const exact = program({ x: t.int({ max: 9 }) }, ({ x }) => ({ y: x.add(1) }));
  const counted = program({ x: "u8" }, ({ x }) => ({ y: x.countOnes() }));
  const upload = await client.encrypt(exact.inputs, { x: 1 });
  for (const call of [() => server.run(exact, { x: 1 }), () => server.run(counted, { x: 1 }), () => server.plan(exact), () => server.store(upload)]) {
    await expect(call()).rejects.toMatchObject({ code: "unsupported-version" });
  }
});
