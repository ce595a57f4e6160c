// View registry, in navigation order.

import { mountGraphView } from "./graph-view.js";
import { mountKanbanView } from "./kanban-view.js";
import { mountListView } from "./list-view.js";
import { mountNotesView } from "./notes-view.js";
import { mountPhaseView } from "./phase-view.js";
import { mountSchemaView } from "./schema-view.js";
import { mountSessionsView } from "./sessions-view.js";
import { mountUsageView } from "./usage-view.js";
import { mountWorkersView } from "./workers-view.js";

/** @import { IconName } from "./icons.js" */
/** @import { Store } from "./store.js" */

/**
 * @typedef {object} ViewContext the argument of a view's `mount` function
 * @property {Store} store
 * @property {HTMLElement} toolbar the area after the view's title
 * @property {HTMLElement} content
 * @property {AbortSignal} signal aborted when the view is unmounted
 */

/** @type {{name: IconName, label: string, group: string, mount: (context: ViewContext) => void}[]} */
export const VIEWS = [
  { name: "board", label: "Board", group: "Tasks", mount: mountKanbanView },
  { name: "list", label: "List", group: "Tasks", mount: mountListView },
  { name: "graph", label: "Graph", group: "Tasks", mount: mountGraphView },
  { name: "phase", label: "Phase", group: "Project", mount: mountPhaseView },
  { name: "notes", label: "Notes", group: "Project", mount: mountNotesView },
  { name: "schema", label: "Schema", group: "Project", mount: mountSchemaView },
  { name: "sessions", label: "Sessions", group: "Agents", mount: mountSessionsView },
  { name: "workers", label: "Workers", group: "Agents", mount: mountWorkersView },
  { name: "usage", label: "Usage", group: "Agents", mount: mountUsageView },
];
