// The page's state as an address, and back: #view?name=value&…
//
// In a quiz the address is on the projector and on the printout. So the names that would give the answer away are
// scrambled into one, `case`. That keeps them from a glance, and is no secret from someone who reads this file.

const TELLING = ["scenario", "fault", "from", "shows"];
/** The scrambled text is filled up to a multiple of this, so that its length tells nothing either. */
const BLOCK = 32;

/** @param {URLSearchParams} state */
export const isQuiz = (state) => state.get("view")?.trim().toLowerCase() === "client";

/** A number that looks random, and is always the same for one text. @param {string} text */
export function digest(text) {
  return [...text].reduce((sum, letter) => Math.imul(sum ^ letter.charCodeAt(0), 16777619) >>> 0, 2166136261);
}

/** Done twice with one salt, it gives the text back. @param {string} text @param {number} salt */
function flip(text, salt) {
  return [...text].map((letter, index) => String.fromCharCode(letter.charCodeAt(0) ^ (digest(`${index},${salt}`) >>> 24))).join("");
}

/** @param {string} query */
function scramble(query) {
  const salt = digest(query) >>> 24;
  const filled = query.padEnd(BLOCK * Math.max(1, Math.ceil(query.length / BLOCK)), "&");
  return btoa(String.fromCharCode(salt) + flip(filled, salt)).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

/** @param {string} code @returns {string | undefined} Nothing if it was cut short or mistyped. */
function unscramble(code) {
  if (!/^[\w-]+$/.test(code) || code.length % 4 === 1) return undefined;
  const bytes = atob(code.replaceAll("-", "+").replaceAll("_", "/"));
  const query = flip(bytes.slice(1), bytes.charCodeAt(0)).replace(/&+$/, "");
  return scramble(query) === code ? query : undefined;
}

/** @param {string} view @param {URLSearchParams} state */
export function toAddress(view, state) {
  const shown = new URLSearchParams(state);
  if (view === "compare" && isQuiz(state)) {
    for (const name of TELLING) shown.delete(name);
    shown.set("case", scramble(String(new URLSearchParams([...state].filter(([name]) => TELLING.includes(name))))));
  }
  return `#${view}${shown.size ? "?" : ""}${shown}`.replaceAll("%3A", ":").replaceAll("%2C", ",");
}

/** A `case` that cannot be read stays as it is. @param {string} hash @returns {{ view: string, entries: string[][] }} */
export function fromAddress(hash) {
  const [view, ...query] = hash.slice(1).split("?");
  const entries = [...new URLSearchParams(query.join("?"))].flatMap(([name, value]) => {
    const hidden = name === "case" ? unscramble(value) : undefined;
    return hidden === undefined ? [[name, value]] : [...new URLSearchParams(hidden)];
  });
  return { view, entries };
}
