// Dependency graph view. Each task is to the right of its dependencies.

import { STATUS, getBlockers, renderStatusIcon } from "./badges.js";
import { Canvas, truncateToWidth, wrapToTwoLines } from "./canvas.js";
import { matchesAllWords, renderFilterInput, renderSegmentedControl } from "./controls.js";
import { h, s, setChildren } from "./dom.js";
import { subscribe } from "./events.js";
import { formatCount, formatInteger } from "./format.js";
import { buildCurvePath, computeLayout } from "./layout.js";
import { buildHref, getRoute } from "./route.js";
import {
  renderEmptyState,
  renderErrorState,
  renderLoadingState,
  renderWarnings,
} from "./states.js";

/** @import { Link, Point } from "./layout.js" */
/** @import { Card } from "./types.js" */
/** @import { ViewContext } from "./views.js" */

const NODE_WIDTH = 196;
const NODE_HEIGHT = 76;
const MAX_NODES = 300;

/** @param {ViewContext} context */
export function mountGraphView({ store, toolbar, content, signal }) {
  const canvas = new Canvas("Dependency graph");
  const warningArea = h("div");
  const body = h("div", "content");
  const summary = h("span", "muted small push");
  const filter = { text: "", includeDone: false };

  const render = () => {
    setChildren(warningArea, renderWarnings(store.warnings));
    summary.textContent = "";
    if (store.error) return setChildren(body, renderErrorState(store.error, store.refresh));
    if (!store.cards) return setChildren(body, renderLoadingState());
    const { cards, links, total } = selectSubgraph(store.cards, (id) => store.getCard(id), filter);
    if (cards.length === 0) return setChildren(body, renderEmptyGraph(filter.text));

    summary.textContent =
      total > cards.length
        ? `${cards.length} of ${formatInteger(total)} tasks; filter to see others`
        : formatCount(total, "task");
    const { positions, waypoints, ...size } = computeLayout(
      cards.map(({ id }) => ({ id, width: NODE_WIDTH, height: NODE_HEIGHT })),
      links,
    );
    const getPosition = (/** @type {string} */ id) => /** @type {Point} */ (positions.get(id));
    const edges = links.map((link) =>
      renderEdge(
        link,
        getPosition(link.from),
        waypoints.get(link) ?? [],
        getPosition(link.to),
        store.getCard(link.from)?.status === "done",
      ),
    );
    const cardsByX = cards.toSorted((a, b) => getPosition(a.id).x - getPosition(b.id).x);
    canvas.render(body, size, [
      ...edges,
      ...cardsByX.map((card) =>
        renderNode(
          card,
          getPosition(card.id),
          card.id === getRoute().task || (!!filter.text && matchesFilter(card, filter.text)),
        ),
      ),
    ]);
  };
  /** @param {Partial<typeof filter>} change */
  const updateFilter = (change) => {
    Object.assign(filter, change);
    render();
  };

  /** @type {[boolean, string][]} */
  const scopeOptions = [
    [false, "Unfinished"],
    [true, "All"],
  ];
  const scopeControl = renderSegmentedControl("Tasks to show", scopeOptions, false, (includeDone) =>
    updateFilter({ includeDone }),
  );
  setChildren(
    toolbar,
    h(
      "div",
      "filters",
      renderFilterInput("Filter tasks", (text) => updateFilter({ text })),
      scopeControl,
    ),
    summary,
  );
  setChildren(content, warningArea, body);
  subscribe(["cards", "route"], render, signal);
  render();
}

/**
 * Selects up to `MAX_NODES` linked tasks: those that match `filter` and their connected components,
 * in breadth-first order.
 * @param {Card[]} allCards
 * @param {(id: string) => Card | undefined} getCard
 * @param {{text: string, includeDone: boolean}} filter
 */
function selectSubgraph(allCards, getCard, { text, includeDone }) {
  const dependants = allCards.filter((card) => includeDone || card.status !== "done");
  const links = dependants.flatMap((card) =>
    getDependencyIds(card)
      .filter(getCard)
      .map((from) => ({ from, to: card.id })),
  );
  const directedPairs = links.flatMap(({ from, to }) => [
    [to, from],
    [from, to],
  ]);
  const neighbours = Map.groupBy(directedPairs, ([id]) => id);

  const visited = new Set();
  for (const start of allCards.filter(
    (card) => neighbours.has(card.id) && matchesFilter(card, text),
  )) {
    if (visited.has(start.id)) continue;
    const component = new Set([start.id]);
    for (const id of component) {
      visited.add(id);
      for (const [, neighbour] of neighbours.get(id) ?? []) component.add(neighbour);
    }
  }
  const retainedIds = new Set([...visited].slice(0, MAX_NODES));
  const cards = [...retainedIds].flatMap((id) => getCard(id) ?? []);
  return {
    cards,
    links: links.filter(({ from, to }) => retainedIds.has(from) && retainedIds.has(to)),
    total: visited.size,
  };
}

