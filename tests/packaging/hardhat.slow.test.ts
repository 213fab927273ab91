// The Hardhat project of docs/evm.md, from the packed tarball.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { Consumer, ROOT } from "../support/consumer";

const project = new Consumer();
afterAll(() => project.remove());

const docs = readFileSync(join(ROOT, "docs/evm.md"), "utf8");

/** Hardhat would download its compiler. This gives it the same one from the registry. */
const COMPILER = `
subtask(require("hardhat/builtin-tasks/task-names").TASK_COMPILE_SOLIDITY_GET_SOLC_BUILD, async ({ solcVersion }) => ({
  compilerPath: require.resolve("compiler/soljson.js"),
  isSolcJs: true,
  version: solcVersion,
  longVersion: solcVersion,
}));`;

test("the docs' project tests a token on the mock, and has the services' command", async () => {
  project.write("package.json", '{ "private": true }');
  const others = /^npm install PATH\/fheather\S+ (.*)/m.exec(docs)[1].split(" ");
  await project.install(...others, `compiler@npm:solc@${/version: "([\d.]+)"/.exec(docs)[1]}`);
  project.write("contracts/Token.sol", /```solidity\n([^`]*contract Token[^`]*)```/.exec(docs)[1]);
  for (const [, name, code] of docs.matchAll(/```js\n\/\/ (\S+)\n([^`]*)```/g)) {
    project.write(name, name.includes("config") ? code + COMPILER : code);
  }
  expect(await project.run("npx", "hardhat", "test")).toMatch(/mints a hidden amount[^]*1 passing/);
  expect(await project.run("npx", "fheather-evm", "--help")).toContain("key-holder FILE");
});
