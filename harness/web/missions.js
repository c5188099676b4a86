// The missions: they unlock in order, and the browser remembers which are done.
//
// A mission is done only when the player says so. A setting that a drag or an arrow key merely passes does not count.

import { element, storage } from "./dom.js";

/** @typedef {import("./api.js").Mission} Mission */
/** @typedef {import("./api.js").LabAnswer} LabAnswer */

const done = () => storage.get("missions").split(",");

/** @param {Mission[]} missions */
export const firstOpenMission = (missions) => missions.find(({ name }) => !done().includes(name));

/** @param {LabAnswer} answer */
function progressText({ tiles, mission, passed, outage_calls: calls }) {
  const missed = tiles.filter(({ target }) => target && !target.met);
  const limits = `${missed.length} ${missed.length === 1 ? "limit is" : "limits are"}`;
  if (missed.some(({ target }) => target?.other_seeds)) return `This seed is lucky: ${limits} missed on some others.`;
  if (missed.length > 0) return `${limits} still missed.`;
  if (calls && calls > (mission?.max_outage_calls ?? Infinity)) return `Too many calls when all are lost: ${calls.toFixed(1)} per action.`;
  return passed ? "Every limit is met." : "Trying other seeds…";
}

/** @param {Mission} mission */
function howToWin({ max_outage_calls: most }) {
  const outage = most ? `, and if every request were lost, an action may make ${most} calls at most` : "";
  return `turn the knobs until each limit in the tiles is met, and press Finish. The limits have to hold on other random traffic too${outage}.`;
}

/**
 * @param {Mission[]} missions
 * @param {(name: string | null) => void} onLoad Loads a mission's set-up, or with `null` that of free play.
 */
export function missionPanel(missions, onLoad) {
  /** @type {LabAnswer | undefined} The try that the knobs show. While the next is being worked out, there is none. */
  let tried;
  const active = () => missions.find(({ name }) => name === tried?.mission?.name);
  /** @param {Mission} mission */
  const isUnlocked = (mission) => missions.slice(0, missions.indexOf(mission)).every(({ name }) => done().includes(name));

  const freePlay = element("button", { type: "button", onclick: () => onLoad(null) }, element("small", {}, "No goal"), element("span", {}, "Free play"));
  const tabs = missions.map(({ name }) => element("button", { type: "button", onclick: () => onLoad(name) }));
  const [title, story, goal, hintText] = [element("h3"), element("p"), element("p"), element("p")];
  const hint = element("details", {}, element("summary", {}, "Hint"), hintText);
  const debrief = element("div", { className: "labelled good stack debrief", tabIndex: -1, hidden: true });
  const brief = element("div", { className: "stack brief" }, title, story, goal, hint, debrief);
  const ending = element("p", { className: "labelled good" }, element("b", {}, "Course complete. "), `All ${missions.length} missions are done. In free play, every knob is yours.`);
  const node = element("section", { className: "panel stack", ariaLabel: "Missions" }, element("div", { className: "missions" }, ...tabs, freePlay), brief, ending);

  const progress = element("p", { role: "status" });
  const finish = element("button", { type: "button", onclick: finishMission }, "Finish");
  const status = element("div", { className: "progress", hidden: true }, progress, finish);

  function drawTabs() {
    missions.forEach((mission, index) => {
      const state = done().includes(mission.name) ? "✓ Done" : isUnlocked(mission) ? "Open" : "Locked";
      tabs[index].replaceChildren(element("small", {}, state), element("span", {}, `Mission ${mission.level}`));
      Object.assign(tabs[index], { disabled: !isUnlocked(mission) && mission !== active(), ariaPressed: String(mission === active()) });
    });
    freePlay.ariaPressed = String(!active());
    ending.hidden = Boolean(firstOpenMission(missions));
  }

  function finishMission() {
    const mission = active();
    if (!mission || !tried?.passed) return;
    // A link may show a mission that is still locked, but passing it there skips nothing.
    const counts = isUnlocked(mission);
    if (counts && !done().includes(mission.name)) storage.set("missions", [...done(), mission.name].join(","));
    const verdict = counts ? "Passed. " : "Passed, but it counts only after the missions before it. ";
    debrief.replaceChildren(element("p", {}, element("b", {}, verdict), mission.debrief));
    const next = firstOpenMission(missions);
    debrief.append(element("button", { type: "button", className: "primary", onclick: () => goOn(next) }, next ? `Go on to mission ${next.level}` : "Go on to free play"));
    debrief.hidden = false;
    debrief.focus();
    drawTabs();
  }

  /** The button goes with the debrief, so the focus has to move. @param {Mission | undefined} next */
  function goOn(next) {
    (next ? tabs[missions.indexOf(next)] : freePlay).focus();
    onLoad(next?.name ?? null);
  }

  /** @param {string} text @param {boolean | undefined} passed */
  function showProgress(text, passed) {
    progress.textContent = text;
    status.className = `progress labelled ${passed ? "good" : "warning"}`;
    Object.assign(finish, { disabled: !passed, className: passed ? "primary" : "" });
  }

  return {
    node,
    /** It stands with the tiles, which stay in sight while a knob is turned. */
    status,
    forgetTry: () => void (tried = undefined),
    showNoAnswer() {
      tried = undefined;
      showProgress("This setting has no result.", false);
    },
    /** A debrief stays while knobs are turned, because its going would move the knob in hand. */
    closeDebrief: () => void (debrief.hidden = true),
    /** @param {LabAnswer} answer */
    show(answer) {
      tried = answer;
      drawTabs();
      const { mission, passed } = answer;
      brief.hidden = status.hidden = !mission;
      if (!mission) return;
      const heading = `Mission ${mission.level}: ${mission.title}`;
      if (title.textContent !== heading) hint.open = false;
      [title.textContent, story.textContent, hintText.textContent] = [heading, mission.story, mission.hint];
      goal.replaceChildren(element("b", {}, "To win, "), howToWin(mission));
      showProgress(progressText(answer), passed);
    },
  };
}
