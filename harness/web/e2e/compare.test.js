import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { IN_FIREFOX, PHONE, act, button, cardFigures, cliResult, figuresOf, goBack, inSight, run, settled, shownCommand, suite } from "./support.js";

const { app, folder, onPage } = suite();
const tickets = (page) => page.locator("[data-figure=tickets]").allTextContents();
const picker = (page) => page.getByRole("combobox", { name: "Scenario" });
const openSetup = (page) => page.getByText("Faults, strategies and server").click();
const FIVE = "strategy=blind,idempotent,agentic,intent-key,verified-retry";

const offeredFile = async (page, name) => decodeURIComponent((await page.getByRole("link", { name }).getAttribute("href")).split(",")[1]);
const resultInFolder = async (page) => JSON.parse(run(`${await shownCommand(page)} --json`, folder));

async function download(page, name) {
  const [file] = await Promise.all([page.waitForEvent("download"), page.getByRole("link", { name }).click()]);
  const path = join(folder, file.suggestedFilename());
  await file.saveAs(path);
  return path;
}

onPage("the cards equal the command's result in every scenario", "#compare", async (page) => {
  assert.deepEqual(await tickets(page), ["2", "1", "1"]);
  for (const { name } of JSON.parse(run("retrylab list --json")).scenarios) {
    await act(page, picker(page).selectOption(name));
    assert.equal(await shownCommand(page), `retrylab scenario ${name}`);
    assert.deepEqual(await cardFigures(page), figuresOf(await cliResult(page)));
  }
});

onPage("the cards equal the command's result on every server", "#compare?scenario=handler-fails", async (page) => {
  await openSetup(page);
  for (const name of [...JSON.parse(run("retrylab list --json")).servers.map(({ name }) => name), "all"]) {
    await act(page, page.getByRole("combobox", { name: "Server" }).selectOption(name));
    assert.equal(await shownCommand(page), `retrylab scenario handler-fails --server ${name}`);
    assert.deepEqual(await cardFigures(page), figuresOf(await cliResult(page)));
  }
  const address = page.url();
  await page.locator("td a").last().click();
  assert.deepEqual([await inSight(page, ".card:last-child h3").then((all) => all.at(-1)), page.url()], ["Agentic profile on fenced-lease", address]);
  await goBack(page);
  assert.ok((await inSight(page, "td a")).length > 0);
}, { reducedMotion: "reduce", skip: IN_FIREFOX && "it needs reduced motion" });

onPage("a scenario opens with its own strategies and server, and one's own can be had back", "#compare?strategy=no-key&server=no-keys", async (page) => {
  for (const name of ["outage", "racing-copies"]) {
    await act(page, picker(page).selectOption(name));
    assert.equal(await shownCommand(page), `retrylab scenario ${name}`);
  }
  await act(page, button(page, "Use mine again").click());
  assert.equal(await shownCommand(page), "retrylab scenario racing-copies --server no-keys --strategy no-key");
  assert.ok(await button(page, "Use mine again").isHidden());
});

onPage("another server keeps the strategies and the lesson, and says what the lesson is about", "#compare?scenario=crash-resume", async (page) => {
  const [lesson, count] = [await page.locator("#part-lesson").textContent(), await page.locator(".card").count()];
  await openSetup(page);
  for (const [server, notes] of [["no-keys", 1], ["transactional", 0]]) {
    await act(page, page.getByRole("combobox", { name: "Server" }).selectOption(server));
    assert.deepEqual([await page.locator("#part-lesson").textContent(), await page.locator(".card").count()], [lesson, count]);
    assert.equal(await page.getByText("the lesson is about the server transactional").count(), notes);
    assert.deepEqual(await cardFigures(page), figuresOf(await cliResult(page)));
  }
});

onPage("a cell of the grid leads to its own run in a new tab", "#compare?scenario=server-crash", async (page) => {
  const tab = await app.open(await page.locator("td a").last().getAttribute("href"));
  assert.equal(await shownCommand(tab.page), "retrylab scenario server-crash");
  assert.ok((await inSight(tab.page, ".card h3")).includes("Agentic profile on fenced-lease"));
  assert.equal(await tab.page.evaluate(() => document.activeElement.closest(".card")?.querySelector("h3").textContent), "Agentic profile on fenced-lease");
  await tab.page.context().close();
});

onPage("the arrow keys step after a jump by keyboard, and after Back", "#compare?scenario=server-crash", async (page) => {
  await page.locator("td a").last().focus();
  await page.keyboard.press("Enter");
  await page.keyboard.press("ArrowRight");
  assert.match(await page.locator("output").textContent(), /^Step 1 of/);
  await goBack(page);
  await page.locator("td a").first().focus();
  await page.keyboard.press("ArrowRight");
  assert.match(await page.locator("output").textContent(), /^Step 1 of/);
});

