// Exact numbers and checked widths, simulated, against fractions of bigints.
import { at, constant, dot, program, sum, t } from "fheather";
import { expect, test } from "vitest";
import { failure, refusal } from "./failure";
import { seeded } from "./seeded";

const fraction = (text) => {
  const [whole, places = ""] = String(text).split(".");
  return [BigInt(whole + places), 10n ** BigInt(places.length)];
};
const textOf = (units, places) => {
  const digits = String(units < 0n ? -units : units).padStart(places + 1, "0");
  return (
    (units < 0n ? "-" : "") + digits.slice(0, digits.length - places) + (places ? `.${digits.slice(-places)}` : "")
  );
};
const compare = ([a, b], [c, d]) => Math.sign(Number(a * d - c * b));
const abs = (n) => (n < 0n ? -n : n);
function rounded([n, d], places) {
  const scale = 10n ** BigInt(places);
  const [whole, rest] = [(abs(n) * scale) / abs(d), (abs(n) * scale) % abs(d)];
  return [(whole + BigInt(2n * rest >= abs(d))) * (n < 0n !== d < 0n ? -1n : 1n), scale];
}
/** The greatest r for which r − 1/2 is not above the root. */
function root([n, d], places) {
  const scale = 10n ** BigInt(places);
  let r = 0n;
  for (let bit = 1n << 140n; bit > 0n; bit >>= 1n)
    if ((2n * (r + bit) - 1n) ** 2n * d <= 4n * n * scale * scale) r += bit;
  return [r, scale];
}
const [lesser, greater] = [-1, 1].map((sign) => (a, b) => (compare(a, b) === sign ? a : b));
const plus = ([a, b], [c, d]) => [a * d + c * b, b * d];
const times = ([a, b], [c, d]) => [a * c, b * d];
const SEVEN = [7n, 1n];

/** Each operation, as a program has it and on fractions. `p` is a count of places. */
const OPERATIONS = [
  [(x, y) => x.add(y), plus],
  [(x, y) => x.sub(y), (x, [c, d]) => plus(x, [-c, d])],
  [(x, y) => x.mul(y), times],
  [(x) => x.mul(x), (x) => times(x, x)],
  [(x) => x.neg(), ([a, b]) => [-a, b]],
  [(x) => x.abs(), ([a, b]) => [abs(a), b]],
  [(x, y) => x.min(y), lesser],
  [(x, y) => x.max(y), greater],
  [(x) => x.clamp(-2.5, 40), (x) => lesser(greater(x, [-5n, 2n]), [40n, 1n])],
  [(x, _, p) => x.round(p), (x, _, p) => rounded(x, p)],
  [
    (x, y, places) => x.div(y, { places }).orElse(7),
    ([a, b], [c, d], p) => (c === 0n ? SEVEN : rounded([a * d, b * c], p)),
  ],
  [(x, _, places) => x.sqrt({ places }).orElse(7), (x, _, p) => (x[0] < 0n ? SEVEN : root(x, p))],
  [(x, y) => sum([x, x.lt(y), x]), (x, y) => plus(plus(x, x), [BigInt(compare(x, y) < 0), 1n])],
  [(x, y) => dot([x, x], [y, -1.5]), (x, y) => plus(times(x, y), times(x, [-3n, 2n]))],
  ...Object.entries({ eq: [0], ne: [-1, 1], lt: [-1], le: [-1, 0], gt: [1], ge: [0, 1] }).map(([name, signs]) => [
    (x, y) => x[name](y).select(x, -0.25),
    (x, y) => (signs.includes(compare(x, y)) ? x : [-1n, 4n]),
  ]),
];

