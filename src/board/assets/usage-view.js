// Usage view: cost, tokens and completed tasks by day, model, task and phase.

import { fetchJson, snapshot } from "./api.js";
import { getCompletionTime } from "./badges.js";
import { renderBarChart, renderRanking, sum } from "./charts.js";
import { renderBox, renderPage } from "./components.js";
import { renderSegmentedControl } from "./controls.js";
import { h, setChildren } from "./dom.js";
import { subscribe } from "./events.js";
import {
  countDaysUntil,
  formatCompact,
  formatCount,
  formatInteger,
  formatShortDate,
  formatUsd,
  listRecentDays,
  toLocalDay,
} from "./format.js";
import { buildHref } from "./route.js";
import { renderEmptyState, watchResource } from "./states.js";

/** @import { Child } from "./dom.js" */
/** @import { Card, TokenCounts, Usage } from "./types.js" */
/** @import { ViewContext } from "./views.js" */
/** @typedef {{days: number, unit: "cost" | "tokens", day: Usage, model: Usage, task: Usage, phase: Usage}} UsageReport */
/** @typedef {{label: string, days: string[]}} Period */

/** @type {[number, string][]} 0 days means all time */
const RANGES = [
  [7, "7 days"],
  [30, "30 days"],
  [90, "90 days"],
  [0, "All time"],
];
/** @type {[UsageReport["unit"], string][]} */
const UNITS = [
  ["cost", "Cost"],
  ["tokens", "Tokens"],
];
const TOKEN_SERIES = [
  { name: "Cache reads", colorIndex: 4 },
  { name: "Cache writes", colorIndex: 1 },
  { name: "Input", colorIndex: 2 },
  { name: "Output", colorIndex: 0 },
];
const MAX_BARS = 92;
const MAX_DAYS = 3660;
const NO_GROUP_KEY = "(none)";

/** @param {ViewContext} context */
export function mountUsageView({ store, toolbar, content, signal }) {
  const body = renderPage("Usage");
  /** @type {Pick<UsageReport, "days" | "unit">} a snapshot contains only all-time usage */
  const selection = { days: snapshot ? 0 : 30, unit: "cost" };
  /** @type {UsageReport | undefined} */
  let usage;

  const loadUsage = async () => {
    const query = { ...selection };
    const since = query.days > 0 ? `&since=${listRecentDays(query.days)[0]}` : "";
    const fetchGroupedBy = (/** @type {string} */ key) =>
      fetchJson(`${store.buildPath("usage")}?by=${key}${since}`);
    const [day, model, task, phase] = await Promise.all(
      ["day", "model", "task", "phase"].map(fetchGroupedBy),
    );
    return { ...query, day, model, task, phase };
  };
  const render = () => {
    if (usage) setChildren(body, renderReport(usage, store.cards ?? []));
  };
  const refresh = watchResource(
    { container: body, signal, topics: ["usage"] },
    loadUsage,
    (loaded) => {
      usage = loaded;
      render();
    },
  );
  /** @param {Partial<UsageReport>} change */
  const updateSelection = (change) => {
    Object.assign(selection, change);
    refresh();
  };

  const rangeControl =
    !snapshot &&
    renderSegmentedControl("Period", RANGES, selection.days, (days) => updateSelection({ days }));
  setChildren(
    toolbar,
    h(
      "div",
      "filters spread",
      rangeControl,
      renderSegmentedControl("Unit", UNITS, selection.unit, (unit) => updateSelection({ unit })),
    ),
  );
  setChildren(content, body);
  subscribe(["cards"], render, signal);
}

/**
 * @param {UsageReport} usage
 * @param {Card[]} cards
 */
function renderReport(usage, cards) {
  const doneByDay = Map.groupBy(
    cards.filter((card) => card.status === "done" && getCompletionTime(card)),
    (card) => toLocalDay(getCompletionTime(card)),
  );
  const firstDay = [...doneByDay.keys(), ...usage.day.rows.map((row) => row.key)].sort()[0];
  const days = listRecentDays(
    usage.days || Math.min(MAX_DAYS, Math.max(7, firstDay ? 1 - countDaysUntil(firstDay) : 0)),
  );
  const doneCards = days.flatMap((day) => doneByDay.get(day) ?? []);
  if (doneCards.length === 0 && usage.day.rows.length === 0) {
    return renderEmptyState(
      "usage",
      "Nothing in this period",
      "Tokens and cost appear after a session's first turn, and velocity once a task is done.",
    );
  }
  const periods = splitIntoPeriods(days);
  const periodLabel = periods[0].days.length === 1 ? "day" : `${periods[0].days.length} days`;
  return h(
    "div",
    "boxes",
    renderTotals(usage.day.totals, doneCards),
    renderSpending(usage, periods, periodLabel),
    renderVelocity(doneByDay, doneCards, periods, periodLabel),
  );
}

/**
 * Returns one period per day, or per multiple of a week if `days` exceeds `MAX_BARS`.
 * @param {string[]} days
 * @returns {Period[]}
 */
function splitIntoPeriods(days) {
  const length = days.length <= MAX_BARS ? 1 : 7 * Math.ceil(days.length / 7 / MAX_BARS);
  return [...Map.groupBy(days, (_, index) => Math.floor(index / length)).values()].map(
    (periodDays) => ({
      label: formatShortDate(periodDays[0], days.length > 366),
      days: periodDays,
    }),
  );
}

/**
 * @param {TokenCounts} totals
 * @param {Card[]} doneCards
 */
