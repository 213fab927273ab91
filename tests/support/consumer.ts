// A user's project in a temporary folder, and the examples of the docs to put in it.
import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));

const DOCUMENTED_URL = "http://127.0.0.1:8420";

export function codeBlocks(markdown) {
  return Array.from(markdown.matchAll(/^```ts\r?\n([^]*?)^```/gm), (match) => match[1]);
}

/** Points an example at the test's own server. */
export function against(url, code) {
  return code.replaceAll(DOCUMENTED_URL, url);
}

const blocksOf = (path) => codeBlocks(readFileSync(join(ROOT, path), "utf8"));

/** The README's examples. The first leaves its answer in `approved`, and one with no import continues it. */
export function readmeExamples(url) {
  const blocks = blocksOf("README.md");
  return blocks.map((code) => against(url, /^import /m.test(code) ? code : `${blocks[0]}{\n${code}}`));
}

/** The first example of the reference, which uses a real server and leaves its answer in `approved`. */
export function serverSnippet(url) {
  const [snippet] = blocksOf("docs/javascript.md");
  if (!snippet?.includes(DOCUMENTED_URL)) throw new Error(`the reference's first example must use ${DOCUMENTED_URL}`);
  return against(url, snippet);
}

export class Consumer {
  folder = mkdtempSync(join(tmpdir(), "fheather-consumer-"));

  constructor() {
    this.write("package.json", JSON.stringify({ name: "consumer", private: true, type: "module" }));
  }

  /** Installs a built package, by default the checkout's, as `npm link` would. */
  link(folder = ROOT) {
    mkdirSync(this.path("node_modules"));
    symlinkSync(folder, this.path("node_modules/fheather"));
    return this;
  }

  /** Installs the packed tarball of the built package, and other packages from the registry. */
  async install(...others) {
    const quiet = ["--no-audit", "--no-fund", "--no-update-notifier"];
    await this.run("npm", "pack", "--ignore-scripts", ...quiet, ROOT);
    const tarball = readdirSync(this.folder).find((name) => name.endsWith(".tgz"));
    await this.run("npm", "install", ...quiet, `./${tarball}`, ...others);
    return this;
  }

  path(name) {
    return join(this.folder, name);
  }

  write(name, content) {
    mkdirSync(dirname(this.path(name)), { recursive: true });
    writeFileSync(this.path(name), content);
  }

  read(name) {
    return readFileSync(this.path(name));
  }

  /** Runs a program in the project and gives its standard output. */
  async run(command, ...args) {
    try {
      return (await promisify(execFile)(command, args, { cwd: this.folder, maxBuffer: 1 << 26 })).stdout;
    } catch (error) {
      throw new Error(`${error.message}\n${error.stdout}`, { cause: error });
    }
  }

  /** Type-checks the files strictly, the package's declarations too, and writes their JavaScript beside them. */
  compile(...files) {
    const options = ["--strict", "--target", "es2022", "--module", "nodenext"];
    return this.run(process.execPath, join(ROOT, "node_modules/typescript/bin/tsc"), ...options, ...files);
  }

  remove() {
    rmSync(this.folder, { recursive: true, force: true });
  }
}
