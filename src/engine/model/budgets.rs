//! Disruption budgets, which limit how many replicas or tasks a drain may take away at once.
//!
//! A domain or job may state a budget for itself. A named budget covers all the work that its
//! selector matches, as a PodDisruptionBudget does. An eviction must pass both.

use crate::engine::model::ask::WorkId;
use crate::engine::model::cluster::Cluster;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::kubernetes::Controller;
use crate::engine::model::kubernetes::pods::PodHealth;
use crate::engine::model::labels::Selector;
use crate::engine::model::residents::Resident;
use crate::engine::model::spec::spec;
use crate::engine::model::units::Name;
use crate::engine::model::work::{CountOrPercent, WorkSpec};

spec!(BudgetSpec, BudgetOptions {
    of: Selector = Selector::default(),
    min_available: Option<CountOrPercent> = None,
    max_unavailable: Option<CountOrPercent> = None,
    evict_unready: bool = false,
});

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

/// A budget's figures as things stand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Allowance {
    pub ready: u64,
    /// How many must stay ready. `None` if that cannot be worked out, and then no ready pod may
    /// go.
    pub kept: Option<u64>,
    pub expected: u64,
}

/// Why a pod cannot be evicted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum EvictionBlock {
    NoController,
    Budget(Name),
    SeveralBudgets(Vec<Name>),
}

impl Allowance {
    pub fn spare(self) -> u64 {
        self.kept.map_or(0, |kept| self.ready.saturating_sub(kept))
    }
}

impl Cluster {
    pub fn budgets_of(&self, id: WorkId) -> impl Iterator<Item = (&Name, &BudgetSpec)> {
        let labels = &self.ask(id).work.labels;
        self.catalog.budgets.iter().filter(|(_, budget)| budget.of.selects(labels))
    }

    pub fn allowance(&self, budget: &BudgetSpec) -> Allowance {
        let (mut ready, mut expected, mut has_scale, mut wholes) = (0, 0, true, Vec::new());
        for id in self.selected_work(&budget.of) {
            let WorkId::Job(job) = id else {
                (ready, expected) = (ready + self.strength(id).0, expected + self.strength(id).1);
                continue;
            };
            let workload = &self.jobs[job].spec;
            ready += if workload.is_replica() { self.ready(job) } else { 0 };
            if self.jobs[job].spec.count > 0 && workload.controller() != Some(Controller::None) {
                has_scale &=
                    !workload.follows_nodes() && workload.controller() != Some(Controller::Job);
                wholes.push(self.workload_of(job));
            }
        }
        wholes.sort_unstable();
        wholes.dedup();
        expected += wholes.into_iter().map(|whole| self.scale(whole)).sum::<u64>();
        let terms = budget.terms();
        let lacks_count = terms.needs_expected_count() && (!has_scale || expected == 0);
        let is_unknown = lacks_count || terms == Budget::default();
        Allowance { ready, kept: (!is_unknown).then(|| terms.must_keep(expected)), expected }
    }

    /// Whether any budget covers the work.
    pub fn has_budget(&self, id: WorkId) -> bool {
        self.ask(id).work.has_budget() || self.budgets_of(id).next().is_some()
    }

    /// Whether every budget lets one more of this work be evicted now. A gang goes whole.
    fn budgets_allow(&self, id: WorkId, health: PodHealth) -> bool {
        let (ask, (running, wanted)) = (self.ask(id), self.strength(id));
        let own_allows = running.saturating_sub(ask.batch()) >= ask.work.must_keep(wanted);
        own_allows && self.obstruction(id, health).is_none()
    }

    /// What stands in the way of evicting one of this work that has this health.
    pub fn obstruction(&self, id: WorkId, health: PodHealth) -> Option<EvictionBlock> {
        let workload = self.ask(id).workload();
        if workload.is_some_and(|workload| !workload.is_replica()) {
            return None;
        }
        if workload.is_some_and(|workload| workload.controller() == Some(Controller::None)) {
            return Some(EvictionBlock::NoController);
        }
        match &self.budgets_of(id).collect::<Vec<_>>()[..] {
            _ if health == PodHealth::Starting => None,
            [] => None,
            &[(name, budget)] => {
                let allowance = self.allowance(budget);
                let is_met = allowance.kept.is_some_and(|kept| kept > 0 && allowance.ready >= kept);
                let may_go = allowance.spare() > 0
                    || (health == PodHealth::Unready && (budget.evict_unready || is_met));
                (!may_go).then(|| EvictionBlock::Budget(name.clone()))
            }
            several => Some(EvictionBlock::SeveralBudgets(
                several.iter().map(|&(name, _)| name.clone()).collect(),
            )),
        }
    }

    pub(in crate::engine) fn may_evict(&self, resident: Resident) -> bool {
        let health =
            if let Resident::Task(task) = resident { self.health(task) } else { PodHealth::Ready };
        let (id, _) = self.locate(resident);
        self.budgets_allow(id, health)
    }

    /// Whether a plan may move one of its replicas or tasks.
    pub fn may_move(&self, id: WorkId) -> bool {
        let ask = self.ask(id);
        ask.serves()
            && !ask.is_protected()
            && ask.workload().is_none_or(JobSpec::is_movable)
            && self.budgets_allow(id, PodHealth::Ready)
    }
}
