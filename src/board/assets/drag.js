// Drag and drop for cards, by mouse or by touch after a long press.

import { findClosest, h, queryAll } from "./dom.js";

/** @import { Status } from "./types.js" */
/** @typedef {(status: Status, beforeId: string | undefined) => unknown} DropHandler */

const START_DISTANCE = 5;
const LONG_PRESS_MS = 300;
const SCROLL_ZONE = 44;
const SCROLL_STEP = 12;

/**
 * @param {HTMLElement} board
 * @param {AbortSignal} signal
 * @param {(id: string) => DropHandler} onDragStart
 */
export function enableDragging(board, signal, onDragStart) {
  board.addEventListener("pointerdown", (event) => {
    const card = findClosest(event.target, ".card");
    if (card && event.button === 0 && event.isPrimary) {
      trackPointerPress(board, card, event, onDragStart);
    }
  });
  // Register these before a touch starts; otherwise the browser scrolls instead.
  /** @param {Event} event */
  const preventWhileDragging = (event) => {
    if (document.body.classList.contains("dragging")) event.preventDefault();
  };
  board.addEventListener("touchmove", preventWhileDragging, { passive: false, signal });
  board.addEventListener("contextmenu", preventWhileDragging, { signal });
}

/**
 * Tracks one pointer press until it resolves to a click, a scroll or a drag.
 * @param {HTMLElement} board
 * @param {HTMLElement} card
 * @param {PointerEvent} downEvent
 * @param {(id: string) => DropHandler} onDragStart
 */
function trackPointerPress(board, card, downEvent, onDragStart) {
  const controller = new AbortController();
  const { signal } = controller;
  const pointer = { x: downEvent.clientX, y: downEvent.clientY };
  const isTouch = downEvent.pointerType === "touch";
  /** @type {DropHandler | undefined} */
  let onDrop;

  const startDrag = () => {
    if (signal.aborted) return;
    onDrop = onDragStart(card.dataset.key ?? "");
    showDragPreview(board, card, downEvent, pointer, signal);
  };
  /** @param {PointerEvent} event */
  const handleMove = (event) => {
    Object.assign(pointer, { x: event.clientX, y: event.clientY });
    if (
      onDrop ||
      Math.hypot(pointer.x - downEvent.clientX, pointer.y - downEvent.clientY) < START_DISTANCE
    ) {
      return;
    }
    if (isTouch) controller.abort();
    else startDrag();
  };
  const handleRelease = () => {
    const dropTarget = findDropTarget(pointer);
    controller.abort();
    if (!onDrop) return;
    addEventListener("click", (click) => click.preventDefault(), {
      capture: true,
      once: true,
      signal: AbortSignal.timeout(50),
    });
    if (dropTarget) onDrop(dropTarget.status, dropTarget.beforeId);
  };

  if (isTouch) setTimeout(startDrag, LONG_PRESS_MS);
  addEventListener("pointermove", handleMove, { signal });
  addEventListener("pointerup", handleRelease, { signal });
  addEventListener("pointercancel", () => controller.abort(), { signal });
  addEventListener(
    "keydown",
    (event) => {
      if (event.key === "Escape") controller.abort();
    },
    { signal },
  );
}

/**
 * Renders the drag preview and the drop indicator on each frame until `signal` aborts.
 * @param {HTMLElement} board
 * @param {HTMLElement} card
 * @param {PointerEvent} downEvent
 * @param {{x: number, y: number}} pointer
 * @param {AbortSignal} signal
 */
function showDragPreview(board, card, downEvent, pointer, signal) {
  const { left, top, width } = card.getBoundingClientRect();
  const preview = h("div", { class: "card ghost", inert: true }, [
    ...card.cloneNode(true).childNodes,
  ]);
  const dropIndicator = h("div", "drop-line");
  preview.style.width = `${width}px`;
  card.classList.add("lifted");
  document.body.classList.add("dragging");
  document.body.append(dropIndicator, preview);

  /** @param {HTMLElement} [target] */
  const highlightColumn = (target) =>
    queryAll(board, ".column").forEach((column) =>
      column.classList.toggle("target", column === target),
    );
  const renderFrame = () => {
    if (signal.aborted) return;
    const dropTarget = findDropTarget(pointer);
    preview.style.translate = `${left + pointer.x - downEvent.clientX}px ${top + pointer.y - downEvent.clientY}px`;
    highlightColumn(dropTarget?.column);
    dropIndicator.hidden = !dropTarget || dropTarget.status === "done";
    const boardBounds = board.getBoundingClientRect();
    board.scrollLeft += getScrollDelta(pointer.x, boardBounds.left, boardBounds.right);
    if (dropTarget) {
      const bounds = dropTarget.list.getBoundingClientRect();
      dropIndicator.style.width = `${bounds.width - 16}px`;
      dropIndicator.style.translate = `${bounds.left + 8}px ${Math.max(bounds.top, Math.min(bounds.bottom, dropTarget.y)) - 3}px`;
      dropTarget.list.scrollTop += getScrollDelta(pointer.y, bounds.top, bounds.bottom);
    }
    requestAnimationFrame(renderFrame);
  };
  renderFrame();
  signal.addEventListener("abort", () => {
    highlightColumn();
    preview.remove();
    dropIndicator.remove();
    card.classList.remove("lifted");
    document.body.classList.remove("dragging");
  });
}

/**
 * Returns the insertion point nearest to `point`, or undefined outside all columns.
 * @param {{x: number, y: number}} point
 */
function findDropTarget({ x, y }) {
  const column = findClosest(document.elementFromPoint(x, y), ".column");
  if (!column) return undefined;
  const [list] = queryAll(column, ".cards");
  const cards = queryAll(list, ".card").map((card) => ({
    id: card.dataset.key,
    bounds: card.getBoundingClientRect(),
  }));
  const nextCard = cards.find(({ bounds }) => y < bounds.top + bounds.height / 2);
  const endY = (cards.at(-1)?.bounds.bottom ?? 0) + 5;
  const status = /** @type {Status} */ (column.dataset.status);
  return {
    column,
    list,
    status,
    beforeId: nextCard?.id,
    y: nextCard ? nextCard.bounds.top - 1 : endY,
  };
}

/**
 * Returns the auto-scroll distance, which is 0 unless `position` is near `min` or `max`.
 * @type {(at: number, from: number, to: number) => number}
 */
const getScrollDelta = (position, min, max) => {
  if (position < min + SCROLL_ZONE) return -SCROLL_STEP;
  return position > max - SCROLL_ZONE ? SCROLL_STEP : 0;
};
