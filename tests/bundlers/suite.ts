// Installs the packed tarball in a user's project, and runs one job in each of the project's modes.
import { renameSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { startServer } from "../../examples/start-server.mjs";
import { Consumer } from "../support/consumer";
import { freePort, HOST, start } from "../support/process";

const APPLICANTS = [
  { income: 52_000, debt: 9_000 },
  { income: 27_000, debt: 9_000 },
];
const TERMS = { a: -70, b: 9 };
const WIDE = (1n << 64n) - 59n;

const job = (url) => `
  import { Client, program } from "fheather";

  export async function onServer() {
    const client = await Client.create();
    const server = await client.connect("${url}");
    const loan = program({ income: "u32", debt: "u32" }, ({ income, debt }) => ({ approved: debt.mul(3).lt(income) }));
    const loans = [];
    for (const applicant of ${JSON.stringify(APPLICANTS)}) loans.push((await server.run(loan, applicant)).approved);
    const { wide } = await client.decrypt(await client.encrypt({ wide: "u64" }, { wide: ${WIDE}n }));
    return { loans, wide: String(wide) };
  }

  async function inPage() {
    // The package falls back to the page's thread in silence, which would hide a worker that the bundler broke.
    const workerEvents = new Set();
    globalThis.Worker = class extends Worker {
      constructor(...args) {
        super(...args);
        for (const type of ["message", "error"]) this.addEventListener(type, () => workerEvents.add(type));
      }
    };
    const { localServer } = await import("fheather/local");
    const local = await (await Client.create()).connect(localServer());
    const add = program({ a: "i8", b: "i8" }, ({ a, b }) => ({ sum: a.add(b) }));
    const { sum } = await local.run(add, ${JSON.stringify(TERMS)});
    return { ...(await onServer()), sum, workerEvents: [...workerEvents], crossOriginIsolated };
  }

  export async function showInTitle() {
    document.title = JSON.stringify(await inPage().catch((error) => error + " " + error.cause));
  }`;

const ON_SERVER = { loans: APPLICANTS.map(({ income, debt }) => debt * 3 < income), wide: `${WIDE}` };
const IN_PAGE = { ...ON_SERVER, sum: TERMS.a + TERMS.b, workerEvents: ["message"], crossOriginIsolated: false };

const WARNING = /warn|⚠|\(!\)/i;

function moveAway(project, folder) {
  const elsewhere = new Consumer();
  onTestFinished(() => elsewhere.remove());
  renameSync(project.path(folder), elsewhere.path(folder));
  return elsewhere.path(folder);
}

/** Declares the tests of a project from projects.ts. `browser` opens its page, if it has one. */
export function consumerSuite({ name, packages = [], files, modes, page, route }, browser) {
  describe(browser ? `${name} in ${browser.name}` : name, () => {
    let project, server;
    beforeAll(async () => {
      server = await startServer();
      project = new Consumer();
      for (const [path, text] of Object.entries({ ...files, "src/job.js": job(server.url) })) project.write(path, text);
      await project.install(...packages, ...(browser?.packages ?? []));
    });
    afterAll(async () => {
      project?.remove();
      await server?.stop();
    });

    test.each(Object.entries(modes))("%s", async (_, { build, tolerated = "", moved, serve }) => {
      // Next.js has no switch for its update check, so that goes to this test's own server, which refuses it.
      const variables = { NEXT_TELEMETRY_DISABLED: "1", npm_config_registry: server.url };
      if (build) {
        const builder = start(build, project.folder, variables);
        await builder.succeeded();
        expect.soft(builder.log().replaceAll(tolerated, "")).not.toMatch(WARNING);
      }
      const port = await freePort();
      const origin = `http://${HOST}:${port}`;
      const site = start(serve(port), moved ? moveAway(project, moved) : project.folder, variables);
      await site.answering(origin);

      if (page) expect(JSON.parse(await browser.titleOf(origin + page, project))).toEqual(IN_PAGE);
      if (route) expect(await (await fetch(origin + route)).json()).toEqual(ON_SERVER);
      expect(site.log()).not.toMatch(WARNING);
    });
  });
}
