// The rows that compare speed. A machine's speed drifts, so the two sides take turns, and the best round of each counts.
import { localAdditions, nativeRound, processorSeconds } from "./ours.mjs";
import { openfheGate, startCratePeer } from "./peers.mjs";

const BOOTSTRAP_ROUNDS = 4;
const PLAIN = "--no-optional-parts";

/** @type {ReturnType<typeof startCratePeer> | undefined} */
let peer;
/** Every T that a row was compared with, in milliseconds, and the back end that ran. */
export const seen = { units: [], backend: "" };

export function stopPeer() {
  peer?.stop();
}

/**
 * Runs each side once a round, and gives the least value of each.
 * @param {number} rounds
 * @param {(() => Promise<number>)[]} sides
 */
export async function bestOf(rounds, ...sides) {
  const best = sides.map(() => Infinity);
  for (let round = 0; round < rounds; round++) {
    for (const [index, side] of sides.entries()) best[index] = Math.min(best[index], await side());
  }
  return best;
}

/** @type {(name: string) => () => Promise<number>} */
const theirs = (name) => () => (peer ??= startCratePeer()).round(name);

/** @type {(name: string, ...flags: string[]) => Promise<Record<string, number>>} */
async function ours(name, ...flags) {
  const { backend, figures } = await nativeRound(name, ...flags);
  seen.backend = backend;
  return figures;
}

/** @type {(rounds: number, ...sides: (() => Promise<number>)[]) => Promise<[unit: number, ...best: number[]]>} */
async function besideT(rounds, ...sides) {
  const all = await bestOf(rounds, theirs("T"), ...sides);
  seen.units.push(all[0]);
  return all;
}

/** Our benchmark `name` with the optional key parts, and without. */
const bothWays = (name) => [[], [PLAIN]].map((flags) => async () => (await ours(name, ...flags)).processor);

/** @type {(milliseconds: number) => string} */
const seconds = (milliseconds) => `${(milliseconds / 1e3).toFixed(2)} s`;

async function transcipher() {
  const sides = bothWays("transcipher").map((side) => async () => 1e3 / (await side()));
  const [unit, perBit, plain] = await besideT(BOOTSTRAP_ROUNDS, ...sides);
  const rate = `${(unit / perBit).toFixed(1)} bits per T (${(1e3 / perBit).toFixed(0)} bits/s)`;
  return {
    figure: "LWR transciphering, to digits ready for arithmetic",
    measured: `${rate}; plain ${(unit / plain).toFixed(1)}`,
  };
}

const bootstrap = (name, how) => async () => {
  const [unit, best, plain] = await besideT(BOOTSTRAP_ROUNDS, ...bothWays(name));
  const measured = `T / ${(unit / best).toFixed(2)} (${best.toFixed(2)} ms); plain T / ${(unit / plain).toFixed(2)}`;
  const bar = { label: `bootstrap, ${how}`, times: unit / best };
  return { figure: `key switch and bootstrap, ${how}`, measured, bar };
};

async function prepare() {
  const [other, best] = await bestOf(3, theirs("prepare"), async () => (await ours("prepare")).processor);
  const times = `${best.toFixed(0)} ms against ${other.toFixed(0)} ms`;
  return {
    figure: "preparing a client's compute, lwr and packing parts on the server",
    measured: `${(other / best).toFixed(1)} times as fast as the crate's decompression (${times})`,
    bar: { label: "preparing keys", times: other / best },
  };
}

/** Our benchmark `name`, as a multiple of T. */
const withinT = (name, figure, rounds) => async () => {
  const [unit, best] = await besideT(rounds, async () => (await ours(name)).processor);
  const time = best < 1e3 ? `${best.toFixed(1)} ms` : seconds(best);
  const measured = `${Number((best / unit).toPrecision(3))} T (${time})`;
  return { figure, measured };
};

/** Our gate `name` at the paper's STD128, beside OpenFHE's at its own `parameterSet`. */
const gate = (name, method, parameterSet) => async () => {
  const row = await withinT(name, `one FHEW gate with ${method}, at the paper's STD128`, 3)();
  const other = openfheGate(parameterSet, method);
  const beside = other
    ? `OpenFHE ${other.processor.toFixed(1)} ms at its ${parameterSet} (n = ${other.n}, q = ${other.q})`
    : "OpenFHE's package does not run here";
  return { ...row, measured: `${row.measured}; ${beside}` };
};

