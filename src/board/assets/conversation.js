// Renders a session transcript: prompts and answers in full, tool calls collapsed.

import { fetchJson } from "./api.js";
import { renderDefinition, renderLinkRows, renderTaskLink } from "./components.js";
import { renderButton } from "./controls.js";
import { h, renderMarkdownHtml, setChildren } from "./dom.js";
import { formatCount, formatDateTime, formatInteger, formatTime } from "./format.js";
import { renderIcon } from "./icons.js";
import { renderBackLink } from "./master-detail.js";
import { watchResource } from "./states.js";

/** @import { Store } from "./store.js" */
/** @import { ToolCall, Conversation, TranscriptEntry } from "./types.js" */

/** Number of entries rendered before the "Show more" button. */
const PAGE_SIZE = 500;

/**
 * @param {Store} store
 * @param {string} id
 * @param {HTMLElement} container
 * @param {AbortSignal} signal
 */
export function mountConversation(store, id, container, signal) {
  let limit = PAGE_SIZE;
  /** @param {Conversation} session */
  const render = (session) => {
    const remainingCount = session.entries.length - limit;
    const showMore = () => {
      limit += 4 * PAGE_SIZE;
      render(session);
    };
    const footer =
      remainingCount > 0 &&
      h(
        "div",
        "divider",
        renderButton(`Show more (${formatInteger(remainingCount)} left)`, showMore, {
          key: "more",
        }),
      );
    setChildren(
      container,
      h(
        "article",
        "",
        renderBackLink("All sessions"),
        renderHeader(store, session),
        renderTurns(session.entries.slice(0, limit), ""),
        footer,
      ),
    );
  };
  const loadSession = async () => {
    // The header looks up task titles in the store.
    if (!store.cards) await store.refresh();
    return fetchJson(store.buildPath("sessions", id));
  };
  watchResource({ container, signal, topics: ["sessions"] }, loadSession, render);
}

/**
 * @param {Store} store
 * @param {Conversation} session
 */
function renderHeader(store, session) {
  const { id, title, started, branch, tasks, commits, damaged_lines: corruptLineCount } = session;
  const otherLinks = session.linked_from.filter((link) => !tasks.includes(link.id));
  const links = [
    ...renderDefinition(
      "Tasks",
      tasks.map((task) => renderTaskLink(store, task)),
    ),
    ...renderLinkRows(store, { linked_from: otherLinks }),
    ...renderDefinition(
      "Commits",
      commits.length > 0
        ? [h("span", "value mono wrap", commits.map((commit) => commit.slice(0, 7)).join(", "))]
        : [],
    ),
  ];
  return h(
    "header",
    "stack",
    h("h2", "", title || "Untitled session"),
    h(
      "div",
      "row wrap muted small",
      started && h("span", "", formatDateTime(started)),
      branch && h("span", "fact", renderIcon("branch"), branch),
      h("span", "mono clip", id),
    ),
    links.length > 0 && h("dl", "links", links),
    corruptLineCount > 0 &&
      h(
        "p",
        "amber small",
        `${formatCount(corruptLineCount, "damaged line was", "damaged lines were")} skipped.`,
      ),
  );
}

/**
 * @param {TranscriptEntry[]} entries
 * @param {string} keyPrefix keeps a subagent's `data-key` values distinct from its parent's
 * @returns {HTMLElement}
 */
function renderTurns(entries, keyPrefix) {
  /** @type {(Exclude<TranscriptEntry, ToolCall> | ToolCall[])[]} */
  const blocks = [];
  for (const entry of entries) {
    const lastBlock = blocks.at(-1);
    if (entry.kind !== "tool") blocks.push(entry);
    else if (Array.isArray(lastBlock)) lastBlock.push(entry);
    else blocks.push([entry]);
  }
  const elements = blocks.map((block, index) => {
    const key = `${keyPrefix}/${index}`;
    if (Array.isArray(block)) return renderToolCalls(block, key);
    if (block.kind === "compaction") return h("p", "divider", "Context compacted");
    if (block.kind === "subagent") {
      return h(
        "details",
        { class: "calls", "data-key": key },
        h("summary", "", `Subagent: ${block.description}`),
        renderTurns(block.entries, key),
      );
    }
    const roleLabel = block.kind === "prompt" ? "Prompt" : "Agent";
    return h(
      "div",
      `turn ${block.kind}`,
      h(
        "div",
        "row small",
        h("b", "", roleLabel),
        block.time && h("span", "muted", formatTime(block.time)),
      ),
      renderMarkdownHtml(block.html),
    );
  });
  return h("div", "turns", elements);
}

/**
 * @param {ToolCall[]} calls
 * @param {string} key
 */
function renderToolCalls(calls, key) {
  const failureCount = calls.filter((call) => call.failed).length;
  const names = [...new Set(calls.map((call) => call.name))].join(", ");
  const summary = h(
    "summary",
    "",
    `${formatCount(calls.length, "tool call")} · ${names}`,
    failureCount > 0 && [" · ", h("span", "red", `${failureCount} failed`)],
  );
  const rows = calls.map(({ name, gist, failed }) =>
    h(
      "li",
      "",
      h("b", "", name),
      h("span", "mono soft grow", gist),
      failed && h("span", "badge red", "Failed"),
    ),
  );
  return h("details", { class: "calls", "data-key": key }, summary, h("ul", "", rows));
}
