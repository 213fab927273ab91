export function toHex(bytes: Uint8Array): string {
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** 32 hex digits. `crypto.randomUUID` is absent from pages on plain http. */
export function randomId(): string {
  return toHex(crypto.getRandomValues(new Uint8Array(16)));
}
