// Empty, loading and error states, and automatic reloading of a view's data.

import { ApiError } from "./api.js";
import { renderButton } from "./controls.js";
import { h, setChildren } from "./dom.js";
import { coalesceCalls, subscribe } from "./events.js";
import { capitalize, formatCount } from "./format.js";
import { renderIcon } from "./icons.js";
import { formatError } from "./toast.js";

/** @import { Child } from "./dom.js" */
/** @import { Topic } from "./events.js" */
/** @import { IconName } from "./icons.js" */

const MAX_WARNINGS = 100;

/**
 * @param {IconName} iconName
 * @param {string} title
 * @param {string} hint the suggested next step; backticks delimit code
 * @param {Child} [action]
 */
export function renderEmptyState(iconName, title, hint, action) {
  return h(
    "div",
    "state",
    renderIcon(iconName, "muted"),
    h("h2", "", title),
    h("p", "", renderInlineCode(hint)),
    action,
  );
}

/**
 * @param {unknown} error
 * @param {() => unknown} retry
 */
export function renderErrorState(error, retry) {
  const status = error instanceof ApiError ? error.status : undefined;
  if (status === 401) return renderEmptyState("lock", "The board is locked", formatError(error));
  if (status === 404) return renderEmptyState("search", "Not found", formatError(error));
  const state = renderEmptyState(
    "alert",
    "This could not be loaded",
    formatError(error),
    renderButton("Try again", retry),
  );
  state.role = "alert";
  return state;
}

export function renderLoadingState() {
  return h("div", "state loading", h("p", "", "Loading…"));
}

/**
 * Renders the server's `warnings`, such as a file with conflict markers.
 * @param {string[]} warnings
 */
export function renderWarnings(warnings) {
  if (warnings.length === 0) return undefined;
  const summary = h(
    "summary",
    "",
    `${formatCount(warnings.length, "problem needs", "problems need")} attention`,
  );
  const rows = warnings
    .slice(0, MAX_WARNINGS)
    .map((warning) => h("li", "", renderInlineCode(capitalize(warning))));
  return h(
    "details",
    { class: "notice", "data-key": "warnings", open: warnings.length < 3 },
    summary,
    h("ul", { tabindex: 0 }, rows),
  );
}

/**
 * Renders the backtick-delimited spans of `text` as `code` elements.
 * @param {string} text
 */
export function renderInlineCode(text) {
  return text
    .split(/`([^`]+)`/)
    .map((segment, index) => (index % 2 ? h("code", "", segment) : segment));
}

/**
 * Calls `load` now and on each of `topics`, then `render` if the data changed. Errors are displayed
 * in `container`, except that a connection error leaves previously rendered content in place.
 * @template Data
 * @param {{container: HTMLElement, signal: AbortSignal, topics: Topic[]}} options
 * @param {() => Promise<Data>} load
 * @param {(data: Data) => void} render
 * @returns {() => Promise<void>} a function that triggers a reload
 */
export function watchResource({ container, signal, topics }, load, render) {
  let renderedJson = "";
  const refresh = coalesceCalls(async () => {
    try {
      const data = await load();
      const json = JSON.stringify(data);
      if (signal.aborted || json === renderedJson) return;
      renderedJson = json;
      render(data);
    } catch (error) {
      if (signal.aborted || (renderedJson && isConnectionError(error))) return;
      renderedJson = "";
      setChildren(container, renderErrorState(error, refresh));
    }
  });
  setChildren(container, renderLoadingState());
  subscribe(topics, refresh, signal);
  refresh();
  return refresh;
}

/** @param {unknown} error */
export function isConnectionError(error) {
  return error instanceof ApiError && (error.status === 0 || error.status === 401);
}
