// Checks of this entry's options, for those whom TypeScript does not check.
import { isAddress } from "viem";
import { isRecord } from "../arguments.js";
import { FheatherError, kindOf, quote } from "../error.js";

export type Rule = readonly [expected: string, accepts: (value: unknown) => boolean];

export const ADDRESS: Rule = ["an address", (value) => typeof value === "string" && isAddress(value)];

export const SIGNAL: Rule = ["an AbortSignal", (value) => typeof (value as AbortSignal | null)?.aborted === "boolean"];

export const FUNCTION: Rule = ["a function", (value) => typeof value === "function"];

export function wholeFrom(least: number): Rule {
  return [`a whole number from ${least}`, (value) => Number.isSafeInteger(value) && (value as number) >= least];
}

export function withMethods(expected: string, ...methods: string[]): Rule {
  return [expected, (value) => methods.every((name) => FUNCTION[1]((value as Record<string, unknown> | null)?.[name]))];
}

export function optional([expected, accepts]: Rule): Rule {
  return [expected, (value) => value === undefined || accepts(value)];
}

export function checkRules(options: unknown, rules: Readonly<Record<string, Rule>>): void {
  if (!isRecord(options)) {
    throw new FheatherError("invalid-value", `the options must be an object, not ${kindOf(options)}`);
  }
  const stray = Object.keys(options).find((name) => !Object.hasOwn(rules, name));
  if (stray !== undefined) {
    const known = Object.keys(rules).join(", ");
    throw new FheatherError("invalid-value", `unknown option ${quote(stray)}; the options are ${known}`);
  }
  for (const [name, [expected, accepts]] of Object.entries(rules)) {
    if (!accepts(options[name])) throw new FheatherError("invalid-value", `the option ${name} must be ${expected}`);
  }
}
