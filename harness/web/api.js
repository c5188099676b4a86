// The engine's JSON API. Every number on the page comes through here.

/**
 * @typedef {{ name: string, summary: string, on: string[], options: string[] }} FaultKind
 * @typedef {{ name: string, level: number, title: string, story: string, hint: string, debrief: string }} Mission
 * @typedef {{ figure: string, label: string, value: number, text: string, target: { text: string, met: boolean } | null }} Tile
 * @typedef {{ verdict: string, faults: number, schedule: string[] }} Counterexample
 * @typedef {{ strategy: string, schedules: number, complete: boolean, counterexamples: Counterexample[], undone: Counterexample | null }} Search
 *
 * @typedef {object} Catalog
 * @property {{ name: string, title: string, faults: string[] }[]} scenarios
 * @property {{ name: string, label: string }[]} strategies
 * @property {FaultKind[]} faults
 * @property {Mission[]} missions
 *
 * @typedef {object} Answers
 * @property {Catalog} catalog
 * @property {{ html: string, file: string, faults: string[], command: string, scenarios: { name: string, results: { strategy: string }[] }[] }} compare
 * @property {{ tiles: Tile[], knobs: Record<string, string>, command: string, mission?: Mission, passed?: boolean }} lab
 * @property {{ points: { value: string, tiles: Tile[] }[] }} sweep
 * @property {{ results: Search[], max_faults: number, command: string }} explore
 */

/**
 * @template {keyof Answers} Route
 * @param {Route} route
 * @param {URLSearchParams} query
 * @param {AbortSignal} [signal] Once it is aborted, this throws instead of returning a stale answer.
 * @returns {Promise<Answers[Route]>}
 */
export async function ask(route, query, signal) {
  const response = await fetch(`api/${route}?${query}`, { signal }).catch(() => {
    throw new Error("retrylab cannot be reached. Is `retrylab ui` still running?");
  });
  const body = await response.json();
  signal?.throwIfAborted();
  if (!response.ok) throw new Error(body.detail);
  return body;
}

/**
 * The part of a view's state that the engine needs.
 * @param {URLSearchParams} state
 * @param {string[]} names
 */
export function only(state, names) {
  return new URLSearchParams([...state].filter(([name]) => names.includes(name)));
}
