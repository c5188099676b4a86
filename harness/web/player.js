// Plays the steps of cards. HTML reports hold a copy of this file, so it imports nothing.
//
// The controls are fixed to the bottom of the window, so that they stay under the finger while the page scrolls.

const STEP_MS = 1100;

// A control keeps its own keys for someone who tabbed to it, not for someone who clicked it and now wants to play.
let isFocusFromPointer = false;
addEventListener("pointerdown", () => (isFocusFromPointer = true));
addEventListener("keydown", (event) => (isFocusFromPointer &&= event.key !== "Tab"));

/** Whether the element that has the focus needs this key for itself. @param {Element} target @param {string} key */
function hasOwnUse(target, key) {
  if (target.matches("input[type=text]")) return true;
  if (isFocusFromPointer) return false;
  if (key === " ") return target.matches("input, select, button, summary");
  return target.matches("select") || (target.matches(".scroll") && target.scrollWidth > target.clientWidth);
}

/** @param {Element} node @param {string} name */
const numberIn = (node, name) => Number(node.getAttribute(`data-${name}`) ?? Infinity);
/** How many steps of a group are showing. `Infinity` is all of them. @param {Element} group */
const shownIn = (group) => numberIn(group, "shown");
/** @param {Element} group */
const lastIn = (group) => Math.max(0, ...[...group.querySelectorAll(".card")].map((card) => numberIn(card, "last")));

/** @param {Element} group @param {number} shown */
function draw(group, shown) {
  group.setAttribute("data-shown", String(shown));
  group.classList.toggle("stepping", shown < lastIn(group));
  for (const node of group.querySelectorAll("[data-step]")) {
    node.classList.toggle("ahead", numberIn(node, "step") > shown);
    node.classList.toggle("current", numberIn(node, "step") === shown);
  }
  for (const run of group.querySelectorAll("[data-last]")) run.classList.toggle("running", shown < numberIn(run, "last"));
  for (const count of group.querySelectorAll("[data-counted]")) {
    /** @type {number[]} */
    const steps = JSON.parse(count.getAttribute("data-counted") ?? "");
    count.textContent = String(steps.filter((step) => step <= shown).length);
  }
  for (const card of group.querySelectorAll(".card")) {
    const caption = card.querySelector(".caption");
    caption?.toggleAttribute("hidden", shown === Infinity);
    caption?.lastElementChild?.replaceChildren([...card.querySelectorAll("li:not(.ahead) .what")].at(-1)?.textContent ?? "");
  }
}

/** Whether it reaches into the part of the window that a reader looks at. @param {Element} node */
const isNotPassed = (node) => node.getBoundingClientRect().bottom > innerHeight / 3;

/** @param {Element} card */
const stepInHand = (card) => card.querySelector(".diagram .current");

/** Keeps the step in hand in sight, in the row of cards that is being read. It never leaps to another row. @param {Element} group */
function follow(group) {
  const cards = [...group.querySelectorAll(".card")];
  const top = (cards.find(isNotPassed) ?? cards.at(-1))?.getBoundingClientRect().top;
  const row = cards.filter((card) => card.getBoundingClientRect().top === top);
  row.map(stepInHand).find(Boolean)?.scrollIntoView({ block: "nearest" });
}

/**
 * @param {() => Element} inHand Gives the group of cards that play together now.
 * @param {(step: number) => void} onStep
 */
export function createPlayer(inHand, onStep = () => {}) {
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
  const note = bar.appendChild(Object.assign(document.createElement("span"), { className: "keys" }));
  note.textContent = "Keys: Space plays, ← and → step, Esc shows all";

  function tellPosition() {
    const [shown, last] = [shownIn(inHand()), lastIn(inHand())];
    position.textContent = shown === Infinity ? `All ${last} ${last === 1 ? "step" : "steps"}` : `Step ${shown} of ${last}`;
  }

  function pause() {
    clearInterval(timer);
    timer = 0;
    toggle.textContent = "Play";
  }

  /** @param {number} step */
  function show(step, group = inHand()) {
    draw(group, step > lastIn(group) ? Infinity : Math.max(0, step));
    tellPosition();
    onStep(shownIn(group));
  }

  /** @param {number} step */
  function jump(step) {
    pause();
    const group = inHand();
    show(step, group);
    follow(group);
  }

  function back() {
    jump(Math.min(shownIn(inHand()) - 1, lastIn(inHand())));
  }

  function forward() {
    jump(shownIn(inHand()) === Infinity ? 1 : shownIn(inHand()) + 1);
  }

  function playOrPause() {
    if (timer) return pause();
    const group = inHand();
    forward();
    toggle.textContent = "Pause";
    timer = setInterval(() => {
      if (!bar.isConnected || inHand() !== group) return pause();
      show(shownIn(group) + 1, group);
      follow(group);
      if (shownIn(group) === Infinity) pause();
    }, STEP_MS);
  }

  /** @type {Record<string, () => void>} */
  const keys = { " ": playOrPause, ArrowLeft: back, ArrowRight: forward, Escape: () => jump(Infinity) };
  addEventListener("keydown", (event) => {
    const target = /** @type {HTMLElement} */ (event.target);
    if (!bar.checkVisibility() || !keys[event.key] || hasOwnUse(target, event.key) || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    if (isFocusFromPointer) target.blur();
    keys[event.key]();
  });
  return { bar, show, pause, tellPosition };
}

/** In a report of several scenarios, one player serves the scenario that is being read. */
export function playReport() {
  const groups = [...document.querySelectorAll(".comparison:has(.cards)")];
  if (groups.length === 0) return;
  const player = createPlayer(() => groups.find(isNotPassed) ?? groups[groups.length - 1]);
  document.body.append(player.bar);
  player.tellPosition();
  addEventListener("scroll", player.tellPosition);
}
