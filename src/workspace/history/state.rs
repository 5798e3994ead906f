//! One state of a scenario: its steps since the base, and the cluster that they lead to.

use std::collections::HashSet;
use std::sync::Arc;

use imbl::Vector;

use crate::engine::model::event::Events;
use crate::engine::model::index::CompactCluster;
use crate::engine::model::refusal::Invalid;
use crate::engine::model::units::Time;
use crate::engine::{CancelToken, Cluster, Command, Refusal};
use crate::file::reconcile::reconcile;
use crate::workspace::Refused;
use crate::workspace::changes::run_commands;
use crate::workspace::history::targets::{Creators, StoredTargets, Targets};
use crate::workspace::history::{Action, Id, Merge, Step};

/// A state that is kept for undo holds a [`CompactCluster`], which takes less memory.
#[derive(Clone)]
pub struct State<C = Cluster> {
    /// The id changes with every change that the user makes, and stays the same in a rebase.
    pub id: Id,
    pub cluster: C,
    /// Every step since the base, including the blocked ones.
    pub steps: Vector<Arc<Step>>,
    /// The steps that undoing this state takes back.
    pub(super) last_change: Arc<[Arc<Step>]>,
    pub(super) creators: Creators,
}

/// The result of trying one step, for a report on a replay.
#[derive(Clone)]
pub struct Attempt {
    /// The step, which is marked as blocked if it did not work.
    pub step: Arc<Step>,
    pub before: CompactCluster,
    pub after: CompactCluster,
    /// The cluster's time after the step.
    pub time: Time,
    pub events: Events,
    /// Describes each newer edit that a merge replaced.
    pub conflicts: Vec<String>,
}

impl<C> State<C> {
    fn map_cluster<D>(self, convert: fn(C) -> D) -> State<D> {
        let Self { id, cluster, steps, last_change, creators } = self;
        State { id, cluster: convert(cluster), steps, last_change, creators }
    }
}

impl State<CompactCluster> {
    pub(super) fn restored(&self) -> State {
        self.clone().map_cluster(CompactCluster::restore)
    }
}

impl Step {
    /// A step that reapplies the unsaved edits between two clusters.
    pub fn merge_of_unsaved(before: CompactCluster, after: CompactCluster) -> Self {
        let description = "brought back unsaved changes that no command stands for";
        Self::new(Action::Merge(Box::new(Merge { before, after, description })))
    }
}

impl State {
    /// The state of a cluster that has just been read.
    pub fn base(cluster: Cluster) -> Self {
        Self {
            id: Id::unique(),
            cluster,
            steps: Vector::new(),
            last_change: Arc::default(),
            creators: Creators::default(),
        }
    }

    /// The state's id and steps alone, which keep no large cluster alive.
    pub fn without_cluster(&self) -> Self {
        Self { cluster: Cluster::default(), ..self.clone() }
    }

    pub(super) fn compacted(&self) -> State<CompactCluster> {
        self.clone().map_cluster(CompactCluster::new)
    }

    /// Adds a step that has been run already, and that led to `cluster`.
    pub fn add(&mut self, mut step: Step, cluster: Cluster) -> Arc<Step> {
        let mut targets = self.targets_of(&step);
        targets.add_moved_pods(step.commands(), &self.cluster, &cluster);
        if let Some(earlier) = &step.targets {
            targets.keep_missing(earlier);
        }
        step.targets = Some(targets.into());
        step.blocked = None;
        self.creators.add(step.id, step.commands());
        self.cluster = cluster;
        self.push(step)
    }

    fn push(&mut self, step: Step) -> Arc<Step> {
        let step = Arc::new(step);
        self.steps.push_back(step.clone());
        step
    }

    /// The objects that the step would act on if it were applied now.
    fn targets_of(&self, step: &Step) -> Targets {
        Targets::of(step.commands(), &self.cluster, &self.creators)
    }

    /// Gives a step from a journal the objects that it was made for.
    pub fn with_targets(&self, step: Step, targets: &StoredTargets) -> Step {
        let mut creators = Creators::default();
        for earlier in &self.steps {
            creators.add(earlier.id, earlier.commands());
        }
        Step { targets: Some(Targets::from_stored(targets, &creators).into()), ..step }
    }

    /// As [`Self::attempt`], but the step is also blocked if it would act on other objects than it
    /// was made for. Objects that `steps_in_base` created count as objects of the base.
    pub fn replay(
        &mut self,
        step: Step,
        steps_in_base: &HashSet<Id>,
        cancel: &CancelToken,
    ) -> Attempt {
        let Some(mut intended) = step.targets.clone() else { return self.attempt(step, cancel) };
        if intended.has_creator_among(steps_in_base) {
            Arc::make_mut(&mut intended).forget_creators(steps_in_base);
        }
        let mut targets = self.targets_of(&step);
        targets.forget_creators(steps_in_base);
        if let Some(reason) = targets.other_object(&intended) {
            return self.block(step, reason);
        }
        // The engine chooses which pod to move, so that is known only afterwards.
        let mut next = self.clone();
        let attempt = next.attempt(step.clone(), cancel);
        if let Some(reason) = attempt.step.targets.as_ref().and_then(|now| now.other_pod(&intended))
        {
            return self.block(step, reason);
        }
        *self = next;
        attempt
    }

