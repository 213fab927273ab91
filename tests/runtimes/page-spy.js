// Served to the page of workers.test.ts. It watches what the package does with WebAssembly and with workers.

/** `calls` counts this thread's calls into WebAssembly by name, and `posted` lists the methods asked of workers. */
export const seen = { calls: {}, posted: [], started: 0, ended: 0 };

const { instantiate } = WebAssembly;
WebAssembly.instantiate = async (...args) => {
  const counted = ([name, value]) => {
    if (typeof value !== "function") return [name, value];
    return [name, (...args) => ((seen.calls[name] = (seen.calls[name] ?? 0) + 1), value(...args))];
  };
  return { exports: Object.fromEntries(Object.entries((await instantiate(...args)).exports).map(counted)) };
};

if (globalThis.Worker) {
  globalThis.Worker = class extends globalThis.Worker {
    constructor(...args) {
      super(...args);
      seen.started++;
    }

    postMessage(message, options) {
      if (Array.isArray(message)) seen.posted.push(message[0]);
      super.postMessage(message, options);
    }

    terminate() {
      seen.ended++;
      if (!seen.keepWorkers) super.terminate();
    }
  };
}
