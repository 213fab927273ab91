// The npm package is not built with wasm-pack, but whoever wants the bare bindings can use it on crates/wasm.
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Consumer, ROOT } from "../support/consumer";
import { fixture, FIXTURES } from "../support/fixtures";

test("wasm-pack builds a module that reads a stored key", async () => {
  const project = new Consumer();
  onTestFinished(() => project.remove());
  const script = async (name, ...args) => (await project.run(join(ROOT, "scripts", name), ...args)).trim();
  const wasmPack = await script("find-runtime", "wasm-pack", "0.14", "wasm-pack");
  const path = `PATH=${dirname(await script("find-wasm-bindgen"))}:${process.env.PATH}`;
  await project.run(
    ...["env", path, join(ROOT, "scripts/cargo-for"), "wasm32-unknown-unknown", "--", wasmPack, "build"],
    ...["--mode", "no-install", "--target", "nodejs", "--out-dir", project.path("pkg"), join(ROOT, "crates/wasm")],
  );

  project.write(
    "main.cjs",
    `const { Secret } = require("./pkg");
    console.log(Secret.fromBytes(require("node:fs").readFileSync(process.argv[2])).keyId());`,
  );
  const keyId = await project.run(process.execPath, "main.cjs", join(FIXTURES, "secret.key"));
  // Bytes 8 to 23 of every container are its key id.
  expect(keyId.trim()).toBe(fixture("secret.key").subarray(8, 24).toString("hex"));
});
