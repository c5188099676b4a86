// The client's view as a quiz: nothing names the fault until the learner asks.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { IN_FIREFOX, act, button, goBack, printedText, run, seriousAxeFindings, shownCommand, suite } from "./support.js";

const { app, folder, onPage } = suite();
const CHROMIUM_ONLY = { skip: IN_FIREFOX && "Playwright prints only in Chromium" };
const TELLING = /(response|request|reply)[ -]lost|lose-re|lost (the|after|before)|Wrote|tickets? written|Lesson/i;
const picker = (page) => page.getByRole("combobox", { name: "Scenario" });
const hash = (page) => page.evaluate(() => location.hash);

/** The address and all the markup, which holds the title, the links, the accessible names and what is folded away. */
const everything = (page) => page.evaluate(() => {
  const copy = document.documentElement.cloneNode(true);
  for (const code of copy.querySelectorAll("script, style")) code.remove();
  return decodeURIComponent(location.hash) + copy.outerHTML;
});

for (const query of ["scenario=response-lost", "scenario=request-lost", "fault=submit:1:lose-request&shows=undone"]) {
  onPage(`the switch hides ${query} everywhere, until the answer is asked for`, `#compare?${query}`, async (page) => {
    const answer = [await shownCommand(page), await page.locator(".result").innerHTML(), await page.locator(".rule").count()];
    assert.match(await everything(page), TELLING);
    await act(page, page.getByRole("switch").check());
    assert.doesNotMatch(await everything(page), TELLING);
    await act(page, page.reload());
    assert.doesNotMatch(await everything(page), TELLING);
    await act(page, button(page, "Show the answer").click());
    assert.deepEqual([await shownCommand(page), await page.locator(".result").innerHTML(), await page.locator(".rule").count()], answer);
    await goBack(page);
    assert.doesNotMatch(await everything(page), TELLING);
  });
}

onPage("an old link to a quiz works, and loses its name at once", "#compare?scenario=request-lost&view=client&step=2", async (page) => {
  assert.doesNotMatch(await everything(page), TELLING);
  assert.match(await page.locator("output").textContent(), /^Step 2 of/);
  if (!IN_FIREFOX) assert.deepEqual(await seriousAxeFindings(page), []);
  await act(page, button(page, "Show the answer").click());
  assert.equal(await hash(page), "#compare?scenario=request-lost");
});

onPage("the picker goes from case to case, and names none", "#compare?view=client", async (page) => {
  const { scenarios } = JSON.parse(run("retrylab list --json"));
  assert.deepEqual(await picker(page).locator("option:enabled").allTextContents(), scenarios.map((_, index) => `Case ${index + 1}`));
  const addresses = new Set();
  for (let number = 1; number <= scenarios.length; number++) {
    await act(page, picker(page).selectOption({ label: `Case ${number}` }));
    addresses.add(await hash(page));
    const shown = await everything(page);
    // Names of one word, such as "pending", are also what a service may answer.
    assert.deepEqual(scenarios.filter(({ name, title }) => shown.includes(title) || (name.includes("-") && shown.includes(name))), []);
  }
  assert.equal(addresses.size, scenarios.length);
});

onPage("a lost reply and a lost request look alike on the page, and on its printout", "#compare?scenario=response-lost&strategy=blind,idempotent&view=client", async (page) => {
  const other = (await app.open("#compare?scenario=request-lost&strategy=blind,idempotent&view=client")).page;
  assert.equal(await other.locator(".result").innerText(), await page.locator(".result").innerText());
  assert.equal((await hash(other)).length, (await hash(page)).length);
  if (!IN_FIREFOX) assert.doesNotMatch((await printedText(page)) + (await printedText(other)), TELLING);
  await other.context().close();
});

function handout(names) {
  writeFileSync(join(folder, "quiz.html"), run(`retrylab scenario ${names} --view client --format html`));
  return pathToFileURL(join(folder, "quiz.html")).href;
}

onPage("a handout names no fault in its text, its links or its anchors, even if a run fails", () => handout("response-lost request-lost --fail-on duplicate"), async (page) => {
  assert.equal(await page.locator(".card").count(), 6);
  assert.doesNotMatch(await everything(page), TELLING);
  assert.equal(await page.locator(".failed").count(), 0);
  if (!IN_FIREFOX) assert.doesNotMatch(await printedText(page), TELLING);
});

onPage("a printed quiz is the same in either order, so it cannot tell which is which", () => handout("response-lost request-lost -s blind,idempotent"), async (page) => {
  // The margin has the time of printing.
  const print = async () => (await printedText(page)).replace(/\d+\/\d+\/\d+, \d+:\d+(\s[AP]M)?/g, "");
  const first = await print();
  handout("request-lost response-lost -s blind,idempotent");
  await page.reload();
  assert.match(first, /case 1[^]*case 2/i);
  assert.equal(await print(), first);
}, CHROMIUM_ONLY);
