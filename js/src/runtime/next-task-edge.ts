/** Replaces next-task.ts in edge runtimes, where MessageChannel is missing or throws when it is used. */
export function nextTask(): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, 0));
}
