// The meaning of each operation, on plaintext integers.
import { parseField, SCALARS, wrap, type Outputs, type ScalarType, type Types } from "../values/types.js";
import { byteLength, checkNames, clearValue, encodeValue, readElement } from "../values/values.js";
import type { Operation } from "./operations.js";
import type { Node, ProgramFile } from "./program-file.js";

/** Computes an operation's result before it is wrapped to the node's `type`. Signed operands come with their sign. */
type Meaning = (a: bigint, b: bigint, c: bigint, type: ScalarType) => bigint | boolean;

function modWidth(amount: bigint, type: ScalarType): bigint {
  return BigInt.asUintN(8, amount) % BigInt(SCALARS[type].bits);
}

function rotateLeft(value: bigint, amount: bigint, type: ScalarType): bigint {
  const { bits } = SCALARS[type];
  const moved = BigInt.asUintN(bits, value) << modWidth(amount, type);
  return moved | (moved >> BigInt(bits));
}

const MEANINGS: Readonly<Record<Operation, Meaning>> = {
  add: (a, b) => a + b,
  sub: (a, b) => a - b,
  mul: (a, b) => a * b,
  div: (a, b) => (b === 0n ? -1n : a / b),
  rem: (a, b) => (b === 0n ? a : a % b),
  min: (a, b) => (a < b ? a : b),
  max: (a, b) => (a < b ? b : a),
  neg: (a) => -a,
  abs: (a) => (a < 0n ? -a : a),
  and: (a, b) => a & b,
  or: (a, b) => a | b,
  xor: (a, b) => a ^ b,
  not: (a) => ~a,
  shl: (a, b, _, type) => a << modWidth(b, type),
  shr: (a, b, _, type) => a >> modWidth(b, type),
  rotl: (a, b, _, type) => rotateLeft(a, b, type),
  rotr: (a, b, _, type) => rotateLeft(a, -b, type),
  eq: (a, b) => a === b,
  ne: (a, b) => a !== b,
  lt: (a, b) => a < b,
  le: (a, b) => a <= b,
  gt: (a, b) => a > b,
  ge: (a, b) => a >= b,
  select: (condition, a, b) => (condition === 0n ? b : a),
  as: (a, _, __, type) => (type === "bool" ? a !== 0n : a),
};

/** Draws 320 random bits. That is 64 more than the widest type, so reducing them by any bound has negligible bias. */
function draw(): bigint {
  return crypto.getRandomValues(new BigUint64Array(5)).reduce((bits, word) => (bits << 64n) | word);
}

/** Evaluates a checked program file. Values are checked as `encrypt` checks them. */
export function simulate(file: ProgramFile, values: unknown): Outputs<Types> {
  const fields = file.inputs.map(({ name, type }) => parseField(name, type, "internal"));
  checkNames(fields, values);
  const inputs = fields.map((field) => {
    const bytes = new Uint8Array(byteLength(field));
    encodeValue(field, values[field.name], bytes);
    return bytes;
  });

  const results: bigint[] = [];
  const at = (index = -1): bigint => results[index] ?? 0n;
  const evaluate = (node: Node): bigint | boolean | string => {
    if (node.op === "input") return readElement(node.type, inputs[node.field] as Uint8Array, node.index);
    if (node.op === "constant") return node.value;
    if (node.op === "random") return node.max === undefined ? draw() : draw() % (BigInt(node.max) + 1n);
    const [a, b, c] = node.args;
    // `at` counts a negative value from the table's end, which is where its two's-complement bit pattern lies.
    if (node.op === "lookup") return file.tables?.[node.table]?.values.at(Number(at(a))) ?? 0n;
    if (node.op === "at") return at(node.args[1 + Number(at(a))]);
    return MEANINGS[node.op](at(a), at(b), at(c), node.type);
  };
  for (const node of file.nodes) results.push(wrap(node.type, BigInt(evaluate(node))));

  return Object.fromEntries(
    file.outputs.map(({ name, type, nodes }) => [
      name,
      clearValue(parseField(name, type, "internal"), (index) => at(nodes[index])),
    ]),
  );
}
