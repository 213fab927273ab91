// Tracing: calls a program's function once, on placeholders for its inputs, and records the operations that it applies.
import { isList, isRecord } from "../arguments.js";
import { FheatherError, kindOf, quote } from "../error.js";
import { isScalarType, MAX_ARRAY_LENGTH, scalarNames, SCALARS, type Field, type ScalarType } from "../values/types.js";
import { checkScalar } from "../values/values.js";
import { arity, elementType, lookupArgument, mixes, OPERATIONS, resultType, type Operation } from "./operations.js";
import { checkNodeCount, constantNode, type Node, type ProgramFile } from "./program-file.js";
import { Tables } from "./tables.js";

function refuse(problem: string, field?: string): FheatherError {
  return new FheatherError("invalid-program", problem, { field });
}

/** The nodes recorded so far. */
export class Graph {
  readonly nodes: Node[] = [];
  readonly tables = new Tables();
  /** How many random values have been drawn. */
  draws = 0;
  finished = false;

  add(node: Node): number {
    checkNodeCount(this.nodes.length + 1);
    return this.nodes.push(node) - 1;
  }
}

/** The graph of the function that is being traced, which `constant` adds to. */
let current: Graph | undefined;

/** The type of a plain shift amount. Any amount fits it after reduction modulo the operand's width. */
const AMOUNT = "u8";

/** The node of a plain operand of `op`, whose encrypted operand is of `type`. */
function plainOperand(op: Operation, type: ScalarType, value: unknown): Node {
  const refusePlain = (problem: string): Error =>
    new FheatherError("invalid-value", `the plain operand of .${op}() ${problem}`);
  if (OPERATIONS[op].amount) {
    if ((typeof value === "number" || typeof value === "bigint") && value < 0) throw refusePlain("is negative");
    return constantNode(AMOUNT, checkScalar("u256", value, refusePlain) % BigInt(SCALARS[type].bits));
  }
  const integer = checkScalar(type, value, refusePlain);
  if (integer === 0n && (op === "div" || op === "rem")) throw refusePlain("is zero, which nothing divides by");
  return constantNode(type, integer);
}

/** The object behind the types of encrypted.ts, with one method for each entry of `OPERATIONS`. */
export class Traced {
  readonly #graph: Graph;
  readonly #type: ScalarType;
  /** An input, a constant or a draw joins the graph at its first use, so those that a program ignores cost nothing. */
  #node: number | Node;

  static {
    for (const op of Object.keys(OPERATIONS) as Operation[]) {
      Object.defineProperty(this.prototype, op, {
        value(this: Traced, ...args: unknown[]) {
          return this.#apply(op, args);
        },
      });
    }
  }

  constructor(graph: Graph, type: ScalarType, node: number | Node) {
    this.#graph = graph;
    this.#type = type;
    this.#node = node;
  }

  get type(): ScalarType {
    return this.#type;
  }

  [Symbol.toPrimitive](): never {
    throw refuse(
      "an encrypted value cannot be used with an operator such as + or <, nor as text: " +
        "write a.add(b) for a + b, a.lt(b) for a < b, at(xs, i) for xs[i], and condition.select(a, b) to choose",
    );
  }

