// The Compare view: one scenario, and a card for each strategy.

import { isQuiz, toAddress } from "./address.js";
import { ask, only } from "./api.js";
import { choices, element, field, foldout, select } from "./dom.js";
import { faultEditor } from "./faults.js";
import { addEntry } from "./places.js";
import { createPlayer } from "./player.js";
import { scenarioPicker } from "./scenario-picker.js";

const MAIN_STRATEGIES = "blind,idempotent,agentic";
const QUESTION = ["scenario", "fault", "from", "strategy", "server", "view", "shows"];
/** None of them holds once the run is another one. */
const STALE = { step: null, shows: null, at: null };

/** The lesson comes after the cards, and they are tall. @param {Element} result */
function linkToLesson(result) {
  const lesson = [...result.querySelectorAll(".cards ~ .ending .labelled")].find((text) => text.textContent?.startsWith("Lesson"));
  if (!lesson) return;
  lesson.id = "part-lesson";
  result.querySelector(".prose")?.append(" ", element("a", { href: "#part-lesson", className: "to-lesson" }, "The lesson ↓"));
}

/** The address is the page's state, so a link to a card needs all of that state to work in a new tab. @param {Element} result @param {URLSearchParams} state */
function completeLinks(result, state) {
  for (const link of result.querySelectorAll("a")) {
    if (!link.hash.startsWith("#part-") || link.download) continue;
    link.dataset.at = link.hash.slice(1);
    link.href = toAddress("compare", new URLSearchParams([...only(state, QUESTION), ["at", link.dataset.at]]));
  }
}

/** The focus goes along, so that Tab and the player's keys go on from there. @param {string | null | undefined} id @param {ScrollBehavior} behavior */
function jumpTo(id, behavior) {
  const part = id?.startsWith("part-") ? document.getElementById(id) : null;
  if (!part) return;
  part.tabIndex = -1;
  part.focus({ preventScroll: true });
  part.scrollIntoView({ behavior });
}

/**
 * @param {import("./app.js").Page} page
 * @returns {import("./app.js").View}
 */
