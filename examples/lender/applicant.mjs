// The applicant's side, which runs as well in a page. It never imports the model.
import { Client } from "fheather";

async function post(url, form) {
  const response = await fetch(url, { method: "POST", body: new URLSearchParams(form) });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

/** Logs in, and gives a function for `connect` that renews the token half way through its life, in mid-job too. */
export async function logIn(backendUrl, user, password) {
  const { session } = await post(`${backendUrl}/login`, { user, password });
  let current;
  let renewAt = 0;
  return async () => {
    const now = Date.now();
    if (now >= renewAt) {
      current = await post(`${backendUrl}/token`, { session });
      renewAt = now + (1000 * current.seconds) / 2;
    }
    return current.token;
  };
}

/** Gives the model's signature, and its decision, which only this device can read. `options` are those of `connect`. */
export async function apply(serverUrl, options, answers) {
  const client = await Client.create();
  try {
    const server = await client.connect(serverUrl, options);
    const loan = await server.program("loan");
    const { approved } = await server.run(loan, answers);
    return { loan, approved };
  } finally {
    client.close();
  }
}
