//! An index of selectors, which finds the selectors that may match a set of labels without trying
//! them all. Each selector is filed under a label that it requires, called its *anchor*.

use imbl::OrdSet;

use crate::engine::Name;
use crate::engine::model::labels::{Labels, Selector};
use crate::engine::model::ledger::Delta;

/// To find the rarest of some labels, the things that have each are counted only up to this many.
pub(super) const MANY: usize = 64;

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

impl<T: Ord + Clone> SelectorIndex<T> {
    pub fn is_empty(&self) -> bool {
        self.owners.is_empty()
    }

    fn filed_under(&self, anchor: Anchor) -> impl Iterator<Item = &T> {
        self.owners
            .range((anchor.clone(), None)..)
            .take_while(move |(other, _)| *other == anchor)
            .filter_map(|(_, owner)| owner.as_ref())
    }

    /// Adds or removes the selector of `owner`. It is filed under the requirement that has the
    /// fewest selectors so far, because a label such as `app=web` may recur in every namespace.
    pub fn update(&mut self, delta: Delta, selector: &Selector, owner: T) {
        let anchors_of = |(key, values): (&Name, &[Name])| -> Vec<Anchor> {
            values.iter().map(|value| Some((key.clone(), value.clone()))).collect()
        };
        let mut choices: Vec<_> = selector.required_label_values().map(anchors_of).collect();
        if choices.is_empty() {
            choices.push(vec![None]);
        }
        let crowding = |anchors: &Vec<Anchor>| {
            let filed = anchors.iter().flat_map(|anchor| self.filed_under(anchor.clone()));
            filed.take(MANY).count()
        };
        let anchors = match delta {
            Delta::Add => choices.into_iter().min_by_key(crowding).unwrap_or_default(),
            Delta::Remove => choices.concat(),
        };
        for anchor in anchors {
            delta.apply_to_set(&mut self.owners, (anchor, Some(owner.clone())));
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
            found.extend(self.filed_under(anchor).cloned());
        }
        found.sort_unstable();
        found.dedup();
        found
    }
}
