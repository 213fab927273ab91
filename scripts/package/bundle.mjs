// Builds js/src into dist/, once for each way of loading it. The exports of package.json choose among them.
import { execFileSync } from "node:child_process";
import { chmodSync, copyFileSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { build } from "rolldown";
import { executorBytecode } from "./executor.mjs";
import { shorterGlue } from "./glue.mjs";
import { NODE_GLOBALS } from "./node-globals.mjs";
import { GENERATED, MODULES, NOTICES } from "./wasm.mjs";

const ENTRIES = ["index", "local", "evm", "models"];
/** Both edges share one build of these entries. They import `index` by the package's name, and so get the right one. */
const PORTABLE = ["evm", "models"];
/** No export leads to this file: `index` loads it at the first proof. */
const LAZY = "prover";
const SHARED = ["./error-class.js", "../index.js"];
const source = (name) => resolve(`js/src/${name}.ts`);

/** Base64 spoils a web server's compression, but costs next to nothing on bytes that are already compressed. */
function embedded(file) {
  return `import text from "built:${file}.gz";
    import { compileEmbedded } from ${JSON.stringify(source("runtime/wasm-embedded"))};
    export const compile = () => compileEmbedded(text[0]);`;
}

/** The edge forbids compiling from bytes. Cloudflare's tools import a .wasm file as a module; Vercel's want a query. */
const imported = (query) => (file) =>
  `import module from "../wasm/${file}${query}"; export const compile = async () => module;`;

/** The browsers' `local.js` lends its module to the CommonJS build here, since an export would be public. */
const LENT = 'localServer[Symbol.for("fheather.compile")]';

/**
 * Node.js runs the package where it is installed, so it reads the edge's copy of the largest module. Deno needs a permission
 * to read a file, and none to load a script.
 */
function installed(file) {
  if (file !== "local.wasm") return embedded(file);
  return `import { compileFile } from ${JSON.stringify(source("runtime/wasm-file"))};
    export const compile = () =>
      globalThis.Deno ? module.require("../local.js").${LENT}() :
      compileFile(() => require("node:fs").readFileSync(require("node:path").join(__dirname, "../wasm/${file}")));`;
}

const BUILDS = [
  { dir: "dist", extension: "js", format: "esm", wasm: embedded },
  { dir: "dist/node", extension: "cjs", format: "cjs", wasm: installed, ...NODE_GLOBALS },
  { dir: "dist/workerd", extension: "mjs", format: "esm", wasm: imported(""), edge: true },
  { dir: "dist/edge-light", extension: "mjs", format: "esm", wasm: imported("?module"), edge: true },
];

const COMMON = {
  platform: "neutral",
  transform: { target: "es2022" },
  onLog(level, log) {
    if (level === "warn" && log.code !== "PLUGIN_TIMINGS") throw new Error(log.message);
  },
};

const tsc = (...args) =>
  execFileSync(process.execPath, ["node_modules/typescript/bin/tsc", ...args], { stdio: ["ignore", 2, 2] });

async function workerScript(name) {
  const output = { format: "iife", name: "worker", minify: true, strict: true, comments: false };
  const plugins = [shorterGlue(name)];
  return (await build({ ...COMMON, input: source(name), plugins, output, write: false })).output[0].code;
}

/** Supplies the modules that js/src/built.d.ts declares. */
function builtModules({ wasm, edge, bytecode }) {
  return {
    name: "built",
    resolveId(id) {
      // The HPKE library falls back to this module where WebCrypto is missing, and there it is not called.
      if (id === "crypto") return "\0built:nothing.js";
      if (id.startsWith("built:")) return `\0${id}.js`;
      if (id.startsWith("../wasm/")) return { id, external: true };
      return edge && id.endsWith("/next-task.js") ? source("runtime/next-task-edge") : null;
    },
    transform(code, id) {
      // No build may hold a power of a variable, which a test could not tell from that of a bigint.
      if (id.includes("@hpke")) return code.replace(/\b256 \*\* (\w+)/g, "Number(1n << BigInt(8 * $1))");
      if (id === source("local") && wasm === embedded) {
        return `${code}\nimport { compile as lent } from "built:local.wasm";\n${LENT} = lent;`;
      }
      // Base64 in the middle of the code would cost gzip 3 kB, since it hides what came before it.
      return id === source("index") ? `import "built:client.wasm";\n${code}` : null;
    },
    async load(id) {
      if (!id.startsWith("\0built:")) return null;
      const name = id.slice("\0built:".length, -".js".length);
      if (name === "nothing") return "export const webcrypto = undefined;";
      if (name === "executor") return `export const bytecode = "${bytecode}";`;
      if (name.endsWith(".wasm")) return wasm(name);
      // In an array it stays where it is, and is not moved to its use.
      if (name.endsWith(".gz")) return `export default ["${readFileSync(`${GENERATED}/${name}`, "base64")}"];`;
      return `export const script = ${JSON.stringify(edge ? "" : await workerScript(name))};`;
    },
  };
}

/**
 * Each entry is one file, which spares a page a round trip. The others take the error class from `index`, and
 * `evm` and `models` what makes programs too.
 * Functions and classes keep their names, for stack traces.
 */
async function buildScript(name, { dir, extension, format, define, intro, ...options }) {
  const keepNames = { function: true, class: true };
  const index = PORTABLE.includes(name) && options.edge ? "fheather" : `./index.${extension}`;
  const fromIndex = {
    name: "from-index",
    resolveId(id) {
      if (id === `../${LAZY}.js`) return { id: `./${LAZY}.${extension}`, external: true };
      return name !== "index" && SHARED.includes(id) ? { id: index, external: true } : null;
    },
  };
  const { output } = await build({
    ...COMMON,
    input: source(name),
    external: /^(node:|(viem|@bufbuild\/protobuf)($|\/))/,
    transform: { ...COMMON.transform, define },
    plugins: [fromIndex, builtModules(options), shorterGlue(name)],
    output: {
      intro,
      file: `${dir}/${name}.${extension}`,
      format,
      codeSplitting: false,
      strict: format === "cjs",
      // Jest, among others, runs CommonJS where `import()` fails.
      dynamicImportInCjs: false,
      comments: { annotation: true, jsdoc: false },
      minify: { compress: { target: "es2022", keepNames }, mangle: { keepNames } },
    },
  });
  return { name, exports: output[0].exports };
}

/** The command has the chain's services in it, and imports the rest of the package by name. */
async function buildCommand() {
  tsc("--project", "js/command");
  const fromIndex = {
    name: "from-index",
    resolveId: (id) => ([...SHARED, "../src/index.js"].includes(id) ? { id: "fheather", external: true } : null),
  };
  await build({
    ...COMMON,
    input: "js/command/main.ts",
    external: /^(node:|(viem|fheather)($|\/))/,
    plugins: [fromIndex, builtModules({})],
    output: {
      dir: "dist/command",
      entryFileNames: "[name].mjs",
      chunkFileNames: "[name].mjs",
      postBanner: ({ isEntry }) => (isEntry ? "#!/usr/bin/env node" : ""),
      minify: true,
    },
  });
  chmodSync("dist/command/main.mjs", 0o755);
}

/** Removes the declaration files that no entry leads to. */
function pruneTypes() {
  const reached = new Set(ENTRIES.map((name) => resolve(`dist/types/${name}.d.ts`)));
  for (const file of reached) {
    for (const [, path] of readFileSync(file, "utf8").matchAll(/"(\.\.?\/[\w./-]+)\.js"/g)) {
      reached.add(resolve(dirname(file), `${path}.d.ts`));
    }
  }
  for (const name of readdirSync("dist/types", { recursive: true })) {
    if (name.endsWith(".d.ts") && !reached.has(resolve("dist/types", name))) rmSync(resolve("dist/types", name));
  }
}

/** The declarations exist once, as CommonJS, which both kinds of module can import. */
function buildTypes() {
  tsc();
  pruneTypes();
  writeFileSync("dist/types/package.json", '{ "type": "commonjs" }\n');
  for (const name of ENTRIES) {
    writeFileSync(`dist/${name}.d.ts`, `export * from "./types/${name}.js";\n`);
    writeFileSync(`dist/node/${name}.d.cts`, `export * from "../types/${name}.js";\n`);
  }
}

export async function bundle() {
  rmSync("dist", { recursive: true, force: true });
  const bytecode = executorBytecode();
  const buildAll = (kind) =>
    Promise.all(
      ENTRIES.filter((name) => !PORTABLE.includes(name) || kind.dir !== "dist/edge-light").map((name) =>
        buildScript(name, { ...kind, bytecode }),
      ),
    );
  const [entries] = await Promise.all(BUILDS.map(buildAll));
  await Promise.all(BUILDS.map((kind) => buildScript(LAZY, kind)));
  // In Node.js `import` leads to the CommonJS build, so that a process that does both holds each class once.
  for (const { name, exports } of entries) {
    writeFileSync(`dist/node/${name}.mjs`, `export { ${exports.join(", ")} } from "./${name}.cjs";\n`);
  }
  writeFileSync("dist/edge-light/evm.mjs", 'export * from "../workerd/evm.mjs";\n');
  mkdirSync("dist/wasm");
  for (const name in MODULES) copyFileSync(`${GENERATED}/${name}.wasm`, `dist/wasm/${name}.wasm`);
  copyFileSync(`${GENERATED}/${NOTICES}`, `dist/${NOTICES}`);
  buildTypes();
  await buildCommand();
}
