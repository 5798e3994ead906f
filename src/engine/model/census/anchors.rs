//! An index of selectors, which finds the selectors that may match a set of labels without trying
//! them all. Each selector is filed under a label that it requires, called its *anchor*.

use std::hash::BuildHasher;
use std::sync::Arc;

use imbl::OrdMap;

use crate::engine::Name;
use crate::engine::model::labels::{Labels, Selector};
use crate::engine::model::ledger::Delta;

/// A hash of the key and value of a label. Two labels that share one only give more candidates.
type Anchor = u64;

/// The anchor of the selectors that require no one label.
const NO_LABEL: Anchor = 0;

fn anchor(key: &Name, value: &Name) -> Anchor {
    foldhash::quality::FixedState::default().hash_one((key, value))
}

/// The owners of some selectors, by anchor. `T` identifies an owner, such as a quota.
#[derive(Clone, Debug)]
pub struct SelectorIndex<T> {
    owners: OrdMap<Anchor, Arc<Vec<T>>>,
}

impl<T> Default for SelectorIndex<T> {
    fn default() -> Self {
        Self { owners: OrdMap::new() }
    }
}

impl<T: Ord + Clone> SelectorIndex<T> {
    pub fn is_empty(&self) -> bool {
        self.owners.is_empty()
    }

    fn filed_under(&self, anchor: Anchor) -> &[T] {
        self.owners.get(&anchor).map_or(&[], |owners| &owners[..])
    }

    /// Adds or removes the selector of `owner`. It is filed under the requirement that has the
    /// fewest selectors so far, because a label such as `app=web` may recur in every namespace.
    pub fn update(&mut self, delta: Delta, selector: &Selector, owner: T) {
        let anchors_of = |(key, values): (&Name, &[Name])| -> Vec<_> {
            values.iter().map(|value| anchor(key, value)).collect()
        };
        let mut choices: Vec<_> = selector.required_label_values().map(anchors_of).collect();
        if choices.is_empty() {
            choices.push(vec![NO_LABEL]);
        }
        let crowding = |anchors: &Vec<Anchor>| -> usize {
            anchors.iter().map(|&anchor| self.filed_under(anchor).len()).sum()
        };
        let anchors = match delta {
            Delta::Add => choices.into_iter().min_by_key(crowding).unwrap_or_default(),
            Delta::Remove => choices.concat(),
        };
        for anchor in anchors {
            let owners = Arc::make_mut(self.owners.entry(anchor).or_default());
            owners.retain(|other| *other != owner);
            if delta == Delta::Add {
                owners.push(owner.clone());
            } else if owners.is_empty() {
                self.owners.remove(&anchor);
            }
        }
    }

    /// The owners whose selectors may match these labels, sorted and without repeats. The caller
    /// must still test each selector.
    pub fn candidates(&self, labels: &Labels) -> Vec<T> {
        let mut found = Vec::new();
        if self.is_empty() {
            return found;
        }
        for anchor in labels.iter().map(|(key, value)| anchor(key, value)).chain([NO_LABEL]) {
            found.extend_from_slice(self.filed_under(anchor));
        }
        found.sort_unstable();
        found.dedup();
        found
    }
}
