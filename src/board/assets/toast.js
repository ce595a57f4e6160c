// Toast notifications and screen reader announcements.

import { renderButton, renderIconButton } from "./controls.js";
import { h } from "./dom.js";
import { capitalize } from "./format.js";
import { renderIcon } from "./icons.js";

const TOAST_TIMEOUT_MS = 6000;
const MAX_TOASTS = 3;

const toastContainer = h("div", { class: "toasts", role: "status" });
const liveRegion = h("div", { class: "unseen", "aria-live": "polite" });
document.body.append(toastContainer, liveRegion);

/**
 * @param {string} message
 * @param {{label: string, run: () => unknown}} [action]
 */
export function showToast(message, action) {
  const element = appendToast(renderIcon("done", "green"), message, action);
  setTimeout(() => {
    if (!element.matches(":hover, :focus-within")) element.remove();
  }, TOAST_TIMEOUT_MS);
}

/**
 * Displays `error` in a toast that remains until dismissed.
 * @param {unknown} error
 */
export function showError(error) {
  appendToast(renderIcon("alert", "red"), formatError(error));
}

/**
 * Sends `message` to screen readers through the live region.
 * @param {string} message
 */
export function announceMessage(message) {
  liveRegion.textContent = message;
}

/** @param {unknown} error */
export function formatError(error) {
  return capitalize(error instanceof Error ? error.message : String(error));
}

/**
 * @param {Node} icon
 * @param {string} message
 * @param {{label: string, run: () => unknown}} [action]
 */
function appendToast(icon, message, action) {
  const runAction = () => {
    element.remove();
    action?.run();
  };
  const dismissButton = renderIconButton("close", "Dismiss", () => element.remove());
  /** @type {HTMLElement} */
  const element = h(
    "div",
    "toast",
    icon,
    h("span", "grow", message),
    action && renderButton(action.label, runAction),
    dismissButton,
  );
  if (toastContainer.childElementCount === MAX_TOASTS) toastContainer.firstElementChild?.remove();
  return toastContainer.appendChild(element);
}
