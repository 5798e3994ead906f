//! The extra steps when a task that starts or stops is a pod: claims are bound, and a lost pod is
//! replaced.

use std::sync::Arc;

use crate::engine::change::Change;
use crate::engine::change::tasks::StopReason;
use crate::engine::model::ask::WorkId;
use crate::engine::model::caveats::Caveat;
use crate::engine::model::cluster::Cluster;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::job::state::JobState;
use crate::engine::model::job::{Task, TaskId};
use crate::engine::model::kubernetes::pods::{Pod, PodHealth};
use crate::engine::model::kubernetes::storage::{
    ClaimSpec, EPHEMERAL, StorageClassSpec, WantedClaim,
};
use crate::engine::model::kubernetes::{Controller, Stage};
use crate::engine::model::labels::{LabelTest, Requirement, Selector};
use crate::engine::model::ledger::Delta;
use crate::engine::model::node::Node;
use crate::engine::model::quota::{Cap, Uncounted};
use crate::engine::model::table::{JobId, NodeId};
use crate::engine::model::units::Name;

impl Change<'_> {
    pub(in crate::engine) fn count_daemon(&mut self, id: JobId, delta: Delta) {
        let workloads = &mut self.cluster.workloads;
        delta.apply_to_set(&mut workloads.daemons, id);
        workloads.gaps = workloads.gaps.iter().copied().filter(|&(_, job)| job != id).collect();
        self.unsettled.daemons.insert(id);
    }

    /// Counts a job in or out of what is kept about workloads.
    pub(in crate::engine) fn count_workload(&mut self, id: JobId, delta: Delta) {
        let Cluster { jobs, workloads, .. } = &mut self.cluster;
        if let Some(whole) = jobs[id].spec.part_of() {
            delta.apply_to_set(&mut workloads.parts, (whole.clone(), id));
        }
        if jobs[id].spec.is_daemon() {
            self.count_daemon(id, delta);
        }
    }

    /// Changes how many of a job's waiting pods are held, and how many exist.
    pub(in crate::engine) fn edit_waiting(&mut self, id: JobId, edit: impl FnOnce(&mut JobState)) {
        self.count_job(id, Delta::Remove);
        let job = self.cluster.jobs.edit(id);
        edit(job.state_mut());
        job.limit_waiting();
        self.count_job(id, Delta::Add);
        self.requeue(id);
    }

    /// The task has just been counted.
    pub(in crate::engine) fn started_pod(
        &mut self,
        task: TaskId,
        Task { job, node, .. }: Task,
        ordinal: Option<u64>,
    ) {
        ordinal.into_iter().for_each(|ordinal| self.number_pod(task, job, ordinal));
        self.cluster.workloads.gaps.remove(&(node, job));
        if self.cluster.jobs[job].state.pending + self.cluster.jobs[job].state.held > 0 {
            self.edit_waiting(job, |_| {});
            // If a quota has no room for a new pod, the one that started was one of those that
            // existed.
            if self.cluster.is_over_quota(job) {
                self.edit_waiting(job, |state| state.pending = state.pending.saturating_sub(1));
            }
        }
    }

    /// A replacement exists from the moment that it is wanted, if the quotas let it be created.
    fn want_replacement(&mut self, id: JobId) {
        self.edit_waiting(id, |state| state.pending += 1);
        if self.cluster.is_over_quota(id) {
            self.edit_waiting(id, |state| state.pending -= 1);
        }
    }

    /// The task is no longer counted.
    pub(in crate::engine) fn stopped_pod(
        &mut self,
        task: TaskId,
        Task { job: id, node, .. }: Task,
        why: StopReason,
    ) {
        self.cluster.workloads.pods.remove(&task);
        let (whole, spec) = (self.cluster.workload_of(id), &self.cluster.jobs[id].spec);
        let (count, stage, controller) = (spec.count, spec.stage(), spec.controller());
        if spec.follows_nodes() {
            self.unsettled.daemon_nodes.insert(node);
            self.disturbed_jobs.extend((why == StopReason::Preempted).then_some(whole));
            return self.drop_tasks(id, 1);
        }
        match stage {
            _ if why == StopReason::Ended => self.drop_tasks(id, 1),
            Stage::Terminating => self.drop_tasks(id, 1),
            Stage::Nominated if whole == id => self.drop_tasks(id, 1),
            Stage::Altered | Stage::Nominated if whole != id => {
                self.drop_tasks(id, 1);
                let JobSpec { count, hold, .. } = self.cluster.jobs[whole].spec;
                self.edit_job(whole, count + 1, hold);
                self.want_replacement(whole);
                if stage == Stage::Nominated {
                    self.edit_waiting(whole, |state| state.held += 1);
                } else {
                    self.disturbed_jobs.insert(whole);
                }
            }
            Stage::Current | Stage::Older | Stage::Altered | Stage::Nominated => {
                self.disturbed_jobs.insert(id);
                if controller != Some(Controller::None) {
                    self.want_replacement(id);
                } else if self.cluster.jobs[id].running == 0 {
                    self.edit_job(id, count, true);
                } else {
                    self.drop_tasks(id, 1);
                }
            }
        }
    }

    pub(in crate::engine) fn name_pod(&mut self, task: TaskId, pod: Pod) {
        self.cluster.workloads.pods.insert(task, pod);
    }

    pub(in crate::engine) fn number_pod(&mut self, task: TaskId, job: JobId, ordinal: u64) {
        let set = self.cluster.jobs[job]
            .name
            .rsplit('/')
            .next()
            .and_then(|own| own.split('~').next())
            .unwrap_or("");
        let name: Name = format!("{set}-{ordinal}").into();
        self.cluster.jobs.edit(job).pending_pods.retain(|pending| *pending != name);
        self.name_pod(task, Pod { name, health: PodHealth::Ready });
    }

    /// Binds the claims of the job's next pod on a node that passes, and gives that pod's number.
    pub(in crate::engine) fn bind_claims(&mut self, id: JobId, node: NodeId) -> Option<u64> {
        let (cluster, job, node) =
            (&self.cluster, &self.cluster.jobs[id], &self.cluster.nodes[node]);
        if job.spec.claims().is_empty() && !job.spec.is_numbered() {
            return None;
        }
        let next_pod_claims = cluster.next_pod_claims(Some(id), &job.spec);
        let (pod_claims, volumes) = next_pod_claims
            .iter()
            .find_map(|pod_claims| Some((pod_claims, pod_claims.bind(node).ok()?)))?;
        let mut catalog = (*cluster.catalog).clone();
        for (wanted, volume) in pod_claims.claims.iter().zip(volumes) {
            let Some(claim) = wanted.spec.ok().filter(|claim| !claim.bound) else { continue };
            if !catalog.claims.contains_key(&wanted.name) || wanted.name.ends_with(EPHEMERAL) {
                self.unsure.creating(cluster, id, Uncounted::Claims);
            }
            let free = volume.and_then(|name| catalog.volumes.remove(name));
            let where_any =
                free.map_or_else(|| reach_of_new(wanted.class, node), |free| free.where_any);
            if !wanted.name.ends_with(EPHEMERAL) {
                let bound =
                    ClaimSpec { bound: true, volume: volume.cloned(), where_any, ..claim.clone() };
                catalog.claims.insert(wanted.name.clone(), bound);
            }
        }
        let is_shared = |wanted: &&WantedClaim<'_>| {
            job.spec.claims().contains(&wanted.name) && !wanted.name.ends_with(EPHEMERAL)
        };
        if pod_claims
            .claims
            .iter()
            .filter(is_shared)
            .any(|wanted| cluster.is_attached_elsewhere(wanted, node))
        {
            self.unsure.note(&job.name, Caveat::Attachment);
        }
        if pod_claims.may_bind_anywhere() {
            self.unsure.note(&job.name, Caveat::ImmediateVolume);
        }
        let ordinal = pod_claims.ordinal;
        self.cluster.catalog = Arc::new(catalog);
        ordinal
    }
}

impl Cluster {
    fn is_over_quota(&self, id: JobId) -> bool {
        let quotas = self.quotas_of(self.ask(WorkId::Job(id)));
        quotas.into_iter().any(|quota| self.quotas[quota].caps.iter().any(Cap::is_passed))
    }
}

/// Where a volume that is made for a pod on `node` can be reached from.
fn reach_of_new(class: Option<&StorageClassSpec>, node: &Node) -> Vec<Selector> {
    let place = class
        .and_then(|class| class.over.clone())
        .and_then(|key| Some((node.label(&key)?.clone(), key)));
    place
        .map(|(value, key)| {
            Selector([Requirement { key, check: LabelTest::In(vec![value]) }].into())
        })
        .into_iter()
        .collect()
}
