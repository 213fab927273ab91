// Users' projects, as data. None has a configuration file.
//
// A project has `packages` to install, `files` beside src/job.js, and `modes`. A mode has an optional command that
// builds, and one that serves on a port. `page` and `route` are the paths at which the job runs, in a browser and on
// the server. With `moved`, that folder alone is served, from a place with no node_modules.
// Any warning fails the test, but for what matches `tolerated`.
import { join } from "node:path";
import { ROOT } from "../support/consumer";
import { HOST } from "../support/process";

const ESBUILD = "esbuild@0.28.2";
const WEBPACK = ["webpack@5.114.2", "webpack-cli@7.3.3"];

const words = (line) => line.split(" ");
const tool = (line) => words(`node_modules/.bin/${line}`);
const vite = (line) => [join(ROOT, "node_modules/.bin/vite"), ...words(line)];
const listen = (port) => `--host ${HOST} --port ${port}`;

/** Vite's preview server sends files as they are. */
const staticFiles = (folder) => (port) => vite(`preview --outDir ${folder} ${listen(port)} --strictPort -l error`);

const html = (scripts) => `<!doctype html><meta charset="utf-8"><link rel="icon" href="data:,">${scripts}`;

const PAGE_SCRIPT = `
  import { showInTitle } from "./job.js";
  showInTitle();`;

const BUNDLED_PAGE = { "src/index.js": PAGE_SCRIPT, "public/index.html": html('<script src="/main.js"></script>') };

const NODE_SERVER = `
  import { createServer } from "node:http";
  import { onServer } from "./job.js";
  createServer(async (request, response) => {
    response.end(request.url === "/job" ? JSON.stringify(await onServer().catch(String)) : "");
  }).listen(process.argv[2], "${HOST}");`;

const IMPORTS = {
  fheather: "/node_modules/fheather/dist/index.js",
  "fheather/local": "/node_modules/fheather/dist/local.js",
};

export const PLAIN = {
  name: "a module script",
  page: "/",
  files: {
    "src/index.js": PAGE_SCRIPT,
    "index.html": html(`
      <script type="importmap">${JSON.stringify({ imports: IMPORTS })}</script>
      <script type="module" src="/src/index.js"></script>`),
  },
  modes: { "with no bundler": { serve: staticFiles("./") } },
};

export const VITE = {
  name: "Vite",
  page: "/",
  files: { "src/index.js": PAGE_SCRIPT, "index.html": html('<script type="module" src="/src/index.js"></script>') },
  modes: {
    development: { serve: (port) => vite(`dev ${listen(port)} --strictPort`) },
    production: { build: vite("build"), serve: staticFiles("dist") },
  },
};

export const WEBPACK_PAGE = {
  name: "webpack",
  packages: [...WEBPACK, "webpack-dev-server@5.2.7"],
  page: "/",
  files: BUNDLED_PAGE,
  modes: {
    development: { serve: (port) => tool(`webpack serve --mode development ${listen(port)}`) },
    production: {
      build: tool("webpack --mode production --output-path public"),
      // The evaluator's chunk is above the 244 KiB that webpack advises. A large main.js would be a second warning.
      tolerated: /^WARNING\[WARN_WEBPACK_ASSETS_OVER_SIZE_LIMIT\]|with 1 warning/gm,
      serve: staticFiles("public"),
    },
  },
};

const ESBUILD_MAIN = "esbuild src/index.js --bundle --outfile=public/main.js";

export const ESBUILD_PAGE = {
  name: "esbuild",
  packages: [ESBUILD],
  page: "/",
  files: BUNDLED_PAGE,
  modes: {
    development: { serve: (port) => tool(`${ESBUILD_MAIN} --sourcemap --servedir=public --serve=${HOST}:${port}`) },
    production: { build: tool(`${ESBUILD_MAIN} --minify`), serve: staticFiles("public") },
  },
};

export const NEXT = {
  name: "Next.js",
  packages: ["next@16.5.3", "react@19.3.1", "react-dom@19.3.1"],
  page: "/",
  route: "/job",
  files: {
    "app/layout.js": `
      export const metadata = { icons: "data:," };
      export default function Layout({ children }) {
        return <html><body>{children}</body></html>;
      }`,
    "app/page.js": `
      "use client";
      import { useEffect } from "react";
      import { showInTitle } from "../src/job.js";
      let started;
      export default function Page() {
        useEffect(() => void (started ??= showInTitle()), []);
        return <p>Working</p>;
      }`,
    "app/job/route.js": `
      import { onServer } from "../../src/job.js";
      export async function GET() {
        return Response.json(await onServer().catch(String));
      }`,
  },
  modes: {
    development: { serve: (port) => tool(`next dev --hostname ${HOST} --port ${port}`) },
    production: { build: tool("next build"), serve: (port) => tool(`next start --hostname ${HOST} --port ${port}`) },
  },
};

const nodeBundle = (build, file) => ({
  build: tool(build),
  moved: "out",
  serve: (port) => [process.execPath, file, `${port}`],
});

const ESBUILD_NODE = "esbuild src/index.js --bundle --platform=node";

export const MOVED_SERVER = {
  name: "a Node.js server moved away from node_modules",
  packages: [ESBUILD, ...WEBPACK],
  route: "/job",
  files: { "src/index.js": NODE_SERVER },
  modes: {
    "esbuild to CommonJS": nodeBundle(`${ESBUILD_NODE} --outfile=out/main.cjs`, "main.cjs"),
    "esbuild to a module": nodeBundle(`${ESBUILD_NODE} --format=esm --outfile=out/main.mjs`, "main.mjs"),
    webpack: nodeBundle("webpack --mode production --target node -o out --output-filename main.cjs", "main.cjs"),
  },
};
