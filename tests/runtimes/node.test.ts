// The packed package in Node.js, by import and by require, and what the packaging linters say of it.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { startServer } from "../../examples/start-server.mjs";
import { ROOT } from "../support/consumer";
import { ANSWERS, IMPORTS, installedProject, job, REQUIRES } from "./installed";

const project = await installedProject();
const { url, stop } = await startServer();
afterAll(stop);

/** Node.js before 20.19 cannot require an ES module, so the later ones must not either. */
const node = (file) => project.run(process.execPath, "--no-experimental-require-module", file);

test.each([
  ["import", "job.mjs", IMPORTS],
  ["require", "job.cjs", REQUIRES],
])("the main job runs by %s, and the process then ends", async (_, file, header) => {
  project.write(file, header + job(url));
  expect(await node(file)).toBe(ANSWERS);
});

test("import and require give the same classes, to both entries", async () => {
  project.write(
    "both.mjs",
    `import { createRequire } from "node:module";
     import * as imported from "fheather";
     const require = createRequire(import.meta.url);
     const required = require("fheather");
     console.log(Object.keys(required).every((name) => imported[name] === required[name]));
     const client = await imported.Client.create();
     const server = await client.connect(require("fheather/local").localServer());
     const same = required.program({ a: "u8" }, ({ a }) => ({ a }));
     const error = await server.evaluate(same, [await client.encrypt({ a: "i8" }, { a: 1 })]).catch((error) => error);
     console.log(error instanceof imported.FheatherError, error.code);`,
  );
  expect(await node("both.mjs")).toBe("true\ntrue invalid-value\n");
});

test("a CommonJS file and an ES module agree on its types", async () => {
  project.write("make.cts", `import { Client } from "fheather"; export const make = () => Client.create();`);
  project.write(
    "use.mts",
    `import type { Client } from "fheather";
     import { localServer } from "fheather/local";
     import { make } from "./make.cjs";
     const client: Client = await make();
     await client.connect(localServer());
     console.log(client.keyId.length);`,
  );
  await project.compile("use.mts");
  expect(await node("use.mjs")).toBe("32\n");
});

test("publint and Are the Types Wrong find no fault", async () => {
  const tarball = readdirSync(project.folder).find((name) => name.endsWith(".tgz"));
  const tool = (name, ...args) => project.run(join(ROOT, "node_modules/.bin", name), ...args);
  expect(await tool("publint", "run", "--strict", tarball)).toContain("All good");
  expect(await tool("attw", "--no-definitely-typed", tarball)).toContain("No problems found");
});
