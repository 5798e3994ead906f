//! Stable sorting that compiles the sorting algorithm only once.
//!
//! The standard library's stable sort is compiled again for every closure, at about 10 kB each.
//! These methods sort a list of positions through a `dyn` comparison, and then move the items into
//! that order. `clippy.toml` sends all code here, except where it says that the sort is hot.

use std::cmp::Ordering;

pub trait StableSort<T> {
    fn stable_sort_by(&mut self, compare: impl FnMut(&T, &T) -> Ordering);

    /// Each item's key is computed once, in the order of the items.
    fn stable_sort_by_key<K: Ord>(&mut self, key: impl FnMut(&T) -> K);
}

impl<T> StableSort<T> for [T] {
    fn stable_sort_by(&mut self, mut compare: impl FnMut(&T, &T) -> Ordering) {
        let swaps = swaps_that_sort(self.len(), &mut |a, b| compare(&self[a], &self[b]));
        apply_swaps(self, &swaps);
    }

    fn stable_sort_by_key<K: Ord>(&mut self, mut key: impl FnMut(&T) -> K) {
        if self.len() < 2 {
            return;
        }
        let mut keys = Vec::with_capacity(self.len());
        for item in &*self {
            keys.push(key(item));
        }
        let swaps = swaps_that_sort(keys.len(), &mut |a, b| keys[a].cmp(&keys[b]));
        apply_swaps(self, &swaps);
    }
}

/// For each position in turn, the position to swap it with so that the items end up sorted.
fn swaps_that_sort(len: usize, compare: &mut dyn FnMut(usize, usize) -> Ordering) -> Vec<usize> {
    if len < 2 {
        return Vec::new();
    }
    let mut sources: Vec<usize> = (0..len).collect();
    #[expect(clippy::disallowed_methods, reason = "this is the one copy")]
    sources.sort_by(|&a, &b| compare(a, b));
    for position in 0..len {
        // An item that stood before this position has been swapped away since, so follow it.
        let mut source = sources[position];
        while source < position {
            source = sources[source];
        }
        sources[position] = source;
    }
    sources
}

fn apply_swaps<T>(items: &mut [T], swaps: &[usize]) {
    for (position, &source) in swaps.iter().enumerate() {
        items.swap(position, source);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn items_end_in_order_and_equal_items_keep_theirs() {
        let mut random = fastrand::Rng::with_seed(1);
        for len in 0..200 {
            let items: Vec<_> = (0..len).map(|position| (random.u8(..9), position)).collect();
            let mut expected = items.clone();
            expected.sort_unstable();
            let mut by_key = items.clone();
            by_key.stable_sort_by_key(|&(key, _)| key);
            let mut by_comparison = items;
            by_comparison.stable_sort_by(|(a, _), (b, _)| a.cmp(b));
            assert_eq!((&by_key, &by_comparison), (&expected, &expected));
        }
    }
}
