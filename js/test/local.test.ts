import { Client, constant, program, PublicKey } from "fheather";
import { localServer } from "fheather/local";
import { expect, test } from "vitest";
import { expectWholeBar } from "./bar";
import { failure, refusal } from "./failure";

const local = localServer();
const client = await Client.create();
const server = await client.connect(local);
const product = program({ a: "i8", b: "i8" }, ({ a, b }) => ({ product: a.mul(b) }));

test("it computes with progress in rotations, and lets other tasks run between batches", async () => {
  const reports = [];
  let reportsBeforeTimer;
  const onProgress = (progress) => {
    if (progress.stage !== "evaluate") return;
    if (reports.push(progress) === 1) setTimeout(() => (reportsBeforeTimer = reports.length));
  };
  expect(await server.run(product, { a: -7, b: 9 }, { onProgress })).toEqual({ product: -63 });
  const counts = reports.map(({ done }) => done);
  expect(new Set(counts).size).toBeGreaterThan(2);
  expect(counts).toEqual(counts.toSorted((a, b) => a - b));
  expect([counts[0], counts.at(-1)]).toEqual([0, reports[0].total]);
  expect(reportsBeforeTimer).toBeLessThan(reports.length);
});

test("it makes the fast parts that a job needs and expands nothing, as its plan says", async () => {
  const own = await (await Client.create()).connect(localServer());
  const [seeded, plan] = [await own.plan(product, { mode: "seeded" }), await own.plan(product)];
  const reports = [];
  expect(await own.run(product, { a: 6, b: -7 }, { onProgress: (report) => reports.push(report) })).toEqual({ product: -42 });
  const made = reports.filter(({ stage, done, total }) => stage === "keys" && done === total).map(({ total }) => total);
  // These are packing, compact, fast and fast-lwr.
  expect(made.map((bytes) => Math.round(bytes / 1e6))).toEqual([0, 1, 25, 17]);
  expect([plan.uploadBytes, plan.rotations]).toEqual([made.reduce((a, b) => a + b), reports.at(-1).total]);
  expect([seeded.uploadBytes, plan.seconds > seeded.seconds]).toEqual([plan.uploadBytes - made[3], true]);
  expect(reports.filter(({ expanding }) => expanding)).toEqual([]);
  expectWholeBar(reports, 0.35);
  expect(await own.plan(product)).toEqual({ ...plan, uploadBytes: 0 });
});

test("it expands what the owner did not prepare, and shows that", async () => {
  const [shared, owner] = [localServer(), await Client.create()];
  const [preparing, reports] = [[], []];
  await (await owner.connect(shared)).prepare(product, { mode: "seeded", onProgress: (report) => preparing.push(report) });
  const contributor = await (await PublicKey.import(await owner.publicKey())).connect(shared);
  const upload = await owner.encrypt(product.inputs, { a: 9, b: 9 });
  const result = await contributor.evaluate(product, [upload], { onProgress: (report) => reports.push(report) });
  expect(await owner.decrypt(result)).toEqual({ product: 81 });
  expect(reports.findLast(({ expanding }) => expanding).fraction).toBeGreaterThan(0.5);
  expectWholeBar(preparing, 0.5);
  expectWholeBar(reports, 0.2);
});

test("under classic, it makes the optional key part for a long program only", async () => {
  const own = await (await Client.create()).connect(localServer(), { classic: true });
  const partsMade = async (length) => {
    let made = 0;
    const onProgress = ({ stage, done, total }) => (made += stage === "keys" && done === total);
    const xs = Array.from({ length }, (_, at) => at);
    const next = program({ xs: `u8[${length}]` }, ({ xs }) => ({ ys: xs.map((x) => x.add(x).add(x).add(1)) }));
    expect((await own.run(next, { xs }, { mode: "seeded", onProgress })).ys).toEqual(xs.map((x) => 3 * x + 1));
    return made;
  };
  expect([await partsMade(1), await partsMade(32)]).toEqual([2, 1]);
});

test("a signal stops one run, and those beside it finish", async () => {
  const controller = new AbortController();
  const onProgress = ({ stage, done }) => stage === "evaluate" && done > 0 && controller.abort();
  const fixed = program({ a: "u8" }, () => ({ seven: constant("u8", 7) }));
  const outcomes = await Promise.all([
    failure(() => server.run(product, { a: 1, b: 1 }, { signal: controller.signal, onProgress })),
    server.run(product, { a: 11, b: 11 }, { mode: "seeded" }),
    server.run(fixed, { a: 0 }),
  ]);
  expect(outcomes).toMatchObject([refusal("aborted"), { product: 121 }, { seven: 7 }]);
});

test("it names a field that does not fit", async () => {
  const upload = await client.encrypt({ a: "i8", b: "u8" }, { a: 1, b: 1 });
  expect(await failure(() => server.evaluate(product, [upload]))).toMatchObject(refusal("invalid-value", "i8", "b"));
});

test("a contributor shares the owner's keys, until closing the client frees them and stops its work", async () => {
  const publicKey = await PublicKey.import(await client.publicKey());
  const upload = await publicKey.encrypt(product.inputs, { a: 5, b: -5 });
  const evaluateOn = async (target) => (await publicKey.connect(target)).evaluate(product, [upload]);
  await server.evaluate(product, [upload]);
  expect(await client.decrypt(await evaluateOn(local))).toEqual({ product: -25 });
  expect(await failure(() => evaluateOn(localServer()))).toMatchObject(refusal("not-found", "owner"));

  const onProgress = ({ done }) => done > 0 && client.close();
  expect(await failure(() => server.evaluate(product, [upload], { onProgress }))).toMatchObject(refusal("aborted"));
  expect(await failure(() => evaluateOn(local))).toMatchObject(refusal("not-found", "owner"));
});

test("closing one client leaves the keys to another that has the same secret", async () => {
  const [shared, first] = [localServer(), await Client.create()];
  const second = await Client.import(await first.export());
  await first.connect(shared);
  const onProgress = ({ stage, done }) => stage === "evaluate" && done > 0 && first.close();
  const answer = await (await second.connect(shared)).run(product, { a: 3, b: -4 }, { mode: "seeded", onProgress });
  expect(answer).toEqual({ product: -12 });
});
