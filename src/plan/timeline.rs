//! Predicts which tasks each node will hold over time, for the console's timeline.

use std::collections::BTreeMap;

use crate::engine::model::job::TaskId;
use crate::engine::model::table::{JobId, NodeId};
use crate::engine::model::units::{Seconds, Time};
use crate::engine::timeline::start::Decision;
use crate::engine::{CancelToken, Cluster, Name, Refusal};
use crate::plan::simulation::Simulation;

/// The time that one task spends on its node, from now on.
#[derive(Clone, Debug)]
pub struct TaskSpan {
    pub job: Name,
    pub from: Time,
    /// `Time::MAX` if the task never ends.
    pub to: Time,
    pub slots: u64,
    /// The task is not running yet.
    pub is_planned: bool,
}

/// The tasks on each node over time.
#[derive(Clone, Debug, Default)]
pub struct Occupancy {
    pub spans: BTreeMap<NodeId, Vec<TaskSpan>>,
    /// Under Slurm: what the scheduler would do with each job that waits.
    pub decisions: BTreeMap<JobId, Vec<Decision>>,
}

/// A task that is still running in a simulation, and where its span is.
struct OpenSpan {
    task: TaskId,
    node: NodeId,
    index: usize,
}

impl Occupancy {
    /// Under Slurm, this shows the scheduler's plan. Otherwise the clock is run for `span`.
    pub fn new(cluster: &Cluster, span: Seconds, cancel: &CancelToken) -> Result<Self, Refusal> {
        if cluster.has_slurm() {
            Ok(Self::from_slurm_plan(cluster, cancel))
        } else {
            Self::by_clock(cluster, span, cancel)
        }
    }

    /// The last time at which a task starts or ends.
    pub fn last(&self) -> Option<Time> {
        let times = self.spans.values().flatten().flat_map(|span| [span.from, span.to]);
        times.filter(|&time| time < Time::MAX).max()
    }

    /// Adds the span of a task that is running in `cluster`.
    fn add_task(&mut self, cluster: &Cluster, id: TaskId, is_planned: bool) -> OpenSpan {
        let task = cluster.tasks[&id];
        let job = &cluster.jobs[task.job];
        let spans = self.spans.entry(task.node).or_default();
        spans.push(TaskSpan {
            job: job.name.clone(),
            from: cluster.now(),
            to: job.spec.duration.map_or(Time::MAX, |duration| task.started + duration),
            slots: job.ask(None).holds(&cluster.nodes[task.node], &cluster.settings).slots,
            is_planned,
        });
        OpenSpan { task: id, node: task.node, index: spans.len() - 1 }
    }

    fn from_slurm_plan(cluster: &Cluster, cancel: &CancelToken) -> Self {
        let mut occupancy = Self::default();
        let mut running = BTreeMap::<JobId, Vec<OpenSpan>>::new();
        for (&id, task) in &cluster.tasks {
            running.entry(task.job).or_default().push(occupancy.add_task(cluster, id, false));
        }
        occupancy.decisions = cluster.predict_all_starts(cancel);
        for (&id, decisions) in &occupancy.decisions {
            let job = &cluster.jobs[id];
            for start in decisions.iter().filter_map(Decision::start) {
                let victims = start.preemption.victims.iter();
                for preempted in victims.filter_map(|victim| running.get(&victim.job)).flatten() {
                    occupancy.spans.entry(preempted.node).and_modify(|spans| {
                        let span = &mut spans[preempted.index];
                        span.to = span.to.min(start.at);
                    });
                }
                let span = TaskSpan {
                    job: job.name.clone(),
                    from: start.at,
                    to: job.spec.expected_run_time().map_or(Time::MAX, |length| start.at + length),
                    slots: job.spec.task_slots(),
                    is_planned: true,
                };
                for &node in &start.nodes {
                    occupancy.spans.entry(node).or_default().push(span.clone());
                }
            }
        }
        occupancy
    }

    fn by_clock(cluster: &Cluster, span: Seconds, cancel: &CancelToken) -> Result<Self, Refusal> {
        let mut simulation = Simulation::new(cluster, span, cancel);
        let mut occupancy = Self::default();
        let mut open: Vec<OpenSpan> = Vec::new();
        // Task ids only ever rise, so the tasks from this id on are new.
        let mut first_unseen = 0;
        loop {
            let later = &simulation.cluster;
            for ended in open.extract_if(.., |span| !later.tasks.contains_key(&span.task)) {
                occupancy
                    .spans
                    .entry(ended.node)
                    .and_modify(|spans| spans[ended.index].to = later.now());
            }
            for (&id, _) in later.tasks.range(first_unseen..) {
                open.push(occupancy.add_task(later, id, !cluster.tasks.contains_key(&id)));
                first_unseen = id + 1;
            }
            if !simulation.step()? {
                return Ok(occupancy);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::properties::{load, play};

    #[test]
    fn a_job_is_drawn_only_until_it_is_preempted() {
        let cluster = load(
            r#"
            node = [{ name = "n1", cores = 4, memory = "8G", tags = ["high", "low"] }]
            group = [{ name = "default", queueing = "conservative" }]
            scheduler = [{ name = "default", default_memory = "1G/cpu", preempt_by = "partition" }]
            partition = [
                { name = "high", tier = 2, default = true },
                { name = "low", preempt_mode = "cancel" },
            ]
            "#,
        );
        let lines = [
            "submit first --sbatch '-c 2 -t 30'",
            "submit victim --sbatch '-p low -c 2 -t 600'",
            "submit wide --sbatch '-c 4 -t 60' --queue",
        ];
        let cluster = play(cluster, &lines.map(String::from));
        let occupancy = Occupancy::from_slurm_plan(&cluster, &CancelToken::default());
        let span = |job| occupancy.spans.values().flatten().find(|span| &*span.job == job).unwrap();
        assert_eq!(span("victim").to, span("wide").from);
    }
}