test("random programs agree with fractions, at the ends of each range and between", () => {
  const { big, below, pick } = seeded(1);
  let refused = 0;
  for (let round = 0; round < 600; round++) {
    const ranges = [0, 1, 2].map(() => {
      const [span, places] = [big(1n << BigInt(pick([1, 2, 4, 7, 12, 30]))), pick([0, 0, 1, 2])];
      const min = pick([0n, 0n, -span, -span / 2n, big(1000n), -big(100_000n)]);
      return { min, span, places };
    });
    const steps = Array.from({ length: 5 }, (_, at) => ({
      operation: pick(OPERATIONS),
      x: below(3 + at),
      y: below(4) > 0 ? below(3 + at) : pick(["3", "-1", "0.5", "1.0525", "-12.8", "1000"]),
      places: below(4),
    }));
    const run = (side, values, plain) => {
      for (const { operation, x, y, places } of steps) {
        values.push(operation[side](values[x], typeof y === "string" ? plain(y) : values[y], places));
      }
      return values.slice(3);
    };
    const types = ranges.map(({ min, span, places }) =>
      t.decimal({ places, min: textOf(min, places), max: textOf(min + span, places) }),
    );
    let traced;
    try {
      traced = program({ ...types }, (inputs) => ({ ...run(0, Object.values(inputs), Number) }));
    } catch (error) {
      expect(error).toMatchObject(refusal("too-large", "round() or clamp()"));
      refused++;
      continue;
    }
    for (let trial = 0; trial < 12; trial++) {
      const texts = ranges.map(({ min, span, places }, at) =>
        textOf(min + (trial < 8 ? span * BigInt((trial >> at) & 1) : big(span + 1n)), places),
      );
      const expected = run(1, texts.map(fraction), fraction);
      const found = Object.values(traced.simulate({ ...texts })).map((value) =>
        /e/.test(String(value))
          ? value.toLocaleString("en", { maximumSignificantDigits: 15, useGrouping: false })
          : value,
      );
      expect(
        found.map((value, at) => compare(fraction(value), expected[at])),
        `round ${round}, ${texts}`,
      ).toEqual([0, 0, 0, 0, 0]);
    }
  }
  expect(refused).toBeLessThan(30);
});

test("the loan and the interest that wrapped at a fixed width are right", () => {
  const money = t.int({ max: 2_000_000_000 });
  const loan = program({ income: money, debt: money }, ({ income, debt }) => ({ approved: debt.mul(3).lt(income) }));
  expect(loan.simulate({ income: 52_000, debt: 1_431_655_766 })).toEqual({ approved: false });
  const interest = program({ sum: t.decimal({ places: 2, max: 1e6 }) }, ({ sum }) => ({
    due: sum.mul(0.0525).round(2),
  }));
  expect([interest.outputs.due, interest.simulate({ sum: 250_000 }).due]).toEqual(["decimal(0.00..52500.00)", 13_125]);
});

test("a number's JavaScript type follows its range", () => {
  const read = (type, x) => program({ x: type }, ({ x }) => ({ x })).simulate({ x }).x;
  expect(read(t.int({ max: 2 ** 53 - 1 }), 5n)).toBe(5);
  expect(read(t.int({ max: 2n ** 256n - 1n }), 2n ** 256n - 1n)).toBe(2n ** 256n - 1n);
  expect(read(t.decimal({ places: 2, max: "9999999999999.99" }), "9999999999999.99")).toBe(9999999999999.99);
  expect(read(t.decimal({ places: 2, max: 1e13 }), 0.1)).toBe("0.10");
  const rounding = t.decimal({ places: 2, min: -9, max: 9, round: true });
  expect([1.005, -1.005, 0.1 + 0.2, 1e-7, "-0.004"].map((x) => read(rounding, x))).toEqual([1.01, -1.01, 0.3, 0, 0]);
});

test("long chains of sums neither overflow the stack nor grow faster than their length", () => {
  const running = program({ xs: t.array(t.int({ min: -3, max: 9 }), 20_000) }, ({ xs }) => {
    const totals = [xs[0]];
    for (const x of xs.slice(1)) totals.push(totals.at(-1).add(x));
    return { last: totals.at(-1), ofAll: sum(totals), plain: xs.reduce((a, b) => a.add(b)) };
  });
  expect(running.toJSON().nodes.length).toBeLessThan(250_000);
  expect(running.simulate({ xs: Array(20_000).fill(2) })).toEqual({
    last: 40_000,
    ofAll: 20_000 * 20_001,
    plain: 40_000,
  });
});

test("tables, indices and casts take exact numbers", () => {
  const grade = t.enum(["fail", "pass"]);
  const read = program({ x: t.decimal({ places: 1, min: -2, max: 30 }), i: t.int({ min: 1, max: 2 }) }, ({ x, i }) => ({
    inferred: x.lookup((value) => Math.round(value * value) / 4),
    named: x.lookup(
      (value) => ({ grade: value < 5.5 ? "fail" : "pass", small: value < 0 ? -1 : null }),
      t.record({ grade, small: t.nullable("i8") }),
    ),
    listed: i.lookup([true, false]),
    element: at(
      [
        { a: 1, b: "x" },
        { a: x, b: "two" },
        { a: -7, b: "" },
      ],
      i,
    ),
    fixed: [x.round(0).as("i8"), x.round(0).add(2).as("u8").exact().sub(2).clamp(-9, 99).as("i8")],
    constant: constant(grade, "pass"),
  }));
  expect(read.simulate({ x: -1.6, i: 1 })).toEqual({
    inferred: 0.75,
    named: { grade: "fail", small: -1 },
    listed: true,
    element: { a: -1.6, b: "two" },
    fixed: [-2, -2],
    constant: "pass",
  });
  expect(read.simulate({ x: 30, i: 2 })).toMatchObject({
    inferred: 225,
    named: { grade: "pass", small: null },
    element: { a: -7, b: "" },
  });
});

