// Small helpers for building elements. Strings always become text, never markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {...(Node | string)} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

let lastId = 0;

/** An ID that no other element has. */
export const newId = () => `id-${++lastId}`;

/** Marks the words between asterisks as terms that the text defines. @param {string} text */
export function terms(text) {
  return text.split("*").map((part, index) => (index % 2 ? element("dfn", {}, part) : part));
}

/** Controls that are out of the way until they are wanted. @param {string} summary @param {...Node} children */
export function foldout(summary, ...children) {
  return element("details", {}, element("summary", {}, summary), element("div", { className: "stack" }, ...children));
}

/**
 * @param {string} label
 * @param {HTMLElement} control
 */
export function field(label, control) {
  return element("label", { className: "field" }, element("span", {}, label), control);
}

/**
 * @param {string[][]} options Each a value and its label.
 * @param {string} value
 * @param {(value: string) => void} onChange
 */
export function select(options, value, onChange) {
  const control = element("select", {}, ...options.map(([value, label]) => element("option", { value }, label)));
  control.value = value;
  control.onchange = () => onChange(control.value);
  return control;
}

/**
 * A row of checkboxes or radio buttons.
 * @param {string} legend
 * @param {"checkbox" | "radio" | "at-least-one"} kind
 * @param {string[][]} options Each a value, its label, and perhaps a line about it.
 * @param {(chosen: string[]) => void} onChange
 */
export function choices(legend, kind, options, onChange) {
  const type = kind === "radio" ? "radio" : "checkbox";
  const inputs = options.map(([value]) => element("input", { type, name: legend, value }));
  for (const input of inputs) {
    input.onchange = () => {
      const chosen = inputs.filter((each) => each.checked).map((each) => each.value);
      if (chosen.length === 0 && kind === "at-least-one") input.checked = true;
      else onChange(chosen);
    };
  }
  const chips = options.map(([, label, about], index) => {
    const words = about ? element("span", {}, element("b", {}, label), " ", element("small", {}, ...terms(about))) : label;
    return element("label", { className: "chip" }, inputs[index], words);
  });
  return {
    node: element("fieldset", {}, element("legend", {}, legend), element("div", { className: "row" }, ...chips)),
    /** @param {string[]} chosen */
    show: (chosen) => inputs.forEach((input) => (input.checked = chosen.includes(input.value))),
  };
}

/** Browser storage that may be switched off, in which case it lasts as long as the page. */
export const storage = {
  fallback: /** @type {Map<string, string>} */ (new Map()),
  /** @param {string} key */
  get(key) {
    try {
      return localStorage.getItem(`retrylab.${key}`) ?? this.fallback.get(key) ?? "";
    } catch {
      return this.fallback.get(key) ?? "";
    }
  },
  /** @param {string} key @param {string} value */
  set(key, value) {
    try {
      localStorage.setItem(`retrylab.${key}`, value);
    } catch {
      this.fallback.set(key, value);
    }
  },
};
