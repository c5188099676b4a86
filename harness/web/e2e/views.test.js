// What holds for every view.

import assert from "node:assert/strict";
import { test } from "node:test";
import { IN_FIREFOX, act, seriousAxeFindings, suite } from "./support.js";

const { app, onPage } = suite();

for (const [view, edit] of [
  ["compare", (page) => page.getByRole("switch").check()],
  ["lab", (page) => page.getByRole("slider", { name: "Key retention" }).press("Home")],
  ["explore", (page) => page.getByLabel("Network").uncheck()],
]) {
  onPage(`a shared link restores ${view}`, `#${view}`, async (page) => {
    const state = (of) => of.locator("#command, .card, .value, tbody").allTextContents();
    const controls = (of) => of.locator("input, select").evaluateAll((all) => all.map((each) => [each.value, each.checked]));
    const untouched = await state(page);
    await act(page, edit(page));
    assert.notDeepEqual(await state(page), untouched);
    const shared = await app.open(await page.evaluate(() => location.hash));
    assert.deepEqual([await state(shared.page), await controls(shared.page)], [await state(page), await controls(page)]);
    await shared.page.context().close();
  });
}

for (const [address, reason] of [
  ["#compare?scenario=<img src=x>", /unknown scenario `<img src=x>`/],
  ["#compare?fault=submit:1:slow=5", /has no unit/],
  ["#lab?actions=1000000&retries=10&timeout=50ms&backoff=365d&retention=365d", /could hold more than/],
  ["#explore?server=nope", /unknown server/],
]) {
  test(`the bad link ${address} gets its reason, as text`, async () => {
    const { page } = await app.open(address);
    assert.match(await page.getByRole("alert").textContent(), reason);
    await act(page, page.getByRole("link", { name: "Start over" }).click());
    assert.deepEqual([await page.getByRole("alert").isHidden(), await page.locator("#command").isVisible()], [true, true]);
    await page.context().close();
  });
}

const ADDRESSES = ["#compare?scenario=keys-forgotten&step=4", "#compare?scenario=server-crash", "#lab?mission=storm", "#explore?faults=1&server=all"];
for (const [colorScheme, width] of [["light", 1440], ["dark", 1024], ["light", 390]]) {
  for (const address of ADDRESSES) {
    const check = async (page) => {
      await page.locator("details").evaluateAll((all) => all.forEach((each) => (each.open = true)));
      assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), "it scrolls sideways");
      if (!IN_FIREFOX) assert.deepEqual(await seriousAxeFindings(page), []);
    };
    onPage(`${address} is accessible and fits, ${colorScheme} at ${width}px`, address, check, { colorScheme, viewport: { width, height: 900 } });
  }
}
