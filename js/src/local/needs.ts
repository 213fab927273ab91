// Which key parts a local server wants for a job: those that answer soonest, since none has to be uploaded.
import { partBytes, type Cost } from "../generated/local.js";
import type { Needs } from "../server/backend.js";

/** How many times as long WebAssembly takes as the time model's native core. */
export const SLOWDOWN = 3;

/** From this many rotations on, the optional classic parts save more time than they take to generate. */
const LONG_ROTATIONS = 128;

export interface Wishes {
  readonly classic: boolean;
  readonly faster: boolean;
  /** Whether the caller has the secret key. If not, the job runs on any parts that suffice. */
  readonly canSupply: boolean;
}

/**
 * The compact family is always made with its fast parts. Together they are ready sooner than the classic parts, and
 * rotate faster, and generating a fast part takes a small share of the time of the expansion that it spares.
 */
function missingFor(cost: Cost, held: string[], { classic, faster, canSupply }: Wishes): string[] {
  const lacking = (parts: string[]): string[] => parts.filter((part) => !held.includes(part));
  const classicMissing = lacking(cost.needed(true));
  if (!canSupply) return cost.seconds(held) === undefined ? classicMissing : [];
  const compactMissing = lacking([...cost.needed(false), ...cost.optional(false)]);
  if (!classic && (faster || classicMissing.length > 0 || compactMissing.length === 0)) return compactMissing;
  const wantsPairs = faster || cost.rotations() >= LONG_ROTATIONS;
  return [...classicMissing, ...(wantsPairs ? lacking(cost.optional(true)) : [])];
}

/** Frees `cost`. */
export function needsOf(cost: Cost, held: string[], wishes: Wishes): Needs {
  try {
    const missingParts = missingFor(cost, held, wishes);
    const seconds = SLOWDOWN * (cost.seconds([...held, ...missingParts]) ?? 0);
    const uploadBytes = missingParts.reduce((sum, part) => sum + partBytes(part), 0);
    return { rotations: cost.rotations(), seconds, uploadBytes, missingParts };
  } finally {
    cost.free();
  }
}
