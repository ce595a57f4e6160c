// Single-select dropdown menu.

import { h } from "./dom.js";
import { renderIcon } from "./icons.js";

/** @import { Child } from "./dom.js" */
/** @typedef {{value: string, label: string, renderIcon?: () => Node}} MenuOption */

const MARGIN = 8;

/**
 * @param {{label: string, className: string, getOptions: () => MenuOption[], selected: string, onSelect: (value: string) => unknown}} menu
 * @param {...Child} content children of the trigger button
 */
export function renderMenuButton({ label, className, getOptions, selected, onSelect }, ...content) {
  const trigger = h(
    "button",
    { type: "button", class: className, "aria-haspopup": "menu", "data-key": label, title: label },
    ...content,
  );
  trigger.addEventListener("click", () => {
    const items = getOptions().map(({ value, label: text, renderIcon: renderOptionIcon }) => {
      const onclick = () => {
        menu.hidePopover();
        if (value !== selected) onSelect(value);
      };
      return h(
        "button",
        {
          type: "button",
          role: "menuitemradio",
          "aria-checked": value === selected,
          tabindex: -1,
          onclick,
        },
        renderOptionIcon?.(),
        h("span", "clip grow", text),
        value === selected && renderIcon("check", "muted"),
      );
    });
    const menu = h(
      "div",
      { class: "menu", role: "menu", popover: "auto", "aria-label": label },
      items,
    );
    openMenu(menu, items, trigger);
  });
  return trigger;
}

/**
 * @param {HTMLElement} menu
 * @param {HTMLElement[]} items
 * @param {HTMLElement} trigger
 */
function openMenu(menu, items, trigger) {
  menu.addEventListener("keydown", (event) => handleMenuKey(event, menu, items));
  menu.addEventListener("beforetoggle", (event) => {
    const isOpening = event.newState === "open";
    trigger.ariaExpanded = String(isOpening);
    if (!isOpening && menu.contains(document.activeElement)) trigger.focus();
  });
  menu.addEventListener("toggle", (event) => {
    if (event.newState === "open") return;
    menu.remove();
    trigger.dispatchEvent(new Event("editend", { bubbles: true }));
  });
  (trigger.closest("main, aside, header.top") ?? document.body).append(menu);
  menu.showPopover();

  const { left, top, bottom } = trigger.getBoundingClientRect();
  const fitsBelow = bottom + menu.offsetHeight + MARGIN < innerHeight;
  menu.style.top = `${fitsBelow ? bottom + 4 : Math.max(MARGIN, top - menu.offsetHeight - 4)}px`;
  menu.style.left = `${Math.max(MARGIN, Math.min(left, innerWidth - menu.offsetWidth - MARGIN))}px`;
  const initialItem = items.find((item) => item.ariaChecked === "true") ?? items[0];
  initialItem.tabIndex = 0;
  initialItem.focus();
}

/**
 * @param {KeyboardEvent} event
 * @param {HTMLElement} menu
 * @param {HTMLElement[]} items
 */
function handleMenuKey(event, menu, items) {
  event.stopPropagation();
  if (event.key === "Tab") return menu.hidePopover();
  const index = items.findIndex((item) => item === document.activeElement);
  const targetIndex = {
    ArrowDown: (index + 1) % items.length,
    ArrowUp: index - 1,
    Home: 0,
    End: -1,
  }[event.key];
  const startsWithKey = (/** @type {HTMLElement} */ item) =>
    item.innerText.toLowerCase().startsWith(event.key);
  const nextItem =
    targetIndex === undefined
      ? (items.slice(index + 1).find(startsWithKey) ?? items.find(startsWithKey))
      : items.at(targetIndex);
  if (!nextItem) return;
  event.preventDefault();
  nextItem.focus();
}
