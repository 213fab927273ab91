import { FheatherError, kindOf } from "../error.js";

const DECIMAL = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:e([+-]?\d+))?$/i;

function refuse(problem: string): FheatherError {
  return new FheatherError("invalid-value", `toFixedPoint ${problem}`);
}

/**
 * The integer that is `value` times ten to the power `decimals`. It moves the point in the decimal text, so it is
 * exact. It never rounds: a value with more decimals, or an answer beyond `Number.MAX_SAFE_INTEGER`, is refused.
 *
 * @example
 * ```ts
 * import { toFixedPoint } from "fheather";
 *
 * console.log(toFixedPoint(19.99, 2), toFixedPoint("-0.5", 3)); // 1999 -500
 * console.log(toFixedPoint((0.1 + 0.2).toFixed(2), 2)); // 30
 * ```
 */
export function toFixedPoint(value: number | string, decimals: number): number {
  if (!Number.isSafeInteger(decimals) || decimals < 0) throw refuse("needs a count of decimals, such as 2");
  const given: unknown = value;
  if (typeof given !== "number" && typeof given !== "string") {
    throw refuse(`takes a number or a string, not ${kindOf(given)}`);
  }
  const [, sign, whole = "", fraction = "", exponent = "0"] = DECIMAL.exec(String(given)) ?? [];
  if (sign === undefined) throw refuse("needs a finite decimal, such as 19.99");

  const digits = (whole + fraction).replace(/^0+/, "");
  if (digits === "") return 0;
  const kept = Math.max(0, digits.length - fraction.length + Number(exponent) + decimals);
  if (/[1-9]/.test(digits.slice(kept))) {
    throw refuse(`would lose digits past ${decimals} decimals; keep more, or round first with .toFixed(${decimals})`);
  }
  // No safe integer has more than 16 digits.
  const integer = kept > 16 ? Infinity : Number(sign + digits.slice(0, kept).padEnd(kept, "0"));
  if (!Number.isSafeInteger(integer)) throw refuse("would pass Number.MAX_SAFE_INTEGER; keep fewer decimals");
  return integer;
}
