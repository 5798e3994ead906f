//! Disruption budgets, as Kubernetes' eviction API applies them.

use std::sync::Arc;

use wildmatch::WildMatch;

use crate::engine::change::Change;
use crate::engine::command::EditVerb;
use crate::engine::event::EventKind;
use crate::engine::labels::Selector;
use crate::engine::place::WorkId;
use crate::engine::refusal::Kind;
use crate::engine::residents::Resident;
use crate::engine::settings::Spec;
use crate::engine::spec::spec;
use crate::engine::work::Portion;
use crate::engine::workloads::Controller;
use crate::engine::workloads::pods::Health;
use crate::engine::{Cluster, Name, Refusal};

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
}

impl Change<'_> {
    pub(in crate::engine) fn edit_budgets(
        &mut self,
        verb: EditVerb,
        pattern: &Name,
        options: &BudgetOptions,
    ) -> Result<(), Refusal> {
        let (budgets, glob) = (&self.cluster.catalog.budgets, WildMatch::new(pattern));
        let names: Vec<_> = match (verb, budgets.contains_key(pattern)) {
            (EditVerb::Add, true) => {
                return Err(Refusal::Exists { kind: Kind::Budget, name: pattern.clone() });
            }
            (EditVerb::Add, false) | (_, true) => vec![pattern.clone()],
            (_, false) => budgets.keys().filter(|name| glob.matches(name)).cloned().collect(),
        };
        if names.is_empty() {
            return Err(Refusal::not_found(Kind::Budget, pattern));
        }
        for name in names {
            let budgets = &mut Arc::make_mut(&mut self.cluster.catalog).budgets;
            let mut old = budgets.remove(&name).unwrap_or_default();
            // A budget has one of the two, so stating either takes the other away.
            if options.min_available.or(options.max_unavailable).flatten().is_some() {
                (old.min_available, old.max_unavailable) = (None, None);
            }
            if verb != EditVerb::Remove {
                budgets.insert(name.clone(), old.with(options));
            }
            let event = match verb {
                EditVerb::Add => EventKind::ObjectAdded,
                EditVerb::Set => EventKind::ObjectChanged,
                EditVerb::Remove => EventKind::ObjectRemoved,
            };
            self.tell(event, &name, None);
        }
        Ok(())
    }
}
