// Shared components: boxes, sections, meters and link lists.

import { renderStatusIcon } from "./badges.js";
import { h } from "./dom.js";
import { toSentenceCase } from "./format.js";
import { renderIcon } from "./icons.js";
import { buildHref } from "./route.js";

/** @import { Child } from "./dom.js" */
/** @import { Store } from "./store.js" */
/** @import { Link } from "./types.js" */

/** Maps a link field to its labels: [outgoing, incoming]. */
const LINK_LABELS = new Map([
  ["depends_on", ["Depends on", "Needed by"]],
  ["related", ["Related", "Related"]],
  ["notes", ["Notes", "Tasks"]],
  ["tasks", ["Tasks", "Notes"]],
  ["supersedes", ["Supersedes", "Superseded by"]],
  ["sessions", ["Sessions", "Linked from"]],
]);

/**
 * Renders a bordered section with a heading.
 * @param {string} title
 * @param {Child} headerContent displayed at the end of the header row
 * @param {...Child} children
 */
export function renderBox(title, headerContent, ...children) {
  const header = h(
    "header",
    "",
    h("h2", "", title),
    h("div", "row push muted small", headerContent),
  );
  return h("section", { class: "box", "aria-label": title }, header, ...children);
}

/**
 * Renders a titled section of a panel or an article.
 * @param {string} title
 * @param {Child} headerContent
 * @param {...Child} children
 */
export function renderSection(title, headerContent, ...children) {
  return h(
    "section",
    { class: "part", "aria-label": title },
    h("header", "", h("h3", "", title), h("div", "row push", headerContent)),
    ...children,
  );
}

/**
 * Renders a scroll container. It is focusable so that the keyboard can always scroll it.
 * @param {string} label
 * @param {...Child} children
 */
export function renderPage(label, ...children) {
  return h("div", { class: "page", role: "group", "aria-label": label, tabindex: 0 }, ...children);
}

/**
 * @param {string} key
 * @param {Child} summary
 * @param {...Child} children
 */
export function renderCollapsible(key, summary, ...children) {
  return h("details", { class: "more", "data-key": key }, h("summary", "", summary), ...children);
}

/** @param {string[]} paths */
export function renderPathList(paths) {
  return h(
    "ul",
    "paths",
    paths.map((path) => h("li", "", path)),
  );
}

/**
 * Renders a stacked bar in which each segment's width is `count / total`.
 * @param {{count: number, colorClass: string}[]} segments
 * @param {number} total
 */
export function renderMeter(segments, total) {
  const elements = segments
    .filter((segment) => segment.count > 0)
    .map(({ count, colorClass }) => {
      const element = h("span", colorClass);
      element.style.width = `${(100 * count) / total}%`;
      return element;
    });
  return h("div", { class: "meter", "aria-hidden": true }, elements);
}

/**
 * @param {Store} store
 * @param {string} id
 * @param {string} [title] fallback for a task that is not in the store
 */
export function renderTaskLink(store, id, title = id) {
  const card = store.getCard(id);
  const content = [
    card ? renderStatusIcon(card.status) : renderIcon("todo", "muted"),
    h("span", "clip", card?.title ?? title),
  ];
  return h(
    "a",
    { class: "value", href: buildHref({ task: id }), "data-key": `task ${id}` },
    content,
  );
}

/** @param {string} id */
export function renderSessionLink(id, title = `Session ${id.slice(0, 8)}`) {
  const url = buildHref({ view: "sessions", item: id });
  return h(
    "a",
    { class: "value", href: url, "data-key": `session ${id}` },
    renderIcon("sessions", "muted"),
    h("span", "clip", title),
  );
}

/**
 * Renders the outgoing and incoming links of `record` as children for a `dl.links`.
 * @param {Store} store
 * @param {{links?: Link[], linked_from: Link[]}} record
 * @param {(link: Link) => Child} [renderControl] renders a control next to each outgoing link
 */
export function renderLinkRows(store, { links = [], linked_from: backlinks }, renderControl) {
  /** @type {(link: Link, side: number) => {name: string, row: HTMLElement}} */
  const toEntry = (link, direction) => ({
    name: LINK_LABELS.get(link.through)?.[direction] ?? toSentenceCase(link.through),
    row: h(
      "div",
      "row",
      link.kind === "task" ? renderTaskLink(store, link.id, link.title) : renderNoteLink(link),
      direction === 0 && renderControl?.(link),
    ),
  });
  const groups = Map.groupBy(
    [...links.map((link) => toEntry(link, 0)), ...backlinks.map((link) => toEntry(link, 1))],
    (entry) => entry.name,
  );
  return [...groups].flatMap(([name, members]) =>
    renderDefinition(
      name,
      members.map((entry) => entry.row),
    ),
  );
}

/**
 * Returns a `dt` and a `dd`, or an empty array if `rows` is empty.
 * @param {string} term
 * @param {Node[]} rows
 */
export function renderDefinition(term, rows) {
  return rows.length > 0 ? [h("dt", "", term), h("dd", "", rows)] : [];
}

/** @param {Link} link */
function renderNoteLink({ id, title }) {
  return h(
    "a",
    { class: "value", href: buildHref({ view: "notes", item: id }) },
    renderIcon("notes", "muted"),
    h("span", "clip", title),
  );
}
