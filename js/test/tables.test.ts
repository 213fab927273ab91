// `lookup` and `at`: in the clear, in the program file, and under real encryption.
import { at, Client, constant, program, Program } from "fheather";
import { localServer } from "fheather/local";
import { afterAll, describe, expect, test } from "vitest";
import { startServer } from "../../examples/start-server.mjs";
import { failure, refusal } from "./failure";

const scramble = (value) => (Math.imul(value + 1, 0x9e3779b1) ^ Math.imul(value * value, 0x85ebca6b)) >>> 0;
const byte = (value) => scramble(value) >>> 24;
const word = (value) => scramble(value) >>> 16;
const third = (value) => Math.trunc(value / 3) + 0;
const BYTES = Uint8Array.from({ length: 256 }, (_, index) => byte(index));

describe("in the clear", () => {
  test("a function gets the value, and an array is in the order of bit patterns", () => {
    const p = program({ x: "i8" }, ({ x }) => ({ a: x.lookup(third, "i64"), b: x.lookup(BYTES, "u8") }));
    const copy = Program.fromJSON(JSON.parse(JSON.stringify(p)));
    expect(copy.toJSON()).toEqual(p.toJSON());
    for (let x = -128; x < 128; x++) expect(copy.simulate({ x })).toEqual({ a: BigInt(third(x)), b: byte(x & 255) });
  });

  test("a function is tabulated once for each pair of types, and equal tables are stored once", () => {
    let calls = 0;
    const counted = (value) => (calls++, byte(value));
    const p = program({ xs: "u8[3]" }, ({ xs }) => ({
      ys: [...xs.map((x) => x.lookup(counted, "u8")), xs[0].lookup(BYTES, "u8"), xs[0].lookup([...BYTES], "u8")],
      wider: xs[0].lookup(counted, "u16"),
    }));
    expect(calls).toBe(512);
    expect(p.toJSON().tables.map(({ type }) => type)).toEqual(["u8", "u16"]);
    expect(program({ x: "u8" }, ({ x }) => ({ x })).toJSON()).not.toHaveProperty("tables");
  });

  test("an index past the end gives 0, however wide", () => {
    const p = program({ x: "i8", i: "u128" }, ({ x, i }) => ({ y: at([5, x], i), flag: at([true, x.lt(0)], i) }));
    const answers = [0, 1, 2, 2n ** 64n, 2n ** 128n - 1n].map((i) => Object.values(p.simulate({ x: -3, i })));
    expect(answers).toEqual([[5, true], [-3, true], ...Array(3).fill([0, false])]);
  });

  test.each([
    [({ x }) => x.lookup(BYTES.subarray(1), "u8"), refusal("invalid-value", "256 entries, not 255", "table")],
    [({ x }) => x.as("i16").lookup(BYTES, "u8"), refusal("invalid-value", "65536 entries", "table")],
    [({ s }) => s.lookup((value) => value, "u8"), refusal("invalid-value", "entry for -128", "table")],
    [({ x }) => x.lookup(Math.sqrt, "u8"), refusal("invalid-value", "fraction", "table")],
    [({ x }) => x.lookup(Array(256), "u8"), refusal("invalid-value", "entry for 0", "table")],
    [({ x }) => x.lookup({}, "u8"), refusal("invalid-value", "a function or an array", "table")],
    [({ x }) => x.lookup(byte), refusal("invalid-program", "result's type")],
    [({ x }) => x.as("u32").lookup(byte, "u8"), refusal("invalid-program", "8 or 16 bits")],
    [({ x }) => Array.from({ length: 257 }, (_, n) => x.lookup(() => n, "u16")), refusal("too-large", "256")],
    [({ x, s }) => at([x], s), refusal("invalid-program", "unsigned")],
    [({ x, s }) => at([x, s], x), refusal("invalid-program", "mixes u8 and i8")],
    [({ x }) => at([x], 0), refusal("invalid-program", "encrypted index")],
    [({ x }) => at([1, 2], x), refusal("invalid-program", "one encrypted element")],
    [({ x }) => at([x, 256], x), refusal("invalid-value", "element 1")],
    [({ x }) => at(x, [x]), refusal("invalid-program", "an array")],
  ])("misuse %# is refused", async (body, expected) => {
    expect(await failure(() => program({ x: "u8", s: "i8" }, (xs) => ({ y: body(xs) })))).toMatchObject(expected);
  });

  test.each([
    [(file) => file.tables[0].values.pop(), "table 0"],
    [(file) => (file.tables[0].values[7] = "256"), "entry 7"],
    [(file) => (file.tables[0].type = "u16"), "type u8"],
    [(file) => delete file.tables, '"table"'],
    [(file) => (file.nodes[2].args = [0]), "at least one element"],
  ])("faulty file %# is refused", async (spoil, message) => {
    const file = program({ x: "u8" }, ({ x }) => ({ y: at([x.lookup(byte, "u8")], x) })).toJSON();
    spoil(file);
    expect(await failure(() => Program.fromJSON(file))).toMatchObject(refusal("invalid-program", message));
  });
});

