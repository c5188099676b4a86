// Reaches the engine as WebAssembly in a worker. `build-site` puts this file in place of ../engine.js.

/** A worker cannot be interrupted. One that is still at unwanted work after this long is replaced. */
const GRACE_MS = 150;

/** @typedef {{ isAnswer: boolean, text: string }} Reply */
/** @typedef {{ path: string, query: string, resolve: (reply: Reply) => void, reject: (error: unknown) => void }} Job */

/** @type {Promise<WebAssembly.Module> | undefined} After a failure there is none, so that the next question tries again. */
let compiled;

async function compile() {
  const unreachable = () => {
    throw new Error("The engine could not be loaded. Are you online?");
  };
  const response = await fetch(new URL("engine.wasm", import.meta.url)).catch(unreachable);
  if (!response.ok) throw new Error(`engine.wasm could not be loaded: ${response.status}`);
  // Compiling from bytes works on a host that does not know the media type of WebAssembly.
  return WebAssembly.compile(await response.arrayBuffer().catch(unreachable));
}

/** @type {Job[]} The first is the one that the worker has. */
const jobs = [];
/** @type {Worker | undefined} */
let worker;

/** @param {WebAssembly.Module} module */
function startWorker(module) {
  const started = new Worker(new URL("worker.js", import.meta.url), { type: "module" });
  started.onmessage = ({ data }) => {
    jobs.shift()?.resolve(data);
    sendNext(module);
  };
  started.onerror = () => dropWorker(module, new Error("The engine has stopped. Try a smaller setting, or load the page again."));
  started.postMessage(module);
  return started;
}

/** @param {WebAssembly.Module} module */
function sendNext(module) {
  if (jobs.length === 0) return;
  worker ??= startWorker(module);
  worker.postMessage({ path: jobs[0].path, query: jobs[0].query });
}

/** Ends the job in hand, and gives the next to a new worker. @param {WebAssembly.Module} module @param {unknown} reason */
function dropWorker(module, reason) {
  if (worker) Object.assign(worker, { onmessage: null, onerror: null }).terminate();
  worker = undefined;
  jobs.shift()?.reject(reason);
  sendNext(module);
}

/** @type {typeof import("../engine.js").call} */
export async function call(route, query, signal) {
  const module = await (compiled ??= compile()).catch((error) => {
    compiled = undefined;
    throw error;
  });
  signal?.throwIfAborted();
  return new Promise((resolve, reject) => {
    const job = { path: `/api/${route}`, query, resolve, reject };
    if (jobs.push(job) === 1) sendNext(module);
    signal?.addEventListener("abort", () => {
      const index = jobs.indexOf(job);
      if (index > 0) jobs.splice(index, 1);
      if (index === 0) setTimeout(() => jobs[0] === job && dropWorker(module, signal.reason), GRACE_MS);
      reject(signal.reason);
    });
  });
}
