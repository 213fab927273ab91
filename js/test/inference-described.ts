// Compiled, never run: examples.test.ts checks it against the package's declarations.
import { any, argmax, count, dot, groupBy, keyedTable, maxOf, mean, minOf, program, sort, sum, t, topK } from "fheather";
import type { Client, Server } from "fheather";

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
declare const client: Client;
declare const server: Server;

const members = { date: t.date(), category: t.enum(["food", "rent"]), amount: t.nullable(t.decimal({ places: 2, max: 5000 })), n: "u8" } as const;
const prices = keyedTable(new Map([["tea", 3]]), "u8");
const types = { rows: t.array(t.record(members), { max: 9 }), x: t.int({ max: 9 }), big: t.int({ max: 10n ** 20n }), name: t.text(8), id: t.key(), xs: t.array(t.int({ max: 9 }), 3) };

const p = program(types, ({ rows, x, big, name, id, xs }) => {
  const [row] = rows;
  // @ts-expect-error: there is no such name
  row.category.eq("fuel");
  // @ts-expect-error: it may be null
  row.amount.add(1);
  // @ts-expect-error: a fixed width is not exact
  x.add(row.n);
  // @ts-expect-error: a quotient needs its places
  x.div(3);
  // @ts-expect-error: a date is no number
  sum([row.date]);
  // @ts-expect-error: text is not compared with a number
  name.eq(x);
  // @ts-expect-error: a table takes a key
  prices.has(name);
  // @ts-expect-error: records need a key to be sorted by
  sort(rows);
  const amounts = rows.map(({ amount }) => amount);
  return {
    total: sum(amounts),
    mean: mean(amounts, { places: 2 }),
    wide: big.mul(x),
    third: x.div(3, { places: 2 }),
    ratio: x.div(x, { places: 2 }),
    score: dot(xs, [1, 2.5, 3]).add(count([any([x.gt(1)])])),
    most: maxOf(xs),
    at: argmax(xs),
    first: minOf(rows.map(({ date }) => date)),
    groups: groupBy(rows, (row) => row.category, (group) => ({ n: group.count(), least: group.min((row) => row.amount) })),
    top: topK(rows.map((row, id) => ({ id, amount: row.amount })), 3, { by: (row) => row.amount }),
    chosen: x.gt(1).select(row, { date: "2026-01-01", category: "rent", amount: null, n: 0 }),
    fee: x.gt(1).select(0, 4.99),
    lower: name.toLowerCase(),
    price: prices.get(id),
    checked: row.n.addChecked(1),
  };
});

type Row = { date: string; category: "food" | "rent"; amount: number | null; n: number };
const row = { date: new Date(0), category: "food", amount: "1.50", n: 1 } as const;
const values = { rows: [row], x: 1, big: 1n, name: "", id: 7, xs: [1, 2, 3] };
export const result = await server.run(p, values);
type Result = typeof result;
export const numbers: Same<Pick<Result, "total" | "third" | "score" | "most" | "at" | "fee">, Record<"total" | "third" | "score" | "most" | "at" | "fee", number>> = true;
export const nullable: Same<Pick<Result, "mean" | "ratio" | "price">, Record<"mean" | "ratio" | "price", number | null>> = true;
export const wide: Same<Result["wide"], number | bigint | string> = true;
export const texts: Same<[Result["first"], Result["lower"]], [string | null, string]> = true;
export const groups: Same<Result["groups"], { food: { n: number; least: number | null }; rent: { n: number; least: number | null } }> = true;
export const records: Same<[Result["top"], Result["chosen"], Result["checked"]], [{ id: number; amount: number | null }[], Row, { value: number; overflow: boolean }]> = true;

// @ts-expect-error: there is no such name
p.simulate({ ...values, rows: [{ ...row, category: "fuel" }] });
// @ts-expect-error: a member is missing
p.simulate({ ...values, rows: [{ date: "2026-01-01" }] });
// @ts-expect-error: an integer is not text
p.simulate({ ...values, x: "1" });
// @ts-expect-error: it is not nullable
p.simulate({ ...values, name: null });

const stored = await server.store(await client.encrypt(types, values));
export const read = await server.read(stored.rows);
export const readInferred: Same<typeof read, Row[]> = true;
export const decrypted: string = (await client.decrypt<typeof p.outputs>(await server.evaluate(p, stored))).lower;
const { most } = await server.run(p, { ...values, rows: [stored.rows, stored.rows] }, { keep: ["most"] });
await server.run(p, { ...values, x: most, xs: [most, most, stored.x] });
// @ts-expect-error: the handle is of text
await server.run(p, { ...values, x: stored.name });
for await (const listed of server.list()) {
  await server.run(p, { ...values, rows: [listed] });
  await server.delete(listed);
}
