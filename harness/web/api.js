// The engine's JSON API. Every number on the page comes through here.

import { call } from "./engine.js";

/**
 * @typedef {{ name: string, summary: string, on: string[], options: string[] }} FaultKind
 * @typedef {{ name: string, level: number, title: string, story: string, hint: string, debrief: string, max_outage_calls: number | null }} Mission
 * @typedef {{ figure: string, label: string, value: number, text: string, target: { text: string, met: boolean, other_seeds: string | null } | null }} Tile
 * @typedef {{ second: number, calls: number, succeeded: number, waiting: number }} Moment
 * @typedef {{ last_arrival_second: number, stall_seconds: number[] | null, burst_second: number | null, verdict: string, text: string }} Load
 * @typedef {{ verdict: string, faults: number, schedule: string[] }} Counterexample
 * @typedef {{ strategy: string, server: string, schedules: number, complete: boolean, counterexamples: Counterexample[], undone: Counterexample | null }} Search
 *
 * @typedef {object} Catalog
 * @property {{ name: string, title: string, faults: string[] }[]} scenarios
 * @property {{ name: string, label: string, summary: string }[]} strategies
 * @property {{ name: string, summary: string }[]} servers
 * @property {{ name: string, label: string, file: string, text: string }[]} examples Strategy files.
 * @property {FaultKind[]} faults
 * @property {Mission[]} missions
 *
 * @typedef {object} LabAnswer
 * @property {Tile[]} tiles
 * @property {Record<string, string>} knobs
 * @property {Load | null} load
 * @property {{ recovered?: boolean, longest_queue?: number, timeline?: Moment[] }[]} results
 * @property {string} command
 * @property {Mission} [mission] Its hint is the one for this try.
 * @property {boolean} [passed]
 * @property {number | null} [outage_calls]
 *
 * @typedef {object} Answers
 * @property {Catalog} catalog
 * @property {{ html: string, file: string, faults: string[], conduct: string[], command: string, scenarios: { name: string, results: { strategy: string, server: string }[] }[] }} compare
 * @property {{ text: string, bad_field: "fault" | "call" | "options" | null }} fault
 * @property {LabAnswer} lab
 * @property {{ points: { value: string, tiles: Tile[] }[] }} sweep
 * @property {{ results: Search[], max_faults: number, menu: { fault: string, text: string }[], command: string }} explore
 */

/** The engine has read the question, and will not answer it. Asking again does not help. */
export class Refusal extends Error {}

/**
 * @template {keyof Answers} Route
 * @param {Route} route
 * @param {URLSearchParams} query
 * @param {AbortSignal} [signal] Once it is aborted, this throws instead of returning a stale answer.
 * @returns {Promise<Answers[Route]>}
 */
export async function ask(route, query, signal) {
  const { isAnswer, text } = await call(route, String(query), signal);
  signal?.throwIfAborted();
  if (!isAnswer) throw new Refusal(text);
  return JSON.parse(text);
}

/**
 * The part of a view's state that the engine needs.
 * @param {URLSearchParams} state
 * @param {string[]} names
 */
export function only(state, names) {
  return new URLSearchParams([...state].filter(([name]) => names.includes(name)));
}
