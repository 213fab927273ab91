// Turns the reports of a call's tasks into its `Progress`.
import type { Progress } from "../crypto/key-stream.js";
import type { FheatherError } from "../error.js";

/** Called with the error when a request is to be tried again, and with nothing when it has then succeeded. */
export type OnRetry = (error?: FheatherError) => void;

/** The name of the task that evaluates. */
export const JOB = "job";

interface Task {
  readonly seconds: number;
  share: number;
}

/**
 * Each task has an estimate of its time. When work of d seconds is done, of r that were left, the fraction f becomes
 * f + (1 − f) · d / r. While the estimates stand, f is therefore the share of their sum that is done. When one changes,
 * or a task starts again, the work that is left is spread over the rest of the bar, and f does not fall.
 */
export class Meter {
  readonly #onProgress: ((progress: Progress) => void) | undefined;
  readonly #tasks = new Map<string, Task>();
  /** The error of each task that has lost contact. */
  readonly #lost = new Map<string, FheatherError>();
  #last: Progress;
  #fraction = 0;
  #shown = 0;

  /** `stage` is the one to report if there is something to say before any work is done. */
  constructor(stage: Progress["stage"], onProgress: ((progress: Progress) => void) | undefined) {
    this.#onProgress = onProgress;
    this.#last = { stage, done: 0, total: 1 };
  }

  get isWatched(): boolean {
    return this.#onProgress !== undefined;
  }

  /** Adds a task, or starts it again. No task is free, so the fraction is 1 only when all are done. */
  expect(task: string, seconds: number): void {
    this.#tasks.set(task, { seconds: seconds > 1e-3 ? seconds : 1e-3, share: 0 });
  }

  /** Notes the share of a task that is done, without a report. A share that falls is ignored. */
  advance(name: string, share: number): void {
    const task = this.#tasks.get(name);
    if (task === undefined || !(share > task.share)) return;
    const before = this.#secondsLeft();
    task.share = Math.min(share, 1);
    this.#fraction = Math.max(this.#fraction, 1 - ((1 - this.#fraction) * this.#secondsLeft()) / before || 0);
  }

  report(progress: Progress): void {
    this.#last = progress;
    const [retrying] = this.#lost.values();
    this.#onProgress?.({ ...progress, fraction: (this.#shown = this.#fraction), ...(retrying && { retrying }) });
  }

  /** Repeats the last report whenever a task loses contact or regains it. */
  onRetry(task: string): OnRetry {
    return (error) => {
      if (error) this.#lost.set(task, error);
      else this.#lost.delete(task);
      this.report(this.#last);
    };
  }

  /** Reports the end, unless the last report did. */
  finish(stage: Progress["stage"], total: number): void {
    this.#fraction = 1;
    if (this.#shown < 1) this.report({ stage, done: total, total });
  }

  #secondsLeft(): number {
    return [...this.#tasks.values()].reduce((sum, { seconds, share }) => sum + seconds * (1 - share), 0);
  }
}
