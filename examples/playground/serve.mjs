// Builds the page into a temporary folder, and serves it on loopback.
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build, preview } from "vite";

/** Gives the `url` of a page that computes on the server at `serverUrl`, and a `stop`. */
export async function servePage(serverUrl) {
  const outDir = await mkdtemp(join(tmpdir(), "fheather-playground-"));
  const remove = () => rm(outDir, { recursive: true, force: true });
  const config = {
    root: fileURLToPath(new URL(".", import.meta.url)),
    logLevel: "warn",
    define: { SERVER_URL: JSON.stringify(serverUrl) },
    build: { outDir, emptyOutDir: true },
    // Vite takes the next port if this one is in use.
    preview: { host: "127.0.0.1", port: 8421 },
  };
  try {
    await build(config);
    const site = await preview(config);
    return { url: site.resolvedUrls.local[0], stop: () => site.close().finally(remove) };
  } catch (error) {
    await remove();
    throw error;
  }
}
