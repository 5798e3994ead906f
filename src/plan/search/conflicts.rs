//! The rules that keep items away from each other: one replica to a node or zone, `apart`, and host
//! ports.
//!
//! All of them have one form. A rule divides the bins into places by a node label. An item that
//! *avoids* may not be in the same place as an item that *is avoided*. The replicas of a domain are
//! both, and so keep away from each other.

use std::collections::HashMap;
use std::sync::Arc;

/// The part that the items of one work have in one rule.
#[derive(Clone, Copy, Debug)]
pub struct ConflictRole {
    pub rule: u32,
    /// The index in [`Conflicts::places`] of the label that the rule goes by.
    pub label: u32,
    pub avoids: bool,
    pub is_avoided: bool,
}

/// How many items in one place have each part in one rule.
#[derive(Clone, Copy, Default, PartialEq)]
struct Occupants {
    avoiding: i32,
    avoided: i32,
}

/// Keeps count of the items that the rules are about, so that a move is tested without a look at
/// other items.
#[derive(Clone, Default)]
pub struct Conflicts {
    /// For each label, and then for each bin: the number of the bin's place. `None` if its node
    /// lacks the label.
    pub places: Vec<Arc<[Option<u32>]>>,
    /// By rule and place.
    occupants: HashMap<(u32, u32), Occupants, foldhash::fast::FixedState>,
}

impl Conflicts {
    fn place(&self, role: &ConflictRole, bin: usize) -> Option<u32> {
        self.places[role.label as usize][bin]
    }

    /// Records that an item with these roles has entered a bin, if `change` is 1, or has left it,
    /// if `change` is -1.
    pub fn count(&mut self, roles: &[ConflictRole], bin: usize, change: i32) {
        for role in roles {
            let Some(place) = self.place(role, bin) else { continue };
            let occupants = self.occupants.entry((role.rule, place)).or_default();
            occupants.avoiding += change * i32::from(role.avoids);
            occupants.avoided += change * i32::from(role.is_avoided);
            if *occupants == Occupants::default() {
                self.occupants.remove(&(role.rule, place));
            }
        }
    }

    /// Whether a rule forbids an item with these roles to go from one bin, or from none, to
    /// another.
    pub fn forbid(&self, roles: &[ConflictRole], from: Option<usize>, to: usize) -> bool {
        roles.iter().any(|role| {
            let Some(place) = self.place(role, to) else { return false };
            let Some(mut others) = self.occupants.get(&(role.rule, place)).copied() else {
                return false;
            };
            // An item that moves within one place must not conflict with itself.
            if from.is_some_and(|from| self.place(role, from) == Some(place)) {
                others.avoiding -= i32::from(role.avoids);
                others.avoided -= i32::from(role.is_avoided);
            }
            (role.avoids && others.avoided > 0) || (role.is_avoided && others.avoiding > 0)
        })
    }
}
