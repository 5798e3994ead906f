//! Imitates kube-scheduler's scoring, with some seeded noise. It is used only to learn whether an
//! answer would change if the scheduler chose other nodes.

use std::collections::BTreeMap;

use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::ledger::Resource;
use crate::engine::model::node::Node;
use crate::engine::model::table::{Id, NodeId};
use crate::engine::model::units::Fraction;
use crate::engine::model::variation::Variation;
use crate::engine::place::placer::Placer;
use crate::engine::place::rank::Rank;

/// Only this many of the least allocated nodes are scored.
const NODES_SCORED: u64 = 24;
/// A cluster with more nodes than this places far more pods in each order, and scores fewer nodes
/// for each.
const LARGE_CLUSTER: usize = 1000;
const NODES_SCORED_IF_LARGE: u64 = 8;
/// Only this many of the workload's own pods are counted for spreading.
const PODS_COUNTED: usize = 200;

/// The default topology spread gives every node this penalty, and adds the next two for each of the
/// workload's pods.
const BASE_PENALTY: u64 = 60;
const PENALTY_ON_NODE: u64 = 20;
const PENALTY_IN_ZONE: u64 = 16;
/// The highest score for spreading. Each of the other scores goes up to 100.
const SPREAD_POINTS: u64 = 200;
/// Preferred affinities are not modelled, so this many points are left to chance for a pod that has
/// any.
const PREFERENCE_POINTS: u64 = 400;

/// The sum of kube-scheduler's scores `LeastAllocated` and `BalancedAllocation`.
fn resource_score(node: &Node, spec: &JobSpec) -> u64 {
    let used = node.used();
    let request = spec.request();
    let percent_used = |resource: Resource| {
        let with_pod = used[resource].saturating_add(request[resource]);
        Fraction::new(with_pod, node.capacity[resource]).of(100).min(100)
    };
    let cpu = percent_used(Resource::Threads);
    let memory = percent_used(Resource::Memory);
    let least_allocated = 100 - cpu.midpoint(memory);
    let balanced = 100 - cpu.abs_diff(memory) / 2;
    least_allocated + balanced
}

impl Placer<'_> {
    /// How much the default topology spread counts against each of these nodes.
    fn spread_penalties(&self, nodes: &[NodeId]) -> Vec<u64> {
        let cluster = self.cluster;
        let zone_of = |id: NodeId| cluster.nodes[id].spec.zone.as_ref();
        let pods = self.ask.job().into_iter().flat_map(|job| cluster.tasks_of_job(job));
        let hosts: Vec<_> = pods.take(PODS_COUNTED).map(|pod| cluster.tasks[&pod].node).collect();
        let mut pods_in_zone = BTreeMap::<_, u64>::new();
        for zone in hosts.iter().filter_map(|&host| zone_of(host)) {
            *pods_in_zone.entry(zone).or_default() += 1;
        }
        let penalty = |&node: &NodeId| {
            let on_node = hosts.iter().filter(|&&host| host == node).count() as u64;
            let in_zone = zone_of(node).and_then(|zone| pods_in_zone.get(zone)).unwrap_or(&0);
            BASE_PENALTY + PENALTY_ON_NODE * on_node + PENALTY_IN_ZONE * in_zone
        };
        nodes.iter().map(penalty).collect()
    }

    /// One node that kube-scheduler could choose for the pod. The same variation always gives the
    /// same node.
    pub(super) fn choose_like_kube_scheduler(
        &self,
        spec: &JobSpec,
        variation: Variation,
    ) -> Option<NodeId> {
        let cluster = self.cluster;
        let is_large = cluster.nodes.len() > LARGE_CLUSTER;
        let scored = if is_large { NODES_SCORED_IF_LARGE } else { NODES_SCORED };
        let mut nodes = self.best(Rank::Task(spec), scored);
        // A cordoned node is chosen only if no other node passes.
        if cluster.nodes[*nodes.first()?].is_up() {
            nodes.retain(|&id| cluster.nodes[id].is_up());
        }

        // The default spread may be switched off in the real cluster, so one variation in four goes
        // without it.
        let is_spread =
            spec.service && spec.work.even.is_empty() && !variation.draw(0).is_multiple_of(4);
        let penalties =
            if is_spread { self.spread_penalties(&nodes) } else { vec![1; nodes.len()] };
        let lowest = *penalties.iter().min()?;
        let highest = *penalties.iter().max()?;

        let has_preferences = spec.workload().is_some_and(|workload| workload.prefers);
        let noise = if has_preferences { PREFERENCE_POINTS } else { variation.noise() };
        // Scores are in hundredths of a point, so that the noise also breaks ties.
        let score = |&(id, penalty): &(NodeId, u64)| {
            let spread_score = SPREAD_POINTS * (highest + lowest - penalty) / highest;
            let chance = self.draw_for_node(variation, id) % (noise * 100);
            (resource_score(&cluster.nodes[id], spec) + spread_score) * 100 + chance
        };
        nodes.into_iter().zip(penalties).max_by_key(score).map(|(id, _)| id)
    }

    /// A seeded random number that differs for each node and for each task that starts.
    pub(super) fn draw_for_node(&self, variation: Variation, node: NodeId) -> u64 {
        variation.draw(self.cluster.next_task << 24 ^ node.position() as u64)
    }
}
