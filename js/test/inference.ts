// Compiled, never run: examples.test.ts checks it against the package's declarations.
import { at, constant, dot, program, Program, sort, sum } from "fheather";
import type { Client, PublicServer, Server } from "fheather";

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
declare const client: Client;
declare const server: Server;

const p = program({ x: "u8", wide: "u64", xs: "u16[4]", flag: "bool" }, ({ x, wide, xs, flag }) => {
  // @ts-expect-error: the types are mixed
  x.add(wide);
  // @ts-expect-error: the choices are mixed
  flag.select(x, wide);
  // @ts-expect-error: one choice must be encrypted
  flag.select(1, 2);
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
  // @ts-expect-error: bools have no order
  sort(votes);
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
