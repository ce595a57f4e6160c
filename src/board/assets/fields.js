// Inline-editable task fields, used by the list view and the task panel.

import { moveTask } from "./actions.js";
import { canEdit } from "./api.js";
import {
  PRIORITY,
  STATUS,
  getPriorityOptions,
  getStatusOptions,
  renderChip,
  renderDueBadge,
  renderPriorityIcon,
  renderStatusIcon,
} from "./badges.js";
import { h } from "./dom.js";
import { formatDuration, formatShortDate, parseCommaList } from "./format.js";
import { renderInlineEditor } from "./inline-editor.js";
import { renderMenuButton } from "./menu.js";
import { showError } from "./toast.js";

/** @import { Child } from "./dom.js" */
/** @import { Store } from "./store.js" */
/** @import { Card, TaskDetail, Status } from "./types.js" */
/** @typedef {Card & Partial<TaskDetail>} Task */

/**
 * @typedef {object} TextField a field edited in an input rather than a menu
 * @property {string} label
 * @property {"text" | "date" | "number" | "list"} type
 * @property {(task: Task) => Child} [renderValue] defaults to plain text
 */

/** @satisfies {Partial<Record<keyof Task, TextField>>} */
const TEXT_FIELDS = {
  title: { label: "Title", type: "text" },
  category: {
    label: "Category",
    type: "text",
    renderValue: (task) => renderChip(task.category ?? ""),
  },
  phase: { label: "Phase", type: "text" },
  assigned_to: { label: "Assignee", type: "text" },
  due: { label: "Due", type: "date", renderValue: renderDueBadge },
  estimated_hours: {
    label: "Estimate",
    type: "number",
    renderValue: (task) => formatDuration(task.estimated_hours ?? 0),
  },
  tags: { label: "Tags", type: "list" },
  files: {
    label: "Files",
    type: "list",
    renderValue: (task) => h("span", "mono clip", task.files?.join(", ")),
  },
  waits_for: { label: "Waits for", type: "list" },
  waits_until: {
    label: "Not before",
    type: "date",
    renderValue: (task) => formatShortDate(task.waits_until ?? ""),
  },
};

/** @typedef {keyof typeof TEXT_FIELDS | "status" | "priority"} FieldName */

/** @param {FieldName} name */
export function getFieldLabel(name) {
  if (name === "status") return "Status";
  if (name === "priority") return "Priority";
  return TEXT_FIELDS[name].label;
}

/**
 * @param {Store} store
 * @param {Task} task
 * @param {FieldName} name
 * @param {Child} [customContent] replaces the default rendering of the value
 */
export function renderFieldValue(store, task, name, customContent) {
  if (name === "status") {
    const onSelect = (/** @type {string} */ status) =>
      moveTask(store, task, /** @type {Status} */ (status));
    return renderSelectField(
      { label: "Status", getOptions: getStatusOptions, selected: task.status, onSelect },
      [renderStatusIcon(task.status), STATUS[task.status].label],
    );
  }
  if (name === "priority") {
    const onSelect = (/** @type {string} */ priority) =>
      store.editCard(task, { priority }).catch(showError);
    const content = [renderPriorityIcon(task.priority), PRIORITY[task.priority].label];
    return renderSelectField(
      { label: "Priority", getOptions: getPriorityOptions, selected: task.priority, onSelect },
      content,
    );
  }
  return renderTextField(store, task, name, customContent);
}

/**
 * @param {Omit<Parameters<typeof renderMenuButton>[0], "className">} menu
 * @param {Child} content
 */
function renderSelectField(menu, content) {
  return canEdit
    ? renderMenuButton({ ...menu, className: "value" }, content)
    : h("span", "value", content);
}

/**
 * @param {Store} store
 * @param {Task} task
 * @param {keyof typeof TEXT_FIELDS} name
 * @param {Child} customContent
 */
function renderTextField(store, task, name, customContent) {
  const { label, type, renderValue } = /** @type {TextField} */ (TEXT_FIELDS[name]);
  const text = [task[name] ?? []].flat().join(", ");
  const content =
    customContent ??
    (text
      ? (renderValue?.(task) ?? h("span", { class: "clip", title: text }, text))
      : h("span", "muted unset", "None"));
  if (!canEdit) return h("span", "value", content);

  const getField = () => ({
    name,
    label,
    value: text,
    type: type === "list" ? "text" : type,
    required: name === "title",
    hint: { list: "With commas between", number: "Hours", text: undefined, date: undefined }[type],
    suggestions:
      name === "category" || name === "phase" || name === "assigned_to"
        ? store.getFieldValues(name)
        : undefined,
  });
  /** @param {string} value */
  const parseValue = (value) => {
    if (type === "list") return parseCommaList(value);
    if (type === "number") return Number(value) || null;
    return value || null;
  };
  return renderInlineEditor(
    getField,
    (value) => store.editCard(task, { [name]: parseValue(value) }),
    label,
    content,
  );
}
