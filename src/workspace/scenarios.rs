//! Scenarios: named lines of work on one cluster, each with its own undo. One is open, and the others wait on a shelf.

use std::sync::Arc;

use super::records::Record;
use super::replay::commands;
use super::timeline::{Timeline, is_replayable};
use super::{Answer, Switched, Workspace};
use crate::engine::refusal::Kind;
use crate::engine::{Cluster, Name, Refusal, Watch};
use crate::file::scenarios::{MAIN, ScenarioSpec, Stored};
use crate::file::{self};
use crate::language::request::Switch;
use crate::language::script::split_line;
use crate::language::text::shown;
use crate::plan::compare::Scenario;

#[derive(Clone)]
struct Slot {
    name: Name,
    /// `None` while it is open.
    timeline: Option<Arc<Timeline>>,
    /// Tells it from an earlier one of the same name.
    born: u64,
    /// Stored commands that were refused. They are stored again, since the cluster may yet change to suit them.
    unmade: Vec<String>,
}

#[derive(Clone)]
pub(super) struct Shelf {
    /// `main` is the first.
    slots: Arc<Vec<Slot>>,
    open: usize,
    /// Grows whenever a scenario is opened, started or dropped.
    pub generation: u64,
}

/// Each scenario's name, birth and revision.
pub(super) type Versions = Vec<(Name, u64, u64)>;

impl Shelf {
    pub fn new(generation: u64) -> Self {
        let main = Slot { name: MAIN.into(), timeline: None, born: 0, unmade: Vec::new() };
        Self { slots: vec![main].into(), open: 0, generation }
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
        self.shelf.slots.iter().map(|slot| (&slot.name, slot.timeline.as_deref().unwrap_or(&self.timeline)))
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
            unmade: slot.unmade.clone(),
        };
        self.shelf.slots.iter().zip(self.timelines()).map(scenario).collect()
    }

    pub(super) fn versions(&self) -> Versions {
        let slots = self.shelf.slots.iter().zip(self.timelines());
        slots.map(|(slot, (name, timeline))| (name.clone(), slot.born, timeline.now.revision)).collect()
    }

    /// Opens the scenario. If there is none of this name, it starts where `start` stands.
    pub(super) fn enter(&mut self, name: &Name, start: &Timeline) {
        let (shelf, found) = (self.shelf.generation + 1, self.shelf.find(name));
        let slots = Arc::make_mut(&mut self.shelf.slots);
        let at = found.unwrap_or_else(|| {
            let timeline = Some(start.branch().into());
            slots.push(Slot { name: name.clone(), timeline, born: shelf, unmade: Vec::new() });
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
        Arc::make_mut(&mut self.shelf.slots).remove(at);
        self.go_to(&open);
    }

    pub(super) fn switch(&mut self, text: &str, name: &Name, switch: &Switch) -> Result<Answer, String> {
        let (is_new, from) = (self.shelf.find(name).is_none(), self.scenario().clone());
        let unknown = |name| Ok(Answer::Refused(self.refuse(text, Refusal::not_found(Kind::Scenario, name))));
        let arrival = if is_new { Record::Branch(name.to_string()) } else { Record::Switch(name.to_string()) };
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
                return Err(format!("{} cannot be dropped; `scenario {MAIN} --from NAME` replaces it", shown(MAIN)));
            }
            Switch::Drop if is_new => return unknown(name),
            Switch::Drop => {
                self.forget(name);
                (vec![Record::Drop(name.to_string())], None)
            }
        };
        self.record_all(&records);
        self.write_log(text, Ok(Default::default()));
        let (now, unmade) = (self.scenario().clone(), self.shelf.slots[self.shelf.open].unmade.clone());
        Ok(Answer::Switched(Switched { now, from, dropped: (*switch == Switch::Drop).then(|| name.clone()), unmade }))
    }

    /// Each is the commands since `main` as it is, if it has all of `main`'s; and otherwise a whole cluster.
    pub(super) fn stored_scenarios(&self) -> Result<Vec<Stored>, String> {
        let shared = self.main().script();
        let store = |(slot, (name, timeline)): (&Slot, (&Name, &Timeline))| {
            let script = timeline.script();
            let (cluster, lines) =
                match script.strip_prefix(&shared[..]).filter(|own| is_replayable(own) && is_replayable(&shared)) {
                    Some(own) => (String::new(), own),
                    None => (file::render(&timeline.now.cluster, None)?, &[][..]),
                };
            let commands = lines.iter().chain(&slot.unmade).map(|line| format!("{line}\n")).collect();
            Ok((name.clone(), ScenarioSpec { commands, cluster }))
        };
        self.shelf.slots.iter().zip(self.timelines()).skip(1).map(store).collect()
    }

    fn make_stored(&mut self, text: &str, watch: &Watch) -> Vec<String> {
        let (mut cluster, mut made, mut unmade): (Cluster, Vec<_>, _) =
            (self.cluster().clone(), Vec::new(), Vec::new());
        for line in text.lines().flat_map(split_line) {
            let all = commands(std::slice::from_ref(&line)).ok().filter(|all| !all.is_empty());
            match all.and_then(|all| cluster.apply_all(&all, watch).ok()) {
                Some(outcome) => {
                    cluster = outcome.cluster;
                    made.push(line);
                }
                None => unmade.push(line),
            }
        }
        if !made.is_empty() {
            self.timeline.push(&made, cluster);
        }
        unmade
    }

    /// Adds the scenarios of the file that has just been opened.
    pub(super) fn open_stored(&mut self, stored: Vec<Stored>, watch: &Watch) -> Result<(), String> {
        for (name, spec) in stored {
            self.go_to(&name);
            if !spec.cluster.is_empty() {
                let origin = format!("the cluster of scenario {}", shown(&name));
                let cluster = file::load(&spec.cluster, &origin, &self.cluster().settings.name, watch);
                self.timeline.jump(cluster.map_err(|error| error.to_string())?, "is a cluster that was stored whole");
                // It never was what `main` is now.
                self.timeline = self.timeline.branch();
            }
            let unmade = self.make_stored(&spec.commands, watch);
            Arc::make_mut(&mut self.shelf.slots)[self.shelf.open].unmade = unmade;
            self.go_to(MAIN);
        }
        self.saved = self.versions().into();
        Ok(())
    }
}
