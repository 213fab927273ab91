import { constant, dot, program, Program, sort, sum } from "fheather";
import { describe, expect, test } from "vitest";
import { failure, refusal } from "./failure";

const loan = program({ income: "u32", debt: "u32" }, ({ income, debt }) => ({ approved: debt.mul(3).lt(income) }));

describe("tracing", () => {
  test("writes the program file", () => {
    expect(JSON.parse(JSON.stringify(loan))).toEqual({
      format: "fheather-program",
      version: 1,
      inputs: [
        { name: "income", type: "u32" },
        { name: "debt", type: "u32" },
      ],
      nodes: [
        { op: "input", type: "u32", field: 1, index: 0 },
        { op: "constant", type: "u32", value: "3" },
        { op: "mul", type: "u32", args: [0, 1] },
        { op: "input", type: "u32", field: 0, index: 0 },
        { op: "lt", type: "bool", args: [2, 3] },
      ],
      outputs: [{ name: "approved", type: "bool", nodes: [4] }],
    });
  });

  test("sees arrays as arrays, and records only the elements that it reads", () => {
    const ends = program({ xs: "u16[5000]" }, ({ xs }) => ({ ends: [xs[0], xs.at(-1), xs[0]] }));
    expect(ends.outputs).toEqual({ ends: "u16[3]" });
    expect(ends.toJSON().nodes.map(({ index }) => index)).toEqual([0, 4999]);
  });

  test("takes names such as __proto__ as plain data", () => {
    const types = JSON.parse('{ "__proto__": "u8", "constructor": "u8" }');
    const odd = program(types, (inputs) => ({ ["__proto__"]: inputs["__proto__"].add(inputs.constructor) }));
    expect(Object.entries(odd.inputs)).toEqual(Object.entries(types));
    expect(Object.entries(Program.fromJSON(odd.toJSON()).outputs)).toEqual([["__proto__", "u8"]]);
  });

  test("cannot be changed afterwards", () => {
    loan.toJSON().nodes.length = 0;
    expect(loan.toJSON().nodes).toHaveLength(5);
    expect(() => (loan.inputs.debt = "u8")).toThrow(TypeError);
  });

  test.each([
    ["x + 1", ({ x }) => x + 1, "invalid-program", "a.add(b)"],
    ["x < y", ({ x }) => x < x, "invalid-program", "a.lt(b)"],
    ["mixed types", ({ x, wide }) => x.add(wide), "invalid-program", '.as("u64")'],
    ["mixed choices", ({ x, wide, flag }) => flag.select(x, wide), "invalid-program", "mixes u8 and u64"],
    ["arithmetic on bools", ({ flag }) => flag.add(flag), "invalid-program", "needs integers"],
    ["an integer as condition", ({ x }) => x.select(x, x), "invalid-program", "needs a bool"],
    ["an unknown cast", ({ x }) => x.as("toString"), "invalid-program", '"toString"'],
    ["no operand", ({ x }) => x.add(), "invalid-program", "takes 1 argument"],
    ["a second operand", ({ x }) => x.add(x, x), "invalid-program", "takes 1 argument"],
    ["x + 256", ({ x }) => x.add(256), "invalid-value", "0 to 255"],
    ["x < 300", ({ x }) => x.lt(300), "invalid-value", "0 to 255"],
    ["a fraction", ({ x }) => x.mul(0.5), "invalid-value", "a fraction"],
    ["an unsafe number", ({ wide }) => wide.add(2 ** 53 + 2), "invalid-value", "pass a bigint"],
    ["a number for a bool", ({ flag }) => flag.eq(1), "invalid-value", "true or false"],
    ["a plain zero divisor", ({ x }) => x.div(0), "invalid-value", "is zero"],
    ["a plain zero modulus", ({ x }) => x.rem(0n), "invalid-value", "is zero"],
    ["a negative amount", ({ x }) => x.shl(-1), "invalid-value", "negative"],
    ["a signed amount", ({ x }) => x.shl(x.as("i8")), "invalid-program", "unsigned amount"],
    ["a shifted bool", ({ x, flag }) => flag.shl(x), "invalid-program", "needs integers"],
    ["a constant out of range", () => constant("i8", 128), "invalid-value", "-128 to 127"],
    ["a plain term", ({ x }) => sum([x, 1], "u8"), "invalid-program", "element 1"],
    ["too few weights", ({ x }) => dot([x, x], [1], "u8"), "invalid-program", "2 and 1"],
    ["a weight out of range", ({ x }) => dot([x], [-1], "u8"), "invalid-value", "0 to 255"],
    ["a mixed sort", ({ x, wide }) => sort([x, wide]), "invalid-program", "mixes u8 and u64"],
    ["a plain output", () => 7, "invalid-program", 'output "out"'],
    ["an empty output", () => [], "invalid-program", "empty array"],
    ["a mixed output", ({ x, flag }) => [x, flag], "invalid-program", "mixes u8 and bool"],
  ])("refuses %s", async (_, body, code, message) => {
    const make = () => program({ x: "u8", wide: "u64", flag: "bool" }, (inputs) => ({ out: body(inputs) }));
    expect(await failure(make)).toMatchObject(refusal(code, message));
  });

  test.each([
    ["no outputs", { x: "u8" }, () => ({}), "at least one output"],
    ["a bare output", { x: "u8" }, ({ x }) => x, "named outputs"],
    ["an async function", { x: "u8" }, async ({ x }) => ({ y: (await x).not() }), "async"],
    ["no function", { x: "u8" }, undefined, "needs a function"],
    ["an unknown type", { x: "u7" }, ({ x }) => ({ x }), '"u7"'],
    ["an empty array", { x: "u8[0]" }, ({ x }) => ({ x }), "at least one element"],
    ["a bad output name", { x: "u8" }, ({ x }) => ({ "a\nb": x }), "control character"],
  ])("refuses %s", async (_, types, body, message) => {
    expect(await failure(() => program(types, body))).toMatchObject(refusal("invalid-program", message));
  });

  test("refuses a value that leaked from another program", async () => {
    let leaked;
    program({ x: "u8" }, ({ x }) => ({ x: (leaked = x) }));
    const uses = [
      () => leaked.add(1),
      () => program({ y: "u8" }, ({ y }) => ({ z: y.add(leaked) })),
      () => program({ y: "u8" }, () => ({ z: leaked })),
      () => program({ x: "u8" }, ({ x }) => program({ y: "u8" }, ({ y }) => ({ z: x.add(y) }))),
    ];
    for (const use of uses) expect(await failure(use)).toMatchObject(refusal("invalid-program", "outside the program"));
  });

  test("refuses a constant outside a program", async () => {
    expect(await failure(() => constant("u8", 1))).toMatchObject(refusal("invalid-program", "inside a program"));
  });

  test("stops a loop that never ends", async () => {
    const endless = ({ x }) => {
      for (;;) x = x.not();
    };
    expect(await failure(() => program({ x: "u8" }, endless))).toMatchObject(refusal("too-large", "nodes"));
  });
});

