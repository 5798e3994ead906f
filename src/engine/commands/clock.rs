//! The simulated clock. It jumps from event to event, so one long step equals many short ones.

use crate::engine::change::Change;
use crate::engine::change::tasks::StopReason;
use crate::engine::model::cancel::CancelToken;
use crate::engine::model::cluster::Cluster;
use crate::engine::model::command::DomainVerb;
use crate::engine::model::domain::DomainState;
use crate::engine::model::event::EventKind;
use crate::engine::model::limits;
use crate::engine::model::limits::Limit;
use crate::engine::model::refusal::Refusal;
use crate::engine::model::units::{Seconds, Time};

impl Cluster {
    /// When something will next happen by itself.
    pub fn next_event(&self) -> Option<Time> {
        let plans =
            self.groups.values().flat_map(|group| [group.grace_ends, group.division.next_window]);
        let timers =
            [self.task_ends.get_min().map(|end| end.0), self.timers.get_min().map(|timer| timer.0)];
        let queued =
            [self.queue.arrivals.get_min().map(|arrival| arrival.0), self.next_reservation()];
        plans.chain(timers).chain(queued).flatten().min()
    }

    /// As it would be if the pending jobs were released, and each task that has no duration ended
    /// when it is expected to.
    pub fn as_expected(&self, cancel: &CancelToken) -> Self {
        let mut change = Change::new(self.clone(), cancel);
        for (id, job) in self.jobs.iter() {
            if let (None, Some(estimate)) = (job.spec.duration, job.spec.estimate) {
                change.cluster.jobs.edit(id).spec.duration = Some(estimate);
                change.cluster.task_ends.extend(
                    self.tasks_of_job(id).map(|task| (self.tasks[&task].started + estimate, task)),
                );
            }
        }
        for &id in self
            .queue
            .pending
            .iter()
            .filter(|&&id| self.jobs[id].spec.arrives.is_none_or(|it| it.now <= self.now()))
        {
            change.edit_job(id, self.jobs[id].spec.count, false);
        }
        change.run_due();
        change.settle();
        change.cluster
    }
}

impl Change<'_> {
    pub(in crate::engine) fn advance(&mut self, seconds: Seconds) -> Result<(), Refusal> {
        let start = self.cluster.now();
        let end = start
            .checked_add(seconds)
            .filter(|&end| end <= limits::LAST_TIME)
            .ok_or(Limit::Clock)?;
        while let Some(at) = self.cluster.next_event().filter(|&at| at <= end) {
            if self.cancel.is_cancelled() {
                return Err(Refusal::Cancelled);
            }
            if self.advance_cost > limits::ADVANCE_WORK {
                return Err(Limit::AdvanceWork.into());
            }
            self.advance_cost += 1;
            self.cancel.report_progress(at - start, seconds);
            self.set_time(at);
            self.run_due();
            self.settle();
        }
        self.set_time(end);
        Ok(())
    }

    fn set_time(&mut self, now: Time) {
        std::sync::Arc::make_mut(&mut self.cluster.settings).clock.now = now;
    }

    /// At one instant: tasks end, jobs and traffic arrive, domains idle.
    pub(in crate::engine) fn run_due(&mut self) {
        let now = self.cluster.now();
        while let Some(&(_, task)) = self.cluster.task_ends.get_min().filter(|end| end.0 <= now) {
            self.stop_task(task, StopReason::Ended);
        }
        while let Some(&(_, id)) =
            self.cluster.queue.arrivals.get_min().filter(|arrival| arrival.0 <= now)
        {
            self.record_event(EventKind::JobReleased, &self.cluster.jobs[id].name.clone(), None);
            self.edit_job(id, self.cluster.jobs[id].spec.count, false);
        }
        self.unsettled.queue |= self
            .cluster
            .catalog
            .reservations
            .values()
            .any(|it| [it.from.now, it.to.now].contains(&now));
        let mut due: Vec<_> = self
            .cluster
            .timers
            .iter()
            .take_while(|timer| timer.0 <= now)
            .map(|timer| timer.1)
            .collect();
        due.sort_by_key(|&id| (self.cluster.domains[id].spec.state == DomainState::Active, id));
        for id in due {
            let domain = &self.cluster.domains[id];
            let verb = if domain.spec.state == DomainState::Active {
                DomainVerb::Idle
            } else {
                DomainVerb::Wake
            };
            let name = domain.name.clone();
            if self.act_on_domain(verb, id).is_err() {
                self.record_event(EventKind::WakeRefused, &name, None);
                self.edit_domain(id, |_| {});
            }
        }
        for (name, group) in &self.cluster.groups {
            if group.division.next_window.is_some_and(|at| at <= now) {
                self.advance_cost += group.division.rows.len() as u64;
                self.unsettled.divisions.insert(name.clone());
            }
            if group.grace_ends.is_some_and(|at| at <= now) {
                self.unsettled.uses.entry(name.clone()).or_default();
            }
        }
    }
}
