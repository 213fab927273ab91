import { Client, program } from "fheather";
import { afterAll, expect, test } from "vitest";
import { apply, logIn } from "../../examples/lender/applicant.mjs";
import { hashPassword } from "../../examples/lender/backend.mjs";
import { startLender } from "../../examples/lender/lender.mjs";
import { ROOT } from "../support/consumer";
import { start } from "../support/process";

const accounts = new Map([["bob", await hashPassword("correct horse")]]);
const { serverUrl, backendUrl, stop } = await startLender({ accounts, tokenSeconds: 4 });
afterAll(stop);

test("the example approves its applicant, who sees only the signature", async () => {
  const example = start([process.execPath, "examples/lender/main.mjs"], ROOT);
  await example.succeeded();
  expect(JSON.parse(/\{.*\}/.exec(example.log())[0])).toEqual({
    name: "loan",
    inputs: { income: "int(0..255)", debt: "int(0..255)", yearsEmployed: "int(0..255)", missedPayments: "int(0..255)" },
    outputs: { approved: "bool" },
  });
  expect(example.log()).toContain("approved: true");
});

test("an applicant one point short is declined, in a job that outlives its token", async () => {
  const tokens = [];
  async function slowNetwork(address, init) {
    const response = await fetch(address, init);
    if (!address.includes("/jobs/") || !response.ok || tokens.push(init.headers.authorization) > 1) return response;
    const status = async () => (await fetch(address, { headers: init.headers })).status;
    await expect.poll(status, { timeout: 120_000, interval: 200 }).toBe(401);
    return response;
  }
  const token = await logIn(backendUrl, "bob", "correct horse");
  // 3 * 52 - 5 * 9 + 8 * 6 - 40 = 119
  const answers = { income: 52, debt: 9, yearsEmployed: 6, missedPayments: 1 };
  expect((await apply(serverUrl, { token, fetch: slowNetwork }, answers)).approved).toBe(false);
  expect(tokens.lastIndexOf(tokens[0])).toBe(0);
  expect(tokens.length).toBeGreaterThan(1);
});

test("there is no way in without the password", async () => {
  await expect(logIn(backendUrl, "bob", "wrong")).rejects.toThrow("wrong user or password");
  await expect(logIn(backendUrl, "eve", "correct horse")).rejects.toThrow("wrong user or password");
  const minted = await fetch(`${backendUrl}/token`, { method: "POST", body: "session=guess" });
  expect(minted.status).toBe(401);
  await expect(apply(serverUrl, {}, {})).rejects.toMatchObject({ code: "unauthorized" });
});

test("a user prepares and evaluates the model, and may neither run another program nor store", async () => {
  const client = await Client.create();
  const server = await client.connect(serverUrl, { token: await logIn(backendUrl, "bob", "correct horse") });
  const loan = await server.program("loan");
  const answers = { income: 40, debt: 0, yearsEmployed: 0, missedPayments: 0 };
  const upload = await client.encrypt(loan.inputs, answers, { mode: "seeded" });
  await server.prepare(loan, { mode: "seeded" });
  const onProgress = ({ stage }) => expect(stage).toBe("evaluate");
  expect(await client.decrypt(await server.evaluate(loan, [upload], { onProgress }))).toEqual({ approved: true });

  const own = program({ x: "u8" }, ({ x }) => ({ x }));
  await expect(server.run(own, { x: 1 })).rejects.toMatchObject({ code: "unauthorized" });
  await expect(server.store(upload)).rejects.toMatchObject({ code: "unauthorized" });
});
