// Workers view: runs and splits, with their approve, reject, retry and cancel actions.

import { canEdit, fetchJson, sendRequest } from "./api.js";
import { renderCostBadge } from "./badges.js";
import { renderBox, renderCollapsible, renderPage } from "./components.js";
import { renderButton } from "./controls.js";
import { openForm, showConfirmation } from "./dialog.js";
import { h, setChildren } from "./dom.js";
import { publish } from "./events.js";
import { capitalize, formatCount, formatDateTime } from "./format.js";
import { renderIcon } from "./icons.js";
import { buildHref } from "./route.js";
import { renderEmptyState, renderInlineCode, renderWarnings, watchResource } from "./states.js";
import { showError, showToast } from "./toast.js";

/** @import { Child } from "./dom.js" */
/** @import { Store } from "./store.js" */
/** @import { JobAction, Job, Run, Runtime, Split } from "./types.js" */
/** @import { ViewContext } from "./views.js" */

/** @type {Record<string, string>} */
const STATE_COLOR_CLASSES = {
  abandoned: "red",
  failed: "red",
  gone: "red",
  review: "amber",
  "not ready": "amber",
  running: "blue",
  merging: "blue",
  "in progress": "blue",
  done: "green",
  ready: "green",
  merged: "green",
};

/** @type {Record<JobAction, string>} */
const ACTION_TOOLTIPS = {
  approve: "Merge the work and finish the task",
  reject: "Start again from scratch, with your reason",
  retry: "Try again, going on from this work",
  cancel: "Stop, and put the task in the backlog",
};

/** @type {Partial<Record<JobAction, string>>} */
const SPLIT_ACTION_TOOLTIPS = {
  approve: "Check once more and, if it is ready, merge it",
  reject: "Reopen the children's tasks, with your reason",
  retry: "Look for conflicts and run the checks on the children's work together",
  cancel: "End the split without merging it",
};

/** @param {ViewContext} context */
export function mountWorkersView({ store, content, signal }) {
  const warningArea = h("div");
  const body = renderPage("Workers");
  /** @param {Runtime} runtime */
  const render = (runtime) => {
    setChildren(warningArea, renderWarnings(runtime.warnings));
    setChildren(
      body,
      runtime.runs.length + runtime.splits.length > 0
        ? renderGroups(store, runtime)
        : renderNoWork(),
    );
  };
  setChildren(content, warningArea, body);
  watchResource(
    { container: body, signal, topics: ["runtime", "tasks"] },
    () => fetchJson(store.buildPath("runtime")),
    render,
  );
}

function renderNoWork() {
  const hint =
    "`vibe-hooks work` runs an agent on each ready task, and `vibe-hooks split init` divides a large one.";
  return renderEmptyState("workers", "No workers or splits", hint);
}

/**
 * @param {Store} store
 * @param {Runtime} runtime
 */
function renderGroups(store, { runs, splits }) {
  /** @type {(title: string, rows: HTMLElement[]) => Child} */
  const renderGroup = (title, rows) =>
    rows.length > 0 && renderBox(title, rows.length, h("ul", "", rows));
  /** @param {ReturnType<typeof getRunGroup>} group */
  const renderRunGroup = (group) => {
    const rows = runs
      .filter((run) => getRunGroup(run) === group)
      .map((run) => renderRun(store, run));
    return renderGroup(group, rows);
  };
  const splitRows = splits.map((split) => renderSplit(store, split));
  return h(
    "div",
    "boxes single",
    renderRunGroup("Waiting for you"),
    renderRunGroup("Under way"),
    renderGroup("Splits", splitRows),
    renderRunGroup("Finished"),
  );
}

/** @param {Run} run */
function getRunGroup({ state }) {
  if (state === "done" || state === "cancelled") return "Finished";
  return ["review", "failed", "abandoned"].includes(state) ? "Waiting for you" : "Under way";
}

/**
 * @param {Store} store
 * @param {Run} run
 */
