//! What each node holds in the coming time.

use std::collections::BTreeMap;

use crate::engine::jobs::TaskId;
use crate::engine::queue::Fate;
use crate::engine::table::{JobId, NodeId};
use crate::engine::units::{Seconds, Time};
use crate::engine::{CancelToken, Cluster, Name, Refusal};
use crate::plan::when::Future;

/// One task on its node, from now on.
#[derive(Clone, Debug)]
pub struct TaskSpan {
    pub job: Name,
    pub from: Time,
    pub to: Time,
    pub slots: u64,
    /// It is not running yet.
    pub is_planned: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Occupancy {
    pub spans: BTreeMap<NodeId, Vec<TaskSpan>>,
    /// Under Slurm: what becomes of each job that waits.
    pub fates: BTreeMap<JobId, Vec<Fate>>,
}

impl Occupancy {
    /// When the last thing starts or ends that ever does.
    pub fn last(&self) -> Option<Time> {
        self.spans
            .values()
            .flatten()
            .flat_map(|stay| [stay.from, stay.to])
            .filter(|&time| time < Time::MAX)
            .max()
    }

    fn add(&mut self, cluster: &Cluster, id: TaskId, is_planned: bool) -> usize {
        let (task, now) = (cluster.tasks[&id], cluster.now());
        let (job, all) = (&cluster.jobs[task.job], self.spans.entry(task.node).or_default());
        let slots = job.ask(None).holds(&cluster.nodes[task.node], &cluster.settings).slots;
        let to = job.spec.duration.map_or(Time::MAX, |duration| task.started + duration);
        all.push(TaskSpan { job: job.name.clone(), from: now, to, slots, is_planned });
        all.len() - 1
    }

    /// What runs, and what Slurm plans.
    fn of_slurm(cluster: &Cluster, cancel: &CancelToken) -> Self {
        let (mut schedule, fates) = (Self::default(), cluster.fates(cancel));
        for &id in cluster.tasks.keys() {
            schedule.add(cluster, id, false);
        }
        for (job, start) in fates.iter().flat_map(|(&id, all)| {
            all.iter().filter_map(move |fate| Some((&cluster.jobs[id], fate.start()?)))
        }) {
            let to = job.spec.expected().map_or(Time::MAX, |length| start.at + length);
            let stay = TaskSpan {
                job: job.name.clone(),
                from: start.at,
                to,
                slots: job.spec.task_slots(),
                is_planned: true,
            };
            start
                .nodes
                .iter()
                .for_each(|&node| schedule.spans.entry(node).or_default().push(stay.clone()));
        }
        Self { fates, ..schedule }
    }

    fn by_clock(cluster: &Cluster, span: Seconds, cancel: &CancelToken) -> Result<Self, Refusal> {
        let (mut future, mut schedule) = (Future::new(cluster, span, cancel), Self::default());
        let (mut open, mut seen) = (Vec::<(TaskId, NodeId, usize)>::new(), 0);
        loop {
            let then = &future.cluster;
            for (_, node, at) in open.extract_if(.., |(task, ..)| !then.tasks.contains_key(task)) {
                schedule.spans.entry(node).and_modify(|all| all[at].to = then.now());
            }
            for (&id, task) in then.tasks.range(seen..) {
                open.push((
                    id,
                    task.node,
                    schedule.add(then, id, !cluster.tasks.contains_key(&id)),
                ));
                seen = id + 1;
            }
            if !future.step()? {
                return Ok(schedule);
            }
        }
    }

    pub fn new(cluster: &Cluster, span: Seconds, cancel: &CancelToken) -> Result<Self, Refusal> {
        if cluster.has_slurm() {
            Ok(Self::of_slurm(cluster, cancel))
        } else {
            Self::by_clock(cluster, span, cancel)
        }
    }
}
