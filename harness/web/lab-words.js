// What the Lab says about its knobs, events and figures.

export const INTRODUCTION = [
  "An agent wants thousands of tickets written, 50 a second. Each is an *action*. The network loses a few requests and replies, and some " +
    "writes are slow, so the agent retries. If an action still seems to have failed, the agent may start it once more, which is a *re-issue*.",
  "A *key* is a name that goes with a request. The service writes once for each key that it remembers, so a repeat under the same key is harmless.",
];

/** @type {Record<string, string>} In each, less is better. */
export const FIGURES = {
  duplicates_per_1000: "Extra tickets for every 1,000 actions.",
  never_executed: "Actions that got no ticket at all.",
  p95_ms: "95 in 100 actions end within this time.",
  attempts_per_action: "The load on the service. 1 is the least that works.",
  unknown_share: "Actions that ended without hearing of a success.",
  steady_state_keys: "Keys stored if this traffic never stops: keys a second × retention.",
};

export const EVENTS = [
  ["slow-downstream", "Slow downstream", "A write takes about 1.2s, not 0.3s."],
  ["lossy-network", "Lossy network", "12% of replies are lost, not 2%."],
  ["crashes", "Crashes", "8% of agents crash, and *replay* their last call up to 20 minutes later."],
  ["stall", "Stall", "No write starts from 20s to 30s."],
  ["burst", "Burst", "300 more actions arrive at once, at 20s."],
];

/** @typedef {{ figure: string, why: string, setup: Record<string, string> }} Need When a knob has no effect on `figure`, why, and a set-up in which it has. */

/** @type {Record<string, string>} With 30 workers the queue would drain by itself, though slowly. */
export const STORM = { workers: "25", event: "stall" };

export const STORM_STORY =
  "These workers keep up until the stall. In a *retry storm*, writes then wait so long that agents give up and start again under new keys, and " +
  "those extra writes keep the queue growing after the stall is over. To end it, try the key scope, the retry budget or the queue.";

/**
 * @typedef {object} KnobWords
 * @property {string} label
 * @property {string} about
 * @property {string[]} values Those on offer.
 * @property {string[]} [meanings] One for each value. A knob that has them is a choice, and any other is a slider.
 * @property {boolean} [isWorld] A mission sets it, and the player may not.
 * @property {Need} [need]
 */

/** @type {Record<string, KnobWords>} */
export const KNOBS = {
  "key-scope": {
    label: "Key scope",
    about: "For how long the agent keeps to one key.",
    values: ["none", "per-attempt", "numbered", "per-call", "intent"],
    meanings: [
      "It sends no key.",
      "Each retry has a new key.",
      "The order's ID and the attempt's number.",
      "Retries share a key. A re-issue or a crash makes a new one.",
      "Made from the order, so it is always the same.",
    ],
  },
  retries: { label: "Retries", about: "How often a failed call is tried again.", values: ["0", "1", "2", "3", "4", "5", "6", "8"] },
  timeout: { label: "Timeout", about: "How long the agent waits for each reply.", values: ["250ms", "500ms", "1s", "1.5s", "2s", "3s", "4s", "5s", "10s"] },
  backoff: { label: "Backoff", about: "The pause before the first retry. It doubles each time.", values: ["0s", "100ms", "250ms", "500ms", "1s", "2s", "4s"] },
  retention: {
    label: "Key retention",
    about: "How long the service remembers a key.",
    values: ["10s", "1m", "5m", "10m", "20m", "25m", "30m", "1h", "24h"],
    need: {
      figure: "duplicates_per_1000",
      why: "A long memory prevents duplicates only if the same key comes back late. That takes crashes, and a key that outlives them, such as intent.",
      setup: { "key-scope": "intent", event: "crashes" },
    },
  },
  jitter: {
    label: "Jitter",
    about: "Makes each pause random, so that agents do not retry in step.",
    values: ["none", "full", "equal", "decorrelated"],
    meanings: ["Exactly the backoff.", "From nothing to the backoff.", "From half of it to all of it.", "Up to three times the last pause."],
    need: {
      figure: "never_executed",
      why: "Jitter saves actions when a crowd is turned away at once. That takes a burst, few workers and a short queue.",
      setup: { "key-scope": "intent", event: "burst", workers: "30", queue: "10", backoff: "4s" },
    },
  },
  "retry-budget": {
    label: "Retry budget",
    about: "The retries that all agents may make together, for each new action.",
    values: ["0.02", "0.05", "0.1", "0.2", "0.5", "1", "off"],
  },
  "shared-breaker": {
    label: "Shared breaker",
    about: "After this many failed calls in a row, all agents stop calling for 5s.",
    values: ["5", "10", "20", "50", "off"],
    isWorld: true,
    need: { figure: "attempts_per_action", why: "A breaker opens only when many calls fail in a row, as in a stall.", setup: STORM },
  },
  workers: {
    label: "Workers",
    about: "How many writes the service does at once. The others wait.",
    values: ["15", "20", "25", "30", "40", "60", "unlimited"],
    isWorld: true,
  },
  queue: {
    label: "Queue",
    about: "How many writes may wait. One more is turned away.",
    values: ["0", "10", "30", "100", "300", "unlimited"],
    isWorld: true,
    need: { figure: "p95_ms", why: "A queue matters only when writes have to wait: with few workers, or in a stall.", setup: STORM },
  },
};
