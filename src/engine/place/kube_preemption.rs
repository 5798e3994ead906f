//! Chooses the node and the victims of a pod's preemption as kube-scheduler does.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::engine::model::ask::WorkId;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::kubernetes::Stage;
use crate::engine::model::kubernetes::pods::StartTime;
use crate::engine::model::node::Node;
use crate::engine::model::residents::Resident;
use crate::engine::model::table::NodeId;
use crate::engine::model::units::Time;
use crate::engine::model::work::Cause;
use crate::engine::place::placer::Placer;
use crate::engine::place::preemption::{NODES_COMPARED, PreemptionCost};
use crate::engine::{Cluster, Name};
use crate::sort::StableSort;

/// kube-scheduler adds this to each victim's priority, so that a further victim always adds harm.
const PRIORITY_OFFSET: i128 = 1 << 31;

/// The pods to preempt on one node.
pub(super) struct PodVictims {
    pub residents: Vec<Resident>,
    /// How many of them go beyond what their disruption budgets allow.
    over_budget: usize,
}

/// kube-scheduler's measure of a preemption. Less is better, comparing field by field.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Harm {
    over_budget: usize,
    highest_priority: Option<i64>,
    sum_of_priorities: i128,
    victims: usize,
    /// When the oldest victim of the highest priority started. A later start is better.
    started: Reverse<Option<Time>>,
}

impl Harm {
    fn of(cluster: &Cluster, victims: &PodVictims) -> Self {
        let running = || victims.residents.iter().filter(|&&victim| !is_nominated(cluster, victim));
        let priority = |victim: &Resident| cluster.ask_of(*victim).priority;
        let highest_priority = running().map(priority).max();
        let highest = running().filter(|victim| Some(priority(victim)) == highest_priority);
        Self {
            over_budget: victims.over_budget,
            highest_priority,
            sum_of_priorities: running()
                .map(|victim| i128::from(priority(victim)) + PRIORITY_OFFSET)
                .sum(),
            victims: running().count(),
            started: Reverse(highest.map(|&victim| start_time(cluster, victim)).min()),
        }
    }
}

/// A nominated pod does not run yet, so a pod of higher priority takes its room at no cost.
fn is_nominated(cluster: &Cluster, resident: Resident) -> bool {
    cluster.ask_of(resident).workload().map(JobSpec::stage) == Some(Stage::Nominated)
}

/// A pod with no start time in the snapshot, or one that started since, counts as the newest.
fn start_time(cluster: &Cluster, resident: Resident) -> Time {
    let Resident::Task(task) = resident else { return Time::MAX };
    cluster.pod(task).and_then(|pod| pod.started).map_or(Time::MAX, StartTime::time)
}

/// Remembers the figures of budgets during one search, since each takes a walk over its pods.
#[derive(Default)]
pub(super) struct BudgetFigures<'a> {
    budgets_of_work: BTreeMap<WorkId, Vec<&'a Name>>,
    spare: BTreeMap<&'a Name, u64>,
}

impl<'a> BudgetFigures<'a> {
    fn look_up(&mut self, cluster: &'a Cluster, id: WorkId) {
        if self.budgets_of_work.contains_key(&id) {
            return;
        }
        // Unlike an eviction, preemption ignores a budget whose selector is empty, and a pod with
        // no labels. The labels that begin with `@` exist only in the model.
        let is_real = |key: &Name| !key.starts_with('@');
        let has_labels = cluster.ask(id).work.labels.keys().any(is_real);
        let mut names = Vec::new();
        for (name, budget) in cluster.budgets_of(id) {
            if has_labels && budget.of.0.iter().any(|requirement| is_real(&requirement.key)) {
                self.spare.entry(name).or_insert_with(|| cluster.allowance(budget).spare());
                names.push(name);
            }
        }
        self.budgets_of_work.insert(id, names);
    }

