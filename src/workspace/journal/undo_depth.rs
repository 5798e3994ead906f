//! Counts how far `undo` and `redo` can go in a replay of the journal.
//!
//! The workspace can undo changes that the journal does not hold, such as those before a save. An
//! `Undo` record for one of them could not be replayed, so the journal must be rewritten.

use std::collections::BTreeMap;

use crate::file::scenarios::MAIN;
use crate::workspace::journal::Record;

#[derive(Clone, Copy, Default)]
struct Depth {
    undos: u64,
    redos: u64,
}

#[derive(Clone)]
pub struct UndoDepths {
    open: String,
    by_scenario: BTreeMap<String, Depth>,
}

impl UndoDepths {
    /// The depths for a journal in which nothing can be undone, with this scenario open.
    pub fn new(open: &str) -> Self {
        Self { open: open.to_owned(), by_scenario: BTreeMap::new() }
    }

    /// The depths after more records, or `None` if one of them goes beyond the journal's start.
    pub fn after(mut self, records: &[Record]) -> Option<Self> {
        for record in records {
            let depth = self.by_scenario.entry(self.open.clone()).or_default();
            match record {
                Record::Undo => {
                    *depth = Depth { undos: depth.undos.checked_sub(1)?, redos: depth.redos + 1 }
                }
                Record::Redo => {
                    *depth = Depth { undos: depth.undos + 1, redos: depth.redos.checked_sub(1)? }
                }
                Record::Do(_)
                | Record::Blocked { .. }
                | Record::Reset
                | Record::Take(_)
                | Record::Cluster { .. }
                | Record::Clock { continued: false, .. } => {
                    *depth = Depth { undos: depth.undos + 1, redos: 0 }
                }
                Record::Clock { continued: true, .. }
                | Record::Base(_)
                | Record::Saving(_)
                | Record::LeftOut(_) => {}
                Record::Replace(_) => self.by_scenario.clear(),
                Record::Switch(name) | Record::Branch(name) => self.open.clone_from(name),
                Record::Drop(name) => {
                    self.by_scenario.remove(name);
                    if self.open == *name {
                        self.open = MAIN.into();
                    }
                }
            }
        }
        Some(self)
    }
}
