// The Lab view: knobs, six figures, the trade-off of one knob, and the missions.

import { ask, only } from "./api.js";
import { choices, element, field, select } from "./dom.js";
import { chart, tile } from "./figures.js";
import { missionPanel } from "./missions.js";

/**
 * For each knob: the values on offer, and the figures that it trades against each other.
 * @type {Record<string, { label: string, values: string[], trade: string[] }>}
 */
const KNOBS = {
  "key-scope": { label: "Key scope", values: ["none", "per-attempt", "per-call", "intent"], trade: ["duplicates_per_1000", "steady_state_keys"] },
  retries: { label: "Retries", values: ["0", "1", "2", "3", "4", "5", "6", "8"], trade: ["duplicates_per_1000", "unknown_share", "attempts_per_action"] },
  timeout: { label: "Timeout", values: ["250ms", "500ms", "1s", "1.5s", "2s", "3s", "4s", "5s", "10s"], trade: ["duplicates_per_1000", "attempts_per_action", "p95_ms"] },
  backoff: { label: "Backoff", values: ["0s", "100ms", "250ms", "500ms", "1s", "2s", "4s"], trade: ["unknown_share", "p95_ms"] },
  retention: { label: "Key retention", values: ["10s", "1m", "5m", "10m", "20m", "25m", "30m", "1h", "24h"], trade: ["duplicates_per_1000", "steady_state_keys"] },
  jitter: { label: "Jitter", values: ["none", "full", "equal", "decorrelated"], trade: ["never_executed", "attempts_per_action", "p95_ms"] },
};
const SETTINGS = [...Object.keys(KNOBS), "event", "actions", "seed", "mission"];

/** @type {Record<string, number>} */
const SECONDS = { ms: 0.001, m: 60, h: 3600, d: 86400 };

/** Only for placing a slider's thumb. @param {string} value A count or a duration. */
const magnitude = (value) => Number.parseFloat(value) * (SECONDS[value.match(/[a-z]+/)?.[0] ?? ""] ?? 1);

/**
 * @param {string} name
 * @param {(value: string) => void} onChange
 */
function knob(name, onChange) {
  const { label, values } = KNOBS[name];
  if (name === "key-scope" || name === "jitter") {
    const radios = choices(label, "radio", values.map((value) => [value, value]), ([value]) => onChange(value));
    return { name, node: radios.node, show: (/** @type {string} */ value) => radios.show([value]) };
  }
  const slider = element("input", { type: "range", min: "0", max: String(values.length - 1), ariaLabel: label });
  const shown = element("b");
  /** @param {string} value A link may hold one that is not on offer. */
  function show(value) {
    shown.textContent = slider.ariaValueText = value;
    const next = values.findIndex((offered) => magnitude(offered) >= magnitude(value));
    slider.valueAsNumber = next < 0 ? values.length - 1 : next;
  }
  slider.oninput = () => {
    show(values[slider.valueAsNumber]);
    onChange(values[slider.valueAsNumber]);
  };
  return { name, node: element("label", { className: "field knob" }, element("span", {}, label, shown), slider), show };
}

/**
 * @param {import("./app.js").Page} page
 * @returns {import("./app.js").View}
 */
export function labView({ catalog, state, change }) {
  const inHand = () => Object.keys(KNOBS).find((name) => name === state.get("chart")) ?? "timeout";
  const knobs = Object.keys(KNOBS).map((name) => knob(name, (value) => change({ [name]: value, chart: name })));
  const events = choices(
    "Events",
    "checkbox",
    [["slow-downstream", "Slow downstream"], ["lossy-network", "Lossy network"], ["crashes", "Crashes"]],
    (chosen) => change({ event: chosen.join(",") || null }),
  );
  const seed = element("span", { className: "hint" });
  const reseed = element("button", { type: "button", onclick: () => change({ seed: String(Math.floor(Math.random() * 1e6)) }) }, "New random seed");
  const missions = missionPanel(catalog.missions, (mission) => change({ ...Object.fromEntries(SETTINGS.map((name) => [name, null])), mission }));
  const charted = select(Object.entries(KNOBS).map(([name, { label }]) => [name, label]), inHand(), (name) => change({ chart: name }));
  const tiles = element("div", { className: "tiles result" });
  const plot = element("div", { className: "result" });

  /** @type {{ setting: string, tiles: import("./api.js").Tile[] }[]} The last two settings, the newest first. */
  let recent = [];
  /** @type {typeof recent | undefined} Where a drag began. The notches that it passes are no settings to compare with. */
  let beforeDrag;

  const fixedEvents = element("p", { className: "hint", hidden: true }, "The mission sets the events.");
  const controls = element(
    "div",
    { className: "panel stack knobs" },
    element("h2", {}, "Knobs"),
    ...knobs.map(({ node }) => node),
    events.node,
    fixedEvents,
    element("div", { className: "row" }, reseed, seed),
  );
  controls.onpointerdown = () => void (beforeDrag = recent.slice(0, 1));
  controls.onkeydown = missions.node.onclick = () => void (beforeDrag = undefined);
  const tradeOff = element("div", { className: "panel stack" }, field("The trade-off of", charted), plot);
  return {
    nodes: [missions.node, element("div", { className: "lab" }, controls, tiles, element("div", { className: "stack" }, missions.debrief, tradeOff))],
    async refresh(signal) {
      const query = only(state, SETTINGS);
      const answer = await ask("lab", query, signal);
      if (recent[0]?.setting !== answer.command) recent = [{ setting: answer.command, tiles: answer.tiles }, ...(beforeDrag ?? recent.slice(0, 1))];
      tiles.replaceChildren(...answer.tiles.map((figure, place) => tile(figure, recent[1]?.tiles[place])));
      for (const { name, show } of knobs) show(answer.knobs[name]);
      events.show(answer.knobs.event.split("+"));
      events.node.disabled = state.has("mission");
      fixedEvents.hidden = !state.has("mission");
      seed.textContent = `${Number(answer.knobs.actions).toLocaleString("en")} actions, seed ${answer.knobs.seed}`;
      missions.show(answer.mission, answer.passed ?? false);

      const name = (charted.value = inHand());
      query.set("sweep", `${name}=${KNOBS[name].values}`);
      const drawn = ask("sweep", query, signal).then(({ points }) => chart(KNOBS[name], points, answer.knobs[name]));
      const content = await drawn.catch((/** @type {Error} */ error) => element("p", { className: "hint" }, `No chart: ${error.message}`));
      signal.throwIfAborted();
      plot.replaceChildren(content);
      return answer.command;
    },
  };
}
