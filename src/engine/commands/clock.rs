//! The simulated clock. It jumps from one event to the next, so one long step gives the same result
//! as many short ones.

use std::sync::Arc;

use crate::engine::change::Change;
use crate::engine::change::tasks::StopReason;
use crate::engine::model::command::DomainVerb;
use crate::engine::model::event::EventKind;
use crate::engine::model::limits;
use crate::engine::model::limits::Limit;
use crate::engine::model::units::{Seconds, Time};
use crate::engine::{CancelToken, Cluster, Refusal};
use crate::sort::StableSort;

impl Cluster {
    /// The next time at which something happens without a command.
    pub fn next_event(&self) -> Option<Time> {
        let task_end = self.task_ends.get_min().map(|&(at, _)| at);
        let domain_timer = self.timers.get_min().map(|&(at, _)| at);
        let job_arrival = self.queue.arrivals.get_min().map(|&(at, _)| at);
        let of_shares = self
            .groups
            .values()
            .flat_map(|group| [group.grace_ends, group.pool_allocation.next_window]);
        let exemption_end = self.exemption_ends().into_iter().filter(|&at| at > self.now()).min();
        of_shares
            .chain([task_end, domain_timer, job_arrival, self.next_reservation(), exemption_end])
            .flatten()
            .min()
    }

    /// A copy for forecasts, in which Slurm's pending jobs are released, and each task that has
    /// only an estimate ends at that estimate.
    pub fn for_forecast(&self, cancel: &CancelToken) -> Self {
        let mut change = Change::new(self.clone(), cancel);
        for (id, job) in self.jobs.iter() {
            if job.spec.duration.is_none()
                && let Some(estimate) = job.spec.estimate
            {
                change.cluster.jobs.edit(id).spec.duration = Some(estimate);
                for task in self.tasks_of_job(id) {
                    change.cluster.task_ends.insert((self.tasks[&task].started + estimate, task));
                }
            }
        }
        for &id in &self.queue.pending {
            let spec = &self.jobs[id].spec;
            if spec.arrives.is_none_or(|arrival| arrival.now <= self.now()) {
                change.set_count_and_hold(id, spec.count, false);
            }
        }
        change.run_due();
        change.settle();
        change.cluster
    }
}

impl Change<'_> {
    /// Runs `advance`: moves the clock forward, and settles the cluster at each event on the way.
    pub fn advance(&mut self, seconds: Seconds) -> Result<(), Refusal> {
        let start = self.cluster.now();
        let end = start
            .checked_add(seconds)
            .filter(|&end| end <= limits::LAST_TIME)
            .ok_or(Limit::Clock)?;
        while let Some(at) = self.cluster.next_event()
            && at <= end
        {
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
        let clock = self.cluster.clock_at(now);
        Arc::make_mut(&mut self.cluster.settings).clock = clock;
    }

    /// Does all that is due at the present instant: first tasks end, then jobs arrive, and then
    /// domains wake or idle. The caller must settle the cluster afterwards.
    pub fn run_due(&mut self) {
        let now = self.cluster.now();
        while let Some(&(at, task)) = self.cluster.task_ends.get_min()
            && at <= now
        {
            self.charge_budgets(self.cluster.tasks[&task].job);
            self.stop_task(task, StopReason::Ended);
        }
        while let Some(&(at, id)) = self.cluster.queue.arrivals.get_min()
            && at <= now
        {
            self.record_event(EventKind::JobReleased, &self.cluster.jobs[id].name.clone(), None);
            self.set_count_and_hold(id, self.cluster.jobs[id].spec.count, false);
        }
        let mut reservations = self.cluster.catalog.reservations.values();
        if reservations.any(|reservation| reservation.from.now == now || reservation.to.now == now)
        {
            self.unsettled.queue = true;
        }
        self.unsettled.queue |= self.cluster.exemption_ends().contains(&now);
        self.run_domain_timers(now);
        for (name, group) in &self.cluster.groups {
            if group.pool_allocation.next_window.is_some_and(|at| at <= now) {
                self.advance_cost += group.pool_allocation.rows.len() as u64;
                self.unsettled.groups_to_divide.insert(name.clone());
            }
            if group.grace_ends.is_some_and(|at| at <= now) {
                self.unsettled.consumers.entry(name.clone()).or_default();
            }
        }
    }

    /// Wakes the idle domains whose traffic has arrived, and then idles the active ones that have
    /// timed out.
    fn run_domain_timers(&mut self, now: Time) {
        let due = self.cluster.timers.iter().take_while(|&&(at, _)| at <= now);
        let mut ids: Vec<_> = due.map(|&(_, id)| id).collect();
        ids.stable_sort_by_key(|&id| (self.cluster.domains[id].is_active(), id));
        for id in ids {
            let domain = &self.cluster.domains[id];
            let verb = if domain.is_active() { DomainVerb::Idle } else { DomainVerb::Wake };
            let name = domain.name.clone();
            if self.act_on_domain(verb, id).is_err() {
                self.record_event(EventKind::WakeRefused, &name, None);
                // An empty edit moves the timer on to the next arrival of traffic.
                self.edit_domain(id, |_| {});
            }
        }
    }
}
