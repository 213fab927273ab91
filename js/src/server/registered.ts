// The two ways to name a program to a server: by its file, or by the name that the operator gave it.
import { isList, isRecord } from "../arguments.js";
import { FheatherError, kindOf } from "../error.js";
import { Program } from "../program/program.js";
import type { Types } from "../values/types.js";

/**
 * A program that the server's operator has registered, from `server.program`: its signature, without its body.
 *
 * @example
 * ```ts
 * import type { RegisteredProgram } from "fheather";
 *
 * const questionsOf = (model: RegisteredProgram) => Object.keys(model.inputs);
 * ```
 */
export interface RegisteredProgram<In extends Types = Types, Out extends Types = Types> {
  /** The name that it is registered under. */
  readonly name: string;
  /** The names and types of the inputs. */
  readonly inputs: In;
  /** The names and types of the outputs. */
  readonly outputs: Out;
}

export type AnyProgram<In extends Types = Types, Out extends Types = Types> =
  | Program<In, Out>
  | RegisteredProgram<In, Out>;

/** Writes a table's small constants as numbers, without their quotes, which shortens it by a quarter or more. */
function shorten(key: string, value: unknown): unknown {
  if (key !== "values" || !isList(value)) return value;
  return value.map((entry) => (typeof entry === "string" && /^-?\d{1,15}$/.test(entry) ? Number(entry) : entry));
}

/** Checks a program, and gives its file or its registered name. */
export function fileOrName(program: unknown): Blob | string {
  if (program instanceof Program) return new Blob([JSON.stringify(program, shorten)], { type: "application/json" });
  if (isRecord(program) && typeof program.name === "string" && isRecord(program.inputs) && isRecord(program.outputs)) {
    return program.name;
  }
  const message = `expected a program from program(), Program.fromJSON() or server.program(), not ${kindOf(program)}`;
  throw new FheatherError("invalid-program", message);
}
