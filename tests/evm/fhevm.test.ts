// Contracts written for fhEVM. The mock and the real services pass the same tests.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { PublicKey } from "fheather";
import { encryptInputs, reveal, revealPublic, startMock } from "fheather/evm";
import { concat, parseEventLogs, slice, toHex, zeroHash } from "viem";
import { afterAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { compile, startChain } from "../../examples/chain.mjs";
import { Consumer, ROOT } from "../support/consumer";
import { OPERATIONS, PREAMBLE, textOf, trialOf } from "./fhevm-signatures";
import { startServices } from "./services";

/** Under encryption, each new type and operation once. The mock runs every overload. */
const SAMPLE = [
  ...["shl(euint16,euint8)", "shr(euint16,uint8)", "rotl(euint256,uint8)", "rotr(euint16,euint8)", "neg(euint16)"],
  ...["add(euint16,euint128)", "lt(euint128,uint128)", "xor(euint256,uint256)", "asEuint8(euint256)"],
  ...["eq(eaddress,address)", "select(ebool,eaddress,eaddress)", "and(ebool,bool)"],
];
const sample = trialOf(
  "Sample",
  OPERATIONS.filter((each) => SAMPLE.includes(textOf(each))),
  1,
);
const PER_CONTRACT = 48;
const everything = Array.from({ length: Math.ceil(OPERATIONS.length / PER_CONTRACT) }, (_, at) =>
  trialOf(`Trial${at}`, OPERATIONS.slice(at * PER_CONTRACT, (at + 1) * PER_CONTRACT), at),
);

const project = new Consumer();
afterAll(() => project.remove());
project.write("Trials.sol", [PREAMBLE, ...[sample, ...everything].map(({ source }) => source)].join("\n"));
const compiled = compile(
  ...["Token.sol", "Dice.sol"].map((name) => new URL(name, import.meta.url)),
  project.path("Trials.sol"),
);
const chain = await startChain();
afterAll(chain.stop);
const [, ann, bob] = chain.wallets;
const [ANN, BOB] = [ann.account.address, bob.account.address];

const real = await startServices(chain, compiled.FhevmExecutor);
const mock = await startMock({ node: chain.publicClient });

/** With the executor's errors, so that a revert is named. */
async function deploy(name, executor) {
  const { address, abi } = await chain.deploy(compiled[name], executor);
  return { address, abi: [...abi, ...compiled.FhevmExecutor.abi.filter(({ type }) => type === "error")] };
}

const eventsOf = ({ logs }, { abi }, eventName) => parseEventLogs({ abi, logs, eventName }).map(({ args }) => args);

/** The coprocessor may still be storing what an earlier test asked for, under names of 32 bytes. */
const storedUploads = async () => (await real.storedNames()).filter((name) => name.length !== 66);

describe.each([
  ["the mock", mock, [sample, ...everything]],
  ["the real services", { executor: real.executor, keyHolder: real.keyHolder }, [sample]],
])("on %s", (_, network, trials) => {
  const { executor } = network;
  const see = (wallet, ...handles) => reveal(handles, { ...network, wallet });
  const encrypt = (contract, sender, amount, options) =>
    encryptInputs({ amount: "u64" }, { amount }, { ...network, contract: contract.address, sender, ...options });

  /** A token of which Ann has 1000. */
  async function minted() {
    const token = await deploy("Token", executor);
    async function send(functionName, to, amount, ...rest) {
      const { handles, proof } = await encrypt(token, ANN, amount);
      return chain.send(ann, token, functionName, to, handles.amount, proof, ...rest);
    }
    await send("mint", ANN, 1000);
    const held = (account) =>
      chain.publicClient.readContract({ ...token, functionName: "confidentialBalanceOf", args: [account] });
    const balances = async () => [...(await see(ann, await held(ANN))), ...(await see(bob, await held(BOB)))];
    return { token, send, held, balances };
  }

  test("OpenZeppelin's token mints, transfers a hidden amount, fails an overdraft in secret and discloses", async () => {
    const { token, send, held, balances } = await minted();
    expect([await held(BOB), await balances()]).toEqual([zeroHash, [1000n, 0n]]);
    const paid = await send("confidentialTransfer", BOB, 300n);
    expect(await balances()).toEqual([700n, 300n]);
    await expect(see(bob, await held(ANN))).rejects.toMatchObject({ code: "unauthorized" });

    const overdrawn = await send("confidentialTransfer", BOB, 701n);
    const [[{ amount }], [{ amount: none }]] = [paid, overdrawn].map((r) => eventsOf(r, token, "ConfidentialTransfer"));
    expect([await balances(), await see(bob, amount, none)]).toEqual([
      [700n, 300n],
      [300n, 0n],
    ]);

    await expect(revealPublic(amount, network)).rejects.toMatchObject({ code: "unauthorized" });
    await chain.send(bob, token, "requestDiscloseEncryptedAmount", amount);
    const { value, signature } = await revealPublic(amount, network);
    for (const forged of [
      [amount, 301n, signature],
      [none, value, signature],
      [amount, value, "0x"],
    ]) {
      await expect(chain.send(bob, token, "discloseEncryptedAmount", ...forged)).rejects.toThrow(
        "InvalidKMSSignatures",
      );
    }
    const disclosed = await chain.send(bob, token, "discloseEncryptedAmount", amount, value, signature);
    expect(eventsOf(disclosed, token, "AmountDisclosed")).toEqual([{ encryptedAmount: amount, amount: 300n }]);

    const stated = /transfer takes ([\d,]+) gas/.exec(readFileSync(join(ROOT, "docs/evm.md"), "utf8"))[1];
    expect((Math.round(Number(overdrawn.gasUsed) / 10_000) * 10_000).toLocaleString("en")).toBe(stated);
  });

  test("it calls a receiver back, and refunds what the receiver refuses in secret", async () => {
    const { send, balances } = await minted();
    const receiver = await deploy("Receiver", executor);
    for (const amount of [100, 101]) await send("confidentialTransferAndCall", receiver.address, amount, "0x");
    expect(await balances()).toEqual([900n, 0n]);
  });

  test("each operation agrees with plain integers", async () => {
    for (const { name, types, values, expected } of trials) {
      const trial = await deploy(name, executor);
      const { handles, proof } = await encryptInputs(types, values, {
        ...network,
        contract: trial.address,
        sender: ANN,
      });
      const kept = eventsOf(await chain.send(ann, trial, "run", handles, proof), trial, "Kept");
      const results = await see(ann, ...kept.map(({ handle }) => handle));
      expect(results.map((result, at) => [expected[at][0], result])).toEqual(expected);
    }
  });

  test("draws keep their bounds, and the released library deals a whole deck on the same executor", async () => {
    const dice = await deploy("Dice", executor);
    const kept = async (...call) => eventsOf(await chain.send(ann, dice, ...call), dice, "Kept").map((e) => e.handle);
    const [small, wide] = await see(ann, ...(await kept("roll")));
    expect([small < 6n, wide > 1n << 200n, wide < 1n << 250n]).toEqual([true, true, true]);
    const cards = [...(await kept("deal", 0, 2)), ...(await kept("deal", 2, 5))];
    expect((await see(ann, ...cards)).sort()).toEqual([0n, 1n, 2n, 3n, 4n]);
  });

  test("an input reverts for another sender, contract, type or place, and with a forged or no proof", async () => {
    const [token, other] = [await deploy("Token", executor), await deploy("Token", executor)];
    const options = { ...network, contract: token.address, sender: ANN };
    const { handles, proof } = await encryptInputs(["u64", "u8"], [5, 6], options);
    const mint = (wallet, contract, ...input) => chain.send(wallet, contract, "mint", ANN, ...input);
    const moved = (ending) => concat([slice(handles[0], 0, 30), ending]);
    const signature = await bob.signMessage({ message: "an input" });
    for (const [error, ...call] of [
      ["BadInput", bob, token, handles[0], proof],
      ["BadInput", ann, other, handles[0], proof],
      ["WrongType", ann, token, handles[1], proof],
      ["BadInput", ann, token, moved("0x0140"), proof],
      ["BadInput", ann, token, moved("0x0140"), concat(["0x024040", slice(proof, 3)])],
      ["BadInput", ann, token, moved("0x0240"), proof],
      ["BadInput", ann, token, handles[0], concat([slice(proof, 0, 3), signature])],
      ["BadInput", ann, token, handles[0], "0x09"],
      ["SenderNotAllowedToUseHandle", ann, token, handles[0], "0x"],
    ]) {
      await expect(mint(...call)).rejects.toThrow(error);
    }
    await expect(see(ann, handles[0])).rejects.toMatchObject({ code: "unauthorized" });
    await mint(ann, token, handles[0], proof);
  });

  test("an input is sent where Blob is jsdom's, which fetch cannot send", async () => {
    vi.stubGlobal("Blob", class {});
    onTestFinished(() => vi.unstubAllGlobals());
    const { balances } = await minted();
    expect(await balances()).toEqual([1000n, 0n]);
  });

  test("a replayed, changed, cut or oversized upload is refused before it is stored", async () => {
    const send = network.fetch ?? fetch;
    let sound;
    const spy = async (url, init) => {
      if (init.body instanceof Blob) {
        const headers = { "content-type": init.body.type };
        sound = { ...init, headers, body: new Uint8Array(await init.body.arrayBuffer()) };
      }
      return send(url, init);
    };
    await encrypt({ address: executor }, ANN, 5, { fetch: spy });
    const before = await storedUploads();
    const changed = (at) => sound.body.map((byte, place) => (place === at ? byte ^ 1 : byte));
    const answer = async (body) => (await (await send(network.keyHolder, { ...sound, body })).json()).code;
    // The contract, the sender, and the upload itself.
    for (const body of [changed(0), changed(20), changed(50), sound.body.slice(0, -1), sound.body.slice(0, 30)]) {
      expect(await answer(body)).toBe("invalid-value");
    }
    expect([await answer(new Uint8Array(100_000)), await answer(sound.body)]).toEqual(["too-large", undefined]);
    expect(await storedUploads()).toEqual(before);
  });

  test.each([
    ["invalid-value", '"amount"', { amount: "u8" }, { amount: 256 }],
    ["invalid-value", '"amount"', { amount: "u8" }, {}],
    ["invalid-value", '"other"', { amount: "u8" }, { amount: 1, other: 1 }],
    ["invalid-value", "the types are", { amount: "i8" }, { amount: 1 }],
    ["invalid-value", "an address", ["address"], [toHex(1)]],
    ["invalid-value", "two arrays", ["u8"], { 0: 1 }],
    ["invalid-value", "at least one", [], []],
    ["too-large", "2048 bits", Array(9).fill("u256"), Array(9).fill(0)],
  ])("encryptInputs answers %s and names %s (%#)", async (code, named, types, values) => {
    const refused = encryptInputs(types, values, { ...network, contract: executor, sender: ANN });
    await expect(refused).rejects.toMatchObject({ code, message: expect.stringContaining(named) });
  });
});

test("the real key holder refuses an upload that has no proof, and its services have logged no failure", async () => {
  const key = await PublicKey.import(real.folder.read("public.key"));
  const publicKey = { encrypt: (types, values) => key.encrypt(types, values) };
  const before = await storedUploads();
  const refused = encryptInputs(["u8"], [1], { keyHolder: real.keyHolder, publicKey, contract: ANN, sender: ANN });
  await expect(refused).rejects.toMatchObject({ code: "invalid-value", message: expect.stringContaining("proof") });
  expect([await storedUploads(), real.log()]).toEqual([before, ""]);
});

test("the mock follows a snapshot back", async () => {
  const token = await deploy("Token", mock.executor);
  const id = await chain.testClient.snapshot();
  for (const amount of [5n, 7n]) {
    const { handles, proof } = await encryptInputs(["u64"], [amount], {
      ...mock,
      contract: token.address,
      sender: ANN,
    });
    for (let times = 0; times < 2; times++) await chain.send(ann, token, "mint", ANN, handles[0], proof);
    const balance = await chain.publicClient.readContract({
      ...token,
      functionName: "confidentialBalanceOf",
      args: [ANN],
    });
    expect(await reveal([balance], { ...mock, wallet: ann })).toEqual([2n * amount]);
    await chain.testClient.revert({ id });
  }
});
