// Light and dark themes. The system preference applies unless the user overrides it.

import { readStorage, writeStorage } from "./storage.js";

export function applyTheme() {
  document.documentElement.dataset.theme = readStorage("theme") ?? "system";
}

/** Toggles the theme. Toggling back to the system's theme removes the override. */
export function toggleTheme() {
  const systemTheme = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const oppositeTheme = systemTheme === "dark" ? "light" : "dark";
  writeStorage("theme", readStorage("theme") === oppositeTheme ? "system" : oppositeTheme);
  applyTheme();
}
