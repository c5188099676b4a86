// Shows the view that the URL names. The URL holds all state: #view?name=value&…

import { ask } from "./api.js";
import { compareView } from "./compare.js";
import { byId, storage } from "./dom.js";
import { exploreView } from "./explore.js";
import { labView } from "./lab.js";

/**
 * @typedef {Record<string, string | string[] | null>} Changes `null` removes a name.
 *
 * @typedef {object} Page What a view can do.
 * @property {import("./api.js").Catalog} catalog
 * @property {URLSearchParams} state
 * @property {(changes: Changes) => void} record Changes the URL.
 * @property {(changes: Changes) => void} change Changes the URL, and refreshes the view.
 *
 * @typedef {object} View
 * @property {Node[]} nodes
 * @property {(signal: AbortSignal) => Promise<string>} refresh Resolves to the command that gives the same result.
 */

/** @type {Record<string, (page: Page) => View>} */
const VIEWS = { compare: compareView, lab: labView, explore: exploreView };

let latest = new AbortController();

/** @param {unknown} error */
function showError(error) {
  byId("error").hidden = !error;
  byId("reason").textContent = error instanceof Error ? error.message : "";
}

/** @param {View} view */
async function refresh(view) {
  latest.abort();
  const { signal } = (latest = new AbortController());
  byId("view").ariaBusy = "true";
  const outcome = await view.refresh(signal).catch((/** @type {Error} */ error) => error);
  if (signal.aborted) return;
  byId("view").ariaBusy = "false";
  showError(outcome instanceof Error && outcome);
  byId("command").textContent = typeof outcome === "string" ? outcome : "";
}

/** @param {import("./api.js").Catalog} catalog */
function open(catalog) {
  const [wanted, query] = location.hash.slice(1).split("?");
  const name = Object.hasOwn(VIEWS, wanted) ? wanted : "compare";
  const state = new URLSearchParams(query);
  const tabs = [...document.querySelectorAll("nav a")];
  const tab = tabs.find((link) => link.getAttribute("href")?.startsWith(`#${name}`));
  for (const link of tabs) link.ariaCurrent = link === tab ? "page" : null;
  byId("reset").setAttribute("href", `#${name}`);
  document.title = `${tab?.textContent} · retrylab`;

  /** @param {Changes} changes */
  function record(changes) {
    for (const [key, values] of Object.entries(changes)) {
      state.delete(key);
      for (const value of [values ?? []].flat()) state.append(key, value);
    }
    const hash = `#${name}${state.size ? "?" : ""}${state}`.replaceAll("%3A", ":").replaceAll("%2C", ",");
    history.replaceState(null, "", hash);
    // The tab leads back to where its view was left.
    tab?.setAttribute("href", hash);
  }

  /** @param {Changes} changes */
  function change(changes) {
    record(changes);
    refresh(view);
  }

  const view = VIEWS[name]({ catalog, state, record, change });
  byId("view").replaceChildren(...view.nodes);
  byId("command").textContent = "";
  change({});
}

// Where the address stays the same, no hashchange would try again.
byId("reset").addEventListener("click", () => location.hash === byId("reset").getAttribute("href") && location.reload());

const root = document.documentElement;
root.dataset.theme = storage.get("theme");
byId("theme").onclick = () => {
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  storage.set("theme", (root.dataset.theme = isDark ? "light" : "dark"));
};

ask("catalog", new URLSearchParams()).then((catalog) => {
  addEventListener("hashchange", () => {
    open(catalog);
    if (document.activeElement === document.body) byId("view").focus({ preventScroll: true });
    scrollTo({ top: 0, behavior: "instant" });
  });
  open(catalog);
}, showError);
