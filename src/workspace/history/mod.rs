//! The history of one scenario: its present state, and the states that undo and redo lead to.
//!
//! A [`State`] is a list of typed [`Step`]s on top of the base, with the cluster that they lead to.
//! Undo and redo swap states. A [`Rebase`] moves every state onto a new base.

mod kept;
mod rebase;
mod state;
mod step;
mod targets;

use std::collections::HashSet;
use std::sync::Arc;

use imbl::Vector;
pub use rebase::Rebase;
pub use state::{Attempt, State};
pub use step::{Action, Id, Merge, Step};
pub use targets::StoredTargets;

use crate::engine::model::units::Seconds;
use crate::engine::{CancelToken, Cluster, Command, Refusal};
use crate::workspace::history::kept::Kept;

const MAX_UNDOS: usize = 1000;

#[derive(Clone)]
pub struct History {
    now: State,
    /// The states that `undo` goes back to, with the nearest last.
    past: Vector<Arc<Kept>>,
    /// The states that `redo` goes forward to, with the nearest last.
    future: Vector<Arc<Kept>>,
    /// How far the console's clock has run, if running it is the newest step.
    clock_run: Option<Seconds>,
}

impl History {
    /// A history that begins at `state`, with nothing to undo.
    pub fn starting_at(state: State) -> Self {
        Self { now: state, past: Vector::new(), future: Vector::new(), clock_run: None }
    }

    pub fn now(&self) -> &State {
        &self.now
    }

    /// Moves to `state` as one change that can be undone. `last_change` holds the steps that the
    /// undo will name.
    pub fn go_to(&mut self, state: State, last_change: Vec<Arc<Step>>) {
        let last_change =
            last_change.iter().map(|step| step.apart_from_base(&HashSet::new())).collect();
        let previous = self.replace_now(State { id: Id::unique(), last_change, ..state });
        self.past.push_back(previous);
        if self.past.len() > MAX_UNDOS {
            self.past.pop_front();
        }
        self.future.clear();
    }

    /// Adds commands that have been run, and that led to `cluster`.
    pub fn push(&mut self, commands: Vec<Command>, cluster: Cluster) -> Arc<Step> {
        let mut next = self.now.clone();
        let step = next.add(Step::of_commands(commands), cluster);
        self.go_to(next, vec![step.clone()]);
        step
    }

    /// Adds one tick of the console's clock, which led to `cluster`. If the clock `continues` to
    /// run, the tick joins the newest step; returns whether it did.
    pub fn tick(&mut self, seconds: Seconds, continues: bool, cluster: Cluster) -> bool {
        let earlier_ticks = if continues { self.clock_run } else { None };
        let total = earlier_ticks.unwrap_or(0) + seconds;
        let commands = vec![Command::Advance(total)];
        if earlier_ticks.is_some() {
            self.now.steps.pop_back();
            let step = self.now.add(Step::of_commands(commands), cluster);
            self.now.last_change = Arc::new([step]);
            self.now.id = Id::unique();
        } else {
            self.push(commands, cluster);
        }
        self.clock_run = Some(total);
        earlier_ticks.is_some()
    }

    /// Makes the next tick of the clock begin a new step.
    pub fn end_clock_run(&mut self) {
        self.clock_run = None;
    }

    /// Returns the steps that were undone.
    pub fn undo(&mut self, cancel: &CancelToken) -> Result<Arc<[Arc<Step>]>, Refusal> {
        let earlier = self.past.back().ok_or(Refusal::NothingToUndo)?.restored(cancel)?;
        self.past.pop_back();
        let undone_steps = self.now.last_change.clone();
        let undone = self.replace_now(earlier);
        self.future.push_back(undone);
        Ok(undone_steps)
    }

    /// Returns the steps that were redone.
    pub fn redo(&mut self, cancel: &CancelToken) -> Result<Arc<[Arc<Step>]>, Refusal> {
        let later = self.future.back().ok_or(Refusal::NothingToRedo)?.restored(cancel)?;
        self.future.pop_back();
        let previous = self.replace_now(later);
        self.past.push_back(previous);
        Ok(self.now.last_change.clone())
    }

    fn replace_now(&mut self, next: State) -> Arc<Kept> {
        self.end_clock_run();
        Arc::new(Kept::Compact(std::mem::replace(&mut self.now, next).compacted()))
    }
}
