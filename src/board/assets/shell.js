// Application shell: project tabs, view navigation and global buttons.

import { renderIconButton } from "./controls.js";
import { h, queryAll, s, setChildren } from "./dom.js";
import { renderIcon } from "./icons.js";
import { connectionStatus, offlineNotice } from "./live-updates.js";
import { buildHref, getRoute } from "./route.js";
import { showShortcuts } from "./shortcuts.js";
import { toggleTheme } from "./theme.js";
import { VIEWS } from "./views.js";

/** @import { Project } from "./types.js" */

const LOGO_PATH =
  "M14.5 8.5v6a3.75 3.75 0 0 1-7.5 0v-2l1.8 1.5M14.5 4.9a1.7 1.7 0 1 0 0 3.4 1.7 1.7 0 0 0 0-3.4Z";

const projectTabs = h("nav", { class: "projects", "aria-label": "Projects" });
const viewNavigation = h("nav", { class: "views", "aria-label": "Views" });
const main = h("main", { tabindex: -1 });
export const viewContainer = h("div", "sheet", main);

/** @param {{search: () => void, undo?: () => void}} commands */
export function mountShell({ search, undo }) {
  const logo = s(
    "svg",
    { class: "logo", viewBox: "0 0 24 24", "aria-hidden": true },
    s("rect", { width: 24, height: 24, rx: 6.5 }),
    s("path", { d: LOGO_PATH }),
  );
  const searchContent = [renderIcon("search"), h("span", "", "Search"), h("kbd", "push", "/")];
  const helpButton = renderIconButton("keyboard", "Keyboard shortcuts", showShortcuts);
  helpButton.classList.add("shortcuts-button");
  const header = h(
    "header",
    "top",
    h(
      "button",
      { type: "button", class: "button skip", onclick: () => main.focus() },
      "Skip to the content",
    ),
    h("div", "brand", logo, h("span", "", "vibe-hooks")),
    projectTabs,
    connectionStatus,
    h(
      "button",
      { type: "button", class: "button search-button", "aria-label": "Search", onclick: search },
      searchContent,
    ),
    h(
      "div",
      "row gapless",
      undo && renderIconButton("undo", "Undo the last change", undo),
      helpButton,
      renderIconButton("theme", "Switch theme", toggleTheme),
    ),
  );
  document.body.prepend(h("div", "shell", header, viewNavigation, viewContainer));
}

/** @param {Project[]} projects */
export function renderNavigation(projects) {
  const route = getRoute();
  /** @type {(key: string, title: string, url: string, isCurrent: boolean, ...content: (Node | string)[]) => HTMLElement} */
  const renderLink = (key, title, url, isCurrent, ...content) =>
    h(
      "a",
      { href: url, title, "aria-current": isCurrent ? "page" : null, "data-key": key },
      content,
    );

  setChildren(
    projectTabs,
    projects.map(({ key, name, root }) =>
      renderLink(key, root, buildHref({ project: key }), key === route.project, name),
    ),
  );
  setChildren(
    viewNavigation,
    [...Map.groupBy(VIEWS, (view) => view.group)].flatMap(([group, members]) => [
      h("p", "views-heading", group),
      ...members.map(({ name, label }) =>
        renderLink(
          name,
          label,
          buildHref({ view: name }),
          name === route.view,
          renderIcon(name),
          h("span", "", label),
        ),
      ),
    ]),
  );
  for (const current of queryAll(document, "nav [aria-current]")) {
    current.scrollIntoView({ block: "nearest", inline: "nearest" });
  }
}

/**
 * Clears the main area and returns new toolbar and content elements for a view.
 * @param {string} title
 */
export function resetViewContainer(title) {
  const toolbar = h("div", "tools");
  const content = h("div", "content");
  setChildren(main, h("div", "toolbar", h("h1", "", title), toolbar), offlineNotice, content);
  return { toolbar, content };
}
