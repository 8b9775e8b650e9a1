// The page's side of the worker. Requests take turns, and each gets exactly one reply.

// How many milliseconds a stopped search has to report what it has found, before its worker is ended.
const GRACE = 3000;

const compiled = WebAssembly.compileStreaming(fetch("simrun.wasm"));
let worker = null;
let current = null;
let queue = Promise.resolve();

function finish(reply) {
  clearTimeout(current?.deadline);
  current?.resolve(reply);
  current = null;
}

function discardWorker(reply) {
  worker.terminate();
  worker = null;
  finish(reply);
}

function startWorker(module) {
  const crash = (reason) => discardWorker({ mistake: { line: 0, message: `the simulator failed: ${reason}` } });
  worker = new Worker("worker.js");
  worker.onerror = (event) => crash(event.message ?? "its worker did not load");
  worker.onmessage = ({ data }) => {
    if (data.progress) current?.onProgress(data.progress);
    if (data.reply) finish(data.reply);
    if (data.crash) crash(data.crash);
  };
  worker.postMessage({ module });
}

export function ask(request, onProgress = () => {}) {
  queue = queue.then(async () => {
    if (!worker) startWorker(await compiled);
    return new Promise((resolve) => {
      current = { resolve, onProgress };
      worker.postMessage({ request });
    });
  });
  return queue;
}

export function stop() {
  if (!current) return;
  worker.postMessage({ stop: true });
  current.deadline ??= setTimeout(() => discardWorker({ verdict: "unknown", headline: "Stopped." }), GRACE);
}
