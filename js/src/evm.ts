// The entry point fheather/evm, which is the only one that needs viem.
export type { ChainOptions } from "./evm/chain.js";
export type { CheckpointStore } from "./evm/checkpoint.js";
export { runCoprocessor, type CoprocessorOptions } from "./evm/coprocessor.js";
export { createKeyHolder, type KeyHolderOptions } from "./evm/key-holder.js";
export { reveal, revealPublic, type PublicReveal } from "./evm/reveal.js";
export type { PublicRevealOptions, RevealOptions } from "./evm/reveal.js";
