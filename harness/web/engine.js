// Reaches the engine in `retrylab ui`. The static site has site/engine.js in place of this file.

/**
 * @param {string} route
 * @param {string} query
 * @param {AbortSignal} [signal]
 * @returns {Promise<{ isAnswer: boolean, text: string }>} JSON text, or else the reason for a refusal.
 */
export async function call(route, query, signal) {
  const response = await fetch(`api/${route}?${query}`, { signal }).catch(() => {
    throw new Error("retrylab cannot be reached. Is `retrylab ui` still running?");
  });
  return { isAnswer: response.ok, text: response.ok ? await response.text() : (await response.json()).detail };
}
