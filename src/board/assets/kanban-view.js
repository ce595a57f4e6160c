// Kanban view: one column per status, with drag and drop and keyboard navigation.

import { moveTask } from "./actions.js";
import { canEdit } from "./api.js";
import { STATUSES } from "./badges.js";
import { Column } from "./column.js";
import { findClosest, h } from "./dom.js";
import { enableDragging } from "./drag.js";
import { mountFilteredView } from "./filters.js";

/** @import { Store } from "./store.js" */
/** @import { Card, Status } from "./types.js" */
/** @import { ViewContext } from "./views.js" */

/** @param {ViewContext} context */
export function mountKanbanView(context) {
  const { store, signal } = context;
  const columns = STATUSES.map((status) => new Column(store, status));
  const board = h(
    "div",
    "kanban",
    columns.map((column) => column.element),
  );
  board.addEventListener("keydown", (event) => handleArrowKey(event, store, columns));

  if (canEdit) {
    enableDragging(board, signal, (id) => {
      // Capture the card at drag start, so that the server detects a concurrent move.
      const card = store.getCard(id);
      return (status, before) => {
        if (card) dropCard(store, columns, card, status, before);
      };
    });
  }

  /** @param {Card[]} cards */
  const renderCards = (cards) => {
    const focusedId = findClosest(document.activeElement, ".card")?.dataset.key;
    const cardsByStatus = Map.groupBy(cards, (card) => card.status);
    for (const column of columns) column.setCards(cardsByStatus.get(column.status) ?? []);
    if (focusedId === undefined || board.contains(document.activeElement)) return;
    for (const column of columns) column.focusRow(column.indexOf(focusedId));
  };
  mountFilteredView(context, board, renderCards, { hasStatusFilter: false });
}

/**
 * @param {Store} store
 * @param {Column[]} columns
 * @param {Card} card
 * @param {Status} status
 * @param {string | undefined} beforeId id of the visible card after the insertion point, if any
 */
function dropCard(store, columns, card, status, beforeId) {
  const column = columns[STATUSES.indexOf(status)];
  const before = status === "done" ? null : (beforeId ?? null);
  const nextId = column.getCardAt(column.indexOf(card.id) + 1)?.id ?? null;
  const isUnchanged =
    status === card.status && (status === "done" || before === card.id || before === nextId);
  if (!isUnchanged) moveTask(store, card, status, before);
}

/**
 * Arrow keys move the focus; with Shift they move the focused card.
 * @param {KeyboardEvent} event
 * @param {Store} store
 * @param {Column[]} columns
 */
function handleArrowKey(event, store, columns) {
  const key = findClosest(event.target, ".slot > [data-key]")?.dataset.key;
  const columnIndex = columns.findIndex((column) =>
    column.element.contains(document.activeElement),
  );
  if (key === undefined || event.altKey || event.ctrlKey || event.metaKey) return;
  const column = columns[columnIndex];
  const index = column.indexOf(key);
  const lastIndex = column.rows.items.length - 1;
  const columnDelta = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const targetIndex = {
    ArrowUp: Math.max(0, index - 1),
    ArrowDown: Math.min(lastIndex, index + 1),
    Home: 0,
    End: lastIndex,
  }[event.key];
  if (columnDelta === undefined && targetIndex === undefined) return;
  event.preventDefault();

  if (!event.shiftKey) {
    if (targetIndex !== undefined) return column.focusRow(targetIndex);
    const candidates =
      columnDelta === 1 ? columns.slice(columnIndex + 1) : columns.slice(0, columnIndex).reverse();
    const nextColumn = candidates.find((candidate) => candidate.rows.items.length > 0);
    return nextColumn?.focusRow(Math.min(index, nextColumn.rows.items.length - 1));
  }

  const card = column.getCardAt(index);
  const targetColumn = columns[columnIndex + (columnDelta ?? 0)];
  if (!card || !targetColumn || !canEdit) return;
  let insertionIndex = targetIndex ?? 0;
  if (insertionIndex > index) insertionIndex += 1;
  dropCard(store, columns, card, targetColumn.status, targetColumn.getCardAt(insertionIndex)?.id);
  targetColumn.focusRow(targetColumn.indexOf(card.id));
}
