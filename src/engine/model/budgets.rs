//! Disruption budgets, as Kubernetes' eviction API applies them.

use crate::engine::model::ask::WorkId;
use crate::engine::model::cluster::Cluster;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::kubernetes::Controller;
use crate::engine::model::kubernetes::pods::Health;
use crate::engine::model::labels::Selector;
use crate::engine::model::residents::Resident;
use crate::engine::model::spec::spec;
use crate::engine::model::units::Name;
use crate::engine::model::work::Portion;

spec!(BudgetSpec, BudgetOptions {
    of: Selector = Selector::default(),
    min_available: Option<Portion> = None,
    max_unavailable: Option<Portion> = None,
    evict_unready: bool = false,
});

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
pub enum Obstruction {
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
        let kept = match (budget.max_unavailable, budget.min_available) {
            (None, Some(Portion::Count(least))) => Some(least),
            _ if !has_scale || expected == 0 => None,
            (Some(most), _) => Some(expected.saturating_sub(most.of(expected))),
            (None, least) => least.map(|least| least.of(expected)),
        };
        Allowance { ready, kept, expected }
    }

    /// What stands in the way of evicting one of this work that has this health.
    pub fn obstruction(&self, id: WorkId, health: Health) -> Option<Obstruction> {
        let workload = self.ask(id).workload();
        if workload.is_some_and(|workload| !workload.is_replica()) {
            return None;
        }
        if workload.is_some_and(|workload| workload.controller() == Some(Controller::None)) {
            return Some(Obstruction::NoController);
        }
        match &self.budgets_of(id).collect::<Vec<_>>()[..] {
            _ if health == Health::Starting => None,
            [] => None,
            &[(name, budget)] => {
                let allowance = self.allowance(budget);
                let is_met = allowance.kept.is_some_and(|kept| kept > 0 && allowance.ready >= kept);
                let may_go = allowance.spare() > 0
                    || (health == Health::Unready && (budget.evict_unready || is_met));
                (!may_go).then(|| Obstruction::Budget(name.clone()))
            }
            several => Some(Obstruction::SeveralBudgets(
                several.iter().map(|&(name, _)| name.clone()).collect(),
            )),
        }
    }

    pub(in crate::engine) fn may_evict(&self, resident: Resident) -> bool {
        let health =
            if let Resident::Task(task) = resident { self.health(task) } else { Health::Ready };
        let (id, _) = self.locate(resident);
        self.own_budget_allows(id) && self.obstruction(id, health).is_none()
    }

    /// Whether a plan may move one of its replicas or tasks.
    pub fn may_move(&self, id: WorkId) -> bool {
        let ask = self.ask(id);
        ask.serves()
            && !ask.is_protected()
            && ask.workload().is_none_or(JobSpec::is_movable)
            && self.own_budget_allows(id)
            && self.obstruction(id, Health::Ready).is_none()
    }

    /// Whether its `min_available` and `max_unavailable` let one more of this work be evicted now.
    pub(in crate::engine) fn own_budget_allows(&self, id: WorkId) -> bool {
        let (ask, (running, wanted)) = (self.ask(id), self.strength(id));
        running.saturating_sub(ask.batch()) >= ask.work.must_keep(wanted)
    }
}
