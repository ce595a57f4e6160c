// Master-detail layout for notes and sessions. The route's `item` is the selection.

import { h, queryAll, setChildren } from "./dom.js";
import { subscribe } from "./events.js";
import { renderIcon } from "./icons.js";
import { buildHref, getRoute } from "./route.js";
import { VirtualList } from "./virtual-list.js";

/** @import { Child } from "./dom.js" */

/** @template {{id: string}} Item */
export class MasterDetail {
  #list = h("nav", "index");
  #detail = h("div", { class: "reader", role: "group", tabindex: 0 });
  element = h("div", "panes", this.#list, this.#detail);
  #selection = { id: "", controller: new AbortController() };
  #rows;
  #options;

  /**
   * @param {object} options
   * @param {string} options.itemName
   * @param {AbortSignal} options.signal
   * @param {(item: Item) => Child} options.renderEntry renders an item's content in the list
   * @param {(id: string, container: HTMLElement, signal: AbortSignal) => void} options.mountDetail
   */
  constructor(options) {
    this.#options = options;
    this.#list.ariaLabel = `All ${options.itemName}s`;
    this.#detail.ariaLabel = `The open ${options.itemName}`;
    /** @type {VirtualList<Item>} */
    this.#rows = new VirtualList({
      scroller: this.#list,
      body: this.#list,
      estimatedHeight: 60,
      getKey: (item) => item.id,
      renderItem: (item) =>
        h(
          "div",
          "",
          h(
            "a",
            { class: "entry", href: buildHref({ item: item.id, task: "" }), "data-key": item.id },
            options.renderEntry(item),
          ),
        ),
      onRendered: () => this.#highlightSelection(),
    });
    subscribe(["route"], () => this.#syncSelection(), options.signal);
  }

  /**
   * @param {HTMLElement} container
   * @param {Item[]} items
   */
  setItems(container, items) {
    if (this.element.parentNode !== container) setChildren(container, this.element);
    this.#rows.setItems(items);
    this.#syncSelection();
  }

  /** Selects the route's item, falling back to the current selection, then the first item. */
  #syncSelection() {
    const { item } = getRoute();
    const isStillListed = this.#rows.items.some((candidate) => candidate.id === this.#selection.id);
    const id = item || (isStillListed ? this.#selection.id : (this.#rows.items[0]?.id ?? ""));
    this.element.classList.toggle("chosen", item !== "");
    if (!id || id === this.#selection.id) return;
    this.#selection.controller.abort();
    this.#selection = { id, controller: new AbortController() };
    this.#highlightSelection();
    this.#options.mountDetail(
      id,
      this.#detail,
      AbortSignal.any([this.#options.signal, this.#selection.controller.signal]),
    );
  }

  #highlightSelection() {
    for (const link of queryAll(this.#list, ".entry")) {
      link.ariaCurrent = link.dataset.key === this.#selection.id ? "true" : null;
    }
  }
}

/**
 * Renders the link back to the list, for narrow screens that display only one pane.
 * @param {string} label
 */
export function renderBackLink(label) {
  return h(
    "a",
    { class: "button quiet back", href: buildHref({ item: "", task: "" }) },
    renderIcon("back"),
    label,
  );
}
