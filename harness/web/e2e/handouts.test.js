// HTML reports, on a screen and on paper. A PDF is read back with Poppler's tools.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { IN_FIREFOX, button, inSight, run, seriousAxeFindings, suite } from "./support.js";

const { folder, onPage } = suite();
const CHROMIUM_ONLY = { skip: IN_FIREFOX && "Playwright prints and sets media only in Chromium" };

const report = (names) => () => {
  writeFileSync(join(folder, "hostile.toml"), 'title = "<script>throw 1</script>"\n[[fault]]\ndo = "lose-response"\n[expect.blind]\ntickets = 1');
  writeFileSync(join(folder, "report.html"), run(`retrylab scenario ${names} --format html`));
  return pathToFileURL(join(folder, "report.html")).href;
};
const TWO_SCENARIOS = report(`${join(folder, "hostile.toml")} expired`);

/** Prints on A4. @returns For each sheet, its words with their boxes. */
async function print(page) {
  const path = join(folder, "printed.pdf");
  await page.pdf({ path, format: "A4" });
  const sheets = execFileSync("pdftotext", ["-bbox", path, "-"], { encoding: "utf8", maxBuffer: 1 << 26 }).split("<page ").slice(1);
  return sheets.map((sheet) =>
    [...sheet.matchAll(/xMin="(.+?)" yMin="(.+?)" xMax="(.+?)" yMax="(.+?)">(.*?)</g)].map(([, left, top, right, bottom, text]) => (
      { left: +left, top: +top, right: +right, bottom: +bottom, text })),
  );
}

const times = (sheets, wanted) => sheets.flat().filter(({ text }) => text.includes(wanted)).length;

/** Whether the middle of one word lies in another. The labels of a diagram are drawn twice in one place, for their outline. */
function covers(one, other) {
  const [x, y] = [(other.left + other.right) / 2, (other.top + other.bottom) / 2];
  return one.text !== other.text && one.left < x && x < one.right && one.top < y && y < one.bottom;
}

onPage("a report stands alone, says that it is a model, and shows a title as text", TWO_SCENARIOS, async (page) => {
  assert.equal(await page.getByRole("heading", { name: "<script>throw 1</script>" }).count(), 1);
  assert.deepEqual(await inSight(page, ".disclaimer"), ["This is a synthetic model. No real ticket is made."]);
  await button(page, "Step").click();
  assert.equal(await page.locator("output").textContent(), "Step 1 of 10");
  assert.equal(await page.locator(".stepping").count(), 1);
  assert.deepEqual(await seriousAxeFindings(page), []);
});

onPage("its table marks a failed expectation, and leads to each run", TWO_SCENARIOS, async (page) => {
  assert.deepEqual(await page.locator("td:has(.badge)").allTextContents(), ["2/2 duplicate failed"]);
  const targets = await page.locator("td a").evaluateAll((all) => all.map((link) => document.querySelector(`[id="${link.hash.slice(1)}"] :is(h2, h3)`).textContent));
  assert.deepEqual(targets.slice(3, 6), ["Agentic profile", "The client comes back after its key has expired", "Blind retry"]);
  await page.getByRole("link", { name: "expired" }).click();
  await page.getByText("All 9 steps").waitFor();
});

onPage("a card that failed says so and why, though its verdict is no worse than that of the next", report("outage response-lost --fail-on undone"), async (page) => {
  assert.deepEqual(await page.locator(".card.failed .failure").allTextContents(), Array(3).fill("Failed: the action was left undone"));
  assert.equal(await page.locator(".card.bad:not(.failed)").count(), 1);
  await page.locator("td a").nth(1).focus();
  await page.keyboard.press("Enter");
  await page.keyboard.press("ArrowRight");
  assert.match(await page.locator("output").textContent(), /^Step 1 of/);
});

onPage("on paper nothing is covered or cut, even after stepping", report("all"), async (page) => {
  const expected = async (selector, wanted) => (await page.locator(selector).allTextContents()).join(" ").split(wanted).length - 1;
  await button(page, "Step").click();
  await page.getByText("Receipt (simulated)", { exact: true }).first().evaluate((summary) => summary.click());
  const sheets = await print(page);
  for (const [index, words] of sheets.entries()) {
    const covered = words.find((word) => words.some((other) => covers(other, word)));
    assert.equal(covered?.text, undefined, `on sheet ${index + 1}`);
  }
  assert.equal(times(sheets, "Wrote"), await expected(".steps", "Wrote"));
  assert.equal(times(sheets, "Lesson:"), await expected(".labelled", "Lesson:"));
  assert.equal(times(sheets, "}"), await expected("pre", "}"));
  assert.equal(times(sheets, "observed_at"), await expected("pre", "observed_at"));
}, CHROMIUM_ONLY);

onPage("all the strategies keep their columns on paper", report("normal outage --strategy all"), async (page) => {
  const [first] = await print(page);
  const headings = first.filter(({ top }) => Math.abs(top - first.find(({ text }) => text === "Scenario").top) < 12).map(({ text }) => text);
  for (const word of ["Blind", "Idempotent", "Agentic", "No", "Numbered", "Intent", "Guardrail", "Circuit", "Verified", "Search", "Content"]) assert.ok(headings.includes(word), word);
}, CHROMIUM_ONLY);

for (const address of ["#compare?step=2", "#lab", "#explore?faults=1"]) {
  onPage(`${address} prints dark on white from the dark theme`, address, async (page) => {
    await button(page, "Light or dark").click();
    const ink = () => page.locator("h2").evaluate((heading) => getComputedStyle(heading).color);
    assert.equal(await ink(), "rgb(238, 241, 246)");
    await page.emulateMedia({ media: "print" });
    assert.deepEqual([await ink(), times(await print(page), "synthetic") > 0], ["rgb(26, 34, 48)", true]);
  }, CHROMIUM_ONLY);
}
