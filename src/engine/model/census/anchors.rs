//! Selectors filed under a label that they require, so that work finds those that may select it
//! without trying all.

use imbl::OrdSet;

use crate::engine::model::labels::{Labels, Selector};
use crate::engine::model::ledger::Delta;
use crate::engine::model::units::Name;

/// A label, or `None` for the selectors that require no particular one.
type Anchor = Option<(Name, Name)>;

/// `T` says whose selector it is. It is held as an option, which is never `None`, to have a least
/// value to search from.
#[derive(Clone, Debug)]
pub struct Anchors<T: Ord>(OrdSet<(Anchor, Option<T>)>);

impl<T: Ord> Default for Anchors<T> {
    fn default() -> Self {
        Self(OrdSet::new())
    }
}

impl<T: Ord + Copy> Anchors<T> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn update(&mut self, delta: Delta, selector: &Selector, owner: T) {
        match selector.anchors().next() {
            Some((key, values)) => {
                for value in values {
                    delta.apply_to_set(
                        &mut self.0,
                        (Some((key.clone(), value.clone())), Some(owner)),
                    );
                }
            }
            None => delta.apply_to_set(&mut self.0, (None, Some(owner))),
        }
    }

    /// All whose selector selects these labels, and perhaps more; in order, and each once.
    pub fn candidates(&self, labels: &Labels) -> Vec<T> {
        let mut found = Vec::new();
        if self.is_empty() {
            return found;
        }
        for anchor in
            labels.iter().map(|(key, value)| Some((key.clone(), value.clone()))).chain([None])
        {
            let filed =
                self.0.range((anchor.clone(), None)..).take_while(|(other, _)| *other == anchor);
            found.extend(filed.filter_map(|&(_, owner)| owner));
        }
        found.sort_unstable();
        found
    }
}
