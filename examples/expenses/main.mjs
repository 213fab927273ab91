// Questions about a year of expenses that the server cannot read: `make build`, then
//
//   node examples/expenses/main.mjs [FILE.csv]
//
// The command line encrypts the CSV file, and the package runs the program on that upload. The sample is made up.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { Client, groupBy, program, sum, t, topK } from "fheather";
import { BINARY, startServer } from "../start-server.mjs";

const expense = t.record({
  date: t.date({ min: "2026-01-01", max: "2026-12-31" }),
  category: t.enum(["food", "rent", "travel", "health", "fun"]),
  amount: t.nullable(t.decimal({ places: 2, max: 4999.99 })),
});

const amount = (row) => row.amount;
const questions = program({ rows: t.array(expense, { max: 500 }) }, ({ rows }) => ({
  total: sum(rows.map(amount)),
  sinceJuly: groupBy(
    rows,
    (row) => row.category,
    (group) => ({ n: group.count(), mean: group.mean(amount, { places: 2 }) }),
    { where: (row) => row.date.ge("2026-07-01") },
  ),
  largest: topK(rows, 1, { by: amount }),
}));

/** Gives the upload of a CSV file, or ends with the command line's message. */
async function encryptTable(client, table) {
  const folder = mkdtempSync(join(tmpdir(), "fheather-expenses-"));
  try {
    writeFileSync(join(folder, "secret.key"), await client.export(), { mode: 0o600 });
    writeFileSync(join(folder, "questions.json"), JSON.stringify(questions));
    const args = ["encrypt", "--key", "secret.key", "--program", "questions.json", table, "-o", "upload.fhe"];
    execFileSync(BINARY, args, { cwd: folder, stdio: "inherit" });
    return readFileSync(join(folder, "upload.fhe"));
  } finally {
    rmSync(folder, { recursive: true });
  }
}

const client = await Client.create();
const table = resolve(process.argv[2] ?? fileURLToPath(new URL("2026.csv", import.meta.url)));
const upload = await encryptTable(client, table).catch((error) =>
  process.exit(error.status ?? (console.error(error.message), 1)),
);
console.log(`the upload has ${upload.length} bytes`);

const { url, stop } = await startServer();
try {
  const onProgress = ({ fraction }) => process.stderr.isTTY && process.stderr.write(`${Math.floor(100 * fraction)}%\r`);
  const server = await client.connect(url);
  const { total, sinceJuly, largest } = await client.decrypt(
    await server.evaluate(questions, [upload], { faster: true, onProgress }),
  );
  console.log(`spent in the year: ${total}`);
  for (const [category, { n, mean }] of Object.entries(sinceJuly)) {
    console.log(`${category} since July: ${n} expenses${mean === null ? "" : `, with a mean of ${mean}`}`);
  }
  for (const { amount, date } of largest) console.log(`the largest: ${amount} on ${date}`);
} finally {
  await stop();
}
