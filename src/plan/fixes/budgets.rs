//! Getting a drain past the budgets that stop it.

use crate::engine::command::{EditVerb, JobEdit};
use crate::engine::domains::DomainOptions;
use crate::engine::jobs::JobOptions;
use crate::engine::place::WorkId;
use crate::engine::work::{Portion, WorkOptions};
use crate::engine::workloads::budgets::{BudgetOptions, Obstruction};
use crate::engine::workloads::pods::Health;
use crate::engine::{Command, Name, Refusal};
use crate::plan::fixes::{Attempt, MOST_STEPS, Remedy, Trial};

/// How many more replicas or tasks are worth trying.
const MOST_ADDED: u64 = 100;

impl Trial<'_> {
    /// A step for each workload that is held back.
    fn unblock(&self, remedy: Remedy, step: impl Fn(WorkId) -> Option<Command>) -> Vec<Attempt> {
        let Refusal::CannotDrain { blocked, .. } = self.refusal else { return Vec::new() };
        let is_advice = (1..=MOST_STEPS).contains(&blocked.len());
        self.before_request(
            remedy,
            blocked.iter().map(|&id| step(id)).collect::<Option<_>>().filter(|_| is_advice),
        )
    }

    pub(super) fn scale_up(&self) -> Vec<Attempt> {
        self.unblock(Remedy::ScaleUp, |id| {
            let (ask, (_, wanted)) = (self.cluster.ask(id), self.cluster.strength(id));
            if let (WorkId::Job(job), Some(Obstruction::Budget(_))) =
                (id, self.cluster.obstruction(id, Health::Ready))
            {
                let whole = WorkId::Job(self.cluster.workload_of(job));
                let step = |more| {
                    self.cluster.rescale_command(whole, self.cluster.strength(whole).1 + more)
                };
                let is_free = |step: &Command| {
                    self.cluster
                        .apply(step, self.cancel)
                        .is_ok_and(|it| it.cluster.obstruction(id, Health::Ready).is_none())
                };
                return (1..=MOST_STEPS as u64).map(step).find(is_free);
            }
            let count = (wanted + 1..=wanted + MOST_ADDED)
                .find(|&count| count > ask.work.must_keep(count))?;
            Some(self.cluster.rescale_command(id, count))
        })
    }

    fn loosened(&self, name: Name) -> Command {
        let budget = &self.cluster.catalog.budgets[&name];
        let (allowance, mut options) = (self.cluster.allowance(budget), BudgetOptions::default());
        let left = allowance.ready.saturating_sub(1);
        if budget.max_unavailable.is_some() && allowance.kept.is_some() {
            options.max_unavailable =
                Some(Some(Portion::Count(allowance.expected.saturating_sub(left))));
        } else {
            options.min_available = Some(Some(Portion::Count(left)));
        }
        Command::Budget { verb: EditVerb::Set, name, options }
    }

    /// To just where one may go. A pod with no controller can only be deleted.
    pub(super) fn loosen_budgets(&self) -> Vec<Attempt> {
        self.unblock(Remedy::LoosenBudget, |id| {
            match self.cluster.obstruction(id, Health::Ready) {
                Some(Obstruction::NoController) => {
                    return Some(self.cluster.job_command(
                        self.cluster.work_name(id),
                        JobEdit::Delete,
                        None,
                    ));
                }
                Some(Obstruction::Budget(name)) => return Some(self.loosened(name)),
                Some(Obstruction::SeveralBudgets(names)) => {
                    let name = names.last()?.clone();
                    return Some(Command::Budget {
                        verb: EditVerb::Remove,
                        name,
                        options: BudgetOptions::default(),
                    });
                }
                None => {}
            }
            let (ask, (running, wanted)) = (self.cluster.ask(id), self.cluster.strength(id));
            let left = running.saturating_sub(ask.batch());
            let least = ask.work.min_available.filter(|least| least.of(wanted) > left);
            let most = ask.work.max_unavailable.filter(|most| most.of(wanted) < wanted - left);
            let work = Some(Box::new(WorkOptions {
                min_available: least.map(|_| Some(Portion::Count(left))),
                max_unavailable: most.map(|_| Some(Portion::Count(wanted - left))),
                ..Default::default()
            }));
            let name = self.cluster.work_name(id).clone();
            least.or(most).map(|_| match id {
                WorkId::Domain(_) => Command::Configure {
                    name,
                    options: DomainOptions { work, ..Default::default() },
                },
                WorkId::Job(_) => Command::Job {
                    name,
                    edit: JobEdit::Configure(JobOptions { work, ..Default::default() }),
                    queue: None,
                },
            })
        })
    }
}
