//! Scenarios: named lines of work on one cluster, each with its own undo. One is open, and the
//! others wait on a shelf.

use std::sync::Arc;

use crate::engine::refusal::Kind;
use crate::engine::{Name, Refusal};
use crate::file::scenarios::{MAIN, ScenarioSpec};
use crate::language::request::Switch;
use crate::plan::compare::Scenario;
use crate::workspace::records::Record;
use crate::workspace::timeline::Timeline;
use crate::workspace::{Answer, Switched, Workspace, WorkspaceError};

#[derive(Clone)]
struct Slot {
    name: Name,
    /// `None` while it is open.
    timeline: Option<Arc<Timeline>>,
    /// Tells it from an earlier one of the same name.
    born: u64,
    /// Stored commands that were refused. They are stored again, since the cluster may yet change
    /// to suit them.
    unmade: Vec<String>,
    /// What the file had for it, whose comments a save keeps.
    stored: Arc<ScenarioSpec>,
}

/// A scenario's name, birth and revision, which together tell one state of it from all others.
pub(super) type Version = (Name, u64, u64);

/// A scenario that `undo` can bring back.
#[derive(Clone)]
struct Dropped {
    slot: Slot,
    position: usize,
    /// Of the scenario that was open afterwards. In that state, the drop is the newest step.
    at: Version,
}

#[derive(Clone)]
pub(super) struct Shelf {
    /// `main` is the first.
    slots: Arc<Vec<Slot>>,
    open: usize,
    /// Grows whenever a scenario is opened, started or dropped.
    pub generation: u64,
    dropped: Vec<Dropped>,
    /// Scenarios that `redo` would drop again, each with the state in which it was brought back.
    restored: Vec<(Name, Version)>,
}

impl Slot {
    fn new(name: Name, timeline: Option<Arc<Timeline>>, born: u64) -> Self {
        Self { name, timeline, born, unmade: Vec::new(), stored: Arc::default() }
    }
}

impl Shelf {
    pub fn new(generation: u64) -> Self {
        let slots = vec![Slot::new(MAIN.into(), None, 0)].into();
        Self { slots, open: 0, generation, dropped: Vec::new(), restored: Vec::new() }
    }

    /// What the file had for a scenario, and which of those commands were refused.
    pub fn stored(&self, name: &str) -> (&ScenarioSpec, &[String]) {
        let slot = &self.slots[self.find(name).unwrap_or(0)];
        (&slot.stored, &slot.unmade)
    }

    pub fn set_stored(&mut self, stored: ScenarioSpec, unmade: Vec<String>) {
        let slot = &mut Arc::make_mut(&mut self.slots)[self.open];
        (slot.stored, slot.unmade) = (stored.into(), unmade);
    }

    fn find(&self, name: &str) -> Option<usize> {
        self.slots.iter().position(|slot| &*slot.name == name)
    }
}

impl Workspace {
    pub fn scenario(&self) -> &Name {
        &self.shelf.slots[self.shelf.open].name
    }

    pub fn scenario_names(&self) -> impl ExactSizeIterator<Item = &Name> {
        self.shelf.slots.iter().map(|slot| &slot.name)
    }

    pub(super) fn timelines(&self) -> impl Iterator<Item = (&Name, &Timeline)> {
        self.shelf
            .slots
            .iter()
            .map(|slot| (&slot.name, slot.timeline.as_deref().unwrap_or(&self.timeline)))
    }

    pub(super) fn timeline_of(&self, name: &str) -> Option<&Timeline> {
        self.timelines().find(|(other, _)| &***other == name).map(|(_, timeline)| timeline)
    }

    pub(super) fn main(&self) -> &Timeline {
        self.timeline_of(MAIN).unwrap_or(&self.timeline)
    }

    pub fn scenarios(&self) -> Vec<Scenario> {
        let scenario = |(slot, (name, timeline)): (&Slot, (&Name, &Timeline))| Scenario {
            name: name.clone(),
            cluster: timeline.now.cluster.clone(),
            is_current: slot.timeline.is_none(),
            refused_commands: slot.unmade.clone(),
        };
        self.shelf.slots.iter().zip(self.timelines()).map(scenario).collect()
    }

    pub(super) fn versions(&self) -> Vec<Version> {
        let slots = self.shelf.slots.iter().zip(self.timelines());
        slots
            .map(|(slot, (name, timeline))| (name.clone(), slot.born, timeline.now.revision))
            .collect()
    }

