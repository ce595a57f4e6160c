// Global keyboard shortcuts and their help dialog.

import { renderButton } from "./controls.js";
import { openDialog } from "./dialog.js";
import { findClosest, h } from "./dom.js";
import { getRoute, navigateTo } from "./route.js";
import { VIEWS } from "./views.js";

const SHORTCUTS = [
  ["Search everything", "/"],
  ["New task", "N"],
  ["Go to a view", "1 … 9"],
  ["Move between cards or cells", "← ↑ ↓ →"],
  ["Move a card to the next column", "Shift ← →"],
  ["Move a card up or down", "Shift ↑ ↓"],
  ["Open a card, or edit a cell", "Enter"],
  ["Save a form", "Ctrl Enter"],
  ["Close, or cancel a drag or an edit", "Esc"],
  ["This list", "?"],
];

/** @param {{search: () => void, addTask?: () => void}} commands */
export function listenForShortcuts({ search, addTask }) {
  addEventListener("keydown", (event) => {
    if (document.querySelector("dialog[open]")) return;
    const action = getKeyAction(event);
    if (!action) return;
    event.preventDefault();
    action();
  });

  /** @param {KeyboardEvent} event */
  function getKeyAction({ key, target, altKey, ctrlKey, metaKey }) {
    if (ctrlKey || metaKey) return key === "k" ? search : undefined;
    if (altKey || findClosest(target, "input:not([type=checkbox]), textarea, select")) {
      return undefined;
    }
    if (key === "Escape") return getRoute().task ? () => navigateTo({ task: "" }) : undefined;
    const view = VIEWS[Number(key) - 1];
    return view
      ? () => navigateTo({ view: view.name })
      : { "/": search, "?": showShortcuts, n: addTask }[key];
  }
}

export function showShortcuts() {
  const rows = SHORTCUTS.flatMap(([description, keys]) => [
    h("dt", "", description),
    h(
      "dd",
      "",
      keys.split(" ").map((key) => (key === "…" ? key : h("kbd", "", key))),
    ),
  ]);
  const body = h(
    "div",
    "dialog-body",
    h("h2", "", "Keyboard shortcuts"),
    h("dl", "shortcuts", rows),
  );
  const dialog = openDialog(
    "Keyboard shortcuts",
    "",
    body,
    h(
      "div",
      "dialog-foot",
      renderButton("Close", () => dialog.close()),
    ),
  );
}
