// The Lab view: the missions, six figures, the knobs, and charts of what they do.

import { Refusal, ask, only } from "./api.js";
import { element, field, select, terms } from "./dom.js";
import { knobPanels } from "./knobs.js";
import { INTRODUCTION, KNOBS, STORM, STORM_STORY } from "./lab-words.js";
import { firstOpenMission, missionPanel } from "./missions.js";
import { meanings, tile } from "./tiles.js";
import { loadStrip, timeline } from "./timeline.js";
import { tradeOff } from "./trade-off.js";

/** @typedef {import("./api.js").Tile} Tile */

const SETTINGS = [...Object.keys(KNOBS), "event", "actions", "seed", "mission"];
const CLEARED = Object.fromEntries([...SETTINGS, "chart"].map((name) => [name, null]));
/** Free play begins with duplicates to get rid of. */
const FREE_PLAY = { "key-scope": "per-attempt" };

const randomSeed = () => String(Math.floor(Math.random() * 1e6));

/**
 * @param {import("./app.js").Page} page
 * @returns {import("./app.js").View}
 */
export function labView({ catalog, state, record, change }) {
  /** @type {Tile[] | undefined} */
  let shown;
  /** @type {Tile[] | undefined} The figures before the last turn of a knob. After any other change there are none. */
  let before;
  /** @type {import("./app.js").Gesture | undefined} */
  let lastGesture;

  /** @type {import("./knobs.js").OnTurn} */
  function turn(name, value, gesture = {}) {
    if (gesture !== lastGesture) before = shown;
    lastGesture = gesture;
    change(name in KNOBS ? { [name]: value, chart: name } : { [name]: value }, gesture);
  }

  /** Goes to other traffic, whose figures are no better or worse than the last. @param {import("./app.js").Changes} changes */
  function jump(changes) {
    shown = before = undefined;
    change(changes);
  }

  /** @type {HTMLElement | undefined} What a set-up is meant to show. It may have moved by the time that it is drawn. */
  let wanted;

  /** The button that was pressed goes away, so the focus moves to the chart. @param {Record<string, string>} setup @param {HTMLElement} panel */
  function setUp(setup, panel) {
    jump({ ...CLEARED, ...setup, chart: chartedKnob() });
    wanted = panel;
    panel.focus({ preventScroll: true });
  }

  const missions = missionPanel(catalog.missions, (mission) => {
    missions.closeDebrief();
    jump({ ...CLEARED, ...(mission ? { mission } : FREE_PLAY) });
  });
  const knobs = knobPanels(turn, () => jump({ seed: randomSeed() }));
  const tiles = element("div", { className: "tiles result" });
  const legend = element("div", { className: "hint meanings" });

  const chartedKnob = () => Object.keys(KNOBS).find((name) => name === state.get("chart")) ?? "key-scope";
  const charted = select(Object.entries(KNOBS).map(([name, { label }]) => [name, label]), "", (name) => change({ chart: name }));
  const plot = element("div", { className: "result stack" });
  const overTime = element("div", { className: "result stack" });
  const loadPanel = element("section", { className: "panel stack load", tabIndex: -1 }, element("h3", {}, "Load over time"), overTime);
  const stormStory = element("p", { className: "story" }, ...terms(STORM_STORY));
  const strip = element("div", { className: "result strip", ariaHidden: "true" });
  const noLoad = element(
    "div",
    { className: "row apart" },
    element("p", { className: "hint" }, "This service has no limits, so retries do not slow it. Limit its workers, or add a stall or a burst."),
    element("button", { type: "button", onclick: () => setUp(STORM, loadPanel) }, "Start a retry storm"),
  );
  const tradeOffPanel = element("section", { className: "panel stack trade-off", tabIndex: -1 }, field("What each value gains and costs, for the knob", charted), plot);

  /** @param {import("./api.js").LabAnswer} answer @param {boolean} isFinal False while a mission's other seeds are still to be tried. */
  function draw(answer, isFinal) {
    shown = answer.tiles;
    tiles.replaceChildren(...answer.tiles.map((figure, place) => tile(figure, before?.[place])));
    legend.replaceChildren(...meanings(answer.tiles));
    knobs.show(answer.knobs, Boolean(answer.mission));
    missions.show({ ...answer, passed: answer.passed && isFinal });
    overTime.replaceChildren(...(answer.load ? timeline(answer.load, answer.results[0]) : [noLoad]));
    const isStorm = !answer.mission && Object.entries(STORM).every(([name, value]) => answer.knobs[name] === value);
    if (isStorm) overTime.querySelector(".labelled")?.after(stormStory);
    strip.replaceChildren(...(answer.load ? loadStrip(answer.load, answer.results[0]) : []));
    loadPanel.hidden = !answer.load && Boolean(answer.mission);
  }

  /** @param {import("./api.js").LabAnswer} answer @param {AbortSignal} signal */
  async function drawTradeOff(answer, signal) {
    const name = (charted.value = chartedKnob());
    const query = only(state, SETTINGS);
    query.set("sweep", `${name}=${KNOBS[name].values}`);
    const nodes = await ask("sweep", query, signal).then(
      ({ points }) => tradeOff(name, points, answer.knobs[name], answer.mission ? undefined : (setup) => setUp(setup, tradeOffPanel)),
      (error) => {
        if (!(error instanceof Refusal)) throw error;
        return [element("p", { className: "hint" }, `No chart: ${error.message}`)];
      },
    );
    signal.throwIfAborted();
    plot.replaceChildren(...nodes);
  }

  return {
    nodes: [
      element("div", { className: "introduction" }, element("h2", {}, "How often does it go wrong?"), ...INTRODUCTION.map((text) => element("p", {}, ...terms(text)))),
      missions.node,
      element("div", { className: "figures" }, tiles, missions.status),
      legend,
      element("div", { className: "lab" }, element("div", { className: "stack panels" }, ...knobs.nodes), element("div", { className: "stack plots" }, loadPanel, tradeOffPanel), strip),
    ],
    names: Object.keys(CLEARED),
    enter() {
      shown = before = undefined;
      missions.closeDebrief();
      const mission = firstOpenMission(catalog.missions)?.name;
      if (state.size === 0) record(mission ? { mission } : FREE_PLAY);
      // The tiles, the charts and a shared link all need the same seed.
      if (state.get("seed")?.toLowerCase() === "random") record({ seed: randomSeed() });
    },
    async refresh(signal) {
      missions.forgetTry();
      const query = only(state, SETTINGS);
      /** @param {string[][]} more */
      const run = (...more) =>
        ask("lab", new URLSearchParams([...query, ...more]), signal).catch((error) => {
          if (!signal.aborted) missions.showNoAnswer();
          throw error;
        });
      const answer = await run(["seeds", "own"]);
      draw(answer, !answer.passed);
      if (answer.passed) draw(await run(), true);
      await drawTradeOff(answer, signal);
      wanted?.scrollIntoView({ block: "nearest" });
      wanted = undefined;
      return answer.command;
    },
  };
}