    /// Opens the scenario. If there is none of this name, it starts where `start` stands.
    pub(super) fn enter(&mut self, name: &Name, start: &Timeline) {
        let (shelf, found) = (self.shelf.generation + 1, self.shelf.find(name));
        let slots = Arc::make_mut(&mut self.shelf.slots);
        let at = found.unwrap_or_else(|| {
            let timeline = Some(start.branch().into());
            slots.push(Slot::new(name.clone(), timeline, shelf));
            slots.len() - 1
        });
        if let Some(timeline) = slots[at].timeline.take() {
            let mut left = std::mem::replace(&mut self.timeline, Arc::unwrap_or_clone(timeline));
            left.break_run();
            slots[self.shelf.open].timeline = Some(left.into());
        }
        (self.shelf.open, self.shelf.generation) = (at, shelf);
    }

    pub(super) fn go_to(&mut self, name: &str) {
        self.enter(&name.into(), &self.timeline.clone());
    }

    /// If it is open, `main` is opened in its place. `main` itself stays.
    pub(super) fn forget(&mut self, name: &str) {
        let Some(at @ 1..) = self.shelf.find(name) else { return };
        let open = if at == self.shelf.open { MAIN.into() } else { self.scenario().clone() };
        self.go_to(MAIN);
        let slot = Arc::make_mut(&mut self.shelf.slots).remove(at);
        self.go_to(&open);
        self.timeline.break_run();
        self.shelf.dropped.push(Dropped { slot, position: at, at: self.version() });
    }

    fn version(&self) -> Version {
        (
            self.scenario().clone(),
            self.shelf.slots[self.shelf.open].born,
            self.timeline.now.revision,
        )
    }

    /// If the newest step was to drop a scenario, brings that back and gives its name.
    pub(super) fn undo_drop(&mut self) -> Option<Name> {
        let version = self.version();
        let newest = self.shelf.dropped.iter().rposition(|dropped| dropped.at == version)?;
        let Dropped { mut slot, position, .. } = self.shelf.dropped.remove(newest);
        while self.shelf.find(&slot.name).is_some() {
            slot.name = format!("{}~", slot.name).into();
        }
        let (name, position) = (slot.name.clone(), position.min(self.shelf.slots.len()));
        Arc::make_mut(&mut self.shelf.slots).insert(position, slot);
        self.shelf.open += usize::from(self.shelf.open >= position);
        self.shelf.generation += 1;
        self.shelf.restored.push((name.clone(), version));
        Some(name)
    }

    /// If the step that was last undone here was to drop a scenario, drops that again and gives its
    /// name.
    pub(super) fn redo_drop(&mut self) -> Option<Name> {
        let version = self.version();
        let (name, _) = self.shelf.restored.pop_if(|(_, at)| *at == version)?;
        self.forget(&name);
        Some(name)
    }

    /// A new change ends what `redo` could make again.
    pub(super) fn forget_redo(&mut self) {
        self.shelf.restored.clear();
    }

    pub(super) fn switch(
        &mut self,
        text: &str,
        name: &Name,
        switch: &Switch,
    ) -> Result<Answer, WorkspaceError> {
        let (is_new, from) = (self.shelf.find(name).is_none(), self.scenario().clone());
        let unknown =
            |name| Ok(Answer::Refused(self.refuse(text, Refusal::not_found(Kind::Scenario, name))));
        let arrival = if is_new {
            Record::Branch(name.to_string())
        } else {
            Record::Switch(name.to_string())
        };
        let (records, from) = match switch {
            Switch::To => {
                self.go_to(name);
                (vec![arrival], is_new.then_some(from))
            }
            Switch::From(other) => {
                let Some(source) = self.timeline_of(other).cloned() else { return unknown(other) };
                self.go_to(name);
                self.timeline.take_over(&source);
                (vec![arrival, Record::Take(other.to_string())], Some(other.clone()))
            }
            Switch::Drop if &**name == MAIN => {
                return Err(WorkspaceError::CannotDropMain);
            }
            Switch::Drop if is_new => return unknown(name),
            Switch::Drop => {
                self.forget(name);
                (vec![Record::Drop(name.to_string())], None)
            }
        };
        self.forget_redo();
        self.record_all(&records);
        self.write_log(text, Ok(Default::default()));
        let (now, unmade) =
            (self.scenario().clone(), self.shelf.slots[self.shelf.open].unmade.clone());
        Ok(Answer::Switched(Switched {
            now,
            from,
            dropped: (*switch == Switch::Drop).then(|| name.clone()),
            unmade,
        }))
    }
}
