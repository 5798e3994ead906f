//! Adds the time and cost of tasks to the bills of their jobs.

use crate::engine::change::Change;
use crate::engine::model::job::Task;
use crate::engine::model::job::bills::{Account, Charge};
use crate::engine::model::node::Node;
use crate::engine::model::settings::DrfRounding;
use crate::engine::model::table::{JobId, NodeId};

impl Change<'_> {
    /// Adds a charge to the job's account. A charge of zero still opens the account, which keeps a
    /// finished job on the list of bills.
    pub fn add_to_bill(&mut self, job: JobId, charge: Charge) {
        let booked =
            self.cluster.booked_charges.entry(Account::of(&self.cluster.jobs[job])).or_default();
        *booked = booked.plus(charge);
    }

    /// Bills a task that stops for the time that it has run.
    pub fn bill_stopped_task(&mut self, task: &Task) {
        if task.started < self.cluster.now() {
            self.add_to_bill(task.job, self.cluster.charge_so_far(task));
        }
    }

    /// Corrects the bills after a node's keys or the DRF rounding have changed, so that the time
    /// which its tasks have already run keeps the old cost.
    pub fn correct_bills_of_node(
        &mut self,
        id: NodeId,
        old_node: &Node,
        old_rounding: DrfRounding,
    ) {
        let tasks: Vec<_> =
            self.cluster.tasks_on(id).map(|task| self.cluster.tasks[&task]).collect();
        for task in tasks {
            let old_charge = self.cluster.charge(&task, old_node, old_rounding);
            let correction = old_charge.minus(self.cluster.charge_so_far(&task));
            if correction != Charge::default() {
                self.add_to_bill(task.job, correction);
            }
        }
    }

    /// The job's account, and the charge that its running tasks have built up so far.
    pub fn running_bill(&self, job: JobId) -> (Account, Charge) {
        (Account::of(&self.cluster.jobs[job]), self.cluster.running_charge(job))
    }

    /// Corrects the bills after a job's keys have changed, so that the time which its tasks have
    /// already run keeps the old account and cost. `old_bill` is the [`Self::running_bill`] from
    /// before the change.
    pub fn correct_bill_of_job(&mut self, job: JobId, old_bill: (Account, Charge)) {
        let new_bill = self.running_bill(job);
        if new_bill == old_bill {
            return;
        }
        // Running tasks are billed from their start under the new keys, so that charge is
        // cancelled.
        let (new_account, new_charge) = new_bill;
        let cancellation = (new_account, Charge::default().minus(new_charge));
        for (account, charge) in [old_bill, cancellation] {
            if charge != Charge::default() {
                let booked = self.cluster.booked_charges.entry(account).or_default();
                *booked = booked.plus(charge);
            }
        }
    }

    /// Restores a saved bill. The saved charge includes the running tasks, so those must have been
    /// loaded first.
    pub fn restore_bill(&mut self, account: Account, charge: Charge) {
        let running = self.cluster.job_of(&account).map(|job| self.cluster.running_charge(job));
        self.cluster.booked_charges.insert(account, charge.minus(running.unwrap_or_default()));
    }
}
