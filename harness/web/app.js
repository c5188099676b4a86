// Shows the view that the URL names. The URL holds all state: #view?name=value&…

import { ask } from "./api.js";
import { compareView } from "./compare.js";
import { byId, storage } from "./dom.js";
import { exploreView } from "./explore.js";
import { labView } from "./lab.js";
import { addEntry, arrive, replaceEntry, restore } from "./places.js";

/**
 * @typedef {Record<string, string | string[] | null>} Changes `null` removes a name.
 * @typedef {object} Gesture Stands for one drag or one spell of typing, which Back undoes as a whole.
 *
 * @typedef {object} Page What a view can do.
 * @property {import("./api.js").Catalog} catalog
 * @property {URLSearchParams} state
 * @property {(changes: Changes) => void} record Changes the URL in place.
 * @property {(changes: Changes, gesture?: Gesture) => void} change Adds an entry to the history, and refreshes the view.
 *
 * @typedef {object} View
 * @property {Node[]} nodes
 * @property {() => void} [enter] A link, Back or Forward has set the state.
 * @property {(signal: AbortSignal) => Promise<string>} refresh Resolves to the command that gives the same result.
 * @property {() => void} [reveal] Scrolls to what a link points at.
 */

/** @type {Record<string, (page: Page) => View>} */
const VIEWS = { compare: compareView, lab: labView, explore: exploreView };

/** @type {Map<string, View>} A view is kept, so that Back finds it as it was left. */
const made = new Map();
const state = new URLSearchParams();
let name = "";
let latest = new AbortController();
/** @type {Gesture | undefined} */
let lastGesture;

const tabs = [...document.querySelectorAll("nav a")];
const currentTab = () => tabs.find((link) => link.getAttribute("href")?.startsWith(`#${name}`));

/** @param {unknown} error */
function showError(error) {
  byId("error").hidden = !error;
  byId("reason").textContent = error instanceof Error ? error.message : "";
}

/** @returns {Promise<boolean>} False if a newer refresh has taken over. */
async function refresh() {
  latest.abort();
  const { signal } = (latest = new AbortController());
  byId("view").ariaBusy = "true";
  const outcome = await made.get(name)?.refresh(signal).catch((/** @type {Error} */ error) => error);
  if (signal.aborted) return false;
  byId("view").ariaBusy = "false";
  showError(outcome instanceof Error && outcome);
  byId("command").textContent = typeof outcome === "string" ? outcome : "";
  return true;
}

/** @param {Changes} changes @returns {string} The new address. */
function apply(changes) {
  for (const [key, values] of Object.entries(changes)) {
    state.delete(key);
    for (const value of [values ?? []].flat()) state.append(key, value);
  }
  const hash = `#${name}${state.size ? "?" : ""}${state}`.replaceAll("%3A", ":").replaceAll("%2C", ",");
  // The tab leads back to where its view was left.
  currentTab()?.setAttribute("href", hash);
  return hash;
}

/** @type {Page["record"]} */
function record(changes) {
  replaceEntry(apply(changes));
}

/** @type {Page["change"]} */
function change(changes, gesture = {}) {
  const hash = apply(changes);
  if (gesture === lastGesture) {
    replaceEntry(hash);
  } else if (hash !== location.hash) {
    addEntry(hash);
    lastGesture = gesture;
  }
  refresh();
}

/** @param {import("./api.js").Catalog} catalog */
async function open(catalog) {
  const place = arrive();
  const [wanted, query] = location.hash.slice(1).split("?");
  name = Object.hasOwn(VIEWS, wanted) ? wanted : "compare";
  lastGesture = undefined;
  for (const key of [...state.keys()]) state.delete(key);
  for (const [key, value] of new URLSearchParams(query)) state.append(key, value);
  record({});
  for (const link of tabs) link.ariaCurrent = link === currentTab() ? "page" : null;
  byId("reset").setAttribute("href", `#${name}`);
  document.title = `${currentTab()?.textContent} · retrylab`;

  const view = made.get(name) ?? VIEWS[name]({ catalog, state, record, change });
  made.set(name, view);
  if (!view.nodes[0].isConnected) {
    byId("view").replaceChildren(...view.nodes);
    byId("command").textContent = "";
  }
  view.enter?.();
  if (!place) scrollTo({ top: 0, behavior: "instant" });
  if (document.activeElement === document.body) byId("view").focus({ preventScroll: true });
  if (!(await refresh())) return;
  if (place) restore(place);
  else view.reveal?.();
}

// Where the address stays the same, only a reload tries again.
byId("reset").addEventListener("click", () => location.hash === byId("reset").getAttribute("href") && location.reload());

const root = document.documentElement;
root.dataset.theme = storage.get("theme");
byId("theme").onclick = () => {
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  storage.set("theme", (root.dataset.theme = isDark ? "light" : "dark"));
};

ask("catalog", new URLSearchParams()).then(
  (catalog) => {
    addEventListener("popstate", () => open(catalog));
    open(catalog);
  },
  (error) => {
    byId("view").replaceChildren();
    byId("view").ariaBusy = "false";
    showError(error);
  },
);
