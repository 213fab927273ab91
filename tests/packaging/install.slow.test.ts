// Installs as a user would, outside the checkout. The git routes see the last commit, and build from nothing.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { startServer } from "../../examples/start-server.mjs";
import { Consumer, ROOT, serverSnippet } from "../support/consumer";

function newProject() {
  const project = new Consumer();
  onTestFinished(() => project.remove());
  return project;
}

/** The URL of a repository whose default branch is the checkout's commit, even in a detached or linked work tree. */
async function repository(project) {
  await project.run("git", "init", "--quiet", "--initial-branch=main", "origin");
  await project.run("git", "-C", "origin", "pull", "--quiet", "--update-shallow", ROOT, "HEAD");
  return pathToFileURL(project.path("origin")).href;
}

async function runSnippet(project, binary) {
  const { url, stop } = await startServer({ binary });
  onTestFinished(stop);
  project.write("main.ts", `${serverSnippet(url)}\nconsole.log(approved satisfies boolean);`);
  await project.compile("main.ts");
  return project.run(process.execPath, "main.js");
}

test("from npm pack", async () => {
  const project = newProject();
  await project.install();
  expect(readdirSync(project.path("node_modules")).filter((name) => !name.startsWith("."))).toEqual(["fheather"]);
  expect(await runSnippet(project)).toBe("true\n");
});

test("from git, with npm install and cargo install", async () => {
  const project = newProject();
  const url = await repository(project);
  await project.run("npm", "install", `git+${url}`);
  await project.run(join(ROOT, "scripts/cargo-for"), "host", "install", "--root", ".", "--git", url, "fheather-native");
  expect(readdirSync(project.path("bin"))).toEqual(["fheather"]);
  expect(await runSnippet(project, project.path("bin/fheather"))).toBe("true\n");
});
