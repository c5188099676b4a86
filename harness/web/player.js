// Plays the steps of a row of cards. HTML reports hold a copy of this file, so it imports nothing.

const STEP_MS = 1100;

// A control keeps its own keys for someone who tabbed to it, not for someone who clicked it and now wants to play.
let isFocusFromPointer = false;
addEventListener("pointerdown", () => (isFocusFromPointer = true));
addEventListener("keydown", (event) => (isFocusFromPointer &&= event.key !== "Tab"));

/**
 * Puts the controls above `cards`.
 * @param {Element} cards
 * @param {number} start How many steps to show at first. `Infinity` is all of them.
 * @param {(step: number) => void} onStep
 */
export function addPlayer(cards, start = Infinity, onStep = () => {}) {
  const steps = [...cards.querySelectorAll("[data-step]")].map((node) => ({ node, number: Number(node.getAttribute("data-step")) }));
  const last = steps.reduce((most, { number }) => Math.max(most, number), 0);
  let shown = start;
  let timer = 0;

  const bar = Object.assign(document.createElement("div"), { className: "player", role: "group", ariaLabel: "Steps" });
  /** @param {string} textContent @param {() => void} onclick */
  const button = (textContent, onclick) => bar.appendChild(Object.assign(document.createElement("button"), { textContent, onclick }));
  const toggle = button("Play", playOrPause);
  toggle.className = "primary";
  button("Back", back);
  button("Step", forward);
  button("Show all", () => jump(Infinity));
  const position = bar.appendChild(document.createElement("output"));
  bar.append(Object.assign(document.createElement("span"), { className: "keys", textContent: "Keys: Space plays, ← and → step, Esc shows all" }));
  cards.before(bar);

  /** @param {number} step */
  function show(step) {
    shown = step > last ? Infinity : Math.max(0, step);
    for (const { node, number } of steps) {
      node.classList.toggle("ahead", number > shown);
      node.classList.toggle("current", number === shown);
    }
    for (const card of cards.children) narrate(card, shown);
    position.textContent = shown === Infinity ? `All ${last} ${last === 1 ? "step" : "steps"}` : `Step ${shown} of ${last}`;
    onStep(shown);
  }

  /** Scrolls so that the step in hand is in sight, in the first card on screen that has it. */
  function follow() {
    const onScreen = [...cards.querySelectorAll(".card")].filter((card) => card.getBoundingClientRect().bottom > innerHeight / 3);
    const row = onScreen.map((card) => card.querySelector(".diagram .current")).find(Boolean);
    row?.scrollIntoView({ block: "nearest" });
  }

  function pause() {
    clearInterval(timer);
    timer = 0;
    toggle.textContent = "Play";
  }

  /** @param {number} step */
  function jump(step) {
    pause();
    show(step);
    follow();
  }

  function back() {
    jump(Math.min(shown - 1, last));
  }

  function forward() {
    jump(shown === Infinity ? 1 : shown + 1);
  }

  function playOrPause() {
    if (timer) return pause();
    forward();
    toggle.textContent = "Pause";
    timer = setInterval(() => {
      if (bar.isConnected) show(shown + 1);
      follow();
      if (shown === Infinity || !bar.isConnected) pause();
    }, STEP_MS);
  }

  /** @type {Record<string, () => void>} */
  const keys = { " ": playOrPause, ArrowLeft: back, ArrowRight: forward, Escape: () => jump(Infinity) };
  /** @param {KeyboardEvent} event */
  function onKey(event) {
    if (!bar.isConnected) return removeEventListener("keydown", onKey);
    const target = /** @type {HTMLElement} */ (event.target);
    const hasOwnUse = target.closest("input[type=text]") || (!isFocusFromPointer && target.closest(event.key === " " ? "input, select, button, summary" : "select"));
    if (!keys[event.key] || hasOwnUse || event.altKey || event.ctrlKey || event.metaKey || cardsInView() !== cards) return;
    event.preventDefault();
    if (isFocusFromPointer) target.blur();
    keys[event.key]();
  }
  addEventListener("keydown", onKey);
  show(start);
}

/** Puts the words of the latest step above a card's diagram. @param {Element} card @param {number} shown */
function narrate(card, shown) {
  const caption = card.querySelector(".caption");
  caption?.toggleAttribute("hidden", shown === Infinity);
  caption?.lastElementChild?.replaceChildren([...card.querySelectorAll("li:not(.ahead) .what")].at(-1)?.textContent ?? "");
}

/** In a report of several scenarios, the keys go to the row in the middle of the window. */
function cardsInView() {
  const rows = [...document.querySelectorAll(".cards")];
  return rows.find((row) => row.getBoundingClientRect().bottom > innerHeight / 2) ?? rows.at(-1);
}

/** @param {ParentNode} root */
export function playAll(root) {
  for (const cards of root.querySelectorAll(".cards")) addPlayer(cards);
}
