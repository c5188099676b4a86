import assert from "node:assert/strict";
import { PHONE, act, button, cardFigures, cliResult, goBack, run, shownCommand, suite } from "./support.js";

const { onPage } = suite();

onPage("the table equals the command's, and says what its strategies and faults are", "#explore?faults=2", async (page) => {
  const { results, kinds } = await cliResult(page);
  assert.deepEqual(await page.locator("td.schedules").allTextContents(), results.map(({ schedules }) => schedules.toLocaleString("en")));
  const text = await page.locator("#view").innerText();
  for (const { summary } of JSON.parse(run("retrylab list --json")).strategies) assert.ok(text.includes(summary), summary);
  for (const kind of kinds) assert.match(text, new RegExp(`${kind}: \\w+ \\w+`));
});

onPage("a counterexample says in words what it shows", "#explore?faults=2", async (page) => {
  await act(page, page.getByRole("link", { name: "false failure for intent-key" }).click());
  assert.deepEqual(await cardFigures(page), ["1", "false-failure", "3", "0"]);
  assert.equal(await page.locator("h2").textContent(), "Intent key claims failure though it wrote a ticket, after 2 faults");
  assert.match(await page.locator(".prose").first().textContent(), /^Submit \d: the [\w ,]+\. Submit \d: the /);
  assert.doesNotMatch(await page.locator(".result").innerText(), /submit:\d|Your own/);
  await act(page, page.getByRole("combobox", { name: "Scenario" }).selectOption("normal"));
  assert.equal(await page.locator(".card").count(), 3);
});

onPage("a link cannot claim a harm that the run does not do", "#compare?strategy=agentic&fault=lose-response&shows=duplicate", async (page) => {
  assert.equal(await page.locator("h2").textContent(), "Your own faults");
});

onPage("the grid equals the command's, and a cell opens its pair", "#explore?faults=2", async (page) => {
  await act(page, page.getByLabel("Strategies against servers").check());
  const cells = await page.locator(".grid td > :first-child").allTextContents();
  const { results } = await cliResult(page);
  const strategies = [...new Set(results.map(({ strategy }) => strategy))];
  const expected = strategies.flatMap((name) => results.filter(({ strategy }) => strategy === name))
    .map(({ counterexamples: [worst] }) => (worst ? `${worst.verdict.replace("-", " ")}: ${worst.faults}\u00a0${worst.faults === 1 ? "fault" : "faults"}` : "none in 2"));
  assert.deepEqual([cells.length, cells], [results.length, expected]);
  await act(page, page.getByRole("link", { name: "duplicate for verified-retry on no-keys" }).click());
  assert.equal(await page.locator("h2").textContent(), "Verified retry writes a duplicate, with no fault at all");
  assert.equal((await cardFigures(page))[0], "3");
});

onPage("picking a server leaves the kinds of fault alone, and offers the server's own", "#explore?faults=1", async (page) => {
  await act(page, page.getByRole("combobox", { name: "Server" }).selectOption("no-keys"));
  assert.match(await shownCommand(page), /--kinds network,crash --server no-keys$/);
  await act(page, button(page, "Add server trouble").click());
  await act(page, page.getByRole("combobox", { name: "Server" }).selectOption("transactional"));
  assert.match(await shownCommand(page), /--kinds network,crash,server$/);
});

onPage("Back to Explore finds the scroll position and the focus", "#explore?faults=2", async (page) => {
  const link = page.getByRole("link", { name: "left undone for breaker" });
  await link.evaluate((node) => node.scrollIntoView({ block: "center", behavior: "instant" }));
  const top = await page.evaluate(() => scrollY);
  await act(page, link.click());
  assert.deepEqual([top > 500, await page.evaluate(() => scrollY)], [true, 0]);
  await goBack(page);
  assert.deepEqual(await link.evaluate((node) => [Math.round(scrollY), node === document.activeElement]), [Math.round(top), true]);
}, PHONE);

onPage("a long search is dropped when the view is left", "#explore?faults=1&server=all&kinds=network,crash,expiry,service,server", async (page) => {
  await page.getByLabel("4", { exact: true }).check();
  await act(page, page.getByRole("link", { name: "Compare" }).click());
  assert.equal(await page.locator(".card").count(), 3);
});
