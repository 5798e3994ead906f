//! DaemonSets and static pods: one pod on each node that is selected and tolerated, before any
//! other work.

use std::mem::take;

use crate::engine::change::Change;
use crate::engine::change::tasks::StopReason;
use crate::engine::model::ask::Ask;
use crate::engine::model::cluster::Cluster;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::node::NodeState;
use crate::engine::model::table::{JobId, NodeId};
use crate::engine::model::work::Cause;
use crate::engine::place::placer::Placer;
use crate::engine::place::rules::Concern;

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
    let placer = Placer::heeding(cluster, Ask::task(None, spec), &[Concern::Machine]);
    match placer.ignoring_size().causes(node)[..] {
        [] => Wanted::Yes,
        [Cause::Tainted(_)] => Wanted::NoNewPod,
        _ => Wanted::No,
    }
}

impl Change<'_> {
    /// Records whether the node lacks the daemon's pod, and says how many more gaps that makes.
    fn review_gap(&mut self, id: JobId, at: NodeId) -> i64 {
        let wanted = wanted_on(&self.cluster, &self.cluster.jobs[id].spec, at);
        let pod = self.cluster.daemon_pod(id, at);
        let is_gap = pod.is_none() && wanted == Wanted::Yes;
        if let Some(stray) = pod
            && wanted == Wanted::No
            && !self.loading
        {
            self.stop_task(stray, StopReason::Ended);
        }
        let gaps = &mut self.cluster.workloads.gaps;
        let was_gap = if is_gap { gaps.insert((at, id)) } else { gaps.remove(&(at, id)) }.is_some();
        i64::from(is_gap) - i64::from(was_gap)
    }

    /// Works out the count of each daemon that is new or changed.
    pub(in crate::engine) fn recount_daemons(&mut self) {
        for id in take(&mut self.unsettled.daemons) {
            if !self.cluster.workloads.daemons.contains(&id) {
                continue;
            }
            let mut nodes: Vec<_> = self.cluster.nodes.ids().collect();
            nodes.retain(|&node| {
                self.review_gap(id, node);
                self.cluster.workloads.gaps.contains(&(node, id))
            });
            let job = &self.cluster.jobs[id];
            let unstated = (nodes.len() as u64).saturating_sub(job.waiting());
            self.edit_job(id, job.running + nodes.len() as u64, job.spec.hold);
            // On opening, a daemon that has pods gains none that the file does not count.
            let job = &self.cluster.jobs[id];
            if self.loading && job.running + job.state.held > 0 {
                self.edit_waiting(id, |state| state.held += unstated);
            } else {
                self.unsettled.daemon_nodes.extend(nodes);
            }
        }
    }

    fn fill_gaps(&mut self, node: NodeId) {
        let mut ids: Vec<_> =
            self.cluster.gaps_on(node).filter(|&id| !self.cluster.jobs[id].spec.hold).collect();
        ids.sort_by_key(|&id| std::cmp::Reverse(self.cluster.jobs[id].spec.priority));
        for id in ids {
            self.work += 1;
            let job = &self.cluster.jobs[id];
            let placement = self.cluster.task_placer(&job.name, &job.spec).place_on(node);
            self.start_placed(id, placement);
        }
    }

    pub(in crate::engine) fn settle_daemons(&mut self) {
        self.recount_daemons();
        if self.unsettled.queue {
            // A quota or a neighbour may have changed, which opens no node.
            let gaps = self
                .cluster
                .workloads
                .gaps
                .iter()
                .filter(|&&(_, id)| !self.cluster.jobs[id].is_held());
            self.unsettled.daemon_nodes.extend(gaps.map(|&(node, _)| node));
        }
        while let Some(node) =
            self.unsettled.daemon_nodes.pop_first().filter(|_| !self.cancel.is_cancelled())
        {
            for &id in &self.cluster.workloads.daemons.clone() {
                let more = self.review_gap(id, node);
                if more != 0 {
                    let JobSpec { count, hold, .. } = self.cluster.jobs[id].spec;
                    self.edit_job(id, count.saturating_add_signed(more), hold);
                }
            }
            self.fill_gaps(node);
        }
    }
}
