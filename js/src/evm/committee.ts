// How a page talks to a committee, of whose members up to `corrupt` may lie or keep silent.
import { concat, isAddressEqual, recoverAddress, type Address, type Hex, type TypedDataDomain } from "viem";
import { isList } from "../arguments.js";
import { FheatherError, throwIfAborted } from "../error.js";
import { randomId } from "../runtime/random-id.js";
import {
  askOnce,
  isBusy,
  patiently,
  servedBy,
  soonest,
  type Answer,
  type Question,
  type PublicRevealOptions,
} from "./ask.js";
import { domainOf } from "./protocol.js";

/** How long the members that are enough are kept waiting for the rest. */
const STRAGGLING_MS = 1000;

interface Member {
  readonly url: string | URL;
  readonly seat: unknown;
}

export function disagreement(): FheatherError {
  return new FheatherError(
    "corrupt",
    "the members' answers do not agree, so one cheats or is faulty; tell its operator",
  );
}

/**
 * Asks every member, and resolves soon after `take` has said that it has enough. It still gets the answers that come later.
 * If there are never enough, it rejects with a refusal that will pass, or else with the commonest one.
 */
function canvass(
  urls: readonly (string | URL)[],
  question: Question,
  options: PublicRevealOptions,
  take: (answer: Answer, url: string | URL) => boolean | Promise<boolean>,
): Promise<void> {
  return new Promise((resolve, reject) => {
    const failures: FheatherError[] = [];
    let timer: ReturnType<typeof setTimeout> | undefined;
    const asked = urls.map(async (url) => {
      try {
        if (await take(await askOnce(url, question, options), url)) timer ??= setTimeout(resolve, STRAGGLING_MS);
      } catch (failure) {
        failures.push(failure as FheatherError);
      }
    });
    void Promise.all(asked).then(() => {
      clearTimeout(timer);
      const count = ({ code }: FheatherError): number => failures.filter((other) => other.code === code).length;
      const failure = soonest(failures) ?? [...failures].sort((a, b) => count(b) - count(a))[0] ?? disagreement();
      const message = `${count(failure)} of the committee's ${urls.length} members do not answer; check the option keyHolder`;
      if (timer !== undefined) resolve();
      else
        reject(
          failure.code === "unreachable" ? new FheatherError("unreachable", message, { cause: failure }) : failure,
        );
    });
  });
}

/** All ways to choose `size` of the items. */
function subsets<T>([first, ...rest]: readonly T[], size: number): T[][] {
  if (size === 0) return [[]];
  if (first === undefined) return [];
  return [...subsets(rest, size - 1).map((others) => [first, ...others]), ...subsets(rest, size)];
}

export class Committee {
  /** What a majority of the members say alike. */
  readonly terms: Answer;
  readonly corrupt: number;
  readonly domain: TypedDataDomain;
  readonly #members: readonly Member[];
  readonly #options: PublicRevealOptions;

