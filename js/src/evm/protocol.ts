// What the contracts, the coprocessor, the key holder and a page agree on. See contracts/Handles.sol and Executor.sol.
import { encodeAbiParameters, keccak256, parseAbi, parseAbiParameters, toHex } from "viem";
import type { Address, Hex, TypedDataDomain } from "viem";

export const EXECUTOR_ABI = /* @__PURE__ */ parseAbi([
  "event Requested(address indexed caller, uint256 indexed sequence, bytes32 handle, uint8 code, bytes32[3] operands)",
  "function keyHolder() view returns (address)",
  "function requestCount(address caller) view returns (uint256)",
  "function isAllowed(bytes32 handle, address account) view returns (bool)",
  "function isPublic(bytes32 handle) view returns (bool)",
]);

/** The operations, in the order of the contracts' enum. */
export const OPERATIONS = [
  ...["add", "sub", "mul", "min", "max", "div", "rem", "lt", "le", "gt", "ge", "eq", "ne", "and", "or", "xor"],
  ...["not", "select", "cast", "random", "randomBelow", "shuffle", "deal"],
] as const;

export type Operation = (typeof OPERATIONS)[number];

export type ChainType = "bool" | "u8" | "u16" | "u32" | "u64";

/** One event of the executor. */
export interface ChainRequest {
  readonly caller: Address;
  /** How many requests the caller had made before. */
  readonly sequence: number;
  readonly handle: Hex;
  readonly operation: Operation;
  readonly operands: readonly [Hex, Hex, Hex];
  readonly block: bigint;
  readonly logIndex: number;
}

const TYPES: Readonly<Record<number, ChainType>> = { 1: "bool", 8: "u8", 16: "u16", 32: "u32", 64: "u64" };
const PLAIN = 0x80;

const lastByte = (handle: Hex): number => parseInt(handle.slice(-2), 16);

/** The type of a handle's value, or undefined for a deck. */
export function typeOf(handle: Hex): ChainType | undefined {
  return TYPES[lastByte(handle) & ~PLAIN];
}

/** The value, if the handle is a plain one. */
export function plainValue(handle: Hex): bigint | undefined {
  return lastByte(handle) >= PLAIN ? BigInt(handle) >> 8n : undefined;
}

export function deckSize(deck: Hex): number {
  return parseInt(deck.slice(-4, -2), 16) + 1;
}

export function isValueHandle(value: unknown): value is Hex {
  return typeof value === "string" && /^0x[\da-f]{64}$/i.test(value) && typeOf(value as Hex) !== undefined;
}

/** Recomputes the executor's hash of a request, so that no value is stored under the handle of a different one. */
export function isAuthentic(request: ChainRequest, chainId: number, executor: Address): boolean {
  const { caller, sequence, handle, operation, operands } = request;
  const draw = ["random", "randomBelow", "shuffle"].includes(operation) ? BigInt(sequence) : 0n;
  const layout = parseAbiParameters("uint256, address, address, uint8, bytes32[3], uint256");
  const fields = [BigInt(chainId), executor, caller, OPERATIONS.indexOf(operation), operands, draw] as const;
  const ending = operation === "shuffle" ? -4 : -2;
  return keccak256(encodeAbiParameters(layout, fields)).slice(0, ending) === handle.slice(0, ending);
}

/** The seed of a draw or a deck. It is public: without the key it tells nothing of the value. */
export function seedOf(handle: Hex): Uint8Array {
  return keccak256(toHex(`fheather/evm seed ${handle}`), "bytes");
}

export function domainOf(chainId: number, executor: Address): TypedDataDomain {
  return { name: "fheather", version: "1", chainId, verifyingContract: executor };
}

export const PRIVATE_REVEAL = {
  primaryType: "PrivateReveal",
  types: { PrivateReveal: [{ name: "handles", type: "bytes32[]" }, { name: "expiry", type: "uint256" }] },
} as const;

export const PUBLIC_REVEAL = {
  primaryType: "PublicReveal",
  types: { PublicReveal: [{ name: "handle", type: "bytes32" }, { name: "value", type: "uint256" }] },
} as const;

/** The most handles that one signature may name. */
export const MAX_HANDLES = 64;
