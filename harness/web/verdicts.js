// The two tables of Explore: each harm on one server, and the worst harm on every server.

import { element } from "./dom.js";

/** @typedef {import("./api.js").Search} Search */
/** @typedef {import("./api.js").Catalog} Catalog */

/** The worst come first. */
export const HARMS = [
  ["duplicate", "Duplicate", "more than one ticket"],
  ["false-success", "False success", "success is claimed, and there is no ticket"],
  ["false-failure", "False failure", "failure is claimed, and there is a ticket"],
  ["undone", "Left undone", "no ticket, whatever is claimed"],
];
const UNDONE = HARMS[3];

/** @param {number} number */
export const faults = (number) => `${number} ${number === 1 ? "fault" : "faults"}`;

/** @param {Search} search @param {string[]} harm */
const shortest = (search, [harm]) => (harm === "undone" ? search.undone : search.counterexamples.find(({ verdict }) => verdict === harm));

/**
 * A link to the shortest run that does a harm, or `undefined` if none does.
 * @param {Search} search
 * @param {string[]} harm Its name and its label.
 * @param {(faults: number) => string} wording
 */
function counterexample(search, harm, wording) {
  const found = shortest(search, harm);
  if (!found) return undefined;
  const [[name, label], { strategy, server }] = [harm, search];
  const rules = found.faults === 0 ? [["scenario", "normal"]] : found.schedule.map((rule) => ["fault", rule]);
  const href = `#compare?${new URLSearchParams([["strategy", strategy], ["server", server], ...rules, ["shows", name]])}`;
  const ariaLabel = `${wording(found.faults)}: ${label.toLowerCase()} for ${strategy} on ${server}`;
  const className = `badge ${harm === UNDONE ? "warning" : "bad"}`;
  return element("a", { className, href, ariaLabel, id: `${strategy}-${server}-${name}` }, wording(found.faults));
}

/** @param {Search} search @param {number} bound */
function nothingFound({ complete }, bound) {
  return element("span", { className: `badge ${complete ? "good" : "warning"}` }, complete ? `none in ${bound}` : "cut short");
}

/**
 * @param {string} className
 * @param {Catalog} catalog
 * @param {string[][]} columns For each, a heading and a few words about it.
 * @param {(strategy: string) => HTMLElement[]} cellsOf
 */
function table(className, catalog, columns, cellsOf) {
  /** @param {"col" | "row"} scope @param {string[]} words */
  const heading = (scope, [name, about = ""]) => element("th", { scope }, name, element("small", {}, about));
  const rows = catalog.strategies.flatMap(({ name, label, summary }) => {
    const cells = cellsOf(name);
    if (cells.length === 0) return [];
    cells.forEach((cell, index) => (cell.dataset.label = columns[index][0]));
    return element("tr", {}, heading("row", [label, summary]), ...cells);
  });
  const header = element("tr", {}, ...[["Strategy"], ...columns].map((words) => heading("col", words)));
  return element("table", { className }, element("thead", {}, header), element("tbody", {}, ...rows));
}

/** @param {Catalog} catalog @param {Search[]} searches All on one server. @param {number} bound */
export function harmTable(catalog, searches, bound) {
  return table("verdicts", catalog, [...HARMS.map(([, label]) => [label]), ["Schedules tried"]], (name) =>
    searches.filter(({ strategy }) => strategy === name).flatMap((search) => [
      ...HARMS.map((harm) => element("td", {}, counterexample(search, harm, faults) ?? nothingFound(search, bound))),
      element("td", { className: "schedules" }, search.schedules.toLocaleString("en")),
    ]),
  );
}

/** @param {Catalog} catalog @param {Search[]} searches @param {number} bound */
export function serverGrid(catalog, searches, bound) {
  /** @param {string} harm @param {number} count */
  const inFaults = (harm, count) => `${harm.toLowerCase()}: ${faults(count).replace(" ", "\u00a0")}`;
  /** @param {Search} search */
  function cell(search) {
    const worst = HARMS.find((harm) => harm !== UNDONE && shortest(search, harm));
    if (worst) return element("td", {}, counterexample(search, worst, (count) => inFaults(worst[1], count)) ?? "");
    // A client that never writes breaks nothing, so "none" alone would flatter it.
    return element("td", {}, nothingFound(search, bound), counterexample(search, UNDONE, (count) => inFaults("undone", count)) ?? "");
  }
  const servers = [...new Set(searches.map(({ server }) => server))];
  return table("verdicts grid", catalog, servers.map((name) => [name]), (name) => searches.filter(({ strategy }) => strategy === name).map(cell));
}
