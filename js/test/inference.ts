// Compiled, never run: examples.test.ts checks it against the package's declarations.
import { at, constant, dot, program, Program, sort, sum } from "fheather";
import type { Client, Handle, PublicServer, Server } from "fheather";

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
declare const client: Client;
declare const server: Server;

const p = program({ x: "u8", wide: "u64", xs: "u16[4]", flag: "bool" }, ({ x, wide, xs, flag }) => {
  // @ts-expect-error: the types are mixed
  x.add(wide);
  // @ts-expect-error: the choices are mixed
  flag.select(x, wide);
  // @ts-expect-error: a bool has no arithmetic
  flag.add(flag);
  // @ts-expect-error: there is no such type
  x.as("u7");
  return {
    small: flag.select(0, x),
    big: flag.select(x.as("u64").mul(wide), 1n),
    flags: xs.map((element) => element.lt(5)),
    pair: [x, x.not()],
    either: flag.select(true, flag.not()),
  };
});

const values = { x: 1n, wide: 2, xs: new Uint16Array(4), flag: true };
export const result = await server.run(p, values);
export const inferred: Same<
  typeof result,
  { small: number; big: bigint; flags: boolean[]; pair: number[]; either: boolean }
> = true;

await server.evaluate(p, [await client.encrypt(p.inputs, values)]);
await server.run(Program.fromJSON(p.toJSON()), values);
// @ts-expect-error: a field is missing
await server.run(p, { x: 1 });
// @ts-expect-error: there is no such output
void result.absent;
// @ts-expect-error: an array is not a scalar
await server.run(p, { ...values, x: [1] });
// @ts-expect-error: the field is misspelt
await server.run(p, { ...values, flags: true });
// @ts-expect-error: a bool is not a number
await server.run(p, { ...values, flag: 1 });
// @ts-expect-error: the field is unknown
await client.encrypt({ a: "u8" }, { a: 1, b: 2 });
// @ts-expect-error: an output must be encrypted
program({ x: "u8" }, () => ({ y: 1 }));

const q = program({ xs: "i8[3]", by: "u64", votes: "bool[2]" }, ({ xs, by, votes }) => {
  const one = constant("i128", 1);
  // @ts-expect-error: an amount is unsigned
  one.shl(one);
  return { sorted: sort(xs), count: sum(votes, "u8"), dot: dot(xs, [1, 2, 3], "i64"), bit: one.shl(by).rotr(1) };
});
export const simulated = q.simulate({ xs: [1, 2, 3], by: 1, votes: [true, false] });
export const alsoInferred: Same<typeof simulated, { sorted: number[]; count: number; dot: bigint; bit: bigint }> = true;

const r = program({ x: "i8", i: "u32", xs: "u64[2]" }, ({ x, i, xs }) => {
  // @ts-expect-error: it is too wide for a table
  i.lookup(() => 0, "u8");
  // @ts-expect-error: the entries are not bools
  x.lookup((value) => value, "bool");
  // @ts-expect-error: an index is unsigned
  at(xs, x);
  const negative = x.lookup((value) => value < 0, "bool");
  return { byte: x.lookup(new Uint8Array(256), "u8"), wide: at([...xs, 5], i), flag: at([negative, true], i) };
});
export const lookedUp = r.simulate({ x: 1, i: 1, xs: [1, 2] });
export const tablesInferred: Same<typeof lookedUp, { byte: number; wide: bigint; flag: boolean }> = true;

declare const contributor: PublicServer;
// @ts-expect-error: it cannot decrypt
await contributor.run(p, values);
// @ts-expect-error: it cannot decrypt
void contributor.read;
// @ts-expect-error: it cannot make key parts
void contributor.prepare;

const stored = await contributor.store(await client.encrypt(p.inputs, values));
const pieces = await client.encrypt({ half: "u16[2]", one: "u16" }, { half: [1, 2], one: 3 });
const { half, one } = await server.store(pieces);
export const storedInferred: Same<typeof stored.xs, Handle<"u16[4]">> = true;
export const read = [await server.read(stored.wide), await server.read(half)] as const;
export const readInferred: Same<typeof read, readonly [bigint, number[]]> = true;

export const kept = await server.run(p, { ...values, x: stored.x, xs: [one, half, one] }, { keep: ["big", "either"] });
export const keptInferred: Same<
  typeof kept,
  { small: number; big: Handle<"u64">; flags: boolean[]; pair: number[]; either: Handle<"bool"> }
> = true;
await server.run(p, stored);
await contributor.evaluate(p, { ...stored, wide: kept.big, xs: [half, half] });
// @ts-expect-error: the handle is of a u64
await server.run(p, { ...values, x: stored.wide });
// @ts-expect-error: the handle is of a u64
await server.evaluate(p, { ...stored, x: kept.big });
// @ts-expect-error: the array is shorter
await server.run(p, { ...values, xs: half });
// @ts-expect-error: the elements are of another type
await server.run(p, { ...values, xs: [stored.x, stored.x, half] });
// @ts-expect-error: a list is not a scalar
await server.run(p, { ...values, x: [stored.x] });
// @ts-expect-error: evaluate takes no clear value
await server.evaluate(p, { ...stored, x: 1 });
// @ts-expect-error: there is no such output
await server.run(p, values, { keep: ["absent"] });

// What is known only at run time is checked then.
for await (const { fields } of server.list()) {
  await server.run(p, { ...values, x: fields.x!, xs: Object.values(fields) });
  await server.run(p, fields);
  await server.evaluate(p, fields);
}
const registered = await server.program("p");
await server.prepare(registered);
await server.evaluate(registered, stored);
await server.read((await server.run(registered, { ...values, x: stored.x }, { keep: ["big"] })).big);
export const expected = await server.run(await server.program<{ x: "u8" }, { y: "u64" }>("q"), { x: 1 });
export const expectedInferred: Same<typeof expected, { y: bigint }> = true;
