// The lender's backend: it checks a password, and mints short tokens for the session. It sees no application.
import { randomBytes, scrypt, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";
import { SignJWT } from "jose";

const SESSION_MS = 3_600_000;
const MAX_BODY_BYTES = 1024;

/** What the lender keeps of a password. */
export async function hashPassword(password, salt = randomBytes(16)) {
  return { salt, hash: await promisify(scrypt)(password, salt, 32) };
}

/**
 * `accounts` maps each user to their `hashPassword`, and `jwtKey` is the text of the server's `--jwt-key` file.
 * `POST /login` trades a form of `user` and `password` for a session, and `POST /token` a `session` for a token.
 */
export async function startBackend({ accounts, jwtKey, tokenSeconds }) {
  const sessions = new Map();
  // An unknown user takes as long to refuse as a wrong password.
  const nobody = await hashPassword(randomBytes(32));

  async function login(form) {
    const user = form.get("user");
    const { salt, hash } = accounts.get(user) ?? nobody;
    if (!timingSafeEqual((await hashPassword(form.get("password") ?? "", salt)).hash, hash)) return undefined;
    const session = randomBytes(32).toString("hex");
    sessions.set(session, user);
    setTimeout(() => sessions.delete(session), SESSION_MS).unref();
    return { session };
  }

  async function mint(form) {
    const user = sessions.get(form.get("session"));
    if (user === undefined) return undefined;
    // The subject is the tenant, so each applicant's keys and jobs are their own. Nobody may store anything.
    const token = await new SignJWT({ scope: "keys run" })
      .setProtectedHeader({ alg: "HS256" })
      .setSubject(user)
      .setAudience("fheather")
      .setExpirationTime(`${tokenSeconds}s`)
      .sign(Buffer.from(jwtKey));
    return { token, seconds: tokenSeconds };
  }

  async function answer(request) {
    const route = { "POST /login": login, "POST /token": mint }[`${request.method} ${request.url}`];
    if (route === undefined) return [404, { error: "there are POST /login and POST /token" }];
    if (!(Number(request.headers["content-length"]) <= MAX_BODY_BYTES)) return [413, { error: "send a short form" }];
    const granted = await route(new URLSearchParams(await text(request)));
    return granted ? [200, granted] : [401, { error: "wrong user or password, or the session has ended" }];
  }

  const http = createServer(async (request, response) => {
    const [status, body] = await answer(request).catch(() => [400, { error: "the request broke off" }]);
    response.writeHead(status, { "content-type": "application/json", "cache-control": "no-store" });
    response.end(JSON.stringify(body));
  });
  await once(http.listen(0, "127.0.0.1"), "listening");
  return { url: `http://127.0.0.1:${http.address().port}`, stop: () => http.close().closeAllConnections() };
}
