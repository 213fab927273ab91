import { count, maxOf, mean, minOf, program, t } from "fheather";

export const health = program({ rates: t.array(t.int({ max: 255 }), 7) }, ({ rates }) => ({
  mean: mean(rates, { places: 1 }).orElse(0),
  lowest: minOf(rates),
  highest: maxOf(rates),
  highDays: count(rates.map((rate) => rate.gt(80))),
}));
