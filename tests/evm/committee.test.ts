// A chain whose key is shared by four members, of whom one may cheat or be down. Each has its own server and processes.
import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { program, PublicKey } from "fheather";
import { encryptInputs, reveal, revealPublic } from "fheather/evm";
import { parseEventLogs, size, toBytes, zeroHash } from "viem";
import { generatePrivateKey, privateKeyToAccount, privateKeyToAddress } from "viem/accounts";
import { afterAll, expect, test, vi } from "vitest";
import { compile, startChain } from "../../examples/chain.mjs";
import { startCommittee } from "../../examples/start-committee.mjs";
import { KeptInputs } from "../../js/command/kept-inputs";
import { joinPieces } from "../../js/src/evm/pieces";

vi.mock("../../js/src/index.js", () => import("fheather"));

const compiled = compile(...["Token.sol", "Dice.sol"].map((name) => new URL(name, import.meta.url)));
const chain = await startChain();
afterAll(chain.stop);
const [, ann, bob] = chain.wallets;
const [ANN, BOB] = [ann.account.address, bob.account.address];
const signingKeys = Array.from({ length: 4 }, generatePrivateKey);
const executor = (await chain.deploy(compiled.FhevmExecutor, signingKeys.map(privateKeyToAddress), 2n)).address;
const settings = { node: chain.url, executor, confirmations: 0, pollMs: 50, requestsPerMinute: 10_000 };
const { urls, members, stop } = await startCommittee(settings, signingKeys);
afterAll(stop);

const network = { keyHolder: urls, executor };
const token = await chain.deploy(compiled.Token, executor);
const balanceOf = (account) =>
  chain.publicClient.readContract({ ...token, functionName: "confidentialBalanceOf", args: [account] });

/** A `fetch` for which some members are down. */
const without =
  (...down) =>
  (url, init) =>
    down.includes(urls.indexOf(url)) ? Promise.reject(new Error("down")) : fetch(url, init);

async function send(functionName, to, amount, options = {}) {
  const { handles, proof } = await encryptInputs(["u64"], [amount], {
    ...network,
    contract: token.address,
    sender: ANN,
    ...options,
  });
  expect(size(proof)).toBe(2 + 2 * 65);
  return chain.send(ann, token, functionName, to, handles[0], proof);
}

const MINTED = 0xfedc_ba98_7654_3210n;
await send("mint", ANN, MINTED);

test("a balance reaches only its owner, and no answer holds it", async () => {
  const [handle, answers] = [await balanceOf(ANN), []];
  async function spy(url, init) {
    const response = await fetch(url, init);
    answers.push(await response.clone().text());
    return response;
  }
  expect(await reveal([handle, zeroHash], { ...network, wallet: ann, fetch: spy })).toEqual([MINTED, 0n]);
  expect(answers.join()).not.toMatch(/fedcba98|pieces/);
  await expect(reveal([handle], { ...network, wallet: bob })).rejects.toMatchObject({ code: "unauthorized" });
  await expect(revealPublic(handle, network)).rejects.toMatchObject({ code: "unauthorized" });
});

test("an input that reached two members is fetched by the others, and two signatures disclose a transfer", async () => {
  // A majority agrees on the terms, but the input itself is kept from members 2 and 3.
  const partial = (url, init) => (init.body instanceof Blob ? without(2, 3) : fetch)(url, init);
  const { logs } = await send("confidentialTransfer", BOB, 300n, { fetch: partial });
  const [{ amount }] = parseEventLogs({ abi: token.abi, logs, eventName: "ConfidentialTransfer" }).map(
    ({ args }) => args,
  );
  expect(await reveal([await balanceOf(BOB)], { ...network, wallet: bob, fetch: without(0) })).toEqual([300n]);

  await chain.send(bob, token, "requestDiscloseEncryptedAmount", amount);
  const { value, signature } = await revealPublic(amount, network);
  await expect(
    chain.send(bob, token, "discloseEncryptedAmount", amount, value, signature.slice(0, 132)),
  ).rejects.toThrow("revert");
  await chain.send(bob, token, "discloseEncryptedAmount", amount, value, signature);
  expect(value).toBe(300n);
});

test("inputs of each type, which are cleaned values, and draws are revealed, with a member down", async () => {
  await members[3].stop();
  const keeper = await chain.deploy(compiled.Keeper, executor);
  const options = { ...network, contract: keeper.address, sender: ANN };
  const { handles, proof } = await encryptInputs(["bool", "address", "u8"], [true, BOB, 201], options);
  await chain.send(ann, keeper, "keep", ...handles, proof);
  expect(await reveal(handles, { ...network, wallet: ann })).toEqual([1n, BigInt(BOB), 201n]);

  const dice = await chain.deploy(compiled.Dice, executor);
  const { logs } = await chain.send(ann, dice, "deal", 0, 5);
  const cards = parseEventLogs({ abi: dice.abi, logs, eventName: "Kept" }).map(({ args }) => args.handle);
  expect((await reveal(cards, { ...network, wallet: ann })).sort()).toEqual([0n, 1n, 2n, 3n, 4n]);

  // The member that was down fetches the inputs when they are asked for.
  await members[3].restart();
  expect(await reveal(handles.slice(2), { ...network, wallet: ann, fetch: without(0) })).toEqual([201n]);
});

