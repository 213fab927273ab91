import { program } from "fheather";

export const picture = program(
  { threshold: "u8", pixels: "u8[64]" },
  ({ threshold, pixels }) => ({
    bright: pixels.map((pixel) => pixel.gt(threshold)),
  }),
);
