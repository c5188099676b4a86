import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { pathToFileURL } from "node:url";
import { run, seriousAxeFindings, settled, start } from "./support.js";

let app;
const folder = mkdtempSync(join(tmpdir(), "retrylab-"));
before(async () => (app = await start()));
after(async () => {
  await app.stop();
  rmSync(folder, { recursive: true });
});

/** A test on a page that must end with no console error and no outside request. */
function onPage(name, address, body, options) {
  test(name, async () => {
    const { page, problems } = await app.open(typeof address === "function" ? address() : address, options);
    await body(page);
    assert.deepEqual(problems, []);
    await page.context().close();
  });
}

const shownCommand = (page) => page.locator("#command").textContent();
const cliResult = async (page) => JSON.parse(run(`${await shownCommand(page)} --json`));
const cardFigures = (page) => page.locator(".card [data-figure]:not([data-figure=outcome])").allTextContents();
const figuresOf = ({ scenarios }) => scenarios[0].results.flatMap((it) => [it.tickets, it.verdict, it.calls, it.duplicates].map(String));
const button = (page, name) => page.getByRole("button", { name });

async function act(page, action) {
  await action;
  await settled(page);
}

async function download(page, name) {
  const [file] = await Promise.all([page.waitForEvent("download"), page.getByRole("link", { name }).click()]);
  const path = join(folder, file.suggestedFilename());
  await file.saveAs(path);
  return path;
}

onPage("the cards equal the command's result in every scenario", "#compare", async (page) => {
  assert.deepEqual(await page.locator("[data-figure=tickets]").allTextContents(), ["2", "1", "1"]);
  await act(page, page.getByLabel("verified-retry").check());
  for (const { name } of JSON.parse(run("retrylab list --json")).scenarios) {
    await act(page, page.getByRole("combobox", { name: "Scenario" }).selectOption(name));
    assert.equal(await shownCommand(page), `retrylab scenario ${name} --strategy blind,idempotent,agentic,verified-retry`);
    assert.deepEqual(await cardFigures(page), figuresOf(await cliResult(page)));
  }
});

onPage("edited faults change the result, and download as a scenario with its receipt", "#compare", async (page) => {
  await act(page, button(page, "Add a fault").click());
  await act(page, page.getByRole("combobox", { name: "Fault", exact: true }).last().selectOption("crash-client"));
  assert.deepEqual(await page.locator("[data-figure=tickets]").allTextContents(), ["3", "2", "1"]);
  const fromFile = JSON.parse(run(`retrylab scenario ${await download(page, "Download scenario")} --json`));
  assert.deepEqual(await cardFigures(page), figuresOf(fromFile));
  assert.deepEqual(JSON.parse(readFileSync(await download(page, "Download receipt"))), fromFile.scenarios[0].results[2].receipt);
});

onPage("the keyboard plays, pauses and steps", "#compare", async (page) => {
  const visibleSteps = () => page.locator(".card").first().locator("li:visible").count();
  for (const key of ["ArrowRight", "ArrowRight", "ArrowRight", "ArrowLeft"]) await page.keyboard.press(key);
  assert.equal(await visibleSteps(), 2);
  await page.clock.install();
  await page.clock.pauseAt(Date.now() + 3_600_000);
  await page.keyboard.press("Space");
  await page.clock.runFor(1200);
  await page.keyboard.press("Space");
  await page.clock.runFor(5000);
  assert.equal(await visibleSteps(), 4);
  assert.match(page.url(), /step=4/);
});

onPage("after a click on a control, the keys still go to the player", "#compare", async (page) => {
  await act(page, page.getByLabel("no-key").click());
  await page.keyboard.press("Space");
  await page.keyboard.press("Space");
  assert.ok(await page.getByLabel("no-key").isChecked());
  assert.match(await page.locator(".caption:visible").first().textContent(), /^Blind retry \w+/);
});

onPage("typing a fault shows its result at once", "#compare?fault=slow=2s&strategy=ALL", async (page) => {
  assert.equal(await page.locator(".chip :checked").count(), await page.locator(".card").count());
  await act(page, page.getByLabel("Options").fill("500ms"));
  assert.equal(await page.locator("[data-figure=tickets]").first().textContent(), "1");
});

