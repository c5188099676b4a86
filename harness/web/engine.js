// Reaches the engine in `retrylab ui`. The static site has site/engine.js in place of this file.

/**
 * @param {string} route
 * @param {string} query
 * @param {AbortSignal} [signal]
 * @returns {Promise<{ isAnswer: boolean, text: string }>} JSON text, or else the reason for a refusal.
 */
export async function call(route, query, signal) {
  const unreachable = () => {
    throw new Error("retrylab cannot be reached. Is `retrylab ui` still running?");
  };
  const response = await fetch(`api/${route}?${query}`, { signal }).catch(unreachable);
  // The server may also go away in the middle of its answer.
  const text = await response.text().catch(unreachable);
  if (response.ok) return { isAnswer: true, text };
  if (response.status === 400) return { isAnswer: false, text: JSON.parse(text).detail };
  throw new Error(`retrylab could not answer, and gave the status ${response.status}.`);
}
