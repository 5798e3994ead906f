//! The Tasks pane: every running task or pod, and its node. Its columns, filter and sort orders are
//! all defined by the `show tasks` listing.

use crate::console::list::contents::Contents;
use crate::console::list::context::Context;
use crate::console::list::listing::{
    ListingRow, add_listing_columns, filter_by_listing, sort_by_listing,
};
use crate::console::list::pane::Pane;
use crate::console::list::rows::Rows;
use crate::console::list::state::ListOptions;
use crate::console::model::Model;
use crate::console::widgets::columns::RowFlags;
use crate::engine::model::job::TaskId;
use crate::engine::{Cluster, Name};
use crate::report::listings;
use crate::report::listings::tasks::RunningTask;
use crate::report::news::Thing;
use crate::workspace::Subject;

pub struct TasksPane;

impl Pane for TasksPane {
    type Row = TaskId;

    fn title(&self) -> &'static str {
        "Tasks"
    }

    fn display_title(&self, cluster: &Cluster) -> &'static str {
        cluster.words().tasks_title
    }

    fn sort_names(&self, cluster: &Cluster) -> Vec<&'static str> {
        listings::tasks::columns(cluster).sort_names()
    }

    fn list(&self, model: &Model, options: &ListOptions<'_>, rows: &mut Vec<TaskId>) {
        let cluster = model.cluster();
        // The default order is by job. If the user has chosen a sort, the rows start in the order
        // of their task ids instead, and that order breaks ties.
        if options.sort.is_some() {
            rows.extend(cluster.tasks.keys());
        } else {
            rows.extend(cluster.jobs.ids().flat_map(|job| cluster.tasks_of_job(job)));
        }
        let columns = listings::tasks::columns(cluster);
        let row_of = |id| RunningTask::of(cluster, id);
        filter_by_listing(&columns, &options.filter, rows, &row_of);
        sort_by_listing(&columns, options.sort, rows, &row_of);
    }

    fn contents(&self, context: &Context<'_>, rows: &Rows<'_, TaskId>, width: u16) -> Contents {
        let cluster = context.cluster;
        let mut grid = rows.grid(|id| cluster.tasks.contains_key(id).then_some(*id));
        let what_if = &context.model.what_if;
        grid.flag_items(&|&id| RowFlags {
            light: context.light(&Thing::task(cluster, id)),
            what_if: what_if.task_mark(id),
        });
        add_listing_columns(&mut grid, context, width, listings::tasks::columns, &|&id| {
            ListingRow::InCurrentCluster(RunningTask::of(cluster, id))
        });
        let if_empty = format!("No {} is running.", cluster.words().task);
        let mut contents = Contents::table(self.display_title(cluster), grid.build(), &if_empty);
        if what_if.removed_tasks() > 0 {
            let tasks = cluster.words().count_tasks(what_if.removed_tasks());
            contents.removed.push(format!("− {tasks} removed"));
        }
        contents
    }

    /// A task that is no pod has no name, so it goes by its job and its node.
    fn row_name(&self, model: &Model, &id: &TaskId) -> Option<Name> {
        let cluster = model.cluster();
        let task = cluster.tasks.get(&id)?;
        let own = cluster.pod(id).map_or(&cluster.nodes[task.node].name, |pod| &pod.name);
        Some(format!("{}\n{own}", cluster.jobs[task.job].name).into())
    }

    fn subject(&self, model: &Model, &id: &TaskId) -> Option<Subject> {
        let job = model.cluster().tasks.get(&id)?.job;
        Some(match model.cluster().pod(id) {
            Some(pod) => Subject::Pod(pod.name.clone(), job, Some(id)),
            None => Subject::Job(job),
        })
    }
}
