// The Lab's six figures, each with its meaning, its change and its limit.

import { element } from "./dom.js";
import { FIGURES } from "./lab-words.js";

/** @typedef {import("./api.js").Tile} Tile */

/** @param {Tile} tile */
const asShown = ({ text }) => Number(text.replace(/[^\d.]/g, ""));

/** It is taken between the figures as they are shown, so that a learner can check it. @param {Tile} now @param {Tile | undefined} before */
function difference(now, before) {
  if (!before) return element("p", { className: "change plain" });
  const change = asShown(now) - asShown(before);
  if (change === 0) return element("p", { className: "change plain" }, "no change");
  const size = Math.abs(change).toLocaleString("en", { maximumFractionDigits: 6 });
  const unit = now.text.replace(/[\d.,]/g, "").replace("%", " points");
  const [tone, sign, word] = change < 0 ? ["good", "▼", "better"] : ["bad", "▲", "worse"];
  return element("p", { className: `change ${tone}` }, `${sign} `, element("span", {}, `${size}${unit}, `), word);
}

/** A narrow tile has no room for the first word, and its sign stands in. @param {Tile} tile */
function limit({ target }) {
  if (!target) return element("p");
  const [word, rest] = target.other_seeds ? ["Missed ", `on ${target.other_seeds}: `] : [target.met ? "Met: " : "Missed: ", ""];
  return element("p", { className: `limit ${target.met ? "good" : "bad"}` }, element("span", {}, word), `${rest}at most ${target.text}`);
}

/** @param {Tile} now @param {Tile | undefined} before The same figure before the last turn of a knob. */
export function tile(now, before) {
  const made = element("div", { className: "panel tile" }, element("h3", {}, now.label), element("p", { className: "value" }, now.text), difference(now, before));
  made.dataset.figure = now.figure;
  made.style.setProperty("--letters", String(now.text.length));
  made.append(limit(now));
  made.append(element("p", { className: "meaning" }, FIGURES[now.figure]));
  return made;
}

/** The meanings as a list, for a screen on which the tiles have no room for them. @param {Tile[]} tiles */
export function meanings(tiles) {
  return tiles.map(({ label, figure }) => element("p", {}, element("b", {}, `${label}: `), FIGURES[figure]));
}
