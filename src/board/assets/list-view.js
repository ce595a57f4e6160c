// List view: a sortable, filterable grid of tasks with inline editing.

import {
  PRIORITIES,
  STATUSES,
  formatBlocker,
  getBlockers,
  renderCostBadge,
  renderLinesBadge,
} from "./badges.js";
import { findClosest, h, queryAll, setChildren } from "./dom.js";
import { renderFieldValue } from "./fields.js";
import { mountFilteredView } from "./filters.js";
import { renderIcon } from "./icons.js";
import { buildHref } from "./route.js";
import { VirtualList } from "./virtual-list.js";

/** @import { Child } from "./dom.js" */
/** @import { FieldName } from "./fields.js" */
/** @import { Store } from "./store.js" */
/** @import { Card } from "./types.js" */
/** @import { ViewContext } from "./views.js" */

/**
 * @typedef {object} ListColumn
 * @property {string} label
 * @property {(card: Card) => string | number | null | undefined} getSortKey
 * @property {(store: Store, card: Card) => HTMLElement} renderCell
 * @property {boolean} [isNumeric]
 */

const PAGE_ROWS = 15;
const collator = new Intl.Collator(undefined, { numeric: true, sensitivity: "base" });

/** @type {(name: FieldName) => ListColumn["renderCell"]} */
const createCellRenderer = (name) => (store, card) => renderFieldValue(store, card, name);
/** @type {(label: string, mark: Child) => HTMLElement} */
const renderReadOnlyCell = (label, content) =>
  h("span", { class: "value muted small", "data-key": label }, content);

/** @type {ListColumn[]} */
const COLUMNS = [
  {
    label: "Id",
    getSortKey: (card) => card.id,
    renderCell: (_, { id }) =>
      h(
        "a",
        { class: "value mono muted", href: buildHref({ task: id }), title: "Open", "data-key": id },
        h("span", "clip", id),
      ),
  },
  {
    label: "Title",
    getSortKey: (card) => card.title,
    renderCell: (store, card) => renderFieldValue(store, card, "title", renderTitle(card)),
  },
  {
    label: "Status",
    getSortKey: (card) => STATUSES.indexOf(card.status),
    renderCell: createCellRenderer("status"),
  },
  {
    label: "Priority",
    getSortKey: (card) => PRIORITIES.indexOf(card.priority),
    renderCell: createCellRenderer("priority"),
  },
  {
    label: "Category",
    getSortKey: (card) => card.category,
    renderCell: createCellRenderer("category"),
  },
  { label: "Phase", getSortKey: (card) => card.phase, renderCell: createCellRenderer("phase") },
  {
    label: "Assignee",
    getSortKey: (card) => card.assigned_to,
    renderCell: createCellRenderer("assigned_to"),
  },
  { label: "Due", getSortKey: (card) => card.due, renderCell: createCellRenderer("due") },
  {
    label: "Lines",
    isNumeric: true,
    getSortKey: countChangedLines,
    renderCell: (_, card) => renderReadOnlyCell("Lines", renderLinesBadge(card)),
  },
  {
    label: "Cost",
    isNumeric: true,
    getSortKey: (card) => card.cost_usd,
    renderCell: (_, card) => renderReadOnlyCell("Cost", renderCostBadge(card)),
  },
];

