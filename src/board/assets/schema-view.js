// Entity-relationship diagram. Each table is to the right of the tables that it references.

import { fetchJson } from "./api.js";
import { Canvas, measureTextWidth, truncateToWidth } from "./canvas.js";
import { matchesAllWords, renderFilterInput } from "./controls.js";
import { h, s, setChildren } from "./dom.js";
import { formatCount } from "./format.js";
import { buildCurvePath, computeLayout } from "./layout.js";
import { renderEmptyState, renderWarnings, watchResource } from "./states.js";

/** @import { Point } from "./layout.js" */
/** @import { Column, Relationship, Schema, Table } from "./types.js" */
/** @import { ViewContext } from "./views.js" */
/** @typedef {Point & {table: Table, width: number, height: number}} PositionedTable */

const HEADER_HEIGHT = 34;
const ROW_HEIGHT = 23;
const INDEX_ROW_HEIGHT = 20;
const PADDING = 12;
const MIN_WIDTH = 210;
const MAX_WIDTH = 380;
const BADGE_WIDTH = 25;

/** @param {ViewContext} context */
export function mountSchemaView({ store, toolbar, content, signal }) {
  const canvas = new Canvas("Database schema");
  const warningArea = h("div");
  const body = h("div", "content");
  const summary = h("span", "muted small push");
  /** @type {Schema | undefined} */
  let schema;
  let text = "";

  const render = () => {
    if (!schema) return;
    const { tables, relationships, files, warnings } = schema;
    setChildren(warningArea, renderWarnings(warnings));
    summary.textContent =
      tables.length > 0
        ? `${formatCount(tables.length, "table")} from ${formatCount(files.length, "file")}`
        : "";
    summary.title = files.map((file) => file.path).join("\n");
    if (tables.length === 0) {
      return setChildren(
        body,
        renderEmptyState(
          "schema",
          "No schema found",
          "Tables appear here once the project has `.sql` files or migrations, Rails' `db/schema.rb` or a `schema.prisma`.",
        ),
      );
    }
    const matchedNames = new Set(
      tables
        .filter((table) =>
          matchesAllWords(text, [table.name, ...table.columns.map((column) => column.name)]),
        )
        .map((table) => table.name),
    );
    if (matchedNames.size === 0) {
      return setChildren(
        body,
        renderEmptyState(
          "filter",
          "No table matches",
          "The filter looks at the names of tables and columns.",
        ),
      );
    }
    const adjacentRelationships = relationships.filter(
      (relationship) =>
        matchedNames.has(relationship.from_table) || matchedNames.has(relationship.to_table),
    );
    const visibleNames = new Set([
      ...matchedNames,
      ...adjacentRelationships.flatMap((relationship) => [
        relationship.from_table,
        relationship.to_table,
      ]),
    ]);
    const { size, elements } = renderDiagram(
      tables.filter((table) => visibleNames.has(table.name)),
      adjacentRelationships,
      text ? matchedNames : new Set(),
    );
    canvas.render(body, size, elements);
  };

  /** @param {string} newText */
  const setFilterText = (newText) => {
    text = newText;
    render();
  };
  setChildren(
    toolbar,
    h("div", "filters", renderFilterInput("Filter tables", setFilterText)),
    summary,
  );
  setChildren(content, warningArea, body);
  watchResource(
    { container: body, signal, topics: ["schema"] },
    () => fetchJson(store.buildPath("schema")),
    (loaded) => {
      schema = loaded;
      render();
    },
  );
}

/**
 * @param {Table[]} tables
 * @param {Relationship[]} relationships
 * @param {Set<string>} matchedNames names of the tables to highlight
 */
