// Described types under real encryption: each operation, every mode, stored rows and registered programs.
import { renameSync, rmSync } from "node:fs";
import {
  all,
  any,
  argmax,
  argmin,
  Client,
  count,
  dot,
  groupBy,
  inspect,
  keyedTable,
  maxOf,
  mean,
  minOf,
} from "fheather";
import { program, PublicKey, sort, sum, t, topK, variance } from "fheather";
import { localServer } from "fheather/local";
import { afterAll, describe, expect, test } from "vitest";
import { startServer } from "../../examples/start-server.mjs";
import { Consumer } from "../../tests/support/consumer";
import { failure, refusal } from "./failure";

const members = {
  date: t.date(),
  category: t.enum(["food", "rent", "fun"]),
  amount: t.nullable(t.decimal({ places: 1, max: 25 })),
};
const ROWS = [
  { date: "2026-01-31", category: "rent", amount: 25 },
  { date: "2026-07-01", category: "food", amount: null },
  { date: "2026-08-15", category: "food", amount: 7.5 },
];
const spending = program({ rows: t.array(t.record(members), { max: 40 }) }, ({ rows }) => ({
  total: sum(rows.map(({ amount }) => amount)),
  dates: rows.map(({ date }) => date),
}));
const spent = (rows) => ({
  total: rows.reduce((total, { amount }) => total + amount, 0),
  dates: rows.map(({ date }) => date),
});

const folder = new Consumer();
folder.write("programs/spending.json", JSON.stringify(spending));
const { url, stop } = await startServer({ args: ["--programs", folder.path("programs")] });
afterAll(() => stop().then(() => folder.remove()));
const client = await Client.create();
const server = await client.connect(url);

const run = (types, body, values) => server.run(program(types, body), values, { faster: true });

test("exact numbers", async () => {
  const types = { x: t.decimal({ places: 1, min: -5, max: 5 }), y: t.int({ min: -3, max: 4 }), z: t.int({ max: 3 }) };
  const body = ({ x, y, z }) => ({
    arithmetic: [
      x.add(y),
      x.sub(y),
      x.mul(y),
      x.mul(x),
      x.mul(1.05),
      x.neg(),
      x.abs(),
      x.min(y),
      x.max(y),
      x.clamp(-1, 1),
      x.round(0),
    ],
    nullable: [x.div(y, { places: 1 }), x.div(z, { places: 1 }), y.sqrt({ places: 1 }), x.sqrt({ places: 0 })],
    order: [x.lt(y), x.le(-2.5), x.gt(y), x.ge(0), x.eq(-2.5), x.ne(y)],
    others: {
      chosen: x.lt(0).select(y, 0.5),
      table: x.lookup((value) => Math.round(value ** 3)),
      fixed: y.sub(9).as("i8"),
    },
  });
  expect(await run(types, body, { x: -2.5, y: 3, z: 0 })).toEqual({
    arithmetic: [0.5, -5.5, -7.5, 6.25, -2.625, 2.5, 2.5, -2.5, 3, -1, -3],
    nullable: [-0.8, null, 1.7, null],
    order: [true, true, false, false, true, true],
    others: { chosen: 3, table: -16, fixed: -6 },
  });
});

test("checked widths", async () => {
  const body = ({ a, b }) => ({
    checked: [a.addChecked(b), a.subChecked(b), a.mulChecked(b)],
    counts: [b.countOnes(), b.leadingZeros(), b.trailingZeros()],
    exact: a.exact().mul(3),
  });
  expect(await run({ a: "i8", b: "i8" }, body, { a: -100, b: 40 })).toEqual({
    checked: [
      { value: -60, overflow: false },
      { value: 116, overflow: true },
      { value: 96, overflow: true },
    ],
    counts: [2, 2, 3],
    exact: -300,
  });
});

test("text, dates, enums, nulls and records", async () => {
  const body = ({ a, b, row }) => ({
    text: [a.eq(b), a.ne("Aé"), a.lt(b), a.startsWith("A"), a.endsWith(b), a.includes("é"), a.includes(b)],
    length: a.length,
    lower: a.toLowerCase(),
    due: row.date.addDays(29),
    days: row.date.daysSince("2026-01-01"),
    tests: [row.date.lt("2026-02-01"), row.category.eq("rent"), row.amount.isNull()],
    chosen: row.amount.orElse(0).gt(30).select(row, { date: "2000-01-01", category: "fun", amount: null }),
  });
  expect(
    await run({ a: t.text(4), b: t.text(2), row: t.record(members) }, body, { a: "Aé", b: "é", row: ROWS[0] }),
  ).toEqual({
    text: [false, false, true, true, true, true, true],
    length: 2,
    lower: "aé",
    due: "2026-03-01",
    days: 30,
    tests: [true, true, false],
    chosen: { date: "2000-01-01", category: "fun", amount: null },
  });
});

