// Side panel for the task in the route's `task` parameter, displayed over any view.

import { deleteTask } from "./actions.js";
import { canEdit, fetchJson } from "./api.js";
import { renderIconButton } from "./controls.js";
import { focusByKey, h, setChildren } from "./dom.js";
import { subscribe } from "./events.js";
import { isBeingEdited } from "./inline-editor.js";
import { getRoute, navigateTo } from "./route.js";
import { watchResource } from "./states.js";
import { renderTaskDetail } from "./task-detail.js";

/** @import { Store } from "./store.js" */
/** @import { TaskDetail } from "./types.js" */

/**
 * @param {Store} store
 * @param {HTMLElement} container
 * @param {AbortSignal} signal
 */
export function mountTaskPanel(store, container, signal) {
  let current = { id: "", controller: new AbortController() };
  const syncWithRoute = () => {
    const { task: id } = getRoute();
    if (id === current.id) return;
    const previous = current;
    previous.controller.abort();
    current = { id, controller: new AbortController() };
    if (id) openPanel(store, container, id, AbortSignal.any([signal, current.controller.signal]));
    else focusByKey(container, previous.id);
  };
  subscribe(["route"], syncWithRoute, signal);
  syncWithRoute();
}

/**
 * @param {Store} store
 * @param {HTMLElement} container
 * @param {string} id
 * @param {AbortSignal} signal
 */
function openPanel(store, container, id, signal) {
  const actions = h("div", "row push");
  const body = h("div", {
    class: "panel-body",
    tabindex: 0,
    role: "group",
    "aria-label": "Details",
  });
  const header = h(
    "div",
    "panel-head",
    h("span", "mono muted clip", id),
    actions,
    renderIconButton("close", "Close", () => navigateTo({ task: "" })),
  );
  const panel = h("aside", { class: "panel", "aria-label": "Task", tabindex: -1 }, header, body);
  /** @type {TaskDetail | undefined} rendered once the open editor closes */
  let pendingTask;

  const render = (task = pendingTask) => {
    pendingTask = isBeingEdited(body) ? task : undefined;
    if (!task || pendingTask) return;
    setChildren(
      actions,
      task.archived && h("span", "badge muted", "Archived"),
      canEdit && renderIconButton("trash", "Delete task", () => deleteTask(store, task)),
    );
    setChildren(body, renderTaskDetail(store, task));
  };
  const loadTask = async () => {
    /** @type {TaskDetail} */
    const task = await fetchJson(store.buildPath("tasks", id));
    // Links display the linked task's status, so a status change must also trigger a render.
    if (!store.cards) await store.refresh();
    return {
      task,
      linkedStatuses: [...task.links, ...task.linked_from].map(
        (link) => store.getCard(link.id)?.status,
      ),
    };
  };

  body.addEventListener("editend", () => render());
  signal.addEventListener("abort", () => panel.remove());
  container.append(panel);
  panel.focus({ preventScroll: true });
  watchResource({ container: body, signal, topics: ["tasks", "notes"] }, loadTask, ({ task }) =>
    render(task),
  );
}
