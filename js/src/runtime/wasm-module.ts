// Loads a WebAssembly module at first use, and turns what it throws into a FheatherError.
import { FheatherError, isErrorCode } from "../error.js";

interface Failure {
  code(): string;
  message(): string;
  field(): string | undefined;
  free(): void;
}

/** Gives a function that does `work` once, and tries again after a failure. */
export function once<T>(work: () => Promise<T>): () => Promise<T> {
  let outcome: Promise<T> | undefined;
  return () =>
    (outcome ??= work().catch((error: unknown) => {
      outcome = undefined;
      throw error;
    }));
}

/**
 * Returns a function that instantiates a module once in this thread. It resolves to the compiled module, which can be
 * sent to workers.
 */
export function loader(
  compile: () => Promise<WebAssembly.Module>,
  instantiate: (module: WebAssembly.Module) => Promise<unknown>,
): () => Promise<WebAssembly.Module> {
  return once(async () => {
    const module = await compile();
    await instantiate(module).catch((cause: unknown) => {
      throw new FheatherError("unsupported-runtime", "WebAssembly did not start; free some memory", { cause });
    });
    return module;
  });
}

/** Returns a function that runs calls into a module and converts its errors, which `isFailure` recognises. */
export function caller(isFailure: (thrown: unknown) => thrown is Failure): <T>(call: () => T) => T {
  return (call) => {
    try {
      return call();
    } catch (thrown) {
      if (isFailure(thrown)) {
        const code = thrown.code();
        const message = thrown.message();
        const field = thrown.field();
        thrown.free();
        throw new FheatherError(isErrorCode(code) ? code : "internal", message, { field });
      }
      if (thrown instanceof WebAssembly.RuntimeError) {
        throw new FheatherError("internal", "the WebAssembly stopped, perhaps out of memory", { cause: thrown });
      }
      throw thrown;
    }
  };
}