test("a member that lies to the page is outvoted or passed over, and too few members reveal nothing", async () => {
  const [handle, stranger] = [await balanceOf(ANN), privateKeyToAccount(generatePrivateKey())];
  const signature = await stranger.signMessage({ message: "a reveal" });
  for (const lie of [{ sealed: "0x1234" }, { signature }, { corrupt: 0 }, { seat: 0 }]) {
    async function lying(url, init) {
      const response = await fetch(url, init);
      const answer = await response.json();
      const isTold = url === urls[0] && Object.keys(lie).every((name) => name in answer);
      return Response.json(isTold ? { ...answer, ...lie } : answer, { status: response.status });
    }
    expect(await reveal([handle], { ...network, wallet: ann, fetch: lying })).toEqual([MINTED - 300n]);
  }
  const asAnn = { ...network, wallet: ann };
  const busy = { status: 503, headers: { "retry-after": "9999" } };
  const stalling = async (url, init) =>
    url === urls[0] && init.body.includes("quorum")
      ? Response.json({ code: "busy", detail: "wait" }, busy)
      : fetch(url, init);
  expect(await reveal([handle], { ...asAnn, fetch: stalling })).toEqual([MINTED - 300n]);
  await expect(reveal([handle], { ...asAnn, fetch: without(0, 1) })).rejects.toThrow(
    "2 of the committee's 4 members do not answer",
  );
  await expect(reveal([handle], { ...asAnn, keyHolder: urls[0] })).rejects.toThrow("the URLs of all members");
  await expect(reveal([handle], { ...asAnn, keyHolder: urls.slice(1) })).rejects.toThrow("every member");
});

test("a cheat that makes the others wait is passed over, and cannot cut short the wait for confirmations", async () => {
  const [handle, asAnn] = [await balanceOf(ANN), { ...network, wallet: ann }];
  const busy = (members, headers) =>
    Response.json({ code: "busy", detail: "wait", ...members }, { status: 503, headers });
  for (const cheat of urls) {
    const { seat } = await (await fetch(cheat, { method: "POST", body: '{"ask":"terms"}' })).json();
    let hasFailed = false;
    async function stalling(url, init) {
      if (!JSON.parse(init.body).quorum?.includes(seat)) return fetch(url, init);
      if (url !== cheat) return sleep(50).then(() => busy());
      if (hasFailed) return sleep(200).then(() => busy());
      hasFailed = true;
      return Response.json({ code: "internal", detail: "no" }, { status: 500 });
    }
    expect(await reveal([handle], { ...asAnn, fetch: stalling, retryMs: 30_000 })).toEqual([MINTED - 300n]);
  }

  const waits = [];
  const confirming = async (url, init) => {
    if (waits.length > 3 || !init.body.includes("quorum")) return fetch(url, init);
    return url === urls[0]
      ? busy()
      : sleep(50).then(() => busy({ waitingFor: "confirmation" }, { "retry-after": "1" }));
  };
  await reveal([handle], { ...asAnn, fetch: confirming, onWait: ({ waitingFor }) => waits.push(waitingFor) });
  expect(waits.slice(0, 4)).toEqual(Array(4).fill("confirmation"));
});

test("a member whose server has another result aborts each quorum that it is in", async () => {
  const [handle, asAnn] = [await balanceOf(ANN), { ...network, wallet: ann }];
  const { publicKey } = await (await fetch(urls[0], { method: "POST", body: '{"ask":"publicKey"}' })).json();
  const server = await (await PublicKey.import(toBytes(publicKey))).connect(members[0].server.url);
  const field = `h${handle.slice(2, 34)}`;
  const { fields } = (await server.list({ prefix: handle }).next()).value;
  const other = await server.evaluate(
    program({ x: "u64" }, ({ x }) => ({ [field]: x.not() })),
    { x: fields[field] },
  );
  await server.store(other, { name: handle, replace: true });
  await expect(reveal([handle], { ...asAnn, fetch: without(3) })).rejects.toMatchObject({ code: "corrupt" });
  // The page calls the others off as soon as one has aborted.
  await expect
    .poll(() => members.map((member) => member.log()).join(), { timeout: 20_000 })
    .toContain("has another ciphertext");
  expect(await reveal([handle], asAnn)).toEqual([MINTED - 300n]);
});

test("a frozen input is found, and one that nobody has is absent only if every member answers", async () => {
  const folder = fileURLToPath(new URL("../fixtures/format-2/committee/inputs/", import.meta.url));
  const among = (peers) => new KeptInputs(folder, { urls: peers, chainId: 31337, executor: `0x${"1".repeat(40)}` });
  const [[name], unknown] = [readdirSync(folder), `0x${"0".repeat(60)}`];
  await members[3].stop();
  expect(Buffer.from(await among(urls).find(name))).toEqual(readFileSync(folder + name));
  expect(await among(urls.slice(0, 3)).find(unknown)).toBeUndefined();
  await expect(among(urls).find(unknown)).rejects.toMatchObject({ code: "unreachable" });
});

test("the page notices a piece that is changed, withheld, made up or of another run", () => {
  const word = (value) => value.toString(16).padStart(16, "0");
  // Two windows, of 2 and 4 bits, whose sums are 1 and 13.
  const pieces = {
    1: word(7n << 60n) + word(1n << 63n),
    2: word(9n << 60n) + word(3n << 60n),
    4: word(1n << 62n) + word(2n << 60n),
  };
  const join = (change) =>
    joinPieces(
      [
        [2, 4],
        [1, 4],
        [1, 2],
      ].map((held, member) => {
        const own = Object.fromEntries(held.map((name) => [name, pieces[name]]));
        return toBytes(
          JSON.stringify({ run: "one", counts: [1, 2], widths: [2, 4], pieces: own, ...(member === 0 && change) }),
        );
      }),
      1,
    );
  expect(join({})).toEqual([1n, 13n]);
  for (const change of [
    { pieces: { 2: pieces[2], 4: pieces[1] } },
    { pieces: { 2: pieces[2] } },
    { pieces: { ...pieces, 8: pieces[1] } },
    { widths: [4, 2] },
    { run: "another" },
  ]) {
    expect(() => join(change)).toThrow("do not agree");
  }
});
