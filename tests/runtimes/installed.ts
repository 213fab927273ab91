// A user's project with the packed tarball installed, and the job that each runtime must do with it.
import { afterAll } from "vitest";
import { Consumer } from "../support/consumer";

/** The project is removed when the file's tests have run. */
export async function installedProject() {
  const project = new Consumer();
  afterAll(() => project.remove());
  return project.install();
}

export const IMPORTS = `import { Client, program } from "fheather"; import { localServer } from "fheather/local";`;
export const REQUIRES = `const { Client, program } = require("fheather"), { localServer } = require("fheather/local");`;

/** The main job on the server at `url`, then a job on a local server, whose client is left open. */
export function job(url) {
  return `(async () => {
    const client = await Client.create();
    const server = await client.connect("${url}");
    const loan = program({ income: "u32", debt: "u32" }, ({ income, debt }) => ({ approved: debt.mul(3).lt(income) }));
    const answers = [];
    for (const income of [52000, 27000]) answers.push((await server.run(loan, { income, debt: 9000 })).approved);
    const sum = program({ a: "i8", b: "i8" }, ({ a, b }) => ({ sum: a.add(b) }));
    answers.push((await (await client.connect(localServer())).run(sum, { a: -7, b: 49 })).sum);
    console.log(answers.join());
  })();`;
}

export const ANSWERS = `${[3 * 9000 < 52000, 3 * 9000 < 27000, -7 + 49].join()}\n`;
