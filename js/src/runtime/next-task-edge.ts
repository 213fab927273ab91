/** Stands for next-task.ts at the edge, where MessageChannel is missing, or there only to throw. */
export function nextTask(): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, 0));
}
