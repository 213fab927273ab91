import { Client } from "fheather";

/** A new client whose requests to the server at `url` are recorded, and pass through `network`. */
export async function watchedClient(url, network = (send) => send(), options = {}) {
  const [requests, bodies] = [[], []];
  const client = await Client.create();
  const server = await client.connect(`${url}/`, {
    ...options,
    fetch(address, init) {
      const path = address.split("/v1/")[1].replace(/\?(family|keyId)=.*/, "");
      const line = `${init.method} ${path.replaceAll(/[0-9a-f]{32}/g, "ID")}`;
      requests.push(line);
      bodies.push(init.body);
      return network((other = address) => fetch(other, init), line, address);
    },
  });
  const uploads = () => requests.flatMap((line) => /parts\/([\w-]+).*offset=0$/.exec(line)?.[1] ?? []).sort();
  /** The bytes of all request bodies so far, or only of those whose request has this text. */
  async function sent(text = "") {
    const chosen = bodies.filter((_, at) => requests[at].includes(text));
    const blobs = await Promise.all(chosen.map((body) => new Response(body).blob()));
    return blobs.reduce((sum, { size }) => sum + size, 0);
  }
  return { client, server, requests, uploads, sent };
}