    /// Applies the step. If it fails, it is still added, marked as blocked.
    pub fn attempt(&mut self, step: Step, cancel: &CancelToken) -> Attempt {
        match &*step.action.clone() {
            Action::Commands(commands) => {
                match run_commands(&self.cluster, &step.shown(), commands, Cluster::apply, cancel) {
                    Ok(outcome) => {
                        Attempt { events: outcome.events, ..self.succeed(step, outcome.cluster) }
                    }
                    Err(refused) => self.fail(step, refused),
                }
            }
            Action::Merge(merge) => {
                let before = merge.before.clone().restore();
                let after = merge.after.clone().restore();
                match reconcile(&before, &after, &self.cluster, cancel) {
                    Ok(merged) => Attempt {
                        conflicts: merged.conflicts,
                        ..self.succeed(step, merged.cluster)
                    },
                    Err(error) => self
                        .block(step, Invalid::CannotMerge { cause: error.first_message().into() }),
                }
            }
            Action::Unreadable { cause } => {
                let invalid = Invalid::Unread {
                    file: step.shown().into(),
                    cause: Some(cause.as_str().into()),
                };
                self.block(step, invalid)
            }
        }
    }

    /// Adds the step as blocked, for a reason that the engine did not find.
    fn block(&mut self, step: Step, reason: Invalid) -> Attempt {
        let refused =
            Refused::without_command(&step.shown(), &self.cluster, Refusal::Invalid(reason));
        self.fail(step, refused)
    }

    fn succeed(&mut self, step: Step, cluster: Cluster) -> Attempt {
        let before = CompactCluster::new(self.cluster.clone());
        let after = CompactCluster::new(cluster.clone());
        let step = self.add(step, cluster);
        Attempt {
            step,
            before,
            after,
            time: self.cluster.now(),
            events: Events::default(),
            conflicts: Vec::new(),
        }
    }

    fn fail(&mut self, step: Step, refused: Arc<Refused>) -> Attempt {
        let step = self.push(Step { blocked: Some(refused), ..step });
        let before = CompactCluster::new(self.cluster.clone());
        Attempt {
            step,
            after: before.clone(),
            before,
            time: self.cluster.now(),
            events: Events::default(),
            conflicts: Vec::new(),
        }
    }

    /// The steps that were added since `earlier`, with those of its steps that a save has
    /// `left_out`. `None` if this state does not continue from it.
    pub fn steps_after(&self, earlier: &Self, left_out: &HashSet<Id>) -> Option<Vector<Arc<Step>>> {
        steps_after(&self.steps, &earlier.steps, left_out)
    }

    pub fn working_step_ids(&self) -> HashSet<Id> {
        self.working_steps().map(|step| step.id).collect()
    }

    pub fn working_steps(&self) -> impl Iterator<Item = &Arc<Step>> {
        self.steps.iter().filter(|step| !step.is_blocked())
    }

    pub fn blocked_steps(&self) -> impl Iterator<Item = &Arc<Step>> {
        self.steps.iter().filter(|step| step.is_blocked())
    }

    /// The blocked steps that `other` does not have, or that a save has `left_out`.
    pub fn blocked_steps_not_in(&self, other: &Self, left_out: &HashSet<Id>) -> Vector<Arc<Step>> {
        blocked_steps_not_in(&self.steps, &other.steps, left_out)
    }

    /// The commands that lead here from the base, or `None` if a merge is on the way.
    pub fn commands(&self) -> Option<Vec<Command>> {
        if self.working_steps().any(|step| step.is_merge()) {
            return None;
        }
        Some(self.working_steps().flat_map(|step| step.commands()).cloned().collect())
    }

    /// The steps as a script. A merge and a blocked step cannot be run, so each is a comment.
    pub fn script(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for (number, step) in (1..).zip(&self.steps) {
            if step.is_blocked() {
                lines.push(step.as_blocked_comment());
            } else if let Action::Merge(merge) = &*step.action {
                lines.push(format!("# step {number} {}", merge.description));
            } else {
                lines.extend(step.script_lines());
            }
        }
        lines
    }
}

/// The steps that were added since `earlier`, after those of its steps that are `left_out` and
/// still here. `None` if `steps` does not continue from `earlier`. A blocked step has no effect, so
/// it may be missing.
pub(super) fn steps_after(
    steps: &Vector<Arc<Step>>,
    earlier: &Vector<Arc<Step>>,
    left_out: &HashSet<Id>,
) -> Option<Vector<Arc<Step>>> {
    let mut rest = steps.iter().peekable();
    let mut found = Vector::new();
    for old in earlier {
        match rest.next_if(|step| step.id == old.id) {
            Some(step) if left_out.contains(&step.id) => found.push_back(step.clone()),
            None if !old.is_blocked() => return None,
            Some(_) | None => {}
        }
    }
    found.extend(rest.cloned());
    Some(found)
}

/// The blocked steps that `others` does not have, or that are `left_out`.
pub(super) fn blocked_steps_not_in(
    steps: &Vector<Arc<Step>>,
    others: &Vector<Arc<Step>>,
    left_out: &HashSet<Id>,
) -> Vector<Arc<Step>> {
    let is_own = |id| left_out.contains(&id) || others.iter().all(|other| other.id != id);
    steps.iter().filter(|step| step.is_blocked() && is_own(step.id)).cloned().collect()
}
