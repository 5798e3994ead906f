//! The rules that keep items from each other: one replica a node or zone, `apart`, and ports.

use std::collections::HashMap;
use std::sync::Arc;

/// The part that some work has in one rule. What shuns may not share a place with what is shunned.
#[derive(Clone, Copy, Debug)]
pub struct Side {
    pub rule: u32,
    /// Which of [`Clashes::places`] the rule goes by.
    pub over: u32,
    pub shuns: bool,
    pub is_shunned: bool,
}

#[derive(Clone, Default)]
pub struct Clashes {
    /// For each label, the place of each bin, if it has one.
    pub places: Vec<Arc<[Option<u32>]>>,
    /// For each rule and place: how many there shun, and how many are shunned.
    counts: HashMap<(u32, u32), (i32, i32), foldhash::fast::FixedState>,
}

impl Clashes {
    fn place(&self, side: &Side, bin: usize) -> Option<u32> {
        self.places[side.over as usize][bin]
    }

    pub fn post(&mut self, sides: &[Side], bin: usize, by: i32) {
        for side in sides {
            let Some(key) = self.place(side, bin).map(|place| (side.rule, place)) else { continue };
            let counts = self.counts.entry(key).or_default();
            *counts =
                (counts.0 + by * i32::from(side.shuns), counts.1 + by * i32::from(side.is_shunned));
            if *counts == (0, 0) {
                self.counts.remove(&key);
            }
        }
    }

    /// Whether an item that leaves `from` would clash in `to`.
    pub fn forbid(&self, sides: &[Side], from: Option<usize>, to: usize) -> bool {
        sides.iter().any(|side| {
            let Some(place) = self.place(side, to) else { return false };
            let Some(&(shunning, shunned)) = self.counts.get(&(side.rule, place)) else {
                return false;
            };
            let stays = from.is_some_and(|from| self.place(side, from) == Some(place));
            (side.shuns && shunned > i32::from(stays && side.is_shunned))
                || (side.is_shunned && shunning > i32::from(stays && side.shuns))
        })
    }
}
