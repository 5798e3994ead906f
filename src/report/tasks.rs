//! `show tasks`: which task holds which node's slots.

use serde_json::json;

use super::data::{Rows, decimal, rows};
use super::figures::{date_and_time, money};
use super::page::{Page, Table, Tone};
use crate::engine::Cluster;
use crate::engine::jobs::{Job, Task};
use crate::engine::node::Node;
use crate::engine::settings::Keyword;
use crate::engine::table::JobId;
use crate::engine::units::{Clock, Decimal};
use crate::language::quantity::write_clock;
use crate::language::text::thousands;

const MOST_TEXT_ROWS: usize = 2000;

pub struct Running<'a> {
    pub job: &'a Job,
    pub node: &'a Node,
    pub start: Clock,
    pub end: Option<Clock>,
    /// For an hour.
    pub cost: Option<Decimal>,
}

impl<'a> Running<'a> {
    pub fn of(cluster: &'a Cluster, task: &Task) -> Self {
        let (job, node, clock) = (&cluster.jobs[task.job], &cluster.nodes[task.node], cluster.settings.clock);
        let end =
            job.spec.duration.map(|duration| clock.at((task.started + duration).min(crate::engine::limits::LAST_TIME)));
        Self { job, node, start: clock.at(task.started), end, cost: job.spec.cost(node, &cluster.settings) }
    }
}

/// Job by job and oldest first, each with its number among its job's running tasks.
fn all(cluster: &Cluster) -> impl Iterator<Item = (u64, Running<'_>)> {
    let of_job = move |job: JobId| {
        (1..).zip(cluster.tasks_of_job(job).map(move |task| Running::of(cluster, &cluster.tasks[&task])))
    };
    cluster.jobs.ids().flat_map(of_job)
}

pub fn rows(cluster: &Cluster) -> Rows<'_> {
    rows!(all(cluster), |(number, task)| { let spec = &task.job.spec; }
        "name": format!("{}#{number}", task.job.name), "job": task.job.name, "user": spec.user, "type": spec.kind.word(),
        "consumer": spec.consumer, "node": task.node.name, "slots": spec.task_slots(),
        "start": write_clock(task.start), "end": task.end.map(write_clock), "price": task.cost.map(decimal),
    )
}

pub fn page(cluster: &Cluster) -> Page {
    let mut page = Page::default();
    let mut table = Table::new(&["job", "user", "type", "node", ">slots", "start", "end", ">cost an hour"]);
    for (_, Running { job, node, start, end, cost }) in all(cluster).take(MOST_TEXT_ROWS) {
        let who =
            [&*job.name, job.spec.user.as_deref().unwrap_or(""), job.spec.kind.word(), &node.name].map(str::to_owned);
        let (end, cost) = (end.map(date_and_time).unwrap_or_default(), cost.map(money).unwrap_or_default());
        table.row(
            Tone::Plain,
            who.into_iter().chain([thousands(job.spec.task_slots()), date_and_time(start), end, cost]),
        );
    }
    page.table(table);
    match cluster.tasks.len() {
        0 => page.say(Tone::Muted, "No task is running."),
        count => page.and_more(count.saturating_sub(MOST_TEXT_ROWS)),
    }
    page
}
