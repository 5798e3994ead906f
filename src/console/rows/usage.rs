//! The rows of the panes that say who uses the slots: tasks, bills and capabilities.

use std::cmp::Reverse;
use std::sync::Arc;

use super::Row;
use super::sifting::{Filter, natural};
use crate::engine::jobs::bills::{Bill, Charge};
use crate::engine::settings::Keyword;
use crate::engine::table::JobId;
use crate::engine::{Cluster, Name};
use crate::plan::capabilities::Capability;
use crate::report::bills::Totals;
use crate::report::capabilities::shape;

/// A job's bill, or a total.
#[derive(Debug, PartialEq)]
pub struct BillRow {
    /// `job` or `finished`; for a total, `user`, `consumer` or nothing.
    pub kind: &'static str,
    pub name: Name,
    pub charge: Charge,
    pub is_total: bool,
    /// While it is there.
    pub job: Option<JobId>,
}

pub fn tasks(cluster: &Cluster, filter: &Filter, order: &str) -> Vec<Row> {
    let mut tasks: Vec<_> = cluster.tasks.iter().collect();
    tasks.retain(|(_, task)| {
        filter.is_empty() || {
            let job = &cluster.jobs[task.job];
            let words = [&*job.name, &cluster.nodes[task.node].name, job.spec.kind.word()];
            filter.passes(words.into_iter().chain(job.spec.user.as_deref()).chain(job.spec.consumer.as_deref()))
        }
    });
    match order {
        "node" => tasks.sort_by_key(|(_, task)| task.node),
        "user" => tasks.sort_by_cached_key(|(_, task)| &cluster.jobs[task.job].spec.user),
        "end" => tasks.sort_by_cached_key(|(_, task)| {
            cluster.jobs[task.job].spec.duration.map_or(u64::MAX, |span| task.started + span)
        }),
        _ => tasks.sort_by_key(|(_, task)| task.job),
    }
    tasks.into_iter().map(|(&id, task)| Row::Task(task.job, id)).collect()
}

/// The sum of all, then the jobs, then the totals.
pub fn bills(cluster: &Cluster, filter: &Filter, order: &str) -> Vec<Row> {
    let mut bills = cluster.bills();
    bills.retain(|Bill { account, .. }| {
        filter.passes([&*account.job].into_iter().chain(account.user.as_deref()).chain(account.consumer.as_deref()))
    });
    match order {
        "name" => bills.sort_by(|a, b| natural(&a.account.job, &b.account.job)),
        "cost" => bills.sort_by_key(|bill| Reverse((bill.charge.price_seconds, bill.charge.task_seconds))),
        _ => {}
    }
    let totals = Totals::of(&bills);
    let total =
        |(kind, name, charge): (_, String, _)| BillRow { kind, name: name.into(), charge, is_total: true, job: None };
    let all = (!bills.is_empty()).then(|| total(("", "in all".into(), totals.all)));
    let jobs = bills.into_iter().map(|Bill { account, charge, is_finished }| BillRow {
        kind: if is_finished { "finished" } else { "job" },
        job: cluster.jobs.id(&account.job).filter(|_| !is_finished),
        name: account.job,
        charge,
        is_total: false,
    });
    all.into_iter()
        .chain(jobs)
        .chain(totals.lines().into_iter().map(total))
        .map(|row| Row::Bill(Arc::new(row)))
        .collect()
}

pub fn capabilities(all: &[Capability], cluster: &Cluster, filter: &Filter) -> Vec<Row> {
    let passing = all.iter().enumerate().filter(|(_, row)| {
        let leaf = &cluster.consumers[row.leaf];
        filter.passes([&*leaf.name, &leaf.spec.group, shape(row)].into_iter())
    });
    passing.map(|(at, row)| Row::Capability(row.leaf, at)).collect()
}