test("collections", async () => {
  const body = ({ rows }) => {
    const amounts = rows.map(({ amount }) => amount);
    const food = rows.map(({ category }) => category.eq("food"));
    const amount = (row) => row.amount;
    return {
      bools: { any: any(food), all: all(food), count: count(food) },
      statistics: [mean(amounts, { places: 1 }), variance(amounts, { places: 1 }), minOf(amounts), maxOf(amounts)],
      places: [argmin(amounts), argmax(amounts)],
      dot: dot(amounts, [2, 1, -1]),
      sorted: sort(amounts),
      top: topK(rows, 1, { by: amount }),
      groups: groupBy(
        rows,
        (row) => row.category,
        (group) => [group.count(), group.sum(amount), group.max(amount)],
        { where: (row) => row.date.ge("2026-07-01") },
      ),
    };
  };
  expect(await run({ rows: t.array(t.record(members), { max: 9 }) }, body, { rows: ROWS })).toEqual({
    bools: { any: true, all: false, count: 2 },
    statistics: [16.3, 76.6, 7.5, 25],
    places: [2, 0],
    dot: 42.5,
    sorted: [7.5, 25, null],
    top: [ROWS[0]],
    groups: { food: [2, 7.5, 7.5], rent: [0, 0, null], fun: [0, 0, null] },
  });
});

test("a keyed table of 10,000", async () => {
  const table = keyedTable(
    Array.from({ length: 10_000 }, (_, at) => [`user-${at}`, at % 251]),
    "u8",
  );
  const body = ({ known, other }) => ({ value: table.get(known), has: table.has(other), same: known.eq(other) });
  expect(await run({ known: t.key(), other: t.key() }, body, { known: "user-9999", other: "user-10000" })).toEqual({
    value: 9999 % 251,
    has: false,
    same: false,
  });
});

test("an upload of any mode decrypts to what it was, with no program, and feeds one", async () => {
  const types = {
    level: t.int({ min: 1900, max: 1915 }),
    flags: t.array("bool", { max: 3 }),
    none: t.array(t.date(), { max: 3 }),
    last: t.nullable("i8"),
  };
  const values = { level: 1915, flags: [false, true], none: [], last: -7 };
  const echo = program(types, ({ level, flags, none, last }) => ({
    level,
    flags: flags.map((flag) => flag.not()),
    n: count(none.map((date) => date.ge("2000-01-01"))),
    last,
  }));
  folder.write("programs/echo.json", JSON.stringify(echo));
  const publicKey = await PublicKey.import(await client.publicKey());
  const uploads = await Promise.all([
    ...["lwr", "seeded", "aes"].map((mode) => client.encrypt(types, values, { mode })),
    publicKey.encrypt(types, values),
  ]);
  for (const upload of uploads) {
    expect(await client.decrypt(upload)).toEqual(values);
    expect((await inspect(upload)).types).toEqual({
      level: "int(1900..1915)",
      flags: "bool[2]",
      none: "date[..0]",
      last: "i8?",
    });
    expect(await client.decrypt(await server.evaluate(await server.program("echo"), [upload]))).toEqual({
      level: 1915,
      flags: [true, false],
      n: 0,
      last: -7,
    });
  }
  const sizeOf = async (length) =>
    (await client.encrypt({ xs: t.array(types.level, length) }, { xs: Array(length).fill(1900) })).length;
  expect((await sizeOf(3000)) - (await sizeOf(1000))).toBe(1000);
});

test("a registered program serves every length, and is replaced without a restart", async () => {
  const registered = await server.program("spending");
  expect(registered.inputs).toEqual(spending.inputs);
  for (const rows of [[], ROWS]) expect(await server.run(registered, { rows })).toEqual(spent(rows));
  expect(await failure(() => server.run(registered, { rows: Array(41).fill(ROWS[0]) }))).toMatchObject(
    refusal("invalid-value", "at most 40", "rows"),
  );

  const answer = async () => (await server.run(await server.program("limit"), { x: 5 })).y;
  for (const step of [1, 2]) {
    folder.write("next", JSON.stringify(program({ x: t.int({ max: 9 }) }, ({ x }) => ({ y: x.add(step) }))));
    renameSync(folder.path("next"), folder.path("programs/limit.json"));
    expect(await answer()).toBe(5 + step);
  }
  folder.write("programs/limit.json", '{"format": "fheather-');
  expect(await answer()).toBe(7);
  rmSync(folder.path("programs/limit.json"));
  expect(await failure(answer)).toMatchObject(refusal("not-found"));
});

