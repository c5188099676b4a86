// The Compare view: one scenario, and a card for each strategy.

import { ask, only } from "./api.js";
import { choices, element, field, select } from "./dom.js";
import { faultEditor } from "./faults.js";
import { addPlayer } from "./player.js";

const MAIN_STRATEGIES = "blind,idempotent,agentic";

/**
 * @param {import("./app.js").Page} page
 * @returns {import("./app.js").View}
 */
export function compareView({ catalog, state, record, change }) {
  const scenarioName = () => (state.has("fault") ? "" : (state.get("scenario") ?? "response-lost"));
  const rules = () => catalog.scenarios.find(({ name }) => name === scenarioName())?.faults ?? state.getAll("fault");

  let isEdited = false;
  const editor = faultEditor(catalog.faults, (fault) => {
    isEdited = true;
    change({ scenario: fault.length ? null : "normal", fault, step: null });
  });
  editor.show(rules());
  const picker = select([["", "Your own faults"], ...catalog.scenarios.map(({ name, title }) => /** @type {[string, string]} */ ([name, title]))], "", (scenario) => {
    change({ scenario, fault: null, step: null });
    editor.show(rules());
  });
  picker.options[0].disabled = true;
  const strategies = choices("Strategies", "at-least-one", catalog.strategies.map(({ name }) => [name, name]), (chosen) =>
    change({ strategy: chosen.join(","), step: null }),
  );
  const download = element("a", { className: "button" }, "Download scenario");
  const result = element("div", { className: "result" });

  return {
    nodes: [
      element(
        "div",
        { className: "panel stack" },
        element("div", { className: "row wide" }, field("Scenario", picker), editor.node),
        element("div", { className: "row wide apart" }, strategies.node, download),
      ),
      result,
    ],
    async refresh(signal) {
      picker.value = scenarioName();
      strategies.show((state.get("strategy") ?? MAIN_STRATEGIES).split(","));
      download.removeAttribute("href");
      const answer = await ask("compare", only(state, ["scenario", "fault", "strategy"]), signal);
      // A link may spell things in any way that the command line takes. The controls need the engine's way.
      const [{ name, results }] = answer.scenarios;
      picker.value = state.has("fault") ? "" : name;
      strategies.show(results.map(({ strategy }) => strategy));
      if (!isEdited && String(answer.faults) !== String(rules())) editor.show(answer.faults);
      // The engine draws the cards, for this page and for HTML reports, and escapes all text in them.
      result.innerHTML = answer.html;
      download.href = `data:application/toml,${encodeURIComponent(answer.file)}`;
      download.download = `${name}.toml`;
      const start = Number.parseInt(state.get("step") ?? "");
      for (const cards of result.querySelectorAll(".cards")) {
        addPlayer(cards, start >= 0 ? start : Infinity, (step) => record({ step: step === Infinity ? null : String(step) }));
      }
      return answer.command;
    },
  };
}
