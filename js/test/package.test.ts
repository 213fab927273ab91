import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { build } from "vite";
import { afterAll, expect, test } from "vitest";
import { Consumer, ROOT } from "../../tests/support/consumer";

const project = new Consumer().link();
afterAll(() => project.remove());

function evaluate(code) {
  project.write("script.js", code);
  return project.run(process.execPath, "script.js");
}

test("the whole client, WebAssembly and JavaScript, is at most 100 KiB gzipped", () => {
  const files = readdirSync(join(ROOT, "dist")).filter((name) => name.endsWith(".js") && name !== "local.js");
  const client = Buffer.concat(files.map((name) => readFileSync(join(ROOT, "dist", name))));
  const { length } = gzipSync(client);
  const imports = Array.from(client.toString().matchAll(/from ?"(\.[^"]*)"/g), (match) => match[1]);
  expect(new Set(imports)).toEqual(new Set(["./shared.js"]));
  expect(files).toEqual(["index.js", "shared.js"]);
  expect(length).toBeLessThanOrEqual(100 * 1024);
});

test("it has no runtime dependency", () => {
  const manifest = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
  expect(Object.keys(manifest).filter((key) => /dependencies/i.test(key))).toEqual(["devDependencies"]);
});

test("importing it needs no global of any runtime, and adds none", async () => {
  const output = await evaluate(`
    const { stdout } = process;
    const absent = ["window", "self", "global", "Buffer", "WebAssembly", "crypto", "fetch"];
    for (const name of absent) delete globalThis[name];
    const before = Reflect.ownKeys(globalThis).length;
    const names = Object.keys({ ...(await import("fheather")), ...(await import("fheather/local")) });
    stdout.write(names + " " + (Reflect.ownKeys(globalThis).length - before));`);
  const functions = "aesUpload,at,constant,dot,inspect,program,sort,sum,toFixedPoint,localServer";
  expect(output).toBe(`Client,FheatherError,Program,PublicKey,${functions} 0`);
});

test.each(["DecompressionStream", "crypto"])("a runtime without %s gets an error, until it has one", async (name) => {
  const output = await evaluate(`
    import { Client } from "fheather";
    const original = globalThis.${name};
    delete globalThis.${name};
    console.log(await Client.create().catch((error) => error.code));
    globalThis.${name} = original;
    console.log((await Client.create()).keyId.length);`);
  expect(output).toBe("unsupported-runtime\n32\n");
});

test("a bundle for an older target works away from node_modules, and keeps u64 exact", async () => {
  project.write(
    "entry.js",
    `import { Client } from "fheather";
     Client.create().then(async (client) => {
       const { x } = await client.decrypt(await client.encrypt({ x: "u64" }, { x: BigInt("18446744073709551615") }));
       console.log(String(x));
     });`,
  );
  const lib = { entry: "entry.js", formats: ["iife"], name: "bundle" };
  const [{ output }] = await build({
    root: project.folder,
    logLevel: "silent",
    build: { lib, target: "es2015", write: false },
  });
  expect(output).toHaveLength(1);
  const elsewhere = new Consumer();
  try {
    elsewhere.write("bundle.cjs", output[0].code);
    expect(await elsewhere.run(process.execPath, "bundle.cjs")).toBe("18446744073709551615\n");
  } finally {
    elsewhere.remove();
  }
});
