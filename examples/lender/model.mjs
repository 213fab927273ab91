// The lender's model. It goes to the lender's own server, and never to an applicant.
import { dot, program } from "fheather";

/** Money is in thousands a year. The weights and the threshold are made up. */
export const model = program(
  { income: "u8", debt: "u8", yearsEmployed: "u8", missedPayments: "u8" },
  ({ income, debt, yearsEmployed, missedPayments }) => ({
    // Only the decision leaves: a score would give the weights away in five queries.
    approved: dot([income, debt, yearsEmployed, missedPayments], [3, -5, 8, -40], "i16").ge(120),
  }),
);
