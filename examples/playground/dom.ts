// Finds and makes elements. Text only ever becomes a text node.

type Tags = HTMLElementTagNameMap;

export function element<Tag extends keyof Tags>(
  tag: Tag,
  properties: Partial<Tags[Tag]> = {},
  ...children: (Node | string)[]
): Tags[Tag] {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function byId(id: string): HTMLElement {
  const found = document.getElementById(id);
  if (found === null) throw new Error(`the page has no element "${id}"`);
  return found;
}

/** A list of labels with their values. */
export function facts(className: string, entries: Readonly<Record<string, string>>): HTMLElement {
  const rows = Object.entries(entries).map(([label, value]) =>
    element("div", {}, element("dt", {}, label), element("dd", {}, value)),
  );
  return element("dl", { className }, ...rows);
}

/** A bar over part of a track, between two fractions of its width. */
export function bar(from: number, to: number): HTMLElement {
  const made = element("span");
  made.style.left = `min(${100 * from}%, 100% - 3px)`;
  made.style.width = `${100 * (to - from)}%`;
  return made;
}

/** A row of a chart: a label, bars on a track, and a figure. */
export function chartRow(label: string, note: string, bars: HTMLElement[], figure: string): HTMLElement {
  return element(
    "li",
    {},
    element("span", { className: "label" }, label, " ", element("small", {}, note)),
    element("span", { className: "track" }, ...bars),
    element("span", { className: "figure" }, figure),
  );
}