function renderRun(store, run) {
  const { task_id: id, agent, worker, attempts, updated_at: updated, reason, log } = run;
  const metadata = [
    agent && h("span", { class: "fact", title: worker }, renderIcon("workers"), agent),
    attempts > 1 && h("span", "", `Attempt ${attempts}`),
    renderCostBadge(run),
    updated && h("span", "", formatDateTime(updated)),
  ];
  const details = [
    reason && h("p", "soft lines", renderInlineCode(capitalize(reason))),
    run.summary && renderCollapsible(`summary ${id}`, "Last message", h("pre", "", run.summary)),
    log && renderCollapsible(`log ${id}`, "Log", h("pre", "", log)),
  ];
  return h("li", "", renderJob(store, run, metadata, details));
}

/**
 * @param {Store} store
 * @param {Split} split
 */
function renderSplit(store, split) {
  const children = split.children.map((child) => {
    const changedFilesLabel =
      child.files_changed !== null &&
      h("span", "", `${formatCount(child.files_changed, "file")} changed`);
    return h(
      "li",
      "",
      renderJob(store, child, [
        changedFilesLabel,
        ...child.claims.map((claim) => h("code", { title: "Claimed" }, claim)),
      ]),
    );
  });
  return h(
    "li",
    "stack",
    renderJob(
      store,
      split,
      [h("span", "", formatCount(children.length, "child", "children"))],
      split.blockers.map((blocker) => h("p", "soft lines", renderInlineCode(capitalize(blocker)))),
    ),
    h("ul", "branches", children),
  );
}

/**
 * @param {Store} store
 * @param {Job} job
 * @param {Child} metadata
 * @param {Child} [details] the reason, summary and log, displayed above the actions
 */
function renderJob(store, job, metadata, details) {
  const { task_id: id, title, state, branch, actions } = job;
  const colorClass = STATE_COLOR_CLASSES[state] ?? "muted";
  const buttons = actions.map((action) => {
    const label = job.split && action === "retry" ? "Reunify" : capitalize(action);
    const button = renderButton(label, () => performAction(store, job, action, button), {
      key: `${action} ${id ?? job.split}`,
    });
    button.title = (job.split && SPLIT_ACTION_TOOLTIPS[action]) || ACTION_TOOLTIPS[action];
    return button;
  });
  return h(
    "div",
    "job",
    h(
      "div",
      "row",
      id
        ? h("a", { class: "clip job-title", href: buildHref({ task: id }), "data-key": id }, title)
        : h("span", "clip job-title", title),
      h("span", `badge ${colorClass}`, state === "todo" ? "To do" : capitalize(state)),
    ),
    h(
      "div",
      "row wrap muted small job-facts",
      branch && h("span", "row tight", renderIcon("branch"), h("span", "mono clip", branch)),
      metadata,
    ),
    details,
    canEdit && buttons.length > 0 && h("div", "row job-actions", buttons),
  );
}

/**
 * @param {Store} store
 * @param {Job} job
 * @param {JobAction} action
 * @param {HTMLButtonElement} button
 */
async function performAction(store, { task_id: id, split, title }, action, button) {
  /** @param {string} [reason] */
  const sendAction = async (reason) => {
    const { message } = await sendRequest("POST", store.buildPath("runtime", "action"), {
      task_id: id,
      split,
      action,
      reason,
    });
    publish("runtime");
    publish("tasks");
    showToast(capitalize(message));
  };
  if (action === "reject") {
    const fields = [
      { name: "reason", label: "Reason", rows: 3, hint: "What should be different next time" },
    ];
    return openForm({
      title: `Reject “${title}”`,
      action: "Reject",
      fields,
      save: ({ reason }) => sendAction(reason || undefined),
    });
  }
  const confirmation = {
    title: `Cancel “${title}”?`,
    confirmLabel: "Cancel the work",
    cancelLabel: "Keep it",
    variant: "danger",
  };
  if (
    action === "cancel" &&
    !(await showConfirmation(
      confirmation,
      h("p", "muted", "What the agent has written stays on its branch."),
    ))
  ) {
    return;
  }
  button.disabled = true;
  await sendAction().catch(showError);
  button.disabled = false;
}
