// Numbers and failures, in words.
import { FheatherError, type ErrorCode, type Progress } from "fheather";

export const count = (value: number): string => value.toLocaleString("en-US");

export const size = (bytes: number): string =>
  bytes < 1e6 ? `${count(bytes)} bytes` : `${(bytes / 1e6).toFixed(1)} MB`;

export function duration(milliseconds: number): string {
  if (milliseconds >= 1000) return `${(milliseconds / 1000).toFixed(2)} s`;
  return `${milliseconds.toFixed(milliseconds < 10 ? 1 : 0)} ms`;
}

export function activity({ stage, expanding, retrying }: Progress): string {
  if (retrying) return "Waiting for the server";
  if (expanding) return "Expanding the server key";
  return stage === "evaluate" ? "Evaluating" : "Sending the server key";
}

const LEADS: Partial<Record<ErrorCode, string>> = {
  "invalid-value": "An input does not fit",
  unreachable: "The server cannot be reached, but you can still run in this browser",
  busy: "The server is busy, so try again in a moment",
  "unsupported-runtime": "This browser lacks something",
};

export function explain(error: unknown): string {
  const lead = (error instanceof FheatherError ? LEADS[error.code] : undefined) ?? "The run failed";
  return `${lead}: ${error instanceof Error ? error.message : String(error)}.`;
}
