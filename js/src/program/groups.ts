// Statistics for each name of an enum. Every row is added to every group, as a null where it does not belong.
import { checkRules, FUNCTION, optional } from "../arguments.js";
import { digitsOf } from "../values/scalars.js";
import { typeText, type Shape } from "../values/shape.js";
import { Nullable, shapeOf, Token, valueOf, wordsOf } from "./described.js";
import type { EncryptedEnum, EncryptedExact, EncryptedNullable, Places } from "./encrypted.js";
import { extreme, type Filled, type Sortable } from "./order.js";
import { filled, rowsOf } from "./rows.js";
import { meanOf, total, type Bool, type Numeric, type Total } from "./statistics.js";
import { known, refuse, Traced } from "./traced.js";
import { wordTable } from "./word-table.js";
import { cast, fourTo, joined, pick, slice, wordType } from "./words.js";

/**
 * The rows that have one name, in `groupBy`. Its functions skip nulls.
 *
 * @example
 * ```ts
 * import type { EncryptedExact, Group } from "fheather";
 *
 * const summary = (group: Group<{ amount: EncryptedExact }>) => ({ n: group.count(), most: group.max((row) => row.amount) });
 * ```
 */
export interface Group<Row> {
  /** How many rows it has. */
  count(): EncryptedExact;
  /** The sum, which is 0 where there is no value. */
  sum<V extends Numeric>(value: (row: Row) => V): EncryptedExact<Total<V>>;
  /** The mean, which is null where there is no value. */
  mean<V extends Numeric>(value: (row: Row) => V, options: Places): EncryptedExact<Total<V> | null>;
  /** The least value, or null. */
  min<V extends Sortable>(value: (row: Row) => V): EncryptedNullable<Filled<V>>;
  /** The greatest value, or null. */
  max<V extends Sortable>(value: (row: Row) => V): EncryptedNullable<Filled<V>>;
}

/** Up to so many names, a name and a condition are at most 16 values, and one bootstrap answers for all groups. */
const FEW_NAMES = 8;

/** Masking a top bit as a flag saves a few bootstraps for many nodes, which more rows than this cannot spare. */
const FEW_ROWS = 2048;

/** Remembers what a function gave for each argument. */
function once<T>(make: (word: Traced) => T): (word: Traced) => T {
  const made = new Map<Traced, T>();
  return (word) => made.get(word) ?? (made.set(word, make(word)).get(word) as T);
}

/** The function that gives, for a name's word and a condition, whether both hold for each group. */
function memberships(count: number): (name: Traced, condition: Traced) => Traced[] {
  const groups = Array.from({ length: count }, (_, group) => group);
  if (count > FEW_NAMES)
    return (name, condition) => groups.map((group) => name.apply("eq", group).apply("and", condition));
  const length = count > 4 ? 64 : 16;
  const read = wordTable(shapeOf([groups.map(() => true)]), length, (index, emit) => {
    for (const group of groups) emit(BigInt(index === 4 * group + 1), "bool");
  });
  return (name, condition) => read(joined([name, condition])[0] as Traced);
}

/**
 * A record with a member for each name of an enum, which holds what `summary` gives for the rows of that name. With
 * `where`, only the rows count for which that is true. The work grows with the rows times the names.
 *
 * @example
 * ```ts
 * import { groupBy, program, t } from "fheather";
 *
 * const row = t.record({ category: t.enum(["food", "rent"]), amount: t.int({ max: 5000 }) });
 * const report = program({ rows: t.array(row, { max: 1000 }) }, ({ rows }) => ({
 *   spent: groupBy(rows, (row) => row.category, (group) => group.sum((row) => row.amount)),
 * }));
 * const { spent } = report.simulate({ rows: [{ category: "food", amount: 12 }, { category: "food", amount: 30 }] });
 * console.log(spent.food, spent.rent); // 42 0
 * ```
 */
export function groupBy<Row, Name extends string, Summary>(
  rows: readonly Row[],
  key: (row: Row) => EncryptedEnum<Name> | EncryptedNullable<EncryptedEnum<Name>>,
  summary: (group: Group<Row>) => Summary,
  options: { readonly where?: (row: Row) => Bool } = {},
): Record<Name, Summary> {
  checkRules({ ...options, key, summary }, { key: FUNCTION, summary: FUNCTION, where: optional(FUNCTION) });
  const given = rowsOf(rows, "groupBy") as (readonly [Row, Traced])[];
  const keys = given.map(([row]) => key(row) as unknown);
  const lead = keys[0] instanceof Nullable ? keys[0].value : keys[0];
  if (!(lead instanceof Token) || lead.shape.kind !== "enum") {
    const found = keys.length > 0 ? `a ${typeText(shapeOf(keys))}` : "an empty array that is no input";
    throw refuse(`groupBy() needs each row's key to be a t.enum, not ${found}`);
  }
  const { names } = lead.shape;
  const both = (a: Traced, b: Traced): Traced =>
    Traced.plain(a) === 1n ? b : Traced.plain(b) === 1n ? a : a.apply("and", b);
  const membersOf = memberships(names.length);
  const placed = given.map(([row, present], index) => {
    const [wanted] = wordsOf(
      options.where ? filled(options.where(row), false) : true,
      shapeOf([true]),
      "the result of where",
    ) as [Traced];
    const own = keys[index];
    const [name] = wordsOf(own instanceof Nullable ? own.value : own, lead.shape) as [Traced];
    const condition = both(both(present, wanted), own instanceof Nullable ? own.present : known("bool", 1n));
    /** Whether the row is in each group, and `flag` is true. */
    const membersIf = once((flag: Traced) => membersOf(name, both(condition, flag)));
    return { row, membersIf };
  });
  const topBit = once((word: Traced) => slice(word, digitsOf(word.type) - 1, "bool"));

  const groupAt = (group: number): Group<Row> => {
    const column = (value: (row: Row) => unknown): unknown[] => {
      checkRules({ value }, { value: FUNCTION });
      return placed.map(({ row, membersIf }) => {
        const own = value(row);
        const shape = shapeOf([own, null]) as Shape & { kind: "nullable" };
        // A flag is masked for all groups at once. So is a number's top digit, if that has only one bit.
        const { inner } = shape;
        const hasTopBit =
          placed.length <= FEW_ROWS &&
          "min" in inner &&
          inner.digits > 1 &&
          2n * (inner.max - inner.min) < fourTo(inner.digits);
        const masked = (word: Traced): Traced => {
          if (word.type === "bool") return membersIf(word)[group] as Traced;
          const low = hasTopBit ? cast(word, wordType(inner.digits - 1)) : word;
          const chosen = pick(masked(known("bool", 1n)), low, known(low.type, 0n));
          return hasTopBit ? (joined([masked(topBit(word)), chosen])[0] as Traced) : chosen;
        };
        return valueOf(shape, wordsOf(own, shape).map(masked));
      });
    };
    return {
      count: () => total(placed.map(({ membersIf }) => membersIf(known("bool", 1n))[group])),
      sum: (value: (row: Row) => unknown) => total(column(value)),
      mean: (value: (row: Row) => unknown, places: unknown) => meanOf(column(value), places),
      min: (value: (row: Row) => unknown) => extreme(column(value), "min", false),
      max: (value: (row: Row) => unknown) => extreme(column(value), "max", true),
    } as never;
  };
  return Object.fromEntries(names.map((name, group) => [name, summary(groupAt(group))])) as Record<Name, Summary>;
}
