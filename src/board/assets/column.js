// One status column of the kanban board.

import { addTask, archiveDone } from "./actions.js";
import { canEdit } from "./api.js";
import { STATUS, renderStatusIcon } from "./badges.js";
import { renderCard } from "./card.js";
import { renderIconButton } from "./controls.js";
import { h, queryAll, setChildren } from "./dom.js";
import { GROUPINGS, groupDoneCards } from "./done-groups.js";
import { formatInteger } from "./format.js";
import { renderIcon } from "./icons.js";
import { renderMenuButton } from "./menu.js";
import { readStorage, writeStorage } from "./storage.js";
import { VirtualList } from "./virtual-list.js";

/** @import { GroupHeading } from "./done-groups.js" */
/** @import { Store } from "./store.js" */
/** @import { Card, Status } from "./types.js" */

/** @type {Record<Status, string>} */
const EMPTY_MESSAGES = {
  backlog: "Ideas for later go here",
  todo: "Nothing is waiting to start",
  in_progress: "Nobody is working on a task",
  review: "Nothing needs a review",
  done: "Finished work collects here",
};

export class Column {
  /** @type {Card[]} */
  #cards = [];
  /** @type {Set<string>} */
  #collapsedGroups = new Set();
  #countLabel = h("span", "muted number");
  #actions = h("div", "actions");
  #list = h("div", { class: "cards", role: "list" });
  #store;
  #emptyMessage;

  /**
   * @param {Store} store
   * @param {Status} status
   */
  constructor(store, status) {
    const { label } = STATUS[status];
    this.#store = store;
    this.#emptyMessage = h("p", "column-empty", EMPTY_MESSAGES[status]);
    this.status = status;
    this.element = h(
      "section",
      { class: "column", "aria-label": label, "data-status": status },
      h(
        "header",
        "",
        renderStatusIcon(status),
        h("h2", "", label),
        this.#countLabel,
        this.#actions,
      ),
      this.#list,
      this.#emptyMessage,
    );
    /** @type {VirtualList<Card | GroupHeading>} */
    this.rows = new VirtualList({
      scroller: this.#list,
      body: this.#list,
      estimatedHeight: 100,
      getKey: (row) => ("id" in row ? row.id : row.group),
      renderItem: (row) =>
        h(
          "div",
          { class: "slot", role: "listitem" },
          "id" in row ? renderCard(row) : this.#renderHeading(row),
        ),
      onRowPositioned: (node, index) =>
        Object.assign(node, { ariaPosInSet: index + 1, ariaSetSize: this.rows.items.length }),
      onRendered: () => this.#updateTabStop(),
    });
    this.#list.addEventListener("focusin", () => this.#updateTabStop());
    this.#renderActions();
  }

  /** @param {Card[]} cards */
  setCards(cards) {
    this.#cards = cards;
    this.#countLabel.textContent = formatInteger(cards.length);
    this.#emptyMessage.hidden = cards.length > 0;
    this.rows.setItems(
      this.status === "done" ? groupDoneCards(cards, getGrouping(), this.#collapsedGroups) : cards,
    );
  }

  /** @param {string} key a card id or a group key */
  indexOf(key) {
    return this.rows.items.findIndex((row) => ("id" in row ? row.id : row.group) === key);
  }

  /** @param {number} index */
  getCardAt(index) {
    const row = this.rows.items[index];
    return row && "id" in row ? row : undefined;
  }

  /** @param {number} index */
  focusRow(index) {
    const node = this.rows.scrollToRow(index);
    if (node) queryAll(node, "[data-key]")[0].focus();
  }

  /** Roving tabindex: each column has one tab stop, and the arrow keys move within it. */
  #updateTabStop() {
    const rows = queryAll(this.#list, "[data-key]");
    const isVisible = (/** @type {HTMLElement} */ row) =>
      (row.parentElement?.offsetTop ?? 0) >= this.#list.scrollTop;
    const tabStop =
      rows.find((row) => row === document.activeElement) ?? rows.find(isVisible) ?? rows[0];
    for (const row of rows) row.tabIndex = row === tabStop ? 0 : -1;
  }

  /** @param {GroupHeading} heading */
  #renderHeading({ group, label, count, isOpen }) {
    const onclick = () => {
      if (this.#collapsedGroups.has(group)) this.#collapsedGroups.delete(group);
      else this.#collapsedGroups.add(group);
      this.setCards(this.#cards);
    };
    const content = [
      renderIcon("down"),
      h("span", "clip", label),
      h("span", "push number", formatInteger(count)),
    ];
    return h(
      "button",
      { type: "button", class: "group", "aria-expanded": isOpen, "data-key": group, onclick },
      content,
    );
  }

  #renderActions() {
    const { status } = this;
    if (status !== "done") {
      return setChildren(
        this.#actions,
        canEdit &&
          renderIconButton("plus", `Add a task to ${STATUS[status].label}`, () =>
            addTask(this.#store, status),
          ),
      );
    }
    /** @param {string} value */
    const onSelect = (value) => {
      writeStorage("grouping", value);
      this.#renderActions();
      this.setCards(this.#cards);
    };
    const menu = {
      label: "Group done work",
      className: "button quiet",
      getOptions: () => GROUPINGS,
      selected: getGrouping(),
      onSelect,
    };
    setChildren(
      this.#actions,
      renderMenuButton(menu, `By ${getGrouping()}`, renderIcon("down")),
      canEdit && renderIconButton("archive", "Archive done tasks", () => archiveDone(this.#store)),
    );
  }
}

function getGrouping() {
  return readStorage("grouping") ?? "date";
}