function renderTotals(totals, doneCards) {
  const [added, removed] = sumChangedLines(doneCards);
  const costs = doneCards.flatMap((card) => card.cost_usd ?? []);
  /** @type {[string, string, string][]} */
  const metrics = [
    [
      "Cost",
      formatCost(totals),
      totals.unpriced_tokens > 0
        ? `${formatCompact(totals.unpriced_tokens)} tokens have no price`
        : "of this project's sessions",
    ],
    [
      "Tokens",
      formatCompact(sum(getTokenValues(totals))),
      `${formatCompact(totals.output_tokens)} of them output`,
    ],
    [
      "Tasks done",
      formatInteger(doneCards.length),
      costs.length > 0
        ? `${formatUsd(sum(costs) / costs.length)} each on average`
        : "none with a known cost",
    ],
    [
      "Lines changed",
      formatCompact(added + removed),
      `+${formatInteger(added)} −${formatInteger(removed)}`,
    ],
  ];
  return h(
    "dl",
    "figures wide",
    metrics.map(([name, value, note]) =>
      h("div", "box", h("dt", "", name), h("dd", "", value), h("dd", "", note)),
    ),
  );
}

/**
 * @param {UsageReport} usage
 * @param {Period[]} periods
 * @param {string} periodLabel
 */
function renderSpending(usage, periods, periodLabel) {
  const { totals, rows } = usage.day;
  if (rows.length === 0) return [];
  // Fall back to tokens if no usage has a price.
  const isCost = usage.unit === "cost" && totals.cost_usd !== null;
  const metricName = isCost ? "Cost" : "Tokens";
  const getValues = (/** @type {TokenCounts} */ counts) =>
    isCost ? [counts.cost_usd ?? 0] : getTokenValues(counts);
  const byDay = new Map(rows.map((row) => [row.key, getValues(row)]));
  const series = isCost ? [{ name: "Cost", colorIndex: 0 }] : TOKEN_SERIES;
  const bars = periods.map(({ label, days }) => ({
    label,
    values: series.map((_, index) => sum(days.map((day) => byDay.get(day)?.[index] ?? 0))),
  }));
  const title = `${metricName} per ${periodLabel}`;
  const timeChart = renderBox(
    title,
    null,
    renderBarChart({
      title,
      bars,
      series,
      formatValue: isCost ? formatUsd : formatCompact,
      isInteger: !isCost,
    }),
  );

  /** @param {"model" | "task" | "phase"} groupKey */
  const renderRankingBox = (groupKey) => {
    const entries = usage[groupKey].rows.map((row) => ({
      label: row.key === NO_GROUP_KEY ? `No ${groupKey}` : (row.title ?? row.key),
      value: sum(getValues(row)),
      text: isCost ? formatCost(row) : formatCompact(sum(getTokenValues(row))),
      href:
        groupKey === "task" && row.key !== NO_GROUP_KEY ? buildHref({ task: row.key }) : undefined,
    }));
    return renderBox(`${metricName} by ${groupKey}`, null, renderRanking(groupKey, entries, 0));
  };
  return [
    h("div", "wide", timeChart),
    h("div", "stack fills", renderRankingBox("model"), renderRankingBox("phase")),
    renderRankingBox("task"),
  ];
}

/**
 * @param {Map<string, Card[]>} doneByDay by day
 * @param {Card[]} doneCards cards completed within the selected range
 * @param {Period[]} periods
 * @param {string} periodLabel
 * @returns {Child}
 */
function renderVelocity(doneByDay, doneCards, periods, periodLabel) {
  if (doneCards.length === 0) return [];
  /** @type {(title: string, series: {name: string, colorIndex: number}[], getValues: (cards: Card[]) => number[]) => HTMLElement} */
  const renderTimeChart = (title, series, getValues) => {
    const bars = periods.map(({ label, days }) => ({
      label,
      values: getValues(days.flatMap((day) => doneByDay.get(day) ?? [])),
    }));
    return renderBox(
      title,
      null,
      renderBarChart({ title, bars, series, formatValue: formatCompact, isInteger: true }),
    );
  };
  /** @param {"phase" | "category"} groupKey */
  const renderRankingBox = (groupKey) => {
    const groups = Map.groupBy(doneCards, (card) => card[groupKey] ?? `No ${groupKey}`);
    const entries = [...groups].map(([label, { length }]) => ({
      label,
      value: length,
      text: formatCount(length, "task"),
    }));
    return renderBox(
      `Tasks done by ${groupKey}`,
      null,
      renderRanking(`done ${groupKey}`, entries, 1),
    );
  };
  return [
    renderTimeChart(
      `Tasks done per ${periodLabel}`,
      [{ name: "Tasks", colorIndex: 1 }],
      (cards) => [cards.length],
    ),
    renderTimeChart(
      `Lines changed per ${periodLabel}`,
      [
        { name: "Added", colorIndex: 1 },
        { name: "Removed", colorIndex: 3 },
      ],
      sumChangedLines,
    ),
    renderRankingBox("phase"),
    renderRankingBox("category"),
  ];
}

/** @param {Card[]} cards */
function sumChangedLines(cards) {
  return [
    sum(cards.map((card) => card.lines_added ?? 0)),
    sum(cards.map((card) => card.lines_removed ?? 0)),
  ];
}

/** @param {TokenCounts} counts in the order of `TOKEN_SERIES` */
function getTokenValues(counts) {
  return [
    counts.cache_read_input_tokens,
    counts.cache_creation_input_tokens,
    counts.input_tokens,
    counts.output_tokens,
  ];
}

/**
 * Formats the cost, with a "+" suffix if some tokens have no price.
 * @param {TokenCounts} counts
 */
function formatCost({ cost_usd: usd, unpriced_tokens: unpriced }) {
  if (usd === null) return unpriced > 0 ? "Unknown" : formatUsd(0);
  return formatUsd(usd) + (unpriced > 0 ? "+" : "");
}