onPage("a bad fault says that it is left out, and the others still apply", "#compare?fault=submit:1:lose-response&fault=submit:2:slow=2s&strategy=blind", async (page) => {
  await openSetup(page);
  await act(page, page.getByLabel("Options").last().fill("5"));
  await act(page, page.keyboard.press("Tab"));
  assert.match(await page.locator(".rule p").last().textContent(), /^Left out of the run: .*no unit/);
  await act(page, page.getByRole("combobox", { name: "Fault", exact: true }).first().selectOption("lose-request"));
  assert.deepEqual([await shownCommand(page), await tickets(page)], ["retrylab scenario --fault submit:1:lose-request --strategy blind", ["1"]]);
  await act(page, page.getByLabel("Options").last().fill("5s"));
  assert.match(await shownCommand(page), /lose-request --fault submit:2:slow=5s/);
});

for (const [fault, options] of [["error-after-commit", "200"], ["duplicate-request", "maybe"]]) {
  onPage(`the advice on ${fault}=${options} names no flag`, `#compare?fault=submit:1:${fault}`, async (page) => {
    await openSetup(page);
    await act(page, page.getByLabel("Options").fill(options));
    await act(page, page.keyboard.press("Tab"));
    assert.doesNotMatch(await page.locator(".problem").textContent(), /--|flag/);
  });
}

onPage("no scenario's notes advise a flag", "#compare", async (page) => {
  for (const { name } of JSON.parse(run("retrylab list --json")).scenarios) {
    await act(page, page.evaluate((name) => (location.hash = `#compare?scenario=${name}&strategy=blind`), name));
    assert.doesNotMatch(await page.locator("#view").innerText(), / --\w/, name);
  }
});

for (const [name, step, strategy] of [["double-click", "copy 2 starts", "Intent key"], ["reworded", "rewords it", "Content key"]]) {
  onPage(`${name} is drawn, and keeps its client's conduct through any edit of its faults`, `#compare?scenario=${name}`, async (page) => {
    const isDrawn = async () => (await page.locator(".card", { hasText: strategy }).locator(".diagram").textContent()).includes(step);
    assert.ok(await isDrawn());
    await openSetup(page);
    await act(page, button(page, "Add a fault").click());
    await act(page, page.reload());
    await openSetup(page);
    assert.ok(await isDrawn());
    assert.match(await page.locator(".kept").textContent(), /2 copies|reworded retries/);
    // The command may name the file that the page offers.
    writeFileSync(join(folder, "custom.toml"), await offeredFile(page, "Download scenario"));
    assert.deepEqual(await cardFigures(page), figuresOf(await resultInFolder(page)));
    while (await page.locator(".rule").count()) await act(page, button(page, "Remove this fault").first().click());
    assert.match(await page.locator(".prose").first().textContent(), /^The client runs with/);
    await act(page, picker(page).selectOption("normal"));
    assert.deepEqual([await shownCommand(page), await page.locator(".kept").textContent()], ["retrylab scenario normal", ""]);
  });
}

onPage("search-first and content-key can be picked, and a search is drawn", "#compare?strategy=blind", async (page) => {
  await openSetup(page);
  for (const name of ["Search first", "Content key"]) await act(page, page.getByRole("checkbox", { name }).check());
  assert.deepEqual(await tickets(page), ["2", "1", "1"]);
  assert.match(await page.locator(".diagram").nth(1).textContent(), /200 found T-0001/);
});

onPage("the outage offers three layers, which make 27 calls, and their file", "#compare?scenario=outage", async (page) => {
  await act(page, button(page, "Show three layers").click());
  assert.deepEqual(await page.locator("[data-figure=calls]").allTextContents(), ["3", "27"]);
  await openSetup(page);
  writeFileSync(join(folder, "three-layers.toml"), await offeredFile(page, "Download three-layers.toml"));
  assert.deepEqual(await cardFigures(page), figuresOf(await resultInFolder(page)));
});

onPage("edited faults change the result, and download as a scenario with its receipt", "#compare", async (page) => {
  await openSetup(page);
  await act(page, button(page, "Add a fault").click());
  await act(page, page.getByRole("combobox", { name: "Fault", exact: true }).last().selectOption("crash-client"));
  assert.deepEqual(await tickets(page), ["3", "2", "1"]);
  const fromFile = JSON.parse(run(`retrylab scenario ${await download(page, "Download scenario")} --json`));
  assert.deepEqual(await cardFigures(page), figuresOf(fromFile));
  assert.deepEqual(JSON.parse(readFileSync(await download(page, "Download receipt"))), fromFile.scenarios[0].results[2].receipt);
}, { skip: IN_FIREFOX && "its downloads cannot be watched" });

onPage("Back undoes one change at a time, and brings one's own faults back", "#compare", async (page) => {
  await openSetup(page);
  await act(page, button(page, "Add a fault").click());
  await page.keyboard.press("Escape");
  await act(page, picker(page).selectOption("normal"));
  await goBack(page);
  assert.deepEqual([await tickets(page), await page.locator(".rule").count()], [["3", "1", "1"], 2]);
  await goBack(page);
  assert.deepEqual([await tickets(page), await picker(page).inputValue()], [["2", "1", "1"], "response-lost"]);
});

