// The browser's history, with the scroll position and the focus of each entry.

/** @typedef {{ top: number, focus: HTMLElement | undefined }} Place */

/** @type {Map<number, Place>} */
const places = new Map();
/** @type {HTMLElement | undefined} It is tracked, because some browsers drop the focus before they tell of a move. */
let focus;
let entry = 0;

// A view is drawn after the browser would have scrolled.
history.scrollRestoration = "manual";

for (const type of ["focusin", "click"]) {
  addEventListener(type, ({ target }) => {
    const control = target instanceof Element ? target.closest("a, button, input, select, summary") : null;
    if (control instanceof HTMLElement) focus = control;
  });
}

/** Notes the place that is being left. @returns {Place | undefined} The place of the new entry, if it was seen before. */
export function arrive() {
  places.set(entry, { top: scrollY, focus });
  if (!history.state) history.replaceState(Math.random(), "");
  entry = history.state;
  return places.get(entry);
}

/** @param {string} hash */
export function addEntry(hash) {
  history.pushState(null, "", hash);
  arrive();
}

/** @param {string} hash */
export function replaceEntry(hash) {
  history.replaceState(history.state, "", hash);
}

/** @param {Place} place */
export function restore({ top, focus }) {
  // A result that was drawn again has new elements with the old IDs.
  const control = focus?.isConnected ? focus : document.getElementById(focus?.id || "view");
  control?.focus({ preventScroll: true });
  scrollTo({ top, behavior: "instant" });
}
