// Described types on the command line: JSON and CSV in, and the same bytes as JavaScript's.
import { join } from "node:path";
import { Client, program, t } from "fheather";
import { afterAll, expect, test } from "vitest";
import { BINARY } from "../../examples/start-server.mjs";
import { Consumer, ROOT } from "../../tests/support/consumer";

const project = new Consumer();
afterAll(() => project.remove());
const client = await Client.create();
project.write("secret.key", await client.export());

async function encrypt(types, name, content) {
  project.write("program.json", JSON.stringify(program(types, (inputs) => inputs)));
  project.write(name, content);
  await project.run(BINARY, "encrypt", "--key", "secret.key", "--program", "program.json", name, "-o", "upload");
  return client.decrypt(project.read("upload"));
}

test("JSON reads and prints every type as JavaScript does", async () => {
  const types = {
    numbers: t.record({
      n: t.int({ min: -5, max: 5 }),
      big: t.int({ max: 2n ** 200n }),
      long: t.decimal({ places: 18, min: -1, max: 1 }),
      fixed: "i64",
    }),
    others: t.record({ "a b": t.array(t.text(9), 2), day: t.date(), kind: t.enum(["x", 'it\'s "y"']), flag: "bool" }),
    open: t.array(t.nullable(t.decimal({ places: 2, min: -9, max: 9 })), { max: 9 }),
    none: t.array("u8", { max: 2 }),
  };
  const values = {
    numbers: { n: -5, big: 2n ** 200n, long: "-0.000000000000000001", fixed: -2n },
    others: { "a b": ['\ufeff"🪶\0', ""], day: "0001-01-01", kind: 'it\'s "y"', flag: true },
    open: [-0.05, null, 9],
    none: [],
  };
  const json = JSON.stringify(values, (_, value) => (typeof value === "bigint" ? String(value) : value));
  expect(await encrypt(types, "values.json", json)).toEqual(values);
  project.write("js.upload", await client.encrypt(types, values));
  expect(JSON.parse(await project.run(BINARY, "decrypt", "--key", "secret.key", "js.upload"))).toEqual(
    JSON.parse(json),
  );

  const rounding = { xs: t.array(t.decimal({ places: 2, min: -9, max: 9, round: true }), 6) };
  expect(await encrypt(rounding, "values.json", '{"xs": [1.005, "-1.005", 5e-3, 4e-3, 5e-9, 0.12e1]}')).toEqual({
    xs: [1.01, -1.01, 0.01, 0, 0, 1.2],
  });
});

test("a key has the same hash on both sides", async () => {
  const same = program({ keys: t.array(t.key(), 2) }, ({ keys }) => ({ same: [keys[0].eq("größe"), keys[1].eq(-12)] }));
  project.write("same.json", JSON.stringify(same));
  project.write("keys.json", '{"keys": ["größe", -12]}');
  const fheather = (line) => project.run(BINARY, ...line.split(" "));
  await fheather("keygen --out keys --parts packing,compute");
  await fheather("encrypt --key keys/secret.key --program same.json --mode seeded keys.json -o keys.fhe");
  await fheather("run --key keys/server.key --program same.json keys.fhe -o same.fhe");
  expect(JSON.parse(await fheather("decrypt --key keys/secret.key same.fhe"))).toEqual({ same: [true, true] });
});

const row = t.record({
  date: t.date(),
  category: t.enum(["food", "eating out"]),
  amount: t.nullable(t.decimal({ places: 2, min: -5000, max: 5000 })),
  note: t.text(20),
});
const types = { rows: t.array(row, { max: 3 }) };
const rows = [
  { date: "2026-01-02", category: "food", amount: 1234.5, note: 'a, b; "c"' },
  { date: "2026-12-31", category: "eating out", amount: null, note: "" },
  { date: "2026-07-01", category: "food", amount: -7, note: "größe" },
];
const HEADER = "date,category,amount,note\n";
const CLEAN = `${HEADER}2026-01-02,food,1234.50,"a, b; ""c"""\n2026-12-31,eating out,,\n2026-07-01,food,-7,größe\n`;