function renderDiagram(tables, relationships, matchedNames) {
  const boxes = tables.map((table) => ({ id: table.name, table, ...measureTable(table) }));
  const names = new Set(tables.map((table) => table.name));
  const links = relationships
    .filter(
      (relationship) => names.has(relationship.from_table) && names.has(relationship.to_table),
    )
    .map((relationship) => ({
      from: relationship.to_table,
      to: relationship.from_table,
      relationship,
    }));
  const { positions, waypoints, ...size } = computeLayout(boxes, links);
  const positionedTables = new Map(
    boxes.map(({ id, table }) => [
      id,
      /** @type {PositionedTable} */ ({ table, ...positions.get(id) }),
    ]),
  );
  const getTable = (/** @type {string} */ name) =>
    /** @type {PositionedTable} */ (positionedTables.get(name));
  const edges = links.map((link) =>
    renderForeignKey(
      link.relationship,
      getTable(link.from),
      waypoints.get(link) ?? [],
      getTable(link.to),
    ),
  );
  return {
    size,
    elements: [
      ...edges,
      ...[...positionedTables.values()].map((positioned) =>
        renderTable(positioned, matchedNames.has(positioned.table.name)),
      ),
    ],
  };
}

/** @param {Table} table */
function measureTable({ name, columns, indexes }) {
  const rowWidths = columns.map(
    (column) =>
      measureTextWidth(column.name, "sans") +
      getKeyBadges(column).length * BADGE_WIDTH +
      measureTextWidth(formatColumnType(column), "mono") +
      24,
  );
  const maxWidth = Math.max(
    measureTextWidth(name, "sans") + 8,
    ...rowWidths,
    ...indexes.map((index) => measureTextWidth(index.columns.join(", "), "mono") + BADGE_WIDTH + 4),
  );
  return {
    width: Math.ceil(Math.min(MAX_WIDTH, Math.max(MIN_WIDTH, maxWidth + 2 * PADDING))),
    height:
      HEADER_HEIGHT +
      8 +
      columns.length * ROW_HEIGHT +
      (indexes.length > 0 ? 8 + indexes.length * INDEX_ROW_HEIGHT : 0),
  };
}

/**
 * @param {PositionedTable} positioned
 * @param {boolean} isHighlighted
 */
function renderTable({ table, x, y, width, height }, isHighlighted) {
  const { name, columns, indexes } = table;
  const indexTop = HEADER_HEIGHT + 8 + columns.length * ROW_HEIGHT;
  const descriptions = columns.map((column) =>
    [column.name, column.type, column.pk && "primary key", column.fk && `refers to ${column.fk}`]
      .filter(Boolean)
      .join(" "),
  );
  const accessibilityAttributes = {
    role: "img",
    "aria-label": `Table ${name}: ${descriptions.join(", ")}`,
    tabindex: 0,
    "data-key": name,
  };
  return s(
    "g",
    {
      class: isHighlighted ? "node found" : "node",
      transform: `translate(${x} ${y})`,
      ...accessibilityAttributes,
    },
    s("rect", { class: "frame", width, height, rx: 8 }),
    s("path", {
      class: "cap",
      d: `M0 ${HEADER_HEIGHT}V8a8 8 0 0 1 8 -8H${width - 8}a8 8 0 0 1 8 8V${HEADER_HEIGHT}Z`,
    }),
    s(
      "text",
      { class: "name", x: PADDING, y: 22 },
      truncateToWidth(name, width - 2 * PADDING, "sans"),
      s("title", "", `${name}, in ${table.source_file}`),
    ),
    columns.map((column, position) => renderColumnRow(column, getRowCenterY(position), width)),
    indexes.length > 0 && s("path", { class: "rule", d: `M1 ${indexTop}H${width - 1}` }),
    indexes.map((index, position) =>
      renderIndexRow(index, indexTop + 4 + (position + 0.5) * INDEX_ROW_HEIGHT, width),
    ),
  );
}

/**
 * @param {Column} column
 * @param {number} y
 * @param {number} width
 */