  static nodeOf(value: Traced, graph: Graph, field?: string): number {
    if (value.#graph !== graph || graph.finished) {
      throw refuse("an encrypted value is used outside the program that made it; pass it in as an input", field);
    }
    if (typeof value.#node !== "number") value.#node = graph.add(value.#node);
    return value.#node;
  }

  /** The value, if it is a constant. */
  static plain(value: Traced): bigint | undefined {
    const node = typeof value.#node === "number" ? value.#graph.nodes[value.#node] : value.#node;
    return node?.op === "constant" ? BigInt(node.value) : undefined;
  }

  lookup(table: unknown, type: unknown): Traced {
    const graph = this.#graph;
    const from = lookupArgument([this.#type], refuse);
    if (!isScalarType(type)) {
      throw refuse(`.lookup() takes the result's type after the table: one of ${scalarNames()}, not ${quote(type)}`);
    }
    const args = [Traced.nodeOf(this, graph)];
    const index = graph.tables.indexOf(table, from, type);
    return new Traced(graph, type, graph.add({ op: "lookup", type, args, table: index }));
  }

  static at(elements: readonly unknown[], index: Traced): Traced {
    const graph = index.#graph;
    const encrypted = [index, ...elements].filter((element) => element instanceof Traced);
    if (encrypted.length === 1) {
      throw refuse("at() needs one encrypted element, to know the type; make one with constant(), or use .lookup()");
    }
    const type = elementType(encrypted.map(({ type }) => type), refuse);
    const args = [index, ...elements].map((element, place) => {
      if (element instanceof Traced) return Traced.nodeOf(element, graph);
      const refusePlain = (problem: string): Error =>
        new FheatherError("invalid-value", `element ${place - 1} of at() ${problem}`);
      return graph.add(constantNode(type, checkScalar(type, element, refusePlain)));
    });
    return new Traced(graph, type, graph.add({ op: "at", type, args }));
  }

  #apply(op: Operation, given: unknown[]): Traced {
    const graph = this.#graph;
    const rule = OPERATIONS[op];
    const expected = rule.gives === "named" ? 1 : arity(op) - 1;
    if (given.length !== expected) {
      throw refuse(`.${op}() takes ${expected} argument${expected === 1 ? "" : "s"}, not ${given.length}`);
    }
    const args = rule.gives === "named" ? [this] : [this, ...given];

    // A plain operand takes the type of the encrypted one.
    const plainType = (rule.condition ? given : args).find((arg) => arg instanceof Traced)?.type;
    if (plainType === undefined) {
      throw refuse(`.${op}() needs one encrypted choice, to know the type; for 1 or 0, use condition.as("u8")`);
    }
    const types = args.map((arg) => (arg instanceof Traced ? arg.type : rule.amount ? AMOUNT : plainType));
    const type = resultType(op, types, refuse) ?? given[0];
    if (!isScalarType(type)) throw refuse(`.${op}() takes one of ${scalarNames()}, not ${quote(type)}`);

    const nodes = args.map((arg) =>
      arg instanceof Traced ? Traced.nodeOf(arg, graph) : graph.add(plainOperand(op, plainType, arg)),
    );
    return new Traced(graph, type, graph.add({ op, type, args: nodes }));
  }
}

export function traceConstant(type: unknown, value: unknown): Traced {
  if (current === undefined) throw refuse("constant() works only inside a program's function; call it there");
  if (!isScalarType(type)) throw refuse(`constant() takes one of ${scalarNames()}, not ${quote(type)}`);
  const refusePlain = (problem: string): Error => new FheatherError("invalid-value", `the constant ${problem}`);
  return new Traced(current, type, constantNode(type, checkScalar(type, value, refusePlain)));
}

/** A uniform value from 0 to `max`, or of the whole type. `name` is the function that asks. */
export function traceRandom(name: string, type: unknown, max?: bigint): Traced {
  if (current === undefined) throw refuse(`${name}() works only inside a program's function; call it there`);
  if (!isScalarType(type)) throw refuse(`${name}() takes one of ${scalarNames()}, not ${quote(type)}`);
  return new Traced(current, type, { op: "random", type, draw: current.draws++, max: max?.toString() });
}

function standIns(graph: Graph, inputs: readonly Field[]): Record<string, Traced | Traced[]> {
  if (inputs.reduce((sum, { length = 1 }) => sum + length, 0) > MAX_ARRAY_LENGTH) {
    throw new FheatherError("too-large", `the inputs have more than ${MAX_ARRAY_LENGTH} elements; split the program`);
  }
  return Object.fromEntries(
    inputs.map(({ name, scalar: type, length }, field) => {
      const element = (index: number): Traced => new Traced(graph, type, { op: "input", type, field, index });
      return [name, length === undefined ? element(0) : Array.from({ length }, (_, index) => element(index))];
    }),
  );
}

function recordOutput(graph: Graph, name: string, value: unknown): ProgramFile["outputs"][number] {
  const elements = Array.from(isList(value) ? value : [value], (element) => {
    if (element instanceof Traced) return element;
    throw refuse(`output ${quote(name)} must be an encrypted value or an array of them, not ${kindOf(element)}`, name);
  });
  const scalar = elements[0]?.type;
  if (scalar === undefined) throw refuse(`output ${quote(name)} is an empty array`, name);
  const other = elements.find(({ type }) => type !== scalar);
  if (other !== undefined) throw refuse(`output ${quote(name)} ${mixes(scalar, other.type)}`, name);
  const nodes = elements.map((element) => Traced.nodeOf(element, graph, name));
  return { name, type: isList(value) ? `${scalar}[${nodes.length}]` : scalar, nodes };
}

export function trace(inputs: readonly Field[], body: unknown): ProgramFile {
  if (typeof body !== "function") throw refuse(`a program needs a function after its types, not ${kindOf(body)}`);
  const outer = current;
  const graph = new Graph();
  current = graph;
  try {
    const returned = (body as (inputs: unknown) => unknown)(standIns(graph, inputs));
    if (returned instanceof Promise) {
      // An async function goes on after this error, and fails on the finished graph. That second failure must not end
      // the process as an unhandled rejection.
      returned.catch(() => undefined);
      throw refuse("a program's function must not be async: await what it needs before calling program()");
    }
    if (returned instanceof Traced || !isRecord(returned)) {
      throw refuse("a program's function must return named outputs, as in ({ a, b }) => ({ sum: a.add(b) })");
    }
    const outputs = Object.entries(returned).map(([name, value]) => recordOutput(graph, name, value));
    return {
      format: "fheather-program",
      version: 1,
      inputs: inputs.map(({ name, type }) => ({ name, type })),
      tables: graph.tables.list,
      nodes: graph.nodes,
      outputs,
    };
  } finally {
    graph.finished = true;
    current = outer;
  }
}
