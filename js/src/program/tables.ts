// Look-up tables: the order of their entries, their checks, and their deduplication within a program.
import { isList, isTypedArray } from "../arguments.js";
import { FheatherError, kindOf } from "../error.js";
import { SCALARS, wrap, type ScalarType } from "../values/types.js";
import { checkScalar } from "../values/values.js";

/** The same limit as in fheather-core. */
const MAX_TABLES = 256;

/** Entry `i` is the result for the bit pattern `i`, written as a constant's value is. */
export interface Table {
  type: ScalarType;
  values: (string | boolean)[];
}

/** A plain value as a program file holds it. */
export function literal(type: ScalarType, value: bigint): string | boolean {
  return type === "bool" ? value === 1n : value.toString();
}

/** How many entries a table has for values of `type`. */
export function tableSize(type: ScalarType): number {
  return 1 << SCALARS[type].bits;
}

export function checkTableCount(count: number): void {
  if (count > MAX_TABLES) {
    throw new FheatherError("too-large", `a program has at most ${MAX_TABLES} different tables; split it`);
  }
}

function refuse(problem: string): FheatherError {
  return new FheatherError("invalid-value", problem, { field: "table" });
}

/** The table of `.lookup(source, to)` on a value of the type `from`. */
function tabulate(source: unknown, from: ScalarType, to: ScalarType): Table {
  const length = tableSize(from);
  if (typeof source !== "function") {
    if (!isList(source) && !isTypedArray(source)) {
      throw refuse(`the table of .lookup() must be a function or an array, not ${kindOf(source)}`);
    }
    if (source.length !== length) {
      throw refuse(`the table of .lookup() on a ${from} must have ${length} entries, not ${source.length}`);
    }
  }
  const values = Array.from({ length }, (_, pattern) => {
    const isFunction = typeof source === "function";
    const key = isFunction ? Number(wrap(from, BigInt(pattern))) : pattern;
    const entry = isFunction ? (source as (value: number) => unknown)(key) : source[key];
    const refuseEntry = (problem: string): Error => refuse(`the entry for ${key} in the table of .lookup() ${problem}`);
    return literal(to, checkScalar(to, entry, refuseEntry));
  });
  return { type: to, values };
}

/** The tables of one program. */
export class Tables {
  readonly list: Table[] = [];
  readonly #byContents = new Map<string, number>();
  /** Caches the index of a table by its source (a function or an array), and then by its input and output types. */
  readonly #bySource = new Map<unknown, Record<string, number>>();

  /** The index of the table of `source`, which is read only at its first use with these types. */
  indexOf(source: unknown, from: ScalarType, to: ScalarType): number {
    const known = this.#bySource.get(source) ?? {};
    this.#bySource.set(source, known);
    return (known[from + to] ??= this.#add(tabulate(source, from, to)));
  }

  #add(table: Table): number {
    const contents = JSON.stringify(table);
    let index = this.#byContents.get(contents);
    if (index === undefined) {
      checkTableCount(this.list.length + 1);
      index = this.list.push(table) - 1;
      this.#byContents.set(contents, index);
    }
    return index;
  }
}