/** @param {ViewContext} context */
export function mountListView(context) {
  const headerRow = h("div", { class: "grid-row grid-head", role: "row", "aria-rowindex": 1 });
  const body = h("div", { class: "grid-body", role: "rowgroup" });
  const grid = h("div", { class: "grid", role: "grid", "aria-label": "Tasks" }, headerRow, body);
  /** @type {{column: ListColumn, direction: number} | undefined} */
  let sortOrder;
  /** @type {Card[]} */
  let cards = [];

  /** @type {VirtualList<Card>} */
  const rows = new VirtualList({
    scroller: grid,
    body,
    estimatedHeight: 36,
    getKey: (card) => card.id,
    renderItem: (card) => renderRow(context.store, card),
    onRowPositioned: (node, index) => {
      node.ariaRowIndex = String(index + 2);
    },
    onRendered: () => updateTabStop(body),
  });

  const renderRows = (newCards = cards) => {
    cards = newCards;
    grid.ariaRowCount = String(cards.length + 1);
    rows.setItems(sortOrder ? sortCards(cards, sortOrder.column, sortOrder.direction) : cards);
  };
  /** @param {ListColumn} column */
  const renderColumnHeader = (column) => {
    const direction = sortOrder?.column === column ? sortOrder.direction : 0;
    const initialDirection = column.isNumeric ? -1 : 1;
    const onclick = () => {
      sortOrder =
        direction === -initialDirection
          ? undefined
          : { column, direction: direction ? -initialDirection : initialDirection };
      setChildren(headerRow, COLUMNS.map(renderColumnHeader));
      grid.scrollTop = 0;
      renderRows();
    };
    return h(
      "div",
      {
        role: "columnheader",
        class: column.isNumeric ? "end" : null,
        "aria-sort": { 1: "ascending", "-1": "descending" }[direction],
      },
      h(
        "button",
        { type: "button", class: "value", "data-key": column.label, onclick },
        column.label,
        direction !== 0 && renderIcon("down"),
      ),
    );
  };

  setChildren(headerRow, COLUMNS.map(renderColumnHeader));
  body.addEventListener("keydown", (event) => handleArrowKey(event, rows));
  body.addEventListener("focusin", () => updateTabStop(body));
  mountFilteredView(context, grid, renderRows, { hasStatusFilter: true });
}

/**
 * @param {Store} store
 * @param {Card} card
 */
function renderRow(store, card) {
  const cells = COLUMNS.map(({ renderCell, isNumeric }) =>
    h("div", { role: "gridcell", class: isNumeric ? "end" : null }, renderCell(store, card)),
  );
  return h("div", { class: "grid-row", role: "row" }, cells);
}

/** @param {Card} card */
function renderTitle(card) {
  const names = getBlockers(card).map(formatBlocker).join(", ");
  return [
    h("span", "clip", card.title),
    names &&
      h(
        "span",
        { class: "fact amber", role: "img", title: `Blocked by ${names}` },
        renderIcon("lock"),
      ),
    card.archived &&
      h("span", { class: "fact muted", role: "img", title: "Archived" }, renderIcon("archive")),
  ];
}

/** @param {Card} card */
function countChangedLines(card) {
  return (card.lines_added ?? 0) + (card.lines_removed ?? 0) || null;
}

/**
 * Sorts `cards` by `column`. Null values sort last in both directions.
 * @param {Card[]} cards
 * @param {ListColumn} column
 * @param {number} direction
 */
function sortCards(cards, { getSortKey }, direction) {
  const entries = cards.map((card) => ({ card, value: getSortKey(card) ?? null }));
  entries.sort(({ value: a }, { value: b }) => {
    if (a === null || b === null) return Number(a === null) - Number(b === null);
    return direction * (typeof a === "number" ? a - Number(b) : collator.compare(a, String(b)));
  });
  return entries.map(({ card }) => card);
}

/**
 * Roving tabindex: the grid body has one tab stop, and the arrow keys move between cells.
 * @param {HTMLElement} body
 */
function updateTabStop(body) {
  const cells = queryAll(body, ".value");
  const tabStop = cells.find((cell) => cell === document.activeElement) ?? cells[0];
  for (const cell of cells) cell.tabIndex = cell === tabStop ? 0 : -1;
}

/**
 * @param {KeyboardEvent} event
 * @param {VirtualList<Card>} rows
 */
function handleArrowKey(event, rows) {
  const currentRow = findClosest(event.target, ".grid-row");
  if (!currentRow || event.altKey || event.ctrlKey || event.metaKey) return;
  const lastIndex = rows.items.length - 1;
  const rowDelta =
    {
      ArrowUp: -1,
      ArrowDown: 1,
      PageUp: -PAGE_ROWS,
      PageDown: PAGE_ROWS,
      Home: -lastIndex,
      End: lastIndex,
    }[event.key] ?? 0;
  const columnDelta = { ArrowLeft: -1, ArrowRight: 1 }[event.key] ?? 0;
  if (!rowDelta && !columnDelta) return;
  event.preventDefault();
  const column =
    queryAll(currentRow, ".value").findIndex((cell) => cell === event.target) + columnDelta;
  const targetRow = rowDelta
    ? rows.scrollToRow(
        Math.max(0, Math.min(lastIndex, Number(currentRow.ariaRowIndex) - 2 + rowDelta)),
      )
    : currentRow;
  if (targetRow) queryAll(targetRow, ".value")[column]?.focus();
}