onPage("an edit keeps the scenario's servers, and says at once if a fault does nothing", "#compare?scenario=racing-copies", async (page) => {
  const before = await tickets(page);
  await openSetup(page);
  await act(page, button(page, "Add a fault").click());
  await act(page, page.getByLabel("Which call").last().fill("1"));
  assert.deepEqual(await tickets(page), before);
  assert.match((await inSight(page, ".labelled")).join(), /a call takes one fault/);
  await act(page, picker(page).selectOption("normal"));
  assert.equal(await shownCommand(page), "retrylab scenario normal");
});

onPage("typing is no error, applies once it is right, and is one step for Back", "#compare?fault=slow=2s&strategy=ALL", async (page) => {
  await openSetup(page);
  assert.equal(await page.locator("fieldset :checked:not(option)").count(), await page.locator(".card").count());
  await page.getByLabel("Options").selectText();
  for (const letter of "500ms") {
    await act(page, page.keyboard.type(letter));
    assert.equal(await page.locator("[aria-invalid], [role=alert]:visible").count(), 0);
  }
  assert.deepEqual([(await tickets(page))[0], await page.locator(".rule p").textContent()], ["1", "Submit 1: the write and the reply come after 500ms."]);
  await goBack(page);
  assert.equal(await page.getByLabel("Options").inputValue(), "2s");
});

for (const [label, bad, good, reason] of [["Options", "5", "5s", /no unit/], ["Which call", "0", "1", /count from 1/]]) {
  onPage(`a bad "${label}" is marked once it is left`, "#compare?fault=submit:1:slow=2s", async (page) => {
    await openSetup(page);
    await act(page, page.getByLabel(label).fill(bad));
    await act(page, page.keyboard.press("Tab"));
    await page.getByText(reason).waitFor();
    assert.deepEqual([await page.getByLabel(label).getAttribute("aria-invalid"), await page.locator("[aria-invalid]").count()], ["true", 1]);
    await act(page, page.getByLabel(label).fill(good));
    assert.equal(await page.locator("[aria-invalid]").count(), 0);
  });
}

for (const [screen, options] of [["a phone", PHONE], ["a small laptop", { viewport: { width: 1280, height: 633 } }]]) {
  for (const [query, count] of [["", 3], [FIVE, 5]]) {
    onPage(`${count} counts are on the first screen of ${screen}, in a wide font too`, `#compare?${query}`, async (page) => {
      await page.evaluate(() => Object.assign(document.documentElement.style, { fontFamily: "Verdana, 'DejaVu Sans'", letterSpacing: "0.03em" }));
      assert.deepEqual((await inSight(page, ".final b")).slice(0, count), ["2", "1", "1", "1", "1"].slice(0, count));
    }, options);
  }

  onPage(`five taps in one place are five steps on ${screen}`, "#compare", async (page) => {
    const { x, y } = await button(page, "Step").boundingBox();
    for (let tap = 0; tap < 5; tap++) await act(page, page.mouse.click(x + 10, y + 10));
    assert.equal(await page.locator("output").textContent(), "Step 5 of 10");
  }, options);

  onPage(`a link to a step opens with it in sight on ${screen}`, "#compare?step=9", async (page) => {
    assert.match((await inSight(page, ".diagram .current")).join(), /^9Reported success/);
  }, options);
}

onPage("while stepping, a card counts along and keeps its ending to itself", "#compare?step=1&strategy=blind", async (page) => {
  const score = async () => (await page.locator(".score").innerText()).replace(/\s+/g, " ").trim();
  assert.doesNotMatch(await page.locator(".result").innerText(), /Lesson|lesson|Reported success|duplicate/);
  const scores = [];
  for (let step = 1; step <= 9; step++) {
    scores.push(await score());
    await page.keyboard.press("ArrowRight");
  }
  assert.deepEqual([scores[0], scores[1], scores[6], scores[8]], ["0 written so far", "1 written so far", "2 written so far", "2 tickets written duplicate"]);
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
  assert.match(await page.evaluate(() => location.hash), /step=4/);
});

onPage("after a click on a control, the keys still go to the player", "#compare", async (page) => {
  await openSetup(page);
  const chip = page.getByRole("checkbox", { name: "No key" });
  await act(page, chip.click());
  await page.keyboard.press("Space");
  await page.keyboard.press("Space");
  assert.ok(await chip.isChecked());
  assert.match(await page.locator(".caption:visible").first().textContent(), /^Blind retry \w+/);
});

onPage("a stale answer never replaces a newer one", "#compare", async (page) => {
  await picker(page).evaluate((select) => {
    for (select.value of ["server-crash", "outage", "normal"]) select.dispatchEvent(new Event("change"));
  });
  await settled(page);
  assert.deepEqual([await page.locator("h2").textContent(), await shownCommand(page)], ["Nothing goes wrong", "retrylab scenario normal"]);
});