test.each([
  ["a clean file", CLEAN],
  ["a mark and CRLF", `\ufeff${CLEAN.replaceAll("\n", "\r\n")}`],
  ["UTF-16", Buffer.from(`\ufeff${CLEAN}`, "utf16le")],
  ["titles and empty rows", `Expenses, 2026\n\n,,,\n${CLEAN.replace("\n2026-07", "\n\n , , ,\n2026-07")}\n,,,\n`],
  [
    "semicolons and decimal commas",
    'sep=;\nDate;Category;Amount;Note\n02.01.2026;Food;1.234,50 €;"a, b; ""c"""\n31.12.2026;EATING OUT;;\n1.7.2026;food;−7,00;größe',
  ],
  [
    "an American spreadsheet",
    'Note,ID, AMOUNT ,Category,Date\n"a, b; ""c""",1,"$1,234.50",food,1/2/2026\n,2,N/A,Eating_Out,12/31/2026\ngröße,3,(7.00),food,"Jul 1, 2026"',
  ],
  [
    "tabs, with the day first",
    'date\tcategory\tamount\tnote\n02/01/2026\tfood\t1 234.5\ta, b; "c"\n31/12/2026 00:00:00\teating-out\tnull\t\n1 July 2026\tfood\t-7e0\tgröße\n',
  ],
])("CSV as %s gives the same values", async (_, content) => {
  expect(await encrypt(types, "rows.csv", content)).toEqual({ rows });
});

test.each([
  [`${HEADER}\n\n2026-02-30,food,1,`, "line 4: rows[0].date is no date that exists"],
  [`${HEADER}2026-01-01,food,1,"two\nlines"\n2026-01-01,fuel,1,`, "line 4: rows[1].category is an unknown name"],
  [`${HEADER}2026-01-01,food,1.234,`, "line 2: rows[0].amount has more than 2 places"],
  [`${HEADER}2026-01-01,food,5000.01,`, "line 2: rows[0].amount is out of range"],
  [`${HEADER}2026-01-01,food,1,50,x`, "line 2: the row has 5 cells"],
  [`${HEADER}2026-01-01,food`, "line 2: the row has 2 cells"],
  [`${HEADER}01/02/2026,food,1,`, 'line 2: the cell of "date" may have the day or the month first'],
  [`${HEADER}13/02/2026,food,1,\n02/13/2026,food,1,`, "line 3: rows[1].date"],
  [`${HEADER}1/31/26,food,1,`, "a year of four digits"],
  [
    "date;category;amount;note\n2026-01-01;food;1.234;",
    'line 2: the cell of "amount" may have a decimal mark or a thousands separator',
  ],
  [`${HEADER}2026111,food,1,`, "line 2: rows[0].date"],
  [`${HEADER}07.04.2026,food,1,\n7/31/2026,food,1,`, "line 3: rows[1].date"],
  [`${HEADER}2026-01-01,food,1,"27\n2026-01-02,food,1,\n`, "line 2: a cell opens a quote"],
  [`${HEADER}2026-01-01,food,1,"27\n2026-01-02,food,1,"32\n`, "line 2: a cell opens a quote"],
  ["date,category,note,amount,\n2026-01-01,food,,12,50", "line 2: the row has 5 cells"],
  ["date,category,sum,note\n", 'line 1: the header has no column "amount"'],
  ["date,category,amount,note,Amount\n", "twice"],
  ["", "no line is a header"],
  [`${CLEAN}2026-01-01,food,1,`, "4 rows"],
  [Buffer.from(CLEAN, "latin1"), "save it as UTF-8"],
])("CSV %j is refused: %s", async (content, cause) => {
  await expect(encrypt(types, "rows.csv", content)).rejects.toThrow(cause);
});

test("a file of one column writes a null as an empty quote", async () => {
  const column = { rows: t.array(t.record({ n: t.nullable("u8") }), { max: 9 }) };
  expect(await encrypt(column, "rows.csv", 'n\r\n1\r\n""\r\n3\r\n\r\n')).toEqual({
    rows: [{ n: 1 }, { n: null }, { n: 3 }],
  });
});

test("JSON is refused with the value's path", async () => {
  await expect(
    encrypt(types, "rows.json", JSON.stringify({ rows: [rows[0], { ...rows[0], amount: 1e4 }] })),
  ).rejects.toThrow('"rows[1].amount" is out of range');
});

test("the example answers questions about expenses", async () => {
  project.write(
    "few.csv",
    "Date,Category,Amount\n2026-01-05,rent,900\n2026-08-02,food,12.50\n2026-09-09,food,\n2026-11-20,food,30.25\n",
  );
  const output = await project.run(process.execPath, join(ROOT, "examples/expenses/main.mjs"), "few.csv");
  expect(output).toContain("spent in the year: 942.75");
  expect(output).toContain("food since July: 3 expenses, with a mean of 21.38");
  expect(output).toContain("the largest: 900 on 2026-01-05");
});
