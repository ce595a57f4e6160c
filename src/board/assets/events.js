// Publish/subscribe bus that decouples the page's modules.

/** Topics that the server publishes when files change. */
export const DISK_TOPICS = /** @type {const} */ ([
  "projects",
  "tasks",
  "notes",
  "phase",
  "feed",
  "sessions",
  "usage",
  "runtime",
  "schema",
]);

/**
 * `cards`: the store's cards or their filters changed. `route`: the URL hash changed.
 * @typedef {(typeof DISK_TOPICS)[number] | "cards" | "route"} Topic
 */

const bus = new EventTarget();

/**
 * @param {Topic[]} topics
 * @param {() => unknown} listener
 * @param {AbortSignal} [signal] unsubscribes when aborted
 */
export function subscribe(topics, listener, signal) {
  for (const topic of topics) bus.addEventListener(topic, () => listener(), { signal });
}

/** @param {Topic} topic */
export function publish(topic) {
  bus.dispatchEvent(new Event(topic));
}

/**
 * Wraps `job` so that runs never overlap. Calls made during a run share one follow-up run.
 * @param {() => Promise<void>} job
 */
export function coalesceCalls(job) {
  let running = Promise.resolve();
  /** @type {Promise<void> | undefined} */
  let queued;
  const startJob = () => {
    queued = undefined;
    running = job();
    return running;
  };
  return () => {
    queued ??= running.then(startJob, startJob);
    return queued;
  };
}
