// The chart of docs/performance.md: for each figure that is a multiple of the `tfhe` crate's speed, one bar with the default
// key parts and one with the optional ones.

/** @typedef {{ label: string, times: [usual: number, faster: number] }} Bar */

const [WIDTH, LEFT, RIGHT, TOP, ROW] = [720, 170, 60, 56, 40];
const COLOURS = ["#2f6fbf", "#a9c8ee"];

/**
 * @param {Bar[]} bars
 * @returns {string} an SVG file
 */
export function chart(bars) {
  const most = Math.max(...bars.flatMap(({ times }) => times));
  const x = (times) => Math.round(LEFT + (times / most) * (WIDTH - LEFT - RIGHT));
  const bottom = TOP + ROW * bars.length;
  const rows = bars.flatMap(({ label, times }, index) => {
    const y = TOP + ROW * index;
    return [
      `<text x="${LEFT - 10}" y="${y + 21}" text-anchor="end">${label}</text>`,
      ...times.flatMap((ratio, which) => [
        `<rect x="${LEFT}" y="${y + 16 * which}" width="${x(ratio) - LEFT}" height="15" fill="${COLOURS[which]}"/>`,
        `<text x="${x(ratio) + 6}" y="${y + 16 * which + 12}" font-size="12">${ratio.toFixed(1)}×</text>`,
      ]),
    ];
  });
  const title = "Times as fast as the tfhe crate, on one thread";
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${bottom + 36}" font-family="sans-serif" font-size="14">`,
    `<title>${title}</title>`,
    `<rect width="100%" height="100%" fill="#fff"/>`,
    `<text x="${LEFT}" y="32" font-size="17" font-weight="bold">${title}</text>`,
    ...rows,
    `<path d="M${x(1)} ${TOP - 6}V${bottom}" stroke="#555" stroke-dasharray="3"/>`,
    `<text x="${LEFT}" y="${bottom + 20}" fill="#555">Dark: by default. Light: with faster. The dashed line is the crate.</text>`,
    "</svg>\n",
  ].join("\n");
}
