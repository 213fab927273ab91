// Progress, signals and older servers, against a stand-in for the server that follows a script.
import { Client, program, PublicKey } from "fheather";
import { localServer } from "fheather/local";
import { expect, test } from "vitest";
import { expectWholeBar } from "./bar";
import { failure, refusal } from "./failure";

const ADDRESS = "http://127.0.0.1:8420";
const client = await Client.create();
const same = program({ x: "u8" }, ({ x }) => ({ x }));
const result = await client.encrypt({ x: "u8" }, { x: 7 });
const SIZES = { packing: 270_414, compact: 857_166, lwr: 11_403_342, pairs: 16_982_094 };

/**
 * A server that wants `parts`, and then gives the `states` of a job in turn. `mishap` may answer a request in its place.
 * An old one knows only classic parts, and gives no plan.
 */
async function scripted({ parts, states = [], mishap = () => undefined, isOld = false, options = {} }) {
  const [held, reports] = [[], []];
  const missing = () => parts.filter((part) => !held.includes(part));
  function answer(method, { pathname, searchParams }, body) {
    const part = /parts\/(.*)/.exec(pathname)?.[1];
    if (part !== undefined) {
      const isWhole = Number(searchParams.get("offset")) + body.size === SIZES[part];
      if (isWhole) held.push(part);
      return new Response(null, { status: isWhole ? 204 : 202 });
    }
    if (pathname.includes("keys")) return Response.json({ parts: held, ...(!isOld && { knownParts: ["compact"] }) });
    if (pathname.endsWith("costs")) {
      const plan = isOld ? undefined : { missingParts: missing(), seconds: 3 };
      return Response.json({ rotations: 10, parts, optionalParts: ["pairs", "of-a-later-server"], plan });
    }
    if (method === "DELETE") return new Response(null, { status: 204 });
    if (pathname.endsWith("result")) return new Response(result);
    if (missing().length > 0) return Response.json({ code: "not-found", missingParts: missing() }, { status: 409 });
    const state = states.shift() ?? { state: "done", done: 10 };
    return state === "lost" ? new Response(null, { status: 404 }) : Response.json({ total: 10, done: 0, ...state });
  }
  const fetch = async (address, { method, body }) =>
    mishap(`${method} ${address}`) ?? answer(method, new URL(address), body);
  const server = await client.connect(ADDRESS, { fetch, ...options });
  return { server, held, reports, watch: { onProgress: (report) => reports.push(report) } };
}

const expansion = (fraction) => ({ fraction, expanding: true });

test("the fraction is weighted by time, and holds while a job falls back or is lost", async () => {
  const first = [0, 0.2, 0.4, 0.1, 0.5].map(expansion);
  const states = [...first, "lost", ...[0.3, 0.6].map(expansion), { fraction: 0.9, done: 5, expanding: false }];
  const { server, reports, watch } = await scripted({ parts: ["packing", "compact"], states });
  expect(await server.run(same, { x: 7 }, watch)).toEqual({ x: 7 });
  expectWholeBar(reports, 0.25);
  // A megabyte counts for about a second, beside the job's three.
  expect(reports.findLast(({ stage }) => stage === "upload").fraction).toBeCloseTo(0.25, 1);
  expect(reports.slice(-3).map(({ done, expanding }) => [done, expanding])).toEqual([[0, true], [5, undefined], [10, undefined]]);
});

test.each(["PUT .*jobs", "parts/compact", "wait=", "result"])("retrying is the error while %s fails", async (request) => {
  let failures = 0;
  const mishap = (line) => (new RegExp(request).test(line) && failures++ < 2 ? new Response(null, { status: 502 }) : undefined);
  const { server, reports, watch } = await scripted({ parts: ["packing", "compact"], states: [expansion(0.5)], mishap });
  expect(await server.run(same, { x: 7 }, watch)).toEqual({ x: 7 });
  const errors = new Set(reports.flatMap(({ retrying }) => retrying ?? []));
  expect([...errors]).toMatchObject([refusal("unreachable", "502"), refusal("unreachable", "502")]);
  expectWholeBar(reports);
});

test("prepare moves evenly through a part that starts again, and ends at 1 with nothing to do too", async () => {
  let isLost = false;
  function mishap(line) {
    if (isLost || !line.endsWith(`offset=${5 << 20}`)) return undefined;
    isLost = true;
    return new Response(null, { status: 409 });
  }
  const { server, reports, watch } = await scripted({ parts: ["lwr", "packing"], mishap });
  await server.prepare(same, watch);
  expect(isLost).toBe(true);
  expectWholeBar(reports.splice(0), 0.1);
  await server.prepare(same, watch);
  expect(reports).toEqual([{ stage: "upload", done: 1, total: 1, fraction: 1 }]);
});

test("a part is made while the one before it is on its way", async () => {
  let release;
  const held = new Promise((resolve) => (release = resolve));
  function mishap(line) {
    if (line.includes("parts/compact")) release(new Response(null, { status: 204 }));
    return line.includes("parts/packing") ? held : undefined;
  }
  const { server, reports, watch } = await scripted({ parts: ["packing", "compact"], mishap });
  await server.prepare(same, watch);
  expectWholeBar(reports);
});

test("with an older server, the plan comes from its costs, and faster means pairs", async () => {
  const { server, held, reports, watch } = await scripted({ parts: ["lwr", "packing"], states: [{ done: 4 }], isOld: true });
  expect(await server.plan(same)).toEqual({ rotations: 10, seconds: 0.08, uploadBytes: SIZES.lwr + SIZES.packing });
  expect(await server.run(same, { x: 7 }, { faster: true, ...watch })).toEqual({ x: 7 });
  expect(held.toSorted()).toEqual(["lwr", "packing", "pairs"]);
  expect(await server.plan(same)).toEqual({ rotations: 10, seconds: 0.064, uploadBytes: 0 });
  expectWholeBar(reports, 0.1);
});

test("under classic no compact part is made, even for a server that asks for one", async () => {
  const { server, held } = await scripted({ parts: ["packing", "compact"], options: { classic: true } });
  expect(await failure(() => server.run(same, { x: 7 }))).toMatchObject(refusal("not-found"));
  expect(held).toEqual(["packing"]);
});

test.each([
  ["a client", async () => client],
  ["a public key", async () => PublicKey.import(await client.publicKey())],
])("a signal stops %s from connecting, and stops nothing later", async (_, make) => {
  const [connector, early, late] = [await make(), new AbortController(), new AbortController()];
  const silent = (_, { signal }) =>
    new Promise((_, reject) => {
      signal.onabort = reject;
      early.abort("enough");
    });
  const error = await failure(() => connector.connect(ADDRESS, { fetch: silent, signal: early.signal }));
  expect([error.code, error.cause]).toEqual(["aborted", "enough"]);
  expect(await failure(() => connector.connect(localServer(), { signal: early.signal }))).toMatchObject(refusal("aborted"));

  const server = await connector.connect(ADDRESS, { fetch: async () => Response.json({ parts: [] }), signal: late.signal });
  late.abort();
  await expect(server.deleteKey()).resolves.toBeUndefined();
});
