//! Chooses the replicas and tasks that must leave a node so that other work fits there. Preemption
//! uses this, and so do fixes that make room. A pod preempts by the rules in `kube_preemption`.

use std::cmp::Reverse;

use crate::engine::Cluster;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::kubernetes::Controller;
use crate::engine::model::ledger::Delta;
use crate::engine::model::node::Node;
use crate::engine::model::residents::Resident;
use crate::engine::model::table::NodeId;
use crate::engine::model::work::Cause;
use crate::engine::place::kube_preemption::BudgetFigures;
use crate::engine::place::placer::Placer;
use crate::sort::StableSort;

/// Preemption compares only the first nodes, in file order, on which it would succeed.
pub(super) const NODES_COMPARED: usize = 100;

/// The harm done by preempting some victims. Less is better, comparing field by field.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct PreemptionCost {
    highest_priority: Option<i64>,
    threads: u128,
    memory: u128,
    victims: usize,
}

impl PreemptionCost {
    /// The cost includes the rest of each victim's gang.
    pub(super) fn of(cluster: &Cluster, victims: &[Resident]) -> Self {
        let mut cost = Self::default();
        for resident in victims.iter().flat_map(|&victim| cluster.leaves_with(victim)) {
            let (id, node) = cluster.locate(resident);
            let ask = cluster.ask(id);
            let holds = ask.holds(&cluster.nodes[node], &cluster.settings);
            cost.highest_priority = cost.highest_priority.max(Some(ask.priority));
            cost.threads += u128::from(holds.threads);
            cost.memory += u128::from(holds.memory);
            cost.victims += 1;
        }
        cost
    }
}

/// A copy of one node, from which residents are taken to see whether the placer's work would then
/// fit.
struct Trial<'t, 'a> {
    placer: &'t mut Placer<'a>,
    node: Node,
    /// Says which causes count as a failure.
    matters: &'t dyn Fn(&Cause) -> bool,
}

impl Trial<'_, '_> {
    /// Puts a resident back on the node or takes it off. The rules also see the rest of its gang
    /// come or go.
    fn update(&mut self, delta: Delta, resident: Resident) {
        let cluster = self.placer.cluster;
        self.node.update(delta, cluster.ask_of(resident), &cluster.settings);
        let by = if delta == Delta::Add { 1 } else { -1 };
        for member in cluster.leaves_with(resident) {
            let (id, node) = cluster.locate(member);
            self.placer.suppose(cluster.ask(id), node, by);
        }
    }

    fn passes(&self) -> bool {
        !self.placer.causes(&self.node).iter().any(self.matters)
    }

    fn passes_without(&mut self, resident: Resident) -> bool {
        self.update(Delta::Remove, resident);
        let passes = self.passes();
        self.update(Delta::Add, resident);
        passes
    }

    /// Takes all the candidates off, and then puts back, in order, each one that still leaves room.
    /// Returns the candidates that could not be put back, or `None` if the work does not fit even
    /// with all of them gone. The trial ends as it began.
    fn needed_victims(&mut self, candidates: &[Resident]) -> Option<Vec<Resident>> {
        for &resident in candidates {
            self.update(Delta::Remove, resident);
        }
        let can_pass = self.passes();
        let mut victims = Vec::new();
        for &resident in candidates {
            self.update(Delta::Add, resident);
            if can_pass && !self.passes() {
                self.update(Delta::Remove, resident);
                victims.push(resident);
            }
        }
        for &victim in &victims {
            self.update(Delta::Add, victim);
        }
        can_pass.then_some(victims)
    }
}

