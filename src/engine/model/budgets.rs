//! Disruption budgets, which limit how many replicas or tasks a drain may take away at once.
//!
//! A domain or job may state a budget for itself. A named budget covers all the work that its
//! selector matches, as a PodDisruptionBudget does. An eviction must pass both.

use std::collections::BTreeSet;

use crate::engine::model::ask::WorkId;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::kubernetes::pods::PodHealth;
use crate::engine::model::kubernetes::{Controller, Stage};
use crate::engine::model::labels::Selector;
use crate::engine::model::residents::Resident;
use crate::engine::model::spec::spec;
use crate::engine::model::work::{CountOrPercent, WorkSpec};
use crate::engine::{Cluster, Name};

spec!(
    /// A named disruption budget.
    BudgetSpec,
    BudgetOptions {
        /// Selects the work that the budget protects.
        of: Selector = Selector::default(),
        /// How many replicas or tasks a drain must leave ready.
        min_available: Option<CountOrPercent> = None,
        /// How many replicas or tasks a drain may leave missing.
        max_unavailable: Option<CountOrPercent> = None,
        /// Whether a pod that is not ready may always be evicted.
        evict_unready: bool = false,
    }
);

/// The terms of a budget, whether the work states it or it has a name.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Budget {
    pub min_available: Option<CountOrPercent>,
    pub max_unavailable: Option<CountOrPercent>,
}

impl Budget {
    /// How many of the `expected` replicas or tasks must keep running.
    pub fn must_keep(self, expected: u64) -> u64 {
        let by_minimum = self.min_available.map_or(0, |least| least.of(expected));
        let by_maximum =
            self.max_unavailable.map_or(0, |most| expected.saturating_sub(most.of(expected)));
        by_minimum.max(by_maximum)
    }

    /// Whether the terms mean nothing without the number of pods that are expected.
    fn needs_expected_count(self) -> bool {
        self.max_unavailable.is_some()
            || !matches!(self.min_available, Some(CountOrPercent::Count(_)))
    }
}

impl BudgetSpec {
    fn terms(&self) -> Budget {
        Budget { min_available: self.min_available, max_unavailable: self.max_unavailable }
    }
}

impl WorkSpec {
    fn budget(&self) -> Budget {
        Budget { min_available: self.min_available, max_unavailable: self.max_unavailable }
    }

    /// Whether the work states a budget for itself.
    pub fn has_budget(&self) -> bool {
        self.budget() != Budget::default()
    }

    /// How many of `wanted` replicas or tasks the work's own budget keeps running.
    pub fn must_keep(&self, wanted: u64) -> u64 {
        self.budget().must_keep(wanted)
    }
}

/// The current figures of a named budget.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Allowance {
    /// How many of the covered replicas and tasks are ready.
    pub ready: u64,
    /// How many must stay ready. It is `None` if that cannot be worked out, and then no ready pod
    /// may be evicted.
    pub must_stay_ready: Option<u64>,
    /// How many replicas and tasks the covered work should have.
    pub expected: u64,
}

impl Allowance {
    /// How many more ready replicas or tasks may be evicted.
    pub fn spare(self) -> u64 {
        self.must_stay_ready.map_or(0, |kept| self.ready.saturating_sub(kept))
    }
}

/// Why a pod cannot be evicted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum EvictionBlock {
    /// No controller would start the pod again.
    NoController,
    /// This budget has no pod to spare.
    Budget(Name),
    /// Kubernetes refuses to evict a pod that more than one budget covers.
    SeveralBudgets(Vec<Name>),
}

impl Cluster {
    /// The named budgets that cover the work.
    pub fn budgets_of(&self, id: WorkId) -> impl Iterator<Item = (&Name, &BudgetSpec)> {
        self.catalog.budgets_selecting(&self.ask(id).work.labels)
    }

