// Filter bar and loading, error and empty states shared by the kanban and list views.

import { addTask } from "./actions.js";
import { canEdit } from "./api.js";
import { getBlockers, getPriorityOptions, getStatusOptions } from "./badges.js";
import { matchesAllWords, renderButton, renderFilterInput } from "./controls.js";
import { h, setChildren } from "./dom.js";
import { publish, subscribe } from "./events.js";
import { renderIcon } from "./icons.js";
import { renderMenuButton } from "./menu.js";
import {
  renderEmptyState,
  renderErrorState,
  renderLoadingState,
  renderWarnings,
} from "./states.js";

/** @import { MenuOption } from "./menu.js" */
/** @import { Store } from "./store.js" */
/** @import { Card } from "./types.js" */
/** @import { ViewContext } from "./views.js" */
/** @typedef {{label: string, getOptions: (store: Store) => MenuOption[], getValue: (card: Card) => unknown}} Filter */

/** @type {(label: string, field: "category" | "phase" | "assigned_to") => Filter} */
const createFieldFilter = (label, field) => ({
  label,
  getOptions: (store) => store.getFieldValues(field).map((value) => ({ value, label: value })),
  getValue: (card) => card[field],
});

/** @type {Filter} */
const STATUS_FILTER = {
  label: "Status",
  getOptions: getStatusOptions,
  getValue: (card) => card.status,
};

/** @type {Filter[]} */
const FILTERS = [
  { label: "Priority", getOptions: getPriorityOptions, getValue: (card) => card.priority },
  createFieldFilter("Category", "category"),
  createFieldFilter("Phase", "phase"),
  createFieldFilter("Assignee", "assigned_to"),
  {
    label: "Blocked",
    getOptions: () => ["Blocked", "Not blocked"].map((value) => ({ value, label: value })),
    getValue: (card) => (getBlockers(card).length > 0 ? "Blocked" : "Not blocked"),
  },
];

/** @type {WeakMap<Store, {text: string, selections: Map<Filter, string>}>} */
const filterStateByStore = new WeakMap();

/**
 * Renders the filters in the toolbar, mounts `element`, and calls `renderCards` with the matching
 * cards whenever they change.
 * @param {ViewContext} context
 * @param {HTMLElement} element
 * @param {(cards: Card[]) => void} renderCards
 * @param {{hasStatusFilter: boolean}} options
 */
export function mountFilteredView(
  { store, toolbar, content, signal },
  element,
  renderCards,
  { hasStatusFilter },
) {
  const filters = hasStatusFilter ? [STATUS_FILTER, ...FILTERS] : FILTERS;
  const state = filterStateByStore.get(store) ?? { text: "", selections: new Map() };
  filterStateByStore.set(store, state);
  const filterBar = h("div", "filters");
  const warningArea = h("div");
  const body = h("div", "content");
  const renderNewTaskButton = () =>
    canEdit &&
    renderButton("New task", () => addTask(store), { variant: "primary", iconName: "plus" });

  /** @param {() => unknown} applyChange */
  const updateFilters = (applyChange) => {
    applyChange();
    renderFilterBar();
    publish("cards");
  };
  const clearFilters = () =>
    updateFilters(() => Object.assign(state, { text: "", selections: new Map() }));
  /** @param {string} text */
  const setFilterText = (text) => {
    state.text = text;
    publish("cards");
  };
  const renderFilterBar = () => {
    const menus = filters.map((filter) =>
      renderFilterMenu(store, filter, state.selections.get(filter), (value) =>
        updateFilters(() => state.selections.set(filter, value)),
      ),
    );
    const hasSelection = filters.some((filter) => state.selections.get(filter));
    setChildren(
      filterBar,
      renderFilterInput("Filter tasks", setFilterText, state.text),
      menus,
      hasSelection && renderButton("Clear", clearFilters, { variant: "quiet", iconName: "close" }),
    );
  };

  const render = () => {
    setChildren(warningArea, renderWarnings(store.warnings));
    if (store.error) return setChildren(body, renderErrorState(store.error, store.refresh));
    if (!store.cards) return setChildren(body, renderLoadingState());
    if (store.cards.length === 0) {
      return setChildren(
        body,
        renderEmptyState(
          "board",
          "No tasks yet",
          "Add one here, ask the agent to plan, or run `vibe-hooks task add`.",
          renderNewTaskButton(),
        ),
      );
    }
    const activeFilters = filters.filter((filter) => state.selections.get(filter));
    const cards = store.cards.filter(
      (card) =>
        activeFilters.every((filter) => filter.getValue(card) === state.selections.get(filter)) &&
        matchesText(card, state.text),
    );
    if (cards.length === 0) {
      return setChildren(
        body,
        renderEmptyState(
          "filter",
          "No task matches",
          "Loosen the filters, or search everything with `/`.",
          renderButton("Clear filters", clearFilters),
        ),
      );
    }
    if (element.parentNode !== body) setChildren(body, element);
    renderCards(cards);
  };

  setChildren(toolbar, filterBar, renderNewTaskButton());
  setChildren(content, warningArea, body);
  subscribe(["cards"], render, signal);
  renderFilterBar();
  render();
}

/**
 * @param {Card} card
 * @param {string} text
 */
function matchesText(card, text) {
  return (
    !text ||
    matchesAllWords(text, [
      card.id,
      card.title,
      card.category,
      card.phase,
      card.assigned_to,
      ...(card.tags ?? []),
    ])
  );
}

/**
 * @param {Store} store
 * @param {Filter} filter
 * @param {string | undefined} selected
 * @param {(value: string) => void} onSelect
 */
function renderFilterMenu(store, { label, getOptions }, selected = "", onSelect) {
  const buttonLabel = selected
    ? (getOptions(store).find((option) => option.value === selected)?.label ?? selected)
    : label;
  const className = selected ? "button quiet set" : "button quiet";
  const getOptionsWithAny = () => [{ value: "", label: "Any" }, ...getOptions(store)];
  return renderMenuButton(
    { label, className, getOptions: getOptionsWithAny, selected, onSelect },
    h("span", "clip", buttonLabel),
    renderIcon("down"),
  );
}
