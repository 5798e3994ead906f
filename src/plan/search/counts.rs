//! Searches for the smallest or the largest number that passes a test, where each test is costly.

use crate::engine::CancelToken;

/// This many counts are tried one by one before the steps grow. Placement is greedy, so a larger
/// count can fail where a smaller one works, and a small answer should be exact.
const ONE_BY_ONE: u64 = 8;
/// After an estimate has failed, the counts this many quarters above it are tried.
const QUARTERS_ABOVE_ESTIMATE: [u64; 6] = [1, 2, 4, 8, 16, 32];

/// How a search goes up from a count that has failed.
#[derive(Clone, Copy, Debug)]
enum Ascent {
    OneByOneThenDoubling,
    AboveEstimate,
}

/// The counts that a search for the smallest may try.
///
/// The search goes up in growing steps until a count works. It then bisects between that count and
/// the last one that failed.
#[derive(Clone, Copy, Debug)]
pub struct CountRange {
    min: u64,
    max: u64,
    ascent: Ascent,
    bisects: bool,
}

impl CountRange {
    /// Any count in `min..=max`.
    pub fn between(min: u64, max: u64) -> Self {
        Self { min, max, ascent: Ascent::OneByOneThenDoubling, bisects: true }
    }

    /// An estimate that is not too high, and a few counts up to about nine times as large.
    pub fn from_estimate(estimate: u64) -> Self {
        Self { min: estimate, max: u64::MAX, ascent: Ascent::AboveEstimate, bisects: true }
    }

    /// Accepts no answer above `max`.
    pub fn up_to(self, max: u64) -> Self {
        Self { max: self.max.min(max), ..self }
    }

    /// Settles for the first count that works.
    pub fn without_bisection(self) -> Self {
        Self { bisects: false, ..self }
    }

    /// The count to try after `failed`, which is the last of `failures` counts that failed.
    fn next(&self, failed: u64, failures: usize) -> Option<u64> {
        match self.ascent {
            Ascent::OneByOneThenDoubling if failed < self.min + ONE_BY_ONE => Some(failed + 1),
            Ascent::OneByOneThenDoubling => Some(failed.saturating_mul(2).min(self.max)),
            Ascent::AboveEstimate => {
                let quarters = QUARTERS_ABOVE_ESTIMATE.get(failures - 1)?;
                Some(self.min + quarters * self.min.div_ceil(4))
            }
        }
    }

    /// The smallest count that `works`, given that more usually helps. The answer is the count of
    /// the last call that returned true.
    pub fn smallest(
        &self,
        cancel: &CancelToken,
        works: &mut dyn FnMut(u64) -> bool,
    ) -> Option<u64> {
        if self.min > self.max {
            return None;
        }
        let mut count = self.min;
        let mut too_few = self.min;
        let mut failures = 0;
        while !works(count) {
            if count >= self.max || cancel.is_cancelled() {
                return None;
            }
            too_few = count;
            failures += 1;
            count = self.next(count, failures)?;
        }
        while self.bisects && count - too_few > 1 {
            let middle = too_few.midpoint(count);
            if works(middle) { count = middle } else { too_few = middle }
        }
        (count <= self.max).then_some(count)
    }
}

/// The largest value in `low..=high` that `works`, given that less always helps. The answer is the
/// value of the last call that returned true.
pub fn largest(low: u64, high: u64, works: &mut dyn FnMut(u64) -> bool) -> Option<u64> {
    if low <= high && works(low) { Some(bisect_upward(low, high, works)) } else { None }
}

/// As [`largest`], for a value that is probably near `known`, which is known to work. The steps
/// double until one fails.
pub fn largest_by_doubling(known: u64, high: u64, works: &mut dyn FnMut(u64) -> bool) -> u64 {
    let mut low = known;
    let mut step = 1;
    while low < high && works((low + step).min(high)) {
        low = (low + step).min(high);
        step *= 2;
    }
    bisect_upward(low, (low + step - 1).min(high.saturating_sub(1)), works)
}

/// The largest value in `low..=high` that works, where `low` is known to.
fn bisect_upward(mut low: u64, mut high: u64, works: &mut dyn FnMut(u64) -> bool) -> u64 {
    while low < high {
        let middle = high - (high - low) / 2;
        if works(middle) { low = middle } else { high = middle - 1 }
    }
    low
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The answer, and the counts that were tried, if `enough` and all above it work.
    fn search(counts: CountRange, enough: u64) -> (Option<u64>, Vec<u64>) {
        let mut tried = Vec::new();
        let found = counts.smallest(&CancelToken::default(), &mut |count| {
            tried.push(count);
            count >= enough
        });
        (found, tried)
    }

    #[test]
    fn the_smallest_count_is_exact_within_its_range() {
        for enough in 0..=100 {
            assert_eq!(search(CountRange::between(0, 100), enough).0, Some(enough));
        }
        assert_eq!(search(CountRange::between(0, 100), 101).0, None);
        assert_eq!(search(CountRange::between(1, 0), 0), (None, vec![]));
    }

    #[test]
    fn a_search_from_an_estimate_takes_few_tries() {
        let counts = CountRange::from_estimate(8);
        assert_eq!(search(counts, 13), (Some(13), vec![8, 10, 12, 16, 14, 13]));
        assert_eq!(search(counts.without_bisection(), 13).0, Some(16));
        assert_eq!(search(counts.up_to(13), 14).0, None);
        assert_eq!(search(counts, 73), (None, vec![8, 10, 12, 16, 24, 40, 72]));
    }

    #[test]
    fn both_searches_for_the_largest_value_are_exact() {
        for limit in 3..=40 {
            assert_eq!(largest(3, 40, &mut |value| value <= limit), Some(limit));
            assert_eq!(largest_by_doubling(3, 40, &mut |value| value <= limit), limit);
        }
        assert_eq!(largest(3, 40, &mut |_| false), None);
    }
}
