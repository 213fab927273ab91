// Shows encrypted files, and what each upload mode would cost.
import { inspect, PublicKey, type Client, type Inputs, type Types } from "fheather";
import { bar, chartRow, element } from "./dom.js";
import { size } from "./wording.js";

/** One grey pixel for each byte. */
function asPicture(bytes: Uint8Array): HTMLElement {
  const side = Math.ceil(Math.sqrt(bytes.length));
  const image = new ImageData(side, Math.ceil(bytes.length / side));
  bytes.forEach((byte, index) => {
    image.data.set([byte, byte, byte, 255], 4 * index);
  });
  const canvas = element("canvas", { width: image.width, height: image.height, ariaHidden: "true" });
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  return canvas;
}

const hex = (bytes: Uint8Array): string => Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join(" ");

/** See "The container" in docs/formats.md. All text here is ASCII, and each described type has a range. */
const headerLength = (types: Types): number =>
  Object.entries(types).reduce(
    (sum, [name, type]) => sum + 6 + name.length + (type.includes("(") ? 2 + type.length : 0),
    30,
  );

/** Every byte of a file, and all that can be read from it without the key. */
export async function fileView(bytes: Uint8Array): Promise<HTMLElement> {
  const { kind, types } = await inspect(bytes);
  const fields = Object.entries(types).map(([name, type]) => `${name}: ${type}`);
  const header = headerLength(types);
  const dump = element("div", { className: "hex", tabIndex: 0, role: "group", ariaLabel: `Bytes of the ${kind}` });
  dump.append(element("span", {}, hex(bytes.subarray(0, header))), " ", hex(bytes.subarray(header)));
  return element(
    "figure",
    {},
    asPicture(bytes),
    dump,
    element("figcaption", {}, element("b", {}, size(bytes.length)), ` Header: ${fields.join(", ")}`),
  );
}

/** Encrypts the values in every mode, and charts the sizes. */
export async function modeRows(client: Client, types: Types, values: Inputs<Types>): Promise<HTMLElement[]> {
  const publicKey = await PublicKey.import(await client.publicKey());
  const uploads = [
    ["LWR", "the default", await client.encrypt(types, values, { mode: "lwr" })],
    ["Seeded", "least server work", await client.encrypt(types, values, { mode: "seeded" })],
    ["AES", "for stored data", await client.encrypt(types, values, { mode: "aes" })],
    ["Public key", "from other people", await publicKey.encrypt(types, values)],
  ] as const;
  const largest = Math.max(...uploads.map(([, , { length }]) => length));
  return uploads.map(([label, note, { length }]) => chartRow(label, note, [bar(0, length / largest)], size(length)));
}
