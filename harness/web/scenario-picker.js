// The list of scenarios. In a quiz they have numbers in place of their titles.

import { digest } from "./address.js";
import { element } from "./dom.js";

/**
 * @param {import("./api.js").Catalog["scenarios"]} scenarios
 * @param {(name: string) => void} onPick
 */
export function scenarioPicker(scenarios, onPick) {
  const titled = scenarios.map(({ name, title }) => ({ name, value: name, text: title }));
  // In the usual order, a case's number would be its place among the titles.
  const shuffled = scenarios.toSorted((one, other) => digest(one.name) - digest(other.name));
  const numbered = shuffled.map(({ name }, index) => ({ name, value: String(index + 1), text: `Case ${index + 1}` }));
  /** @type {typeof titled} */
  let listed = [];
  const unlisted = element("option", { value: "", disabled: true });
  const node = element("select");
  node.onchange = () => onPick(listed[node.selectedIndex - 1].name);

  return {
    node,
    /** @param {string} current Its name, or "". @param {string} otherwise What to call faults that are no scenario. @param {boolean} isQuiz */
    show(current, otherwise, isQuiz) {
      const wanted = isQuiz ? numbered : titled;
      if (listed !== wanted) node.replaceChildren(unlisted, ...wanted.map(({ value, text }) => element("option", { value }, text)));
      listed = wanted;
      unlisted.text = isQuiz ? "Another case" : otherwise;
      node.value = listed.find(({ name }) => name === current)?.value ?? "";
    },
  };
}
