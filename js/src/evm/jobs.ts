// Evaluates a batch of requests, each as soon as its operands are stored.
import type { Hex } from "viem";
import { FheatherError, type ErrorCode } from "../error.js";
import type { Handle, PublicServer } from "../index.js";
import { cardsProgram, inputsOf, valueProgram } from "./programs.js";
import { seedOf, type ChainRequest } from "./protocol.js";
import { fieldOf, findStored } from "./stored.js";

export interface JobSettings {
  readonly server: PublicServer;
  readonly concurrency: number;
  readonly signal: AbortSignal | undefined;
  readonly onError: (error: FheatherError) => void;
}

/** One request, or the cards of one deck. */
type Job = [ChainRequest, ...ChainRequest[]];

/** The permanent failures. A retry would fail in the same way, and would hold up all later requests. */
const LASTING: readonly ErrorCode[] = ["invalid-program", "invalid-value", "too-large"];

function group(requests: readonly ChainRequest[]): Job[] {
  const jobs = new Map<Hex, Job>();
  for (const request of new Map(requests.map((each) => [each.handle, each])).values()) {
    // A shuffle needs no job: a deck is only a seed until its cards are dealt.
    if (request.operation === "shuffle") continue;
    const key = request.operation === "deal" ? request.operands[0] : request.handle;
    const job = jobs.get(key);
    if (job === undefined) jobs.set(key, [request]);
    else job.push(request);
  }
  return [...jobs.values()];
}

async function evaluate(job: Job, { server, signal }: JobSettings): Promise<Uint8Array> {
  const [first] = job;
  const inputs: Record<string, Handle> = {};
  for (const operand of inputsOf(first)) {
    const stored = await findStored(server, operand, signal);
    if (stored === undefined) {
      const advice = "is the contract that made it among those followed?";
      throw new FheatherError("invalid-value", `its operand ${operand} has no value on the server; ${advice}`);
    }
    inputs[fieldOf(operand)] = stored;
  }
  const deck = first.operation === "deal" ? first.operands[0] : undefined;
  const program = deck === undefined ? valueProgram(first) : cardsProgram(deck, job);
  return server.evaluate(program, inputs, { seed: seedOf(deck ?? first.handle), signal });
}

async function run(job: Job, settings: JobSettings): Promise<void> {
  const { server, signal } = settings;
  const missing: ChainRequest[] = [];
  for (const request of job) if (!(await findStored(server, request.handle, signal))) missing.push(request);
  const [first, ...others] = missing;
  if (first === undefined) return;

  let result: Uint8Array;
  try {
    result = await evaluate([first, ...others], settings);
  } catch (cause) {
    if (!(cause instanceof FheatherError && LASTING.includes(cause.code))) throw cause;
    // The cards are retried one by one, so that one that is too costly does not make the others fail.
    if (others.length > 0) for (const card of missing) await run([card], settings);
    else settings.onError(new FheatherError(cause.code, `skipped ${first.handle}: ${cause.message}`, { cause }));
    return;
  }
  // A failure to store is never permanent: here `too-large` means that the quota is full.
  for (const { handle } of missing) await server.store(result, { name: handle, signal });
}

/**
 * Evaluates requests, which must be in the chain's order. After a transient failure, it waits for the running jobs to
 * end and then throws.
 */
export async function evaluateAll(requests: readonly ChainRequest[], settings: JobSettings): Promise<void> {
  const ended = new Map<Hex, Promise<void>>();
  const waiting: (() => void)[] = [];
  const failures: unknown[] = [];
  let free = settings.concurrency;

  async function schedule(job: Job): Promise<void> {
    await Promise.all(inputsOf(job[0]).flatMap((operand) => ended.get(operand) ?? []));
    if (free-- <= 0) await new Promise<void>((resolve) => waiting.push(resolve));
    try {
      if (failures.length === 0) await run(job, settings);
    } catch (cause) {
      failures.push(cause);
    } finally {
      free++;
      waiting.shift()?.();
    }
  }

  for (const job of group(requests)) {
    const end = schedule(job);
    for (const { handle } of job) ended.set(handle, end);
  }
  await Promise.all(ended.values());
  if (failures.length > 0) throw failures[0];
}
