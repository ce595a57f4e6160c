// Buttons and inputs shared by all views.

import { h } from "./dom.js";
import { renderIcon } from "./icons.js";

/** @import { IconName } from "./icons.js" */

/**
 * @param {string} label
 * @param {(event: MouseEvent) => unknown} onclick
 * @param {{variant?: string, iconName?: IconName, key?: string}} [options]
 */
export function renderButton(label, onclick, { variant = "", iconName, key = label } = {}) {
  return h(
    "button",
    { type: "button", class: `button ${variant}`, "data-key": key, onclick },
    iconName && renderIcon(iconName),
    label,
  );
}

/**
 * @param {IconName} iconName
 * @param {string} label
 * @param {(event: MouseEvent) => unknown} onclick
 */
export function renderIconButton(iconName, label, onclick) {
  const labelAttributes = { title: label, "aria-label": label, "data-key": label };
  return h(
    "button",
    { type: "button", class: "button quiet square", ...labelAttributes, onclick },
    renderIcon(iconName),
  );
}

/**
 * Renders a group of toggle buttons, of which exactly one is pressed.
 * @template T
 * @param {string} label
 * @param {[T, string][]} options
 * @param {T} selected
 * @param {(value: T) => void} onSelect
 */
export function renderSegmentedControl(label, options, selected, onSelect) {
  const buttons = options.map(([value, text], index) => {
    const onclick = () => {
      buttons.forEach((other, otherIndex) => {
        other.ariaPressed = String(otherIndex === index);
      });
      onSelect(value);
    };
    return h("button", { type: "button", "aria-pressed": value === selected, onclick }, text);
  });
  return h("div", { class: "segments", role: "group", "aria-label": label }, buttons);
}

/**
 * Renders a search input that calls `onFilter` on every keystroke.
 * @param {string} label
 * @param {(text: string) => void} onFilter receives the trimmed, lowercase text
 */
export function renderFilterInput(label, onFilter, value = "") {
  const input = h("input", {
    class: "input",
    type: "search",
    placeholder: label,
    "aria-label": label,
    value,
  });
  input.addEventListener("input", () => onFilter(input.value.trim().toLowerCase()));
  return h("div", "finder", renderIcon("filter"), input);
}

/**
 * Returns true if every word of the lowercase `text` occurs in one of `values`.
 * @param {string} text
 * @param {(string | null | undefined)[]} values
 */
export function matchesAllWords(text, values) {
  const haystack = values.join(" ").toLowerCase();
  return text.split(/\s+/).every((word) => haystack.includes(word));
}
