//! `show tasks`: which task holds which node's slots.

use serde_json::json;

use crate::engine::Cluster;
use crate::engine::jobs::{Job, TaskId};
use crate::engine::node::Node;
use crate::engine::settings::Keyword;
use crate::engine::table::JobId;
use crate::engine::units::{Clock, Decimal};
use crate::engine::workloads::Stage;
use crate::engine::workloads::pods::{Health, Pod};
use crate::language::quantity::write_clock;
use crate::language::text::thousands;
use crate::report::data::{Rows, decimal, rows};
use crate::report::figures::{date_and_time, money, task_size};
use crate::report::page::{Page, Table, Tone};
use crate::report::vocabulary;

const MOST_TEXT_ROWS: usize = 2000;

pub struct Running<'a> {
    pub pod: Option<&'a Pod>,
    pub job: &'a Job,
    pub node: &'a Node,
    pub start: Clock,
    pub end: Option<Clock>,
    /// For an hour.
    pub cost: Option<Decimal>,
}

impl<'a> Running<'a> {
    pub fn of(cluster: &'a Cluster, id: TaskId) -> Self {
        let (task, pod) = (&cluster.tasks[&id], cluster.pod(id));
        let (job, node, clock) =
            (&cluster.jobs[task.job], &cluster.nodes[task.node], cluster.settings.clock);
        let end = job.spec.duration.map(|duration| {
            clock.at((task.started + duration).min(crate::engine::limits::LAST_TIME))
        });
        Self {
            pod,
            job,
            node,
            start: clock.at(task.started),
            end,
            cost: job.spec.cost(node, &cluster.settings),
        }
    }
}

/// Job by job and oldest first, each with its number among its job's running tasks.
fn all(cluster: &Cluster) -> impl Iterator<Item = (u64, Running<'_>)> {
    let of_job = move |job: JobId| {
        (1..).zip(cluster.tasks_of_job(job).map(move |task| Running::of(cluster, task)))
    };
    cluster.jobs.ids().flat_map(of_job)
}

pub fn rows(cluster: &Cluster) -> Rows<'_> {
    rows!(all(cluster), |(number, task)| { let spec = &task.job.spec; }
        "name": format!("{}#{number}", task.job.name), "job": task.job.name, "user": spec.user, "type": spec.job_type.word(),
        "consumer": spec.consumer, "node": task.node.name, "slots": spec.task_slots(),
        "start": write_clock(task.start), "end": task.end.map(write_clock), "price": task.cost.map(decimal),
        "pod": task.pod.map(|pod| &pod.name),
    )
}

impl Running<'_> {
    /// The pod's name, workload, node, size and state.
    pub fn pod_cells(&self) -> [String; 5] {
        let state =
            match (self.job.spec.stage(), self.pod.map(|pod| pod.health).unwrap_or_default()) {
                (Stage::Terminating, _) => "Terminating",
                (Stage::Nominated, _) => "nominated",
                (_, Health::Unready) => "not ready",
                (_, Health::Starting) => "starting",
                (Stage::Current | Stage::Older | Stage::Altered, Health::Ready) => "",
            };
        let name = self.pod.map_or("(new)", |pod| &pod.name);
        [
            name.into(),
            self.job.name.to_string(),
            self.node.name.to_string(),
            task_size(self.job.spec.request()),
            state.into(),
        ]
    }
}

pub const POD_TITLES: [&str; 5] = ["pod", "workload", "node", "asks for", "state"];

fn pods(cluster: &Cluster) -> Table {
    let mut table = Table::new(&POD_TITLES);
    all(cluster)
        .take(MOST_TEXT_ROWS)
        .for_each(|(_, task)| table.row(Tone::Plain, task.pod_cells()));
    table
}

fn tasks(cluster: &Cluster) -> Table {
    let mut table =
        Table::new(&["job", "user", "type", "node", ">slots", "start", "end", ">cost an hour"]);
    for (_, Running { job, node, start, end, cost, .. }) in all(cluster).take(MOST_TEXT_ROWS) {
        let who = [
            &*job.name,
            job.spec.user.as_deref().unwrap_or(""),
            job.spec.job_type.word(),
            &node.name,
        ]
        .map(str::to_owned);
        let (end, cost) =
            (end.map(date_and_time).unwrap_or_default(), cost.map(money).unwrap_or_default());
        table.row(
            Tone::Plain,
            who.into_iter().chain([
                thousands(job.spec.task_slots()),
                date_and_time(start),
                end,
                cost,
            ]),
        );
    }
    table
}

pub fn page(cluster: &Cluster) -> Page {
    let mut page = Page::default();
    page.table(if vocabulary::is_kubernetes(cluster) { pods(cluster) } else { tasks(cluster) });
    match cluster.tasks.len() {
        0 => page.say(Tone::Muted, "No task is running."),
        count => page.and_more(count.saturating_sub(MOST_TEXT_ROWS)),
    }
    page
}
