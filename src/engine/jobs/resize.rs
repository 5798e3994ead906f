//! A shortcut for the commonest edit of a workload: only its size changes, and it plainly fits.
//! `forecast` does that to every workload, many times.

use crate::engine::change::Change;
use crate::engine::model::ask::{Ask, WorkId};
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::ledger::Delta;
use crate::engine::model::table::JobId;

impl Change<'_> {
    /// Gives the workload a `spec` that differs from its own only in cores and memory. It returns
    /// false, with nothing changed, if anything but its nodes counts its size, or if a node may be
    /// too small. [`Self::swap_job_keys`] then decides.
    pub fn resize_in_place(&mut self, id: JobId, spec: &JobSpec) -> bool {
        let cluster = &self.cluster;
        let old = cluster.jobs[id].clone();
        let is_counted_only_on_nodes = spec.is_workload()
            && !spec.follows_nodes()
            && !spec.drf
            && spec.task_slots() == old.spec.task_slots()
            && old.consumer.is_none()
            && old.state.holds.is_empty()
            && cluster.quotas_of(old.ask(Some(id))).is_empty();
        if !is_counted_only_on_nodes {
            return false;
        }
        let more_cores = spec.cores.saturating_sub(old.spec.cores);
        let more_memory = spec.memory.saturating_sub(old.spec.memory);
        let mut hosts = cluster.hosts(WorkId::Job(id));
        hosts.sort_unstable();
        let all_fit = hosts.chunk_by(|a, b| a == b).all(|pods| {
            let node = &cluster.nodes[pods[0]];
            let free = node.free();
            let fits =
                |more: u64, free: i64| more.saturating_mul(pods.len() as u64) <= free.max(0) as u64;
            node.spec.cpus_per_core == 1
                && fits(more_cores, free.all.threads)
                && fits(more_memory, free.ram)
        });
        if !all_fit {
            return false;
        }

        let old_bill = self.running_bill(id);
        let settings = self.cluster.settings.clone();
        self.dequeue(id);
        self.cluster.jobs.edit(id).spec = spec.clone();
        self.requeue(id);
        self.unsettled.queue = true;
        for host in hosts {
            self.edit_node(host, |node| {
                node.update(Delta::Remove, old.ask(Some(id)), &settings);
                node.update(Delta::Add, Ask::task(Some(id), spec), &settings);
            });
            self.note_gained_room(host);
            if more_cores > 0 || more_memory > 0 {
                self.note_placement_caveats(WorkId::Job(id), host);
                self.unsure.add_for_growth(&self.cluster);
            }
        }
        self.correct_bill_of_job(id, old_bill);
        true
    }
}
