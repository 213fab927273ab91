// The error class. All entry points must share one copy of it for `instanceof` to work, so the others import it from
// the main entry point's bundle.
import type { ErrorCode } from "./error-code.js";

/**
 * Every failure of this package. Branch on `code`; the message is for people, and never holds a key or a value.
 *
 * @example
 * ```ts
 * import { Client, FheatherError } from "fheather";
 *
 * const client = await Client.create();
 * try {
 *   await client.encrypt({ age: "u8" }, { age: 300 });
 * } catch (error) {
 *   if (error instanceof FheatherError) console.log(error.code, error.field); // invalid-value age
 * }
 * ```
 */
export class FheatherError extends Error {
  override readonly name = "FheatherError";
  /** The kind of failure. */
  readonly code: ErrorCode;
  /** The name of the field at fault, if one is. */
  readonly field: string | undefined;

  constructor(code: ErrorCode, message: string, options: { field?: string; cause?: unknown } = {}) {
    super(message, options);
    this.code = code;
    this.field = options.field;
  }
}
