// A sealed-bid auction: `make build`, then `node examples/auction.mjs`. The highest bid wins, and pays the second.
//
// Twenty bidders hold only the public key and a token that can only store, so none sees, uses or removes another's bid,
// and nor can the server read one. THE ORGANISER COULD READ EACH BID, with the secret key and a token for `read`.
// Bids are sealed from the organiser only if someone else mints the tokens, runs the program and hands over its result.
import { randomBytes, randomInt } from "node:crypto";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Client, constant, program, PublicKey } from "fheather";
import { SignJWT } from "jose";
import { startServer } from "./start-server.mjs";

const LOT = "lot-7/";
const jwtKey = randomBytes(32).toString("hex");

/** All tokens have one subject, the tenant whose values the bids become. Only their scopes differ. */
const tokenFor = (scope) =>
  new SignJWT({ scope })
    .setProtectedHeader({ alg: "HS256" })
    .setSubject("auction-house")
    .setExpirationTime("1h")
    .sign(Buffer.from(jwtKey));

/** A knockout, so that the server can play a round's matches at once. A tie goes to the earlier bid. */
function contest(bids, first = 0) {
  if (bids.length === 1) return { winner: constant("u16", first), best: bids[0], price: constant("u16", 0) };
  const half = bids.length >> 1;
  const [left, right] = [contest(bids.slice(0, half), first), contest(bids.slice(half), first + half)];
  const upset = right.best.gt(left.best);
  return {
    winner: upset.select(right.winner, left.winner),
    best: upset.select(right.best, left.best),
    price: upset.select(right.price, left.price).max(upset.select(left.best, right.best)),
  };
}

/** The organiser makes a key, publishes its public half, and goes offline. The server has heard nothing yet. */
async function announce() {
  const client = await Client.create();
  const keys = { secret: await client.export(), published: await client.publicKey() };
  client.close();
  return keys;
}

/** On a bidder's device. The name is the bidder's own claim: a real auction has its backend vouch for it. */
async function placeBid(url, published, name, bid) {
  const publicKey = await PublicKey.import(published);
  const server = await publicKey.connect(url, { token: await tokenFor("store") });
  await server.store(await publicKey.encrypt({ bid: "u16" }, { bid }), { name: LOT + name });
}

/** The organiser returns. The bids stay on the server, and only the winner and the price are decrypted. */
async function settle(url, secret) {
  const client = await Client.import(secret);
  const server = await client.connect(url, { token: await tokenFor("keys run read") });
  const entries = [];
  for await (const { name, fields } of server.list({ prefix: LOT })) {
    // A bidder can store anything.
    if (fields.bid?.type === "u16") entries.push({ bidder: name.slice(LOT.length), bid: fields.bid });
  }
  const auction = program({ bids: `u16[${entries.length}]` }, ({ bids }) => {
    const { winner, price } = contest(bids);
    return { winner, price };
  });
  const { winner, price } = await server.run(auction, { bids: entries.map(({ bid }) => bid) });
  client.close();
  return `of ${entries.length} bidders, ${entries[winner].bidder} wins and pays ${price}`;
}

const folder = await mkdtemp(join(tmpdir(), "fheather-auction-"));
let server;
try {
  await writeFile(join(folder, "jwt.key"), jwtKey, { mode: 0o600 });
  server = await startServer({ args: ["--jwt-key", join(folder, "jwt.key")] });
  const { secret, published } = await announce();

  const bids = Array.from({ length: 20 }, (_, index) => [`bidder-${101 + index}`, randomInt(1000, 60_000)]);
  await Promise.all(bids.map(([name, bid]) => placeBid(server.url, published, name, bid)));
  console.log(`the bids, each known to its bidder: ${JSON.stringify(Object.fromEntries(bids))}`);

  console.log(await settle(server.url, secret));
} finally {
  await server?.stop();
  await rm(folder, { recursive: true });
}
