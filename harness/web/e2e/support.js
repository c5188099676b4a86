// Starts `retrylab ui` and a headless Chromium, and watches each page for errors and outside requests.

import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

const WEB = fileURLToPath(new URL("..", import.meta.url));
const BINARY = resolve(process.env.RETRYLAB ?? join(WEB, "../../target/debug/retrylab"));

/** Runs a command line as the page shows it, and returns its stdout. */
export function run(line) {
  return spawnSync("sh", ["-c", line.replace(/^retrylab/, '"$0"'), BINARY], { encoding: "utf8" }).stdout;
}

function findBrowser() {
  const names = ["chromium", "chromium-browser", "google-chrome"];
  const found = names.flatMap((name) => process.env.PATH.split(delimiter).map((folder) => join(folder, name))).find(existsSync);
  return process.env.CHROMIUM ?? found ?? assert.fail("install Chromium, or set CHROMIUM to its path");
}

export async function start() {
  const browser = await chromium.launch({ executablePath: findBrowser(), args: ["--disable-quic", "--disable-background-networking"] });
  const server = spawn(BINARY, ["ui", "--port", "0"], { stdio: ["ignore", "pipe", "ignore"] });
  const [url] = await once(createInterface(server.stdout), "line");
  return {
    url,
    /** Opens `address` in a browser profile of its own. `problems` collects what must not happen. */
    async open(address, options = {}) {
      const page = await (await browser.newContext({ viewport: { width: 1440, height: 900 }, ...options })).newPage();
      const target = address.startsWith("#") ? `${url}/${address}` : address;
      const problems = [];
      page.on("pageerror", (error) => problems.push(error.message));
      page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
      page.on("request", (request) => request.url() === target || request.url().startsWith(`${url}/`) || problems.push(request.url()));
      await page.goto(target);
      if (target.startsWith(url)) await settled(page);
      return { page, problems };
    },
    async stop() {
      server.kill();
      await browser.close();
    },
  };
}

export function settled(page) {
  return page.locator('#view[aria-busy="false"]').waitFor();
}

export async function seriousAxeFindings(page) {
  await page.evaluate(readFileSync(join(WEB, "node_modules/axe-core/axe.min.js"), "utf8"));
  const { violations } = await page.evaluate(() => window.axe.run({ preload: false }));
  return violations.filter(({ impact }) => ["serious", "critical"].includes(impact)).map(({ id, nodes }) => `${id}: ${nodes[0].html}`);
}