/** Our program `name` against `calls` calls of the crate, in each of its `ways`: a row a way. */
const operation = (name, { ways, rounds, calls = 1, label }) => async () => {
  let rotations = 0;
  const [best, ...others] = await bestOf(
    rounds,
    async () => {
      const { processor, cost } = await ours(name);
      rotations = cost;
      return processor;
    },
    ...Object.keys(ways).map(theirs),
  );
  return Object.values(ways).map((figure, index) => {
    const other = calls * others[index];
    const measured = `${(other / best).toFixed(2)} times as fast (${seconds(best)} against ${seconds(other)}; ${rotations} rotations)`;
    const bar = label && { label, times: other / best };
    return { figure, measured, bar };
  });
};

function eight(op, rounds) {
  const ways = { [`u32-${op}`]: `u32 \`${op}\`, eight independent ones` };
  return operation(`u32-${op}`, { ways, rounds, calls: 8, label: `u32 ${op}` });
}

async function threads() {
  const elapsed = async (count) => (await ours("wide", "--threads", String(count))).elapsed;
  const [alone, threaded, apart] = await bestOf(
    2,
    () => elapsed(1),
    () => elapsed(2),
    // The time for one program, at the rate of both processes together.
    async () => 1 / (await Promise.all([elapsed(1), elapsed(1)])).reduce((rate, time) => rate + 1 / time, 0),
  );
  return {
    figure: "two threads on a wide program, in elapsed time",
    measured: `${(alone / threaded).toFixed(2)} times one thread; two processes ${(alone / apart).toFixed(2)} times`,
  };
}

/**
 * The row for work of two sizes, the second ten times the first.
 * @param {string} figure
 * @param {number[]} times
 * @param {number[]} bytes
 * @param {string} memory what the bytes are
 */
export function growth(figure, times, bytes, memory) {
  const [ratio, [small, large]] = [times[1] / times[0], bytes.map((count) => (count / 1e6).toFixed(1))];
  return {
    figure,
    measured: `${ratio.toFixed(1)} times the time; ${memory} goes from ${small} to ${large} MB`,
  };
}

const scaling = (name, figure) => async () => {
  const rounds = [await ours(name), await ours(name)];
  const least = (what) => ["small", "large"].map((size) => Math.min(...rounds.map((all) => all[`${size}-${what}`])));
  return growth(figure, least("processor"), least("memory"), "peak memory beyond the key");
};

async function local() {
  const { cost } = await ours("bootstrap-batch");
  const work = await localAdditions();
  const [unit, best] = await besideT(3, async () => (1e3 * (await processorSeconds(work))) / cost);
  return {
    figure: "`fheather/local` in Node, a bootstrap in a batch",
    measured: `${(best / unit).toFixed(2)} T (${best.toFixed(2)} ms)`,
  };
}

/** A round of the slower rows lasts long enough to even out the drift, so they have one. */
export const SPEED_ROWS = {
  transcipher,
  "bootstrap-batch": bootstrap("bootstrap-batch", "in a batch"),
  "bootstrap-alone": bootstrap("bootstrap-alone", "one alone"),
  "u32-mul": eight("mul", 1),
  "u32-lt": eight("lt", 2),
  "u32-eq": eight("eq", 2),
  "u32-shl": eight("shl", 1),
  "u32-div": eight("div", 1),
  "u32-add": eight("add", 3),
  "u32-select": eight("select", 2),
  "u64-add": operation("u64-add", { ways: { "u64-add": "one u64 `add` alone" }, rounds: 2 }),
  sum: operation("sum", { ways: { sum: "a sum of 64 u32" }, rounds: 1 }),
  dot: operation("dot", {
    ways: {
      dot: "a dot product of 30 u8 with plain weights, against scalar products and `sum`",
      "dot-by-hand": "the same, against two sums of shifted inputs, written by hand",
    },
    rounds: 1,
  }),
  "circuit-bootstrap": withinT("circuit-bootstrap", "one circuit bootstrap, in a batch, without refreshing", 3),
  "table-8": withinT("table-8", "an 8-to-8-bit table, one alone", 3),
  "table-16": withinT("table-16", "a 16-to-16-bit table, one alone", 3),
  "aes-block": withinT("aes-block", "one AES-128 block, to digits ready for arithmetic", 2),
  "random-u64": operation("random-u64", { ways: { "random-u64": "one random u64" }, rounds: 3 }),
  die: withinT("die", "one die", 3),
  cards: withinT("cards", "five cards dealt from 52", 2),
  "fhew-ginx": gate("fhew-ginx", "GINX", "STD128"),
  "fhew-ap": gate("fhew-ap", "AP", "STD128_AP"),
  "research-gate": withinT("research-gate", "one 6-to-6-bit gate of the research scheme, at 82 bits", 2),
  prepare,
  threads,
  "scaling-upload": scaling("scaling-upload", "ten times the upload: 192 and 1,920 bytes, transciphered"),
  "scaling-program": scaling("scaling-program", "ten times the program: a count over 24 and 240 rows"),
  local,
};
