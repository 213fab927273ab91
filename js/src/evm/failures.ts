// How the coprocessor and the key holder report a failure that they survive.
import { FheatherError } from "../error.js";

export function failureOf(cause: unknown): FheatherError {
  return cause instanceof FheatherError ? cause : new FheatherError("internal", String(cause), { cause });
}

/** Leaves out the cause, which may show the node's URL and the access key in it. */
export function logFailure({ code, message }: FheatherError): void {
  console.error(`fheather: ${code}: ${message}`);
}
