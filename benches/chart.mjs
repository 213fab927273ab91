// The chart of docs/performance.md: one bar for each figure that is a multiple of the `tfhe` crate's speed.

/** @typedef {{ label: string, times: number }} Bar */

const [WIDTH, LEFT, RIGHT, TOP, ROW] = [720, 170, 60, 56, 28];

/**
 * @param {Bar[]} bars
 * @returns {string} an SVG file
 */
export function chart(bars) {
  const most = Math.max(...bars.map(({ times }) => times));
  const x = (times) => Math.round(LEFT + (times / most) * (WIDTH - LEFT - RIGHT));
  const bottom = TOP + ROW * bars.length;
  const rows = bars.flatMap(({ label, times }, index) => {
    const y = TOP + ROW * index;
    return [
      `<text x="${LEFT - 10}" y="${y + 15}" text-anchor="end">${label}</text>`,
      `<rect x="${LEFT}" y="${y}" width="${x(times) - LEFT}" height="20" fill="#8fb8ea"/>`,
      `<text x="${x(times) + 6}" y="${y + 15}">${times.toFixed(1)}×</text>`,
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
    `<text x="${LEFT}" y="${bottom + 20}" fill="#555">The dashed line is the crate.</text>`,
    "</svg>\n",
  ].join("\n");
}
