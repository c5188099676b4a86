// The editor of a scenario's faults. A rule is the command line's shorthand, such as submit:1:slow=2s.

import { ask } from "./api.js";
import { element, newId, select } from "./dom.js";

const CALLS = ["submit", "status", "read"];
/** @type {Record<string, string>} */
const STARTING_OPTIONS = { slow: "2s", "late-request": "2s", "crash-client": "5m", "error-before-commit": "503", "error-after-commit": "500" };
/** @type {Record<string, string>} For each option, a way to write it. */
const EXAMPLES = { silent: "silent", overlap: "overlap", delay: "2s", status: "503", at: "before-write" };
/** @type {Record<string, string>} What the options do that are off until they are typed. */
const OFFERS = { silent: " With “silent”, the connection stays open until the timeout.", overlap: " With “overlap”, the copies race." };

/** @typedef {{ on: string, call: string, fault: string, options: string }} Rule */
/** @typedef {import("./app.js").Gesture} Gesture */
/** @typedef {{ rule: Rule, node: HTMLElement, check: () => Promise<string | undefined> }} Row */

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
 * The controls of one rule, and a line that says what it does or what is wrong with it.
 * @param {Rule} rule They change it in place.
 * @param {import("./api.js").FaultKind[]} kinds
 * @param {(gesture?: Gesture) => void} onEdit
 * @param {() => void} onRemove
 * @returns {Row}
 */
function ruleRow(rule, kinds, onEdit, onRemove) {
  const words = element("p", { className: "hint", id: newId(), role: "status" });
  /** @type {{ input: HTMLInputElement, hint: string } | undefined} The field that is being typed in. It is not blamed until it is left. */
  let typing;
  let example = "";
  /** @type {string | undefined} The rule as it was when the engine last took it. It holds while a field is half typed. */
  let inForce;

  /** @param {"call" | "options"} part @param {string} ariaLabel */
  function textField(part, ariaLabel) {
    const input = element("input", { type: "text", className: part, value: rule[part], ariaLabel, title: ariaLabel, spellcheck: false, autocapitalize: "off" });
    input.setAttribute("aria-describedby", words.id);
    input.oninput = () => {
      rule[part] = input.value.trim();
      typing ??= { input, hint: `Not applied yet. Write it as in ${part === "call" ? "1, or 1,2, or every" : example}.` };
      onEdit(typing);
    };
    input.onchange = input.onblur = () => {
      if (!typing) return;
      const gesture = typing;
      typing = undefined;
      // A field also loses the focus when its row is taken away.
      queueMicrotask(() => input.isConnected && onEdit(gesture));
    };
    return input;
  }

  const call = textField("call", "Which call: a number, several such as 1,2, or every");
  const options = textField("options", "Options");
  const fault = select([], "", (name) => {
    setFault(name);
    onEdit();
  });
  const on = select(CALLS.map((name) => [name, name]), rule.on, (name) => {
    rule.on = name;
    const stillApplies = kinds.some((kind) => kind.name === rule.fault && kind.on.includes(name));
    setFault(stillApplies ? rule.fault : kinds[0].name);
    onEdit();
  });

  /** @param {string} name */
  function setFault(name) {
    if (name !== rule.fault) Object.assign(rule, { fault: name, options: STARTING_OPTIONS[name] ?? "" });
    const possible = kinds.filter((kind) => kind.on.includes(rule.on));
    fault.replaceChildren(...possible.map((kind) => element("option", { value: kind.name, title: kind.summary }, kind.name)));
    fault.value = name;
    const takes = possible.find((kind) => kind.name === name)?.options ?? [];
    example = EXAMPLES[takes[0]] ?? "";
    Object.assign(options, { value: rule.options, hidden: takes.length === 0 && !rule.options, placeholder: `optional: ${example}` });
  }

  /** @returns {Promise<string | undefined>} The rule that this row stands for, or nothing if it is left out. */
  async function check() {
    const asked = spell(rule);
    const { text, bad_field } = await ask("fault", new URLSearchParams(rule));
    if (asked !== spell(rule)) return inForce;
    const bad = bad_field && { fault, call, options }[bad_field];
    const blamed = bad === typing?.input ? null : bad;
    for (const control of [fault, call, options]) control.ariaInvalid = control === blamed ? "true" : null;
    words.className = blamed ? "problem bad" : "hint";
    const offer = rule.options ? "" : (OFFERS[example] ?? "");
    if (blamed) [words.textContent, inForce] = [`Left out of the run: ${text}`, undefined];
    else if (bad) words.textContent = typing?.hint ?? "";
    else [words.textContent, inForce] = [text + offer, asked];
    return inForce;
  }

  setFault(rule.fault);
  on.ariaLabel = "Kind of call";
  fault.ariaLabel = "Fault";
  const remove = element("button", { type: "button", ariaLabel: "Remove this fault", onclick: onRemove }, "✕");
  return { rule, check, node: element("div", { className: "row rule", role: "group", ariaLabel: "Rule" }, on, call, fault, options, remove, words) };
}

/**
 * @param {import("./api.js").FaultKind[]} kinds
 * @param {(rules: string[], gesture?: Gesture) => void} onChange It hears of the rules that the engine takes, when they have changed.
 */
export function faultEditor(kinds, onChange) {
  /** @type {Row[]} */
  let rows = [];
  const list = element("div", { className: "stack rules" });
  const add = element("button", { type: "button", onclick: addRule }, "Add a fault");
  const kept = element("p", { className: "hint kept" });
  const node = element("fieldset", {}, element("legend", {}, "Faults: which call, and what happens to it"), kept, list, add);
  let checks = 0;
  /** The rules that the view has. */
  let reported = "";

  /** @returns {Promise<string[] | undefined>} The rules that are right. Nothing if one has been edited since. */
  async function checkAll() {
    const mine = ++checks;
    node.ariaBusy = "true";
    // If the engine cannot be reached, the rules go on to the view, which says so.
    const rules = await Promise.all(rows.map((row) => row.check().catch(() => spell(row.rule))));
    if (mine !== checks) return undefined;
    node.ariaBusy = "false";
    return node.isConnected ? rules.filter((rule) => rule !== undefined) : undefined;
  }

  /** @param {Gesture} [gesture] */
  async function report(gesture) {
    const rules = await checkAll();
    if (!rules || rules.join(" ") === reported) return;
    reported = rules.join(" ");
    onChange(rules, gesture);
  }

  /** @param {Rule} rule */
  function append(rule) {
    const row = ruleRow(rule, kinds, report, () => {
      rows = rows.filter((other) => other !== row);
      (row.node.nextElementSibling?.querySelector("select") ?? add).focus();
      row.node.remove();
      report();
    });
    rows.push(row);
    return list.appendChild(row.node);
  }

  function addRule() {
    const taken = rows.filter(({ rule }) => rule.on === "submit").flatMap(({ rule }) => rule.call.split(",").map((number) => Number(number) || 0));
    append({ on: "submit", call: String(Math.max(0, ...taken) + 1), fault: "lose-response", options: "" }).querySelector("select")?.focus();
    report();
  }

  return {
    node,
    /** @param {string[]} conduct What the scenario does besides its faults. */
    showKept(conduct) {
      kept.textContent = conduct.length > 0 ? `Whatever the faults, the client runs with ${conduct.join(" and ")}.` : "";
    },
    /** @param {string[]} texts */
    show(texts) {
      rows = [];
      kept.textContent = "";
      reported = texts.join(" ");
      list.replaceChildren();
      texts.map(parse).forEach(append);
      checkAll();
    },
  };
}
