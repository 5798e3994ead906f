//! An index of selectors, which finds the selectors that may match a set of labels without trying
//! them all. Each selector is filed under a label that it requires, called its *anchor*.

use imbl::OrdSet;

use crate::engine::Name;
use crate::engine::model::labels::{Labels, Selector};
use crate::engine::model::ledger::Delta;

/// The key and value of a label. `None` is the anchor of the selectors that require no one label.
type Anchor = Option<(Name, Name)>;

/// The owners of some selectors, by anchor. `T` identifies an owner, such as a quota.
///
/// A stored owner is always `Some`. `None` sorts first, and so gives a range search its start.
#[derive(Clone, Debug)]
pub struct SelectorIndex<T: Ord> {
    owners: OrdSet<(Anchor, Option<T>)>,
}

impl<T: Ord> Default for SelectorIndex<T> {
    fn default() -> Self {
        Self { owners: OrdSet::new() }
    }
}

impl<T: Ord + Copy> SelectorIndex<T> {
    pub fn is_empty(&self) -> bool {
        self.owners.is_empty()
    }

    /// Adds or removes the selector of `owner`.
    pub fn update(&mut self, delta: Delta, selector: &Selector, owner: T) {
        match selector.required_label_values().next() {
            Some((key, values)) => {
                for value in values {
                    delta.apply_to_set(
                        &mut self.owners,
                        (Some((key.clone(), value.clone())), Some(owner)),
                    );
                }
            }
            None => delta.apply_to_set(&mut self.owners, (None, Some(owner))),
        }
    }

    /// The owners whose selectors may match these labels, sorted and without repeats. The caller
    /// must still test each selector.
    pub fn candidates(&self, labels: &Labels) -> Vec<T> {
        let mut found = Vec::new();
        if self.is_empty() {
            return found;
        }
        let anchors = labels.iter().map(|(key, value)| Some((key.clone(), value.clone())));
        for anchor in anchors.chain([None]) {
            let filed = self
                .owners
                .range((anchor.clone(), None)..)
                .take_while(|(other, _)| *other == anchor);
            found.extend(filed.filter_map(|&(_, owner)| owner));
        }
        found.sort_unstable();
        found
    }
}
