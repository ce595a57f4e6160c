// SVG icons with a 16 by 16 view box.

import { s } from "./dom.js";

const RING = "M8 2.25a5.75 5.75 0 1 0 0 11.5 5.75 5.75 0 0 0 0-11.5Z";
const BARS = ["M2.5 9h2.6v4.5H2.5Z", "M6.7 6h2.6v7.5H6.7Z", "M10.9 2.5h2.6v11h-2.6Z"];

/** @satisfies {Record<string, {line?: string, solid?: string, faint?: string}>} */
const ICONS = {
  backlog: {
    line: "M6.8 2.4h2.4M6.8 13.6h2.4M2.5 6.2l1.2-2.1M12.3 11.9l1.2-2.1M2.5 9.8l1.2 2.1M12.3 4.1l1.2 2.1",
  },
  todo: { line: RING },
  in_progress: { line: RING, solid: "M8 4.5a3.5 3.5 0 0 1 0 7Z" },
  review: { line: RING, solid: "M8 4.5A3.5 3.5 0 1 1 4.5 8H8Z" },
  done: { line: `${RING}M5.6 8.2l1.7 1.7 3.2-3.6` },
  low: { solid: BARS[0], faint: BARS[1] + BARS[2] },
  medium: { solid: BARS[0] + BARS[1], faint: BARS[2] },
  high: { solid: BARS.join("") },
  critical: {
    solid:
      "M4.5 2h7A2.5 2.5 0 0 1 14 4.5v7a2.5 2.5 0 0 1-2.5 2.5h-7A2.5 2.5 0 0 1 2 11.5v-7A2.5 2.5 0 0 1 4.5 2ZM7.2 4.5V9h1.6V4.5ZM7.2 10.1v1.6h1.6v-1.6Z",
  },

  board: { line: "M2.5 2.5h4.2v11H2.5ZM9.3 2.5h4.2v7H9.3Z" },
  list: { line: "M6 4h7.5M6 8h7.5M6 12h7.5M2.5 4H3M2.5 8H3M2.5 12H3" },
  graph: { line: "M1.8 6h4v4h-4ZM10.2 2h4v4h-4ZM10.2 10h4v4h-4ZM5.8 8H8M10.2 4H8v8h2.2" },
  phase: { line: "M3.5 14V2.5h9l-2 3.2 2 3.3h-9" },
  notes: { line: "M3.5 2h6l3 3v9h-9ZM6 8h4M6 11h4" },
  sessions: { line: "M2.5 3h11v8H7.5l-3 2.5V11h-2Z" },
  usage: { line: "M2.5 2.5v11h11M5.8 10.5v-3M9 10.5v-6M12.2 10.5V7" },
  workers: { line: "M3 5.5h10V13H3ZM8 5.5v-3M6 8.7v1M10 8.7v1M1.2 8.5V10M14.8 8.5V10" },
  schema: { line: "M3 4c0-2.6 10-2.6 10 0S3 6.6 3 4v8c0 2.6 10 2.6 10 0V4M3 8c0 2.6 10 2.6 10 0" },

  alert: { line: "M8 2.3 14.2 13H1.8ZM8 6.5v3M8 11.3v.1" },
  archive: { line: "M2 3h12v3H2ZM3 6v7h10V6M6.5 8.7h3" },
  back: { line: "M9.5 4l-4 4 4 4" },
  branch: {
    line: "M4.5 2.5v11M11.5 6.2c0 3.3-7 1.8-7 5M11.5 2.8a1.7 1.7 0 1 0 0 3.4 1.7 1.7 0 0 0 0-3.4Z",
  },
  calendar: { line: "M2.5 3.5h11v10h-11ZM2.5 6.7h11M5.5 2v2.5M10.5 2v2.5" },
  check: { line: "M3.5 8.5l3 3 6-7" },
  checklist: { line: "M2.5 2.5h11v11h-11ZM5.5 8.2l1.8 1.8 3.3-3.8" },
  close: { line: "M4 4l8 8M12 4l-8 8" },
  commit: { line: "M8 5.5a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5ZM1.5 8h4M10.5 8h4" },
  down: { line: "M5 6.7l3 3 3-3" },
  edit: { line: "M2.8 13.2l.6-3L11 2.6 13.4 5l-7.6 7.6ZM9.5 4.2l2.3 2.3" },
  filter: { line: "M2.5 4.5h11M4.5 8h7M6.5 11.5h3" },
  fit: { line: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10" },
  keyboard: { line: "M1.5 4h13v8h-13ZM5.5 9.6h5M4.2 6.7h.1M6.7 6.7h.1M9.2 6.7h.1M11.7 6.7h.1" },
  lock: { line: "M3.5 7h9v6.5h-9ZM5.5 7V5a2.5 2.5 0 0 1 5 0v2" },
  minus: { line: "M3.5 8h9" },
  plus: { line: "M8 3.5v9M3.5 8h9" },
  search: { line: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9ZM10.4 10.4l3.1 3.1" },
  theme: { line: RING, solid: "M8 2.25a5.75 5.75 0 0 1 0 11.5Z" },
  trash: { line: "M2.5 4.5h11M6 4.5v-2h4v2M4 4.5l.6 9h6.8l.6-9" },
  undo: { line: "M5.5 3 2.5 6l3 3M2.5 6h7.3a3.5 3.5 0 0 1 0 7H7" },
};

/** @typedef {keyof typeof ICONS} IconName */

/**
 * @param {IconName} name
 * @param {string} [colorClass] CSS class that sets the color
 */
export function renderIcon(name, colorClass = "") {
  const paths = Object.entries(ICONS[name]).map(([kind, d]) => s("path", { class: kind, d }));
  const size = { width: 16, height: 16, viewBox: "0 0 16 16" };
  return s("svg", { class: `icon ${colorClass}`, ...size, "aria-hidden": true }, paths);
}
