// The contract and the key holder, as one player sees them.
import { reveal, revealPublic } from "fheather/evm";
import { createWalletClient, defineChain, getContract, http, parseAbi, publicActions, zeroHash } from "viem";
import type { Address, Hex } from "viem";
import { mnemonicToAccount } from "viem/accounts";

declare const DEPLOYMENT: { node: string; phrase: string; executor: Address; casino: Address; keyHolder: string };
const { node, phrase, executor, casino, keyHolder } = DEPLOYMENT;

const chain = defineChain({
  id: 31337,
  name: "anvil",
  nativeCurrency: { name: "Ether", symbol: "ETH", decimals: 18 },
  rpcUrls: { default: { http: [node] } },
});

const abi = parseAbi([
  "function dice(address player) view returns (bytes32 hidden, uint8 face)",
  "function roll()",
  "function settleRoll(address player, uint8 value, bytes signature)",
  "function stage() view returns (uint8)",
  "function table() view returns ((address player, bytes32[] cards, bool stands)[2])",
  "function hiddenWinner() view returns (bytes32)",
  "function winner() view returns (uint8)",
  "function sit()",
  "function draw()",
  "function stand()",
  "function settleGame(uint8 value, bytes signature)",
]);

/** Two of anvil's funded accounts stand in for wallets. */
export const PLAYERS = ["Ann", "Bob"].map((name, index) => ({
  name,
  account: mnemonicToAccount(phrase, { addressIndex: index + 1 }),
}));

const STAGES = ["seating", "playing", "showdown", "settled"] as const;

export interface Seat {
  readonly player: Address;
  readonly cards: readonly Hex[];
  readonly stands: boolean;
}

export interface View {
  readonly stage: (typeof STAGES)[number] | undefined;
  readonly seats: readonly Seat[];
  /** Undefined for a draw. */
  readonly winner: Address | undefined;
  /** 0 before a roll is settled. */
  readonly face: number;
}

export interface Casino {
  view(): Promise<View>;
  /** Rolls, unless the last roll was left unsettled, and settles. */
  roll(): Promise<void>;
  play(move: "sit" | "draw" | "stand"): Promise<void>;
  /** The key holder answers only for this player's own cards. */
  look(cards: readonly Hex[]): Promise<number[]>;
  settleGame(): Promise<void>;
}

export function connect({ account }: (typeof PLAYERS)[number]): Casino {
  const settings = { account, chain, transport: http(), pollingInterval: 100 };
  const wallet = createWalletClient(settings).extend(publicActions);
  const { read, simulate, write } = getContract({ address: casino, abi, client: wallet });

  async function mined(sending: Promise<Hex>): Promise<void> {
    const { status } = await wallet.waitForTransactionReceipt({ hash: await sending });
    if (status !== "success") throw new Error("The transaction was reverted. Try again.");
  }

  async function signedValue(handle: Hex): Promise<[number, Hex]> {
    const { value, signature } = await revealPublic(handle, { keyHolder });
    return [Number(value), signature];
  }

  return {
    async view() {
      const at = { blockNumber: await wallet.getBlockNumber({ cacheTime: 0 }) };
      const asked = [read.stage(at), read.table(at), read.winner(at), read.dice([account.address], at)] as const;
      const [stage, seats, winner, [, face]] = await Promise.all(asked);
      return { stage: STAGES[stage], seats, winner: seats[winner]?.player, face };
    },
    async roll() {
      const [last, face] = await read.dice([account.address]);
      if (last === zeroHash || face !== 0) await mined(write.roll());
      const [hidden] = await read.dice([account.address]);
      await mined(write.settleRoll([account.address, ...(await signedValue(hidden))]));
    },
    async play(move) {
      await simulate[move]();
      // No estimate would do: if the other player's move lands first, this one deals or scores, and costs far more.
      await mined(write[move]({ gas: 3_000_000n }));
    },
    look: async (cards) => (await reveal(cards, { keyHolder, wallet, executor })).map(Number),
    async settleGame() {
      const proof = await signedValue(await read.hiddenWinner());
      // The other player may be first, and a reveal is verified once.
      await mined(write.settleGame(proof)).catch(async (error: unknown) => {
        if (STAGES[await read.stage()] === "showdown") throw error;
      });
    },
  };
}
