// Draws the lab's figures as tiles and as a chart.

import { element } from "./dom.js";

/** @typedef {import("./api.js").Tile} Tile */

/** @param {Tile} tile */
const asShown = ({ text }) => Number(text.replace(/[^\d.]/g, ""));

/** It is taken between the figures as they are shown, so that a learner can check it. @param {Tile} now @param {Tile | undefined} before */
function difference(now, before) {
  if (!before) return element("p", { className: "change plain" }, "first setting");
  const change = asShown(now) - asShown(before);
  if (change === 0) return element("p", { className: "change plain" }, "no change");
  const size = Math.abs(change).toLocaleString("en", { maximumFractionDigits: 6 });
  const unit = now.text.replace(/[\d.,]/g, "").replace("%", " points");
  const [tone, sign, word] = change < 0 ? ["good", "▼", "better"] : ["bad", "▲", "worse"];
  return element("p", { className: `change ${tone}` }, `${sign} ${size}${unit}, ${word}`);
}

/** @param {Tile} now @param {Tile | undefined} before The same figure under the last setting. */
export function tile(now, before) {
  const made = element("div", { className: "panel tile" }, element("h3", {}, now.label), element("p", { className: "value" }, now.text), difference(now, before));
  made.dataset.figure = now.figure;
  if (now.target) {
    const { met, text } = now.target;
    made.append(element("p", { className: `badge ${met ? "good" : "bad"}` }, `${met ? "Met" : "Missed"}: at most ${text}`));
  }
  return made;
}

/**
 * A bar chart that is also a table: a row for each value of the knob, a column for each figure.
 * @param {{ label: string, trade: string[] }} knob
 * @param {{ value: string, tiles: Tile[] }[]} points
 * @param {string} current
 */
export function chart({ label, trade }, points, current) {
  const columns = trade.map((figure) => points.flatMap(({ tiles }) => tiles.filter((each) => each.figure === figure)));
  const rows = points.map(({ value }, place) => {
    const cells = columns.map((column) => {
      const bar = element("span", { className: "bar" });
      bar.style.setProperty("--share", String(column[place].value / Math.max(...column.map((each) => each.value)) || 0));
      return element("td", {}, bar, column[place].text);
    });
    return element("tr", { ariaCurrent: value === current ? "true" : null }, element("th", { scope: "row" }, value), ...cells);
  });
  const header = [label, ...columns.map(([first]) => first.label)].map((text) => element("th", { scope: "col" }, text));
  return element("table", { className: "chart" }, element("thead", {}, element("tr", {}, ...header)), element("tbody", {}, ...rows));
}
