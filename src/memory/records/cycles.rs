//! Detects cycles in the links between records.

use petgraph::graph::DiGraph;

/// Returns each set of indices that reach each other through `links`.
pub(crate) fn find_cycles(links: impl Iterator<Item = (usize, usize)>) -> Vec<Vec<usize>> {
    let graph = DiGraph::<(), (), usize>::from_edges(links);
    let mut sets = petgraph::algo::kosaraju_scc(&graph);
    sets.retain(|set| set.len() > 1 || graph.contains_edge(set[0], set[0]));
    let indices = sets.iter().map(|set| set.iter().map(|node| node.index()));
    indices.map(Vec::from_iter).collect()
}
