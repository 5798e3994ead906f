//! Takes work off nodes: all at once when they fail, and within the work's disruption budgets when
//! they are drained.

use std::collections::BTreeSet;

use crate::engine::change::Change;
use crate::engine::change::tasks::StopReason;
use crate::engine::model::ask::WorkId;
use crate::engine::model::caveats::{CaveatScope, Unsure};
use crate::engine::model::command::AllowedHarm;
use crate::engine::model::event::EventKind;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::kubernetes::Controller;
use crate::engine::model::losses::Losses;
use crate::engine::model::node::NodeState;
use crate::engine::model::residents::Resident;
use crate::engine::model::shortage::Progress;
use crate::engine::model::table::NodeId;
use crate::engine::model::taints::Effect;
use crate::engine::model::units::Time;
use crate::engine::{Cluster, Refusal};
use crate::sort::StableSort;

/// What a drain does with Slurm's batch jobs.
#[derive(Clone, Copy, PartialEq)]
pub enum BatchJobs {
    /// They stay until they end, as under Slurm's own drain.
    Stay,
    Leave,
}

impl Cluster {
    /// Whether a drain waits for this resident to end instead of evicting it. That is true of the
    /// batch jobs that Slurm schedules.
    pub fn outlasts_drain(&self, resident: Resident) -> bool {
        let ask = self.ask_of(resident);
        matches!(resident, Resident::Task(_))
            && !ask.is_service()
            && self.scheduler(ask.group).is_some()
    }

    /// When the last of the jobs ends that a drain of the node waits for. `None` if there are no
    /// such jobs, and `Some(None)` if one of them never ends.
    pub fn drained_at(&self, node: NodeId) -> Option<Option<Time>> {
        let tasks = self
            .tasks_on(node)
            .filter(|&task| self.outlasts_drain(Resident::Task(task)))
            .map(|task| self.tasks[&task]);
        let ends = tasks.map(|task| Some(task.started + self.jobs[task.job].spec.duration?));
        ends.reduce(|latest, end| Some(latest?.max(end?)))
    }
}

