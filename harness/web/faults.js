// The editor of a scenario's faults. A rule is the command line's shorthand, such as submit:1:slow=2s.

import { element, select } from "./dom.js";

const CALLS = ["submit", "status", "read"];
/** @type {Record<string, string>} */
const STARTING_OPTIONS = { slow: "2s", "late-request": "2s", "crash-client": "5m", "error-before-commit": "503", "error-after-commit": "500" };

/** @typedef {{ on: string, call: string, fault: string, options: string }} Rule */

/** @param {string} text @returns {Rule} */
function parse(text) {
  const [on, call = "", action = ""] = text.split(":");
  const [fault, ...options] = action.split("=");
  return { on, call, fault, options: options.join("=") };
}

/** @param {Rule} rule */
function spell({ on, call, fault, options }) {
  return `${on}:${call}:${fault}${options && "="}${options}`;
}

/**
 * @param {import("./api.js").FaultKind[]} kinds
 * @param {(rules: string[]) => void} onChange
 */
export function faultEditor(kinds, onChange) {
  /** @type {Rule[]} */
  let rules = [];
  const list = element("div", { className: "row" });
  const report = () => onChange(rules.map(spell));

  /** @param {number} focusOn The row that keeps the focus. */
  function draw(focusOn = -1) {
    const add = element("button", { type: "button", onclick: addRule }, "Add a fault");
    list.replaceChildren(...rules.map(row), add);
    if (focusOn >= 0) (list.children[focusOn]?.querySelector("select") ?? add).focus();
  }

  function addRule() {
    const taken = rules.filter(({ on }) => on === "submit").flatMap(({ call }) => call.split(",").map((number) => Number(number) || 0));
    rules.push({ on: "submit", call: String(Math.max(0, ...taken) + 1), fault: "lose-response", options: "" });
    draw(rules.length - 1);
    report();
  }

  /** @param {Rule} rule @param {number} place */
  function row(rule, place) {
    /** @param {"call" | "options"} part @param {string} ariaLabel */
    const text = (part, ariaLabel) => {
      const input = element("input", { type: "text", className: part, value: rule[part], ariaLabel, title: ariaLabel });
      input.oninput = () => {
        rule[part] = input.value.trim();
        report();
      };
      return input;
    };
    const call = text("call", "Which call: a number, several such as 1,2, or every");
    const options = text("options", "Options");
    const fault = select([], "", (name) => {
      setFault(name);
      report();
    });
    const on = select(CALLS.map((name) => [name, name]), rule.on, (name) => {
      rule.on = name;
      const stillApplies = kinds.some((kind) => kind.name === rule.fault && kind.on.includes(name));
      setFault(stillApplies ? rule.fault : kinds[0].name);
      report();
    });

    /** @param {string} name */
    function setFault(name) {
      if (name !== rule.fault) Object.assign(rule, { fault: name, options: STARTING_OPTIONS[name] ?? "" });
      const possible = kinds.filter((kind) => kind.on.includes(rule.on));
      fault.replaceChildren(...possible.map((kind) => element("option", { value: kind.name, title: kind.summary }, kind.name)));
      fault.value = name;
      const takes = possible.find((kind) => kind.name === name)?.options ?? [];
      Object.assign(options, { value: rule.options, hidden: takes.length === 0, placeholder: `option: ${takes[0]}` });
    }
    setFault(rule.fault);

    const remove = element("button", { type: "button", ariaLabel: "Remove this fault" }, "✕");
    remove.onclick = () => {
      rules.splice(place, 1);
      draw(place);
      report();
    };
    on.ariaLabel = "Kind of call";
    fault.ariaLabel = "Fault";
    return element("div", { className: "row rule", role: "group", ariaLabel: `Rule ${place + 1}` }, on, call, fault, options, remove);
  }

  return {
    node: element("fieldset", {}, element("legend", {}, "Faults: which call, and what happens to it"), list),
    /** @param {string[]} texts */
    show(texts) {
      rules = texts.map(parse);
      draw();
    },
  };
}
