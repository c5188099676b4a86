// The Explore view: for each strategy, the fewest faults that do each harm.

import { ask, only } from "./api.js";
import { choices, element } from "./dom.js";

const HARMS = [
  ["duplicate", "Duplicate", "more than one ticket"],
  ["false-success", "False success", "success is claimed, and there is no ticket"],
  ["false-failure", "False failure", "failure is claimed, and there is a ticket"],
  ["undone", "Left undone", "no ticket, whatever is claimed"],
];

/** @param {number} number */
const faults = (number) => `${number} ${number === 1 ? "fault" : "faults"}`;

/**
 * @param {import("./api.js").Search} search
 * @param {string[]} harm Its name and its label.
 * @param {number} bound
 */
function result(search, [harm, label], bound) {
  const found = harm === "undone" ? search.undone : search.counterexamples.find(({ verdict }) => verdict === harm);
  if (!found) {
    return element("span", { className: `badge ${search.complete ? "good" : "warning"}` }, search.complete ? `none in ${bound}` : "cut short");
  }
  const state = new URLSearchParams([["strategy", search.strategy], ...found.schedule.map((rule) => ["fault", rule])]);
  const ariaLabel = `${faults(found.faults)}: ${label.toLowerCase()} for ${search.strategy}`;
  return element("a", { className: `badge ${harm === "undone" ? "warning" : "bad"}`, href: `#compare?${state}`, ariaLabel }, faults(found.faults));
}

/**
 * @param {import("./app.js").Page} page
 * @returns {import("./app.js").View}
 */
export function exploreView({ catalog, state, change }) {
  const bound = choices("Faults in one run, at most", "radio", ["1", "2", "3", "4"].map((count) => [count, count]), (faults) => change({ faults }));
  const kinds = choices(
    "Kinds of fault",
    "at-least-one",
    [["network", "Network"], ["crash", "Client crash"], ["expiry", "Crash past the key's expiry"], ["service", "Service"]],
    (chosen) => change({ kinds: chosen.join(",") }),
  );
  const labels = ["Strategy", ...HARMS.map(([, label]) => label), "Schedules tried"];
  const header = labels.map((label, place) => element("th", { scope: "col", className: place === labels.length - 1 ? "numeric" : "" }, label));
  const rows = element("tbody");
  const status = element("p", { className: "hint", role: "status" });

  /** @param {import("./api.js").Search} search @param {number} maxFaults */
  function row(search, maxFaults) {
    const cells = HARMS.map((harm) => element("td", {}, result(search, harm, maxFaults)));
    cells.push(element("td", { className: "numeric" }, search.schedules.toLocaleString("en")));
    cells.forEach((cell, place) => (cell.dataset.label = labels[place + 1]));
    const label = catalog.strategies.find(({ name }) => name === search.strategy)?.label ?? search.strategy;
    return element("tr", {}, element("th", { scope: "row" }, label), ...cells);
  }

  return {
    nodes: [
      element(
        "div",
        {},
        element("h2", {}, "The fewest faults that break each strategy"),
        element("p", { className: "prose" }, "Every schedule of faults is tried, up to the bound. Click a result to watch its shortest counterexample."),
      ),
      element("div", { className: "panel row wide" }, bound.node, kinds.node),
      element("div", { className: "panel scroll" }, element("table", { className: "verdicts" }, element("thead", {}, element("tr", {}, ...header)), rows)),
      status,
      element("p", { className: "hint" }, ...HARMS.flatMap(([, label, meaning]) => [element("b", {}, label), `: ${meaning}. `])),
    ],
    async refresh(signal) {
      bound.show([state.get("faults") ?? "3"]);
      kinds.show((state.get("kinds") ?? "network,crash").split(","));
      rows.replaceChildren();
      status.textContent = "Searching…";
      const answer = await ask("explore", only(state, ["faults", "kinds"]), signal).finally(() => {
        if (!signal.aborted) status.textContent = "";
      });
      rows.replaceChildren(...answer.results.map((search) => row(search, answer.max_faults)));
      status.textContent = `“None” holds within ${faults(answer.max_faults)} of these kinds, in this model. It is no proof about production, and the counts are not probabilities.`;
      return answer.command;
    },
  };
}
