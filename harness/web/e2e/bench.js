// Measures the static site that SITE names: its size, and the time from a knob's turn to the frame with the new figures.

import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { SITE, settled, start } from "./support.js";

if (!SITE) throw new Error("set SITE to a folder that build-site wrote");
const TURNS = 21;
const CASES = [
  ["free play", "#lab?key-scope=per-attempt", "Timeout", [2, 3]],
  ["a storm", "#lab?workers=30&event=stall", "Timeout", [2, 1]],
  // A setting that meets every limit is tried on 20 more seeds.
  ["a mission that is met", "#lab?mission=storm&key-scope=intent&retries=4&timeout=3s&backoff=2s", "Key retention", [6, 7]],
];

const bytes = readdirSync(SITE).reduce((sum, name) => sum + gzipSync(readFileSync(join(SITE, name))).length, 0);
console.log(`size: ${Math.round(bytes / 1000)} kB with gzip`);

/** In the browser: moves the slider, and resolves to the milliseconds until the new tiles have been painted. */
function turn(slider, notch) {
  return new Promise((resolve) => {
    const observer = new MutationObserver(() => {
      observer.disconnect();
      requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - started)));
    });
    observer.observe(document.querySelector(".tiles"), { childList: true });
    const started = performance.now();
    slider.value = notch;
    slider.dispatchEvent(new Event("input"));
  });
}

const app = await start();
for (const [name, address, knob, notches] of CASES) {
  const { page } = await app.open(address);
  const times = [];
  for (let count = 0; count < TURNS; count++) {
    times.push(await page.getByRole("slider", { name: knob }).evaluate(turn, notches[count % 2]));
    await settled(page);
  }
  times.sort((left, right) => left - right);
  console.log(`${name}: median ${Math.round(times[TURNS >> 1])} ms, slowest ${Math.round(times.at(-1))} ms`);
  await page.context().close();
}
await app.stop();
