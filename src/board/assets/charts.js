// Stacked bar charts over time, and rankings with one horizontal bar per row.

import { h, observeResize, s, setChildren } from "./dom.js";

import { renderCollapsible } from "./components.js";

/** @typedef {{label: string, values: number[]}} Bar `values` has one element per series */
/** @typedef {{name: string, colorIndex: number}} Series */
/** @typedef {{title: string, bars: Bar[], series: Series[], formatValue: (value: number) => string, isInteger?: boolean}} Chart */

const MARGIN = { top: 8, bottom: 22, left: 48 };
const LABEL_WIDTH = 76;
const MAX_RANKING_ROWS = 8;

/** @param {Chart} chart */
export function renderBarChart(chart) {
  const { series } = chart;
  const container = h("div", "chart");
  const tooltip = h("div", { class: "tip", hidden: true });
  container.addEventListener("pointerleave", () => {
    tooltip.hidden = true;
  });
  observeResize(container, () =>
    setChildren(
      container,
      renderPlot(chart, container.clientWidth, container.clientHeight, tooltip),
      tooltip,
    ),
  );
  const legend = series.map(({ name, colorIndex }) =>
    h("li", `series-${colorIndex}`, h("span", "dot"), name),
  );
  return h("div", "box-body stack", container, series.length > 1 && h("ul", "legend", legend));
}

/**
 * Renders `rows` in descending order. Rows after `MAX_RANKING_ROWS` are collapsed.
 * @param {string} key
 * @param {{label: string, value: number, text: string, href?: string}[]} rows
 * @param {number} colorIndex
 */
export function renderRanking(key, rows, colorIndex) {
  const sorted = rows.toSorted((a, b) => b.value - a.value);
  const renderRows = (/** @type {typeof rows} */ visibleRows) =>
    h(
      "ul",
      `ranking series-${colorIndex}`,
      visibleRows.map(({ label, value, text, href }) => {
        const percentage = Math.max(1, (100 * value) / (sorted[0].value || 1));
        const bar = s(
          "svg",
          { "aria-hidden": true },
          value > 0 && s("rect", { width: `${percentage}%`, height: "100%", rx: 3 }),
        );
        return h(
          "li",
          "",
          h(href ? "a" : "span", { class: "clip", href, title: label }, label),
          bar,
          h("span", "number soft", text),
        );
      }),
    );
  const overflowRows = sorted.slice(MAX_RANKING_ROWS, 100);
  return h(
    "div",
    "box-body",
    renderRows(sorted.slice(0, MAX_RANKING_ROWS)),
    overflowRows.length > 0 &&
      renderCollapsible(key, `${overflowRows.length} more`, renderRows(overflowRows)),
  );
}

/**
 * @param {Chart} chart
 * @param {number} width
 * @param {number} height
 * @param {HTMLElement} tooltip
 */
function renderPlot({ title, bars, series, formatValue, isInteger }, width, height, tooltip) {
  const ticks = computeTicks(Math.max(...bars.map((bar) => sum(bar.values))), isInteger);
  const baselineY = height - MARGIN.bottom;
  const toY = (/** @type {number} */ value) =>
    baselineY - (value / ticks[ticks.length - 1]) * (baselineY - MARGIN.top);
  const bandWidth = (width - MARGIN.left) / bars.length;
  const barWidth = Math.min(28, bandWidth * 0.68);
  const labelInterval = Math.ceil(LABEL_WIDTH / bandWidth);

  const gridLines = ticks.flatMap((tick) => [
    s("path", { class: "rule", d: `M${MARGIN.left} ${toY(tick)}H${width}` }),
    s(
      "text",
      { class: "muted", x: MARGIN.left - 8, y: toY(tick) + 4, "text-anchor": "end" },
      formatValue(tick).replace(/\.00$/, ""),
    ),
  ]);
  const columns = bars.map(({ label, values }, index) => {
    const centerX = MARGIN.left + (index + 0.5) * bandWidth;
    const segments = values.map((value, seriesIndex) => {
      const top = toY(sum(values.slice(0, seriesIndex + 1)));
      const bounds = {
        x: centerX - barWidth / 2,
        y: top,
        width: barWidth,
        height: baselineY - toY(value),
        rx: Math.min(2, barWidth / 4),
      };
      return (
        value > 0 && s("rect", { class: `bar series-${series[seriesIndex].colorIndex}`, ...bounds })
      );
    });
    const onpointerenter = () => {
      const tooltipRows = series.map(({ name, colorIndex }, seriesIndex) =>
        h(
          "div",
          `row series-${colorIndex}`,
          h("span", "dot"),
          h("span", "muted", name),
          h("span", "push number", formatValue(values[seriesIndex])),
        ),
      );
      setChildren(tooltip, h("b", "", label), tooltipRows);
      tooltip.hidden = false;
      tooltip.style.left = `${centerX > width / 2 ? centerX - bandWidth / 2 - tooltip.offsetWidth - 6 : centerX + bandWidth / 2 + 6}px`;
    };
    const isLabelled = (bars.length - 1 - index) % labelInterval === 0;
    return s(
      "g",
      "",
      segments,
      isLabelled &&
        s(
          "text",
          {
            class: "muted",
            x: Math.min(centerX, width - label.length * 3.2),
            y: height - 4,
            "text-anchor": "middle",
          },
          label,
        ),
      s("rect", {
        class: "band",
        x: centerX - bandWidth / 2,
        y: MARGIN.top,
        width: bandWidth,
        height: baselineY - MARGIN.top,
        onpointerenter,
      }),
    );
  });
  const descriptions = bars
    .filter((bar) => sum(bar.values) > 0)
    .map((bar) => `${bar.label}: ${formatValue(sum(bar.values))}`);
  return s(
    "svg",
    { width, height, role: "img", "aria-label": `${title}. ${descriptions.join("; ")}` },
    gridLines,
    columns,
  );
}

/**
 * Returns evenly spaced, round axis ticks from zero to at least `maxValue`.
 * @param {number} maxValue
 */
function computeTicks(maxValue, isInteger = false) {
  const minStep = Math.max(maxValue / 4, isInteger ? 1 : 0.01);
  const magnitude = 10 ** Math.floor(Math.log10(minStep));
  const step = magnitude * ([1, 2, 5].find((factor) => factor * magnitude >= minStep) ?? 10);
  return Array.from(
    { length: Math.max(1, Math.ceil(maxValue / step)) + 1 },
    (_, index) => index * step,
  );
}

/** @param {number[]} values */
export function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}
