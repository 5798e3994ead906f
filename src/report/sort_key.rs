//! The keys by which the console sorts its rows. All lists share one type of key, so the binary has
//! one copy of the sorting code for them.

use std::cmp::{Ordering, Reverse};

use crate::engine::Name;
use crate::engine::model::units::Fraction;
use crate::report::figures::natural_cmp;

/// The rows of one list must all have keys from the same constructor.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum SortKey {
    Numbers(i128, i128),
    FullestFirst(Reverse<Fraction>),
    Name(NaturalOrder),
    Text(Option<Name>),
}

/// Orders names in natural order, so that `n2` comes before `n10`.
pub struct NaturalOrder(Name);

impl Ord for NaturalOrder {
    fn cmp(&self, other: &Self) -> Ordering {
        natural_cmp(&self.0, &other.0)
    }
}

impl PartialOrd for NaturalOrder {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for NaturalOrder {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for NaturalOrder {}

impl SortKey {
    pub fn name(name: &Name) -> Self {
        Self::Name(NaturalOrder(name.clone()))
    }

    pub fn ascending(number: impl Into<i128>) -> Self {
        Self::Numbers(number.into(), 0)
    }

    pub fn descending(number: impl Into<i128>) -> Self {
        Self::descending_pair(number, 0)
    }

    /// The largest `first` comes first, and `second` breaks ties in the same way.
    pub fn descending_pair(first: impl Into<i128>, second: impl Into<i128>) -> Self {
        Self::Numbers(first.into().saturating_neg(), second.into().saturating_neg())
    }

    pub fn fullest_first(fullness: Fraction) -> Self {
        Self::FullestFirst(Reverse(fullness))
    }
}

/// Sorts `items` by their keys, each of which is computed once. Items with equal keys keep their
/// order.
pub fn sort_by_keys<T: Copy>(items: &mut Vec<T>, key: &dyn Fn(T) -> SortKey) {
    let order = sorted_indexes(items.iter().map(|&item| key(item)).zip(0..).collect());
    *items = order.into_iter().map(|index| items[index]).collect();
}

fn sorted_indexes(mut keys: Vec<(SortKey, usize)>) -> Vec<usize> {
    keys.sort_unstable();
    keys.into_iter().map(|(_, index)| index).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_sort_as_people_count() {
        let mut names = vec!["n10", "n2", "a"];
        sort_by_keys(&mut names, &|name| SortKey::name(&name.into()));
        assert_eq!(names, ["a", "n2", "n10"]);
    }

    #[test]
    fn items_with_equal_keys_keep_their_order() {
        let mut numbers = vec![11, 25, 13, 21];
        sort_by_keys(&mut numbers, &|number| SortKey::descending(number / 10));
        assert_eq!(numbers, [25, 21, 11, 13]);
    }
}
