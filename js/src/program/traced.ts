// The graph that tracing records, and the placeholders for its nodes.
import { FheatherError, quote } from "../error.js";
import { bitsOf, checkScalar, isScalarType, isWord, scalarNames, type NodeType } from "../values/scalars.js";
import { arity, elementType, lookupArgument, OPERATIONS, resultType, type Operation } from "./operations.js";
import { checkNodeCount, constantNode, type Node } from "./program-file.js";
import { Tables, tabulate } from "./tables.js";

export function refuse(problem: string, field?: string): FheatherError {
  return new FheatherError("invalid-program", problem, { field });
}

/** The methods of a fixed-width value that are no node of their own. They are written with exact numbers. */
export const COMPOSITES = [
  "select",
  "exact",
  "addChecked",
  "subChecked",
  "mulChecked",
  "countOnes",
  "leadingZeros",
  "trailingZeros",
] as const;

export type Composites = Record<(typeof COMPOSITES)[number], (self: Traced, ...args: unknown[]) => unknown>;

/** The nodes recorded so far. */
export class Graph {
  readonly nodes: Node[] = [];
  readonly tables = new Tables();
  /** How many random values have been drawn. */
  draws = 0;
  finished = false;
  /** The constants that words have used, by type and value. */
  readonly constants = new Map<string, Traced>();

  constructor(readonly composites: Composites) {}

  add(node: Node): number {
    checkNodeCount(this.nodes.length + 1);
    return this.nodes.push(node) - 1;
  }
}

/** The graph of the function that is being traced, which `constant` adds to. */
let current: Graph | undefined;

/** Runs `record` with `graph` as the one being traced. */
export function recording<T>(graph: Graph, record: () => T): T {
  const outer = current;
  current = graph;
  try {
    return record();
  } finally {
    graph.finished = true;
    current = outer;
  }
}

/** `name` is the function that asks. */
export function currentGraph(name = "an encrypted value"): Graph {
  if (current === undefined) throw refuse(`${name} works only inside a program's function; use it there`);
  return current;
}

/** What every encrypted value can do. Each kind says how it differs. */
export abstract class Hidden {
  [Symbol.toPrimitive](): never {
    throw refuse(
      "an encrypted value cannot be used with an operator such as + or <, nor as text: " +
        "write a.add(b) for a + b, a.lt(b) for a < b, at(xs, i) for xs[i], and condition.select(a, b) to choose",
    );
  }

  isNull(): Traced {
    return known("bool", 0n);
  }

  /** Whether a result can be null may depend on ranges and lengths, so one that cannot has this too. */
  orElse(): unknown {
    return this;
  }
}

/** The type of a plain shift amount. Any amount fits it after reduction modulo the operand's width. */
const AMOUNT = "u8";

/** The node of a plain operand of `op`, whose encrypted operand is of `type`. */
function plainOperand(op: Operation, type: NodeType, value: unknown): Node {
  const refusePlain = (problem: string): Error =>
    new FheatherError("invalid-value", `the plain operand of .${op}() ${problem}`);
  if (OPERATIONS[op].amount) {
    if ((typeof value === "number" || typeof value === "bigint") && value < 0) throw refusePlain("is negative");
    return constantNode(AMOUNT, checkScalar("u256", value, refusePlain) % BigInt(bitsOf(type)));
  }
  const integer = checkScalar(type, value, refusePlain);
  if (integer === 0n && (op === "div" || op === "rem")) throw refusePlain("is zero, which nothing divides by");
  return constantNode(type, integer);
}

/** The object behind the types of encrypted.ts, with one method for each entry of `OPERATIONS`. */
export class Traced extends Hidden {
  readonly #graph: Graph;
  readonly #type: NodeType;
  /** An input, a constant or a draw joins the graph at its first use, so those that a program ignores cost nothing. */
  #node: number | Node;

