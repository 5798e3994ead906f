//! The pods that a StatefulSet makes before it is scaled or updated in the usual way.

use crate::engine::Refusal;
use crate::engine::change::Change;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::kubernetes::Stage;
use crate::engine::model::table::JobId;

impl Change<'_> {
    /// Starts the missing pods that are below the partition of `spec`, at this scale. They are made
    /// from the template of the job `source`, which is the StatefulSet or one of its parts.
    pub(super) fn start_pods_below_partition(
        &mut self,
        source: JobId,
        spec: &JobSpec,
        scale: u64,
    ) -> Result<(), Refusal> {
        self.start_first_pods(source, spec.first_ordinal(), spec.not_updated().min(scale))
    }

    /// As [`Self::start_pods_below_partition`], from the old template of an update that the
    /// partition holds back, if there is such an update.
    pub(super) fn scale_held_back_pods(&mut self, id: JobId, scale: u64) -> Result<(), Refusal> {
        let Some(part) = self.older_part(id) else { return Ok(()) };
        self.start_pods_below_partition(part, &self.cluster.jobs[id].spec.clone(), scale)
    }

    /// The part that has the pods of the workload's earliest template.
    pub(super) fn older_part(&self, id: JobId) -> Option<JobId> {
        let is_older = |&part: &JobId| self.cluster.jobs[part].spec.stage() == Stage::Older;
        self.live_parts(id).into_iter().find(is_older)
    }

    /// Starts the pods that are missing among the `count` whose ordinals begin at `first`, from the
    /// template of `source`. It refuses unless they all find a node.
    pub(super) fn start_first_pods(
        &mut self,
        source: JobId,
        first: u64,
        count: u64,
    ) -> Result<(), Refusal> {
        let id = self.cluster.workload_of(source);
        let mut present = 0;
        for member in self.cluster.job_with_parts(id) {
            present += self.pods_numbered(member, first..first + count);
            if member != id {
                present += self.cluster.jobs[member].waiting();
            }
        }
        let missing = count.saturating_sub(present);
        if missing == 0 || self.cluster.jobs[id].spec.hold {
            return Ok(());
        }
        // The StatefulSet's own waiting pods would take the same ordinals.
        self.drop_tasks(id, self.cluster.jobs[id].waiting());
        let job = &self.cluster.jobs[source];
        let running = job.running;
        self.set_count_and_hold(source, job.spec.count + missing, false);
        self.settle();
        let Some(job) = self.cluster.jobs.get(source) else { return Ok(()) };
        match self.cluster.next_obstacle(job) {
            Some(obstacle) => {
                Err(obstacle.for_whole_command(missing, job.running.saturating_sub(running)))
            }
            None => Ok(()),
        }
    }
}
