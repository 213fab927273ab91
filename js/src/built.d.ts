// Types of the virtual modules that scripts/package/bundle.mjs generates, in a different form for each runtime.

declare module "built:*.wasm" {
  /** Gives the WebAssembly module: compiled from a string, or at the edge imported from a file. */
  export function compile(): Promise<WebAssembly.Module>;
}

declare module "built:*worker" {
  /** The named file under this folder with all that it imports, as one classic script. */
  export const script: string;
}
