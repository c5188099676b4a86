// The missions: they unlock in order, and the browser remembers which are done.

import { element, storage } from "./dom.js";

/** @typedef {import("./api.js").Mission} Mission */

const done = () => storage.get("missions").split(",");

/**
 * @param {Mission[]} missions
 * @param {(name: string | null) => void} onLoad Loads a mission's set-up, or with `null` the free lab's.
 */
export function missionPanel(missions, onLoad) {
  /** @type {Mission | undefined} The one whose knobs are loaded. */
  let active;
  /** @type {Mission | undefined} The one whose story is showing. */
  let chosen;
  let passed = false;
  /** The hint for the target that the last try missed. */
  let hintForTry = "";

  /** @param {Mission} mission */
  const isUnlocked = (mission) => missions.slice(0, missions.indexOf(mission)).every(({ name }) => done().includes(name));
  /** @param {Mission | undefined} mission */
  const choose = (mission) => {
    chosen = mission;
    draw();
  };

  const tabs = missions.map((mission) => element("button", { type: "button", onclick: () => choose(mission === chosen ? active : mission) }));
  const [title, story, hintText] = [element("h3"), element("p"), element("p")];
  const debrief = element("p", { className: "labelled good", role: "status", hidden: true });
  const hint = element("details", {}, element("summary", {}, "Hint"), hintText);
  const load = element("button", { type: "button", onclick: () => onLoad(chosen?.name ?? null) }, "Load mission setup");
  const leave = element("button", { type: "button" }, "Leave the mission");
  leave.onclick = () => {
    tabs[0].focus();
    onLoad(null);
  };
  const notLoaded = element("b", {}, "Not loaded yet");
  const brief = element("div", { className: "stack" }, element("div", {}, title, story), element("div", { className: "row wide" }, element("div", { className: "row" }, load, leave, notLoaded), hint));
  const node = element("section", { className: "panel stack", ariaLabel: "Missions" }, element("div", { className: "missions" }, ...tabs), brief);

  function draw() {
    missions.forEach((mission, place) => {
      const status = done().includes(mission.name) ? "✓ Done" : isUnlocked(mission) ? "Open" : "Locked";
      tabs[place].replaceChildren(element("small", {}, `Mission ${mission.level} · ${status}`), mission.name);
      Object.assign(tabs[place], { disabled: !isUnlocked(mission) && mission !== active, ariaPressed: String(mission === chosen) });
    });
    brief.hidden = !chosen;
    if (title.textContent !== chosen?.title) hint.open = false;
    [title.textContent, story.textContent, hintText.textContent] = [chosen?.title ?? "", chosen?.story ?? "", chosen === active ? hintForTry : (chosen?.hint ?? "")];
    leave.hidden = !active;
    notLoaded.hidden = chosen === active;
    load.classList.toggle("primary", chosen !== active);
    node.classList.toggle("previewing", chosen !== active);
    debrief.hidden = !passed || chosen !== active;
    const verdict = active && isUnlocked(active) ? "Passed. " : "Passed, but it counts only after the missions before it. ";
    debrief.replaceChildren(element("b", {}, verdict), active?.debrief ?? "");
  }
  draw();

  return {
    node,
    // Placed apart, so that passing does not move the knob in hand.
    debrief,
    /** @param {Mission | undefined} tried @param {boolean} hasPassed */
    show(tried, hasPassed) {
      const now = missions.find((mission) => mission.name === tried?.name);
      if (now !== active) chosen = now;
      [active, passed, hintForTry] = [now, hasPassed, tried?.hint ?? ""];
      // A link may show a mission that is still locked, but passing it there skips nothing.
      if (now && passed && isUnlocked(now) && !done().includes(now.name)) storage.set("missions", [...done(), now.name].join(","));
      draw();
    },
  };
}