describe.each([
  ["a server", url],
  ["a local server", localServer()],
])("on %s", async (_, target) => {
  const server = await client.connect(target);
  async function listed(prefix) {
    const rows = [];
    for await (const row of server.list({ prefix })) rows.push(row);
    return rows;
  }

  test("the rows of a list are an array of records, and are replaced and deleted whole", async () => {
    const start = Date.now();
    const store = async (name, row, replace = undefined) =>
      server.store(await client.encrypt(members, row), { name, replace });
    const stale = await store("e/0", ROWS[2]);
    await store("e/0", ROWS[1]);
    for (const [at, row] of ROWS.entries()) await store(`e/${at}`, row, true);
    const rows = await listed("e/");
    expect(rows.map(({ name, storedAt }) => [name, storedAt >= start && storedAt <= Date.now()])).toEqual([
      ["e/0", true],
      ["e/1", true],
      ["e/2", true],
    ]);
    expect(await failure(() => server.read(stale.date))).toMatchObject(refusal("not-found"));
    expect(await server.run(spending, { rows })).toEqual(spent(ROWS));

    await server.delete(rows[0]);
    await server.delete(rows[1].fields.amount);
    const [partial, whole] = await listed("e/");
    expect(await failure(() => server.run(spending, { rows: [whole, partial] }))).toMatchObject(
      refusal("invalid-value", "rows[1].amount", "rows"),
    );
    expect(await client.decrypt(await server.evaluate(spending, { rows: [] }))).toEqual(spent([]));
  });

  test("handles of records and of arrays are joined, and a kept result is the next input", async () => {
    const record = t.record(members);
    const { one, two } = await server.store(
      await client.encrypt({ one: record, two: t.array(record, 2) }, { one: ROWS[0], two: ROWS.slice(1) }),
    );
    const { total, dates } = await server.run(spending, { rows: [one, two] }, { keep: ["dates"] });
    expect([total, dates.type, await server.read(dates), await server.read(one)]).toEqual([
      32.5,
      "date[3]",
      spent(ROWS).dates,
      ROWS[0],
    ]);

    const money = t.int({ max: 15 });
    const deposit = program({ balance: money }, ({ balance }) => ({ balance: balance.add(6).clamp(0, 15) }));
    const { balance } = await server.run(deposit, { balance: 5 }, { keep: ["balance"] });
    expect(await server.run(deposit, { balance })).toEqual({ balance: 15 });
    const other = program({ balance: t.int({ min: 1, max: 16 }) }, ({ balance }) => ({ balance }));
    expect(await failure(() => server.run(other, { balance }))).toMatchObject(
      refusal("invalid-value", "int(0..15)", "balance"),
    );
  });
});

describe("rotations with lwr uploads", () => {
  const row = t.record({
    date: t.date(),
    category: t.enum(["a", "b", "c", "d", "e"]),
    amount: t.nullable(t.decimal({ places: 2, max: 4999.99 })),
  });
  const rows = t.array(row, 500);
  const amount = (row) => row.amount;
  const table = keyedTable(
    Array.from({ length: 10_000 }, (_, at) => [at, (at * 167) % 256]),
    "u8",
  );
  const summary = (group) => ({ n: group.count(), mean: group.mean(amount, { places: 2 }) });

  test.each([
    [
      "count and mean by category",
      45_000,
      { rows },
      ({ rows }) => groupBy(rows, (row) => row.category, summary, { where: (row) => row.date.ge("2026-07-01") }),
    ],
    ["variance", 70_000, { rows }, ({ rows }) => variance(rows.map(amount), { places: 2 })],
    [
      "the top 3",
      45_000,
      { rows },
      ({ rows }) =>
        topK(
          rows.map(({ amount }, id) => ({ id, amount })),
          3,
          { by: amount },
        ),
    ],
    ["has", 150, { key: t.key() }, ({ key }) => table.has(key)],
    ["get", 250, { key: t.key() }, ({ key }) => table.get(key)],
    ["includes", 1000, { text: t.text(64) }, ({ text }) => text.includes("password")],
  ])("%s takes at most %i", async (name, limit, types, body) => {
    const { rotations } = await server.plan(program(types, (inputs) => ({ answer: body(inputs) })));
    expect(rotations, name).toBeLessThanOrEqual(limit);
  });
});