export function compareView({ catalog, state, record, change }) {
  const isOwn = () => state.has("fault") || state.has("from");
  const scenarioName = () => (isOwn() ? "" : (state.get("scenario") ?? "response-lost"));
  const rules = () => catalog.scenarios.find(({ name }) => name === scenarioName())?.faults ?? state.getAll("fault");

  /** While this holds, the editor has what the visitor typed, and is left alone. */
  let isEdited = false;
  /** @type {import("./app.js").Changes} The strategies, the servers and the client's conduct that the scenario brings. An edit of its faults keeps them. */
  let brought = {};
  const editor = faultEditor(catalog.faults, (fault, gesture) => {
    isEdited = true;
    change({ scenario: fault.length || brought.from ? null : "normal", fault, ...brought, ...STALE }, gesture);
  });
  function loadEditor() {
    isEdited = false;
    editor.show(isQuiz(state) ? [] : rules());
  }

  /** @type {import("./app.js").Changes | undefined} The strategies and the server that the last change of scenario has put aside. */
  let putAside;
  const bringBack = element("button", { type: "button" }, "Use mine again");
  const offer = element("p", { className: "row hint" }, "This scenario has brought its own strategies and server.", bringBack);
  bringBack.onclick = () => {
    const mine = putAside;
    putAside = undefined;
    picker.node.focus();
    change({ ...mine, ...STALE });
  };
  // A scenario's lesson is about its own strategies and servers, so it always opens with them.
  const picker = scenarioPicker(catalog.scenarios, (scenario) => {
    if (state.has("strategy") || state.has("server")) putAside = { strategy: state.get("strategy"), server: state.get("server") };
    change({ scenario, fault: null, from: null, strategy: null, server: null, ...STALE });
    loadEditor();
  });

  /** @param {boolean} isOn */
  function setQuiz(isOn) {
    change({ view: isOn ? "client" : null, step: null, at: null });
    loadEditor();
  }
  const clientOnly = element("input", { type: "checkbox", role: "switch" });
  clientOnly.onchange = () => setQuiz(clientOnly.checked);
  const showAnswer = element("button", { type: "button" }, "Show the answer");
  showAnswer.onclick = () => {
    clientOnly.focus();
    setQuiz(false);
  };
  const strategies = choices("Strategies", "at-least-one", [...catalog.strategies, ...catalog.examples].map(({ name, label }) => [name, label]), (chosen) =>
    change({ strategy: chosen.join(","), ...STALE }),
  );
  const designs = catalog.servers.map(({ name, summary }) => [name, `${name}: ${summary}`]);
  const servers = select([["", "As the scenario has it"], ...designs, ["all", "All of them"], ["", ""]], "", (server) => change({ server: server || null, ...STALE }));
  const download = element("a", { className: "button" }, "Download scenario");
  const files = catalog.examples.map(({ file, text }) => element("a", { className: "button", download: file, href: `data:application/toml,${encodeURIComponent(text)}` }, `Download ${file}`));
  const addLayers = element("button", { type: "button" }, "Show three layers");
  const layersOffer = element("p", { className: "row hint" }, "What if the agent, its tool and the SDK each retry?", addLayers);
  addLayers.onclick = () => {
    picker.node.focus();
    change({ strategy: "idempotent,three-layers", ...STALE });
  };
  const setup = foldout("", editor.node, strategies.node, element("div", { className: "row wide apart" }, field("Server: what it does with a key", servers), element("div", { className: "row" }, ...files, download)));

  const result = element("div", { className: "result stack" });
  /** Whether `result` tells what really happened. */
  let isTelling = false;
  // In this tab a jump to a card needs no new run. Back undoes it all the same.
  result.onclick = (event) => {
    const link = /** @type {Element} */ (event.target).closest("a");
    if (!link?.dataset.at || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    addEntry(location.hash);
    jumpTo(link.dataset.at, "auto");
  };
  const player = createPlayer(
    () => result,
    (step) => record({ step: step === Infinity ? null : String(step) }),
  );

  /** @param {string} scenario @param {string[]} strategyNames @param {string} server */
  function showControls(scenario, strategyNames, server) {
    const isHidden = isQuiz(state);
    picker.show(state.has("shows") ? "" : scenario, state.has("shows") ? "A counterexample from Explore" : "Your own faults", isHidden);
    setup.firstElementChild?.replaceChildren(isHidden ? "Strategies and server" : "Faults, strategies and server");
    clientOnly.checked = editor.node.hidden = download.hidden = isHidden;
    showAnswer.hidden = !isHidden;
    offer.hidden = !putAside || state.has("strategy") || state.has("server");
    layersOffer.hidden = isHidden || scenario !== "outage" || strategyNames.includes("three-layers");
    strategies.show(strategyNames);
    catalog.examples.forEach(({ name }, index) => (files[index].hidden = !strategyNames.includes(name)));
    // The last option stands for a list of servers, which only a link or an edited scenario has.
    Object.assign(servers.options[servers.length - 1], { value: server, text: server.replaceAll(",", ", "), hidden: !server.includes(",") });
    servers.value = server;
  }

  const toolbar = element("div", { className: "row toolbar" }, field("Scenario", picker.node), element("label", { className: "chip" }, clientOnly, "Only what the client sees"), showAnswer);
  return {
    nodes: [element("div", { className: "panel stack controls" }, toolbar, offer, layersOffer, setup), player.bar, result],
    names: [...QUESTION, "step", "at"],
    enter() {
      putAside = undefined;
      loadEditor();
    },
    reveal() {
      result.querySelector(".diagram .current")?.scrollIntoView({ block: "nearest", behavior: "instant" });
      jumpTo(state.get("at"), "instant");
    },
    async refresh(signal) {
      showControls(scenarioName(), (state.get("strategy") ?? MAIN_STRATEGIES).split(","), state.get("server") ?? "");
      for (const attribute of ["href", "download"]) download.removeAttribute(attribute);
      player.pause();
      if (isQuiz(state) && isTelling) result.replaceChildren();
      const answer = await ask("compare", only(state, QUESTION), signal);
      isTelling = !isQuiz(state);
      // A link may spell things in any way that the command line takes. The controls need the engine's way.
      const [{ name, results }] = answer.scenarios;
      const [strategy, ran] = [new Set(results.map(({ strategy }) => strategy)), new Set(results.map(({ server }) => server))];
      const server = ran.size === catalog.servers.length ? "all" : [...ran].join(",");
      showControls(isOwn() ? "" : name, [...strategy], state.has("server") ? server : "");
      const names = [...strategy].join(",");
      const from = answer.conduct.length > 0 ? (state.get("from") ?? name) : null;
      brought = { from, strategy: names === MAIN_STRATEGIES ? null : names, server: server === catalog.servers[0].name ? null : server };
      if (isTelling && !isEdited && String(answer.faults) !== String(rules())) editor.show(answer.faults);
      editor.showKept(isTelling ? answer.conduct : []);
      // The engine draws the cards, for this page and for HTML reports, and escapes all text in them.
      result.innerHTML = answer.html;
      linkToLesson(result);
      completeLinks(result, state);
      if (isTelling) Object.assign(download, { href: `data:application/toml,${encodeURIComponent(answer.file)}`, download: `${name}.toml` });
      const start = Number.parseInt(state.get("step") ?? "");
      player.show(start >= 0 ? start : Infinity);
      return isTelling ? answer.command : "";
    },
  };
}
