// Text, dates, enums, nulls, records and keyed tables, simulated, against JavaScript's own; and what is refused.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { count, groupBy, keyedTable, maxOf, program, Program, sort, sum, t } from "fheather";
import { expect, test } from "vitest";
import { ROOT } from "../../tests/support/consumer";
import { failure, refusal } from "./failure";
import { seeded } from "./seeded";

test("text agrees with JavaScript's strings, against plain and encrypted text", () => {
  const { below, pick } = seeded(3);
  const text = (bytes) => {
    const made = Array.from({ length: below(bytes + 1) }, () =>
      pick(["a", "a", "b", "Z", "A", "@", "[", "\0", "é", "\ufeff", "🪶"]),
    ).join("");
    return Buffer.byteLength(made) <= bytes ? made : text(bytes);
  };
  const METHODS = ["eq", "ne", "lt", "ge", "startsWith", "endsWith", "includes"];
  const answers = (a, b) => {
    const order = Buffer.compare(Buffer.from(a), Buffer.from(b));
    return [a === b, a !== b, order < 0, order >= 0, a.startsWith(b), a.endsWith(b), a.includes(b)];
  };
  for (const [bytes, others] of [
    [1, 1],
    [4, 4],
    [6, 2],
    [2, 5],
    [40, 3],
    [34, 34],
  ]) {
    for (let round = 0; round < (bytes > 30 ? 3 : 15); round++) {
      const plain = text(Math.min(others, 5));
      const traced = program({ a: t.text(bytes), b: t.text(others) }, ({ a, b }) => ({
        encrypted: METHODS.map((name) => a[name](b)),
        plain: METHODS.map((name) => a[name](plain)),
        length: a.length,
        lower: a.toLowerCase(),
      }));
      for (let trial = 0; trial < 20; trial++) {
        const b = pick([plain, text(Math.min(others, 8))]);
        const a = pick(
          [b, text(Math.min(bytes, 9)), b + text(1), text(2) + b, "a".repeat(bytes - 1) + b, "a".repeat(bytes)].filter(
            (a) => Buffer.byteLength(a) <= bytes,
          ),
        );
        const lower = a.replace(/[A-Z]/g, (letter) => letter.toLowerCase());
        expect(traced.simulate({ a, b }), JSON.stringify([a, b, plain])).toEqual({
          encrypted: answers(a, b),
          plain: answers(a, plain),
          length: a.length,
          lower,
        });
      }
    }
  }
});

test("dates agree with Date, to the ends of the calendar", () => {
  const traced = program(
    { a: t.date(), b: t.date({ min: "2000-01-01", max: "2100-01-01" }), n: t.int({ min: -400, max: 400 }) },
    ({ a, b, n }) => ({
      moved: a.addDays(n),
      days: a.daysSince(b),
      order: [a.lt(b), a.eq("2024-02-29"), b.ge(new Date("2024-02-29"))],
    }),
  );
  for (const a of ["0001-01-01", "1969-12-31", "2024-02-29", "9999-12-31"]) {
    for (const [b, n] of [
      ["2000-01-01", -400],
      ["2024-02-29", 1],
      ["2100-01-01", 400],
    ]) {
      expect(traced.simulate({ a, b: new Date(b), n })).toEqual({
        moved: new Date(Date.parse(a) + n * 864e5).toISOString().split("T")[0],
        days: (Date.parse(a) - Date.parse(b)) / 864e5,
        order: [a < b, a === "2024-02-29", b >= "2024-02-29"],
      });
    }
  }
});