describe("Program.fromJSON", () => {
  const changed = (change) => {
    const file = loan.toJSON();
    change(file);
    return file;
  };

  test.each([3, "3", "0x3"])("reads the constant %j", (value) => {
    expect(Program.fromJSON(changed((file) => (file.nodes[1].value = value))).toJSON()).toEqual(loan.toJSON());
  });

  test.each([
    ["another format", (file) => delete file.format, "not a program file"],
    ["a forward reference", (file) => (file.nodes[2].args = [0, 3]), "node 2"],
    ["a cycle", (file) => (file.nodes[2].args = [0, 2]), "node 2"],
    ["too few arguments", (file) => (file.nodes[2].args = [0]), "node 2"],
    ["an unknown operation", (file) => (file.nodes[2].op = "constructor"), "node 2: unknown operation"],
    ["mixed types", (file) => (file.nodes[1].type = "u8"), "node 2: mul mixes"],
    ["a false result type", (file) => (file.nodes[4].type = "u8"), "node 4"],
    ["a constant out of range", (file) => (file.nodes[1].value = "4294967296"), "node 1"],
    ["an empty constant", (file) => (file.nodes[1].value = ""), "node 1"],
    ["an input that is not there", (file) => (file.nodes[0].field = 2), "node 0"],
    ["an element that is not there", (file) => (file.nodes[0].index = 1), "node 0"],
    ["a null node", (file) => (file.nodes[0] = null), "entry 0"],
    ["a repeated name", (file) => (file.inputs[1].name = "income"), '"income"'],
    ["an output of another type", (file) => (file.outputs[0].nodes = [2]), '"approved"'],
    ["an output of another length", (file) => (file.outputs[0].nodes = [4, 4]), '"approved"'],
  ])("refuses %s", async (_, change, message) => {
    expect(await failure(() => Program.fromJSON(changed(change)))).toMatchObject(refusal("invalid-program", message));
  });

  test("refuses too many nodes, naming the first", async () => {
    const long = changed((file) => (file.nodes = Array(2 ** 20 + 1).fill(file.nodes[0])));
    expect(await failure(() => Program.fromJSON(long))).toMatchObject(refusal("too-large", `node ${2 ** 20}`));
  });

  test("refuses text, and a later version", async () => {
    expect(await failure(() => Program.fromJSON("{}"))).toMatchObject(refusal("invalid-program", "JSON.parse"));
    const later = changed((file) => (file.version = 3));
    expect(await failure(() => Program.fromJSON(later))).toMatchObject(refusal("unsupported-version", "version 3"));
  });
});
