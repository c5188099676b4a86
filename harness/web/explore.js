// The Explore view: for each strategy, the fewest faults that do each harm.

import { ask, only } from "./api.js";
import { choices, element, field, foldout, select, terms } from "./dom.js";
import { HARMS, faults, harmTable, serverGrid } from "./verdicts.js";

const INTRODUCTION =
  "A *schedule* is one way to put faults on a client's calls. Every schedule is tried, up to a number of faults. Click a result to watch the shortest run that does it.";
const QUESTION = ["faults", "kinds", "server", "strategy"];
const KINDS = [
  ["network", "Network", "A request or a reply is lost, late, doubled, or replaced by an error."],
  ["crash", "Client crash", "The client dies, and starts again after 5 minutes."],
  ["expiry", "Long crash", "It starts again after 25 hours, when its key has expired."],
  ["service", "Wrong answers", "The service refuses, loses a write or its keys, or reads stale data."],
  ["server", "Server trouble", "The server dies or fails around its write, or two copies race."],
];

/** @param {string} title @param {string[][]} entries Each a term and its meaning. */
function glossary(title, entries) {
  const lines = entries.map(([term, meaning]) => element("p", {}, element("b", {}, term), `: ${meaning}.`));
  return element("section", { className: "hint" }, element("h3", {}, title), ...lines);
}

/**
 * @param {import("./app.js").Page} page
 * @returns {import("./app.js").View}
 */
export function exploreView({ catalog, state, change }) {
  // As on the command line, a link that names a server brings its faults in, since only they tell some designs apart.
  const chosenKinds = () => state.get("kinds") ?? (state.has("server") ? "network,crash,server" : "network,crash");
  /** A control changes nothing but its own setting, so this one holds the kinds as they are. @param {string} name */
  const pickServer = (name) => change({ server: name === catalog.servers[0].name ? null : name, kinds: chosenKinds() });
  const layout = choices("Show", "radio", [["one", "Each harm, on one server"], ["all", "Strategies against servers"]], ([chosen]) =>
    pickServer(chosen === "all" ? "all" : catalog.servers[0].name),
  );
  const server = select(catalog.servers.map(({ name }) => [name, name]), "", pickServer);
  const serverField = field("Server", server);
  const bound = choices("Faults in one run, at most", "radio", ["1", "2", "3", "4"].map((count) => [count, count]), (faults) => change({ faults }));
  const kinds = choices("Kinds of fault", "at-least-one", KINDS, (chosen) => change({ kinds: chosen.join(",") }));
  kinds.node.className = "kinds";
  const setup = foldout("", bound.node, kinds.node);
  // On a small screen the results come first.
  setup.open = matchMedia("(min-width: 60rem) and (min-height: 50rem)").matches;
  const addTrouble = element("button", { type: "button" }, "Add server trouble");
  addTrouble.onclick = () => {
    setup.querySelector("summary")?.focus();
    change({ kinds: `${chosenKinds()},server` });
  };
  const offer = element("p", { className: "row hint" }, "Some servers differ only when they die or fail, and no such fault is tried here.", addTrouble);

  const results = element("div", { className: "panel scroll" });
  const status = element("p", { className: "hint", role: "status" });
  const glossaries = element("div", { className: "glossaries" });
  /** @type {{ query: string, command: string } | undefined} What the table shows. Coming back to it needs no new search. */
  let shown;

  /** @param {import("./api.js").Answers["explore"]} answer */
  function draw({ results: searches, max_faults: most, menu }) {
    const servers = catalog.servers.filter(({ name }) => searches.some(({ server }) => server === name));
    if (servers.length === 1) server.value = servers[0].name;
    results.replaceChildren((servers.length > 1 ? serverGrid : harmTable)(catalog, searches, most));
    const cells = servers.length > 1 ? "Each cell is the worst harm, and the fewest faults that do it. A pair without one may still leave the ticket undone. " : "";
    status.textContent = `${cells}“None in ${most}” means that no ${faults(most)} of these kinds did it, in this model. It is no proof about production, and the counts are not probabilities.`;
    glossaries.replaceChildren(
      glossary("The harms", HARMS.map(([, label, meaning]) => [label, meaning])),
      glossary(servers.length > 1 ? "The servers" : "The server", servers.map(({ name, summary }) => [name, summary])),
      glossary("The faults that were tried", menu.map(({ fault, text }) => [fault, text])),
    );
  }

  return {
    nodes: [
      element("div", { className: "introduction" }, element("h2", {}, "The fewest faults that break each strategy"), element("p", {}, ...terms(INTRODUCTION))),
      element("div", { className: "panel stack controls" }, element("div", { className: "row wide" }, layout.node, serverField), setup, offer),
      status,
      results,
      glossaries,
    ],
    names: QUESTION,
    async refresh(signal) {
      const isGrid = /^all$|,/i.test(state.get("server") ?? "");
      layout.show([isGrid ? "all" : "one"]);
      serverField.hidden = isGrid;
      server.value = state.get("server") ?? catalog.servers[0].name;
      const chosen = chosenKinds().split(",");
      offer.hidden = !state.has("server") || chosen.some((kind) => ["server", "all"].includes(kind));
      const most = state.get("faults") ?? "3";
      bound.show([most]);
      kinds.show(chosen);
      const labels = chosen.map((kind) => KINDS.find(([name]) => name === kind)?.[1].toLowerCase() ?? kind);
      setup.firstElementChild?.replaceChildren(`Faults, up to ${most}: ${labels.join(", ")}`);

      const query = only(state, QUESTION);
      if (shown?.query === String(query)) return shown.command;
      shown = undefined;
      results.replaceChildren(element("p", { className: "hint" }, "Searching…"));
      status.replaceChildren();
      glossaries.replaceChildren();
      const answer = await ask("explore", query, signal).finally(() => signal.aborted || results.replaceChildren());
      draw(answer);
      shown = { query: String(query), command: answer.command };
      return answer.command;
    },
  };
}
