//! `show tasks`: which task or pod runs on which node, and until when.

use serde_json::{Value, json};

use crate::engine::Cluster;
use crate::engine::caveats::Unsure;
use crate::engine::jobs::{Job, TaskId};
use crate::engine::limits::LAST_TIME;
use crate::engine::node::Node;
use crate::engine::settings::Keyword;
use crate::engine::table::JobId;
use crate::engine::units::Clock;
use crate::engine::workloads::Stage;
use crate::engine::workloads::pods::{Health, Pod};
use crate::language::quantity::write_clock;
use crate::language::text::thousands;
use crate::report::columns::{Columns, Rows};
use crate::report::figures::{date_and_time, money, task_size};
use crate::report::page::{Page, left, right};
use crate::report::presentation::TaskColumns;
use crate::report::values;
use crate::report::view::{MOST_TEXT_ROWS, View};

/// One row of the listing.
pub struct RunningTask<'a> {
    pub pod: Option<&'a Pod>,
    pub job: &'a Job,
    pub node: &'a Node,
    pub start: Clock,
    pub end: Option<Clock>,
    /// The task's number among the running tasks of its job, oldest first. It is 0 for a task that
    /// was looked up alone.
    number: u64,
}

impl<'a> RunningTask<'a> {
    pub fn of(cluster: &'a Cluster, id: TaskId) -> Self {
        let task = &cluster.tasks[&id];
        let job = &cluster.jobs[task.job];
        let clock = cluster.settings.clock;
        Self {
            pod: cluster.pod(id),
            job,
            node: &cluster.nodes[task.node],
            start: clock.at(task.started),
            end: job
                .spec
                .duration
                .map(|duration| clock.at((task.started + duration).min(LAST_TIME))),
            number: 0,
        }
    }

    /// Empty for a pod that is ready.
    fn pod_state(&self) -> &'static str {
        let health = self.pod.map(|pod| pod.health).unwrap_or_default();
        match (self.job.spec.stage(), health) {
            (Stage::Terminating, _) => "Terminating",
            (Stage::Nominated, _) => "nominated",
            (_, Health::Unready) => "not ready",
            (_, Health::Starting) => "starting",
            (Stage::Current | Stage::Older | Stage::Altered, Health::Ready) => "",
        }
    }
}

fn rows(cluster: &Cluster) -> Rows<'_> {
    let tasks_of_job = move |job: JobId| {
        let numbered = (1..).zip(cluster.tasks_of_job(job));
        numbered.map(move |(number, id)| RunningTask { number, ..RunningTask::of(cluster, id) })
    };
    columns(cluster).rows(cluster.jobs.ids().flat_map(tasks_of_job))
}

pub fn columns(cluster: &Cluster) -> Columns<'_, RunningTask<'_>> {
    let sets = &cluster.presentation().columns;
    let for_tasks = sets.tasks == TaskColumns::Tasks;
    let for_pods = sets.tasks == TaskColumns::Pods;
    let hourly_cost = |task: &RunningTask<'_>| task.job.spec.cost(task.node, &cluster.settings);
    let mut columns = Columns::<RunningTask<'_>>::new();
    columns.add("name", |task| json!(format!("{}#{}", task.job.name, task.number)));
    columns.add("job", |task| json!(task.job.name)).show(2, left(sets.headings.job));
    columns.add("user", |task| json!(task.job.spec.user)).show(3, left("user")).only_if(for_tasks);
    columns
        .add("type", |task| json!(task.job.spec.job_type.word()))
        .show(4, left("type"))
        .only_if(for_tasks);
    columns.add("consumer", |task| json!(task.job.spec.consumer));
    columns.add("node", |task| json!(task.node.name)).show(5, left("node"));
    columns
        .add("slots", |task| json!(task.job.spec.task_slots()))
        .show_as(6, right("slots"), |task| thousands(task.job.spec.task_slots()))
        .only_if(for_tasks);
    columns
        .add("start", |task| json!(write_clock(task.start)))
        .show_as(7, left("start"), |task| date_and_time(task.start))
        .only_if(for_tasks);
    columns
        .add("end", |task| json!(task.end.map(write_clock)))
        .show_as(8, left("end"), |task| task.end.map(date_and_time).unwrap_or_default())
        .only_if(for_tasks);
    columns
        .add("price", move |task| json!(hourly_cost(task).map(values::decimal)))
        .show_as(9, right("cost an hour"), move |task| {
            hourly_cost(task).map(money).unwrap_or_default()
        })
        .only_if(for_tasks);
    columns
        .add("pod", |task| json!(task.pod.map(|pod| &pod.name)))
        .show_as(1, left("pod"), |task| task.pod.map_or("(new)", |pod| &pod.name).into())
        .only_if(for_pods);
    columns
        .add_text(10, left("asks for"), |task| task_size(task.job.spec.request()))
        .only_if(for_pods);
    columns.add_text(11, left("state"), |task| task.pod_state().into()).only_if(for_pods);
    columns
}

pub struct TasksView<'a> {
    pub cluster: &'a Cluster,
}

impl<'a> View<'a> for TasksView<'a> {
    fn page(&self) -> Page {
        let table = rows(self.cluster).table_of_first(MOST_TEXT_ROWS);
        let mut page = Page::of_table(table, "No task is running.");
        page.and_more(self.cluster.tasks.len().saturating_sub(MOST_TEXT_ROWS));
        page
    }

    fn rows(&self) -> Option<Rows<'a>> {
        Some(rows(self.cluster))
    }

    fn json(&self) -> Value {
        json!({})
    }

    fn unsure(&self) -> Unsure {
        Unsure::default()
    }
}
