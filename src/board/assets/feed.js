// Live feed of hook decisions.

import { fetchJson, snapshot } from "./api.js";
import { renderBox } from "./components.js";
import { renderSegmentedControl } from "./controls.js";
import { h, setChildren } from "./dom.js";
import { formatDateTime } from "./format.js";
import { buildHref } from "./route.js";
import { renderInlineCode, watchResource } from "./states.js";

/** @import { Decision } from "./types.js" */
/** @import { ViewContext } from "./views.js" */

const BADGES = {
  refused: ["Refused", "red"],
  asked: ["Asked", "amber"],
  held: ["Held the turn", "amber"],
  told: ["Reported", "blue"],
  changed: ["Changed", "muted"],
};
/** @type {[string, string][]} */
const OUTCOMES = [
  ["", "All"],
  ["refused", "Refused"],
  ["asked", "Asked"],
  ["told", "Reported"],
];

/** @param {ViewContext} context */
export function renderFeed({ store, signal }) {
  const title = "Refusals and breaches";
  if (snapshot && !(`${store.project}/feed` in snapshot.routes)) {
    return renderBox(
      title,
      null,
      h(
        "p",
        "box-empty",
        renderInlineCode(
          "The feed quotes sessions, so a snapshot has it only with `--transcripts`.",
        ),
      ),
    );
  }
  const body = h("div", "feed");
  /** @type {Decision[]} */
  let decisions = [];
  let outcome = "";

  const render = () => {
    const filteredDecisions = decisions.filter(
      (decision) => !outcome || decision.outcome === outcome,
    );
    const emptyMessage = h(
      "p",
      "box-empty",
      "Nothing so far. What the hooks refuse, ask or report appears here as it happens.",
    );
    setChildren(
      body,
      filteredDecisions.length > 0
        ? h("ul", "", filteredDecisions.map(renderDecision))
        : emptyMessage,
    );
  };
  watchResource(
    { container: body, signal, topics: ["feed"] },
    () => fetchJson(store.buildPath("feed")),
    (loaded) => {
      decisions = loaded;
      render();
    },
  );
  const selectOutcome = (/** @type {string} */ selected) => {
    outcome = selected;
    render();
  };
  return renderBox(
    title,
    renderSegmentedControl("Outcome", OUTCOMES, outcome, selectOutcome),
    body,
  );
}

/** @param {Decision} decision */
function renderDecision({ time, source, outcome, session, subject, message }) {
  const [label, colorClass] = BADGES[outcome];
  const link =
    session &&
    h(
      "a",
      { class: "link", href: buildHref({ view: "sessions", item: session }) },
      `Session ${session.slice(0, 8)}`,
    );
  return h(
    "li",
    "stack",
    h(
      "div",
      "row",
      h("span", `badge ${colorClass}`, label),
      h("span", { class: "mono clip", title: subject }, subject),
    ),
    h("p", "soft lines", renderInlineCode(message)),
    h(
      "div",
      "row muted small",
      h("time", { datetime: time }, formatDateTime(time)),
      h("span", "", source),
      link,
    ),
  );
}
