// Phase view: progress, locks and the feed of hook decisions.

import { fetchJson, snapshot } from "./api.js";
import { STATUS, STATUSES, renderStatusIcon } from "./badges.js";
import {
  renderBox,
  renderCollapsible,
  renderMeter,
  renderPage,
  renderPathList,
} from "./components.js";
import { h, setChildren } from "./dom.js";
import { renderFeed } from "./feed.js";
import { formatCount, formatDateTime, formatInteger } from "./format.js";
import { renderIcon } from "./icons.js";
import { renderEmptyState, renderInlineCode, renderWarnings, watchResource } from "./states.js";

/** @import { Lock, Phase } from "./types.js" */
/** @import { ViewContext } from "./views.js" */

const UNMATCHED_LOCK_MESSAGES = {
  no_file_yet: "No file is there yet. It is locked as soon as one is created.",
  matches_no_file: "No file matches these words, so nothing is locked yet. Name a path to be sure.",
  names_no_path: "This names no path, so the agent is told but nothing enforces it.",
};

/** @param {ViewContext} context */
export function mountPhaseView(context) {
  const { store, toolbar, content, signal } = context;
  const warningArea = h("div");
  const overview = h("div", "wide stack");
  const rules = h("div", "stack");
  const boxes = h("div", "boxes", overview, rules, h("div", "stack", renderFeed(context)));
  setChildren(content, warningArea, renderPage("Phase", boxes));

  watchResource(
    { container: overview, signal, topics: ["phase", "tasks", "feed"] },
    () => fetchJson(store.buildPath("phase")),
    (/** @type {Phase} */ phase) => {
      setChildren(toolbar, h("span", "mono muted push", phase.file));
      setChildren(warningArea, renderWarnings(phase.warnings));
      boxes.classList.toggle("single", !phase.file);
      setChildren(
        overview,
        phase.paused && renderPausedCallout(),
        renderViolations(phase),
        phase.file ? renderProgress(phase) : renderNoPhase(),
      );
      setChildren(rules, !!phase.file && [renderChecklist(phase), renderLocks(phase)]);
    },
  );
}

function renderNoPhase() {
  const hint =
    "Write `CURRENT_PHASE.md` with the scope, a done-when list and what not to touch, or run `vibe-hooks init`.";
  return renderEmptyState("phase", "No phase is set", hint);
}

function renderPausedCallout() {
  const hint = snapshot
    ? "No lock was being enforced."
    : "No lock is enforced until you run `vibe-hooks resume`.";
  return h(
    "div",
    "callout",
    h("h2", "row tight amber", renderIcon("alert"), "The hooks are paused"),
    h("p", "", renderInlineCode(hint)),
  );
}

/** @param {Phase} phase */
function renderViolations({ breaches: violations }) {
  if (violations.length === 0) return undefined;
  return h(
    "div",
    "callout",
    h(
      "h2",
      "row tight red",
      renderIcon("alert"),
      `${formatCount(violations.length, "breach is", "breaches are")} unresolved`,
    ),
    h(
      "ul",
      "",
      violations.map(({ text }) => h("li", "", renderInlineCode(text))),
    ),
    h(
      "p",
      "muted",
      renderInlineCode(
        "`vibe-hooks scope restore` puts the files back, and `vibe-hooks scope accept` keeps the changes.",
      ),
    ),
  );
}

/** @param {Phase} phase */
function renderProgress({ phase, scope, open_tasks: openTasks, done_tasks: doneCount }) {
  const total = openTasks.length + doneCount;
  const segments = STATUSES.toReversed().map((status) => ({
    status,
    count:
      status === "done" ? doneCount : openTasks.filter((task) => task.status === status).length,
    ...STATUS[status],
  }));
  const legend = segments.map(({ status, label, count }) =>
    h("li", "", renderStatusIcon(status), label, h("span", "muted number", formatInteger(count))),
  );
  const progressLabel =
    total > 0
      ? `${formatInteger(doneCount)} of ${formatCount(total, "task")} done`
      : "No task is in this phase yet";
  return h(
    "section",
    { class: "box stack hero", "aria-label": "Progress" },
    h(
      "div",
      "",
      h(
        "div",
        "row wrap",
        h("h2", "", phase ?? "Unnamed phase"),
        h("span", "push muted", progressLabel),
      ),
      scope && h("p", "muted", renderInlineCode(scope)),
    ),
    total > 0 && [
      renderMeter(
        segments.filter((segment) => segment.colorClass !== "muted"),
        total,
      ),
      h("ul", "legend", legend),
    ],
  );
}

/** @param {Phase} phase */
function renderChecklist({ done_when: criteria }) {
  const rows = criteria.map(({ text, check, done }) =>
    h(
      "li",
      "check",
      renderStatusIcon(done ? "done" : "todo"),
      h(
        "span",
        "grow",
        h("span", "unseen", done ? "Done: " : "Open: "),
        renderInlineCode(text),
        check && !text.includes(check) && [" ", h("code", "muted", check)],
      ),
    ),
  );
  if (criteria.length === 0) {
    return renderBox(
      "Done when",
      null,
      h(
        "p",
        "box-empty",
        renderInlineCode("Add a `Done when` list to the phase file to track it here."),
      ),
    );
  }
  return renderBox(
    "Done when",
    `${criteria.filter((criterion) => criterion.done).length} of ${criteria.length}`,
    h("div", "box-body", h("ul", "", rows)),
  );
}

/** @param {Phase} phase */
function renderLocks({ locks, lifted: overrides }) {
  if (locks.length === 0) {
    return renderBox(
      "Locks",
      null,
      h(
        "p",
        "box-empty",
        renderInlineCode("Nothing is locked. List paths under `Do NOT touch` in the phase file."),
      ),
    );
  }
  const overrideRows = overrides.map(({ path, until }) =>
    h(
      "li",
      "row",
      h("code", "", path),
      h("span", "muted small push", `until ${formatDateTime(until)}`),
      h("span", "badge green", "Lifted"),
    ),
  );
  return renderBox(
    "Locks",
    formatCount(locks.length, "entry", "entries"),
    h("ul", "", locks.map(renderLock), overrideRows),
  );
}

/** @param {Lock} lock */
function renderLock({ text, line, effect, status, files, file_count: count }) {
  const [label, colorClass] = getLockBadge(status, effect);
  const overflowNote =
    count > files.length &&
    h("p", "muted small", `and ${formatInteger(count - files.length)} more`);
  const coverage =
    status === "locks_files"
      ? renderCollapsible(
          `${line} ${text}`,
          formatCount(count, "file"),
          renderPathList(files),
          overflowNote,
        )
      : h("p", "muted small", UNMATCHED_LOCK_MESSAGES[status]);
  if (coverage instanceof HTMLDetailsElement) coverage.open = count <= 3;
  return h(
    "li",
    "stack",
    h(
      "div",
      "row",
      renderIcon("lock", "muted"),
      h("span", "grow", renderInlineCode(text)),
      h("span", `badge ${colorClass}`, label),
    ),
    h("div", "indented", coverage),
  );
}

/**
 * Returns the badge's label and color class.
 * @param {Lock["status"]} status
 * @param {Lock["effect"]} effect
 */
function getLockBadge(status, effect) {
  if (status === "names_no_path") return ["Advice", "muted"];
  return effect === "ask" ? ["Asks", "amber"] : ["Refuses", "red"];
}
