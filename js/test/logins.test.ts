// Tokens from a provider of logins, which is played here by a key set on loopback and Node.js's own signatures.
import { spawnSync } from "node:child_process";
import { createHmac, generateKeyPairSync, randomUUID, sign } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Client, program } from "fheather";
import { expect, onTestFinished, test } from "vitest";
import { BINARY, startServer } from "../../examples/start-server.mjs";

const [ISSUER, AUDIENCE] = ["https://login.example/", "https://fhe.example"];
const KINDS = { RS256: ["rsa", { modulusLength: 2048 }], ES256: ["ec", { namedCurve: "P-256" }], EdDSA: ["ed25519"] };
const encode = (value) => Buffer.from(JSON.stringify(value)).toString("base64url");

function newKey(alg, stated = {}, options = KINDS[alg][1]) {
  const { publicKey, privateKey } = generateKeyPairSync(KINDS[alg][0], options);
  const jwk = { ...publicKey.export({ format: "jwk" }), kid: randomUUID(), ...stated };
  const signer = (bytes) =>
    sign(alg === "EdDSA" ? null : "sha256", bytes, { key: privateKey, dsaEncoding: "ieee-p1363" });
  return { alg, jwk, signer, publicKey };
}

function mint({ alg, jwk, signer }, claims = {}, header = {}) {
  const usual = { iss: ISSUER, aud: AUDIENCE, sub: "ann", exp: Math.round(Date.now() / 1000) + 600 };
  const text = `${encode({ alg, kid: jwk.kid, ...header })}.${encode({ ...usual, ...claims })}`;
  return `${text}.${signer(Buffer.from(text)).toString("base64url")}`;
}

const underSecret = (secret) => ({
  alg: "HS256",
  jwk: {},
  signer: (bytes) => createHmac("sha256", secret).update(bytes).digest(),
});

async function setUp(keys, ...flags) {
  const provider = { keys: keys.map(({ jwk }) => jwk), paths: [], answer: undefined };
  const site = createServer((request, response) => {
    provider.paths.push(request.url);
    if (provider.answer) provider.answer(response);
    else response.end(JSON.stringify({ keys: provider.keys }));
  }).listen(0, "127.0.0.1");
  await once(site, "listening");
  provider.url = `http://127.0.0.1:${site.address().port}`;
  const args = ["--jwks-url", `${provider.url}/keys`, "--issuer", ISSUER, "--audience", AUDIENCE, ...flags];
  const server = await startServer({ args });
  onTestFinished(async () => {
    await server.stop();
    site.close();
  });
  /** `"ok"`, or the status and the message. */
  async function ask(token, path = "keys") {
    const response = await fetch(`${server.url}/v1/${path}`, { headers: { authorization: `Bearer ${token}` } });
    const { detail } = await response.json();
    return response.ok ? "ok" : `${response.status} ${detail}`;
  }
  return { provider, server, ask };
}

test("each algorithm signs in, and only with the right issuer, audience, time and key", async () => {
  const keys = Object.keys(KINDS).map((alg) => newKey(alg));
  const unfit = [
    newKey("RS256", { use: "enc" }),
    newKey("RS256", { alg: "PS256" }),
    newKey("RS256", {}, { modulusLength: 1024 }),
    { ...underSecret("abc"), jwk: { kty: "oct", k: "YWJj", kid: "shared" } },
  ];
  const { ask, provider } = await setUp([{ jwk: { kty: "future" } }, ...unfit, ...keys], "--default-scope", "read");
  for (const key of keys) {
    for (const claims of [{}, { aud: ["other", AUDIENCE] }, { aud: undefined, client_id: AUDIENCE }]) {
      expect(await ask(mint(key, claims))).toBe("ok");
    }
    expect(await ask(mint(key, {}, { kid: undefined }))).toBe("ok");
    for (const [claims, cause] of [
      [{ iss: "https://login.example" }, "is not issued by"],
      [{ iss: undefined }, "claims iss and exp"],
      [{ aud: "other", client_id: AUDIENCE }, "audience"],
      [{ aud: undefined }, "audience"],
      [{ aud: [] }, "audience"],
      [{ exp: 1 }, "expired"],
      [{ exp: undefined }, "claims iss and exp"],
      [{ sub: "" }, '"sub"'],
      [{ fheather_key: 7 }, "fheather_key"],
      [{ fheather_bytes: "many" }, "fheather_bytes"],
    ]) {
      expect(await ask(mint(key, claims))).toMatch(new RegExp(`^401 .*${cause}`));
    }
  }

  const [rsa, stranger] = [keys[0], newKey("ES256")];
  for (const token of [
    ...unfit.map((key) => mint(key)),
    mint({ ...underSecret(rsa.publicKey.export({ type: "spki", format: "pem" })), jwk: rsa.jwk }),
    mint({ alg: "none", jwk: rsa.jwk, signer: () => Buffer.alloc(0) }),
    mint(rsa, {}, { alg: "RS512" }),
    mint(keys[1], {}, { kid: rsa.jwk.kid }),
    mint(stranger, {}, { kid: undefined, jwk: stranger.jwk }),
    mint(stranger, {}, { jku: `${provider.url}/elsewhere` }),
    "opaque",
  ]) {
    expect(await ask(token)).toMatch(/^401 /);
  }
  expect(new Set(provider.paths)).toEqual(new Set(["/keys"]));
});

