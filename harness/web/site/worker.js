// Answers questions with the WebAssembly engine. The first message is the compiled module.

/**
 * What lib.rs exports.
 * @typedef {{ memory: WebAssembly.Memory, resize: (length: number) => number, answer: () => number, length: () => number }} Engine
 */

/** @type {Engine | undefined} */
let engine;

/** @param {Engine} engine @param {number} length */
function buffer(engine, length) {
  // Growing the memory replaces `memory.buffer`, so that is read last.
  const start = engine.resize(length) >>> 0;
  return new Uint8Array(engine.memory.buffer, start, length);
}

onmessage = ({ data }) => {
  if (!engine) {
    engine = /** @type {Engine} */ (new WebAssembly.Instance(data).exports);
    return;
  }
  const question = new TextEncoder().encode(`${data.path}?${data.query}`);
  buffer(engine, question.length).set(question);
  const isAnswer = engine.answer() === 1;
  postMessage({ isAnswer, text: new TextDecoder().decode(buffer(engine, engine.length())) });
};