onPage("a drag is compared with the setting where it began", "#lab?event=slow-downstream", async (page) => {
  const duplicates = page.locator("[data-figure=duplicates_per_1000]");
  const before = Number(await duplicates.locator(".value").textContent());
  const { x, y, width, height } = await page.getByRole("slider", { name: "Timeout" }).boundingBox();
  await page.mouse.move(x + width / 4, y + height / 2);
  await page.mouse.down();
  for (const share of [0.5, 0.75, 1]) await act(page, page.mouse.move(x + width * share, y + height / 2));
  await page.mouse.up();
  assert.deepEqual(await duplicates.locator("p").allTextContents(), ["0.0", `▼ ${before}, better`]);
});

onPage("the step in hand scrolls into sight", "#compare?step=7", async (page) => {
  await page.keyboard.press("ArrowRight");
  const { y, height } = await page.locator(".diagram .current").first().boundingBox();
  assert.ok(y > 0 && y + height < 720, `it is at ${y}`);
}, { viewport: { width: 1280, height: 720 }, reducedMotion: "reduce" });

onPage("the tiles equal the command's figures and show what changed", "#lab", async (page) => {
  await act(page, page.getByLabel("per-attempt").check());
  assert.match(await page.locator("[data-figure=duplicates_per_1000] .change").textContent(), /▲ .*worse/);
  assert.match(await page.locator(".chart [aria-current]").textContent(), /^per-attempt/);
  await act(page, page.getByLabel("Crashes").check());
  await act(page, page.getByRole("slider", { name: "Timeout" }).press("ArrowLeft"));
  await act(page, button(page, "New random seed").click());
  assert.match(await shownCommand(page), /^retrylab lab --key-scope per-attempt --timeout 500ms --event crashes --seed \d+$/);
  const row = run(`${await shownCommand(page)} --format markdown`).split("\n").find((line) => line.startsWith("| per-attempt"));
  assert.equal(row, `| per-attempt | ${(await page.locator(".tile .value").allTextContents()).join(" | ")} |`);
});

onPage("passing a mission unlocks the next, and that lasts", "#lab", async (page) => {
  assert.ok(await button(page, "Mission 2").isDisabled());
  await button(page, "Mission 1").click();
  await act(page, button(page, "Load mission setup").click());
  assert.equal((await cliResult(page)).passed, false);
  assert.ok(await button(page, "Mission 2").isDisabled());
  await act(page, page.getByLabel("per-call").check());
  assert.equal((await cliResult(page)).passed, true);
  assert.ok(await page.getByText("Passed.").isVisible());
  await button(page, "Mission 2").click();
  assert.ok(await page.getByText("Passed.").isHidden());
  await page.goto(`${app.url}/#lab`);
  await act(page, page.reload());
  assert.deepEqual([await button(page, "Mission 2").isDisabled(), await button(page, "Mission 3").isDisabled()], [false, true]);
});

onPage("every mission can be won with the values that the knobs offer", "#lab", async (page) => {
  const solutions = [
    ["per-call", {}],
    ["intent", { Timeout: "4s" }],
    ["per-call", { Retries: "4" }],
    ["intent", { "Key retention": "25m" }],
    ["intent", { Retries: "4", Timeout: "3s", "Key retention": "25m" }],
    ["intent", { Retries: "4", Timeout: "3s", Backoff: "2s" }],
    ["full", {}],
  ];
  for (const [place, [choice, sliders]] of solutions.entries()) {
    await button(page, `Mission ${place + 1}`).click();
    await act(page, button(page, "Load mission setup").click());
    await act(page, page.getByLabel(choice).check());
    for (const [name, value] of Object.entries(sliders)) {
      const slider = page.getByRole("slider", { name });
      await slider.evaluate((input, wanted) => {
        for (input.value = 0; input.ariaValueText !== wanted && input.value !== input.max; ) {
          input.stepUp();
          input.dispatchEvent(new Event("input"));
        }
      }, value);
      await settled(page);
    }
  }
  assert.equal(await button(page, "Done").count(), JSON.parse(run("retrylab mission --json")).missions.length);
});