impl Placer<'_> {
    /// Makes the rules act as if the resident had left its node.
    pub(super) fn suppose_gone(&mut self, resident: Resident) {
        let (id, node) = self.cluster.locate(resident);
        self.suppose(self.cluster.ask(id), node, -1);
    }

    /// A set of `candidates` whose leaving rids `node` of every cause that `matters`, and from
    /// which no member could be spared. Several such sets are tried, and the one with the least
    /// `cost` is returned.
    pub fn cheapest_victims<C: Ord>(
        &mut self,
        node: Node,
        mut candidates: Vec<Resident>,
        matters: impl Fn(&Cause) -> bool,
        cost: impl Fn(&[Resident]) -> C,
    ) -> Option<Vec<Resident>> {
        let cluster = self.cluster;
        // The work cannot do without the neighbours that it must be near.
        candidates.retain(|&resident| {
            let labels = &cluster.ask_of(resident).work.labels;
            !self.ask.work.near.iter().any(|rule| rule.work.selects(labels))
        });
        let mut trial = Trial { placer: self, node, matters: &matters };
        let cost_alone = |resident| PreemptionCost::of(cluster, &[resident]);

        // Sparing the large residents first loses the least work. Among equals, the oldest are
        // spared.
        candidates.stable_sort_by_key(|&resident| (Reverse(cost_alone(resident)), resident));
        let mut options = vec![trial.needed_victims(&candidates)?];

        // A single resident may be enough.
        for &resident in candidates.iter().rev() {
            if trial.passes_without(resident) {
                options.push(vec![resident]);
            }
        }

        // Sparing the small residents of each priority first gives the fewest victims.
        candidates.stable_sort_by_key(|&resident| {
            (Reverse(cluster.ask_of(resident).priority), cost_alone(resident), resident)
        });
        options.extend(trial.needed_victims(&candidates));

        options.into_iter().min_by_key(|victims| cost(victims))
    }

    fn may_preempt(&self, resident: Resident) -> bool {
        let other = self.cluster.ask_of(resident);
        let is_static_pod =
            other.workload().and_then(JobSpec::controller) == Some(Controller::Static);
        self.ask.work.preempt && other.priority < self.ask.priority && !is_static_pod
    }

    /// The candidates that must leave `node`, if each in turn is spared where the work still fits.
    pub(super) fn spare_in_order(
        &mut self,
        node: Node,
        candidates: &[Resident],
    ) -> Option<Vec<Resident>> {
        Trial { placer: self, node, matters: &|_| true }.needed_victims(candidates)
    }

    /// A copy of a node on which preemption could help, and the residents that may be preempted
    /// there. `chosen` has the victims of earlier replicas or tasks, which count as gone.
    pub(super) fn preemption_candidates(
        &self,
        id: NodeId,
        chosen: &[Resident],
    ) -> Option<(Node, Vec<Resident>)> {
        let cluster = self.cluster;
        let (gone, candidates): (Vec<_>, Vec<_>) = cluster
            .residents_on(id)
            .filter(|&resident| self.may_preempt(resident))
            .partition(|resident| chosen.contains(resident));
        if candidates.is_empty() && gone.is_empty() {
            return None;
        }
        if !self.causes(&cluster.nodes[id]).iter().all(Cause::yields_to_eviction) {
            return None;
        }

        let mut node = cluster.nodes[id].clone();
        for resident in gone {
            node.update(Delta::Remove, cluster.ask_of(resident), &cluster.settings);
        }
        Some((node, candidates))
    }

    /// The residents to preempt so that the work fits on one node.
    pub(super) fn victims_on(&mut self, id: NodeId, chosen: &[Resident]) -> Option<Vec<Resident>> {
        let cluster = self.cluster;
        let (node, candidates) = self.preemption_candidates(id, chosen)?;
        if self.ask.workload().is_some() {
            let victims = self.pod_victims(node, candidates, &mut BudgetFigures::default())?;
            return Some(victims.residents);
        }
        self.cheapest_victims(
            node,
            candidates,
            |_| true,
            |victims| PreemptionCost::of(cluster, victims),
        )
    }

    /// The node on which preemption does the least harm, and its victims with their whole gangs.
    pub(super) fn best_preemption(
        &mut self,
        chosen: &[Resident],
    ) -> Option<(NodeId, Vec<Resident>)> {
        let cluster = self.cluster;
        if !self.ask.work.preempt || cluster.lowest_priority >= Some(self.ask.priority) {
            return None;
        }
        let (node, victims) = if self.ask.workload().is_some() {
            self.best_pod_preemption(chosen)?
        } else {
            let options: Vec<_> = cluster
                .nodes_of(self.ask.group)
                .filter_map(|(id, _)| Some((id, self.victims_on(id, chosen)?)))
                .take(NODES_COMPARED)
                .collect();
            options.into_iter().min_by_key(|(node, victims)| {
                let cost = PreemptionCost::of(cluster, victims);
                // A variation leaves the choice among victims of one priority to chance.
                let chance =
                    cluster.variation.map(|variation| self.draw_for_node(variation, *node));
                (cost.highest_priority, chance, cost)
            })?
        };
        Some((node, victims.into_iter().flat_map(|victim| cluster.leaves_with(victim)).collect()))
    }
}
