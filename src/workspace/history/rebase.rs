//! Replays the steps of a history on a new base, for the present state and for every state that
//! undo and redo can reach.
//!
//! No step is dropped. One that does not work on the new base stays in its place as blocked, and is
//! tried again in the next rebase.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use imbl::Vector;

use crate::engine::CancelToken;
use crate::engine::model::index::CompactCluster;
use crate::engine::model::refusal::Invalid;
use crate::workspace::WorkspaceError;
use crate::workspace::history::{Attempt, History, Id, State, Step};

/// A step that has been replayed, with the state that it led to.
struct ReplayedStep {
    attempt: Attempt,
    state: State<CompactCluster>,
}

/// A position in [`Rebase::replayed`]. `None` stands for the new base.
type Position = Option<usize>;

/// Most states begin with the same steps, also across scenarios. So the results form a tree, and a
/// step is run only once for each list of steps that comes before it.
pub struct Rebase<'a> {
    old_base: State,
    new_base: State,
    /// Blocked steps that the old base holds. A saved file lacks them, so they are tried again.
    inherited: Vec<Arc<Step>>,
    /// The working steps that each base includes.
    steps_in_old_base: HashSet<Id>,
    steps_in_new_base: HashSet<Id>,
    replayed: Vec<ReplayedStep>,
    /// The branches of the tree: the position that a step leads to from another position.
    next: HashMap<(Position, Id), usize>,

    /// The state that was reached last. Continuing from it avoids restoring a compact cluster.
    latest: (Position, State),
    cancel: &'a CancelToken,
}

impl<'a> Rebase<'a> {
    /// `new_base` takes the place of `old_base`. Either may have steps of its own, as a scenario
    /// that is stored in a file has.
    pub fn new(old_base: &State, new_base: &State, cancel: &'a CancelToken) -> Self {
        let stored: HashSet<String> = new_base.steps.iter().map(|step| step.shown()).collect();
        let inherited = old_base.blocked_steps().filter(|step| !stored.contains(&step.shown()));
        Self {
            inherited: inherited.cloned().collect(),
            old_base: old_base.clone(),
            new_base: new_base.clone(),
            steps_in_old_base: old_base.working_steps().map(|step| step.id).collect(),
            steps_in_new_base: new_base.working_steps().map(|step| step.id).collect(),
            replayed: Vec::new(),
            next: HashMap::new(),

            latest: (None, new_base.clone()),
            cancel,
        }
    }

    /// Whether the state that was the old base becomes exactly the new base.
    pub fn keeps_base(&self) -> bool {
        self.inherited.is_empty()
    }

    /// Returns the new history, and the result of each step that leads to its present state.
    pub fn history(&mut self, old: &History) -> Result<(History, Vec<Attempt>), WorkspaceError> {
        let (now, path) = self.state(&old.now.compacted())?;
        let history = History {
            now: now.restored(),
            past: self.states(&old.past)?,
            future: self.states(&old.future)?,
            clock_run: old.clock_run,
        };
        Ok((history, path.into_iter().map(|index| self.replayed[index].attempt.clone()).collect()))
    }

    fn states(
        &mut self,
        old: &Vector<Arc<State<CompactCluster>>>,
    ) -> Result<Vector<Arc<State<CompactCluster>>>, WorkspaceError> {
        let mut rebased = Vector::new();
        for state in old {
            let (state, _) = self.state(state)?;
            rebased.push_back(Arc::new(state));
        }
        Ok(rebased)
    }

    /// Returns the new state, and the position of each of its steps.
    fn state(
        &mut self,
        old: &State<CompactCluster>,
    ) -> Result<(State<CompactCluster>, Vec<usize>), WorkspaceError> {
        let steps = [self.inherited.clone(), old.steps_from(&self.old_base)].concat();
        let mut path = Vec::new();
        for step in steps {
            let from = path.last().copied();
            match self.next.get(&(from, step.id)) {
                Some(&known) => path.push(known),
                None => path.push(self.replay(from, Step::clone(&step))?),
            }
        }
        let end = match path.last() {
            Some(&index) => self.replayed[index].state.clone(),
            None => self.new_base.compacted(),
        };
        Ok((State { id: old.id, last_change: old.last_change.clone(), ..end }, path))
    }

    /// Replays one step on the state at `from`, and returns the position of the result.
    fn replay(&mut self, from: Position, mut step: Step) -> Result<usize, WorkspaceError> {
        let (position, state) = &mut self.latest;
        if *position != from {
            *state = from.map_or_else(
                || self.new_base.clone(),
                |index| self.replayed[index].state.restored(),
            );
        }
        let id = step.id;
        let mut targets = state.targets_of(&step);
        targets.forget_creators(&self.steps_in_new_base);
        let mut unintended = None;
        if let Some(intended) = step.targets.as_mut().map(Arc::make_mut) {
            intended.forget_creators(&self.steps_in_old_base);
            unintended = targets.first_unintended(intended);
        }
        let attempt = match unintended {
            Some((kind, name)) => state.block(step, Invalid::OtherObject { kind, name }),
            None => state.attempt(step, self.cancel),
        };
        if self.cancel.is_cancelled() {
            return Err(WorkspaceError::Cancelled);
        }
        let index = self.replayed.len();
        *position = Some(index);
        self.replayed.push(ReplayedStep { attempt, state: state.compacted() });
        self.next.insert((from, id), index);

        self.cancel.report_progress(self.replayed.len() as u64, 0);
        Ok(index)
    }
}
