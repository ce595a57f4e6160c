// Search dialog for tasks, notes, documents, commits and sessions.

import { fetchJson, snapshot } from "./api.js";
import { renderStatusIcon } from "./badges.js";
import { matchesAllWords } from "./controls.js";
import { openDialog } from "./dialog.js";
import { h, setChildren } from "./dom.js";
import { coalesceCalls } from "./events.js";
import { formatCount } from "./format.js";
import { renderIcon } from "./icons.js";
import { navigateTo } from "./route.js";
import { formatError, showError, showToast } from "./toast.js";

/** @import { IconName } from "./icons.js" */
/** @import { Store } from "./store.js" */
/** @import { SearchHit, Note } from "./types.js" */

const MAX_RESULTS = 30;
const SEARCH_HINT = snapshot
  ? "Search this snapshot's task titles and notes."
  : "Search tasks, notes, documents, commits and sessions.";

/** @type {Record<SearchHit["kind"], IconName>} */
const HIT_ICONS = {
  task: "todo",
  archive: "archive",
  note: "notes",
  doc: "list",
  commit: "commit",
  session: "sessions",
};

/** @param {Store} store */
export function openSearch(store) {
  const combobox = {
    role: "combobox",
    "aria-controls": "hits",
    "aria-expanded": false,
    "aria-label": "Search everything",
  };
  const input = h("input", {
    ...combobox,
    placeholder: "Search everything",
    autocomplete: "off",
    maxlength: 1000,
  });
  const list = h("div", {
    id: "hits",
    class: "hits",
    role: "listbox",
    "aria-label": "Results",
    tabindex: -1,
    hidden: true,
  });
  const status = h("p", { class: "search-status", role: "status" }, SEARCH_HINT);
  const dialog = openDialog(
    "Search",
    "search",
    h("div", "search-box", renderIcon("search"), input, h("kbd", "", "Esc")),
    list,
    status,
  );
  /** @type {SearchHit[]} */
  let hits = [];
  let selectedIndex = 0;

  /** @param {number} index */
  const selectHit = (index) => {
    selectedIndex = index;
    [...list.children].forEach((option, optionIndex) => {
      option.ariaSelected = String(optionIndex === index);
    });
    list.children[index]?.scrollIntoView({ block: "nearest" });
    input.setAttribute("aria-activedescendant", list.children[index]?.id ?? "");
  };
  /** @param {SearchHit} hit */
  const activateHit = (hit) => {
    dialog.close();
    openHit(hit);
  };
  const runSearch = coalesceCalls(async () => {
    const query = input.value.trim();
    try {
      hits = query ? await fetchHits(store, query) : [];
      status.textContent = query ? formatHitCount(hits.length) : SEARCH_HINT;
    } catch (error) {
      hits = [];
      status.textContent = formatError(error);
    }
    setChildren(
      list,
      hits.map((hit, index) =>
        h(
          "div",
          { id: `hit-${index}`, class: "hit", role: "option", onclick: () => activateHit(hit) },
          renderHit(store, hit, query),
        ),
      ),
    );
    list.hidden = hits.length === 0;
    input.ariaExpanded = String(hits.length > 0);
    selectHit(0);
  });

  let pendingSearch = Promise.resolve();
  input.addEventListener("input", () => {
    pendingSearch = runSearch();
  });
  input.addEventListener("keydown", async (event) => {
    const step = { ArrowDown: 1, ArrowUp: hits.length - 1, Enter: 0 }[event.key];
    if (step === undefined || event.isComposing) return;
    event.preventDefault();
    await pendingSearch;
    if (hits.length === 0) return;
    if (event.key === "Enter") activateHit(hits[selectedIndex]);
    else selectHit((selectedIndex + step) % hits.length);
  });
  dialog.addEventListener("click", (event) => {
    if (event.target === dialog) dialog.close();
  });
}

/**
 * @param {Store} store
 * @param {string} query
 * @returns {Promise<SearchHit[]>}
 */
async function fetchHits(store, query) {
  if (!snapshot) {
    return (
      await fetchJson(
        `${store.buildPath("search")}?${new URLSearchParams({ q: query, limit: String(MAX_RESULTS) })}`,
      )
    ).hits;
  }
  /** @type {{notes: Note[]}} */
  const { notes } = await fetchJson(store.buildPath("notes"));
  const text = query.toLowerCase();
  /** @type {(kind: SearchHit["kind"]) => (record: {id: string, title: string}) => SearchHit} */
  const toHit =
    (kind) =>
    ({ id, title }) => ({ kind, id, title, locator: `${kind}#${id}`, snippet: "" });
  return [
    ...notes
      .filter((note) =>
        matchesAllWords(text, [note.id, note.title, note.text, note.why, ...note.tags]),
      )
      .map(toHit("note")),
    ...(store.cards ?? [])
      .filter((card) =>
        matchesAllWords(text, [card.id, card.title, card.category, ...(card.tags ?? [])]),
      )
      .map(toHit("task")),
  ].slice(0, MAX_RESULTS);
}

/**
 * @param {Store} store
 * @param {SearchHit} hit
 * @param {string} query
 */
function renderHit(store, { kind, id, title, locator, snippet }, query) {
  const card = kind === "task" && id ? store.getCard(id) : undefined;
  return [
    card ? renderStatusIcon(card.status) : renderIcon(HIT_ICONS[kind], "muted"),
    h("span", "clip", highlightMatches(title, query)),
    h("span", "mono muted clip locator", kind === "doc" ? locator : `${kind} ${id?.slice(0, 7)}`),
    snippet && snippet !== title && h("p", "", highlightMatches(snippet, query)),
  ];
}

/**
 * @param {string} text
 * @param {string} query
 */
function highlightMatches(text, query) {
  const words = query.match(/[\p{L}\p{N}]+/gu);
  if (!words) return text;
  return text
    .split(new RegExp(`(${words.join("|")})`, "iu"))
    .map((segment, index) => (index % 2 ? h("mark", "", segment) : segment));
}

/**
 * Navigates to `hit`. Documents and commits have no view, so this copies their id or locator.
 * @param {SearchHit} hit
 */
function openHit({ kind, id, locator }) {
  if (id && (kind === "task" || kind === "archive")) return navigateTo({ task: id });
  if (id && (kind === "note" || kind === "session")) {
    return navigateTo({ view: `${kind}s`, item: id });
  }
  const text = id ?? locator;
  navigator.clipboard.writeText(text).then(() => showToast(`Copied ${text}`), showError);
}

/** @param {number} count */
function formatHitCount(count) {
  if (count === 0) return "Nothing matches. Try fewer or other words.";
  return count === MAX_RESULTS ? `The best ${MAX_RESULTS} results` : formatCount(count, "result");
}
