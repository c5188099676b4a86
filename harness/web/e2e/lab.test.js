import assert from "node:assert/strict";
import { PHONE, act, button, cliResult, goBack, inSight, run, settled, shownCommand, suite } from "./support.js";

const { app, onPage } = suite();
const slider = (page, name) => page.getByRole("slider", { name });
const choose = (page, value) => act(page, page.locator(`input[value="${value}"]`).check());
const changes = async (page) => (await page.locator(".change").allTextContents()).join("");
const charted = (page) => page.locator(".chart caption").allTextContents();

/** Drags a slider from its left end to its right, and lets the page catch up at every notch. */
async function dragAcross(page, name, atNotch = () => {}) {
  await slider(page, name).scrollIntoViewIfNeeded();
  const { x, y, width, height } = await slider(page, name).boundingBox();
  await page.mouse.move(x + 2, y + height / 2);
  await page.mouse.down();
  for (let notch = 1; notch <= 8; notch++) {
    await act(page, page.mouse.move(x + (width * notch) / 8, y + height / 2));
    await atNotch();
  }
  await page.mouse.up();
}

async function slideTo(page, name, value) {
  await slider(page, name).evaluate((input, wanted) => {
    for (input.value = 0; input.ariaValueText !== wanted && input.value !== input.max; ) {
      input.stepUp();
      input.dispatchEvent(new Event("input"));
    }
  }, value);
  await settled(page);
}

for (const [screen, options] of [["a laptop", {}], ["a phone", PHONE]]) {
  onPage(`on ${screen} it opens on a problem, and explains every control and figure`, "#lab", async (page) => {
    assert.ok(Number(await page.locator(".value").first().textContent()) > 10);
    const text = await page.locator("#view").innerText();
    for (const words of [/A key is/, /To win, /, /Keys stored if this traffic/, /ended without hearing/]) assert.match(text, words);
    const bare = await page.locator(".knob, .chip").evaluateAll((all) => all.filter((each) => !each.querySelector(".hint, small")?.textContent).length);
    assert.equal(bare, 0);
  }, options);
}

onPage("the tiles equal the command's figures and show what a knob changed", "#lab?seed=1", async (page) => {
  await choose(page, "per-attempt");
  assert.match(await page.locator("[data-figure=duplicates_per_1000] .change").textContent(), /▲ .*worse/);
  assert.match(await page.locator(".chart [aria-current]").first().textContent(), /^per-attempt/);
  await choose(page, "crashes");
  await act(page, slider(page, "Timeout").press("ArrowLeft"));
  await act(page, slider(page, "Workers").press("ArrowLeft"));
  await act(page, button(page, "New random seed").click());
  assert.match(await shownCommand(page), /^retrylab lab --key-scope per-attempt --timeout 500ms --event crashes --seed \d+ --workers 60$/);
  const row = run(`${await shownCommand(page)} --format markdown`).split("\n").find((line) => line.startsWith("| per-attempt"));
  assert.equal(row, `| per-attempt | ${(await page.locator(".tile .value").allTextContents()).join(" | ")} |`);
});

onPage("a drag is compared with where it began, and is one step for Back", "#lab?event=slow-downstream", async (page) => {
  const duplicates = page.locator("[data-figure=duplicates_per_1000]").locator(".value, .change");
  const [before] = await duplicates.allTextContents();
  await dragAcross(page, "Timeout");
  assert.deepEqual(await duplicates.allTextContents(), ["0.0", `▼ ${Number(before)}, better`]);
  await goBack(page);
  assert.deepEqual(await duplicates.allTextContents(), [before, ""]);
});

onPage("nothing is better or worse unless a knob was turned", "#lab", async (page) => {
  for (const name of ["New random seed", "Free play", "Start a retry storm", "Mission 1"]) {
    await act(page, slider(page, "Timeout").press("ArrowLeft"));
    assert.match(await changes(page), /better|worse/);
    await act(page, button(page, name).click());
    assert.equal(await changes(page), "", name);
  }
});

onPage("a value that is passed on the way wins no mission", "#lab", async (page) => {
  await choose(page, "per-call");
  await button(page, "Finish").click();
  await act(page, button(page, "Go on to mission 2").click());
  let wasMet = false;
  await dragAcross(page, "Timeout", async () => (wasMet ||= await button(page, "Finish").isEnabled()));
  assert.deepEqual([wasMet, (await cliResult(page)).passed], [true, false]);
  assert.deepEqual([await button(page, "Done").count(), await button(page, "Finish").isDisabled()], [1, true]);
  await page.goto(`${app.url}/#lab`);
  await act(page, page.reload());
  assert.deepEqual([await button(page, "Mission 2").getAttribute("aria-pressed"), await button(page, "Mission 3").isDisabled()], ["true", true]);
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
  for (const [index, [choice, sliders]] of solutions.entries()) {
    await act(page, page.locator(".missions button").nth(index).click());
    assert.ok(await button(page, "Finish").isDisabled());
    assert.ok(await page.getByText("Course complete").isHidden());
    await choose(page, choice);
    for (const [name, value] of Object.entries(sliders)) await slideTo(page, name, value);
    await button(page, "Finish").click();
    assert.equal((await cliResult(page)).passed, true);
  }
  assert.equal(await button(page, "Done").count(), JSON.parse(run("retrylab mission --json")).missions.length);
  await act(page, button(page, "Go on to free play").click());
  await act(page, page.reload());
  assert.ok(await page.getByText("Course complete").isVisible());
});

