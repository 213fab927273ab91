// The meaning of each operation, on plaintext integers.
import { FheatherError } from "../error.js";
import { decode } from "../values/codec.js";
import { parseField, withLength } from "../values/fields.js";
import { bitsOf, isWord, wrap, type NodeType } from "../values/scalars.js";
import { checkNames, wordReader } from "../values/values.js";
import type { Operation } from "./operations.js";
import type { Node, ProgramFile } from "./program-file.js";

/** Computes an operation's result before it is wrapped to the node's `type`. Signed operands come with their sign. */
type Meaning = (a: bigint, b: bigint, c: bigint, type: NodeType) => bigint | boolean;

function modWidth(amount: bigint, type: NodeType): bigint {
  return BigInt.asUintN(8, amount) % BigInt(bitsOf(type));
}

function rotateLeft(value: bigint, amount: bigint, type: NodeType): bigint {
  const bits = bitsOf(type);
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

/** The operations that can lose a value, and not just move its bits. */
const ARITHMETIC = ["add", "sub", "mul", "div", "neg", "abs", "as"];

/**
 * Evaluates a checked program file. Values are checked as `encrypt` checks them. If `isStrict`, it refuses to wrap at a
 * fixed width. Words may, since exact numbers are computed modulo their width on purpose.
 */
export function simulate(file: ProgramFile, values: unknown, isStrict: boolean): Record<string, unknown> {
  const fields = file.inputs.map(({ name, type }) => parseField(name, type, "internal"));
  checkNames(fields, values);
  const inputs = fields.map((field) => wordReader(field, values[field.name]));
  const lengthOf = (input = -1): number => (values[fields[input]?.name ?? ""] as unknown[]).length;

  const results: bigint[] = [];
  const at = (index = -1): bigint => results[index] ?? 0n;
  const evaluate = (node: Node): bigint | boolean | string => {
    if (node.op === "input") return inputs[node.field]?.(node.index) ?? 0n;
    if (node.op === "present") return node.index < lengthOf(node.field);
    if (node.op === "constant") return node.value;
    if (node.op === "random") return node.max === undefined ? draw() : draw() % (BigInt(node.max) + 1n);
    const [a = 0, b, c] = node.args;
    // `at` counts a negative value from the table's end, which is where its two's-complement bit pattern lies.
    if (node.op === "lookup") return file.tables?.[node.table]?.values.at(Number(at(a))) ?? 0n;
    if (node.op === "at") return at(node.args[1 + Number(at(a))]);
    const result = BigInt(MEANINGS[node.op](at(a), at(b), at(c), node.type));
    const isChecked = isStrict && ARITHMETIC.includes(node.op) && !isWord(node.type) && !isWord(file.nodes[a]?.type);
    if (isChecked && wrap(node.type, result) !== result) {
      const message = `.${node.op}() wraps at the width of ${node.type}, in node ${results.length}; use a wider type, or t.int`;
      throw new FheatherError("invalid-value", message);
    }
    return result;
  };
  for (const node of file.nodes) results.push(wrap(node.type, BigInt(evaluate(node))));

  return Object.fromEntries(
    file.outputs.map(({ name, type, nodes, lengthOf: input }) => {
      let field = parseField(name, type, "internal");
      if (input !== undefined && "length" in field.shape)
        field = withLength(field, Math.min(field.shape.length, lengthOf(input)));
      let index = 0;
      return [name, decode(field.shape, () => at(nodes[index++]))];
    }),
  );
}
