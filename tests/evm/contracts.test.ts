import { readFileSync } from "node:fs";
import { join } from "node:path";
import { toHex } from "viem";
import { expect, test } from "vitest";
import { ROOT } from "../support/consumer";
import { startContracts } from "./rig";

const { chain, ann, bob, account, executor, newProbe } = await startContracts();
const read = (path) => readFileSync(join(ROOT, path), "utf8");

const OPERATIONS = /enum Operation {([^}]*)}/.exec(read("contracts/Handles.sol"))[1].match(/\w+/g);
const word = (value) => toHex(BigInt(value), { size: 32 });
const plain = (value, width) => (BigInt(value) << 8n) | 0x80n | BigInt(width);

function request(operation, a = 0, b = 0, c = 0) {
  const args = [OPERATIONS.indexOf(operation), word(a), word(b), word(c)];
  return chain.publicClient.simulateContract({ ...executor, account: ann.account, functionName: "request", args });
}

test("a contract cannot use another's handle until it is allowed, and can never share it", async () => {
  const [maker, other] = [await newProbe(), await newProbe()];
  const [handle] = await maker.call("draw");
  expect(await other.call("draw")).not.toEqual([handle]);
  await expect(other.call("increment", handle)).rejects.toThrow("NotAllowed");
  await maker.call("share", handle, other.address);
  expect(await other.call("increment", handle)).toHaveLength(1);
  await expect(other.call("share", handle, bob.account.address)).rejects.toThrow("NotMaker");
  await expect(other.call("publish", handle)).rejects.toThrow("NotMaker");
  await expect(chain.send(ann, executor, "allow", handle, bob.account.address)).rejects.toThrow("NotMaker");
  await maker.call("share", handle, maker.address);
  await maker.call("publish", handle);
});

test("the library refuses a handle of another type, an unset deck and a card past the end", async () => {
  const probe = await newProbe();
  await expect(probe.call("publish", word(plain(1, 16)))).rejects.toThrow("WrongType");
  await expect(probe.call("deal", [0])).rejects.toThrow("WrongType");
  await probe.call("shuffle", 256);
  expect(await probe.call("deal", [255])).toHaveLength(1);
  await expect(probe.call("deal", [256])).rejects.toThrow("BadOperand");
});

test.each([
  ["WrongType", "Add", plain(1, 8), plain(1, 16)],
  ["WrongType", "Add", plain(1, 1), plain(1, 1)],
  ["WrongType", "Lt", plain(1, 1), plain(1, 1)],
  ["WrongType", "Select", plain(1, 8), plain(1, 8), plain(1, 8)],
  ["WrongType", "Select", plain(1, 1), plain(1, 8), plain(1, 16)],
  ["WrongType", "Deal", plain(1, 8), 0],
  ["NotAllowed", "Not", plain(256, 8)],
  ["NotAllowed", "Not", plain(1, 7)],
  ["NotAllowed", "Deal", 0x337f, 0],
  ["BadOperand", "Not", plain(1, 8), 1],
  ["BadOperand", "Add", plain(1, 8), plain(1, 8), 1],
  ["BadOperand", "Div", plain(1, 8), plain(0, 8)],
  ["BadOperand", "Rem", plain(1, 8), plain(0, 8)],
  ["BadOperand", "Cast", plain(1, 8), 0x108],
  ["BadOperand", "Random", 128],
  ["BadOperand", "RandomBelow", plain(0, 8)],
  ["BadOperand", "RandomBelow", plain(256, 8)],
  ["BadOperand", "RandomBelow", plain(1, 1)],
  ["BadOperand", "Shuffle", 0],
  ["BadOperand", "Shuffle", 257],
])("the executor answers %s to a bad %s (%#)", async (error, ...call) => {
  await expect(request(...call)).rejects.toThrow(error);
});

test("each call takes the gas that the docs state", async () => {
  const probe = await newProbe();
  const [handle] = await probe.call("draw");
  await probe.call("publish", handle);
  const signature = await account.signTypedData({
    domain: { name: "fheather", version: "1", chainId: 31337, verifyingContract: executor.address },
    types: { PublicReveal: [{ name: "handle", type: "bytes32" }, { name: "value", type: "uint256" }] },
    primaryType: "PublicReveal",
    message: { handle, value: 1n },
  });
  const [first, ...laps] = await probe.events("Gas", "measure");
  laps.push(...(await probe.events("Gas", "measureReveal", handle, 1, signature)));
  const [veryFirst] = await (await newProbe()).events("Gas", "measure");

  const rounded = (gas) => (Math.round(Number(gas) / 1000) * 1000).toLocaleString("en");
  const docs = read("docs/evm.md");
  const stated = Array.from(docs.matchAll(/^\| `([^`]+)`[^|]*\| ([\d,]+) \|/gm), (row) => row.slice(1));
  stated.push(/costs ([\d,]+) more,[^.]*further\s+([\d,]+)\./.exec(docs).slice(1));
  const extra = [rounded(first.gas - laps[0].gas), rounded(veryFirst.gas - first.gas)];
  expect(stated).toEqual([...laps.map(({ call, gas }) => [call, rounded(gas)]), extra]);
});
