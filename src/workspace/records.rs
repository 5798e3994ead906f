//! What a journal holds, and what that comes to once all that was undone is left out.

use imbl::Vector;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::engine::units::Seconds;
use crate::file::scenarios::MAIN;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Record {
    /// The cluster file that the changes began from, which shows later what is newer than they are.
    /// Not in every journal.
    Base(String),
    Do(Vec<String>),
    Undo,
    Redo,
    Reset,
    Clock {
        seconds: Seconds,
        continued: bool,
    },
    /// The whole cluster, where no record before this one leads to it.
    Cluster {
        text: String,
        script: Vec<String>,
    },
    /// What follows is of this scenario: one that there is, or one that starts from here.
    Switch(String),
    Branch(String),
    /// It is made the same as this one.
    Take(String),
    Drop(String),
    /// A drop is undone. It is never written, since a replay could not follow it: all that is open
    /// is written instead.
    Restore,
    /// The digest of a file about to be written. If the cluster file has it, all before this is
    /// saved.
    Saving(u64),
}

#[derive(Clone, Copy)]
pub enum Step<'a> {
    Commands(&'a [String]),
    Clock { seconds: Seconds, continued: bool },
}

/// What was on the screen: a whole cluster with the commands that had led to it, if there was one;
/// then steps.
#[derive(Clone)]
pub struct Unsaved<'a> {
    /// The scenario, as it was stored, that this goes on from.
    pub origin: &'a str,
    pub cluster: Option<(&'a str, &'a [String])>,
    pub steps: Vector<Step<'a>>,
}

pub fn base(records: &[Record]) -> Option<&str> {
    records
        .iter()
        .find_map(|record| if let Record::Base(text) = record { Some(&**text) } else { None })
}

/// One scenario's undo, as the records have it.
struct Line<'a> {
    past: Vec<Unsaved<'a>>,
    now: Unsaved<'a>,
    future: Vec<Unsaved<'a>>,
}

impl<'a> Unsaved<'a> {
    fn at(origin: &'a str) -> Self {
        Self { origin, cluster: None, steps: Vector::new() }
    }
}

impl<'a> Line<'a> {
    fn new(now: Unsaved<'a>) -> Self {
        Self { past: Vec::new(), now, future: Vec::new() }
    }

    fn step_to(&mut self, next: Unsaved<'a>) {
        self.past.push(std::mem::replace(&mut self.now, next));
        self.future.clear();
    }

    fn add(&mut self, step: Step<'a>) {
        let mut next = self.now.clone();
        next.steps.push_back(step);
        self.step_to(next);
    }
}

/// What a journal comes to.
pub struct Left<'a> {
    /// Those that it changed or started, and `None` for those that it dropped.
    pub scenarios: IndexMap<&'a str, Option<Unsaved<'a>>>,
    pub open: &'a str,
}

pub fn unsaved(records: &[Record]) -> Left<'_> {
    let (mut lines, mut open) = (IndexMap::<&str, Option<Line<'_>>>::new(), MAIN);
    for record in records {
        let state_of = |name| {
            lines.get(name).and_then(Option::as_ref).map_or(Unsaved::at(name), |it| it.now.clone())
        };
        let other = if let Record::Take(name) = record { state_of(name) } else { state_of(open) };
        let line =
            lines.entry(open).or_default().get_or_insert_with(|| Line::new(Unsaved::at(open)));
        match *record {
            Record::Base(_) | Record::Saving(_) | Record::Restore => {}
            Record::Undo => {
                line.future.extend(line.past.pop().map(|it| std::mem::replace(&mut line.now, it)))
            }
            Record::Redo => {
                line.past.extend(line.future.pop().map(|it| std::mem::replace(&mut line.now, it)))
            }
            Record::Clock { seconds, continued: true } => {
                line.now.steps.push_back(Step::Clock { seconds, continued: true })
            }
            Record::Clock { seconds, continued } => line.add(Step::Clock { seconds, continued }),
            Record::Do(ref commands) => line.add(Step::Commands(commands)),
            Record::Reset => line.step_to(Unsaved::at(MAIN)),
            Record::Cluster { ref text, ref script } => {
                line.step_to(Unsaved { cluster: Some((text, script)), ..Unsaved::at(MAIN) })
            }
            Record::Take(_) => line.step_to(other),
            Record::Switch(ref name) => open = name,
            Record::Branch(ref name) => {
                open = name;
                lines.insert(name, Some(Line::new(other)));
            }
            Record::Drop(ref name) => {
                open = if open == name { MAIN } else { open };
                lines.insert(name, None);
            }
        }
    }
    Left {
        scenarios: lines
            .into_iter()
            .map(|(name, line)| (name, line.map(|line| line.now)))
            .collect(),
        open,
    }
}