describe("under encryption", async () => {
  const { url, stop } = await startServer();
  afterAll(stop);
  const client = await Client.create();
  const server = await client.connect(url);
  const parts = async () => (await (await fetch(`${url}/v1/keys/${client.keyId}`)).json()).parts;

  async function run(types, body, values, options) {
    const traced = program(types, body);
    const answer = await server.run(traced, values, options);
    expect(answer).toEqual(traced.simulate(values));
    return answer;
  }

  test("the circuit part is uploaded when a table first needs it", async () => {
    await run({ x: "u8" }, ({ x }) => ({ y: x.add(1) }), { x: 1 });
    expect(await parts()).not.toContain("compact-circuit");
    const { y } = await run({ x: "u16" }, ({ x }) => ({ y: x.lookup(word, "u16") }), { x: 54_321 });
    expect(y).toBe(word(54_321));
    expect(await parts()).toContain("compact-circuit");
  });

  test.each([
    [0, -128, -32_768, "lwr"],
    [255, -1, 32_767, "seeded"],
    [101, 77, -12_345, "lwr"],
  ])("look-ups of %i, %i and %i are fit for arithmetic and for look-ups", async (x, s, w, mode) => {
    const body = ({ x, s, w }) => ({
      product: x.lookup(BYTES, "u8").mul(s.lookup(BYTES, "u8")),
      twice: x.add(3).lookup(byte, "u8").lookup(byte, "u8"),
      thirds: s.lookup(third, "i16").add(w.lookup(third, "i16")),
      chosen: w.lookup((value) => value % 7 === 0, "bool").select(x, 9),
      wide: s.lookup((value) => BigInt(value) << 40n, "i64"),
    });
    expect(await run({ x: "u8", s: "i8", w: "i16" }, body, { x, s, w }, { mode })).toEqual({
      product: (byte(x) * byte(s & 255)) % 256,
      twice: byte(byte((x + 3) % 256)),
      thirds: third(s) + third(w),
      chosen: w % 7 === 0 ? x : 9,
      wide: BigInt(s) << 40n,
    });
  });

  test("constants, and values that are partly constant, are looked up", async () => {
    const body = ({ x }) => ({
      bytes: [x.mul(0), x.sub(x), constant("u8", 200), x.and(3)].map((y) => y.lookup(byte, "u8")),
      words: [x.as("u16"), constant("u16", 999)].map((y) => y.lookup(word, "u16")),
      flat: x.lookup(() => 7, "u8"),
    });
    const expected = { bytes: [0, 0, 200, 2].map(byte), words: [42, 999].map(word), flat: 7 };
    expect(await run({ x: "u8" }, body, { x: 42 })).toEqual(expected);
  });

  test.each([0, 3, 5, 6, 258])("at index %i", async (i) => {
    const xs = [-7, 100, 0, -128, 55];
    const body = ({ xs, i }) => ({
      next: at([...xs, 99], i).add(1),
      negative: at([xs[0].lt(0), false, false, true], i),
      fixed: at(xs, constant("u8", 1)),
    });
    const expected = { next: ([...xs, 99][i] ?? 0) + 1, negative: i === 0 || i === 3, fixed: 100 };
    expect(await run({ xs: "i8[5]", i: "u16" }, body, { xs, i }, { mode: "seeded" })).toEqual(expected);
  });

  test("fheather/local gets the circuit part on demand too", async () => {
    const local = await client.connect(localServer());
    const p = program({ x: "u16" }, ({ x }) => ({ y: x.lookup(word, "u16").add(1) }));
    expect(await local.run(p, { x: 4242 }, { mode: "seeded" })).toEqual({ y: (word(4242) + 1) % 65_536 });
  });
});