test("records, nulls and plain values are chosen between", () => {
  const person = t.record({
    name: t.text(5),
    kind: t.enum(["a", "it's"]),
    age: t.nullable(t.int({ min: 18, max: 99 })),
    tags: t.array("u8", 2),
  });
  const traced = program({ person, id: t.key(), flag: "bool" }, ({ person, id, flag }) => ({
    either: flag.select(person, { name: "nobody", kind: "a", age: null, tags: [0, 1] }),
    maybe: flag.select(person.name, null),
    word: flag.select("yes", "no"),
    ages: [person.age.orElse(0), person.age.orElse(18), person.age.orElse(100.5), person.age.orElse(flag.exact())],
    tests: [
      person.age.isNull(),
      person.kind.eq("it's"),
      person.kind.ne(person.kind),
      id.eq(42),
      id.ne("x".repeat(500)),
    ],
  }));
  const ann = { name: "Ann", kind: "it's", age: 40, tags: [7, 8] };
  expect(traced.simulate({ person: ann, id: "42", flag: true })).toEqual({
    either: ann,
    maybe: "Ann",
    word: "yes",
    ages: [40, 40, 40, 40],
    tests: [false, true, false, true, true],
  });
  expect(traced.simulate({ person: { ...ann, age: null }, id: "x".repeat(500), flag: false })).toEqual({
    either: { name: "nobody", kind: "a", age: null, tags: [0, 1] },
    maybe: null,
    word: "no",
    ages: [0, 18, 100.5, 0],
    tests: [true, true, false, false, false],
  });
});

test.each([0, 1, 7, 300, 10_000, 60_000])("a keyed table of %i entries agrees with a Map", (size) => {
  const map = new Map(
    Array.from({ length: size }, (_, at) => [at % 2 ? `user-${at}@example.com` : at, (at * 7) % 256]),
  );
  const table = keyedTable(map, "u8");
  const traced = program({ key: t.key() }, ({ key }) => ({ has: table.has(key), value: table.get(key) }));
  const present = [...map.keys()].filter((_, at) => at % Math.ceil(size / 400) === 0 || at === size - 1);
  for (const key of [...present, "", "user-0@example.com", 1, -1, 2n ** 300n]) {
    expect(traced.simulate({ key })).toEqual({ has: map.has(key), value: map.get(key) ?? null });
  }
});

test("a keyed table holds records, and text that is longer than one word", () => {
  const value = { note: "n".repeat(40), since: "2026-07-01", level: -3 };
  const table = keyedTable([["ann", value]], t.record({ note: t.text(40), since: t.date(), level: "i8" }));
  const traced = program({ key: t.key() }, ({ key }) => ({ value: table.get(key) }));
  expect(["ann", "Ann"].map((key) => traced.simulate({ key }).value)).toEqual([value, null]);
});

const row = t.record({
  date: t.date(),
  category: t.enum(["food", "rent"]),
  amount: t.decimal({ places: 2, max: 5000 }),
  note: t.text(4),
  n: t.int({ max: 9 }),
});
const good = { date: "2026-07-01", category: "food", amount: 1, note: "", n: 0 };
const total = program({ rows: t.array(row, { max: 5 }) }, ({ rows }) => ({
  total: sum(rows.map(({ amount }) => amount)),
}));

test.each([
  [{ amount: 5000.01 }, "amount", "0.00 to 5000.00"],
  [{ amount: -0.01 }, "amount", "out of range"],
  [{ amount: 0.1 + 0.2 }, "amount", "more than 2 places"],
  [{ amount: null }, "amount", "not null"],
  [{ amount: "1,5" }, "amount", "decimal"],
  [{ n: 1.5 }, "n", "integer"],
  [{ n: "1" }, "n", "not a string"],
  [{ category: "Food" }, "category", '"food", "rent"'],
  [{ date: "2026-02-29" }, "date", "no date that exists"],
  [{ date: "2026-7-1" }, "date", "2026-07-01"],
  [{ date: new Date("2026-07-01T12:00Z") }, "date", "midnight"],
  [{ note: "ééé" }, "note", "4 bytes"],
  [{ note: "\ud800" }, "note", "surrogate"],
  [{ extra: 1 }, "extra", "unknown"],
])("%o is refused with its path", async (change, member, cause) => {
  const error = await failure(() => total.simulate({ rows: [good, good, good, { ...good, ...change }] }));
  expect(error).toMatchObject(refusal("invalid-value", `rows[3].${member}`, "rows"));
  expect(error.message).toContain(cause);
});

