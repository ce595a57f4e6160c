// Renders a task's kanban card.

import {
  PRIORITY,
  formatBlocker,
  getBlockers,
  renderAvatar,
  renderChip,
  renderCostBadge,
  renderDueBadge,
  renderLinesBadge,
  renderPriorityIcon,
} from "./badges.js";
import { h } from "./dom.js";
import { renderIcon } from "./icons.js";
import { buildHref } from "./route.js";

/** @import { Card } from "./types.js" */

/** @param {Card} card */
export function renderCard(card) {
  const { id, priority, status, category, assigned_to: assignee } = card;
  const isOpen = status !== "done";
  const header = h(
    "div",
    "card-head row tight",
    h("span", "fact", renderPriorityIcon(priority), PRIORITY[priority].label),
    card.held_by === "session" &&
      h(
        "span",
        { class: "fact blue", title: "A session is working on it" },
        renderIcon("workers"),
        "Agent",
      ),
    card.archived &&
      h("span", { class: "fact", role: "img", title: "Archived" }, renderIcon("archive")),
    h("span", "mono clip push", id),
    assignee && renderAvatar(assignee),
  );
  const planningBadges = [
    category && renderChip(category),
    isOpen && renderDueBadge(card),
    renderReviewBadge(card),
  ];
  const metricBadges = [renderLinesBadge(card), renderCostBadge(card)].filter(Boolean);
  const badges = [
    ...planningBadges,
    metricBadges.length > 0 && h("span", "row", metricBadges),
  ].filter(Boolean);
  return h(
    "a",
    { class: `card ${status}`, href: buildHref({ task: id }), draggable: "false", "data-key": id },
    header,
    h("div", "card-title", card.title),
    renderBlockedBadge(card),
    badges.length > 0 && h("div", "card-facts", badges),
  );
}

/** @param {Card} card */
function renderBlockedBadge(card) {
  const names = getBlockers(card).map(formatBlocker);
  if (names.length === 0) return undefined;
  const text = [
    h("span", "unseen", "Blocked by "),
    h("span", "clip", names[0]),
    names.length > 1 && `+${names.length - 1}`,
  ];
  return h(
    "div",
    { class: "fact muted", title: `Blocked by ${names.join(", ")}` },
    renderIcon("lock", "amber"),
    text,
  );
}

/** @param {Card} card */
function renderReviewBadge({ review_open: openCount = 0, review_total: total }) {
  return (
    !!total &&
    h(
      "span",
      { class: "fact", title: "Review items resolved" },
      renderIcon("checklist"),
      `${total - openCount}/${total}`,
    )
  );
}
