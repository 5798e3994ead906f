//! Reduces a journal's records to the changes that were on the screen when it ended. Changes that
//! were undone are left out.

use imbl::Vector;
use indexmap::IndexMap;

use crate::engine::model::units::Seconds;
use crate::file::scenarios::MAIN;
use crate::workspace::history::StoredTargets;
use crate::workspace::journal::Record;

#[derive(Clone, Copy)]
pub enum Change<'a> {
    /// One step, as lines of a script, with the objects that it was made for if they are known.
    Commands(&'a [String], Option<&'a StoredTargets>),
    Clock {
        seconds: Seconds,
        continued: bool,
    },
}

/// The changes that lead to one state of a scenario.
#[derive(Clone)]
pub struct ScenarioChanges<'a> {
    /// The saved scenario that the changes start from.
    pub origin: &'a str,
    /// The text of a whole cluster, which comes before `changes`.
    pub cluster: Option<&'a str>,
    pub changes: Vector<Change<'a>>,
}

impl<'a> ScenarioChanges<'a> {
    fn none_since(origin: &'a str) -> Self {
        Self { origin, cluster: None, changes: Vector::new() }
    }
}

/// Simulates one scenario's records of undo and redo, without running any command.
struct UndoStack<'a> {
    past: Vec<ScenarioChanges<'a>>,
    now: ScenarioChanges<'a>,
    future: Vec<ScenarioChanges<'a>>,
}

impl<'a> UndoStack<'a> {
    fn new(now: ScenarioChanges<'a>) -> Self {
        Self { past: Vec::new(), now, future: Vec::new() }
    }

    fn go_to(&mut self, next: ScenarioChanges<'a>) {
        self.past.push(std::mem::replace(&mut self.now, next));
        self.future.clear();
    }

    fn add(&mut self, change: Change<'a>) {
        let mut next = self.now.clone();
        next.changes.push_back(change);
        self.go_to(next);
    }

    fn undo(&mut self) {
        if let Some(earlier) = self.past.pop() {
            self.future.push(std::mem::replace(&mut self.now, earlier));
        }
    }

    fn redo(&mut self) {
        if let Some(later) = self.future.pop() {
            self.past.push(std::mem::replace(&mut self.now, later));
        }
    }
}

pub struct NetChanges<'a> {
    /// The scenarios that the journal mentions, in that order. A dropped one has `None`.
    scenarios: IndexMap<&'a str, Option<UndoStack<'a>>>,
    /// The scenario that was open at the end.
    pub open: &'a str,
}

impl<'a> NetChanges<'a> {
    pub fn of(records: &'a [Record]) -> Self {
        let mut net = Self { scenarios: IndexMap::new(), open: MAIN };
        for record in records {
            net.play(record);
        }
        net
    }

    /// Each scenario with its changes, or with `None` if it was dropped.
    pub fn scenarios(&self) -> impl Iterator<Item = (&'a str, Option<&ScenarioChanges<'a>>)> {
        self.scenarios.iter().map(|(&name, stack)| (name, stack.as_ref().map(|stack| &stack.now)))
    }

    fn state_of(&self, name: &'a str) -> ScenarioChanges<'a> {
        match self.scenarios.get(name) {
            Some(Some(stack)) => stack.now.clone(),
            Some(None) | None => ScenarioChanges::none_since(name),
        }
    }

    fn open_stack(&mut self) -> &mut UndoStack<'a> {
        let open = self.open;
        let entry = self.scenarios.entry(open).or_default();
        entry.get_or_insert_with(|| UndoStack::new(ScenarioChanges::none_since(open)))
    }

    fn play(&mut self, record: &'a Record) {
        let stack = self.open_stack();
        match record {
            // These are dealt with when the journal is read.
            Record::Base(_) | Record::Saving(_) | Record::LeftOut(_) | Record::Replace(_) => {}
            Record::Undo => stack.undo(),
            Record::Redo => stack.redo(),
            Record::Do(lines) => stack.add(Change::Commands(lines, None)),
            Record::Blocked { lines, targets } => stack.add(Change::Commands(lines, Some(targets))),
            &Record::Clock { seconds, continued } => {
                let tick = Change::Clock { seconds, continued };
                if continued { stack.now.changes.push_back(tick) } else { stack.add(tick) }
            }
            Record::Reset => stack.go_to(ScenarioChanges::none_since(MAIN)),
            Record::Cluster { text } => {
                stack.go_to(ScenarioChanges {
                    cluster: Some(text),
                    ..ScenarioChanges::none_since(MAIN)
                });
            }
            Record::Take(name) => {
                let other = self.state_of(name);
                self.open_stack().go_to(other);
            }
            Record::Switch(name) => self.open = name,
            Record::Branch(name) => {
                let branch = UndoStack::new(stack.now.clone());
                self.scenarios.insert(name, Some(branch));
                self.open = name;
            }
            Record::Drop(name) => {
                self.scenarios.insert(name, None);
                if self.open == name {
                    self.open = MAIN;
                }
            }
        }
    }
}
