// All that the dApp needs, on loopback: a chain, the server, the coprocessor, the key holder and the page.
import { once } from "node:events";
import { createServer } from "node:http";
import { Readable } from "node:stream";
import { Client, PublicKey } from "fheather";
import { createKeyHolder, runCoprocessor } from "fheather/evm";
import { generatePrivateKey, privateKeyToAccount } from "viem/accounts";
import { compile, PHRASE, startChain } from "../chain.mjs";
import { servePage } from "../serve-page.mjs";
import { startServer } from "../start-server.mjs";

/** Serves a web-standard handler. Deno, Bun and the edge need no such adapter. */
async function listen(handler) {
  const http = createServer(async (incoming, outgoing) => {
    const init = incoming.method === "POST" ? { method: "POST", body: Readable.toWeb(incoming), duplex: "half" } : {};
    const response = await handler(new Request("http://localhost/", { method: "OPTIONS", ...init }));
    outgoing.writeHead(response.status, Object.fromEntries(response.headers)).end(await response.text());
  });
  await once(http.listen(0, "127.0.0.1"), "listening");
  return { url: `http://127.0.0.1:${http.address().port}`, stop: () => http.close().closeAllConnections() };
}

/** Gives the page's `url`, and a `stop`. */
export async function startDapp() {
  const running = [];
  const started = (service) => (running.unshift(service), service);
  async function stop() {
    for (const service of running.splice(0)) await service.stop();
  }
  try {
    const [chain, server] = [started(await startChain()), started(await startServer())];
    const [client, account] = [await Client.create(), privateKeyToAccount(generatePrivateKey())];
    const { Executor, Casino } = compile(new URL("Casino.sol", import.meta.url));
    const executor = (await chain.deploy(Executor, account.address)).address;
    const casino = (await chain.deploy(Casino, executor)).address;
    // This chain never reorganises. On a real one, wait for confirmations, and run these two on machines apart.
    const onChain = { node: chain.publicClient, executor, confirmations: 0 };

    const holding = await createKeyHolder({ ...onChain, server: await client.connect(server.url), account });
    const keyHolder = started(await listen(holding)).url;

    const [publicKey, controller] = [await PublicKey.import(await client.publicKey()), new AbortController()];
    const following = { server: await publicKey.connect(server.url), contracts: [casino], signal: controller.signal };
    const coprocessor = runCoprocessor({ ...onChain, ...following, pollMs: 200 }).catch((error) => {
      if (!controller.signal.aborted) console.error("the coprocessor stopped:", error);
    });
    started({ stop: () => (controller.abort(), coprocessor) });

    const DEPLOYMENT = { node: chain.url, phrase: PHRASE, executor, casino, keyHolder };
    return { url: started(await servePage("dapp", { DEPLOYMENT })).url, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
