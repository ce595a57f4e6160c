// Virtualized list with variable row heights. Only rows near the viewport are rendered.

import { focusByKey, getFocusedKey, h, observeResize } from "./dom.js";
import { isBeingEdited } from "./inline-editor.js";

/** Distance outside the viewport within which rows are rendered, in pixels. */
const OVERSCAN = 240;

/** @template Item */
export class VirtualList {
  /** @type {Item[]} */
  items = [];
  /** @type {Map<string, {item: Item, node: HTMLElement}>} */
  #renderedRows = new Map();
  /** @type {Map<string, number>} */
  #heights = new Map();
  #topSpacer = h("div", { "aria-hidden": true });
  #bottomSpacer = h("div", { "aria-hidden": true });
  #options;

  /**
   * @param {object} options
   * @param {HTMLElement} options.scroller
   * @param {HTMLElement} options.body parent of the rows, inside `scroller`
   * @param {number} options.estimatedHeight height of an unmeasured row, in pixels
   * @param {(item: Item) => string} options.getKey
   * @param {(item: Item) => HTMLElement} options.renderItem cached by item identity
   * @param {(node: HTMLElement, index: number) => void} [options.onRowPositioned]
   * @param {() => void} [options.onRendered]
   */
  constructor(options) {
    this.#options = options;
    options.body.append(this.#topSpacer, this.#bottomSpacer);
    options.scroller.addEventListener("scroll", () => this.#renderVisibleRows(), { passive: true });
    options.body.addEventListener("editend", () => this.#renderVisibleRows());
    observeResize(options.scroller, () => this.#renderVisibleRows());
  }

  /** @param {Item[]} items */
  setItems(items) {
    this.items = items;
    this.#renderVisibleRows();
  }

  /**
   * Scrolls the row at `index` into view and returns its element.
   * @param {number} index
   */
  scrollToRow(index) {
    const item = this.items[index];
    if (item === undefined) return undefined;
    const key = this.#options.getKey(item);
    if (!this.#renderedRows.has(key)) {
      this.#options.scroller.scrollTop = this.#sumRowHeights(0, index);
      this.#renderVisibleRows();
    }
    const node = this.#renderedRows.get(key)?.node;
    node?.scrollIntoView({ block: "nearest", inline: "nearest" });
    return node;
  }

  #renderVisibleRows() {
    const { scroller, getKey, onRowPositioned, onRendered } = this.#options;
    if (!scroller.isConnected) return;
    const { items } = this;
    const viewportHeight = scroller.clientHeight;
    const top = Math.min(scroller.scrollTop, this.#sumRowHeights(0, items.length) - viewportHeight);
    let start = 0;
    let offset = 0;
    while (start < items.length && offset + this.#getRowHeight(start) < top - OVERSCAN) {
      offset += this.#getRowHeight(start);
      start++;
    }
    let end = start;
    while (end < items.length && offset < Math.max(top, 0) + viewportHeight + OVERSCAN) {
      offset += this.#getRowHeight(end);
      end++;
    }

    const visibleItems = items.slice(start, end);
    const nodes = this.#reconcileRows(visibleItems);
    this.#topSpacer.style.height = `${this.#sumRowHeights(0, start)}px`;
    this.#bottomSpacer.style.height = `${this.#sumRowHeights(end, items.length)}px`;
    nodes.forEach((node, index) => onRowPositioned?.(node, start + index));
    onRendered?.();

    const estimatedTotal = this.#sumRowHeights(start, end);
    nodes.forEach((node, index) => {
      if (node.offsetHeight) this.#heights.set(getKey(visibleItems[index]), node.offsetHeight);
    });
    const isUnderfilled = estimatedTotal - this.#sumRowHeights(start, end) > OVERSCAN / 2;
    if (isUnderfilled && end < items.length) this.#renderVisibleRows();
  }

  /**
   * Updates `body` to contain exactly `visibleItems`, reusing existing rows where possible.
   * @param {Item[]} visibleItems
   */
  #reconcileRows(visibleItems) {
    const { body, getKey, renderItem } = this.#options;
    const previousRows = this.#renderedRows;
    const [focusedRowKey, focusedRow] =
      [...previousRows].find(([, { node }]) => node.contains(document.activeElement)) ?? [];
    const focusedChildKey = focusedRow && getFocusedKey(focusedRow.node);

    this.#renderedRows = new Map();
    for (const item of visibleItems) {
      const previousRow = previousRows.get(getKey(item));
      const isReused =
        previousRow && (previousRow.item === item || isBeingEdited(previousRow.node));
      this.#renderedRows.set(
        getKey(item),
        isReused ? previousRow : { item, node: renderItem(item) },
      );
    }
    for (const [key, row] of previousRows) {
      if (this.#renderedRows.get(key) === row) continue;
      // Editors save on blur, which some browsers do not fire when an element is removed.
      if (row === focusedRow && document.activeElement instanceof HTMLElement) {
        document.activeElement.blur();
      }
      row.node.remove();
    }

    const nodes = [...this.#renderedRows.values()].map((row) => row.node);
    let next = this.#topSpacer.nextSibling;
    for (const node of nodes) {
      if (node === next) next = node.nextSibling;
      else body.insertBefore(node, next);
    }
    const replacement =
      focusedRowKey === undefined ? undefined : this.#renderedRows.get(focusedRowKey)?.node;
    if (replacement && !replacement.contains(document.activeElement)) {
      focusByKey(replacement, focusedChildKey);
    }
    return nodes;
  }

  /** @param {number} index */
  #getRowHeight(index) {
    return (
      this.#heights.get(this.#options.getKey(this.items[index])) ?? this.#options.estimatedHeight
    );
  }

  /**
   * @param {number} start
   * @param {number} end
   */
  #sumRowHeights(start, end) {
    let height = 0;
    for (let index = start; index < end; index++) height += this.#getRowHeight(index);
    return height;
  }
}
