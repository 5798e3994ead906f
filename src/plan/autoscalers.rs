//! Finds the workloads that could not grow to the maximum of their autoscaler. Each is tried alone,
//! with all other work as it is now.

use crate::engine::model::ask::WorkId;
use crate::engine::model::command::JobEdit;
use crate::engine::model::job::Job;
use crate::engine::model::table::JobId;
use crate::engine::place::placer::Placer;
use crate::engine::place::rules::Concern;
use crate::engine::{CancelToken, Cluster, Command};
use crate::usage::running_count;

/// A workload that is further than this from its maximum is judged by the nodes' free room alone,
/// since placing so many pods for each autoscaler would take too long.
const MAX_PODS_PLACED: u64 = 1_000;

/// A workload whose autoscaler could not reach its maximum.
#[derive(Clone, Copy, Debug)]
pub struct Ceiling {
    pub job: JobId,
    /// The most pods that would have a node.
    pub reachable: u64,
    pub max: u64,
    /// `reachable` counts only free room. Other pods' rules may allow fewer, and preemption more.
    pub is_estimate: bool,
}

impl Ceiling {
    /// The command that does what the autoscaler would under full load.
    pub fn command(&self, cluster: &Cluster) -> Command {
        cluster.job_command(&cluster.jobs[self.job].name, JobEdit::Rescale(self.max), Some(false))
    }
}

/// How many more pods, up to `wanted`, the nodes take if they are filled one after another and
/// nothing is preempted.
fn room_by_filling(cluster: &Cluster, job: &Job, mut placer: Placer<'_>, wanted: u64) -> u64 {
    let is_coupled = placer.is_coupled();
    if !is_coupled && wanted <= cluster.nodes.len() as u64 && placer.passes_on_at_least(wanted) {
        return wanted;
    }
    let mut found = 0;
    for (id, node) in cluster.nodes_of(&job.spec.group) {
        let room = placer.room(node).count.min(wanted - found);
        if is_coupled {
            for _ in 0..room {
                if !placer.passes(node) {
                    break;
                }
                placer.occupy(id);
                found += 1;
            }
        } else {
            found += room;
        }
        if found == wanted {
            break;
        }
    }
    found
}

/// The search for ceilings in one cluster.
pub struct Ceilings<'a> {
    cluster: &'a Cluster,
    cancel: &'a CancelToken,
    /// Only work of a higher priority than this has anything to preempt.
    lowest_priority: i64,
}

impl<'a> Ceilings<'a> {
    pub fn new(cluster: &'a Cluster, cancel: &'a CancelToken) -> Self {
        let running =
            cluster.jobs.values().filter(|job| job.running > 0).map(|job| job.spec.priority);
        let domains = cluster.domains.values().map(|domain| domain.spec.priority);
        Self { cluster, cancel, lowest_priority: running.chain(domains).min().unwrap_or(i64::MAX) }
    }

    /// The ceiling of a workload, if it has an autoscaler that could not reach its maximum.
    pub fn of(&self, id: JobId) -> Option<Ceiling> {
        let cluster = self.cluster;
        let job = cluster.jobs.get(id)?;
        let spec = &job.spec;
        let max = cluster.catalog.autoscaler_of(&job.name, spec)?.max;
        let scale = cluster.wanted_pod_count(id);
        if scale == 0 || scale >= max || spec.hold {
            return None;
        }
        let running = running_count(cluster, WorkId::Job(id));
        let mut ceiling = Ceiling { job: id, reachable: running, max, is_estimate: false };
        let missing = max - running;

        // Placing the pods is slow, so it is done only where filling the nodes may be wrong. Each
        // pod may need its own volume or template, and preemption or another order may find more
        // room.
        if spec.claims().is_empty() && spec.not_updated() == 0 {
            let placer = cluster.task_placer(&job.name, spec);
            ceiling.reachable += room_by_filling(cluster, job, placer, missing);
            let may_preempt = spec.work.preempt && spec.priority > self.lowest_priority;
            if ceiling.reachable == max {
                return None;
            } else if !may_preempt && !spec.work.has_near_or_even_rule() {
                return Some(ceiling);
            }
        }
        let scale_up = cluster.job_command(&job.name, JobEdit::Rescale(max), Some(true));
        if missing > MAX_PODS_PLACED {
            let concerns = [Concern::State, Concern::Machine];
            let placer = Placer::with_concerns(cluster, job.ask(Some(id)), &concerns);
            ceiling.reachable = running + room_by_filling(cluster, job, placer, missing);
            ceiling.is_estimate = true;
        } else if let Ok(outcome) = cluster.apply(&scale_up, self.cancel) {
            ceiling.reachable = running_count(&outcome.cluster, WorkId::Job(id));
        }
        (ceiling.reachable < max).then_some(ceiling)
    }

    /// Every ceiling, in the order of the file.
    pub fn all(&self) -> Vec<Ceiling> {
        let ids = self.cluster.jobs.ids().take_while(|_| !self.cancel.is_cancelled());
        ids.filter_map(|id| self.of(id)).collect()
    }
}
