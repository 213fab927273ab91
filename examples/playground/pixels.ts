// A small grey picture, to look at or to paint with a pointer or the keyboard.
import { element } from "./dom.js";

export const SIDE = 8;

const ARROWS: Readonly<Record<string, readonly [number, number]>> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

const grey = (level: number): string => `rgb(${level} ${level} ${level})`;
const clamp = (position: number): number => Math.min(SIDE - 1, Math.max(0, position));

export function stillPicture(levels: readonly number[], description: string): HTMLElement {
  const cells = levels.map((level) => {
    const cell = element("span");
    cell.style.background = grey(level);
    return cell;
  });
  return element("div", { className: "pixels", role: "img", ariaLabel: description }, ...cells);
}

/** Paints into `levels`, and tells of each change with an `input` event. The picture is one stop of the Tab key. */
export function paintablePicture(levels: number[], brush: () => number): HTMLElement {
  const cells = levels.map((level, index) => {
    const [x, y] = [index % SIDE, Math.floor(index / SIDE)];
    const cell = element("button", { type: "button", tabIndex: index === 0 ? 0 : -1 });
    function show(shown: number): void {
      cell.style.background = grey(shown);
      cell.ariaLabel = `Row ${y + 1}, column ${x + 1}: ${shown}`;
    }
    function paint(): void {
      if (levels[index] === brush()) return;
      show((levels[index] = brush()));
      cell.dispatchEvent(new Event("input", { bubbles: true }));
    }

    show(level);
    cell.onclick = paint;
    cell.onpointerdown = cell.onpointerenter = ({ buttons, pointerId }) => {
      // A finger is captured by the first cell that it touches, and would paint no other.
      if (cell.hasPointerCapture(pointerId)) cell.releasePointerCapture(pointerId);
      if (buttons === 1) paint();
    };
    cell.onfocus = () => {
      for (const other of cells) other.tabIndex = other === cell ? 0 : -1;
    };
    cell.onkeydown = (event) => {
      const move = ARROWS[event.key];
      if (move === undefined) return;
      event.preventDefault();
      cells[clamp(y + move[1]) * SIDE + clamp(x + move[0])]?.focus();
    };
    return cell;
  });
  const ariaLabel = "The picture. Arrow keys move, and Space paints.";
  return element("div", { className: "pixels paintable", role: "group", ariaLabel }, ...cells);
}
