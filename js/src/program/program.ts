import { parseTypes, type Inputs, type Outputs, type Types } from "../values/types.js";
import type { EncryptedInputs, EncryptedOutputs, TypesOf } from "./encrypted.js";
import { readProgramFile, type ProgramFile } from "./program-file.js";
import { simulate } from "./simulate.js";
import { trace } from "./trace.js";

function typesOf(fields: ProgramFile["inputs"]): Types {
  return Object.freeze(Object.fromEntries(fields.map(({ name, type }) => [name, type])));
}

/**
 * A computation on encrypted values, as data. It holds no key, and does not change. Make one with {@link program}.
 *
 * @example
 * ```ts
 * import { program } from "fheather";
 *
 * const adult = program({ age: "u8" }, ({ age }) => ({ adult: age.ge(18) }));
 * console.log(adult.inputs.age, adult.outputs.adult); // u8 bool
 * ```
 */
export class Program<In extends Types = Types, Out extends Types = Types> {
  /** The names and types of the inputs. */
  readonly inputs: In;
  /** The names and types of the outputs. */
  readonly outputs: Out;
  readonly #file: ProgramFile;

  private constructor(file: ProgramFile) {
    this.#file = file;
    this.inputs = typesOf(file.inputs) as In;
    this.outputs = typesOf(file.outputs) as Out;
  }

  /**
   * Reads and checks a parsed program file. Its types are known only at run time.
   *
   * @example
   * ```ts
   * import { program, Program } from "fheather";
   *
   * const text = JSON.stringify(program({ x: "u8" }, ({ x }) => ({ twice: x.add(x) })));
   * console.log(Program.fromJSON(JSON.parse(text)).outputs.twice); // u8
   * ```
   */
  static fromJSON(file: unknown): Program {
    return new Program(readProgramFile(file));
  }

  /**
   * Evaluates the program on plaintext values, at once and with no key. The answer is the same as that of `server.run`,
   * except that random values come from the system's generator.
   *
   * @example
   * ```ts
   * import { program } from "fheather";
   *
   * const double = program({ x: "u8" }, ({ x }) => ({ y: x.mul(2) }));
   * console.log(double.simulate({ x: 200 }).y); // 144
   * ```
   */
  simulate(values: Inputs<In>): Outputs<Out> {
    return simulate(this.#file, values) as Outputs<Out>;
  }

  /**
   * The program file, so that `JSON.stringify(program)` is what `fheather run --program` reads.
   *
   * @example
   * ```ts
   * import { program } from "fheather";
   *
   * console.log(program({ x: "u8" }, ({ x }) => ({ x })).toJSON().format); // fheather-program
   * ```
   */
  toJSON(): ProgramFile {
    return JSON.parse(JSON.stringify(this.#file)) as ProgramFile;
  }
}

/**
 * Makes a program from the types of its inputs and a function that returns its named outputs.
 *
 * The function is called once, now, on stand-ins for the encrypted inputs. Loops and helper functions work as usual,
 * but `if`, `?:` and `&&` cannot see an encrypted value: choose with `condition.select(a, b)`.
 *
 * @example
 * ```ts
 * import { program } from "fheather";
 *
 * const loan = program({ income: "u32", debt: "u32" }, ({ income, debt }) => ({
 *   approved: debt.mul(3).lt(income),
 * }));
 * console.log(loan.outputs.approved); // bool
 * ```
 */
export function program<const In extends Types, Returned extends EncryptedOutputs>(
  types: In,
  body: (inputs: EncryptedInputs<In>) => Returned,
): Program<In, TypesOf<Returned>> {
  const file = trace(parseTypes(types, "input", "invalid-program"), body);
  return Program.fromJSON(file) as Program<In, TypesOf<Returned>>;
}
