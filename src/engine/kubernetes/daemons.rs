//! Keeps one pod of each DaemonSet and static pod on every node that it selects and tolerates.
//! Daemons are placed before any other work.
//!
//! A gap is a node that should have a daemon's pod and does not. A daemon's count is its running
//! pods plus its gaps.

use std::cmp::Reverse;
use std::mem::take;

use crate::engine::Cluster;
use crate::engine::change::Change;
use crate::engine::change::tasks::StopReason;
use crate::engine::model::ask::Ask;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::node::NodeState;
use crate::engine::model::table::{JobId, NodeId};
use crate::engine::model::work::Cause;
use crate::engine::place::placer::Placer;
use crate::engine::place::rules::Concern;
use crate::sort::StableSort;

/// Whether a daemon wants a pod on a node, whatever room the node has.
#[derive(PartialEq)]
enum Wanted {
    Yes,
    /// The node has a taint that the daemon does not tolerate. A pod that is there may stay.
    NoNewPod,
    No,
}

fn wanted_on(cluster: &Cluster, spec: &JobSpec, node: NodeId) -> Wanted {
    let Some(node) = cluster.nodes.get(node) else { return Wanted::No };
    if node.spec.state == NodeState::Down || node.spec.group != spec.group {
        return Wanted::No;
    }
    let placer = Placer::with_concerns(cluster, Ask::task(None, spec), &[Concern::Machine]);
    match placer.ignoring_size().causes(node)[..] {
        [] => Wanted::Yes,
        [Cause::Tainted(_)] => Wanted::NoNewPod,
        _ => Wanted::No,
    }
}

impl Change<'_> {
    /// Records whether the node is a gap of the daemon, and ends the daemon's pod if the node
    /// should no longer have one. Returns the change in the number of gaps: -1, 0 or 1.
    fn review_gap(&mut self, id: JobId, node: NodeId) -> i64 {
        let wanted = wanted_on(&self.cluster, &self.cluster.jobs[id].spec, node);
        let pod = self.cluster.daemon_pod(id, node);
        if let Some(pod) = pod
            && wanted == Wanted::No
            && !self.loading
        {
            self.stop_task(pod, StopReason::Ended);
        }
        let is_gap = pod.is_none() && wanted == Wanted::Yes;
        let gaps = &mut self.cluster.workloads.missing_daemon_pods;
        let old_entry = if is_gap { gaps.insert((node, id)) } else { gaps.remove(&(node, id)) };
        i64::from(is_gap) - i64::from(old_entry.is_some())
    }

    /// Finds the gaps of each daemon that is new or changed, and sets its count.
    pub fn recount_daemons(&mut self) {
        for id in take(&mut self.unsettled.daemons) {
            if !self.cluster.workloads.daemons.contains(&id) {
                continue;
            }
            let mut gaps = Vec::new();
            for node in self.cluster.nodes.ids().collect::<Vec<_>>() {
                self.review_gap(id, node);
                if self.cluster.workloads.missing_daemon_pods.contains(&(node, id)) {
                    gaps.push(node);
                }
            }
            let job = &self.cluster.jobs[id];
            let uncounted_gaps = (gaps.len() as u64).saturating_sub(job.waiting());
            self.set_count_and_hold(id, job.running + gaps.len() as u64, job.spec.hold);

            // When a file is loaded, a daemon that has pods starts none beyond the file's count.
            let job = &self.cluster.jobs[id];
            if self.loading && job.running + job.state.held > 0 {
                self.edit_waiting_pods(id, |state| state.held += uncounted_gaps);
            } else {
                self.unsettled.daemon_nodes.extend(gaps);
            }
        }
    }

    /// Starts the daemon pods that the node lacks and has room for, highest priority first.
    fn fill_gaps(&mut self, node: NodeId) {
        let mut ids: Vec<_> = self
            .cluster
            .daemons_missing_on(node)
            .filter(|&id| !self.cluster.jobs[id].spec.hold)
            .collect();
        ids.stable_sort_by_key(|&id| Reverse(self.cluster.jobs[id].spec.priority));
        for id in ids {
            self.steps += 1;
            let job = &self.cluster.jobs[id];
            let placement = self.cluster.task_placer(&job.name, &job.spec).place_on(node);
            self.start_placed(id, placement);
        }
    }

    /// Starts and ends daemon pods on each node where something has changed.
    pub fn settle_daemons(&mut self) {
        self.recount_daemons();
        if self.unsettled.queue {
            // A change to a quota or to other work can let a pod in without marking its node.
            let gaps = self
                .cluster
                .workloads
                .missing_daemon_pods
                .iter()
                .filter(|&&(_, id)| !self.cluster.jobs[id].is_held());
            self.unsettled.daemon_nodes.extend(gaps.map(|&(node, _)| node));
        }
        while let Some(node) = self.unsettled.daemon_nodes.pop_first()
            && !self.cancel.is_cancelled()
        {
            for &id in &self.cluster.workloads.daemons.clone() {
                let new_gaps = self.review_gap(id, node);
                if new_gaps != 0 {
                    let JobSpec { count, hold, .. } = self.cluster.jobs[id].spec;
                    self.set_count_and_hold(id, count.saturating_add_signed(new_gaps), hold);
                }
            }
            self.fill_gaps(node);
        }
    }
}
