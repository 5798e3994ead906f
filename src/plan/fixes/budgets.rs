//! Getting a drain past the budgets that stop it.

use super::{Attempt, MOST_STEPS, Remedy, Trial};
use crate::engine::command::JobEdit;
use crate::engine::domains::DomainOptions;
use crate::engine::jobs::JobOptions;
use crate::engine::place::WorkId;
use crate::engine::work::{Portion, WorkOptions};
use crate::engine::{Command, Refusal};

/// How many more replicas or tasks are worth trying.
const MOST_ADDED: u64 = 100;

impl Trial<'_> {
    /// A step for each workload that is held back.
    fn unblock(&self, remedy: Remedy, step: impl Fn(WorkId) -> Option<Command>) -> Vec<Attempt> {
        let Refusal::CannotDrain { blocked, .. } = self.refusal else { return Vec::new() };
        let is_advice = (1..=MOST_STEPS).contains(&blocked.len());
        self.before_request(remedy, blocked.iter().map(|&id| step(id)).collect::<Option<_>>().filter(|_| is_advice))
    }

    pub(super) fn scale_up(&self) -> Vec<Attempt> {
        self.unblock(Remedy::ScaleUp, |id| {
            let (ask, (_, wanted)) = (self.cluster.ask(id), self.cluster.strength(id));
            let count = (wanted + 1..=wanted + MOST_ADDED).find(|&count| count > ask.work.must_keep(count))?;
            Some(self.cluster.rescale_command(id, count))
        })
    }

    /// To just where one may go.
    pub(super) fn loosen_budgets(&self) -> Vec<Attempt> {
        self.unblock(Remedy::LoosenBudget, |id| {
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
                WorkId::Domain(_) => Command::Configure { name, options: DomainOptions { work, ..Default::default() } },
                WorkId::Job(_) => Command::Job {
                    name,
                    edit: JobEdit::Configure(JobOptions { work, ..Default::default() }),
                    queue: None,
                },
            })
        })
    }
}
