//! The bill of each job: how long its tasks have run, and what that has cost.
//!
//! A task's charge is *booked*, or stored, only when the task stops. Running tasks are added when
//! the bills are read, so advancing the clock costs nothing here.

use std::collections::BTreeMap;

use crate::engine::model::job::cost::cost;
use crate::engine::model::job::{Job, Task};
use crate::engine::model::node::Node;
use crate::engine::model::settings::DrfRounding;
use crate::engine::model::table::JobId;
use crate::engine::model::units::{Decimal, Seconds, narrow};
use crate::engine::{Cluster, Name};

/// The seconds in an hour.
const HOUR: i128 = 3600;

/// Identifies a bill. A job that is submitted again with the same four values adds to the same
/// bill.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Account {
    pub job: Name,
    pub user: Option<Name>,
    pub consumer: Option<Name>,
    pub group: Name,
}

/// An amount of running time, and its cost. The figures are signed, because a change of price books
/// a correction that keeps the past at the old price.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Charge {
    /// The running time of all the tasks together.
    pub task_seconds: i128,
    /// The part of `task_seconds` that was spent on nodes with no price.
    pub unpriced_seconds: i128,
    /// The sum of seconds × hourly cost, in the units of a [`Decimal`].
    pub price_seconds: i128,
}

/// The total charge of one account up to now.
#[derive(Clone, Debug, PartialEq)]
pub struct Bill {
    pub account: Account,
    pub charge: Charge,
    /// Whether the job has left the cluster.
    pub is_finished: bool,
}

impl Account {
    pub(in crate::engine) fn of(job: &Job) -> Self {
        let spec = &job.spec;
        Self {
            job: job.name.clone(),
            user: spec.user.clone(),
            consumer: spec.consumer.clone(),
            group: spec.group.clone(),
        }
    }
}

impl Charge {
    /// The charge for one task that runs for `seconds`. The cost is `None` on a node with no price.
    pub(in crate::engine) fn of(seconds: Seconds, hourly_cost: Option<Decimal>) -> Self {
        let task_seconds = i128::from(seconds);
        let unpriced_seconds = if hourly_cost.is_none() { task_seconds } else { 0 };
        Self {
            task_seconds,
            unpriced_seconds,
            price_seconds: task_seconds * i128::from(hourly_cost.unwrap_or_default().0),
        }
    }

    /// Applies `operation` to each pair of figures.
    fn combine(self, other: Self, operation: fn(i128, i128) -> i128) -> Self {
        Self {
            task_seconds: operation(self.task_seconds, other.task_seconds),
            unpriced_seconds: operation(self.unpriced_seconds, other.unpriced_seconds),
            price_seconds: operation(self.price_seconds, other.price_seconds),
        }
    }

    pub fn plus(self, other: Self) -> Self {
        self.combine(other, i128::saturating_add)
    }

    pub(in crate::engine) fn minus(self, other: Self) -> Self {
        self.combine(other, i128::saturating_sub)
    }

    pub fn task_hours(self) -> f64 {
        self.task_seconds as f64 / HOUR as f64
    }

    pub fn unpriced_hours(self) -> f64 {
        self.unpriced_seconds as f64 / HOUR as f64
    }

    /// The total cost. It is `None` if all of the time was spent on nodes with no price.
    pub fn cost(self) -> Option<Decimal> {
        let is_known = self.task_seconds == 0 || self.unpriced_seconds < self.task_seconds;
        is_known.then(|| Decimal(narrow((self.price_seconds / HOUR).max(0) as u128)))
    }
}

impl Cluster {
    /// The charge for a task from its start until now, as if it had run on `node` under `rounding`.
    pub(in crate::engine) fn charge(
        &self,
        task: &Task,
        node: &Node,
        rounding: DrfRounding,
    ) -> Charge {
        Charge::of(self.now() - task.started, cost(&self.jobs[task.job].spec, node, rounding))
    }

    /// The charge for a running task from its start until now.
    pub(in crate::engine) fn charge_so_far(&self, task: &Task) -> Charge {
        self.charge(task, &self.nodes[task.node], self.settings.drf_rounding)
    }

    /// The charge for all the running tasks of a job.
    pub(in crate::engine) fn running_charge(&self, job: JobId) -> Charge {
        self.tasks_of_job(job)
            .map(|task| self.charge_so_far(&self.tasks[&task]))
            .fold(Charge::default(), Charge::plus)
    }

    /// The job in the cluster that is billed to this account, if there is one.
    pub(in crate::engine) fn job_of(&self, account: &Account) -> Option<JobId> {
        self.jobs.id(&account.job).filter(|&id| Account::of(&self.jobs[id]) == *account)
    }

    /// The bills that have a booked charge, by name. These cannot be worked out from the running
    /// tasks alone.
    pub fn booked_bills(&self) -> impl Iterator<Item = Bill> {
        self.booked_charges.iter().map(|(account, &booked)| {
            let job = self.job_of(account);
            let charge = job.map_or(booked, |job| booked.plus(self.running_charge(job)));
            Bill { account: account.clone(), charge, is_finished: job.is_none() }
        })
    }

    /// Every bill up to now. The jobs in the cluster come first, in file order, and then the
    /// finished jobs by name.
    pub fn bills(&self) -> Vec<Bill> {
        let mut booked: BTreeMap<_, _> =
            self.booked_bills().map(|bill| (bill.account.clone(), bill)).collect();
        let bill = |(id, job)| {
            let account = Account::of(job);
            booked.remove(&account).unwrap_or_else(|| Bill {
                account,
                charge: self.running_charge(id),
                is_finished: false,
            })
        };
        let present: Vec<_> = self.jobs.iter().map(bill).collect();
        present.into_iter().chain(booked.into_values()).collect()
    }
}
