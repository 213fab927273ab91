import { expect } from "vitest";

/** Checks that a bar bound to these reports never goes back, moves at most `largestStep` at once, and ends at 1. */
export function expectWholeBar(reports, largestStep = 1) {
  const fractions = reports.map(({ fraction }) => fraction);
  const steps = fractions.map((fraction, at) => fraction - (fractions[at - 1] ?? 0));
  expect(Math.min(...steps)).toBeGreaterThanOrEqual(0);
  expect(Math.max(...steps)).toBeLessThanOrEqual(largestStep);
  expect(fractions.indexOf(1)).toBe(fractions.length - 1);
  expect(reports.at(-1)).not.toHaveProperty("retrying");
}
