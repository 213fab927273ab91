import { at, Client, constant, program, Program, random, randomBelow, shuffle } from "fheather";
import { localServer } from "fheather/local";
import { afterAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { startServer } from "../../examples/start-server.mjs";
import { fixture } from "../../tests/support/fixtures";
import { failure, refusal } from "./failure";

const { url, stop } = await startServer();
afterAll(stop);

const times = (length, make) => Array.from({ length }, (_, index) => make(index));
const deck = (length) => times(length, (card) => constant("u8", card));

/** The program with each draw replaced by the given rank. */
function withRanks(shuffling, ranks) {
  const file = shuffling.toJSON();
  const fixed = ({ op, type, draw }) => op === "random" && { op: "constant", type, value: ranks[draw] };
  return Program.fromJSON({ ...file, nodes: file.nodes.map((node) => fixed(node) || node) });
}

describe("in the clear", () => {
  test("the 120 codes of five draws give the 120 orders, of constants and of inputs", () => {
    const tens = [10, 20, 30, 40, 50];
    const counting = program({}, () => ({ order: shuffle(times(5, (card) => constant("i16", card - 2))) }));
    const given = program({ xs: "u8[5]" }, ({ xs }) => ({ order: shuffle(xs) }));
    expect(given.toJSON().nodes.flatMap(({ max }) => max ?? [])).toEqual(["4", "3", "2", "1", "0"]);
    for (let code = 0; code < 120; code++) {
      const ranks = [code % 5, Math.floor(code / 5) % 4, Math.floor(code / 20) % 3, Math.floor(code / 60), 0];
      const left = [0, 1, 2, 3, 4];
      const places = ranks.map((rank) => left.splice(rank, 1)[0]);
      expect(withRanks(counting, ranks).simulate({}).order).toEqual(places.map((place) => place - 2));
      expect(withRanks(given, ranks).simulate({ xs: tens }).order).toEqual(places.map((place) => tens[place]));
    }
  });

  test.each([0, 1, 256, 257])("a shuffle of %i values has each once", (length) => {
    const all = program({}, () => ({ xs: [...shuffle(times(length, (x) => constant("u16", x))), constant("u16", length)] }));
    expect(all.simulate({}).xs.sort((a, b) => a - b)).toEqual(times(length + 1, (x) => x));
  });

  test("simulate draws evenly, from a seeded stand-in for the generator", () => {
    let state = 1n;
    const next = () => (state = BigInt.asUintN(64, state * 6364136223846793005n + 1442695040888963407n)) >> 32n;
    const spy = vi.spyOn(crypto, "getRandomValues").mockImplementation((words) => words.map(() => (next() << 32n) | next()));
    onTestFinished(() => spy.mockRestore());
    const draws = program({}, () => ({ dice: times(6000, () => randomBelow("u8", 6)), signed: times(1000, () => random("i8")) }));
    const { dice, signed } = draws.simulate({});
    for (let face = 0; face < 6; face++) expect(Math.abs(dice.filter((die) => die === face).length - 1000)).toBeLessThan(120);
    expect(Math.abs(signed.filter((x) => x < 0).length - 500)).toBeLessThan(65);
  });

  test.each([
    [() => randomBelow("u8", 0), refusal("invalid-value", "at least 1", "bound")],
    [() => randomBelow("u8", 257), refusal("invalid-value", "wider", "bound")],
    [() => randomBelow("i8", 129), refusal("invalid-value", "wider", "bound")],
    [() => randomBelow("u8", 2.5), refusal("invalid-value", "fraction", "bound")],
    [() => randomBelow("u8", random("u8")), refusal("invalid-value", "number", "bound")],
    [() => randomBelow("bool", 2), refusal("invalid-program", "integer type")],
    [() => random("u8[2]"), refusal("invalid-program", "u8[2]")],
    [() => shuffle([1, 2]), refusal("invalid-program", "encrypted")],
    [() => shuffle([constant("u8", 0), constant("u16", 1)]), refusal("invalid-program", "mixes")],
    [() => shuffle(times(513, () => random("u8"))), refusal("too-large", "512")],
  ])("%s is refused", async (make, expected) => {
    expect(await failure(() => program({}, () => ({ x: make() })))).toMatchObject(expected);
  });

  test("a draw outside a program, and a file that has one draw twice, are refused", async () => {
    expect(await failure(() => random("u8"))).toMatchObject(refusal("invalid-program", "inside"));
    const file = program({}, () => ({ xs: [random("u8"), random("u8")] })).toJSON();
    file.nodes[1].draw = 0;
    expect(await failure(() => Program.fromJSON(file))).toMatchObject(refusal("invalid-program", "no other node"));
  });
});

describe("encrypted", async () => {
  // A draw depends only on the key and the seed, so fixing both fixes it.
  const client = await Client.import(fixture("secret.key"));
  const [server, local] = await Promise.all([client.connect(url), client.connect(localServer())]);
  const seed = new Uint8Array(32).fill(7);
  const wide = program({}, () => ({ x: random("u64"), y: random("u64") }));

  test("about half of 256 bools are true, and a bound of 1 gives 0", async () => {
    const degenerate = program({}, () => ({ bools: times(256, () => random("bool")), zero: randomBelow("u8", 1) }));
    const { bools, zero } = await server.run(degenerate, {}, { seed });
    // Seven standard deviations.
    expect(Math.abs(bools.filter(Boolean).length - 128)).toBeLessThan(56);
    expect(zero).toBe(0);
  });

  test("values are fresh, or with a seed the same on every server; one byte of it changes them", async () => {
    const seeded = await server.run(wide, {}, { seed });
    expect(await local.run(wide, {}, { seed: seed.buffer })).toEqual(seeded);
    expect(await client.decrypt(await server.evaluate(wide, [], { seed }))).toEqual(seeded);
    const options = [{}, {}, { seed: seed.with(31, 6) }];
    const others = await Promise.all(options.flatMap((each) => [server.run(wide, {}, each), local.run(wide, {}, each)]));
    expect(new Set([seeded, ...others].flatMap(Object.values)).size).toBe(2 * 6);
    const short = () => server.run(wide, {}, { seed: seed.subarray(1) });
    expect(await failure(short)).toMatchObject(refusal("invalid-value", "32 bytes, not 31", "seed"));
  });

  test("random values are fit for operations", async () => {
    const mixed = program({ xs: "u8[3]" }, ({ xs }) => {
      const [a, b, flag, index] = [random("u8"), randomBelow("u8", 100), random("bool"), randomBelow("u8", 3)];
      const results = [a.mul(b), a.sub(b), a.xor(b), a.div(b.add(1)), a.shl(b), flag.select(a, b), at(xs, index)];
      return { a, b, flag, index, results, less: a.lt(b) };
    });
    const { a, b, flag, index, results, less } = await server.run(mixed, { xs: [5, 6, 7] }, { seed });
    const plain = [a * b, a - b, a ^ b, Math.floor(a / (b + 1)), a << b % 8, flag ? a : b, 5 + index];
    expect([results, less, b < 100]).toEqual([plain.map((x) => x & 255), a < b, true]);
  });

  test("a hand is distinct cards, whose first ones need no more than their own draws; inputs are shuffled too", async () => {
    const deal = (count) => program({}, () => ({ hand: shuffle(deck(52)).slice(0, count) }));
    const { hand } = await server.run(deal(5), {}, { seed });
    expect(new Set(hand.filter((card) => card < 52)).size).toBe(5);
    expect((await server.run(deal(2), {}, { seed })).hand).toEqual(hand.slice(0, 2));
    const mix = program({ xs: "i8[4]" }, ({ xs }) => ({ xs: shuffle(xs) }));
    expect((await server.run(mix, { xs: [9, -1, 9, 4] })).xs.sort()).toEqual([-1, 4, 9, 9]);
  });
});
