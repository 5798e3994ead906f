//! The scenarios of a workspace. A scenario is a named history on top of the base, and exactly one
//! is open.

use std::sync::Arc;

use crate::engine::Name;
use crate::file::scenarios::{MAIN, ScenarioSpec};
use crate::workspace::history::{History, Id, State};

#[derive(Clone)]
pub struct Scenario {
    pub name: Name,
    pub history: History,
    /// The scenario's entry in the file that was opened. A save keeps the entry's comments.
    pub stored: Arc<ScenarioSpec>,
}

impl Scenario {
    pub fn new(name: &str, history: History) -> Self {
        Self { name: name.into(), history, stored: Arc::default() }
    }

    pub fn state(&self) -> &State {
        self.history.now()
    }
}

/// The open scenario and its state at some moment.
#[derive(Clone, PartialEq)]
struct Moment {
    scenario: Name,
    state: Id,
}

/// A scenario that was dropped, and that `undo` can bring back.
#[derive(Clone)]
struct Dropped {
    scenario: Arc<Scenario>,
    position: usize,
    /// When the workspace is at this moment again, the drop is the newest change.
    at: Moment,
}

/// A scenario that `undo` brought back, and that `redo` would drop again.
#[derive(Clone)]
struct Restored {
    name: Name,
    at: Moment,
}

#[derive(Clone)]
pub struct Scenarios {
    /// `main` is always the first.
    all: Vec<Arc<Scenario>>,
    open: usize,
    dropped: Vec<Dropped>,
    restored: Vec<Restored>,
    /// Changes whenever a scenario is opened, added, replaced or dropped.
    generation: Id,
    /// Changes with every change to the scenarios, and never goes back to an earlier value.
    version: Id,
}

impl Scenarios {
    /// Only `main`, with no steps.
    pub fn new(base: &State) -> Self {
        let main = Scenario::new(MAIN, History::starting_at(base.clone()));
        Self {
            all: vec![main.into()],
            open: 0,
            dropped: Vec::new(),
            restored: Vec::new(),
            generation: Id::unique(),
            version: Id::unique(),
        }
    }

    pub fn generation(&self) -> Id {
        self.generation
    }

    pub fn version(&self) -> Id {
        self.version
    }

    pub fn next_generation(&mut self) {
        self.generation = Id::unique();
        self.version = self.generation;
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Scenario> {
        self.all.iter().map(|scenario| &**scenario)
    }

    pub fn get(&self, name: &str) -> Option<&Scenario> {
        self.iter().find(|scenario| &*scenario.name == name)
    }

    pub fn contains(&self, name: &str) -> bool {
        self.position(name).is_some()
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.iter().position(|scenario| &*scenario.name == name)
    }

    pub fn main(&self) -> &Scenario {
        &self.all[0]
    }

    pub fn get_or_main(&self, name: &str) -> &Scenario {
        self.get(name).unwrap_or(self.main())
    }

    pub fn open(&self) -> &Scenario {
        &self.all[self.open]
    }

    pub fn open_history_mut(&mut self) -> &mut History {
        self.version = Id::unique();
        &mut Arc::make_mut(&mut self.all[self.open]).history
    }

    /// Adds a scenario at the end, or in the place of the one with the same name.
    pub fn insert(&mut self, scenario: Scenario) {
        match self.position(&scenario.name) {
            Some(position) => self.all[position] = scenario.into(),
            None => self.all.push(scenario.into()),
        }
        self.next_generation();
    }

    /// Opens a scenario. If there is none with this name, it is added, and begins at `start`.
    pub fn open_or_add(&mut self, name: &str, start: &State) {
        if !self.contains(name) {
            self.insert(Scenario::new(name, History::starting_at(start.clone())));
        }
        self.open_or_main(name);
    }

    /// Opens a scenario, or `main` if there is none with this name.
    pub fn open_or_main(&mut self, name: &str) {
        let position = self.position(name).unwrap_or(0);
        if position != self.open {
            self.open_history_mut().end_clock_run();
            self.open = position;
        }
        self.next_generation();
    }

    /// Takes a scenario out of the list, and returns it with its position. If it was open, `main`
    /// is opened. `main` itself is never taken out.
    pub fn remove(&mut self, name: &str) -> Option<(Arc<Scenario>, usize)> {
        let position = self.position(name).filter(|&position| position > 0)?;
        let open = self.open().name.clone();
        self.open = 0;
        let removed = self.all.remove(position);
        self.open = self.position(&open).unwrap_or(0);
        self.next_generation();
        Some((removed, position))
    }

    /// Removes a scenario in a way that `undo` can take back.
    pub fn drop_scenario(&mut self, name: &str) {
        if let Some((mut scenario, position)) = self.remove(name) {
            Arc::make_mut(&mut scenario).history.end_clock_run();
            self.open_history_mut().end_clock_run();
            self.dropped.push(Dropped { scenario, position, at: self.moment() });
        }
    }

    fn moment(&self) -> Moment {
        Moment { scenario: self.open().name.clone(), state: self.open().state().id }
    }

    /// If the newest change was to drop a scenario, brings the scenario back and returns its name.
    pub fn undo_drop(&mut self) -> Option<Name> {
        let now = self.moment();
        let newest = self.dropped.iter().rposition(|dropped| dropped.at == now)?;
        let Dropped { mut scenario, position, .. } = self.dropped.remove(newest);
        while self.contains(&scenario.name) {
            let name = format!("{}~", scenario.name);
            Arc::make_mut(&mut scenario).name = name.into();
        }
        let name = scenario.name.clone();
        let position = position.min(self.all.len());
        self.all.insert(position, scenario);
        if self.open >= position {
            self.open += 1;
        }
        self.next_generation();
        self.restored.push(Restored { name: name.clone(), at: now });
        Some(name)
    }

    /// If the newest undo brought back a scenario, drops the scenario again and returns its name.
    pub fn redo_drop(&mut self) -> Option<Name> {
        let now = self.moment();
        let Restored { name, .. } = self.restored.pop_if(|restored| restored.at == now)?;
        self.drop_scenario(&name);
        Some(name)
    }

    /// Forgets the drops that `redo` could repeat. Every new change does this.
    pub fn clear_redo(&mut self) {
        self.version = Id::unique();
        self.restored.clear();
    }

    /// The dropped scenarios that `undo` can bring back.
    pub fn dropped_mut(&mut self) -> impl Iterator<Item = &mut Scenario> {
        self.dropped.iter_mut().map(|dropped| Arc::make_mut(&mut dropped.scenario))
    }

    /// Takes over the drops that `undo` and `redo` can reach in `old`, except those of the
    /// scenarios in `kept`, which turned out not to be dropped.
    pub fn inherit_drops(&mut self, old: &Self, kept: &[Name]) {
        self.dropped = old.dropped.clone();
        self.dropped.retain(|dropped| !kept.contains(&dropped.scenario.name));
        self.restored = old.restored.clone();
    }
}
