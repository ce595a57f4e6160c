// Layered left-to-right layout of a directed graph, used by the graph and schema views.

/** @typedef {{id: string, width: number, height: number}} Box */
/** @typedef {{from: string, to: string}} Link */
/** @typedef {{x: number, y: number}} Point */
/**
 * A node for a `Box`, or a dummy node where a link crosses an intermediate rank.
 * @typedef {Point & {width: number, height: number, rank: number, predecessors: LayoutNode[], successors: LayoutNode[]}} LayoutNode
 */

const RANK_GAP = 56;
const ROW_GAP = 18;
const COMPONENT_GAP = 36;
const ITERATION_COUNT = 6;
/** Links that cross more ranks than this get no dummy nodes, which keeps layout linear. */
const MAX_DUMMY_NODES = 8;

/**
 * @template {Link} L
 * @param {Box[]} boxes
 * @param {L[]} links `from` and `to` must be ids in `boxes`
 * @returns {{positions: Map<string, Point>, waypoints: Map<L, Point[]>, width: number, height: number}}
 *   the top left corner of each box, and the waypoints of each link
 */
export function computeLayout(boxes, links) {
  /** @type {Map<string, LayoutNode>} */
  const positions = new Map(boxes.map((box) => [box.id, createNode(box.width, box.height, 0)]));
  const getNode = (/** @type {string} */ id) => /** @type {LayoutNode} */ (positions.get(id));
  assignRanks(
    [...positions.values()],
    links.map((link) => [getNode(link.from), getNode(link.to)]),
  );

  const dummyNodesByLink = new Map(
    links.map((link) => [link, linkWithDummyNodes(getNode(link.from), getNode(link.to))]),
  );
  const size = packComponents(findComponents([...positions.values()]).map(positionComponent));
  const getEndpoints = (/** @type {LayoutNode} */ { x, y, width }) => [
    { x, y },
    { x: x + width, y },
  ];
  const waypoints = new Map(
    [...dummyNodesByLink].map(([link, nodes]) => [link, nodes.flatMap(getEndpoints)]),
  );
  return { positions, waypoints, ...size };
}

/**
 * Returns SVG path data for a Bézier spline through `points`, horizontal at each point.
 * @param {Point[]} points
 */
export function buildCurvePath([start, ...rest]) {
  const segments = rest.map(({ x, y }, index) => {
    const previous = rest[index - 1] ?? start;
    const controlOffset = x > previous.x ? (x - previous.x) / 2 : RANK_GAP;
    return `C${previous.x + controlOffset} ${previous.y} ${x - controlOffset} ${y} ${x} ${y}`;
  });
  return `M${start.x} ${start.y}${segments.join("")}`;
}

/** @type {(width: number, height: number, rank: number) => LayoutNode} */
const createNode = (width, height, rank) => ({
  x: 0,
  y: 0,
  width,
  height,
  rank,
  predecessors: [],
  successors: [],
});

/**
 * Gives each node a higher rank than its predecessors, ignoring back edges.
 * @param {LayoutNode[]} nodes
 * @param {[LayoutNode, LayoutNode][]} links
 */
function assignRanks(nodes, links) {
  const outgoingLinks = Map.groupBy(links, ([from]) => from);
  const getTargets = (/** @type {LayoutNode} */ from) =>
    (outgoingLinks.get(from) ?? []).map(([, to]) => to);
  /** @type {Map<LayoutNode, number>} */
  const postorderIndexes = new Map();
  const visited = new Set();
  /** @param {LayoutNode} from */
  const visit = (from) => {
    if (visited.has(from)) return;
    visited.add(from);
    getTargets(from).forEach(visit);
    postorderIndexes.set(from, postorderIndexes.size);
  };
  nodes.forEach(visit);

  const getForwardTargets = (/** @type {LayoutNode} */ from) =>
    getTargets(from).filter(
      (to) => Number(postorderIndexes.get(to)) < Number(postorderIndexes.get(from)),
    );
  const postorder = [...postorderIndexes.keys()];
  for (const from of postorder.toReversed()) {
    for (const to of getForwardTargets(from)) to.rank = Math.max(to.rank, from.rank + 1);
  }
  // Move each source node to the rank just before its nearest successor.
  const sources = postorder.filter((node) => node.rank === 0 && getForwardTargets(node).length > 0);
  for (const from of sources) {
    from.rank = Math.min(...getForwardTargets(from).map((to) => to.rank)) - 1;
  }
}

/**
 * Connects `from` to `to` through one dummy node per intermediate rank. Returns the dummy nodes.
 * @param {LayoutNode} from
 * @param {LayoutNode} to
 */