/**
 * `depends_on` may contain id prefixes or former ids, so this adds the resolved ids of the
 * blockers.
 * @param {Card} card
 */
function getDependencyIds(card) {
  const blockerIds = getBlockers(card).flatMap((blocker) =>
    blocker.kind === "task" ? blocker.id : [],
  );
  return [...new Set([...(card.depends_on ?? []), ...blockerIds])];
}

/** @type {(card: Card, text: string) => boolean} */
const matchesFilter = (card, text) =>
  !text || matchesAllWords(text, [card.id, card.title, card.category, card.phase]);

/** @param {string} text */
function renderEmptyGraph(text) {
  return text
    ? renderEmptyState(
        "filter",
        "No linked task matches",
        "Only tasks that depend on another, or that another depends on, are drawn.",
      )
    : renderEmptyState(
        "graph",
        "No dependencies to draw",
        "Open a task and add a link, or run `vibe-hooks task edit ID --depends-on OTHER`.",
      );
}

/**
 * @param {Link} link
 * @param {Point} from
 * @param {Point[]} waypoints
 * @param {Point} to
 * @param {boolean} isSatisfied
 */
function renderEdge(link, from, waypoints, to, isSatisfied) {
  const arrowTip = { x: to.x - 2, y: to.y + NODE_HEIGHT / 2 };
  const line = buildCurvePath([
    { x: from.x + NODE_WIDTH, y: from.y + NODE_HEIGHT / 2 },
    ...waypoints,
    { ...arrowTip, x: arrowTip.x - 6 },
  ]);
  const className = getEdgeClass(to.x <= from.x, isSatisfied);
  return s(
    "g",
    { class: `edge ${className}`, "data-from": link.from, "data-to": link.to },
    s("path", { class: "line", d: line }),
    s("path", { d: `M${arrowTip.x - 6} ${arrowTip.y}h6m-4.5 -3.5l4.5 3.5l-4.5 3.5` }),
  );
}

/**
 * @param {Card} card
 * @param {Point} position
 * @param {boolean} isHighlighted
 */
function renderNode(card, { x, y }, isHighlighted) {
  const isUnstarted = card.status === "todo" || card.status === "backlog";
  const isBlocked = isUnstarted && getBlockers(card).length > 0;
  const { label, colorClass } = getNodeStatus(card.status, isBlocked);
  return s(
    "a",
    {
      class: `node ${card.status} ${isHighlighted ? "found" : ""}`,
      href: buildHref({ task: card.id }),
      transform: `translate(${x} ${y})`,
      "data-key": card.id,
    },
    s("title", "", `${card.title} (${label})`),
    s("rect", { class: "frame", width: NODE_WIDTH, height: NODE_HEIGHT, rx: 8 }),
    s("g", { transform: "translate(11 9)" }, renderStatusIcon(card.status)),
    wrapToTwoLines(card.title, NODE_WIDTH - 24).map((line, index) =>
      s("text", { class: "title", x: 12, y: 45 + 18 * index }, line),
    ),
    s("text", { class: `small toned ${colorClass}`, x: 33, y: 21.5 }, label),
    s(
      "text",
      { class: "mono muted", x: NODE_WIDTH - 11, y: 21.5, "text-anchor": "end" },
      truncateToWidth(card.id, 72, "mono"),
    ),
  );
}

/**
 * @param {boolean} isBackEdge
 * @param {boolean} isSatisfied
 */
function getEdgeClass(isBackEdge, isSatisfied) {
  if (isBackEdge) return "cycle";
  return isSatisfied ? "met" : "";
}

/**
 * @param {Card["status"]} status
 * @param {boolean} isBlocked
 */
function getNodeStatus(status, isBlocked) {
  if (isBlocked) return { label: "Blocked", colorClass: "amber" };
  if (status === "todo") return { label: "Ready", colorClass: "accent" };
  return STATUS[status];
}
