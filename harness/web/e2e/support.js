// Starts the page and a headless browser, and watches each page for errors and outside requests.
//
// SITE names a folder that `build-site` wrote, in place of `retrylab ui`. IN_FIREFOX=1 takes Firefox in place of Chromium.

import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { delimiter, extname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { after, before, test } from "node:test";
import { fileURLToPath } from "node:url";
import { chromium, firefox } from "playwright-core";

const WEB = fileURLToPath(new URL("..", import.meta.url));
const BINARY = resolve(process.env.RETRYLAB ?? join(WEB, "../../target/debug/retrylab"));
export const SITE = process.env.SITE;
export const IN_FIREFOX = Boolean(process.env.IN_FIREFOX);
export const PHONE = { viewport: { width: 390, height: 664 } };

/** Runs a command line as the page shows it, and returns its stdout. */
export function run(line, cwd) {
  return spawnSync("sh", ["-c", line.replace(/^retrylab/, '"$0"'), BINARY], { cwd, encoding: "utf8", maxBuffer: 1 << 26 }).stdout;
}

function findProgram(setting, names) {
  const found = names.flatMap((name) => process.env.PATH.split(delimiter).map((folder) => join(folder, name))).find(existsSync);
  return process.env[setting] ?? found ?? assert.fail(`install ${names[0]}, or set ${setting} to its path`);
}

function launch() {
  // playwright-core is pinned, because from 1.65 it sends a command that Firefox ESR 153 does not know.
  if (IN_FIREFOX) return firefox.launch({ channel: "moz-firefox", executablePath: findProgram("FIREFOX", ["firefox-esr", "firefox"]) });
  const executablePath = findProgram("CHROMIUM", ["chromium", "chromium-browser", "google-chrome"]);
  return chromium.launch({ executablePath, args: ["--disable-quic", "--disable-background-networking"] });
}

async function startUi() {
  const server = spawn(BINARY, ["ui", "--port", "0"], { stdio: ["ignore", "pipe", "ignore"] });
  const [url] = await once(createInterface(server.stdout), "line");
  return { url, stop: () => server.kill() };
}

/** A poor host: the site is under a sub-path, and WebAssembly gets no media type of its own. */
async function startFileHost(folder) {
  const [base, types] = ["/a/sub-path/", { ".html": "text/html", ".css": "text/css", ".js": "text/javascript" }];
  const server = createServer((request, response) => {
    const file = join(folder, request.url.slice(base.length) || "index.html");
    if (!request.url.startsWith(base) || !existsSync(file)) return response.writeHead(404).end();
    response.writeHead(200, { "content-type": types[extname(file)] ?? "application/octet-stream" }).end(readFileSync(file));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { url: `http://127.0.0.1:${server.address().port}${base.slice(0, -1)}`, stop: () => server.close() };
}

export async function start() {
  const browser = await launch();
  const { url, stop } = await (SITE ? startFileHost(SITE) : startUi());
  return {
    url,
    /** Opens `address` in a browser profile of its own. `problems` collects what must not happen. */
    async open(address, options = {}) {
      const page = await (await browser.newContext({ viewport: { width: 1440, height: 900 }, ...options })).newPage();
      const target = address.startsWith("#") ? `${url}/${address}` : address;
      const problems = [];
      const isOurs = (wanted) => [target, `${url}/`, "data:"].some((start) => wanted.startsWith(start));
      page.on("pageerror", (error) => problems.push(error.message));
      page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
      page.on("request", (request) => isOurs(request.url()) || problems.push(request.url()));
      await page.goto(target);
      await settled(page);
      return { page, problems };
    },
    async stop() {
      await browser.close();
      stop();
    },
  };
}

/** Starts the page for the tests of one file. */
export function suite() {
  const app = {};
  const folder = mkdtempSync(join(tmpdir(), "retrylab-"));
  before(async () => Object.assign(app, await start()));
  after(async () => {
    await app.stop();
    rmSync(folder, { recursive: true });
  });

  /** A test on a page that must end with no console error and no outside request. `skip` gives a reason to leave it out. */
  function onPage(name, address, body, { skip, ...options } = {}) {
    test(name, { skip }, async () => {
      const { page, problems } = await app.open(typeof address === "function" ? address() : address, options);
      try {
        await body(page);
        assert.deepEqual(problems, []);
      } finally {
        await page.context().close();
      }
    });
  }
  return { app, folder, onPage };
}

/** Waits until nothing is being worked out. The frames let a move in the history begin. */
export async function settled(page) {
  await page.evaluate(async () => {
    for (let calm = 0; calm < 2; calm = document.querySelector('[aria-busy="true"]') ? 0 : calm + 1) await new Promise(requestAnimationFrame);
  });
}

export async function act(page, action) {
  await action;
  await settled(page);
}

export const button = (page, name) => page.getByRole("button", { name });
export const shownCommand = (page) => page.locator("#command").textContent();
export const cliResult = async (page) => JSON.parse(run(`${await shownCommand(page)} --json`));
export const cardFigures = (page) => page.locator(".card [data-figure]:not([data-figure=outcome])").allTextContents();
export const figuresOf = ({ scenarios }) => scenarios[0].results.flatMap((it) => [it.tickets, it.verdict, it.calls, it.duplicates].map(String));

/** Presses the browser's Back. */
export async function goBack(page) {
  await page.evaluate(() => new Promise((resolve) => (addEventListener("popstate", resolve, { once: true }), history.back())));
  await settled(page);
}

/** The texts of those elements that are whole in the window, with nothing over them. */
export function inSight(page, selector) {
  return page.locator(selector).evaluateAll((all) =>
    all.filter((node) => {
      const { left, top, width, height } = node.getBoundingClientRect();
      const isOnTop = (y) => node.contains(document.elementFromPoint(left + width / 2, y));
      return node.checkVisibility({ visibilityProperty: true }) && isOnTop(top + height * 0.3) && isOnTop(top + height * 0.7);
    }).map((node) => node.textContent),
  );
}

/** Prints on A4, with the title and the address that a browser puts in the margins, and reads the text back. */
export async function printedText(page) {
  return execFileSync("pdftotext", ["-", "-"], { input: await page.pdf({ format: "A4", displayHeaderFooter: true }), encoding: "utf8" });
}

export async function seriousAxeFindings(page) {
  await page.evaluate(readFileSync(join(WEB, "node_modules/axe-core/axe.min.js"), "utf8"));
  const { violations } = await page.evaluate(() => window.axe.run({ preload: false }));
  return violations.filter(({ impact }) => ["serious", "critical"].includes(impact)).map(({ id, nodes }) => `${id}: ${nodes[0].html}`);
}
