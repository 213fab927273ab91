// A Cloudflare Worker that encrypts a loan application, has a server that it does not trust decide, and decrypts.
// FHEATHER_URL is the address of a `fheather serve`, and FHEATHER_SECRET is a secret.key in base64.
//
//   curl https://your-worker.example -d '{"income": 52000, "debt": 9000}'
import { Client, FheatherError, program, t } from "fheather";

const money = t.int({ max: 10_000_000 });
const loan = program({ income: money, debt: money }, ({ income, debt }) => ({ approved: debt.mul(3).lt(income) }));

export default {
  /**
   * @param {Request} request
   * @param {{ FHEATHER_URL: string, FHEATHER_SECRET: string }} env
   * @returns {Promise<Response>}
   */
  async fetch(request, env) {
    const application = await request.json().catch(() => undefined);
    const client = await Client.import(Uint8Array.from(atob(env.FHEATHER_SECRET), (byte) => byte.charCodeAt(0)));
    try {
      const server = await client.connect(env.FHEATHER_URL, { signal: request.signal });
      // The first request also makes a server key of about a megabyte, and uploads it.
      return Response.json(await server.run(loan, application, { signal: request.signal }));
    } catch (error) {
      if (!(error instanceof FheatherError)) throw error;
      const { code, field, message } = error;
      return Response.json({ code, field, message }, { status: code === "invalid-value" ? 400 : 502 });
    } finally {
      client.close();
    }
  },
};
