// Shows the view that the URL names. The URL holds all state: #view?name=value&…

import { fromAddress, toAddress } from "./address.js";
import { Refusal, ask } from "./api.js";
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
 * @property {string[]} names What its state may hold.
 * @property {() => void} [enter] A link, Back or Forward has set the state.
 * @property {(signal: AbortSignal) => Promise<string>} refresh Resolves to the command that gives the same result, or to "" to show none.
 * @property {() => void} [reveal] Scrolls to what a link points at.
 */

/** @type {Record<string, (page: Page) => View>} */
const VIEWS = { compare: compareView, lab: labView, explore: exploreView };

/** @type {Map<string, View>} A view is kept, so that Back finds it as it was left. */
const made = new Map();
/** @type {Set<string>} The views that have had an answer. Without one, their controls are empty. */
const answered = new Set();
const state = new URLSearchParams();
let name = "";
let latest = new AbortController();
/** @type {Gesture | undefined} */
let lastGesture;

const tabs = [...document.querySelectorAll("nav a")];
const currentTab = () => tabs.find((link) => link.getAttribute("href")?.startsWith(`#${name}`));

/** @param {Error | undefined} error */
function showError(error) {
  byId("error").hidden = !error;
  byId("reason").textContent = error?.message ?? "";
  byId("again").hidden = error instanceof Refusal;
  byId("view").hidden = Boolean(error) && !answered.has(name);
}

/** @param {string} text */
function showNotice(text) {
  Object.assign(byId("notice"), { hidden: !text, textContent: text });
}

/** @param {string} command */
function showCommand(command) {
  byId("command").textContent = command;
}

/** @returns {Promise<string | Error | undefined>} The view's command or its error. Nothing if a newer refresh has taken over. */
async function attempt() {
  latest.abort();
  const { signal } = (latest = new AbortController());
  byId("view").ariaBusy = "true";
  const outcome = await made.get(name)?.refresh(signal).catch((/** @type {Error} */ error) => error);
  return signal.aborted ? undefined : outcome;
}

/** @param {string | Error | undefined} outcome */
function conclude(outcome) {
  if (outcome === undefined) return;
  if (typeof outcome === "string") answered.add(name);
  byId("view").ariaBusy = "false";
  showError(outcome instanceof Error ? outcome : undefined);
  showCommand(outcome instanceof Error ? "" : outcome);
}

/** @param {Changes} changes @returns {string} The new address. */
function apply(changes) {
  for (const [key, values] of Object.entries(changes)) {
    state.delete(key);
    for (const value of [values ?? []].flat()) state.append(key, value);
  }
  const hash = toAddress(name, state);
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
  showNotice("");
  attempt().then(conclude);
}

/** Shows the view with these entries as its whole state. @param {View} view @param {string[][]} entries */
function enter(view, entries) {
  for (const key of [...state.keys()]) state.delete(key);
  for (const [key, value] of entries) state.append(key, value);
  record({});
  view.enter?.();
  return attempt();
}

/** What to try in place of a link that is refused: all but one of its entries, and at last only the quiz's switch. @param {string[][]} entries */
function fallbacks(entries) {
  const isSwitch = (/** @type {string[]} */ entry) => String(entry) === "view,client";
  const suspects = entries.filter((entry) => !isSwitch(entry));
  return [...suspects.map((suspect) => entries.filter((entry) => entry !== suspect)), entries.filter(isSwitch)];
}

/** @param {import("./api.js").Catalog} catalog */
async function open(catalog) {
  const place = arrive();
  const link = fromAddress(location.hash);
  name = Object.hasOwn(VIEWS, link.view) ? link.view : "compare";
  lastGesture = undefined;
  for (const tab of tabs) tab.ariaCurrent = tab === currentTab() ? "page" : null;
  document.title = `${currentTab()?.textContent} · retrylab`;

  const view = made.get(name) ?? VIEWS[name]({ catalog, state, record, change });
  made.set(name, view);
  if (!view.nodes[0].isConnected) byId("view").replaceChildren(...view.nodes);
  showCommand("");
  showNotice("");
  showError(undefined);
  if (!place) scrollTo({ top: 0, behavior: "instant" });
  if (document.activeElement === document.body) byId("view").focus({ preventScroll: true });

  const entries = link.entries.filter(([key]) => view.names.includes(key));
  const flaws = link.entries.filter((entry) => !entries.includes(entry)).map(([key]) => (key === "case" ? "its case is cut short or mistyped" : `unknown setting \`${key}\``));
  if (link.view && link.view !== name) flaws.unshift(`unknown view \`${link.view}\``);
  let outcome = await enter(view, entries);
  if (outcome instanceof Refusal) flaws.push(outcome.message);
  for (const fewer of fallbacks(entries)) {
    if (outcome instanceof Refusal) outcome = await enter(view, fewer);
  }
  if (outcome === undefined) return;
  conclude(outcome);
  if (flaws.length > 0) showNotice(`A part of this link was left out: ${flaws.join("; ")}`);
  if (place) restore(place);
  else view.reveal?.();
}

async function start() {
  byId("view").ariaBusy = "true";
  const catalog = await ask("catalog", new URLSearchParams()).catch(conclude);
  if (!catalog) return;
  addEventListener("popstate", () => open(catalog));
  // The address is read again, since it may never have been answered.
  byId("again").onclick = () => open(catalog);
  open(catalog);
}

const root = document.documentElement;
root.dataset.theme = storage.get("theme");
byId("theme").onclick = () => {
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  storage.set("theme", (root.dataset.theme = isDark ? "light" : "dark"));
};

byId("again").onclick = start;
start();
