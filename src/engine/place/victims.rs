//! Choosing what must leave: for preemption, for a fix that makes room, on scaling down, and when a
//! share is reclaimed.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::engine::model::cluster::Cluster;
use crate::engine::model::job::TaskId;
use crate::engine::model::kubernetes::Controller;
use crate::engine::model::ledger::{Delta, Sum};
use crate::engine::model::node::Node;
use crate::engine::model::residents::Resident;
use crate::engine::model::table::{ConsumerId, Id, NodeId};
use crate::engine::model::work::{Cause, WorkSpec};
use crate::engine::place::placer::Placer;

/// Preemption compares this many nodes that it would work on, in file order, and looks no further.
const NODES_COMPARED: usize = 100;

/// Less is better: the highest priority among the victims, and then their threads, memory and
/// number.
type PreemptionCost = (Option<i64>, u128, u128, usize);

impl Cluster {
    fn harm(&self, victims: &[Resident]) -> PreemptionCost {
        let (mut highest, mut held, mut count) = (None, Sum::default(), 0);
        for (id, node) in
            victims.iter().flat_map(|&victim| self.leaves_with(victim)).map(|one| self.locate(one))
        {
            let ask = self.ask(id);
            held.update(Delta::Add, ask.holds(&self.nodes[node], &self.settings));
            (highest, count) = (highest.max(Some(ask.priority)), count + 1);
        }
        (highest, held.threads, held.memory, count)
    }

    /// The leaf's newest task before `before` that is worth reclaiming. Slots on a cordoned node
    /// would help nobody.
    pub(in crate::engine) fn next_to_reclaim(
        &self,
        leaf: ConsumerId,
        before: TaskId,
    ) -> Option<TaskId> {
        let is_up = |one: Resident| self.nodes[self.locate(one).1].is_up();
        let newest_first = self.tasks_by_consumer.range((leaf, 0)..(leaf, before)).rev();
        newest_first
            .map(|&(_, task)| task)
            .find(|&task| self.leaves_with(Resident::Task(task)).into_iter().all(is_up))
    }

    /// Sorts a workload's replicas or tasks, which come in the order in which they would be kept,
    /// so that dropping any number from the end leaves its first `even` rule as well kept as
    /// can be.
    pub(in crate::engine) fn keep_even<T: Copy>(
        &self,
        work: &WorkSpec,
        residents: &mut [T],
        node: impl Fn(&T) -> NodeId,
    ) {
        let Some(rule) = work.even.first() else { return };
        let mut seen = BTreeMap::new();
        let mut turn = |resident: &T| {
            let count: &mut u64 =
                seen.entry(self.nodes[node(resident)].place(&rule.over)).or_default();
            *count += 1;
            (*count, *resident)
        };
        let mut turns: Vec<_> = residents.iter().map(&mut turn).collect();
        turns.sort_by_key(|&(turn, _)| turn);
        residents.iter_mut().zip(turns).for_each(|(place, (_, resident))| *place = resident);
    }
}

/// One node, with some of its residents supposed gone.
struct Trial<'p, 'a, F> {
    placer: &'p mut Placer<'a>,
    node: Node,
    matters: F,
}

impl<F: Fn(&Cause) -> bool> Trial<'_, '_, F> {
    fn update(&mut self, delta: Delta, resident: Resident) {
        let cluster = self.placer.cluster;
        self.node.update(delta, cluster.ask_of(resident), &cluster.settings);
        for (id, node) in cluster.leaves_with(resident).into_iter().map(|one| cluster.locate(one)) {
            self.placer.suppose(cluster.ask(id), node, if delta == Delta::Add { 1 } else { -1 });
        }
    }

    fn passes(&self) -> bool {
        !self.placer.causes(&self.node).iter().any(&self.matters)
    }

    fn is_enough(&mut self, resident: Resident) -> bool {
        self.update(Delta::Remove, resident);
        let passes = self.passes();
        self.update(Delta::Add, resident);
        passes
    }

    /// Takes all away, and then lets each stay, in this order, that still leaves room. Gives those
    /// that may not.
    fn reprieve(&mut self, order: &[Resident]) -> Option<Vec<Resident>> {
        order.iter().for_each(|&resident| self.update(Delta::Remove, resident));
        let (works, mut victims) = (self.passes(), Vec::new());
        for &resident in order {
            self.update(Delta::Add, resident);
            if works && !self.passes() {
                self.update(Delta::Remove, resident);
                victims.push(resident);
            }
        }
        victims.iter().for_each(|&victim| self.update(Delta::Add, victim));
        works.then_some(victims)
    }
}

