// The inputs of a job that are stored on the server.
import { isList, isRecord } from "../arguments.js";
import { FheatherError, quote } from "../error.js";
import type { Field } from "../values/fields.js";
import { parseShape, type Shape } from "../values/shape.js";
import { checkHandle, isHandle, isRow, type Handle } from "./handle.js";

/** Whether an input of `run` refers to stored values. Only a record's clear value is an object too. */
export function isStored({ type }: Field, value: unknown): boolean {
  const first = isList(value) ? value[0] : value;
  return type.includes("{") ? isHandle(first) || isRow(first) : isRecord(first);
}

const rank = (shape?: Shape): number => (shape?.kind === "array" || shape?.kind === "open" ? 1 + rank(shape.inner) : 0);

/** How many elements of an array input a type holds: one, unless it is an array of them too. */
export function lengthIn(type: string, input: Field): number {
  const shape = parseShape(type);
  return shape && "length" in shape && rank(shape) === rank(input.shape) ? shape.length : 1;
}

/** Checks what is given for an input. It gives the handles to join, and how many elements they hold. */
export function storedInput(input: Field, given: unknown, keyId: string): [handles: Handle[], length: number] {
  const { name, shape } = input;
  const element = "inner" in shape ? shape.inner : shape;
  let length = 0;
  const handles = Array.from(isList(given) ? given : [given]).flatMap((piece) => {
    if (!isRow(piece) || element.kind !== "record") {
      const handle = checkHandle(piece, keyId, name);
      length += lengthIn(handle.type as string, input);
      return handle;
    }
    length++;
    return element.members.map(([member]) => {
      if (Object.hasOwn(piece.fields, member)) return checkHandle(piece.fields[member], keyId, name);
      const message = `field ${quote(`${name}[${length - 1}].${member}`)} is not in the stored row ${quote(piece.name)}`;
      throw new FheatherError("invalid-value", `${message}; store each member as a field`, { field: name });
    });
  });
  return [handles, length];
}
