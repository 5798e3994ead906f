//! `move` for jobs: restarts a task on a named node.

use crate::engine::change::Change;
use crate::engine::change::tasks::StopReason;
use crate::engine::model::job::{Job, TaskId};
use crate::engine::model::refusal::Invalid;
use crate::engine::{Name, Refusal};

impl Change<'_> {
    /// For each job that the name or glob picks out, stops its newest task on `from` and starts it
    /// afresh on `to`.
    pub fn move_tasks(&mut self, pattern: &Name, from: &Name, to: &Name) -> Result<(), Refusal> {
        let before = self.cluster.clone();
        let source = before.node_id(from)?;
        let target = before.node_id(to)?;
        let task_to_move = |job: &Job| -> Result<TaskId, Refusal> {
            job.check_movable()?;
            let id = before.jobs.id(&job.name);
            let newest =
                before.tasks_on(source).rev().find(|task| Some(before.tasks[task].job) == id);
            newest.ok_or_else(|| {
                Invalid::NoTaskThere { job: job.name.clone(), node: from.clone() }.into()
            })
        };
        let check = |job: &Job| task_to_move(job).map(drop);
        for id in before.select_checked_jobs(pattern, check)? {
            let job = &before.jobs[id];
            if before.nodes[target].spec.group != job.spec.group {
                return Err(Invalid::OtherGroup {
                    node: to.clone(),
                    group: job.spec.group.clone(),
                }
                .into());
            }
            self.stop_task(task_to_move(job)?, StopReason::PutBack);
            // A pod that differs from its workload's template is replaced by one from the template.
            self.start_on_named_node(before.replaced_by(id).unwrap_or(id), target)?;
        }
        Ok(())
    }
}
