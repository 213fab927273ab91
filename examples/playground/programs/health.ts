import { program, sum } from "fheather";

export const health = program({ rates: "u8[7]" }, ({ rates }) => ({
  total: sum(rates, "u16"),
  lowest: rates.reduce((a, b) => a.min(b)),
  highest: rates.reduce((a, b) => a.max(b)),
  highDays: sum(rates.map((rate) => rate.gt(80)), "u8"),
}));
