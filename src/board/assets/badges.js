// Icons, chips and badges for task properties, shared by all views.

import { h } from "./dom.js";
import { countDaysUntil, formatInteger, formatShortDate, formatUsd } from "./format.js";
import { renderIcon } from "./icons.js";

/** @import { Blocker, Card, Priority, Status } from "./types.js" */

/** @type {Record<Status, {label: string, colorClass: string}>} */
export const STATUS = {
  backlog: { label: "Backlog", colorClass: "muted" },
  todo: { label: "To do", colorClass: "muted" },
  in_progress: { label: "In progress", colorClass: "blue" },
  review: { label: "Review", colorClass: "amber" },
  done: { label: "Done", colorClass: "green" },
};
export const STATUSES = /** @type {Status[]} */ (Object.keys(STATUS));

/** @type {Record<Priority, {label: string, colorClass: string}>} */
export const PRIORITY = {
  critical: { label: "Critical", colorClass: "red" },
  high: { label: "High", colorClass: "amber" },
  medium: { label: "Medium", colorClass: "muted" },
  low: { label: "Low", colorClass: "muted" },
};
export const PRIORITIES = /** @type {Priority[]} */ (Object.keys(PRIORITY));

const SERIES_COUNT = 8;
const DUE_SOON_DAYS = 2;

/** @param {Status} status */
export function renderStatusIcon(status) {
  return renderIcon(status, STATUS[status].colorClass);
}

/** @param {Priority} priority */
export function renderPriorityIcon(priority) {
  return renderIcon(priority, PRIORITY[priority].colorClass);
}

export function getStatusOptions() {
  return STATUSES.map((value) => ({
    value,
    label: STATUS[value].label,
    renderIcon: () => renderStatusIcon(value),
  }));
}

export function getPriorityOptions() {
  return PRIORITIES.map((value) => ({
    value,
    label: PRIORITY[value].label,
    renderIcon: () => renderPriorityIcon(value),
  }));
}

/**
 * Renders a chip whose color is derived from a hash of `name`.
 * @param {string} name
 */
export function renderChip(name) {
  return h("span", `chip ${getSeriesClass(name)}`, h("span", "dot"), h("span", "clip", name));
}

/** @param {string} name */
export function renderAvatar(name) {
  const initials = name.split(/\s+/, 2).map(([first = ""]) => first.toUpperCase());
  return h(
    "span",
    { class: `avatar ${getSeriesClass(name)}`, role: "img", title: name },
    initials.join(""),
  );
}

/**
 * Renders the days remaining, or the due date if the task is done.
 * @param {Card} card
 */
export function renderDueBadge({ due, status }) {
  if (!due) return undefined;
  const days = countDaysUntil(due);
  const label = formatDaysLeft(days);
  const colorClass = getDueColorClass(days);
  const isOpen = status !== "done";
  return h(
    "span",
    { class: `fact ${isOpen ? colorClass : ""}`, title: `Due ${formatShortDate(due)}` },
    renderIcon("calendar"),
    isOpen ? label : formatShortDate(due),
  );
}

/** @param {Pick<Card, "lines_added" | "lines_removed">} card */
export function renderLinesBadge({ lines_added: added, lines_removed: removed }) {
  if (!added && !removed) return undefined;
  const counts = [
    !!added && h("span", "green", `+${formatInteger(added)}`),
    !!removed && h("span", "red", `−${formatInteger(removed)}`),
  ];
  return h("span", { class: "fact", title: "Lines changed" }, counts);
}

/** @param {{cost_usd?: number | null, unpriced_tokens?: number | null}} usage */
export function renderCostBadge({ cost_usd: cost, unpriced_tokens: unpriced }) {
  return typeof cost === "number"
    ? h("span", { class: "fact", title: "Cost" }, formatUsd(cost) + (unpriced ? "+" : ""))
    : undefined;
}

/** @param {Blocker} blocker */
export function formatBlocker(blocker) {
  switch (blocker.kind) {
    case "task":
      return blocker.title;
    case "phase":
      return `The start of ${blocker.name}`;
    case "event":
      return blocker.name;
    case "date":
      return `Until ${formatShortDate(blocker.date)}`;
    case "unreadable":
      return `Unreadable: ${blocker.path}`;
  }
}

/** @param {Card} card */
export function getBlockers(card) {
  return card.status === "done" ? [] : (card.blocked_by ?? []);
}

/**
 * Returns `completed_at`, or `updated_at` if a manually edited task lacks it.
 * @param {Card} card
 */
export function getCompletionTime(card) {
  return card.completed_at ?? card.updated_at ?? "";
}

/** @param {string} name */
function getSeriesClass(name) {
  const hash = [...name.toLowerCase()].reduce(
    (sum, character) => (sum * 31 + character.charCodeAt(0)) % 1009,
    0,
  );
  return `series-${hash % SERIES_COUNT}`;
}

/** @param {number} days negative if overdue */
function formatDaysLeft(days) {
  if (days === 0) return "Due today";
  return days < 0 ? `${-days}d overdue` : `${days}d left`;
}

/** @param {number} days negative if overdue */
function getDueColorClass(days) {
  if (days < 0) return "red";
  return days <= DUE_SOON_DAYS ? "amber" : "";
}
