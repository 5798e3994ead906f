//! What a journal holds, and what that comes to once all that was undone is left out.

use imbl::Vector;
use serde::{Deserialize, Serialize};

use crate::engine::units::Seconds;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Record {
    /// The cluster file that the changes began from, which shows later what is newer than they are. Not in every journal.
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
    /// The digest of a file about to be written. If the cluster file has it, all before this is saved.
    Saving(u64),
}

#[derive(Clone, Copy)]
pub enum Step<'a> {
    Commands(&'a [String]),
    Clock { seconds: Seconds, continued: bool },
}

/// What was on the screen: a whole cluster with the commands that had led to it, if there was one; then steps.
#[derive(Clone, Default)]
pub struct Unsaved<'a> {
    pub cluster: Option<(&'a str, &'a [String])>,
    pub steps: Vector<Step<'a>>,
}

pub fn base(records: &[Record]) -> Option<&str> {
    records.iter().find_map(|record| if let Record::Base(text) = record { Some(&**text) } else { None })
}

pub fn unsaved(records: &[Record]) -> Unsaved<'_> {
    let (mut past, mut now, mut future) = (Vec::new(), Unsaved::default(), Vec::new());
    for record in records {
        let mut next = now.clone();
        match *record {
            Record::Base(_) | Record::Saving(_) => continue,
            Record::Undo | Record::Redo => {
                let (from, to) =
                    if *record == Record::Undo { (&mut past, &mut future) } else { (&mut future, &mut past) };
                to.extend(from.pop().map(|other| std::mem::replace(&mut now, other)));
                continue;
            }
            Record::Clock { seconds, continued: true } => {
                now.steps.push_back(Step::Clock { seconds, continued: true });
                continue;
            }
            Record::Clock { seconds, continued } => next.steps.push_back(Step::Clock { seconds, continued }),
            Record::Do(ref lines) => next.steps.push_back(Step::Commands(lines)),
            Record::Reset => next = Unsaved::default(),
            Record::Cluster { ref text, ref script } => {
                next = Unsaved { cluster: Some((text, script)), steps: Vector::new() }
            }
        }
        past.push(std::mem::replace(&mut now, next));
        future.clear();
    }
    now
}
