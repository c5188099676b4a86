// The Lab's controls.

import { choices, element, newId, terms } from "./dom.js";
import { EVENTS, KNOBS } from "./lab-words.js";

/** @typedef {(name: string, value: string | null, gesture?: import("./app.js").Gesture) => void} OnTurn */

/** @type {Record<string, number>} */
const SECONDS = { ms: 0.001, m: 60, h: 3600, d: 86400 };

/** Only for placing a slider's thumb. @param {string} value A count, a duration, or a word for no limit. */
function magnitude(value) {
  const number = Number.parseFloat(value);
  return Number.isNaN(number) ? Infinity : number * (SECONDS[value.match(/[a-z]+/)?.[0] ?? ""] ?? 1);
}

/** @param {string} name @param {OnTurn} onTurn */
function choiceKnob(name, onTurn) {
  const { label, about, values, meanings = [] } = KNOBS[name];
  const radios = choices(label, "radio", values.map((value, index) => [value, value, meanings[index]]), ([value]) => onTurn(name, value));
  radios.node.firstChild?.after(element("p", { className: "hint" }, about));
  return { node: radios.node, show: (/** @type {string} */ value) => radios.show([value]) };
}

/** @param {string} name @param {OnTurn} onTurn */
function sliderKnob(name, onTurn) {
  const { label, about, values } = KNOBS[name];
  const slider = element("input", { type: "range", min: "0", max: String(values.length - 1), ariaLabel: label });
  const [shown, hint] = [element("b"), element("p", { className: "hint", id: newId() }, about)];
  slider.setAttribute("aria-describedby", hint.id);
  /** @param {string} value A link may hold one that is not on offer. */
  function show(value) {
    shown.textContent = slider.ariaValueText = value;
    const next = values.findIndex((offered) => magnitude(offered) >= magnitude(value));
    slider.valueAsNumber = next < 0 ? values.length - 1 : next;
  }
  // The notches that one drag passes belong to one gesture.
  let drag = {};
  slider.onpointerdown = slider.onkeydown = () => void (drag = {});
  slider.oninput = () => {
    show(values[slider.valueAsNumber]);
    onTurn(name, values[slider.valueAsNumber], drag);
  };
  return { node: element("fieldset", { className: "knob" }, element("legend", {}, label, shown), hint, slider), show };
}

/** @param {OnTurn} onTurn @param {() => void} onReseed */
export function knobPanels(onTurn, onReseed) {
  const knobs = new Map(Object.entries(KNOBS).map(([name, { meanings }]) => [name, (meanings ? choiceKnob : sliderKnob)(name, onTurn)]));
  const events = choices("Events", "checkbox", EVENTS, (chosen) => onTurn("event", chosen.join(",") || null));
  const size = element("span", { className: "hint" });
  const reseed = element("div", { className: "row" }, element("button", { type: "button", onclick: onReseed }, "New random seed"), size);
  const fixed = element("p", { className: "labelled plain" }, "The mission sets the events, the workers, the queue and the breaker. In free play you do.");

  /** @param {string} title @param {(string | HTMLElement)[]} parts Names of knobs, and other things. */
  function panel(title, ...parts) {
    const nodes = parts.map((part) => (typeof part === "string" ? (knobs.get(part)?.node ?? "") : part));
    return element("section", { className: "panel stack" }, element("h3", {}, title), element("div", { className: "knobs" }, ...nodes));
  }
  const seedHint = element("p", { className: "hint" }, ...terms("The *seed* decides which calls go wrong. Turning a knob replays the same traffic."));
  return {
    nodes: [
      panel("Keys and retries", "key-scope", "retries", "timeout", "backoff", "retention"),
      panel("The world", events.node, "workers", "queue", element("div", { className: "stack" }, reseed, seedHint, fixed)),
      panel("Cures for overload", "jitter", "retry-budget", "shared-breaker"),
    ],
    /** @param {Record<string, string>} values @param {boolean} isMission */
    show(values, isMission) {
      for (const [name, { node, show }] of knobs) {
        show(values[name]);
        node.disabled = isMission && KNOBS[name].isWorld === true;
      }
      events.show(values.event.split("+"));
      events.node.disabled = isMission;
      fixed.hidden = !isMission;
      size.textContent = `${Number(values.actions).toLocaleString("en")} actions, seed ${values.seed}`;
    },
  };
}
