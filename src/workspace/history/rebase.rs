//! Moves a history onto a new base. The steps of its present state are replayed at once, and those
//! of any other state only when undo or redo goes there.
//!
//! No step is dropped. One that does not work on the new base stays in its place as blocked, and is
//! tried again in the next rebase.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use imbl::Vector;

use crate::engine::CancelToken;
use crate::engine::model::index::CompactCluster;
use crate::workspace::WorkspaceError;
use crate::workspace::history::kept::{Deferred, Kept};
use crate::workspace::history::state::{blocked_steps_not_in, steps_after};
use crate::workspace::history::{Attempt, History, Id, State, Step};

type Steps = Vector<Arc<Step>>;

/// A step that has been replayed, with the state that it led to.
struct ReplayedStep {
    attempt: Attempt,
    state: State<CompactCluster>,
}

/// A position in [`Rebase::replayed`]. `None` stands for the new base.
type Position = Option<usize>;

/// Scenarios often begin with the same steps. So the results form a tree, and a step is run only
/// once for each list of steps that comes before it.
pub struct Rebase<'a> {
    old_base: &'a State,
    new_base: Arc<State>,
    /// The blocked steps of the old base that the new base cannot have, since a save left them
    /// out.
    left_out: &'a HashSet<Id>,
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
    pub fn new(
        old_base: &'a State,
        new_base: &State,
        left_out: &'a HashSet<Id>,
        cancel: &'a CancelToken,
    ) -> Self {
        Self {
            old_base,
            new_base: new_base.clone().into(),
            left_out,
            steps_in_old_base: old_base.working_step_ids(),
            steps_in_new_base: new_base.working_step_ids(),
            replayed: Vec::new(),
            next: HashMap::new(),

            latest: (None, new_base.clone()),
            cancel,
        }
    }

    /// Whether the state that was the old base becomes exactly the new base.
    pub fn keeps_base(&self) -> bool {
        !self.old_base.steps.iter().any(|step| self.left_out.contains(&step.id))
    }

    /// Returns the new history, and the result of each step that leads to its present state.
    pub fn history(&mut self, old: &History) -> Result<(History, Vec<Attempt>), WorkspaceError> {
        let steps = match self.steps_since_old_base(&old.now.steps) {
            Some(steps) => steps,
            None => self.merge_towards(&old.now.compacted()),
        };
        let mut position = None;
        let mut attempts = Vec::new();
        for step in self.for_new_base(&steps) {
            let index = match self.next.get(&(position, step.id)) {
                Some(&known) => known,
                None => self.replay(position, Step::clone(&step))?,
            };
            attempts.push(self.replayed[index].attempt.clone());
            position = Some(index);
        }
        self.go_to(position);
        let end = self.latest.1.clone();
        let history = History {
            now: State { id: old.now.id, last_change: old.now.last_change.clone(), ..end },
            past: self.defer_all(&old.past)?,
            future: self.defer_all(&old.future)?,
            clock_run: old.clock_run,
        };
        Ok((history, attempts))
    }

    fn defer_all(&self, old: &Vector<Arc<Kept>>) -> Result<Vector<Arc<Kept>>, WorkspaceError> {
        old.iter().map(|kept| Ok(Arc::new(Kept::Deferred(self.defer(kept)?)))).collect()
    }

    fn defer(&self, old: &Kept) -> Result<Deferred, WorkspaceError> {
        let steps = match old {
            // This is the usual case for a live source, and its cost does not grow with the steps.
            Kept::Deferred(old) if old.base.steps.is_empty() && self.old_base.steps.is_empty() => {
                old.steps.clone()
            }
            _ => self.for_new_base(&match self.steps_since_old_base(&old.steps()) {
                Some(steps) => steps,
                None => {
                    let state = old.compact(self.cancel).map_err(|_| WorkspaceError::Cancelled)?;
                    self.merge_towards(&state)
                }
            }),
        };
        let (id, last_change) = old.identity();
        Ok(Deferred { id, last_change, base: self.new_base.clone(), steps })
    }

    /// Those of a state's steps that the new base lacks. `None` if the state does not continue from
    /// the old base, as after an undo past a save.
    fn steps_since_old_base(&self, steps: &Steps) -> Option<Steps> {
        steps_after(steps, &self.old_base.steps, self.left_out)
    }

    /// One merge that leads from the old base to `state`, and then the state's blocked steps.
    fn merge_towards(&self, state: &State<CompactCluster>) -> Steps {
        let before = CompactCluster::new(self.old_base.cluster.clone());
        let merge = Step::merge_of_unsaved(before, state.cluster.clone());
        let mut steps = Vector::unit(Arc::new(merge));
        steps.extend(blocked_steps_not_in(&state.steps, &self.old_base.steps, self.left_out));
        steps
    }

    fn for_new_base(&self, steps: &Steps) -> Steps {
        steps.iter().map(|step| step.apart_from_base(&self.steps_in_old_base)).collect()
    }

    fn go_to(&mut self, position: Position) {
        if self.latest.0 != position {
            let state = match position {
                Some(index) => self.replayed[index].state.restored(),
                None => State::clone(&self.new_base),
            };
            self.latest = (position, state);
        }
    }

    /// Replays one step on the state at `from`, and returns the position of the result.
    fn replay(&mut self, from: Position, step: Step) -> Result<usize, WorkspaceError> {
        self.go_to(from);
        let (position, state) = &mut self.latest;
        let id = step.id;
        let attempt = state.replay(step, &self.steps_in_new_base, self.cancel);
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
