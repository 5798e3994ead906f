//! `show tasks`: which task or pod runs on which node, and until when.

use serde_json::{Value, json};

use crate::engine::Cluster;
use crate::engine::model::caveats::Unsure;
use crate::engine::model::job::{Job, TaskId};
use crate::engine::model::kubernetes::Stage;
use crate::engine::model::kubernetes::pods::{Pod, PodHealth};
use crate::engine::model::limits::LAST_TIME;
use crate::engine::model::node::Node;
use crate::engine::model::spec::Keyword;
use crate::engine::model::table::{Id, JobId, NodeId};
use crate::engine::model::units::{Clock, DAY};
use crate::language::quantity::write_clock;
use crate::language::text::thousands;
use crate::report::columns::{Columns, Rows};
use crate::report::figures::{date_and_time, money, task_size, time_of_day};
use crate::report::page::{Page, left, right};
use crate::report::pane_columns::{PaneColour, pane_position};
use crate::report::presentation::TaskColumns;
use crate::report::sort_key::SortKey;
use crate::report::values;
use crate::report::view::{MAX_TEXT_ROWS, View};

/// One row of the listing.
pub struct RunningTask<'a> {
    pub pod: Option<&'a Pod>,
    pub job: &'a Job,
    pub node: &'a Node,
    node_id: NodeId,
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
        Self {
            pod: cluster.pod(id),
            job,
            node: &cluster.nodes[task.node],
            node_id: task.node,
            start: cluster.clock_at(task.started),
            end: job
                .spec
                .duration
                .map(|duration| cluster.clock_at((task.started + duration).min(LAST_TIME))),
            number: 0,
        }
    }

    /// Empty for a pod that is ready.
    fn pod_state(&self) -> &'static str {
        let health = self.pod.map(|pod| pod.health).unwrap_or_default();
        match (self.job.spec.stage(), health) {
            (Stage::Terminating, _) => "Terminating",
            (Stage::Nominated, _) => "nominated",
            (_, PodHealth::Unready) => "not ready",
            (_, PodHealth::Starting) => "starting",
            (Stage::Current | Stage::Older | Stage::Altered, PodHealth::Ready) => "",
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
    // A pod has a name of its own, so its workload matters less.
    let job_layout =
        if for_pods { pane_position(2).drop_priority(1).muted() } else { pane_position(2) };
    let mut columns = Columns::<RunningTask<'_>>::new();
    columns.add("name", |task| json!(format!("{}#{}", task.job.name, task.number)));
    columns
        .add("job", |task| json!(task.job.name))
        .shown_at(2, left(sets.headings.job))
        .in_pane(job_layout)
        .searched_by(|task| Some(&*task.job.name));
    columns
        .add("user", |task| json!(task.job.spec.user))
        .shown_at(3, left("user"))
        .shown_if(for_tasks)
        .in_pane(pane_position(3).drop_priority(1).placeholder("-"))
        .sort_option_at(2, "user", |task| SortKey::Text(task.job.spec.user.clone()))
        .searched_by(|task| task.job.spec.user.as_deref());
    columns
        .add("type", |task| json!(task.job.spec.job_type.word()))
        .shown_at(4, left("type"))
        .shown_if(for_tasks)
        .in_pane(pane_position(4).drop_priority(2).muted())
        .searched_by(|task| Some(task.job.spec.job_type.word()));
    columns
        .add("consumer", |task| json!(task.job.spec.consumer))
        .searched_by(|task| task.job.spec.consumer.as_deref());
    columns
        .add("node", |task| json!(task.node.name))
        .shown_at(5, left(cluster.terms().node))
        .in_pane(pane_position(5).colour(PaneColour::Task))
        .sort_option_at(1, cluster.terms().node, |task| {
            SortKey::ascending(task.node_id.position() as u64)
        })
        .searched_by(|task| Some(&*task.node.name));
    columns
        .add("slots", |task| json!(task.job.spec.task_slots()))
        .shown_at(6, right("slots"))
        .with_text(|task| thousands(task.job.spec.task_slots()))
        .shown_if(for_tasks)
        .in_pane(pane_position(6).drop_priority(3));
    columns
        .add("start", |task| json!(write_clock(task.start)))
        .shown_at(7, left("start"))
        .with_text(|task| date_and_time(task.start))
        .shown_if(for_tasks)
        .in_pane_as(pane_position(7).drop_priority(1), |task| short_time(cluster, task.start));
    columns
        .add("end", |task| json!(task.end.map(write_clock)))
        .shown_at(8, left("end"))
        .with_text(|task| task.end.map(date_and_time).unwrap_or_default())
        .shown_if(for_tasks)
        .in_pane_as(pane_position(8).placeholder("-"), |task| {
            task.end.map(|end| short_time(cluster, end)).unwrap_or_default()
        })
        .sort_option_at(3, "end", |task| {
            SortKey::ascending(task.end.map_or(u64::MAX, |end| end.now))
        });
    columns
        .add("price", move |task| json!(hourly_cost(task).map(values::decimal)))
        .shown_at(9, right("cost an hour"))
        .with_text(move |task| hourly_cost(task).map(money).unwrap_or_default())
        .shown_if(for_tasks);
    columns
        .add("pod", |task| json!(task.pod.map(|pod| &pod.name)))
        .shown_at(1, left("pod"))
        .with_text(|task| task.pod.map_or("(new)", |pod| &pod.name).into())
        .shown_if(for_pods)
        .in_pane(pane_position(1))
        .searched_by(|task| task.pod.map(|pod| &*pod.name));
    columns
        .add_text_at(10, left("asks for"), |task| task_size(task.job.spec.request()))
        .shown_if(for_pods)
        .in_pane(pane_position(9).drop_priority(3));
    columns
        .add_text_at(11, left("state"), |task| task.pod_state().into())
        .shown_if(for_pods)
        .in_pane(pane_position(10).drop_priority(2).colour(PaneColour::Warning));
    columns
}

pub struct TasksView<'a> {
    pub cluster: &'a Cluster,
}

impl<'a> View<'a> for TasksView<'a> {
    fn page(&self) -> Page {
        let table = rows(self.cluster).table_of_first(MAX_TEXT_ROWS);
        let mut page = Page::of_table(table, "No task is running.");
        page.and_more(self.cluster.tasks.len().saturating_sub(MAX_TEXT_ROWS));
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

/// The time of day, with the date if that is not today.
fn short_time(cluster: &Cluster, time: Clock) -> String {
    let is_today = time.local() / DAY == cluster.settings.clock.local() / DAY;
    if is_today { time_of_day(time) } else { date_and_time(time) }
}
