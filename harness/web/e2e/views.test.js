// What holds for every view.

import assert from "node:assert/strict";
import { test } from "node:test";
import { IN_FIREFOX, SITE, act, button, seriousAxeFindings, shownCommand, suite } from "./support.js";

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

for (const [address, reason, command] of [
  ["#compare?scenario=<img src=x>&strategy=blind", /unknown scenario `<img src=x>`/, /^retrylab scenario response-lost --strategy blind$/],
  ["#compare?fault=submit:1:slow=5&fault=submit:2:reject", /has no unit/, /^retrylab scenario --fault submit:2:reject$/],
  ["#compare?scenario=nope&server=nope", /unknown scenario/, /^retrylab scenario response-lost$/],
  ["#compare?senario=outage", /unknown setting `senario`/, /^retrylab scenario response-lost$/],
  ["#compare?view=client&case=AAAA", /cut short/, /^$/],
  ["#nope", /unknown view `nope`/, /^retrylab scenario response-lost$/],
  ["#lab?retries=x&timeout=2s", /whole number/, /^retrylab lab --timeout 2s$/],
  ["#lab?actions=1000000&retries=10&timeout=50ms&backoff=365d&retention=365d", /could hold more than/, /^retrylab lab --retries 10/],
  ["#explore?server=nope&faults=1", /unknown server/, /--faults 1/],
]) {
  test(`the bad link ${address} gets its reason as text, above a page that works`, async () => {
    const { page } = await app.open(address);
    assert.match(await page.getByRole("alert").textContent(), reason);
    assert.match(await shownCommand(page), command);
    assert.ok(await page.locator(".card, .tile, .verdicts").first().isVisible());
    await act(page, page.getByRole("link", { name: "Lab", exact: true }).click());
    await act(page, page.getByRole("slider", { name: "Backoff" }).press("Home"));
    assert.ok(await page.getByRole("alert").isHidden());
    await page.context().close();
  });
}

const NO_SERVER = (SITE && "a static site has no server to lose") || (IN_FIREFOX && "Playwright cuts requests only in Chromium");

for (const [moment, cut] of [["a try", "**/api/**"], ["the other seeds", /api\/lab\?(?!.*seeds=own)/]]) {
  test(`when the server is gone for ${moment}, the mission is not green, and Try again goes on from there`, { skip: NO_SERVER }, async () => {
    const { page } = await app.open("#lab?mission=storm&key-scope=intent&retries=4&timeout=3s&backoff=2s");
    assert.ok(await page.locator(".progress.good").isVisible());
    await page.route(cut, (route) => route.abort());
    await act(page, page.getByRole("slider", { name: "Key retention" }).press("End"));
    assert.match(await page.getByRole("alert").textContent(), /cannot be reached/);
    assert.deepEqual([await page.locator(".progress.good").count(), await button(page, "Finish").isDisabled()], [0, true]);
    await page.unrouteAll();
    await act(page, button(page, "Try again").click());
    assert.deepEqual([await page.getByRole("alert").count(), await button(page, "Finish").isEnabled()], [0, true]);
    assert.match(await shownCommand(page), /--retention 24h/);
    await page.context().close();
  });
}

test("a view that never had an answer shows no empty controls", { skip: NO_SERVER }, async () => {
  const { page } = await app.open("#compare");
  await page.route("**/api/**", (route) => route.abort());
  await act(page, page.getByRole("link", { name: "Lab", exact: true }).click());
  assert.deepEqual([await page.getByRole("alert").count(), await page.getByRole("slider").count()], [1, 0]);
  await page.context().close();
});

test("an engine that does not load says so in plain words, and can be tried again", { skip: IN_FIREFOX && "Playwright cuts requests only in Chromium" }, async () => {
  const { page } = await app.open("#compare");
  await page.route(/engine\.wasm|api\/catalog/, (route) => route.abort());
  await act(page, page.reload());
  assert.match(await page.getByRole("alert").textContent(), /cannot be reached|could not be loaded/);
  await page.unrouteAll();
  await act(page, button(page, "Try again").click());
  assert.equal(await page.locator(".card").count(), 3);
  await page.context().close();
});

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
