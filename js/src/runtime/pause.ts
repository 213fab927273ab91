import { unlessAborted } from "../error.js";

/** Waits, or fails with the code `aborted`, and leaves no timer behind. */
export async function pause(ms: number, signal: AbortSignal | undefined): Promise<void> {
  let timer: number | undefined;
  try {
    await unlessAborted(signal, () => new Promise((resolve) => (timer = setTimeout(resolve, ms))));
  } finally {
    clearTimeout(timer);
  }
}
