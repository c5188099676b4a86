// What one knob gains and costs: a small bar chart for each figure that it moves.

import { element } from "./dom.js";
import { KNOBS } from "./lab-words.js";

/** @typedef {import("./api.js").Tile} Tile */

/** A figure that changes by less than this share of its size is not worth a chart. */
const LEAST_MOVE = 0.02;

/** @param {Tile[]} column One figure at each value of the knob. */
function moves(column) {
  const values = column.map(({ value }) => value);
  return Math.max(...values) - Math.min(...values) > LEAST_MOVE * Math.max(...values);
}

/** A bar chart that is also a table. @param {Tile[]} column @param {string[]} values @param {string} current */
function chart(column, values, current) {
  const highest = Math.max(...column.map(({ value }) => value));
  const rows = column.map(({ value, text }, index) => {
    const bar = element("span", { className: "bar" });
    bar.style.setProperty("--share", String(value / highest));
    const cells = [element("th", { scope: "row" }, values[index]), element("td", {}, bar), element("td", { className: "numeric" }, text)];
    return element("tr", { ariaCurrent: values[index] === current ? "true" : null }, ...cells);
  });
  return element("table", { className: "chart" }, element("caption", {}, column[0].label), element("tbody", {}, ...rows));
}

/**
 * @param {string} name The knob.
 * @param {{ value: string, tiles: Tile[] }[]} points
 * @param {string} current
 * @param {((setup: Record<string, string>) => void) | undefined} onSetup It is left out where the world is fixed.
 */
export function tradeOff(name, points, current, onSetup) {
  const columns = points[0].tiles.map((_, index) => points.map(({ tiles }) => tiles[index]));
  const values = points.map(({ value }) => value);
  const still = columns.filter((column) => !moves(column)).map(([first]) => first);
  const nodes = [element("div", { className: "charts" }, ...columns.filter(moves).map((column) => chart(column, values, current)))];
  if (still.length > 0) nodes.push(element("p", { className: "hint" }, `Here it hardly moves: ${still.map(({ label }) => label).join("; ")}.`));

  const { need } = KNOBS[name];
  if (need && still.some(({ figure }) => figure === need.figure)) {
    const note = element("div", { className: "labelled plain row apart" }, element("p", {}, need.why));
    if (onSetup) note.append(element("button", { type: "button", onclick: () => onSetup(need.setup) }, "Set that up"));
    nodes.push(note);
  }
  return nodes;
}
