// Sessions view: the saved sessions and the selected transcript.

import { fetchJson, sendRequest, snapshot } from "./api.js";
import { renderCostBadge } from "./badges.js";
import { matchesAllWords, renderFilterInput } from "./controls.js";
import { mountConversation } from "./conversation.js";
import { h, setChildren } from "./dom.js";
import { publish } from "./events.js";
import { formatCount, formatDateTime } from "./format.js";
import { MasterDetail } from "./master-detail.js";
import { renderEmptyState, renderWarnings, watchResource } from "./states.js";
import { showError } from "./toast.js";

/** @import { Session } from "./types.js" */
/** @import { ViewContext } from "./views.js" */

/** @param {ViewContext} context */
export function mountSessionsView({ store, toolbar, content, signal }) {
  if (snapshot && !(`${store.project}/sessions` in snapshot.routes)) {
    return setChildren(
      content,
      renderEmptyState(
        "sessions",
        "Sessions are not in this snapshot",
        "To include them, export it with `vibe-hooks board export --transcripts`.",
      ),
    );
  }
  const warningArea = h("div");
  const body = h("div", "content");
  const summary = h("span", "muted small push");
  const panes = new MasterDetail({
    itemName: "session",
    signal,
    renderEntry: renderSessionEntry,
    mountDetail: (id, container, signal) => mountConversation(store, id, container, signal),
  });
  /** @type {Session[] | undefined} */
  let sessions;
  let text = "";

  const render = (newText = text) => {
    text = newText;
    if (!sessions) return;
    summary.textContent = sessions.length > 0 ? formatCount(sessions.length, "session") : "";
    if (sessions.length === 0) {
      return setChildren(
        body,
        renderEmptyState(
          "sessions",
          "No sessions saved yet",
          "Start Claude Code in this project. With the hooks installed, each turn is saved and shows up here.",
        ),
      );
    }
    const filteredSessions = sessions.filter((session) =>
      matchesAllWords(text, [session.id, session.title, session.branch]),
    );
    if (filteredSessions.length === 0) {
      return setChildren(
        body,
        renderEmptyState(
          "filter",
          "No session matches",
          "This filter looks at titles. Press `/` to search what was said.",
        ),
      );
    }
    panes.setItems(body, filteredSessions);
  };

  setChildren(toolbar, h("div", "filters", renderFilterInput("Filter sessions", render)), summary);
  setChildren(content, warningArea, body);
  watchResource(
    { container: body, signal, topics: ["sessions"] },
    () => fetchJson(store.buildPath("sessions")),
    (response) => {
      sessions = response.sessions;
      setChildren(warningArea, renderWarnings(response.warnings));
      render();
    },
  );
  if (!snapshot) {
    sendRequest("POST", store.buildPath("sessions", "refresh"), {}).then(
      () => publish("sessions"),
      showError,
    );
  }
}

/** @param {Session} session */
function renderSessionEntry(session) {
  const { title, updated, branch } = session;
  const metadata = [
    updated && h("span", "number", formatDateTime(updated)),
    branch && h("span", "mono clip", branch),
    h("span", "push", renderCostBadge(session)),
  ];
  return [h("span", "clip", title || "Untitled session"), h("span", "row muted small", metadata)];
}
