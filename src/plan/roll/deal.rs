//! Which nodes may share a wave, and how they are dealt out to the waves.

use std::collections::BTreeSet;

use indexmap::IndexMap;

use crate::engine::table::NodeId;
use crate::engine::{CancelToken, Cluster};
use crate::plan::search::{Board, Load, Role};

/// Each node with its part of its group's room.
pub(super) type Sized = Vec<(NodeId, Load)>;

/// The first of `waves` even parts. Nodes that are alike, in zone and in what they suit, go to
/// different parts.
fn deal(cluster: &Cluster, nodes: &Sized, waves: usize, seed: u64) -> Vec<NodeId> {
    let control_plane: BTreeSet<_> =
        nodes.iter().map(|&(id, _)| id).filter(|&id| cluster.is_control_plane(id)).collect();
    let kind = |&(id, _): &(NodeId, Load)| {
        let spec = &*cluster.nodes[id].spec;
        // All the nodes of the control plane are of one kind.
        (!control_plane.contains(&id)).then_some((
            &spec.group,
            &spec.tags,
            &spec.taints,
            spec.gpus > 0,
            &spec.zone,
        ))
    };
    let (mut nodes, mut rng) = (nodes.clone(), fastrand::Rng::with_seed(seed));
    if seed > 0 {
        rng.shuffle(&mut nodes);
    }
    let bulk = |&(_, room): &(NodeId, Load)| room.dot(Load::all(1.0));
    nodes.sort_by(|a, b| {
        kind(a).cmp(&kind(b)).then(if seed < 2 {
            bulk(b).total_cmp(&bulk(a))
        } else {
            std::cmp::Ordering::Equal
        })
    });
    let mut parts = vec![(Load::default(), Vec::new()); waves.min(nodes.len())];
    for alike in nodes.chunk_by(|a, b| kind(a) == kind(b)) {
        for turn in alike.chunks(parts.len()) {
            parts.sort_by(|a, b| a.0.dot(turn[0].1).total_cmp(&b.0.dot(turn[0].1)));
            for ((has, members), &(id, room)) in parts.iter_mut().zip(turn) {
                *has = *has + room;
                members.push(id);
            }
        }
    }
    // The largest goes first, while most ways are open.
    let first =
        parts.into_iter().max_by(|a, b| a.0.dot(a.0).total_cmp(&b.0.dot(b.0)).then(b.1.cmp(&a.1)));
    let mut members = first.map(|(_, members)| members).unwrap_or_default();
    members.sort_unstable();
    members
}

/// Nodes that may share a wave.
pub(super) struct Batch {
    pub nodes: Sized,
    /// They need at least so many waves.
    pub bound: usize,
}

/// What limits a wave, besides room.
#[derive(Clone, Copy)]
pub(super) struct Limits {
    pub one_zone: bool,
    pub at_once: usize,
}

impl Limits {
    /// The nodes in batches, and whether the cluster is small.
    pub fn batches(
        self,
        cluster: &Cluster,
        nodes: &[NodeId],
        cancel: &CancelToken,
    ) -> (Vec<Batch>, bool) {
        let role =
            |_, id, _| if cluster.ask(id).ends_with_node() { Role::Fixed } else { Role::Free };
        let zone = |id: NodeId| cluster.nodes[id].spec.zone.as_ref().filter(|_| self.one_zone);
        let (mut batches, mut is_small) = (IndexMap::new(), true);
        for group in nodes.iter().map(|&id| &cluster.nodes[id].spec.group).collect::<BTreeSet<_>>()
        {
            let mut board = Board::new(cluster, Some(group), None, &role, cancel);
            board.tolerate(|_| true);
            let mut by_zone = IndexMap::<_, Vec<_>>::new();
            for (id, bin) in nodes.iter().filter_map(|&id| Some((id, board.bin_of(id)?))) {
                by_zone.entry(zone(id)).or_default().push(bin);
            }
            let per_slack = board.slack().map(|slack| slack.max(1.0)).inverse();
            for (zone, mut bins) in by_zone {
                let batch = batches.entry(zone).or_insert(Batch { nodes: Sized::new(), bound: 1 });
                batch.nodes.extend(
                    bins.iter()
                        .map(|&bin| (board.bins[bin].node, board.bins[bin].room * per_slack)),
                );
                bins.retain(|&bin| cluster.nodes[board.bins[bin].node].is_up());
                batch.bound = batch.bound.max(board.least_turns(&bins));
            }
            is_small &= board.is_small();
        }
        for batch in batches.values_mut() {
            batch.bound = batch.bound.max(self.least_waves(cluster, &batch.nodes));
        }
        (batches.into_values().collect(), is_small)
    }

    pub fn least_waves(self, cluster: &Cluster, nodes: &Sized) -> usize {
        let control_plane = nodes.iter().filter(|&&(id, _)| cluster.is_control_plane(id)).count();
        nodes.len().div_ceil(self.at_once).max(control_plane)
    }

    /// The first of so many waves. It has at most one node of the control plane.
    pub fn next_wave(
        self,
        cluster: &Cluster,
        left: &Sized,
        waves: usize,
        seed: u64,
    ) -> Vec<NodeId> {
        let dealt = deal(cluster, left, waves, seed);
        // If the later waves cannot hold the rest, this one takes more.
        let least = left.len().saturating_sub(self.at_once.saturating_mul(waves - 1));
        let others = left.iter().map(|&(id, _)| id).filter(|id| dealt.binary_search(id).is_err());
        let (mut members, mut has_control_plane) = (Vec::new(), false);
        for id in dealt.iter().copied().chain(others) {
            let is_control_plane = cluster.is_control_plane(id);
            if members.len() < dealt.len().max(least).min(self.at_once)
                && !(is_control_plane && has_control_plane)
            {
                members.push(id);
                has_control_plane |= is_control_plane;
            }
        }
        members.sort_unstable();
        members
    }
}
