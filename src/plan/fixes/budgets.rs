//! The fixes for a drain that disruption budgets stop: scale the work up, or loosen its budget.

use crate::engine::model::ask::WorkId;
use crate::engine::model::budgets::{BudgetOptions, EvictionBlock};
use crate::engine::model::command::{EditVerb, JobEdit};
use crate::engine::model::domain::DomainOptions;
use crate::engine::model::job::spec::JobOptions;
use crate::engine::model::kubernetes::pods::PodHealth;
use crate::engine::model::work::{CountOrPercent, WorkOptions};
use crate::engine::{Cluster, Command, Name, Refusal};
use crate::plan::fixes::search::{Candidate, FixSearch};
use crate::plan::fixes::{MAX_STEPS, Remedy};

/// The most replicas or tasks that are added to work whose budget is one of its own keys.
const MAX_ADDED: u64 = 100;

/// The `budget set` that lowers a Kubernetes disruption budget just enough for one pod to go.
fn loosen_catalog_budget(cluster: &Cluster, name: Name) -> Command {
    let budget = &cluster.catalog.budgets[&name];
    let allowance = cluster.allowance(budget);
    let remaining = allowance.ready.saturating_sub(1);
    let mut options = BudgetOptions::default();
    if budget.max_unavailable.is_some() && allowance.must_stay_ready.is_some() {
        options.max_unavailable =
            Some(Some(CountOrPercent::Count(allowance.expected.saturating_sub(remaining))));
    } else {
        options.min_available = Some(Some(CountOrPercent::Count(remaining)));
    }
    Command::Budget { verb: EditVerb::Set, name, options }
}

/// The `configure` that lowers the work's own `min_available` or `max_unavailable` just enough for
/// one eviction. `None` if neither is in the way.
fn loosen_own_budget(cluster: &Cluster, id: WorkId) -> Option<Command> {
    let ask = cluster.ask(id);
    let (running, wanted) = cluster.running_and_wanted(id);
    let remaining = running.saturating_sub(ask.batch());
    let mut changes = WorkOptions::default();
    if ask.work.min_available.is_some_and(|min| min.of(wanted) > remaining) {
        changes.min_available = Some(Some(CountOrPercent::Count(remaining)));
    }
    if ask.work.max_unavailable.is_some_and(|max| max.of(wanted) < wanted - remaining) {
        changes.max_unavailable = Some(Some(CountOrPercent::Count(wanted - remaining)));
    }
    if changes == WorkOptions::default() {
        return None;
    }
    let name = cluster.work_name(id).clone();
    let work = Some(Box::new(changes));
    Some(match id {
        WorkId::Domain(_) => {
            Command::Configure { name, options: DomainOptions { work, ..Default::default() } }
        }
        WorkId::Job(_) => Command::Job {
            name,
            edit: JobEdit::Configure(JobOptions { work, ..Default::default() }),
            queue: None,
        },
    })
}

impl FixSearch<'_> {
    /// The candidate that has one step for each domain or job that stops the drain.
    fn unblock_each(
        &self,
        remedy: Remedy,
        step: &dyn Fn(WorkId) -> Option<Command>,
    ) -> Vec<Candidate> {
        match self.refusal {
            Refusal::CannotDrain { blocked, .. } if (1..=MAX_STEPS).contains(&blocked.len()) => {
                self.before_request(remedy, blocked.iter().map(|&id| step(id)).collect())
            }
            _ => Vec::new(),
        }
    }

    /// The smallest `rescale` after which the work's budget lets one replica or task go.
    fn scale_up_step(&self, id: WorkId) -> Option<Command> {
        let cluster = self.cluster;
        if let WorkId::Job(job) = id
            && let Some(EvictionBlock::Budget(_)) =
                cluster.find_eviction_block(id, PodHealth::Ready)
        {
            // A Kubernetes budget may count several workloads, so each size is tried.
            let workload = WorkId::Job(cluster.workload_of(job));
            let (_, wanted) = cluster.running_and_wanted(workload);
            let unblocks = |step: &Command| {
                cluster.apply(step, self.cancel).is_ok_and(|after| {
                    after.cluster.find_eviction_block(id, PodHealth::Ready).is_none()
                })
            };
            return (1..=MAX_STEPS as u64)
                .map(|more| cluster.rescale_command(workload, wanted + more))
                .find(unblocks);
        }
        let (_, wanted) = cluster.running_and_wanted(id);
        let work = cluster.ask(id).work;
        let count =
            (wanted + 1..=wanted + MAX_ADDED).find(|&count| count > work.must_keep(count))?;
        Some(cluster.rescale_command(id, count))
    }

    pub(super) fn scale_up(&self) -> Vec<Candidate> {
        self.unblock_each(Remedy::ScaleUp, &|id| self.scale_up_step(id))
    }

    pub(super) fn loosen_budgets(&self) -> Vec<Candidate> {
        let cluster = self.cluster;
        self.unblock_each(Remedy::LoosenBudget, &|id| match cluster
            .find_eviction_block(id, PodHealth::Ready)
        {
            // A pod that has no controller cannot be evicted, only deleted.
            Some(EvictionBlock::NoController) => {
                Some(cluster.job_command(cluster.work_name(id), JobEdit::Delete, None))
            }
            Some(EvictionBlock::Budget(name)) => Some(loosen_catalog_budget(cluster, name)),
            // Kubernetes never evicts a pod that is under several budgets.
            Some(EvictionBlock::SeveralBudgets(names)) => Some(Command::Budget {
                verb: EditVerb::Remove,
                name: names.last()?.clone(),
                options: BudgetOptions::default(),
            }),
            None => loosen_own_budget(cluster, id),
        })
    }
}
