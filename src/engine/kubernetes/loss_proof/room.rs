//! Measures pods and the free room of nodes on one scale, so that both can be added up.
//!
//! A pod's *size* is its largest request, and a node's *room* is its smallest free amount, each as
//! a fraction of the cluster's capacity. A pod fits wherever the room is at least its size, and
//! lowers the room there by no more than its size. So a node turns a pod away only after it has
//! taken other pods of more than its *slack*, which is its room less the size of that pod.

use indexmap::IndexMap;

use crate::engine::Cluster;
use crate::engine::model::ask::Ask;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::ledger::{PerResource, Resource};
use crate::engine::model::node::Node;
use crate::engine::model::signature::Signature;
use crate::engine::model::table::NodeId;
use crate::engine::place::placer::Placer;
use crate::engine::place::rules::Concern;

/// The resources on the scale, each with the cluster's capacity. GPUs and named resources are left
/// out, because a node that lacks them would seem to have no room at all.
pub struct Scale(Vec<(Resource, f64)>);

impl Scale {
    pub fn of(cluster: &Cluster) -> Self {
        let mut resources = vec![Resource::Memory, Resource::Threads, Resource::Slots];
        if cluster.jobs.values().any(|job| job.spec.storage > 0) {
            resources.push(Resource::Storage);
        }
        let with_capacity = |resource| (resource, cluster.totals.capacity[resource].max(1) as f64);
        Self(resources.into_iter().map(with_capacity).collect())
    }

    pub fn size(&self, spec: &JobSpec) -> f64 {
        let request = spec.request();
        self.0.iter().map(|&(resource, all)| request[resource] as f64 / all).fold(0.0, f64::max)
    }

    fn room(&self, node: &Node) -> f64 {
        let free = node.free();
        let free = PerResource { memory: free.ram, ..free.all };
        self.0.iter().map(|&(resource, all)| free[resource] as f64 / all).fold(1.0, f64::min)
    }
}

/// Some nodes and their room.
pub struct Pool {
    /// The node with the most room comes first.
    pub rooms: IndexMap<NodeId, f64, foldhash::fast::FixedState>,
    /// The total room of the first 0 nodes, the first 1, and so on.
    totals: Vec<f64>,
}

impl Pool {
    fn new(mut rooms: Vec<(NodeId, f64)>) -> Self {
        rooms.sort_unstable_by(|(a_id, a), (b_id, b)| b.total_cmp(a).then(a_id.cmp(b_id)));
        let mut totals = vec![0.0];
        let mut total = 0.0;
        for (_, room) in &rooms {
            total += room;
            totals.push(total);
        }
        Self { rooms: rooms.into_iter().collect(), totals }
    }

    /// The part of the pool that is among these nodes.
    pub fn among(&self, nodes: &[NodeId]) -> Self {
        Self::new(nodes.iter().filter_map(|&id| Some((id, *self.rooms.get(&id)?))).collect())
    }

    /// The total slack for a pod of this size, without the `skipped` nodes that have the most.
    pub fn slack(&self, size: f64, skipped: usize) -> f64 {
        let end = self.rooms.partition_point(|_, &room| room > size);
        let start = skipped.min(end);
        self.totals[end] - self.totals[start] - size * (end - start) as f64
    }
}

/// For each set of rules about nodes, such as selectors and tolerations, the nodes that pass.
#[derive(Default)]
pub struct Pools {
    pools: IndexMap<Signature, Pool, foldhash::fast::FixedState>,
    overlaps: foldhash::HashMap<(usize, usize), bool>,
}

impl Pools {
    /// The number of the pool for this pod. It leaves out the nodes that have caveats, so that a
    /// proof does not depend on them.
    pub fn number_of(&mut self, cluster: &Cluster, scale: &Scale, ask: Ask<'_>) -> usize {
        let entry = self.pools.entry(Signature::ignoring_size(ask, &[Concern::Machine]));
        let number = entry.index();
        entry.or_insert_with(|| {
            let placer = Placer::with_concerns(cluster, ask, &[Concern::Machine]).ignoring_size();
            let ids = placer
                .candidate_shortlist()
                .unwrap_or_else(|| cluster.nodes_of(ask.group).map(|(id, _)| id).collect());
            let nodes = ids.into_iter().map(|id| (id, &cluster.nodes[id])).filter(|(_, node)| {
                node.is_up() && node.spec.unmodelled.is_empty() && placer.passes(node)
            });
            Pool::new(nodes.map(|(id, node)| (id, scale.room(node))).collect())
        });
        number
    }

    pub fn get(&self, number: usize) -> &Pool {
        &self.pools[number]
    }

    /// Whether two pools have a node in common.
    pub fn overlap(&mut self, a: usize, b: usize) -> bool {
        *self.overlaps.entry((a.min(b), a.max(b))).or_insert_with(|| {
            let (a, b) = (&self.pools[a].rooms, &self.pools[b].rooms);
            let (smaller, larger) = if a.len() < b.len() { (a, b) } else { (b, a) };
            smaller.keys().any(|id| larger.contains_key(id))
        })
    }
}