    /// Works out a budget's figures as Kubernetes' disruption controller does.
    pub fn allowance(&self, budget: &BudgetSpec) -> Allowance {
        let mut ready = 0;
        let mut expected = 0;
        let mut all_have_scale = true;
        // Several parts may belong to one workload, whose scale must count only once.
        let mut workloads = BTreeSet::new();
        for id in self.selected_work(&budget.of) {
            let WorkId::Job(job) = id else {
                let (placed, wanted) = self.running_and_wanted(id);
                ready += placed;
                expected += wanted;
                continue;
            };
            let spec = &self.jobs[job].spec;
            if spec.is_replica() {
                ready += self.ready_task_count(job);
            }
            if spec.count > 0 && spec.controller() != Some(Controller::None) {
                all_have_scale &=
                    !spec.follows_nodes() && !spec.controller().is_some_and(Controller::is_batch);
                workloads.insert(self.workload_of(job));
            }
        }
        expected +=
            workloads.into_iter().map(|workload| self.wanted_pod_count(workload)).sum::<u64>();

        let terms = budget.terms();
        let lacks_count = terms.needs_expected_count() && (!all_have_scale || expected == 0);
        let is_unknown = lacks_count || terms == Budget::default();
        let kept = if is_unknown { None } else { Some(terms.must_keep(expected)) };
        Allowance { ready, must_stay_ready: kept, expected }
    }

    /// Whether any budget covers the work.
    pub fn has_budget(&self, id: WorkId) -> bool {
        self.ask(id).work.has_budget() || self.budgets_of(id).next().is_some()
    }

    /// Whether every budget lets one more replica or task be evicted now. A gang is evicted whole.
    fn budgets_allow(&self, id: WorkId, health: PodHealth) -> bool {
        let ask = self.ask(id);
        let (running, wanted) = self.running_and_wanted(id);
        let own_allows = running.saturating_sub(ask.batch()) >= ask.work.must_keep(wanted);
        own_allows && self.find_eviction_block(id, health).is_none()
    }

    /// Why a replica or task with this health cannot be evicted, if it cannot. The budget that the
    /// work states for itself is not tested here.
    pub fn find_eviction_block(&self, id: WorkId, health: PodHealth) -> Option<EvictionBlock> {
        let workload = self.ask(id).workload();
        // kubectl stops at a pod with no controller even while that pod is terminating.
        if workload.is_some_and(|workload| {
            workload.controller() == Some(Controller::None) && workload.stage() != Stage::Nominated
        }) {
            return Some(EvictionBlock::NoController);
        }
        if workload.is_some_and(|workload| !workload.is_replica()) {
            return None;
        }
        if health == PodHealth::Starting {
            return None;
        }
        match &self.budgets_of(id).collect::<Vec<_>>()[..] {
            [] => None,
            &[(name, budget)] => {
                let allowance = self.allowance(budget);
                let is_met = allowance
                    .must_stay_ready
                    .is_some_and(|kept| kept > 0 && allowance.ready >= kept);
                let may_go_unready =
                    health == PodHealth::Unready && (budget.evict_unready || is_met);
                if allowance.spare() > 0 || may_go_unready {
                    None
                } else {
                    Some(EvictionBlock::Budget(name.clone()))
                }
            }
            several => Some(EvictionBlock::SeveralBudgets(
                several.iter().map(|&(name, _)| name.clone()).collect(),
            )),
        }
    }

    /// Whether every budget lets this replica or task be evicted now.
    pub(in crate::engine) fn may_evict(&self, resident: Resident) -> bool {
        let health =
            if let Resident::Task(task) = resident { self.health(task) } else { PodHealth::Ready };
        let (id, _) = self.locate(resident);
        self.budgets_allow(id, health)
    }

    /// Whether a plan may move one replica or task of the work.
    pub fn may_move(&self, id: WorkId) -> bool {
        let ask = self.ask(id);
        ask.is_service()
            && !ask.is_protected()
            && ask.workload().is_none_or(JobSpec::is_movable)
            && self.budgets_allow(id, PodHealth::Ready)
    }
}
