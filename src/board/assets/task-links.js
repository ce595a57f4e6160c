// Renders, adds and removes a task's links to tasks, notes and sessions.

import { canEdit, fetchJson } from "./api.js";
import {
  renderDefinition,
  renderLinkRows,
  renderSection,
  renderSessionLink,
} from "./components.js";
import { renderIconButton } from "./controls.js";
import { openForm } from "./dialog.js";
import { h } from "./dom.js";
import { renderIcon } from "./icons.js";
import { renderMenuButton } from "./menu.js";
import { showError } from "./toast.js";

/** @import { Store } from "./store.js" */
/** @import { TaskDetail, Link } from "./types.js" */
/** @typedef {"depends_on" | "related" | "notes"} ListName */

const KINDS = [
  { value: "depends_on", label: "Depends on a task" },
  { value: "related", label: "Related task" },
  { value: "notes", label: "Note" },
];
const MAX_SUGGESTIONS = 1000;

/**
 * @param {Store} store
 * @param {TaskDetail} task
 */
export function renderTaskLinks(store, task) {
  const sessions = [...new Set([task.session, ...task.sessions])].flatMap((id) =>
    id ? [renderSessionLink(id)] : [],
  );
  const renderRemoveButton = (/** @type {Link} */ link) =>
    canEdit &&
    renderIconButton("close", `Remove the link to ${link.title}`, () =>
      removeLink(store, task, link),
    );
  const rows = [
    ...renderLinkRows(store, task, renderRemoveButton),
    ...renderDefinition("Sessions", sessions),
  ];
  if (rows.length === 0 && !canEdit) return undefined;

  const onSelect = (/** @type {string} */ listName) =>
    openAddLinkForm(store, task, /** @type {ListName} */ (listName)).catch(showError);
  const menu = {
    label: "Add a link",
    className: "button quiet square",
    getOptions: () => KINDS,
    selected: "",
    onSelect,
  };
  return renderSection(
    "Links",
    canEdit && renderMenuButton(menu, renderIcon("plus")),
    rows.length > 0 && h("dl", "links", rows),
  );
}

/**
 * @param {Store} store
 * @param {TaskDetail} task
 * @param {ListName} listName
 */
async function openAddLinkForm(store, task, listName) {
  /** @type {{id: string, title: string}[]} */
  const records =
    listName === "notes" ? (await fetchJson(store.buildPath("notes"))).notes : (store.cards ?? []);
  const suggestions = records
    .filter((record) => record.id !== task.id)
    .slice(0, MAX_SUGGESTIONS)
    .map((record) => `${record.id} ${record.title}`);
  /** @param {string} input */
  const resolveId = (input) =>
    records.find((record) => record.title.toLowerCase() === input.toLowerCase())?.id ??
    input.split(" ")[0];
  openForm({
    title: "Add a link",
    action: "Add",
    fields: [
      {
        name: "target",
        label: listName === "notes" ? "Note" : "Task",
        hint: "An id, or a title",
        required: true,
        suggestions,
      },
    ],
    save: ({ target }) =>
      store.editCard(task, { [listName]: [...(task[listName] ?? []), resolveId(target.trim())] }),
  });
}

/**
 * @param {Store} store
 * @param {TaskDetail} task
 * @param {Link} link
 */
function removeLink(store, task, link) {
  const listName = /** @type {ListName} */ (link.through);
  // A manually written reference may be an id prefix.
  store
    .editCard(task, {
      [listName]: task[listName]?.filter(
        (reference) => !link.id.startsWith(reference.toLowerCase()),
      ),
    })
    .catch(showError);
}
