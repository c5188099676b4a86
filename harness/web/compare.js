// The Compare view: one scenario, and a card for each strategy.

import { ask, only } from "./api.js";
import { byId, choices, element, field, foldout, select } from "./dom.js";
import { faultEditor } from "./faults.js";
import { addEntry } from "./places.js";
import { createPlayer } from "./player.js";

const MAIN_STRATEGIES = "blind,idempotent,agentic";
/** Neither holds once the run is another one. */
const STALE = { step: null, shows: null };

/** The lesson comes after the cards, and they are tall. @param {Element} result */
function linkToLesson(result) {
  const lesson = [...result.querySelectorAll(".cards ~ .ending .labelled")].find((text) => text.textContent?.startsWith("Lesson"));
  if (!lesson) return;
  lesson.id = "part-lesson";
  result.querySelector(".prose")?.append(" ", element("a", { href: "#part-lesson", className: "to-lesson" }, "The lesson ↓"));
}

/**
 * @param {import("./app.js").Page} page
 * @returns {import("./app.js").View}
 */
export function compareView({ catalog, state, record, change }) {
  const scenarioName = () => (state.has("fault") ? "" : (state.get("scenario") ?? "response-lost"));
  const rules = () => catalog.scenarios.find(({ name }) => name === scenarioName())?.faults ?? state.getAll("fault");

  /** While this holds, the editor has what the visitor typed, and is left alone. */
  let isEdited = false;
  /** @type {import("./app.js").Changes} The strategies and servers that the scenario brings. An edit of its faults keeps them. */
  let brought = {};
  const editor = faultEditor(catalog.faults, (fault, gesture) => {
    isEdited = true;
    change({ scenario: fault.length ? null : "normal", fault, ...brought, ...STALE }, gesture);
  });
  function loadEditor() {
    isEdited = false;
    editor.show(rules());
  }

  const picker = select([["", ""], ...catalog.scenarios.map(({ name, title }) => [name, title])], "", (scenario) => {
    // What came with a counterexample, or with a scenario that has been edited, was not the visitor's choice.
    const unchosen = state.has("fault") || state.has("shows") ? { strategy: null, server: null } : undefined;
    change({ scenario, fault: null, ...unchosen, ...STALE });
    loadEditor();
  });
  picker.options[0].disabled = true;
  const clientOnly = element("input", { type: "checkbox", role: "switch" });
  clientOnly.onchange = () => change({ view: clientOnly.checked ? "client" : null, step: null });
  const strategies = choices("Strategies", "at-least-one", catalog.strategies.map(({ name, label }) => [name, label]), (chosen) =>
    change({ strategy: chosen.join(","), ...STALE }),
  );
  const designs = catalog.servers.map(({ name, summary }) => [name, `${name}: ${summary}`]);
  const servers = select([["", "As the scenario has it"], ...designs, ["all", "All of them"], ["", ""]], "", (server) => change({ server: server || null, ...STALE }));
  const download = element("a", { className: "button" }, "Download scenario");
  const setup = foldout(
    "Faults, strategies and server",
    editor.node,
    strategies.node,
    element("div", { className: "row wide apart" }, field("Server: what it does with a key", servers), download),
  );

  const result = element("div", { className: "result stack" });
  // The address is the page's state, so a link to a card must not go into it. Back undoes the jump all the same.
  result.onclick = (event) => {
    const link = /** @type {Element} */ (event.target).closest("a[href^='#part-']");
    if (!link) return;
    event.preventDefault();
    addEntry(location.hash);
    byId(link.getAttribute("href")?.slice(1) ?? "").scrollIntoView();
  };
  const player = createPlayer(
    () => result,
    (step) => record({ step: step === Infinity ? null : String(step) }),
  );

  /** @param {string} scenario @param {string[]} strategyNames @param {string} server */
  function showControls(scenario, strategyNames, server) {
    picker.options[0].text = state.has("shows") ? "A counterexample from Explore" : "Your own faults";
    picker.value = state.has("shows") ? "" : scenario;
    strategies.show(strategyNames);
    // The last option stands for a list of servers, which only a link or an edited scenario has.
    Object.assign(servers.options[servers.length - 1], { value: server, text: server.replaceAll(",", ", "), hidden: !server.includes(",") });
    servers.value = server;
    clientOnly.checked = state.get("view") === "client";
  }

  const toolbar = element("div", { className: "row toolbar" }, field("Scenario", picker), element("label", { className: "chip" }, clientOnly, "Only what the client sees"));
  return {
    nodes: [element("div", { className: "panel stack controls" }, toolbar, setup), player.bar, result],
    enter: loadEditor,
    reveal: () => result.querySelector(".diagram .current")?.scrollIntoView({ block: "nearest", behavior: "instant" }),
    async refresh(signal) {
      showControls(scenarioName(), (state.get("strategy") ?? MAIN_STRATEGIES).split(","), state.get("server") ?? "");
      download.removeAttribute("href");
      player.pause();
      const answer = await ask("compare", only(state, ["scenario", "fault", "strategy", "server", "view", "shows"]), signal).catch((error) => {
        if (!signal.aborted && state.has("fault")) setup.open = true;
        throw error;
      });
      // A link may spell things in any way that the command line takes. The controls need the engine's way.
      const [{ name, results }] = answer.scenarios;
      const [strategy, ran] = [new Set(results.map(({ strategy }) => strategy)), new Set(results.map(({ server }) => server))];
      const server = ran.size === catalog.servers.length ? "all" : [...ran].join(",");
      showControls(state.has("fault") ? "" : name, [...strategy], state.has("server") ? server : "");
      const names = [...strategy].join(",");
      brought = { strategy: names === MAIN_STRATEGIES ? null : names, server: server === catalog.servers[0].name ? null : server };
      if (!isEdited && String(answer.faults) !== String(rules())) editor.show(answer.faults);
      // The engine draws the cards, for this page and for HTML reports, and escapes all text in them.
      result.innerHTML = answer.html;
      linkToLesson(result);
      download.href = `data:application/toml,${encodeURIComponent(answer.file)}`;
      download.download = `${name}.toml`;
      const start = Number.parseInt(state.get("step") ?? "");
      player.show(start >= 0 ? start : Infinity);
      return answer.command;
    },
  };
}
