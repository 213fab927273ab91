// The functions on collections, simulated, against SQLite: traced for each length, and as one file for all lengths.
import {
  all,
  any,
  argmax,
  argmin,
  count,
  dot,
  groupBy,
  maxOf,
  mean,
  minOf,
  program,
  Program,
  sort,
  sum,
  t,
  topK,
  variance,
} from "fheather";
import initSqlJs from "sql.js";
import { expect, test } from "vitest";
import { failure, refusal } from "./failure";
import { seeded } from "./seeded";

const { Database } = await initSqlJs();
const SINCE = "2026-06-15";

function reportFor(names, min) {
  const row = t.record({
    date: t.date(),
    category: t.enum(names),
    amount: t.nullable(t.decimal({ places: 2, min, max: 50 })),
    n: "i8",
  });
  return program({ rows: t.array(row, { max: 24 }) }, ({ rows }) => {
    const amounts = rows.map(({ amount }) => amount);
    const recent = rows.map(({ date }) => date.ge(SINCE));
    const numbered = rows.map((row, id) => ({ ...row, id }));
    const amount = (row) => row.amount;
    return {
      whole: {
        any: any(recent),
        all: all(recent),
        count: count(recent),
        sum: sum(amounts),
        mean: mean(amounts, { places: 2 }),
        variance: variance(amounts, { places: 4 }),
        dot: dot(
          amounts,
          rows.map(({ n }) => n),
        ),
        wrapped: sum(
          rows.map(({ n }) => n),
          "i16",
        ),
        min: minOf(amounts),
        max: maxOf(amounts),
        first: minOf(rows.map(({ date }) => date)),
        low: minOf(rows.map(({ n }) => n)),
        argmin: argmin(amounts),
        argmax: argmax(amounts),
      },
      groups: groupBy(
        rows,
        (row) => row.category,
        (group) => ({
          n: group.count(),
          sum: group.sum(amount),
          mean: group.mean(amount, { places: 2 }),
          min: group.min(amount),
          last: group.max((row) => row.date),
        }),
        { where: (row) => row.date.ge(SINCE) },
      ),
      rising: sort(numbered, { by: amount }).map(({ id }) => id),
      falling: sort(numbered, { by: (row) => row.n, descending: true }).map(({ id }) => id),
      top: topK(numbered, 3, { by: amount }).map(({ id, amount }) => ({ id, amount })),
      dates: sort(rows.map(({ date }) => date)),
    };
  });
}

/** Amounts are whole cents there, so every answer is exact. */
function sqlite(names, rows) {
  const database = new Database();
  database.run("create table r (id, date, category, c, n)");
  rows.forEach(({ date, category, amount, n }, id) =>
    database.run("insert into r values (?, ?, ?, ?, ?)", [
      id,
      date,
      category,
      amount === null ? null : Math.round(amount * 100),
      n,
    ]),
  );
  const query = (sql) => {
    const [{ columns, values } = { values: [] }] = database.exec(sql);
    return values.map((row) => Object.fromEntries(columns.map((name, at) => [name, row[at] === 0 ? 0 : row[at]])));
  };
  const nearest = (n, d) => `(iif(${n} < 0, -1, 1) * ((2 * abs(${n}) + ${d}) / (2 * ${d})))`;
  const statistics = `coalesce(sum(c), 0) / 100.0 as sum, ${nearest("sum(c)", "count(c)")} / 100.0 as mean, min(c) / 100.0 as min`;
  const [whole] =
    query(`select count(*) filter (where date >= '${SINCE}') as count, ${statistics}, max(c) / 100.0 as max,
    ${nearest("count(c) * sum(c * c) - sum(c) * sum(c)", "count(c) * count(c)")} / 10000.0 as variance,
    coalesce(sum(c * n), 0) / 100.0 as dot, coalesce(sum(n), 0) as wrapped, min(date) as first, min(n) as low,
    (select id from r where c not null order by c, id) as argmin, (select id from r where c not null order by c desc, id) as argmax from r`);
  const ids = (order) => query(`select id from r order by ${order}, id`).map(({ id }) => id);
  const group = (name) =>
    query(
      `select count(*) as n, ${statistics}, max(date) as last from r where category = '${name}' and date >= '${SINCE}'`,
    )[0];
  return {
    whole: { ...whole, any: whole.count > 0, all: whole.count === rows.length },
    groups: Object.fromEntries(names.map((name) => [name, group(name)])),
    rising: ids("c nulls last"),
    falling: ids("n desc"),
    top: query("select id, c / 100.0 as amount from r order by c desc nulls last, id limit 3"),
    dates: query("select date from r order by date").map(({ date }) => date),
  };
}

test.each([
  [1, 0],
  [3, -20],
  [5, 0],
  [9, 10],
])("with %i categories and amounts from %i, a report agrees with SQLite", (categories, min) => {
  const { below, pick } = seeded(categories);
  const names = Array.from({ length: categories }, (_, at) => `c${at}`);
  const report = reportFor(names, min);
  const forAllLengths = Program.fromJSON(JSON.parse(JSON.stringify(report)));
  for (const length of [0, 1, 1, 2, 2, 3, 4, 5, 9, 17, 24]) {
    const rows = Array.from({ length }, () => ({
      date: pick(["0001-01-01", "2026-06-14", SINCE, "2026-12-31", "9999-12-31"]),
      category: pick(names),
      amount: pick([null, min, 50, 20.01, (100 * min + below(100 * (50 - min))) / 100]),
      n: pick([-128, -1, 0, 5, 127]),
    }));
    const expected = sqlite(names, rows);
    expect(report.simulate({ rows })).toEqual(expected);
    expect(forAllLengths.simulate({ rows })).toEqual(expected);
  }
});

test("a program that depends on the length in other ways runs, but has a file only for one length", async () => {
  const xs = t.array(t.int({ max: 9 }), { max: 100 });
  const last = program({ xs }, ({ xs }) => ({ last: xs[xs.length - 1] }));
  expect(last.simulate({ xs: [1, 2, 3] })).toEqual({ last: 3 });
  expect(await failure(() => JSON.stringify(last))).toMatchObject(refusal("invalid-program", "withLengths"));
  expect(last.withLengths({ xs: 2 }).toJSON().inputs).toEqual([{ name: "xs", type: "int(0..9)[2]" }]);
});

test("text and fixed widths are sorted, and the greatest of many are picked", () => {
  const words = ["pear", "", "Fig", "peach", "é", "pea"];
  const numbers = Array.from({ length: 40 }, (_, at) => ((at * 37) % 101) - 50);
  const traced = program({ words: t.array(t.text(5), 6), numbers: "i8[40]" }, ({ words, numbers }) => ({
    words: sort(words),
    few: topK(numbers, 2),
    many: topK(numbers, 30),
    all: topK(numbers, 99),
  }));
  const falling = numbers.toSorted((a, b) => b - a);
  expect(traced.simulate({ words, numbers })).toEqual({
    words: words.toSorted(),
    few: falling.slice(0, 2),
    many: falling.slice(0, 30),
    all: falling,
  });
});
