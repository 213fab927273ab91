/** A generator of integers below a bound, the same for each seed. */
export function seeded(seed) {
  let state = BigInt(seed);
  const big = (bound) => {
    let bits = 0n;
    for (let rest = bound << 32n; rest > 0n; rest >>= 32n) {
      state = BigInt.asUintN(64, state * 6364136223846793005n + 1442695040888963407n);
      bits = (bits << 32n) | (state >> 32n);
    }
    return bits % bound;
  };
  const below = (bound) => Number(big(BigInt(bound)));
  return { big, below, pick: (list) => list[below(list.length)] };
}
