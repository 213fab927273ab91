// What a page downloads to run the README's first snippet.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { build } from "vite";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));

/** The gzipped size of the snippet as Vite bundles it by default. */
export async function snippetBytes() {
  const root = mkdtempSync(join(tmpdir(), "fheather-bundle-"));
  try {
    const input = join(root, "snippet.js");
    writeFileSync(
      input,
      `${/```ts\n([^]*?)```/.exec(readFileSync(join(ROOT, "README.md"), "utf8"))[1]}console.log(approved);`,
    );
    const resolve = { alias: { fheather: join(ROOT, "dist/index.js") } };
    const { output } = await build({
      root,
      resolve,
      logLevel: "silent",
      build: { write: false, rollupOptions: { input } },
    });
    return output.reduce((sum, { code }) => sum + gzipSync(code).length, 0);
  } finally {
    rmSync(root, { recursive: true });
  }
}