for (const [query, label] of [["event=slow-downstream&chart=backoff", "Duplicates per 1,000"], ["chart=retries", "Never executed"]]) {
  onPage(`the charts of ${query} show "${label}", and fit a phone`, `#lab?${query}`, async (page) => {
    assert.ok((await charted(page)).includes(label));
    const spills = await page.locator(".chart :is(caption, th, td)").evaluateAll((all) =>
      all.filter((cell) => cell.scrollWidth > cell.clientWidth + 1 || cell.getBoundingClientRect().right > innerWidth).length);
    assert.equal(spills, 0);
  }, PHONE);
}

for (const [knob, label] of [["retention", "Duplicates per 1,000"], ["jitter", "Never executed"], ["queue", "p95 to an answer"], ["shared-breaker", "Calls per action"]]) {
  onPage(`where ${knob} shows no trade-off, a hint leads to one`, `#lab?chart=${knob}&retries=8`, async (page) => {
    assert.ok(!(await charted(page)).includes(label));
    await act(page, button(page, "Set that up").click());
    assert.ok((await charted(page)).includes(label));
  });
}

onPage("the chart over time draws the command's timeline", "#lab?seed=1", async (page) => {
  await act(page, button(page, "Start a retry storm").click());
  assert.ok(await page.getByText("Not recovered:").isVisible());
  const [{ timeline }] = (await cliResult(page)).results;
  for (const field of ["calls", "succeeded", "waiting"]) {
    const drawn = await page.locator(`polyline.${field}`).evaluate((line) => [...line.points].map(({ y }) => line.ownerSVGElement.viewBox.baseVal.height - y));
    assert.deepEqual([drawn.length > 70, drawn], [true, timeline.slice(0, drawn.length).map((moment) => moment[field])]);
  }
  await choose(page, "intent");
  assert.ok(await page.getByText("Recovered:", { exact: true }).isVisible());
});

onPage("the preset storm is explained, and grows until the right knob is turned", "#lab?seed=1", async (page) => {
  await act(page, button(page, "Start a retry storm").click());
  assert.match((await inSight(page, ".story")).join(), /retry storm/);
  const command = await shownCommand(page);
  for (const more of ["--seed 2", "--seed 3", "--actions 20000", "--jitter full"]) {
    const [{ recovered, timeline }] = JSON.parse(run(`${command} ${more} --json`)).results;
    const queueAt = (second) => timeline.findLast((moment) => moment.second <= second).waiting;
    assert.deepEqual([recovered, queueAt(70) > queueAt(35)], [false, true], more);
  }
  for (const [knob, value] of [["Retry budget", "0.1"], ["Queue", "30"]]) {
    await slideTo(page, knob, value);
    assert.ok(await page.getByText("Recovered:", { exact: true }).isVisible(), knob);
    await act(page, slider(page, knob).press("End"));
  }
});

for (const [screen, options] of [["a laptop", {}], ["a small laptop", { viewport: { width: 1280, height: 633 } }], ["a phone", PHONE]]) {
  onPage(`on ${screen} the queue is in sight of every knob that cures a storm`, "#lab?workers=25&event=stall&chart=retry-budget", async (page) => {
    for (const knob of [page.locator("input[value=intent]"), ...["Queue", "Retry budget", "Shared breaker"].map((name) => slider(page, name))]) {
      await knob.evaluate((node) => node.scrollIntoView({ block: "center", behavior: "instant" }));
      assert.ok((await inSight(page, ".plot:has(.waiting), .strip svg")).length > 0);
    }
  }, options);
}

for (const width of [320, 390, 740, 1000]) {
  onPage(`the longest figures fit their tiles at ${width}px`, "#lab?workers=15&event=stall,burst&retries=8&retention=24h&key-scope=per-attempt", async (page) => {
    const spills = await page.locator("html, .tile, .tile > :not(.change)").evaluateAll((all) =>
      all.filter((node) => node.scrollWidth > node.clientWidth + 1).map((node) => node.textContent.slice(0, 20)));
    assert.deepEqual(spills, []);
  }, { viewport: { width, height: 700 } });
}

onPage("a limit that only other seeds miss says on how many", "#lab?mission=bad-day&key-scope=intent&retries=3&timeout=2500ms&retention=20m", async (page) => {
  const { seeds_missed: missed } = (await cliResult(page)).targets.find(({ met }) => !met);
  assert.match(await page.locator(".limit.bad").first().textContent(), new RegExp(`^Missed on ${missed} of 20 seeds: at most`));
  assert.match(await page.locator(".progress").textContent(), /This seed is lucky/);
});

onPage("a link with a random seed settles on one", "#lab?seed=random", async (page) => {
  const seed = await page.evaluate(() => location.hash.split("=")[1]);
  assert.equal(await shownCommand(page), `retrylab lab --seed ${Number(seed)}`);
});
