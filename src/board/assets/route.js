// Hash routing (`#/PROJECT/VIEW/ITEM?task=ID`), which supports bookmarks and browser history.

/** @typedef {{project: string, view: string, item: string, task: string}} Route */

/** @returns {Route} */
export function getRoute() {
  const [path, query] = location.hash.replace(/^#\/?/, "").split("?");
  const [project = "", view = "", item = ""] = path.split("/").map(decodeSegment);
  return {
    project,
    view: view || "board",
    item,
    task: new URLSearchParams(query).get("task") ?? "",
  };
}

/**
 * Returns the current URL hash with `change` applied. Setting `project` or `view` resets `item` and
 * `task`.
 * @param {Partial<Route>} change
 */
export function buildHref(change) {
  const changesView = change.project !== undefined || change.view !== undefined;
  const { project, view, item, task } = {
    ...getRoute(),
    ...(changesView && { item: "", task: "" }),
    ...change,
  };
  const path = [project, view, item].filter(Boolean).map(encodeURIComponent).join("/");
  return `#/${path}${task && `?${new URLSearchParams({ task })}`}`;
}

/** @param {Partial<Route>} change */
export function navigateTo(change) {
  location.hash = buildHref(change);
}

/** @param {string} segment */
function decodeSegment(segment) {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}