  private constructor(terms: Answer, members: readonly Member[], options: PublicRevealOptions) {
    const { chainId, executor } = servedBy(terms, options.executor);
    if (terms.members !== (options.keyHolder as readonly unknown[]).length) {
      throw new FheatherError("invalid-value", "the option keyHolder must list every member of the committee, once");
    }
    [this.terms, this.corrupt, this.domain] = [terms, terms.corrupt as number, domainOf(chainId, executor)];
    [this.#members, this.#options] = [members, options];
  }

  /** Gives nothing for a single key holder. `toDecrypt` waits for a quorum, where an input needs only a majority. */
  static async convene(ask: string, options: PublicRevealOptions, toDecrypt: boolean): Promise<Committee | undefined> {
    const urls = options.keyHolder;
    if (!isList(urls)) return undefined;
    return patiently(async () => {
      const parties = new Map<string, Member[]>();
      let agreed: [Answer, Member[]] | undefined;
      await canvass(urls, { ask }, options, ({ seat, ...terms }, url) => {
        const party = parties.get(JSON.stringify(terms)) ?? [];
        parties.set(JSON.stringify(terms), party);
        const least = Math.max(urls.length / 2, toDecrypt ? 2 * Number(terms.corrupt) || 0 : 0);
        if (party.push({ url, seat }) > least) agreed = [terms, party];
        return agreed !== undefined;
      });
      return new Committee(...(agreed as [Answer, Member[]]), options);
    }, options);
  }

  /** The one of the executor's signers that signed the hash, if any did. */
  async signerOf(hash: Hex, signature: unknown): Promise<Address | undefined> {
    const found = await recoverAddress({ hash, signature: signature as Hex }).catch(() => undefined);
    // The executor refuses the twin of a signature, whose s is in the upper half, and any other last byte.
    const isUsual = typeof signature === "string" && /^0x[\da-f]{64}[0-7][\da-f]{63}1[bc]$/.test(signature);
    return (this.terms.signers as Address[]).find((signer) => isUsual && found && isAddressEqual(signer, found));
  }

  /** Signatures as the executor takes them, if there are enough. */
  joined(signatures: ReadonlyMap<Address, Hex>): Hex | undefined {
    const rising = [...signatures].sort(([a], [b]) => Number(BigInt(a) - BigInt(b))).slice(0, this.corrupt + 1);
    return rising.length > this.corrupt ? concat(rising.map(([, signature]) => signature)) : undefined;
  }

  /** Sends an input to every member, since each computes for itself, and gives enough of their signatures on `hash`. */
  async vouchFor(input: Uint8Array<ArrayBuffer>, hash: Hex): Promise<Hex> {
    const [options, signatures] = [this.#options, new Map<Address, Hex>()];
    const take = async ({ signature }: Answer): Promise<boolean> => {
      const signer = await this.signerOf(hash, signature);
      if (signer !== undefined) signatures.set(signer, signature as Hex);
      return signatures.size > this.corrupt;
    };
    await patiently(() => canvass(options.keyHolder as (string | URL)[], input, options, take), options);
    return this.joined(signatures) as Hex;
  }

  /** Has one quorum after another decrypt, until `join` accepts the answers of all its members. */
  decrypt<T>(question: Answer, join: (answers: Answer[]) => Promise<T>): Promise<T> {
    const { signal, fetch } = this.#options;
    const [failed, refusing] = [new Set<string>(), new Set<Member>()];
    const nameOf = (quorum: readonly Member[]): string => quorum.map(({ url }) => String(url)).join(" ");
    const isOpen = (quorum: readonly Member[]): boolean =>
      new Set(quorum.map(({ seat }) => seat)).size === quorum.length && !failed.has(nameOf(quorum));
    // A cheat can make honest members say that they are busy, so the page takes the quorum that it has tried least.
    const tries = new Map<string, number>();
    const triesOf = (quorum: readonly Member[]): number => tries.get(nameOf(quorum)) ?? 0;
    return patiently(async () => {
      // A member that says it is busy may lie, so the page waits only when no quorum does without such members.
      const busy = new Map<Member, unknown>();
      for (let failure: unknown = disagreement(); ;) {
        const free = this.#members.filter((member) => !busy.has(member));
        const open = subsets(free, 2 * this.corrupt + 1).filter(isOpen);
        const [quorum] = open.sort((a, b) => triesOf(a) - triesOf(b));
        if (refusing.size > this.corrupt) throw failure;
        if (quorum === undefined || busy.size > this.corrupt) throw soonest([...busy.values(), failure]) ?? failure;
        tries.set(nameOf(quorum), triesOf(quorum) + 1);
        const [order, rest] = [
          { ...question, quorum: quorum.map(({ seat }) => seat), topic: randomId() },
          new AbortController(),
        ];
        const callOff = (): void => {
          rest.abort();
        };
        const askMember = (member: Member): Promise<Answer> =>
          askOnce(member.url, order, { signal: rest.signal, fetch }).catch((error: unknown) => {
            if ((error as FheatherError).code === "unauthorized") refusing.add(member);
            if (isBusy(error)) busy.set(member, error);
            throw error;
          });
        throwIfAborted(signal);
        signal?.addEventListener("abort", callOff);
        try {
          return await join(await Promise.all(quorum.map(askMember)));
        } catch (error) {
          throwIfAborted(signal);
          if (!isBusy(error)) failed.add(nameOf(quorum));
          failure = error;
        } finally {
          signal?.removeEventListener("abort", callOff);
          callOff();
        }
      }
    }, this.#options);
  }
}
