// Subscribes to server-sent events and displays the connection status.

import { fetchJson, getToken, snapshot } from "./api.js";
import { h, setChildren } from "./dom.js";
import { DISK_TOPICS, publish } from "./events.js";
import { formatShortDate, formatTime, toLocalDay } from "./format.js";
import { getRoute } from "./route.js";
import { renderInlineCode } from "./states.js";

const RETRY_MS = 1500;
const STOPPED_MESSAGE =
  "The server does not answer, so this may be out of date. Start it with `vibe-hooks board`.";
const RESTARTED_MESSAGE =
  "The server was restarted, so this may be out of date. Run `vibe-hooks board open`.";

export const connectionStatus = h("div", { class: "connection", role: "status" });
export const offlineNotice = h("p", { class: "notice", hidden: true });

/** @type {EventSource | undefined} */
let activeSource;
let hasMissedEvents = false;
let wasLive = false;

export function startLiveUpdates() {
  if (snapshot) {
    const time = snapshot.generated_at;
    return setConnectionStatus(
      "muted",
      `Snapshot of ${formatShortDate(toLocalDay(time), true)}, ${formatTime(time)}`,
    );
  }
  // Browsers allow six connections per host, so a hidden tab closes its connection.
  document.addEventListener("visibilitychange", () => {
    hasMissedEvents = true;
    connectEventSource();
  });
  connectEventSource();
}

function connectEventSource() {
  activeSource?.close();
  if (document.hidden) return;
  const source = new EventSource(`/api/events?${new URLSearchParams({ token: getToken() })}`);
  activeSource = source;
  source.addEventListener("message", ({ data }) => {
    const { project, topics } = JSON.parse(data);
    if (hasMissedEvents) DISK_TOPICS.forEach(publish);
    else if (project === null || project === getRoute().project) topics.forEach(publish);
    hasMissedEvents = false;
    wasLive = true;
    offlineNotice.hidden = true;
    setConnectionStatus("green", "Live");
  });
  source.addEventListener("error", async () => {
    source.close();
    hasMissedEvents = true;
    // `EventSource` errors have no status code, so probe with a normal request.
    const isUnauthorized = await fetchJson("projects").then(
      () => false,
      (error) => error.status === 401,
    );
    if (activeSource !== source) return;
    setChildren(
      offlineNotice,
      renderInlineCode(isUnauthorized ? RESTARTED_MESSAGE : STOPPED_MESSAGE),
    );
    offlineNotice.hidden = !wasLive;
    setConnectionStatus("red", isUnauthorized ? "Locked" : "Offline");
    setTimeout(() => {
      if (activeSource === source) connectEventSource();
    }, RETRY_MS);
  });
}

/**
 * @param {string} colorClass
 * @param {string} label
 */
function setConnectionStatus(colorClass, label) {
  if (connectionStatus.textContent !== label) {
    setChildren(connectionStatus, h("span", `dot ${colorClass}`), h("span", "", label));
  }
}
