//! Says which nodes may share a wave, and divides them evenly among a number of waves.

use std::collections::BTreeSet;

use indexmap::IndexMap;

use crate::engine::model::table::NodeId;
use crate::engine::{CancelToken, Cluster};
use crate::plan::search::{BinPacking, Load, Mobility};
use crate::sort::StableSort;

/// A node that is yet to be rolled.
#[derive(Clone, Copy)]
pub(super) struct WeightedNode {
    pub id: NodeId,
    /// The node's room as a fraction of its group's slack. The weights of a wave should add up to
    /// no more than 1.
    weight: Load,
}

/// Nodes that may share a wave: those of one zone, or all.
pub(super) struct Batch {
    pub nodes: Vec<WeightedNode>,
    /// They cannot be rolled in fewer waves than this.
    pub min_waves: usize,
}

/// The limits on a wave, besides room.
#[derive(Clone, Copy)]
pub(super) struct WaveLimits {
    pub one_zone: bool,
    pub max_nodes: usize,
}

/// The nodes that were dealt to one wave.
#[derive(Clone, Default)]
struct Part {
    nodes: Vec<NodeId>,
    weight: Load,
}

/// Deals the nodes out to `waves` parts of about equal weight, and returns the heaviest part,
/// sorted.
///
/// Nodes that are alike, in their zone and in the work that they suit, go to different parts. Each
/// `attempt` deals in another way: the first takes the heaviest nodes first, the second also breaks
/// ties at random, and the later ones take the nodes in a random order.
fn heaviest_part(
    cluster: &Cluster,
    nodes: &[WeightedNode],
    waves: usize,
    attempt: u64,
) -> Vec<NodeId> {
    let control_plane: BTreeSet<_> =
        nodes.iter().map(|node| node.id).filter(|&id| cluster.is_control_plane(id)).collect();
    let kind = |node: &WeightedNode| {
        let spec = &*cluster.nodes[node.id].spec;
        // All the nodes of the control plane are of one kind.
        if control_plane.contains(&node.id) {
            None
        } else {
            Some((&spec.group, &spec.tags, &spec.taints, spec.gpus > 0, &spec.zone))
        }
    };
    let mut nodes = nodes.to_vec();
    if attempt > 0 {
        fastrand::Rng::with_seed(attempt).shuffle(&mut nodes);
    }
    let size =
        |node: &WeightedNode| if attempt < 2 { node.weight.dot(Load::all(1.0)) } else { 0.0 };
    nodes.stable_sort_by(|a, b| kind(a).cmp(&kind(b)).then(size(b).total_cmp(&size(a))));

    let mut parts = vec![Part::default(); waves.min(nodes.len())];
    for alike in nodes.chunk_by(|a, b| kind(a) == kind(b)) {
        for round in alike.chunks(parts.len()) {
            // The first node goes to the part that has least of the resources which it weighs on.
            let overlap = |part: &Part| part.weight.dot(round[0].weight);
            parts.stable_sort_by(|a, b| overlap(a).total_cmp(&overlap(b)));
            for (part, node) in parts.iter_mut().zip(round) {
                part.weight = part.weight + node.weight;
                part.nodes.push(node.id);
            }
        }
    }
    // The heaviest wave goes first, while the search has most ways left to change its mind.
    let magnitude = |part: &Part| part.weight.dot(part.weight);
    let heaviest = parts
        .into_iter()
        .max_by(|a, b| magnitude(a).total_cmp(&magnitude(b)).then(b.nodes.cmp(&a.nodes)));
    let mut ids = heaviest.unwrap_or_default().nodes;
    ids.sort_unstable();
    ids
}

impl WaveLimits {
    /// Sorts the nodes into batches. Also returns whether every group is
    /// [small](BinPacking::is_small).
    pub fn batches(
        self,
        cluster: &Cluster,
        nodes: &[NodeId],
        cancel: &CancelToken,
    ) -> (Vec<Batch>, bool) {
        let mobility = |_, id, _| {
            if cluster.ask(id).ends_with_node() { Mobility::Fixed } else { Mobility::Unplaced }
        };
        let batch_zone =
            |id: NodeId| if self.one_zone { cluster.nodes[id].spec.zone.as_ref() } else { None };
        let groups: BTreeSet<_> = nodes.iter().map(|&id| &cluster.nodes[id].spec.group).collect();
        let mut batches = IndexMap::new();
        let mut is_small = true;
        for group in groups {
            let mut packing = BinPacking::new(cluster, Some(group), None, &mobility, cancel);
            packing.accept_overloads();
            is_small &= packing.is_small();
            let per_slack = packing.slack().map(|slack| slack.max(1.0)).inverse();
            let mut bins_by_zone = IndexMap::<_, Vec<_>>::new();
            for &id in nodes {
                if let Some(bin) = packing.bin_of(id) {
                    bins_by_zone.entry(batch_zone(id)).or_default().push(bin);
                }
            }
            for (zone, mut bins) in bins_by_zone {
                let batch =
                    batches.entry(zone).or_insert(Batch { nodes: Vec::new(), min_waves: 1 });
                for bin in bins.iter().map(|&bin| &packing.bins[bin]) {
                    batch.nodes.push(WeightedNode { id: bin.node, weight: bin.room * per_slack });
                }
                // A node that is cordoned already gives no room, so taking it out needs none.
                bins.retain(|&bin| cluster.nodes[packing.bins[bin].node].is_up());
                batch.min_waves = batch.min_waves.max(packing.min_waves(&bins));
            }
        }
        for batch in batches.values_mut() {
            batch.min_waves = batch.min_waves.max(self.min_waves(cluster, &batch.nodes));
        }
        (batches.into_values().collect(), is_small)
    }

    /// The fewest waves that these limits allow for the nodes. A wave has at most one node of the
    /// control plane.
    pub fn min_waves(self, cluster: &Cluster, nodes: &[WeightedNode]) -> usize {
        let control_plane = nodes.iter().filter(|node| cluster.is_control_plane(node.id)).count();
        nodes.len().div_ceil(self.max_nodes).max(control_plane)
    }

    /// The sorted nodes of the next wave, if the `remaining` nodes are to go in this many waves.
    pub fn next_wave(
        self,
        cluster: &Cluster,
        remaining: &[WeightedNode],
        waves: usize,
        attempt: u64,
    ) -> Vec<NodeId> {
        let dealt = heaviest_part(cluster, remaining, waves, attempt);
        // If the later waves cannot hold all the other nodes, this one must take more.
        let left_over = remaining.len().saturating_sub(self.max_nodes.saturating_mul(waves - 1));
        let size = dealt.len().max(left_over).min(self.max_nodes);
        let others =
            remaining.iter().map(|node| node.id).filter(|id| dealt.binary_search(id).is_err());

        let mut wave = Vec::new();
        let mut has_control_plane = false;
        for id in dealt.iter().copied().chain(others) {
            if wave.len() == size {
                break;
            }
            let is_control_plane = cluster.is_control_plane(id);
            if !(is_control_plane && has_control_plane) {
                wave.push(id);
                has_control_plane |= is_control_plane;
            }
        }
        wave.sort_unstable();
        wave
    }
}
