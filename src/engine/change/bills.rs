//! Adds the time and cost of tasks to the bills of their jobs.

use crate::engine::change::Change;
use crate::engine::model::job::Task;
use crate::engine::model::job::bills::{Account, Charge};
use crate::engine::model::node::Node;
use crate::engine::model::settings::DrfRounding;
use crate::engine::model::table::{JobId, NodeId};

impl Change<'_> {
    /// Booking nothing still opens the account, which keeps a finished job on the list.
    pub(in crate::engine) fn book(&mut self, job: JobId, charge: Charge) {
        let booked = self.cluster.booked.entry(Account::of(&self.cluster.jobs[job])).or_default();
        *booked = booked.plus(charge);
    }

    pub(in crate::engine) fn book_stopped(&mut self, task: &Task) {
        if task.started < self.cluster.now() {
            self.book(task.job, self.cluster.charge_so_far(task));
        }
    }

    /// After a node or the rounding has changed, keeps the past of its tasks at what they cost
    /// before.
    pub(in crate::engine) fn book_repriced(
        &mut self,
        id: NodeId,
        old: &Node,
        old_rounding: DrfRounding,
    ) {
        for task in
            self.cluster.tasks_on(id).map(|task| self.cluster.tasks[&task]).collect::<Vec<_>>()
        {
            let difference = self
                .cluster
                .charge(&task, old, old_rounding)
                .minus(self.cluster.charge_so_far(&task));
            if difference != Charge::default() {
                self.book(task.job, difference);
            }
        }
    }

    /// The account of a job's running tasks, and what they have come to so far.
    pub(in crate::engine) fn running_bill(&self, job: JobId) -> (Account, Charge) {
        (Account::of(&self.cluster.jobs[job]), self.cluster.running_charge(job))
    }

    /// After a job's keys have changed, keeps the past of its tasks on the account and at the cost
    /// that it had.
    pub(in crate::engine) fn book_revised(&mut self, job: JobId, was: (Account, Charge)) {
        let is = self.running_bill(job);
        if was != is {
            for (account, charge) in [was, (is.0, Charge::default().minus(is.1))] {
                if charge != Charge::default() {
                    let booked = self.cluster.booked.entry(account).or_default();
                    *booked = booked.plus(charge);
                }
            }
        }
    }

    /// Takes a bill up to now, once the tasks that run are there.
    pub(in crate::engine) fn restore_bill(&mut self, account: Account, charge: Charge) {
        let running = self.cluster.job_of(&account).map(|job| self.cluster.running_charge(job));
        self.cluster.booked.insert(account, charge.minus(running.unwrap_or_default()));
    }
}
