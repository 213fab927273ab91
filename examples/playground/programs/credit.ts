import { program } from "fheather";

export const credit = program(
  { income: "u32", debt: "u32", years: "u8", missed: "u8" },
  ({ income, debt, years, missed }) => {
    const lightDebt = debt.lt(income.shr(1));
    const score = years.min(20).as("u16").mul(12)
      .sub(missed.min(5).as("u16").mul(44))
      .add(lightDebt.as("u16").mul(90))
      .add(520);
    return { score, approved: score.ge(660) };
  },
);
