// The main job, once: `make demo`. The npm package makes keys and encrypts; the native server computes.
import { Client, program, t } from "fheather";
import { startServer } from "./start-server.mjs";

const money = t.int({ max: 10_000_000 });
const loan = program({ income: money, debt: money }, ({ income, debt }) => ({
  approved: debt.mul(3).lt(income),
}));
const applicant = { income: 52_000, debt: 9_000 };

async function timed(step) {
  const start = performance.now();
  const value = await step();
  return [value, performance.now() - start];
}

function row(label, bytes, milliseconds) {
  const size = bytes === undefined ? "" : `${bytes.toLocaleString("en-US")} bytes`;
  console.log(`  ${label.padEnd(44)}${size.padStart(18)}${milliseconds.toFixed(1).padStart(10)} ms`);
}

let keyBytes = 0;
function watchedFetch(url, init) {
  if (url.includes("/parts/")) keyBytes += init.body.size;
  return fetch(url, init);
}

const { url, stop } = await startServer();
try {
  console.log(`\nIs debt * 3 < income, for ${JSON.stringify(applicant)}? The server at ${url} sees neither.\n`);

  const [client, createTime] = await timed(() => Client.create());
  row("load WebAssembly, make the secret key", undefined, createTime);
  const server = await client.connect(url, { fetch: watchedFetch });

  const [upload, encryptTime] = await timed(() => client.encrypt(loan.inputs, applicant));
  row("encrypt the two inputs", upload.length, encryptTime);

  const [, keyTime] = await timed(() => server.prepare(loan));
  row("make and upload the server key (once)", keyBytes, keyTime);

  const [result, evaluateTime] = await timed(() => server.evaluate(loan, [upload]));
  row("expand that key (once), and evaluate", result.length, evaluateTime);

  const [{ approved }, decryptTime] = await timed(() => client.decrypt(result));
  row("decrypt the result", undefined, decryptTime);

  const expected = applicant.debt * 3 < applicant.income;
  console.log(`\napproved: ${approved} (in the clear: ${expected})`);
  if (approved !== expected) process.exitCode = 1;
} finally {
  await stop();
}
