// Load over time, as two line charts: the calls against the successes, and the queue.

import { element } from "./dom.js";

/** @typedef {import("./api.js").Moment} Moment */
/** @typedef {import("./api.js").LabAnswer["results"][number]} LoadResult */
/** @typedef {[field: "calls" | "succeeded" | "waiting", label: string]} Series */

/** What follows a burst is the point of it, even if no action arrives later. */
const SECONDS_AFTER_BURST = 10;

/** @param {string} tag @param {Record<string, string | number>} attributes */
function shape(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  return made;
}

/** Round numbers from 0, about five steps up to `most`. The last may lie beyond it. @param {number} most */
function ticks(most) {
  const rough = Math.max(1, most / 5);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  return Array.from({ length: Math.max(1, Math.ceil(most / step)) + 1 }, (_, index) => index * step);
}

/** Labels are HTML, so that they keep their size when the drawing stretches. @param {string} className @param {string} text @param {number} share */
function label(className, text, share) {
  const made = element("span", { className }, text);
  made.style.setProperty("--at", `${100 * share}%`);
  return made;
}

/** @param {Moment[]} moments @param {Series[]} series @param {import("./api.js").Load} load */
function lineChart(moments, series, { stall_seconds: stall, burst_second: burst }) {
  const end = Math.max(1, moments.at(-1)?.second ?? 0);
  const peaks = series.map(([field]) => Math.max(0, ...moments.map((moment) => moment[field])));
  const levels = ticks(Math.max(...peaks));
  const top = Math.max(...levels);
  const summary = series.map(([, name], index) => `${name}: at most ${Math.round(peaks[index])}`).join(". ");
  const drawing = shape("svg", { viewBox: `0 0 ${end} ${top}`, preserveAspectRatio: "none", role: "img", "aria-label": summary });
  const plot = element("div", { className: "plot" }, drawing);

  if (stall && stall[0] < end) {
    drawing.append(shape("rect", { class: "stall", x: stall[0], width: Math.min(stall[1], end) - stall[0], height: top }));
    plot.append(label("mark", burst === null ? "stall" : "stall and burst", stall[0] / end));
  } else if (burst !== null && burst < end) {
    plot.append(label("mark", "burst", burst / end));
  }
  for (const level of levels) {
    drawing.append(shape("path", { class: "level", d: `M0 ${top - level}H${end}` }));
    plot.append(label("height", level.toLocaleString("en"), level / top));
  }
  plot.append(...ticks(end).filter((second) => second <= end).map((second) => label("time", `${second}s`, second / end)));
  for (const [field] of series) {
    drawing.append(shape("polyline", { class: field, points: moments.map((moment) => `${moment.second},${top - moment[field]}`).join(" ") }));
  }
  const legend = series.map(([field, name]) => element("span", { className: field }, name));
  return element("figure", {}, element("figcaption", {}, ...legend), plot);
}

/** Once the arrivals have stopped, any service looks calm. @param {import("./api.js").Load} load @param {Moment[]} timeline */
function whileArriving(load, timeline) {
  const end = Math.max(2, load.last_arrival_second, load.burst_second === null ? 0 : load.burst_second + SECONDS_AFTER_BURST);
  return timeline.filter(({ second }) => second < end);
}

/** The verdict and the queue, small enough to stay in sight on a phone. @param {import("./api.js").Load} load @param {LoadResult} result */
export function loadStrip(load, { recovered, timeline = [] }) {
  const moments = whileArriving(load, timeline);
  const [end, longest] = [Math.max(1, moments.at(-1)?.second ?? 0), Math.max(0, ...moments.map(({ waiting }) => waiting))];
  const top = Math.max(1, longest);
  const drawing = shape("svg", { viewBox: `0 0 ${end} ${top}`, preserveAspectRatio: "none" });
  drawing.append(shape("polyline", { points: moments.map(({ second, waiting }) => `${second},${top - waiting}`).join(" ") }));
  const words = element("p", {}, element("b", {}, load.verdict), `Queue, up to ${longest.toLocaleString("en")}`);
  return [element("div", { className: `labelled ${recovered ? "good" : "bad"}` }, words, drawing)];
}

/** @param {import("./api.js").Load} load @param {LoadResult} result */
export function timeline(load, { recovered, longest_queue: longest = 0, timeline = [] }) {
  const moments = whileArriving(load, timeline);
  const rates = lineChart(moments, [["calls", "Calls a second"], ["succeeded", "Successes a second"]], load);
  return [
    element("div", { className: "timeline" }, rates, lineChart(moments, [["waiting", "Writes in the queue, at each full second"]], load)),
    element("p", { className: `labelled ${recovered ? "good" : "bad"}` }, element("b", {}, `${load.verdict}: `), load.text),
    element("p", { className: "hint" }, `The queue has to drain, and 9 in 10 of the last actions succeed, whatever was lost before. The longest queue held ${longest.toLocaleString("en")} writes.`),
  ];
}
