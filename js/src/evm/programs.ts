// The program for each request. The executor has checked types and bounds, and tracing checks them again.
import type { Hex } from "viem";
import { FheatherError } from "../error.js";
import { constant, program, random, randomBelow, shuffle } from "../index.js";
import type { Encrypted, EncryptedBool, Program } from "../index.js";
import { deckSize, plainValue, typeOf, type ChainRequest, type ChainType } from "./protocol.js";
import { fieldOf } from "./stored.js";

/** Types are known only at run time, so one integer type stands for them all. */
type Value = Encrypted<"u64">;

function valueType(handle: Hex): ChainType {
  const type = typeOf(handle);
  if (type === undefined) throw new FheatherError("invalid-program", `${handle} is not the handle of a value`);
  return type;
}

const ARITY: Partial<Record<ChainRequest["operation"], number>> = {
  random: 0,
  randomBelow: 0,
  deal: 0,
  not: 1,
  cast: 1,
  select: 3,
};

/** The stored values that a request reads. */
export function inputsOf({ operation, operands }: ChainRequest): Hex[] {
  return [...new Set(operands.slice(0, ARITY[operation] ?? 2))].filter((handle) => plainValue(handle) === undefined);
}

function compute(request: ChainRequest, value: (handle: Hex) => Value): Encrypted<ChainType> {
  const { operation, operands } = request;
  const [a, b, c] = operands;
  const type = valueType(request.handle);
  switch (operation) {
    case "random":
      return random(type);
    case "randomBelow":
      return randomBelow(type as "u64", plainValue(a) ?? 0n);
    case "not":
      return value(a).not();
    case "cast":
      return value(a).as(type);
    case "select":
      return (value(a) as unknown as EncryptedBool).select(value(b), value(c));
    case "shuffle":
    case "deal":
      throw new FheatherError("internal", "cards have a program of their own");
    default:
      return value(a)[operation](value(b));
  }
}

export function valueProgram(request: ChainRequest): Program {
  const types = Object.fromEntries(inputsOf(request).map((handle) => [fieldOf(handle), valueType(handle)]));
  return program(types, (inputs) => {
    function value(handle: Hex): Value {
      const plain = plainValue(handle);
      const type = valueType(handle);
      if (plain === undefined) return inputs[fieldOf(handle)] as Value;
      return constant(type, type === "bool" ? plain === 1n : plain) as Value;
    }
    return { [fieldOf(request.handle)]: compute(request, value) };
  });
}

/** A card depends on the deck's seed and its position alone, whichever others are dealt with it. */
export function cardsProgram(deck: Hex, deals: readonly ChainRequest[]): Program {
  return program({}, () => {
    const cards = shuffle(Array.from({ length: deckSize(deck) }, (_, card) => constant("u8", card)));
    return Object.fromEntries(
      deals.map(({ handle, operands }) => [fieldOf(handle), cards[Number(operands[1])] as Encrypted<"u8">]),
    );
  });
}

/** A program that needs every part of the server key that any request can need. */
export function sampleProgram(): Program {
  return program({ x: "u64" }, ({ x }) => ({ y: x.mul(random("u64")).div(3).min(randomBelow("u64", 52)) }));
}
