//! A choice of node that kube-scheduler could make, for trying a change in other orders.

use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::ledger::Resource;
use crate::engine::model::node::Node;
use crate::engine::model::table::{Id, NodeId};
use crate::engine::model::units::Fraction;
use crate::engine::model::variation::Variation;
use crate::engine::place::placer::Placer;
use crate::engine::place::rank::Rank;

/// How many of the least allocated nodes are weighed, and how many of the work's own pods are
/// looked at.
const NODES_WEIGHED: u64 = 24;

const SIBLINGS_SEEN: usize = 200;

/// kube-scheduler's scores for a node that is little allocated, and evenly.
fn by_resources(node: &Node, spec: &JobSpec) -> u64 {
    let (used, more) = (node.used(), spec.request());
    let part = |r: Resource| {
        Fraction::new(used[r].saturating_add(more[r]), node.capacity[r]).of(100).min(100)
    };
    let (cpu, memory) = (part(Resource::Threads), part(Resource::Memory));
    (100 - cpu.midpoint(memory)) + (100 - cpu.abs_diff(memory) / 2)
}

impl Placer<'_> {
    /// What the default spread holds against a node: a base of its skews, and more for each sibling
    /// there or in its zone.
    fn crowding(&self, node: NodeId) -> u64 {
        let cluster = self.cluster;
        let tasks = self
            .ask
            .job()
            .into_iter()
            .flat_map(|job| cluster.tasks_of_job(job))
            .take(SIBLINGS_SEEN);
        let zone = |id: NodeId| cluster.nodes[id].spec.zone.as_ref();
        let weight = |host| {
            20 * u64::from(host == node)
                + 16 * u64::from(zone(host).is_some() && zone(host) == zone(node))
        };
        60 + tasks.map(|task| weight(cluster.tasks[&task].node)).sum::<u64>()
    }

    pub(super) fn by_chance(&self, spec: &JobSpec, variation: Variation) -> Vec<NodeId> {
        let (cluster, mut nodes) = (self.cluster, self.best(Rank::Task(spec), NODES_WEIGHED));
        if nodes.first().is_some_and(|&best| cluster.nodes[best].is_up()) {
            nodes.retain(|&id| cluster.nodes[id].is_up());
        }
        let is_spread =
            spec.service && spec.work.even.is_empty() && !variation.draw(0).is_multiple_of(4);
        let crowds: Vec<_> =
            nodes.iter().map(|&id| if is_spread { self.crowding(id) } else { 1 }).collect();
        let (least, most) =
            (crowds.iter().min().copied().unwrap_or(1), crowds.iter().max().copied().unwrap_or(1));
        let has_preferences = spec.workload().is_some_and(|workload| workload.prefers);
        let noise = if has_preferences { 400 } else { variation.noise() };
        let score = |&(&id, &crowd): &(&NodeId, &u64)| {
            let chance =
                variation.draw(cluster.next_task << 24 ^ id.position() as u64) % (noise * 100);
            (by_resources(&cluster.nodes[id], spec) + 200 * (most + least - crowd) / most) * 100
                + chance
        };
        nodes.iter().zip(&crowds).max_by_key(score).map(|(&id, _)| id).into_iter().collect()
    }
}
