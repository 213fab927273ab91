import { program, t } from "fheather";

const money = t.int({ max: 10_000_000 });

export const credit = program(
  { income: money, debt: money, years: t.int({ max: 100 }), missed: t.int({ max: 100 }) },
  ({ income, debt, years, missed }) => {
    const score = years.min(20).mul(12)
      .sub(missed.min(5).mul(44))
      .add(debt.mul(2).lt(income).select(610, 520));
    return { score, approved: score.ge(660) };
  },
);
