// Shows the table as the chosen player may see it.
import { BaseError, ContractFunctionRevertedError, zeroAddress, type Address, type Hex } from "viem";
import { byId, element } from "../playground/dom.js";
import { connect, PLAYERS, type Seat, type View } from "./casino.js";

const RANKS = ["A", "2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K"];
const SUITS = ["♣", "♦", "♥", "♠"];
const MOST_CARDS = 5;
const POLL_MS = 400;

const me = PLAYERS.find(({ name }) => name === new URLSearchParams(location.search).get("as")) ?? PLAYERS[0];
if (me === undefined) throw new Error("there are no players");
const [casino, myAddress] = [connect(me), me.account.address];

/** The cards that the key holder has shown to this player. */
const known = new Map<Hex, number>();
/** The tasks under way. They all send from one account, so a button waits for the other buttons. */
const busy = new Set<string>();
let view: View | undefined;

const nameOf = (address: Address): string => PLAYERS.find(({ account }) => account.address === address)?.name ?? address;
const isMine = ({ player }: Seat): boolean => player === myAddress;
const rankOf = (card: number): number => Math.floor(card / 4);

function inWords(error: unknown): string {
  if (!(error instanceof BaseError)) return error instanceof Error ? error.message : String(error);
  const reverted = error.walk((cause) => cause instanceof ContractFunctionRevertedError);
  return (reverted instanceof ContractFunctionRevertedError && reverted.reason) || error.shortMessage;
}

/** Runs a task unless it is under way, and shows its failure. */
function start(name: string, task: () => Promise<unknown>): void {
  if (busy.has(name)) return;
  busy.add(name);
  void task()
    .then(async () => (view = await casino.view()))
    .catch((error: unknown) => (byId("error").textContent = inWords(error)))
    .finally(() => {
      busy.delete(name);
      render();
    });
}

function cardOf(handle: Hex): HTMLElement {
  const card = known.get(handle);
  if (card === undefined) return element("li", { className: "back", ariaLabel: "a hidden card", title: handle });
  const className = card % 4 === 1 || card % 4 === 2 ? "red" : "black";
  return element("li", { className }, `${RANKS[rankOf(card)] ?? ""}${SUITS[card % 4] ?? ""}`);
}

function handOf(seat: Seat): HTMLElement {
  const values = seat.cards.flatMap((handle) => known.get(handle) ?? []);
  const total = values.reduce((sum, card) => sum + rankOf(card) + 1, 0);
  const notes = [values.length > 0 && values.length === seat.cards.length && `total ${total}`, seat.stands && "stands"];
  const title = [isMine(seat) ? "You" : nameOf(seat.player), ...notes].filter(Boolean).join(" · ");
  const cards = element("ul", {}, ...seat.cards.map(cardOf));
  return element("div", { className: isMine(seat) ? "hand mine" : "hand theirs" }, element("h3", {}, title), cards);
}

function statusOf({ stage, seats, winner }: View): string {
  const own = seats.find(isMine);
  if (stage === "seating") return own ? "Waiting for the other player to sit." : "Take a seat.";
  if (stage === "showdown") return "The hands are being compared, encrypted.";
  if (stage === "settled") return winner === undefined ? "A draw." : `${nameOf(winner)} wins.`;
  if (own?.cards.some((card) => !known.has(card))) return "Your cards are being dealt, encrypted.";
  return own?.stands ? "Waiting for the other player to stand." : "Draw or stand.";
}

/** Leaves what has not changed alone, so that a screen reader does not repeat it. */
function show(id: string, ...content: (Node | string)[]): void {
  const [target, fresh] = [byId(id), element("div", {}, ...content)];
  if (fresh.innerHTML !== target.innerHTML) target.replaceChildren(...fresh.childNodes);
}

function render(): void {
  if (view === undefined) return;
  const { stage, seats, face } = view;
  const own = seats.find(isMine);
  const isMyTurn = stage === "playing" && own?.stands === false;
  const allowed = {
    roll: true,
    sit: stage === "settled" || (stage === "seating" && own === undefined),
    draw: isMyTurn && own.cards.length < MOST_CARDS,
    stand: isMyTurn,
    peek: stage !== "seating",
  };
  for (const [id, isAllowed] of Object.entries(allowed)) byId(id).ariaDisabled = String(!isAllowed || busy.has("press"));
  show("die", face === 0 ? "?" : String(face));
  show("status", statusOf(view));
  show("hands", ...seats.filter(({ player }) => player !== zeroAddress).map(handOf));
}

async function look(cards: readonly Hex[]): Promise<void> {
  const values = await casino.look(cards);
  cards.forEach((card, index) => known.set(card, values[index] ?? NaN));
}

function advance(): void {
  start("view", () => Promise.resolve());
  const unseen = view?.seats.find(isMine)?.cards.filter((card) => !known.has(card)) ?? [];
  if (unseen.length > 0) start("look", () => look(unseen));
  if (view?.stage === "showdown") start("press", () => casino.settleGame());
}

const ACTIONS = {
  roll: () => casino.roll(),
  sit: () => casino.play("sit"),
  draw: () => casino.play("draw"),
  stand: () => casino.play("stand"),
  peek: () => look(view?.seats.find((seat) => !isMine(seat))?.cards ?? []),
};
for (const [id, action] of Object.entries(ACTIONS)) {
  byId(id).addEventListener("click", () => {
    if (byId(id).ariaDisabled === "true") return;
    show("error");
    start("press", action);
    render();
  });
}
const link = (name: string): HTMLElement =>
  element("a", { href: `?as=${name}`, ariaCurrent: name === me.name ? "page" : null }, name);
show("players", "Play as ", ...PLAYERS.map(({ name }) => link(name)));
advance();
setInterval(advance, POLL_MS);
