// Task commands, with their confirmation dialogs and result toasts.

import { ApiError, fetchJson, sendRequest } from "./api.js";
import { PRIORITIES, PRIORITY, STATUS, STATUSES } from "./badges.js";
import { openForm, showConfirmation } from "./dialog.js";
import { h } from "./dom.js";
import { publish } from "./events.js";
import { capitalize, formatCount, parseCommaList } from "./format.js";
import { navigateTo } from "./route.js";
import { announceMessage, showError, showToast } from "./toast.js";

/** @import { Store } from "./store.js" */
/** @import { TaskSummary, Card, TaskDetail, Status } from "./types.js" */

/**
 * @param {Store} store
 * @param {Status} [status]
 */
export function addTask(store, status = "todo") {
  openForm({
    title: "New task",
    action: "Add task",
    fields: [
      { name: "title", label: "Title", required: true },
      { name: "description", label: "Description", rows: 5, hint: "Markdown" },
      {
        name: "status",
        label: "Status",
        half: true,
        value: status,
        options: STATUSES.map((value) => [value, STATUS[value].label]),
      },
      {
        name: "priority",
        label: "Priority",
        half: true,
        value: "medium",
        options: PRIORITIES.map((value) => [value, PRIORITY[value].label]),
      },
      {
        name: "category",
        label: "Category",
        half: true,
        suggestions: store.getFieldValues("category"),
      },
      { name: "due", label: "Due", half: true, type: "date" },
      { name: "files", label: "Files", hint: "Paths, folders or globs, with commas between" },
    ],
    save: async (values) => {
      const { id } = await sendRequest("POST", store.buildPath("tasks"), {
        ...values,
        files: parseCommaList(values.files),
      });
      publish("tasks");
      showToast(`Added ${id}`, { label: "Open", run: () => navigateTo({ task: id }) });
    },
  });
}

/**
 * @param {Store} store
 * @param {Card} card
 * @param {Status} status
 * @param {string | null} [before] id of the card to insert before; null appends to the column
 */
export async function moveTask(store, card, status, before = null) {
  const isTakeover =
    status === "in_progress" && card.status !== status && card.held_by === "session";
  const confirmation = { title: "Take this task over?", confirmLabel: "Take over" };
  if (
    isTakeover &&
    !(await showConfirmation(
      confirmation,
      h("p", "muted", "A session in another work tree has it."),
    ))
  ) {
    return;
  }
  try {
    /** @type {{displaced: TaskSummary | null}} */
    const { displaced } = await store.moveCard(card, status, before, isTakeover);
    announceMessage(`Moved ${card.title} to ${STATUS[status].label}`);
    if (displaced) {
      showToast(`“${displaced.title}” went back to To do: you have one task in progress at a time`);
    }
  } catch (error) {
    const isConflict = error instanceof ApiError && error.status === 409;
    showError(
      isConflict ? `“${card.title}” was moved by someone else meanwhile, and stays there` : error,
    );
  }
}

/**
 * @param {Store} store
 * @param {TaskDetail} task
 */
export async function deleteTask(store, task) {
  const dependents = task.linked_from.filter(
    (link) => link.through === "depends_on" && store.getCard(link.id)?.status !== "done",
  );
  const warning =
    dependents.length > 0
      ? `${formatCount(dependents.length, "unfinished task depends", "unfinished tasks depend")} on it. `
      : "";
  if (!(await confirmDeletion(task.title, warning))) return;
  try {
    await sendRequest(
      "DELETE",
      `${store.buildPath("tasks", task.id)}?force=${dependents.length > 0}`,
    );
    navigateTo({ task: "" });
    publish("tasks");
    showToast(`Deleted ${task.id}`);
  } catch (error) {
    showError(error);
  }
}

/**
 * @param {string} title
 * @param {string} [warning]
 */
export function confirmDeletion(title, warning = "") {
  const message = h("p", "muted", warning, h("code", "", "vibe-hooks undo"), " brings it back.");
  return showConfirmation(
    { title: `Delete “${title}”?`, confirmLabel: "Delete", variant: "danger" },
    message,
  );
}

/** @param {Store} store */
export async function archiveDone(store) {
  try {
    const { archived } = await sendRequest("POST", store.buildPath("archive"), {});
    publish("tasks");
    showToast(
      archived > 0
        ? `Archived ${formatCount(archived, "task")}`
        : "Every done task is archived already",
    );
  } catch (error) {
    showError(error);
  }
}

/**
 * Undoes the latest change. An agent may have made it, so the confirmation describes it. The
 * request includes the step number, which guards against a concurrent change.
 * @param {Store} store
 */
export async function undoLastChange(store) {
  try {
    /** @type {{number: number, description: string} | null} */
    const step = await fetchJson(store.buildPath("undo", "next"));
    if (!step) return showToast("There is nothing to undo");
    const confirmation = { title: "Undo the last change?", confirmLabel: "Undo" };
    if (!(await showConfirmation(confirmation, h("p", "", capitalize(step.description))))) return;
    const undoStep = await reverseStep(store, step.number);
    const redo = () => reverseStep(store, undoStep).catch(showError);
    showToast(`Undone: ${step.description}`, { label: "Redo", run: redo });
  } catch (error) {
    showError(error);
  }
}

/**
 * @param {Store} store
 * @param {number} stepNumber
 * @returns {Promise<number>} the number of the new step, which reversed step `number`
 */
async function reverseStep(store, stepNumber) {
  const step = await sendRequest("POST", `${store.buildPath("undo")}?step=${stepNumber}`, {});
  publish("tasks");
  publish("notes");
  return step.reversed_by;
}
