// Decimal numbers and dates, to and from their text. A number is held as a count of its last place's units.
import { kindOf } from "../error.js";
import type { Refuse } from "./scalars.js";

/** The most places of a decimal: 10^77 is below 2^256. */
export const MAX_PLACES = 77;

const DAY_MS = 86_400_000;

export type Decimal = [units: bigint, places: number];

/** A negative power counts as 0. */
export const tenTo = (power: number): bigint => BigInt("1".padEnd(power + 1, "0"));
export const magnitude = (integer: bigint): bigint => (integer < 0n ? -integer : integer);
export const least = (a: bigint, b: bigint): bigint => (a < b ? a : b);
export const greatest = (a: bigint, b: bigint): bigint => (a < b ? b : a);

/** A number, a bigint or decimal text, with as few places as it needs. A number is read as JavaScript prints it. */
export function readDecimal(value: unknown, refuse: Refuse): Decimal {
  if (typeof value !== "number" && typeof value !== "bigint" && typeof value !== "string") {
    throw refuse(`must be a number, not ${kindOf(value)}`);
  }
  if (typeof value === "number" && Number.isInteger(value) && !Number.isSafeInteger(value)) {
    throw refuse("is a number beyond Number.MAX_SAFE_INTEGER, so it may have been rounded; pass a bigint");
  }
  const [, sign, whole = "", fraction = "", exponent = "0"] =
    /^([+-]?)(?=\.?\d)(\d{0,400})(?:\.(\d{0,400}))?(?:e([+-]?\d{1,3}))?$/i.exec(String(value)) ?? [];
  if (sign === undefined) throw refuse("must be a finite decimal, such as 19.99");
  let [units, places] = [BigInt(sign + whole + fraction), fraction.length - Number(exponent)];
  for (; places > 0 && units % 10n === 0n; places--) units /= 10n;
  return [units * tenTo(-places), Math.max(places, 0)];
}

/** The nearest integer to a quotient, with halves away from zero. */
export function nearest(dividend: bigint, divisor: bigint): bigint {
  return (2n * dividend + (dividend < 0n === divisor < 0n ? divisor : -divisor)) / (2n * divisor);
}

/** The nearest count of units of so many places. */
export function unitsAt([units, own]: Decimal, places: number): bigint {
  return nearest(units * tenTo(places - own), tenTo(own - places));
}

export function decimalText(units: bigint, places: number): string {
  const digits = String(magnitude(units)).padStart(places + 1, "0");
  return (units < 0n ? "-" : "") + (places > 0 ? `${digits.slice(0, -places)}.${digits.slice(-places)}` : digits);
}

/** The days since 1970-01-01. */
export function readDate(value: unknown, refuse: Refuse): bigint {
  const isText = typeof value === "string";
  if (!isText && kindOf(value) !== "a Date") throw refuse(`must be a date such as "2026-07-01", not ${kindOf(value)}`);
  const days = (isText ? Date.parse(`${value}T00:00Z`) : Number(value)) / DAY_MS;
  if (Number.isInteger(days) && (!isText || dateText(BigInt(days)) === value)) return BigInt(days);
  throw refuse(
    `${isText ? "is no date that exists, or has a time" : "is not at midnight UTC"}; write it as "2026-07-01"`,
  );
}

export function dateText(days: bigint): string {
  return new Date(Number(days) * DAY_MS).toISOString().slice(0, -14);
}