function renderColumnRow(column, y, width) {
  const badges = getKeyBadges(column);
  const availableWidth = width - 2 * PADDING - badges.length * BADGE_WIDTH - 16;
  const type = truncateToWidth(
    formatColumnType(column),
    Math.max(availableWidth / 2, availableWidth - measureTextWidth(column.name, "sans")),
    "mono",
  );
  const name = truncateToWidth(
    column.name,
    availableWidth - measureTextWidth(type, "mono"),
    "sans",
  );
  const details = [
    column.type,
    !column.nullable && "not null",
    column.default !== null && `default ${column.default}`,
    column.fk && `→ ${column.fk}`,
  ];
  return s(
    "g",
    { transform: `translate(${PADDING} ${y})` },
    s("title", "", `${column.name} ${details.filter(Boolean).join(", ")}`),
    s("text", { y: 4.5 }, name),
    badges.map(([label, colorClass], position) =>
      renderBadge(label, colorClass, measureTextWidth(name, "sans") + 5 + position * BADGE_WIDTH),
    ),
    s("text", { class: "mono muted", x: width - 2 * PADDING, y: 4, "text-anchor": "end" }, type),
  );
}

/**
 * @param {Table["indexes"][number]} index
 * @param {number} y
 * @param {number} width
 */
function renderIndexRow({ name, columns, unique }, y, width) {
  return s(
    "g",
    { transform: `translate(${PADDING} ${y})` },
    s("title", "", `${unique ? "Unique index" : "Index"} ${name ?? ""}`),
    unique ? renderBadge("UQ", "green", 0) : renderBadge("IX", "muted", 0),
    s(
      "text",
      { class: "mono muted", x: BADGE_WIDTH + 3, y: 4 },
      truncateToWidth(columns.join(", "), width - 2 * PADDING - BADGE_WIDTH - 3, "mono"),
    ),
  );
}

/**
 * Renders an edge from the referenced column to a crow's foot at the referencing column.
 * @param {Relationship} relationship
 * @param {PositionedTable} parent
 * @param {Point[]} waypoints
 * @param {PositionedTable} child
 */
function renderForeignKey(relationship, parent, waypoints, child) {
  /** @type {(positioned: PositionedTable, column: string) => number} */
  const getColumnY = ({ table, y }, column) =>
    y + getRowCenterY(table.columns.findIndex((candidate) => candidate.name === column));
  const fromY = getColumnY(parent, relationship.to_column);
  const toY = getColumnY(child, relationship.from_column);
  const right = parent.x + parent.width;
  const isSelfReference = parent === child;
  const line = isSelfReference
    ? `M${right} ${fromY}h10C${right + 34} ${fromY} ${right + 34} ${toY} ${right + 10} ${toY}`
    : buildCurvePath([
        { x: right, y: fromY },
        { x: right + 10, y: fromY },
        ...waypoints,
        { x: child.x - 10, y: toY },
      ]);
  const [markerX, markerWidth] = isSelfReference ? [right + 10, -10] : [child.x - 10, 10];
  const markers = `M${right + 7} ${fromY - 4}v8M${markerX} ${toY}h${markerWidth}m0 -4.5L${markerX} ${toY}l${markerWidth} 4.5`;
  const title = s(
    "title",
    "",
    `${relationship.from_table}.${relationship.from_column} → ${relationship.to_table}.${relationship.to_column}`,
  );
  return s(
    "path",
    {
      class: "edge",
      d: line + markers,
      "data-from": relationship.to_table,
      "data-to": relationship.from_table,
    },
    title,
  );
}

/** @param {Column} column */
function getKeyBadges({ pk, fk, unique }) {
  return [pk && ["PK", "amber"], fk && ["FK", "accent"], unique && !pk && ["UQ", "green"]].filter(
    (badge) => Array.isArray(badge),
  );
}

/** @type {(label: string, colorClass: string, x: number) => SVGElement} */
const renderBadge = (label, colorClass, x) =>
  s(
    "g",
    `key ${colorClass}`,
    s("rect", { x, y: -7, width: BADGE_WIDTH - 3, height: 14, rx: 4 }),
    s("text", { class: "toned", x: x + (BADGE_WIDTH - 3) / 2, y: 3.3 }, label),
  );

/** @param {Column} column */
const formatColumnType = ({ type, nullable }) => type.toLowerCase() + (nullable ? "?" : "");

/** @param {number} position */
const getRowCenterY = (position) => HEADER_HEIGHT + 4 + (position + 0.5) * ROW_HEIGHT;
