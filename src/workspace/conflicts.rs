//! Remembers where the user's unsaved changes clash with newer edits to the file.
//!
//! A followed file is read without the user asking, and a message about a clash is easy to miss. So
//! the clash is kept until `refresh` has listed it, or until the user agrees to save over it.

use crate::engine::Name;
use crate::file::reconcile::Edits;
use crate::workspace::replay_report::ScenarioConflict;
use crate::workspace::{Replayed, Workspace};

#[derive(Clone, Default)]
pub struct Conflicts {
    /// The newer edits that the steps of a scenario replace.
    pub replaced: Vec<(Name, Edits)>,
    /// Scenarios that the file no longer has, but that have unsaved changes.
    pub brought_back: Vec<Name>,
    /// As in [`Replayed`].
    pub not_dropped: Vec<Name>,
    pub merged: Vec<Name>,
}

fn add_missing<T: Clone + PartialEq>(list: &mut Vec<T>, more: &[T]) {
    for item in more {
        if !list.contains(item) {
            list.push(item.clone());
        }
    }
}

impl Workspace {
    /// Describes the newer edits that a save would overwrite. One whose step has been undone since
    /// is not among them.
    pub(super) fn overwritten_by_saving(&self) -> Vec<String> {
        let mut report = Replayed::default();
        for (name, edits) in &self.conflicts.replaced {
            if let Some(scenario) = self.scenarios.get(name) {
                let in_file = self.saved.get(name).unwrap_or(self.saved.main());
                let lost = edits.overwritten(&in_file.cluster, &scenario.state().cluster);
                report.add_overwritten(name, &lost);
            }
        }
        for name in &self.conflicts.brought_back {
            if self.scenarios.contains(name) && self.saved.get(name).is_none() {
                report.add_scenario_conflict(name, ScenarioConflict::BroughtBack);
            }
        }
        let mut descriptions = Vec::new();
        add_missing(&mut descriptions, &report.overwritten);
        descriptions
    }

    /// Adds the conflicts of earlier updates to the answer of `refresh`.
    pub(super) fn add_earlier_conflicts(&self, report: &mut Replayed) {
        add_missing(&mut report.overwritten, &self.overwritten_by_saving());
        add_missing(&mut report.not_dropped, &self.conflicts.not_dropped);
        add_missing(&mut report.merged, &self.conflicts.merged);
    }
}