  static {
    for (const name of new Set([...Object.keys(OPERATIONS), ...COMPOSITES])) {
      Object.defineProperty(this.prototype, name, {
        value(this: Traced, ...args: unknown[]) {
          const composite = (this.#graph.composites as Record<string, Composites["exact"] | undefined>)[name];
          return composite ? composite(this, ...args) : this.apply(name as Operation, ...args);
        },
      });
    }
  }

  constructor(graph: Graph, type: NodeType, node: number | Node) {
    super();
    this.#graph = graph;
    this.#type = type;
    this.#node = node;
  }

  get type(): NodeType {
    return this.#type;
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
    return this.read(
      graph.tables.once(table, from + type, () => graph.tables.add(tabulate(table, from, type))),
      type,
    );
  }

  /** The entry of one of the program's tables. */
  read(table: number, type: NodeType): Traced {
    const graph = this.#graph;
    return new Traced(graph, type, graph.add({ op: "lookup", type, args: [Traced.nodeOf(this, graph)], table }));
  }

  static at(elements: readonly unknown[], index: Traced): Traced {
    const graph = index.#graph;
    const encrypted = [index, ...elements].filter((element) => element instanceof Traced);
    if (encrypted.length === 1) {
      throw refuse("at() needs one encrypted element, to know the type; make one with constant(), or use .lookup()");
    }
    const type = elementType(
      encrypted.map(({ type }) => type),
      refuse,
    );
    const args = [index, ...elements].map((element, place) => {
      if (element instanceof Traced) return Traced.nodeOf(element, graph);
      const refusePlain = (problem: string): Error =>
        new FheatherError("invalid-value", `element ${place - 1} of at() ${problem}`);
      return graph.add(constantNode(type, checkScalar(type, element, refusePlain)));
    });
    return new Traced(graph, type, graph.add({ op: "at", type, args }));
  }

  /** The node of an operation on this value. */
  apply(op: Operation, ...given: unknown[]): Traced {
    const graph = this.#graph;
    const rule = OPERATIONS[op];
    const expected = rule.gives === "named" ? 1 : arity(op) - 1;
    if (given.length !== expected) {
      throw refuse(`.${op}() takes ${expected} argument${expected === 1 ? "" : "s"}, not ${given.length}`);
    }
    const args = rule.gives === "named" ? [this] : [this, ...given];

    if (args.some((arg) => arg instanceof Hidden && !(arg instanceof Traced))) {
      throw refuse(`.${op}() mixes a ${this.#type} and another kind of value; cross over with .exact() or .as("u32")`);
    }

    // A plain operand takes the type of the encrypted one.
    const plainType = (rule.condition ? given : args).find((arg) => arg instanceof Traced)?.type;
    if (plainType === undefined) {
      throw refuse(`.${op}() needs one encrypted choice, to know the type; for 1 or 0, use condition.as("u8")`);
    }
    const types = args.map((arg) => (arg instanceof Traced ? arg.type : rule.amount ? AMOUNT : plainType));
    const type = (resultType(op, types, refuse) ?? given[0]) as NodeType;
    if (!isScalarType(type) && !isWord(type))
      throw refuse(`.${op}() takes one of ${scalarNames()}, not ${quote(type)}`);

    const nodes = args.map((arg) =>
      arg instanceof Traced ? Traced.nodeOf(arg, graph) : graph.add(plainOperand(op, plainType, arg)),
    );
    return new Traced(graph, type, graph.add({ op, type, args: nodes }));
  }
}

/** A constant whose value fits its type. Equal ones share a node. */
export function known(type: NodeType, value: bigint): Traced {
  const [graph, key] = [currentGraph(), `${type} ${value}`];
  const constant = graph.constants.get(key) ?? new Traced(graph, type, constantNode(type, value));
  graph.constants.set(key, constant);
  return constant;
}

/** A uniform value from 0 to `max`, or of the whole type. `name` is the function that asks. */
export function traceRandom(name: string, type: unknown, max?: bigint): Traced {
  const graph = currentGraph(`${name}()`);
  if (!isScalarType(type)) throw refuse(`${name}() takes one of ${scalarNames()}, not ${quote(type)}`);
  return new Traced(graph, type, { op: "random", type, draw: graph.draws++, max: max?.toString() });
}
