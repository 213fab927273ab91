// Two players at the example casino, each in a browser of their own, on real anvil.
import { afterAll, expect, test } from "vitest";
import { startDapp } from "../../examples/dapp/stack.mjs";
import { launchChromium } from "../support/browsers";

const browser = await launchChromium();
afterAll(() => browser.close());
const { url, stop } = await startDapp();
afterAll(stop);

const RANKS = "A 2 3 4 5 6 7 8 9 10 J Q K".split(" ");
const errors = [];

async function player(name) {
  const page = await browser.newPage({ viewport: { width: 900, height: 640 } });
  page.setDefaultTimeout(120_000);
  page.on("pageerror", (error) => errors.push(error));
  await page.goto(`${url}?as=${name}`);
  return {
    page,
    press: (label) => page.getByRole("button", { name: label, disabled: false }).press("Enter"),
    text: (selector, pattern) => page.locator(selector, { hasText: pattern }).textContent(),
    /** Waits until it has `count` cards face up. */
    async hand(count) {
      const faces = page.locator(".mine li:not(.back)");
      await faces.nth(count - 1).waitFor();
      return faces.allTextContents();
    },
  };
}

const [ann, bob] = [await player("Ann"), await player("Bob")];

test("a die is rolled, and the contract takes its signed face", async () => {
  await ann.press("Roll");
  expect(await ann.text("#die", /\d/)).toMatch(/^[1-6]$/);
  expect(await bob.text("#die", /./)).toBe("?");
});

test("each player sees only their own hand, and the contract names the right winner", async () => {
  await ann.press("Sit");
  await ann.text("#status", "Waiting");
  await bob.press("Sit");
  await bob.press("Draw");
  const hands = [await ann.hand(2), await bob.hand(3)];
  expect(new Set(hands.flat()).size).toBe(5);

  await ann.press("Try to peek");
  expect(await ann.text("#error", /./)).toContain("has not allowed");
  expect(await ann.page.locator(".theirs li").allTextContents()).toEqual(["", "", ""]);

  await Promise.all([ann.press("Stand"), bob.press("Stand")]);
  const totals = hands.map((hand) => hand.reduce((sum, card) => sum + RANKS.indexOf(card.slice(0, -1)) + 1, 0));
  const [first, second] = totals.map((total) => (total > 21 ? 0 : total));
  const verdict = first === second ? "A draw." : `${first > second ? "Ann" : "Bob"} wins.`;
  expect(await Promise.all([ann, bob].map(({ text }) => text("#status", /wins|A draw/)))).toEqual([verdict, verdict]);
  expect([errors, await bob.page.locator("#error").textContent()]).toEqual([[], ""]);
});