onPage("a result in Explore opens its counterexample", "#explore?faults=2", async (page) => {
  const counts = (await cliResult(page)).results.map(({ schedules }) => schedules.toLocaleString("en"));
  assert.deepEqual(await page.locator("td.numeric").allTextContents(), counts);
  await page.getByRole("link", { name: "false failure for intent-key" }).click();
  await page.locator(".card").waitFor();
  assert.deepEqual(await cardFigures(page), ["1", "false-failure", "3", "0"]);
});

for (const [view, edit] of [
  ["compare", (page) => button(page, "Add a fault").click()],
  ["lab", (page) => page.getByRole("slider", { name: "Key retention" }).press("Home")],
  ["explore", (page) => page.getByLabel("Network").uncheck()],
]) {
  onPage(`a shared link restores ${view}`, `#${view}`, async (page) => {
    const state = (of) => of.locator("#command, .card, .value, tbody").allTextContents();
    const controls = (of) => of.locator("input, select").evaluateAll((all) => all.map((each) => [each.value, each.checked]));
    const untouched = await state(page);
    await act(page, edit(page));
    assert.notDeepEqual(await state(page), untouched);
    const shared = await app.open(page.url());
    assert.deepEqual([await state(shared.page), await controls(shared.page)], [await state(page), await controls(page)]);
    await shared.page.context().close();
  });
}

onPage("a stale answer never replaces a newer one", "#compare", async (page) => {
  // Holds one answer back after it has arrived, where aborting its request no longer helps.
  await page.evaluate(() => {
    const real = window.fetch;
    window.fetch = async (url) => {
      const response = await real(url);
      if (!url.includes("outage")) return response;
      const body = await response.json();
      return { ok: true, json: () => new Promise((resolve) => (window.release = () => resolve(body))) };
    };
  });
  const picker = page.getByRole("combobox", { name: "Scenario" });
  await picker.selectOption("outage");
  await page.waitForFunction(() => window.release);
  await act(page, picker.selectOption("normal"));
  await page.evaluate(() => (window.release(), new Promise(requestAnimationFrame)));
  assert.equal(await page.locator("h2").textContent(), "Nothing goes wrong");
});

test("a bad link gets its reason, as text", async () => {
  const { page } = await app.open("#compare?scenario=<img src=x>");
  assert.match(await page.getByRole("alert").textContent(), /unknown scenario `<img src=x>`/);
  await page.getByRole("link", { name: "Start over" }).click();
  await page.locator(".card").first().waitFor();
  assert.ok(await page.getByRole("alert").isHidden());
  await page.context().close();
});

function report() {
  writeFileSync(join(folder, "hostile.toml"), 'title = "<script>throw 1</script>"\n[[fault]]\ndo = "lose-response"');
  writeFileSync(join(folder, "report.html"), run(`retrylab scenario ${join(folder, "hostile.toml")} expired --format html`));
  return pathToFileURL(join(folder, "report.html")).href;
}

onPage("an HTML report stands alone, plays, and shows a title as text", report, async (page) => {
  assert.equal(await page.getByRole("heading", { name: "<script>throw 1</script>" }).count(), 1);
  await button(page, "Step").first().click();
  assert.deepEqual(await page.locator("output").allTextContents(), ["Step 1 of 10", "All 9 steps"]);
  assert.deepEqual(await seriousAxeFindings(page), []);
});

for (const [colorScheme, width] of [["light", 1440], ["dark", 1440], ["light", 390]]) {
  for (const address of ["#compare?scenario=keys-forgotten&step=4", "#lab?mission=double-tickets", "#explore?faults=2"]) {
    const check = async (page) => {
      assert.deepEqual(await seriousAxeFindings(page), []);
      assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), "it scrolls sideways");
    };
    onPage(`${address} is accessible and fits, ${colorScheme} at ${width}px`, address, check, { colorScheme, viewport: { width, height: 900 } });
  }
}