function linkWithDummyNodes(from, to) {
  if (from === to) return [];
  const intermediateRankCount = to.rank - from.rank - 1;
  const dummyNodes = Array.from(
    { length: intermediateRankCount > MAX_DUMMY_NODES ? 0 : intermediateRankCount },
    (_, index) => createNode(0, 0, from.rank + 1 + index),
  );
  let previous = from;
  for (const next of [...dummyNodes, to]) {
    previous.successors.push(next);
    next.predecessors.push(previous);
    previous = next;
  }
  return dummyNodes;
}

/**
 * Returns the connected components of `nodes`, largest first.
 * @param {LayoutNode[]} nodes
 */
function findComponents(nodes) {
  const visited = new Set();
  const components = [];
  for (const start of nodes) {
    if (visited.has(start)) continue;
    const component = new Set([start]);
    for (const member of component) {
      visited.add(member);
      for (const neighbour of [...member.predecessors, ...member.successors]) {
        component.add(neighbour);
      }
    }
    components.push([...component]);
  }
  return components.sort((a, b) => b.length - a.length);
}

/**
 * Positions one component's `nodes` with the barycenter heuristic. Returns them with their extent.
 * @param {LayoutNode[]} nodes
 */
function positionComponent(nodes) {
  const ranks = [...Map.groupBy(nodes, (node) => node.rank)]
    .sort(([a], [b]) => a - b)
    .map(([, members]) => members);
  let x = 0;
  for (const members of ranks) {
    const width = Math.max(...members.map((node) => node.width));
    for (const member of members) Object.assign(member, { x, width });
    x += width + RANK_GAP;
    positionRank(members, () => []);
  }
  for (let iteration = 0; iteration < ITERATION_COUNT; iteration++) {
    for (const members of ranks.toReversed()) positionRank(members, (node) => node.successors);
    for (const members of ranks) positionRank(members, (node) => node.predecessors);
  }
  const top = nodes.reduce((min, node) => Math.min(min, node.y), Infinity);
  for (const member of nodes) member.y -= top;
  return {
    nodes,
    width: x - RANK_GAP,
    height: nodes.reduce((max, node) => Math.max(max, node.y + node.height), 0),
  };
}

/**
 * Moves each of `members` toward the mean y of its neighbours. Overlapping nodes merge into a
 * cluster at the mean of their targets.
 * @param {LayoutNode[]} members
 * @param {(member: LayoutNode) => LayoutNode[]} getNeighbours
 */
function positionRank(members, getNeighbours) {
  const targets = members.map((member) => {
    const anchors = getNeighbours(member).length > 0 ? getNeighbours(member) : [member];
    return {
      member,
      centerY: anchors.reduce((sum, node) => sum + node.y + node.height / 2, 0) / anchors.length,
    };
  });
  /** @type {{top: number, height: number, members: LayoutNode[]}[]} */
  const clusters = [];
  for (const { member, centerY } of targets.sort((a, b) => a.centerY - b.centerY)) {
    let cluster = {
      top: centerY - member.height / 2,
      height: member.height + ROW_GAP,
      members: [member],
    };
    for (
      let previous = clusters.at(-1);
      previous && previous.top + previous.height > cluster.top;
      previous = clusters.at(-1)
    ) {
      clusters.pop();
      const merged = previous.members.concat(cluster.members);
      const top =
        (previous.top * previous.members.length +
          (cluster.top - previous.height) * cluster.members.length) /
        merged.length;
      cluster = { top, height: previous.height + cluster.height, members: merged };
    }
    clusters.push(cluster);
  }
  for (const cluster of clusters) {
    let y = cluster.top;
    for (const member of cluster.members) {
      member.y = Math.round(y);
      y += member.height + ROW_GAP;
    }
  }
}

/**
 * Packs `components` into rows, aiming for a screen's aspect ratio. Returns the total size.
 * @param {{nodes: LayoutNode[], width: number, height: number}[]} components
 */
function packComponents(components) {
  const area = components.reduce(
    (sum, component) => sum + (component.width + RANK_GAP) * (component.height + COMPONENT_GAP),
    0,
  );
  const maxRowWidth = Math.max(
    Math.sqrt(area * 1.8),
    ...components.map((component) => component.width),
  );
  let x = 0;
  let y = 0;
  let width = 0;
  let height = 0;
  for (const component of components) {
    if (x + component.width > maxRowWidth) {
      x = 0;
      y = height + COMPONENT_GAP;
    }
    for (const member of component.nodes) {
      Object.assign(member, { x: member.x + x, y: member.y + y });
    }
    width = Math.max(width, x + component.width);
    height = Math.max(height, y + component.height);
    x += component.width + RANK_GAP;
  }
  return { width, height };
}
