// Entry point. Keeps the active project and view in sync with the URL hash.

import { addTask, undoLastChange } from "./actions.js";
import { canEdit, fetchJson, storeTokenFromUrl } from "./api.js";
import { setChildren } from "./dom.js";
import { coalesceCalls, publish, subscribe } from "./events.js";
import { startLiveUpdates } from "./live-updates.js";
import { mountTaskPanel } from "./panel.js";
import { buildHref, getRoute } from "./route.js";
import { openSearch } from "./search.js";
import { mountShell, renderNavigation, resetViewContainer, viewContainer } from "./shell.js";
import { listenForShortcuts } from "./shortcuts.js";
import { renderEmptyState, renderErrorState } from "./states.js";
import { Store } from "./store.js";
import { applyTheme } from "./theme.js";
import { VIEWS } from "./views.js";

/** @import { Project } from "./types.js" */

/** @type {Project[] | undefined} */
let projects;
/** @type {{store: Store, controller: AbortController} | undefined} */
let activeProject;
/** @type {{name: string, controller: AbortController} | undefined} */
let activeView;

const loadProjects = coalesceCalls(async () => {
  try {
    projects = await fetchJson("projects");
    applyRoute();
  } catch (error) {
    if (!projects) showFallback(renderErrorState(error, loadProjects));
  }
});

/** @type {(command: (store: Store) => unknown) => () => void} */
const bindToProject = (command) => () => {
  if (activeProject) command(activeProject.store);
};

applyTheme();
storeTokenFromUrl();
mountShell({
  search: bindToProject(openSearch),
  undo: canEdit ? bindToProject(undoLastChange) : undefined,
});
listenForShortcuts({
  search: bindToProject(openSearch),
  addTask: canEdit ? bindToProject(addTask) : undefined,
});
addEventListener("hashchange", applyRoute);
subscribe(["projects"], loadProjects);
loadProjects();
startLiveUpdates();

function applyRoute() {
  if (!projects) return;
  const defaultProject = projects.find((project) => project.current) ?? projects[0];
  if (!getRoute().project && defaultProject) {
    history.replaceState(null, "", buildHref({ project: defaultProject.key }));
  }

  const route = getRoute();
  const selectedProject = projects.find((project) => project.key === route.project);
  const { name, label, mount } = VIEWS.find((view) => view.name === route.view) ?? VIEWS[0];
  renderNavigation(projects);
  if (!selectedProject) return showFallback(renderMissingProject(route.project));
  document.title = `${label} · ${selectedProject.name} · vibe-hooks`;

  if (activeProject?.store.project !== selectedProject.key) {
    closeProject();
    const controller = new AbortController();
    activeProject = { store: new Store(selectedProject.key, controller.signal), controller };
    mountTaskPanel(activeProject.store, viewContainer, controller.signal);
  }
  if (activeView?.name !== name) {
    activeView?.controller.abort();
    activeView = { name, controller: new AbortController() };
    mount({
      store: activeProject.store,
      signal: activeView.controller.signal,
      ...resetViewContainer(label),
    });
  }
  publish("route");
}

function closeProject() {
  activeProject?.controller.abort();
  activeView?.controller.abort();
  activeProject = undefined;
  activeView = undefined;
}

/** @param {HTMLElement} stateElement */
function showFallback(stateElement) {
  closeProject();
  const { content } = resetViewContainer("vibe-hooks");
  setChildren(content, stateElement);
}

/** @param {string} key */
function renderMissingProject(key) {
  if (key) {
    return renderEmptyState(
      "search",
      "No such project",
      `The board knows no project called \`${key}\`. Choose one of the tabs above.`,
    );
  }
  return renderEmptyState(
    "board",
    "No projects yet",
    "Run `vibe-hooks init` in a project's folder, then `vibe-hooks board` there.",
  );
}
