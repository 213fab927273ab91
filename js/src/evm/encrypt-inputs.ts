// Makes a contract's encrypted inputs.
import { concat, hashTypedData, isAddress, isHex, toBytes, toHex, type Address, type Hex } from "viem";
import { checkRules, isList, isRecord, type Rule } from "../arguments.js";
import { FheatherError, kindOf, quote, unlessAborted } from "../error.js";
import { PublicKey, type Inputs, type Types } from "../index.js";
import { ask, ASKING_RULES, impostor, servedBy, type PublicRevealOptions } from "./ask.js";
import { ADDRESS } from "./checks.js";
import { Committee } from "./committee.js";
import { checkedBits, contextOf, inputField, kindsOf, uploadName, uploadType, vouching } from "./inputs.js";
import { KINDS, type ChainType } from "./protocol.js";

/**
 * The options of {@link encryptInputs}.
 *
 * @example
 * ```ts
 * import type { InputOptions } from "fheather/evm";
 * import type { Address } from "viem";
 *
 * const forToken = (contract: Address, sender: Address): InputOptions => ({ contract, sender, keyHolder: "/keys" });
 * ```
 */
export interface InputOptions extends PublicRevealOptions {
  /** The contract that calls `FHE.fromExternal`. */
  readonly contract: Address;
  /** Its `msg.sender` in that call. */
  readonly sender: Address;
}

type InputType = "bool" | "u8" | "u16" | "u32" | "u64" | "u128" | "u256" | "address";
type InputTypes = Readonly<Record<string, InputType>> | readonly InputType[];
type InputValue<Type> = Type extends "bool" ? boolean : Type extends "address" ? Address : bigint | number;

const RULES: Record<keyof InputOptions, Rule> = { ...ASKING_RULES, contract: ADDRESS, sender: ADDRESS };

interface Entry {
  readonly name: string;
  readonly type: ChainType;
  readonly value: unknown;
}

function entriesOf(types: unknown, values: unknown): Entry[] {
  if (!(isList(types) ? isList(values) : isRecord(types) && isRecord(values))) {
    throw new FheatherError("invalid-value", "the types and the values must be two objects, or two arrays");
  }
  const [named, given] = [types, values] as [Record<string, unknown>, Record<string, unknown>];
  const refuse = (field: string, fault: string): never => {
    throw new FheatherError("invalid-value", `field ${quote(field)} ${fault}`, { field });
  };
  for (const name of Object.keys(given)) if (!Object.hasOwn(named, name)) refuse(name, "has a value but no type");
  return Object.entries(named).map(([name, type]) => {
    if (typeof type !== "string" || !Object.hasOwn(KINDS, type)) {
      refuse(name, `has the type ${quote(type)}; the types are ${Object.keys(KINDS).join(", ")}`);
    }
    const value = given[name];
    if (type !== "address") return { name, type: type as ChainType, value };
    if (typeof value === "string" && isAddress(value)) return { name, type, value: BigInt(value) };
    return refuse(
      name,
      `must be an address, whose letters have the case of its checksum or none, not ${kindOf(value)}`,
    );
  });
}

/** The upload's fields are numbered, so an error about one is given the caller's name for it. */
async function encrypt(
  key: Pick<PublicKey, "encrypt">,
  entries: readonly Entry[],
  context: Uint8Array,
): Promise<Uint8Array<ArrayBuffer>> {
  const types: Types = Object.fromEntries(entries.map(({ type }, place) => [inputField(place), uploadType(type)]));
  const values = Object.fromEntries(entries.map(({ value }, place) => [inputField(place), value]));
  try {
    return await key.encrypt(types, values as Inputs<Types>, { context });
  } catch (cause) {
    if (!(cause instanceof FheatherError)) throw cause;
    const field = entries.find((_, place) => inputField(place) === cause.field)?.name;
    if (field === undefined) throw cause;
    throw new FheatherError(
      cause.code,
      cause.message.replace(quote(cause.field), () => quote(field)),
      { field },
    );
  }
}

/**
 * Encrypts values for one contract and one sender, proves that they are well formed, and has the key holder store and
 * vouch for them. Pass a handle and the proof to a function that calls `FHE.fromExternal`.
 *
 * @example
 * ```ts
 * import { encryptInputs } from "fheather/evm";
 * import type { Address } from "viem";
 *
 * async function transferArguments(token: Address, sender: Address, to: Address, amount: bigint) {
 *   const options = { contract: token, sender, keyHolder: "https://keys.example.com" };
 *   const { handles, proof } = await encryptInputs({ amount: "u64" }, { amount }, options);
 *   return [to, handles.amount, proof] as const;
 * }
 * ```
 */
export async function encryptInputs<const T extends InputTypes>(
  types: T,
  values: { readonly [Name in keyof T]: InputValue<T[Name]> },
  options: InputOptions,
): Promise<{ handles: { -readonly [Name in keyof T]: Hex }; proof: Hex }> {
  checkRules(options, RULES);
  const { contract, sender, signal } = options;
  const entries = entriesOf(types, values);
  checkedBits(entries.map(({ type }) => type));

  const wanted = options.publicKey === undefined ? "publicKey" : "terms";
  const committee = await Committee.convene(wanted, options, false);
  const terms = committee?.terms ?? (await ask({ ask: wanted }, options));
  if (terms.publicKey === "0x") {
    throw new FheatherError("invalid-value", "the mock has no key to send; spread all of the mock into the options");
  }
  const served = servedBy(terms, options.executor);
  const key =
    options.publicKey ?? (isHex(terms.publicKey) ? await PublicKey.import(toBytes(terms.publicKey)) : undefined);
  if (key === undefined) throw impostor();
  const destination = { ...served, contract, sender };
  const upload = await unlessAborted(signal, () => encrypt(key, entries, contextOf(destination)));
  const [name, kinds] = [uploadName(destination, upload), kindsOf(entries.map(({ type }) => type))];
  const input = Uint8Array.from(concat([toBytes(contract), toBytes(sender), upload]));
  const signature = committee
    ? await committee.vouchFor(input, hashTypedData(vouching(destination, name, kinds)))
    : (await ask(input, options)).signature;
  if (!isHex(signature)) throw impostor();

  const named = entries.map(
    (entry, place) => [entry.name, concat([name, toHex(Uint8Array.of(place, KINDS[entry.type]))])] as const,
  );
  const handles = isList(types) ? named.map(([, handle]) => handle) : Object.fromEntries(named);
  const proof = concat([toHex(entries.length, { size: 1 }), kinds, signature]);
  return { handles: handles as { -readonly [Name in keyof T]: Hex }, proof };
}