test.each(["u8", "i8", "u32", "i64", "u128", "i128", "u256"])("checked operations and bit counts on %s", (type) => {
  const { big, pick } = seeded(2);
  const bits = Number(type.slice(1));
  const wrap = (n) => (type[0] === "i" ? BigInt.asIntN(bits, n) : BigInt.asUintN(bits, n));
  const traced = program({ a: type, b: type }, ({ a, b }) => ({
    checked: [a.addChecked(b), a.subChecked(b), a.mulChecked(b), a.mulChecked(3)],
    counts: [a.countOnes(), a.leadingZeros(), a.trailingZeros()],
    exact: a.exact(),
  }));
  const value = () =>
    wrap(
      pick([
        0n,
        -1n,
        1n,
        (1n << BigInt(bits - 1)) - big(2n),
        1n << big(BigInt(bits)),
        big(1n << big(BigInt(bits + 1))),
      ]),
    );
  for (let trial = 0; trial < 150; trial++) {
    const [a, b] = [value(), value()];
    const { checked, counts, exact } = traced.simulate({ a, b }, { overflow: "throw" });
    expect(checked.map(({ value, overflow }) => [BigInt(value), overflow])).toEqual(
      [a + b, a - b, a * b, a * 3n].map((n) => [wrap(n), wrap(n) !== n]),
    );
    const binary = BigInt.asUintN(bits, a).toString(2).padStart(bits, "0");
    expect([...counts, exact].map(BigInt)).toEqual(
      [binary.replaceAll("0", "").length, /^0*/.exec(binary)[0].length, /0*$/.exec(binary)[0].length, a].map(BigInt),
    );
  }
});

test("simulate names the first operation that wraps, if asked to", async () => {
  const loan = program({ income: "u32", debt: "u32" }, ({ income, debt }) => ({
    left: income.sub(debt.mul(3)).as("u16"),
  }));
  const strictly = (values) => loan.simulate(values, { overflow: "throw" });
  expect(strictly({ income: 52_000, debt: 9000 })).toEqual({ left: 25_000 });
  expect(await failure(() => strictly({ income: 1, debt: 1_431_655_766 }))).toMatchObject(
    refusal("invalid-value", ".mul() wraps at the width of u32"),
  );
  expect(await failure(() => strictly({ income: 1, debt: 1 }))).toMatchObject(refusal("invalid-value", ".sub() wraps"));
  expect(await failure(() => strictly({ income: 70_000, debt: 0 }))).toMatchObject(
    refusal("invalid-value", ".as() wraps"),
  );
  expect(loan.toJSON().version).toBe(1);
});

const WIDE = t.int({ max: 10n ** 50n });
test.each([
  [({ wide }) => wide.mul(wide), "too-large", "round() or clamp()"],
  [({ x }) => x.div(3), "invalid-value", "places"],
  [({ x }) => x.div(0, { places: 1 }), "invalid-value", "is zero"],
  [({ x }) => x.div(x, { places: 1 }).add(1), "invalid-program", ".orElse()"],
  [({ x }) => x.add(x.div(x, { places: 1 })), "invalid-program", ".orElse()"],
  [({ x, byte }) => x.add(byte), "invalid-program", ".exact()"],
  [({ x, byte }) => byte.add(x), "invalid-program", ".exact()"],
  [({ x }) => x.as("u8"), "invalid-program", "clamp()"],
  [({ x }) => x.add(NaN), "invalid-value", "finite"],
  [({ x }) => x.clamp(5, 1), "invalid-value", "lower bound"],
  [({ wide }) => wide.lookup(() => 0), "invalid-program", "65536"],
  [({ x }) => x.lookup(() => 300, "u8"), "invalid-value", "the entry for 0"],
  [({ x }) => at([1, 2], x), "invalid-program", "clamp(0, 1)"],
  [({ x }) => x + 1, "invalid-program", "a.add(b)"],
])("%s is refused", async (body, code, advice) => {
  const error = await failure(() =>
    program({ x: t.int({ max: 1000 }), wide: WIDE, byte: "u8" }, (inputs) => ({ y: body(inputs) })),
  );
  expect(error).toMatchObject(refusal(code, advice));
});