impl Change<'_> {
    /// Every replica and task on these nodes.
    pub(super) fn residents_of(&self, ids: &[NodeId]) -> Vec<Resident> {
        ids.iter().flat_map(|&node| self.cluster.residents_on(node)).collect()
    }

    fn note_leaving_caveats(&mut self, ids: &[NodeId], scope: CaveatScope) {
        for &id in ids {
            self.unsure.add_for_leaving_node(&self.cluster, &self.cluster.nodes[id], scope);
        }
    }

    /// Marks nodes as down. Their replicas are lost, and their tasks go back to the queue.
    pub(super) fn lose_nodes(&mut self, ids: &[NodeId]) {
        self.set_node_state(ids, NodeState::Down, EventKind::NodeFailed);
        self.note_leaving_caveats(ids, CaveatScope::Emptying);
        self.take_off_with_events(
            self.residents_of(ids),
            EventKind::LeaderLost,
            EventKind::ReplicaLost,
        );
    }

    /// Takes off a node the work that does not tolerate its `NoExecute` taints.
    pub(super) fn enforce_no_execute_taints(&mut self, id: NodeId) {
        let cluster = &self.cluster;
        let must_leave = |&resident: &Resident| {
            let tolerations = &cluster.ask_of(resident).work.tolerates;
            cluster.nodes[id]
                .untolerated(tolerations)
                .any(|taint| taint.effect == Effect::NoExecute)
        };
        let residents = cluster.residents_on(id).filter(must_leave).collect();
        self.take_off(residents);
    }

    /// Takes replicas and tasks off their nodes all at once, whatever their budgets say.
    pub(super) fn take_off(&mut self, residents: Vec<Resident>) {
        self.take_off_with_events(residents, EventKind::ReplicaRemoved, EventKind::ReplicaRemoved);
    }

    /// New leaders are elected only at the end, so that no follower is promoted that is about to go
    /// too.
    fn take_off_with_events(
        &mut self,
        residents: Vec<Resident>,
        leader_event: EventKind,
        follower_event: EventKind,
    ) {
        let mut domains = BTreeSet::new();
        for resident in residents {
            match resident {
                Resident::Replica(id, node) => {
                    let is_leader = self.cluster.domains[id].leader == Some(node);
                    self.remove_replica(
                        id,
                        node,
                        if is_leader { leader_event } else { follower_event },
                    );
                    domains.insert(id);
                }
                Resident::Task(task) => self.put_back(task, StopReason::PutBack),
            }
        }
        for id in domains {
            self.elect_leader(id);
        }
    }

    /// Cordons the nodes and moves their work elsewhere. It refuses if that does more harm than
    /// `allows` permits.
    pub(super) fn drain_nodes(
        &mut self,
        ids: &[NodeId],
        allows: AllowedHarm,
        batch_jobs: BatchJobs,
    ) -> Result<(), Refusal> {
        self.cluster.is_draining = true;
        let result = self.cordon_and_evict(ids, allows, batch_jobs);
        self.cluster.is_draining = false;
        result
    }

    fn cordon_and_evict(
        &mut self,
        ids: &[NodeId],
        allows: AllowedHarm,
        batch_jobs: BatchJobs,
    ) -> Result<(), Refusal> {
        let before = self.cluster.clone();
        let mut leaving = self.residents_of(ids);
        // kubectl knows only Kubernetes' own DaemonSets, and evicts the pods of any other kind.
        // They start again on their node, so they matter only if a budget keeps them.
        let mut restarting = leaving.clone();
        restarting.retain(|&resident| {
            let controller = before.ask_of(resident).workload().and_then(JobSpec::controller);
            controller == Some(Controller::OtherDaemonSet)
        });
        leaving.retain(|&resident| {
            let is_daemon_pod =
                before.ask_of(resident).workload().is_some_and(JobSpec::follows_nodes);
            let runs_to_its_end = batch_jobs == BatchJobs::Stay && before.outlasts_drain(resident);
            !is_daemon_pod && !runs_to_its_end
        });

        let up: Vec<_> = ids.iter().copied().filter(|&id| before.nodes[id].is_up()).collect();
        self.set_node_state(&up, NodeState::Cordoned, EventKind::NodeCordoned);
        self.note_leaving_caveats(ids, CaveatScope::Emptying);
        let evictions = (leaving.len() + restarting.len()) as u64;
        if allows != AllowedHarm::Any && evictions > 0 {
            self.note_leaving_caveats(ids, CaveatScope::Evicting);
        }

        // A variation shuffles the residents, and evicts every one of them separately.
        if let Some(variation) = before.variation {
            let mut positions = 0..;
            leaving
                .stable_sort_by_key(|_| positions.next().map(|position| variation.draw(position)));
        }
        let (one_by_one, all_at_once) = leaving.iter().partition(|&&resident| {
            let (id, _) = before.locate(resident);
            before.variation.is_some() || before.has_budget(id) || !before.may_evict(resident)
        });
        self.take_off(all_at_once);
        self.settle();
        let mut blocked = self.evict_within_budgets(one_by_one);

        if allows == AllowedHarm::Any {
            self.take_off(blocked);
            self.settle();
            return Ok(());
        }
        blocked.extend(restarting.into_iter().filter(|&resident| {
            self.cluster.has_resident(resident) && !self.cluster.may_evict(resident)
        }));
        self.check_harm(&before, allows, evictions, blocked)
    }

    /// Evicts the residents one at a time, and places each again before the next is tried. Returns
    /// the residents that their budgets never let go.
    fn evict_within_budgets(&mut self, mut remaining: Vec<Resident>) -> Vec<Resident> {
        loop {
            let mut blocked = Vec::new();
            for &resident in &remaining {
                // A task may have left already, with its gang or by preemption.
                if !self.cluster.has_resident(resident) {
                    continue;
                }
                if !self.cluster.may_evict(resident) {
                    blocked.push(resident);
                    continue;
                }
                self.evict(resident, StopReason::PutBack);
                // kubectl asks for all evictions at once, so a replacement may start before or
                // after the next eviction. A variation leaves that to chance.
                let is_replaced_first = self
                    .cluster
                    .variation
                    .is_none_or(|variation| variation.draw(self.steps) % 3 < variation.draw(1) % 3);
                if is_replaced_first {
                    self.settle();
                }
            }
            self.settle();
            if blocked.len() == remaining.len() {
                return blocked;
            }
            remaining = blocked;
        }
    }

    /// Refuses a drain that has left `blocked` residents on its nodes, or has done more harm than
    /// is allowed. `wanted` is how many residents had to leave.
    fn check_harm(
        &self,
        before: &Cluster,
        allows: AllowedHarm,
        wanted: u64,
        mut blocked: Vec<Resident>,
    ) -> Result<(), Refusal> {
        let after = &self.cluster;
        let losses = Losses::between(before, &self.outcome());
        let only_degrades =
            losses.down.is_empty() && losses.waiting.is_empty() && self.victims.is_empty();
        let is_allowed = losses.is_harmless() || (allows == AllowedHarm::Degraded && only_degrades);
        if is_allowed && blocked.is_empty() {
            return Ok(());
        }

        blocked.retain(|&resident| after.has_resident(resident));
        let blocked_work: BTreeSet<WorkId> =
            blocked.iter().map(|&resident| after.locate(resident)).map(|(id, _)| id).collect();
        let lost: u64 = losses
            .hurt()
            .map(|id| before.serving_count(id).saturating_sub(after.serving_count(id)))
            .sum();
        Err(Refusal::CannotDrain {
            losses: Box::new(losses),
            blocked: blocked_work.into_iter().collect(),
            progress: Progress { wanted, fit: wanted.saturating_sub(lost + blocked.len() as u64) },
            after: Box::new(after.clone()),
            add_caveats: Unsure::default(),
        })
    }
}