test("rotation is followed at a bounded rate, and an outage stops no known key", async () => {
  const [old, next, later] = ["ES256", "EdDSA", "ES256"].map((alg) => newKey(alg));
  const { ask, provider, server } = await setUp([old], "--default-scope", "read");
  expect(await ask(mint(old))).toBe("ok");
  provider.keys = [next.jwk];
  expect([await ask(mint(next)), await ask(mint(old))]).toEqual(["ok", expect.stringMatching(/^401 /)]);

  await server.restart();
  expect(await ask(mint(next))).toBe("ok");
  provider.answer = (response) => response.writeHead(302, { location: "/elsewhere" }).end();
  const [before, start] = [provider.paths.length, Date.now()];
  for (let count = 0; count < 50; count++) expect(await ask(mint(later))).toMatch(/^503 .*cannot be fetched/);
  expect(provider.paths.length - before).toBeLessThanOrEqual(3 + (Date.now() - start) / 10_000);
  expect(await ask(mint(next))).toBe("ok");
  expect(provider.paths).not.toContain("/elsewhere");
  expect(server.log()).toContain("check --jwks-url");
});

test("a server is ready only once it knows a key", async () => {
  const { provider, server } = await setUp([]);
  const readiness = async () => (await fetch(`${server.url}/readyz`)).text();
  await expect.poll(() => server.log(), { timeout: 60_000 }).toContain("the key set has no key");
  expect(await readiness()).toContain("no key of the provider");
  provider.keys = [newKey("ES256").jwk];
  await expect.poll(readiness, { timeout: 60_000 }).toBe("ready\n");
});

test("a claim names the tenant, whom the backend's own tokens can name too", async () => {
  const [key, secret, folder] = [
    newKey("RS256"),
    "a secret of the backend, which is long",
    mkdtempSync(join(tmpdir(), "logins-")),
  ];
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, "jwt.key"), secret);
  const flags = [
    "--tenant-claim",
    "/app/team",
    "--default-scope",
    "keys,store,run,read",
    "--jwt-key",
    join(folder, "jwt.key"),
  ];
  const { ask, server } = await setUp([key], ...flags);
  const client = await Client.create();
  const as = (token) => client.connect(server.url, { token });
  const names = async (connection) => (await connection.list().next()).value?.name;

  const ann = await as(mint(key, { app: { team: "red" }, scope: "openid email" }));
  expect(
    await ann.run(
      program({ a: "u8" }, ({ a }) => ({ b: a.add(1) })),
      { a: 41 },
    ),
  ).toEqual({ b: 42 });
  await ann.store(await client.encrypt({ a: "u8" }, { a: 1 }), { name: "ours" });
  const backend = mint(underSecret(secret), { sub: "red", aud: "fheather", scope: "read" });
  const tokens = [mint(key, { sub: "bob", app: { team: "red" } }), backend, mint(key, { app: { team: "blue" } })];
  expect(await Promise.all(tokens.map(async (token) => names(await as(token))))).toEqual(["ours", "ours", undefined]);
  expect(await ask(mint(key))).toMatch(/^401 .*app.team/);
  // A token that has scopes of this server gets no others.
  for (const scope of [["store"], "store,run", "api/store", "fheather:store", "Read"]) {
    expect(await ask(mint(key, { app: { team: "red" }, scope }))).toMatch(/^403 .*"read"; get one whose scope/);
  }
  const foreign = mint(key, { app: { team: "red" }, scope: "openid read:messages User.Read" });
  expect(await ask(foreign)).toBe("ok");
  await expect((await as(`${foreign}\r\n`)).deleteKey()).rejects.toThrow('"delete"; have the operator add it');
});

test.each([
  [["--jwks-url", "http://login.example/keys", "--issuer", "i", "--audience", "a"], "https"],
  [["--jwks-url", "http://127.0.0.1:1/keys", "--issuer", "i"], "--audience"],
  [["--default-scope", "run"], "--jwks-url"],
])("the flags %j are refused", (flags, word) => {
  const { status, stderr } = spawnSync(BINARY, ["serve", "--listen", "127.0.0.1:0", ...flags], {
    encoding: "utf8",
    timeout: 20_000,
  });
  expect([status, stderr]).toEqual([2, expect.stringContaining(word)]);
});