    /// Splits candidates into those that would break a budget and the others. Each candidate in
    /// turn uses up one of the pods that its budgets can spare.
    fn split(
        &mut self,
        cluster: &'a Cluster,
        candidates: &[Resident],
    ) -> (Vec<Resident>, Vec<Resident>) {
        let mut used = BTreeMap::<&Name, u64>::new();
        candidates.iter().partition(|&&candidate| {
            if is_nominated(cluster, candidate) {
                return false;
            }
            let (id, _) = cluster.locate(candidate);
            self.look_up(cluster, id);
            let mut breaks_budget = false;
            for &name in &self.budgets_of_work[&id] {
                let count = used.entry(name).or_default();
                *count += 1;
                breaks_budget |= *count > self.spare[name];
            }
            breaks_budget
        })
    }
}

impl<'a> Placer<'a> {
    /// The candidates that must leave `node` for the pod. The first to be spared are those that
    /// would break a budget, then those of higher priority, and then the older ones.
    pub(super) fn pod_victims(
        &mut self,
        node: Node,
        mut candidates: Vec<Resident>,
        budgets: &mut BudgetFigures<'a>,
    ) -> Option<PodVictims> {
        let cluster = self.cluster;
        candidates.stable_sort_by_key(|&candidate| {
            // kube-scheduler has no rule for pods that started in the same second. A variation
            // leaves their order to chance, and otherwise the larger are spared.
            let chance = match (cluster.variation, candidate) {
                (Some(variation), Resident::Task(task)) => variation.draw(task),
                _ => 0,
            };
            (
                is_nominated(cluster, candidate),
                Reverse(cluster.ask_of(candidate).priority),
                start_time(cluster, candidate),
                chance,
                Reverse(PreemptionCost::of(cluster, &[candidate])),
            )
        });
        let (over_budget, others) = budgets.split(cluster, &candidates);
        let residents = self.spare_in_order(node, &[&over_budget[..], &others].concat())?;
        let over_budget = residents.iter().filter(|victim| over_budget.contains(victim)).count();
        Some(PodVictims { residents, over_budget })
    }

    /// Whether the pod has `even` rules, and they count no pod that it may preempt.
    fn has_fixed_spread(&self) -> bool {
        let rules = &self.ask.work.even;
        let selectors = rules.iter().filter_map(|rule| rule.of.as_ref());
        let mut counted = selectors.flat_map(|of| self.cluster.selected_work(of));
        !rules.is_empty() && counted.all(|id| self.cluster.ask(id).priority >= self.ask.priority)
    }

    /// The node on which kube-scheduler would preempt for the pod, and the victims there.
    pub(super) fn best_pod_preemption(
        &mut self,
        chosen: &[Resident],
    ) -> Option<(NodeId, Vec<Resident>)> {
        let cluster = self.cluster;
        let mut nodes: Vec<_> = cluster.nodes_of(self.ask.group).map(|(id, _)| id).collect();
        // In a large cluster, kube-scheduler compares a run of nodes that begins at a random one.
        if let Some(variation) = cluster.variation {
            let first = variation.draw(cluster.next_task).checked_rem(nodes.len() as u64)?;
            nodes.rotate_left(first as usize);
        }

        let mut budgets = BudgetFigures::default();
        let mut options = Vec::new();
        let mut has_option_within_budgets = false;
        let has_fixed_spread = self.has_fixed_spread();
        let is_uneven = |cause: &Cause| matches!(cause, Cause::Uneven { .. });
        for id in nodes {
            // When a zone is lost, this spares a trial on every node of the others.
            if has_fixed_spread && self.causes(&cluster.nodes[id]).iter().any(is_uneven) {
                continue;
            }
            if let Some((node, candidates)) = self.preemption_candidates(id, chosen)
                && let Some(victims) = self.pod_victims(node, candidates, &mut budgets)
            {
                has_option_within_budgets |= victims.over_budget == 0;
                options.push((id, victims));
            }
            if has_option_within_budgets && options.len() >= NODES_COMPARED {
                break;
            }
        }
        let (node, victims) = options.into_iter().min_by_key(|(node, victims)| {
            // kube-scheduler takes any of the nodes that are left. A variation leaves that choice
            // to chance, and otherwise the least work is lost.
            let chance = cluster.variation.map(|variation| self.draw_for_node(variation, *node));
            (Harm::of(cluster, victims), chance, PreemptionCost::of(cluster, &victims.residents))
        })?;
        Some((node, victims.residents))
    }
}
