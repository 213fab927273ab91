// The lender's model. It goes to the lender's own server, and never to an applicant.
import { dot, program, t } from "fheather";

const figure = t.int({ max: 255 });

/** Money is in thousands a year. The weights and the threshold are made up. */
export const model = program(
  { income: figure, debt: figure, yearsEmployed: figure, missedPayments: figure },
  ({ income, debt, yearsEmployed, missedPayments }) => ({
    // Only the decision leaves: a score would give the weights away in five queries.
    approved: dot([income, debt, yearsEmployed, missedPayments], [3, -5, 8, -40]).ge(120),
  }),
);
