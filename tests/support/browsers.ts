// Three browser engines behind one question: which title does the page at this address give itself?
import { execFileSync } from "node:child_process";
import { createRequire } from "node:module";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { chromium } from "playwright-core";
import { onTestFinished } from "vitest";
import { ROOT } from "./consumer";
import { freePort, HOST, start } from "./process";

const find = (script, ...args) => execFileSync(join(ROOT, "scripts", script), args, { encoding: "utf8" }).trim();

export function launchChromium() {
  return chromium.launch({ executablePath: find("find-chromium"), args: ["--disable-gpu", "--disable-quic"] });
}

/** Playwright and Puppeteer have these calls in common. An error or a warning in the page fails the test. */
async function titleIn(browser, url) {
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  const failed = new Promise((_, reject) => {
    page.on("pageerror", reject);
    page.on("console", (message) => {
      const text = message.text();
      // The server asks for key parts with a 409, and a browser logs every such status.
      if (/^(error|warn)/.test(message.type()) && !text.includes("status of 409")) reject(new Error(`logged: ${text}`));
    });
  });
  const titled = async () => {
    await page.goto(url, { timeout: 0 });
    await page.waitForSelector("title", { state: "attached", timeout: 0 });
    return page.title();
  };
  return Promise.race([failed, titled()]);
}

export const CHROMIUM = {
  name: "Chromium",
  packages: [],
  titleOf: async (url) => titleIn(await launchChromium(), url),
};

// Playwright drives only its own builds of the other two. Puppeteer turns off Firefox's telemetry and updates.
export const FIREFOX = {
  name: "Firefox",
  packages: ["puppeteer-core@24.43.1"],
  async titleOf(url, project) {
    const puppeteer = createRequire(project.path("package.json"))("puppeteer-core");
    const options = { browser: "firefox", executablePath: find("find-browser", "firefox"), timeout: 0 };
    return titleIn(await puppeteer.launch(options), url);
  },
};

export const WEBKIT = {
  name: "WebKit",
  packages: [],
  async titleOf(url, project) {
    const port = await freePort();
    const driver = `http://${HOST}:${port}`;
    const command = [find("find-browser", "webkit"), `--host=${HOST}`, `--port=${port}`];
    await start(["xvfb-run", "--auto-servernum", ...command], project.folder).answering(`${driver}/status`);

    async function webDriver(method, path, body) {
      const response = await fetch(`${driver}/${path}`, { method, body: JSON.stringify(body) });
      const { value } = await response.json();
      if (!response.ok) throw new Error(`WebKit refused ${method} ${path}: ${JSON.stringify(value)}`);
      return value;
    }
    const session = `session/${(await webDriver("POST", "session", { capabilities: {} })).sessionId}`;
    onTestFinished(() => webDriver("DELETE", session));
    await webDriver("POST", `${session}/url`, { url });
    let title;
    while (!(title = await webDriver("GET", `${session}/title`))) await setTimeout(200);
    return title;
  },
};
