// Renders the content of the task panel.

import { canEdit } from "./api.js";
import { formatBlocker, getBlockers, renderCostBadge, renderLinesBadge } from "./badges.js";
import { renderCollapsible, renderPathList, renderSection } from "./components.js";
import { renderIconButton } from "./controls.js";
import { openForm } from "./dialog.js";
import { h, renderMarkdownHtml } from "./dom.js";
import { getFieldLabel, renderFieldValue } from "./fields.js";
import { formatCompact, formatCount, formatDateTime, formatDuration } from "./format.js";
import { renderIcon } from "./icons.js";
import { renderTaskLinks } from "./task-links.js";
import { showError } from "./toast.js";

/** @import { Child } from "./dom.js" */
/** @import { FieldName } from "./fields.js" */
/** @import { Store } from "./store.js" */
/** @import { TaskDetail } from "./types.js" */

/** @type {FieldName[]} */
const PROPERTIES = [
  "status",
  "priority",
  "category",
  "phase",
  "assigned_to",
  "due",
  "estimated_hours",
  "tags",
  "waits_for",
  "waits_until",
  "files",
];

/**
 * @param {Store} store
 * @param {TaskDetail} task
 */
export function renderTaskDetail(store, task) {
  const properties = PROPERTIES.flatMap((name) => [
    h("dt", "", getFieldLabel(name)),
    h("dd", name, renderFieldValue(store, task, name)),
  ]);
  const changedFiles = task.files_changed;
  return [
    h("h2", "panel-title", renderFieldValue(store, task, "title", task.title)),
    h("dl", "properties", properties),
    renderBlockedCallout(task),
    renderMetrics(task),
    renderTextSection(store, task, "description", "Description"),
    renderTextSection(store, task, "report", "Report"),
    task.html.sections && renderMarkdownHtml(task.html.sections),
    renderReviewItems(store, task),
    renderTaskLinks(store, task),
    task.commit_log.length > 0 &&
      renderSection("Commits", null, h("ul", "stack", task.commit_log.map(renderCommit))),
    changedFiles.length > 0 &&
      renderCollapsible(
        "changed",
        `${formatCount(changedFiles.length, "file")} changed`,
        renderPathList(changedFiles),
      ),
    renderHistory(task),
  ];
}

/** @param {TaskDetail} task */
function renderBlockedCallout(task) {
  const rows = getBlockers(task).map((blocker) => h("li", "", formatBlocker(blocker)));
  return (
    rows.length > 0 &&
    h(
      "div",
      "callout",
      h("h3", "row tight amber", renderIcon("lock"), "Blocked by"),
      h("ul", "", rows),
    )
  );
}

/** @param {TaskDetail} task */
function renderMetrics(task) {
  /** @type {[string, Child][]} */
  const metrics = [
    ["Lines", renderLinesBadge(task)],
    ["Cost", renderCostBadge(task)],
    ["Tokens", task.tokens ? formatCompact(task.tokens) : null],
    ["Time", task.actual_hours ? formatDuration(task.actual_hours) : null],
  ];
  const elements = metrics
    .filter(([, value]) => value)
    .map(([name, value]) => h("div", "", h("dt", "", name), h("dd", "", value)));
  return elements.length > 0 && h("dl", "measures", elements);
}

/**
 * @param {Store} store
 * @param {TaskDetail} task
 * @param {"description" | "report"} name
 * @param {string} label
 */
function renderTextSection(store, task, name, label) {
  const html = task.html[name];
  if (!html && !canEdit) return undefined;
  const fields = [{ name, label, value: task[name], rows: 16, hint: "Markdown" }];
  const openEditForm = () =>
    openForm({ title: task.title, fields, save: (values) => store.editCard(task, values) });
  return renderSection(
    label,
    canEdit && renderIconButton(html ? "edit" : "plus", `Edit ${name}`, openEditForm),
    html && renderMarkdownHtml(html),
  );
}

/**
 * @param {Store} store
 * @param {TaskDetail} task
 */
function renderReviewItems(store, task) {
  if (task.review_items.length === 0 && !canEdit) return undefined;
  // A second toggle may occur before the first is rendered, so track the latest state here.
  let latestTask = task;
  /** @type {(at: number, checkbox: HTMLInputElement) => void} */
  const toggleItem = (index, checkbox) => {
    const previousTask = latestTask;
    const resolved = checkbox.checked;
    latestTask = {
      ...latestTask,
      review_items: latestTask.review_items.with(index, {
        ...latestTask.review_items[index],
        resolved,
      }),
    };
    store.editCard(previousTask, { review_items: latestTask.review_items }).catch((error) => {
      latestTask = previousTask;
      checkbox.checked = !resolved;
      showError(error);
    });
  };
  const openAddForm = () =>
    openForm({
      title: "New review item",
      action: "Add",
      fields: [{ name: "text", label: "What needs attention", required: true }],
      save: ({ text }) =>
        store.editCard(latestTask, {
          review_items: [...latestTask.review_items, { text, resolved: false }],
        }),
    });
  const rows = task.review_items.map(({ text, resolved }, index) => {
    const checkbox = h("input", {
      type: "checkbox",
      checked: resolved,
      disabled: !canEdit,
      "data-key": `review ${index}`,
    });
    checkbox.addEventListener("change", () => toggleItem(index, checkbox));
    return h("label", "check", checkbox, h("span", "", text));
  });
  return renderSection(
    "Review items",
    canEdit && renderIconButton("plus", "Add a review item", openAddForm),
    rows.length > 0 && h("div", "", rows),
  );
}

/** @param {TaskDetail["commit_log"][number]} commit */
function renderCommit({ id, subject }) {
  const subjectElement =
    subject === null ? h("span", "muted", "Not in this clone") : h("span", "clip", subject);
  return h(
    "li",
    "row",
    renderIcon("commit", "muted"),
    h("span", { class: "mono muted", title: id }, id.slice(0, 7)),
    subjectElement,
  );
}

/** @param {TaskDetail} task */
function renderHistory({ created_at: created, created_by: author, completed_at: completed, path }) {
  const events = [
    created && `Created ${formatDateTime(created)}${author ? ` by ${author}` : ""}`,
    completed && `Finished ${formatDateTime(completed)}`,
  ];
  return h(
    "div",
    "muted small",
    h("p", "", events.filter(Boolean).join(" · ")),
    h("p", "mono clip", path),
  );
}
