//! Emptying nodes: at once when they fail, and within each workload's budget when they are drained.

use std::collections::BTreeSet;

use crate::engine::change::Change;
use crate::engine::change::tasks::StopReason;
use crate::engine::model::ask::WorkId;
use crate::engine::model::caveats::{CaveatScope, Unsure};
use crate::engine::model::cluster::Cluster;
use crate::engine::model::command::AllowedHarm;
use crate::engine::model::event::EventKind;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::losses::Losses;
use crate::engine::model::node::NodeState;
use crate::engine::model::refusal::Refusal;
use crate::engine::model::residents::Resident;
use crate::engine::model::shortage::Progress;
use crate::engine::model::table::NodeId;
use crate::engine::model::taints::Effect;
use crate::engine::model::units::Time;

impl Cluster {
    pub fn is_waited_for(&self, resident: Resident) -> bool {
        let ask = self.ask_of(resident);
        matches!(resident, Resident::Task(_))
            && !ask.serves()
            && self.scheduler(ask.group).is_some()
    }

    /// When the last of the jobs that a drain of the node waits for ends. `None` if there is none;
    /// `Some(None)` if one never does.
    pub fn drained_at(&self, node: NodeId) -> Option<Option<Time>> {
        let tasks = self
            .tasks_on(node)
            .filter(|&task| self.is_waited_for(Resident::Task(task)))
            .map(|task| self.tasks[&task]);
        let ends = tasks.map(|task| Some(task.started + self.jobs[task.job].spec.duration?));
        ends.reduce(|a, b| Some(a?.max(b?)))
    }
}

impl Change<'_> {
    pub(in crate::engine) fn residents(&self, ids: &[NodeId]) -> Vec<Resident> {
        ids.iter().flat_map(|&node| self.cluster.residents_on(node)).collect()
    }

    fn note_leaving_caveats(&mut self, ids: &[NodeId], how: CaveatScope) {
        ids.iter().for_each(|&id| self.unsure.leaving(&self.cluster, &self.cluster.nodes[id], how));
    }

    pub(in crate::engine) fn fail(&mut self, ids: &[NodeId]) {
        self.set_state(ids, NodeState::Down, EventKind::NodeFailed);
        self.note_leaving_caveats(ids, CaveatScope::Emptying);
        self.clear(self.residents(ids), true);
    }

    /// Takes off a node what does not tolerate its `NoExecute` taints.
    pub(in crate::engine) fn expel_intolerant(&mut self, id: NodeId) {
        let (cluster, mut residents) = (&self.cluster, self.residents(&[id]));
        residents.retain(|&resident| {
            let mut taints =
                cluster.nodes[id].untolerated(&cluster.ask_of(resident).work.tolerates);
            taints.any(|taint| taint.effect == Effect::NoExecute)
        });
        self.clear(residents, false);
    }

    /// They go at once, so that no follower is promoted that is about to go too.
    pub(in crate::engine) fn clear(&mut self, residents: Vec<Resident>, lost: bool) {
        let mut touched = BTreeSet::new();
        for resident in residents {
            match resident {
                Resident::Replica(id, node) => {
                    let event = match (lost, self.cluster.domains[id].leader == Some(node)) {
                        (false, _) => EventKind::ReplicaRemoved,
                        (true, true) => EventKind::LeaderLost,
                        (true, false) => EventKind::ReplicaLost,
                    };
                    self.remove_replica(id, node, event);
                    touched.insert(id);
                }
                Resident::Task(task) => self.put_back(task, StopReason::PutBack),
            }
        }
        touched.into_iter().for_each(|id| self.elect(id));
    }

    /// One at a time, and each placed before the next. Gives those whose budgets never let them go.
    fn evict_within_budgets(&mut self, mut staying: Vec<Resident>) -> Vec<Resident> {
        loop {
            let before = staying.len();
            staying.retain(|&resident| {
                if !self.cluster.has_resident(resident) {
                    return false;
                }
                let may_go = self.cluster.may_evict(resident);
                if may_go {
                    self.evict(resident, StopReason::PutBack);
                    // kubectl asks for all evictions at once, so a replacement may come before or
                    // after the next.
                    if self
                        .cluster
                        .variation
                        .is_none_or(|it| it.draw(self.work) % 3 < it.draw(1) % 3)
                    {
                        self.settle();
                    }
                }
                !may_go
            });
            self.settle();
            if staying.len() == before {
                return staying;
            }
        }
    }

    /// If it `waits`, Slurm's jobs stay until they end.
    pub(in crate::engine) fn drain(
        &mut self,
        ids: &[NodeId],
        allows: AllowedHarm,
        waits: bool,
    ) -> Result<(), Refusal> {
        self.cluster.is_draining = true;
        let verdict = self.empty(ids, allows, waits);
        self.cluster.is_draining = false;
        verdict
    }

    fn empty(&mut self, ids: &[NodeId], allows: AllowedHarm, waits: bool) -> Result<(), Refusal> {
        let (before, mut residents) = (self.cluster.clone(), self.residents(ids));
        residents.retain(|&resident| {
            !before.ask_of(resident).workload().is_some_and(JobSpec::follows_nodes)
        });
        residents.retain(|&resident| !waits || !before.is_waited_for(resident));
        let up: Vec<_> = ids.iter().copied().filter(|&id| before.nodes[id].is_up()).collect();
        self.set_state(&up, NodeState::Cordoned, EventKind::NodeCordoned);
        self.note_leaving_caveats(ids, CaveatScope::Emptying);
        if allows != AllowedHarm::Any && !residents.is_empty() {
            self.note_leaving_caveats(ids, CaveatScope::Evicting);
        }
        if let Some(variation) = before.variation {
            let mut turns = 0..;
            residents.sort_by_cached_key(|_| turns.next().map(|turn| variation.draw(turn)));
        }
        let (budgeted, free) = residents.iter().partition(|&&resident| {
            let (id, _) = before.locate(resident);
            before.variation.is_some() || before.has_budget(id) || !before.may_evict(resident)
        });
        self.clear(free, false);
        self.settle();
        let mut staying = self.evict_within_budgets(budgeted);
        if allows == AllowedHarm::Any {
            self.clear(staying, false);
            self.settle();
            return Ok(());
        }
        let (after, losses) = (&self.cluster, Losses::between(&before, &self.outcome()));
        let only_degrades =
            losses.down.is_empty() && losses.waiting.is_empty() && self.victims.is_empty();
        if (losses.is_harmless() || (allows == AllowedHarm::Degraded && only_degrades))
            && staying.is_empty()
        {
            return Ok(());
        }
        staying.retain(|&resident| after.has_resident(resident));
        let blocked: BTreeSet<WorkId> =
            staying.iter().map(|&resident| after.locate(resident).0).collect();
        let lost: u64 = losses
            .hurt()
            .map(|id| before.serves_with(id).saturating_sub(after.serves_with(id)))
            .sum();
        let wanted = residents.len() as u64;
        Err(Refusal::CannotDrain {
            losses: Box::new(losses),
            blocked: blocked.into_iter().collect(),
            progress: Progress { wanted, fit: wanted.saturating_sub(lost + staying.len() as u64) },
            after: Box::new(after.clone()),
            doubt: Unsure::default(),
        })
    }
}