impl Placer<'_> {
    pub(super) fn suppose_gone(&mut self, resident: Resident) {
        let (id, node) = self.cluster.locate(resident);
        self.suppose(self.cluster.ask(id), node, -1);
    }

    /// The set of `candidates` with the least `cost` whose leaving rids `node` of every cause that
    /// `matters`. None of it could stay.
    pub fn least_to_leave<C: Ord>(
        &mut self,
        node: Node,
        mut candidates: Vec<Resident>,
        matters: impl Fn(&Cause) -> bool,
        cost: impl Fn(&[Resident]) -> C,
    ) -> Option<Vec<Resident>> {
        let (cluster, near) = (self.cluster, &self.ask.work.near);
        candidates.retain(|&resident| {
            !near.iter().any(|rule| rule.work.selects(&cluster.ask_of(resident).work.labels))
        });
        let mut trial = Trial { placer: self, node, matters };
        // To spare the large ones first loses least work, and to spare the small ones first,
        // fewest. Among equals the oldest are spared.
        candidates.sort_by_cached_key(|&resident| (Reverse(cluster.harm(&[resident])), resident));
        let mut ways = vec![trial.reprieve(&candidates)?];
        let alone = candidates.iter().rev().copied().filter(|&resident| trial.is_enough(resident));
        ways.extend(alone.map(|resident| vec![resident]));
        candidates.sort_by_cached_key(|&resident| {
            (Reverse(cluster.ask_of(resident).priority), cluster.harm(&[resident]), resident)
        });
        ways.extend(trial.reprieve(&candidates));
        ways.into_iter().min_by_key(|way| cost(way))
    }

    /// What to preempt on one node. Those that are `gone` have been chosen already.
    pub(super) fn victims_on(&mut self, id: NodeId, gone: &[Resident]) -> Option<Vec<Resident>> {
        let (cluster, ask) = (self.cluster, self.ask);
        let is_lower = |&resident: &Resident| {
            let other = cluster.ask_of(resident);
            ask.work.preempt
                && other.priority < ask.priority
                && other.workload().is_none_or(|it| it.controller() != Some(Controller::Static))
        };
        let (left, lower): (Vec<_>, Vec<_>) =
            cluster.residents_on(id).filter(is_lower).partition(|resident| gone.contains(resident));
        if (lower.is_empty() && left.is_empty())
            || !self.causes(&cluster.nodes[id]).iter().all(Cause::yields_to_eviction)
        {
            return None;
        }
        let mut node = cluster.nodes[id].clone();
        left.iter()
            .for_each(|&one| node.update(Delta::Remove, cluster.ask_of(one), &cluster.settings));
        if ask.workload().is_some() && !ask.work.near.is_empty() {
            // kube-scheduler tries a node with all of lower priority gone, even what the pod must
            // be near.
            Trial { placer: self, node: node.clone(), matters: |_: &Cause| true }
                .reprieve(&lower)?;
        }
        self.least_to_leave(node, lower, |_| true, |victims| cluster.harm(victims))
    }

    /// The node where preempting harms least, and its victims.
    pub(super) fn preemption(&mut self, gone: &[Resident]) -> Option<(NodeId, Vec<Resident>)> {
        let (cluster, ask) = (self.cluster, self.ask);
        if !ask.work.preempt || cluster.lowest_priority >= Some(ask.priority) {
            return None;
        }
        let way = |(id, _)| Some((id, self.victims_on(id, gone)?));
        let ways = cluster.nodes_of(ask.group).filter_map(way).take(NODES_COMPARED);
        let (node, victims) = ways.min_by_key(|(node, victims)| {
            // Among victims of one priority, kube-scheduler chooses by what is not known here, such
            // as their age.
            let harm = cluster.harm(victims);
            (
                harm.0,
                cluster
                    .variation
                    .map(|it| it.draw(cluster.next_task << 24 ^ node.position() as u64)),
                harm,
            )
        })?;
        Some((node, victims.into_iter().flat_map(|victim| cluster.leaves_with(victim)).collect()))
    }
}
