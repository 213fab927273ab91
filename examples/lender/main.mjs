// A lender's private model behind a login: `make build`, then `node examples/lender/main.mjs`.
//
// The lender sees neither the answers nor the decision, and the applicant sees only the model's signature.
// Each decision still tells a little of the model, and enough of them reveal it: limit the applications of each user.
import { apply, logIn } from "./applicant.mjs";
import { hashPassword } from "./backend.mjs";
import { startLender } from "./lender.mjs";

const password = crypto.randomUUID();
const accounts = new Map([["ann", await hashPassword(password)]]);
const { serverUrl, backendUrl, stop } = await startLender({ accounts, tokenSeconds: 60 });
try {
  const token = await logIn(backendUrl, "ann", password);
  const answers = { income: 52, debt: 9, yearsEmployed: 6, missedPayments: 0 };
  const { loan, approved } = await apply(serverUrl, { token }, answers);
  console.log(`all that Ann sees of the model: ${JSON.stringify(loan)}`);
  console.log(`approved: ${approved}`);
} finally {
  await stop();
}