test.each([
  [() => total.simulate({ rows: Array(6).fill(good) }), "at most 5"],
  [() => total.withLengths({ rows: 6 }), "at most 5"],
  [() => total.withLengths({ row: 1 }), "unknown"],
  [() => t.int({ min: 2, max: 1 }), "min"],
  [() => t.int({}), "max"],
  [() => t.int({ max: 1.5 }), "places"],
  [() => t.int({ max: 5, mni: 1 }), "unknown option"],
  [() => t.int({ max: 2n ** 256n }), "256 bits"],
  [() => t.decimal({ max: 1 }), "places"],
  [() => t.text(0), "bytes"],
  [() => t.enum(["a", "a"]), "distinct"],
  [() => t.record({ a: "u8,b:u8" }), "types"],
  [() => t.array(t.array("u8", { max: 2 }), 2), "open length"],
  [() => t.array("u8"), "length"],
  [() => keyedTable([["a", 1]]), "type"],
  [
    () =>
      keyedTable(
        [
          ["a", 1],
          ["a", 2],
        ],
        "u8",
      ),
    "repeats",
  ],
  [() => keyedTable([["a", 256]], "u8"), "entry 0"],
  [() => keyedTable([1.5]), "entry 0"],
])("%s is refused", async (action, cause) => {
  expect(await failure(action)).toMatchObject(refusal("invalid-value", cause));
});

test.each([
  (xs) => xs.filter((x) => x.gt(1)),
  (xs) => xs.map((x) => x.gt(1)).filter((bit) => bit),
  (xs) => xs.slice(1).find((x) => x.gt(1)),
  (xs) => xs.some((x) => x.gt(1)),
  (xs) => xs.map((x) => x.gt(1)).some(Boolean),
  (xs) => xs.includes(3),
  (xs) => xs.indexOf(xs[0].add(1)),
])("%s throws with advice", async (use) => {
  for (const type of ["u8[3]", t.array(t.int({ max: 9 }), 3)]) {
    expect(await failure(() => program({ xs: type }, ({ xs }) => ({ y: use(xs) })))).toMatchObject(
      refusal("invalid-program", "cannot see encrypted values"),
    );
  }
});

test("array methods that look only at positions still work", () => {
  const traced = program({ xs: "u8[3]" }, ({ xs }) => ({
    even: xs.filter((_, at) => at % 2 === 0),
    gaps: xs.map((x, at) => (at > 1 ? x : undefined)).filter((x) => x),
    none: xs.map((x) => x).filter((x) => x),
    last: xs[xs.indexOf(xs[2])],
    rest: xs.filter((x) => !xs.slice(0, 1).includes(x)),
  }));
  expect(traced.simulate({ xs: [4, 5, 6] })).toEqual({
    even: [4, 6],
    gaps: [6],
    none: [4, 5, 6],
    last: 6,
    rest: [5, 6],
  });
});

test.each([
  [({ xs }) => sum(Object.values(xs)), "withLengths"],
  [({ xs }) => sum(xs.map((x, _, whole) => x.add(whole.length))), "withLengths"],
  [({ xs }) => xs.map(() => undefined), "no side effect"],
  [({ xs }) => sort(xs, "descending"), "must be an object"],
  [({ xs }) => maxOf(xs, { by: (x) => x.neg() }), "takes only an array"],
  [({ xs }) => count(xs, (x) => x.gt(1)), "takes only an array"],
  [
    ({ xs, kind }) =>
      groupBy(
        xs,
        () => kind,
        (group) => group.count(),
        { where: () => undefined },
      ),
    "the result of where",
  ],
  [({ note }) => note.startsWith("a"), "orElse"],
  [({ xs, day }) => day.addDays(sum(xs).mul(1e9)), "years 1 to 9999"],
])("%s is refused in a file", (use, advice) => {
  const types = {
    xs: t.array(t.int({ max: 9 }), { max: 3 }),
    kind: t.enum(["a", "b"]),
    note: t.nullable(t.text(2)),
    day: t.date(),
  };
  expect(() => program(types, (inputs) => ({ y: use(inputs) })).toJSON()).toThrow(advice);
});

// The core's reader is held to the same file.
const corpus = readFileSync(join(ROOT, "tests/programs.tsv"), "utf8")
  .trimEnd()
  .split("\n")
  .map((line) => line.split("\t"));
test.each(corpus)("the corpus: %s, %s", async (verdict, _, text) => {
  const read = () => Program.fromJSON(JSON.parse(text));
  if (verdict === "accepted") expect(Program.fromJSON(read().toJSON()).inputs).toEqual(read().inputs);
  else expect((await failure(read)).code).toBe(verdict);
});
