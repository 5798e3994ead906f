//! Searches over a count, and names for what a trial adds.

use crate::engine::{CancelToken, Cluster, Name};

/// Counts up to this are tried one by one, since more is not always better for a greedy placement.
const ONE_BY_ONE: u64 = 8;

/// The least count in `from..=most` that works, given that more mostly helps. One less was always
/// seen to fail.
pub fn least(
    from: u64,
    most: u64,
    cancel: &CancelToken,
    mut works: impl FnMut(u64) -> bool,
) -> Option<u64> {
    let (mut fails, mut count) = (from, from);
    while !works(count) {
        if count >= most || cancel.is_cancelled() {
            return None;
        }
        fails = count;
        count =
            if count < from + ONE_BY_ONE { count + 1 } else { count.saturating_mul(2).min(most) };
    }
    while count - fails > 1 {
        let middle = fails.midpoint(count);
        if works(middle) { count = middle } else { fails = middle }
    }
    Some(count)
}

/// The largest value in `low..=high` that works, given that less always helps. It was seen to work.
pub fn largest(low: u64, high: u64, mut works: impl FnMut(u64) -> bool) -> Option<u64> {
    (low <= high && works(low)).then(|| largest_from(low, high, works))
}

/// Like [`largest`], where `low` is known to work.
pub fn largest_from(mut low: u64, mut high: u64, mut works: impl FnMut(u64) -> bool) -> u64 {
    while low < high {
        let middle = high - (high - low) / 2;
        if works(middle) { low = middle } else { high = middle - 1 }
    }
    low
}

/// A host list of `count` names that no node has, after `skipped` such: `new1`, or `new[3-5]`.
pub fn new_nodes(cluster: &Cluster, skipped: u64, count: u64) -> Name {
    let number = |name: &Name| name.strip_prefix("new")?.parse::<u32>().ok();
    let first =
        u64::from(cluster.nodes.values().filter_map(|node| number(&node.name)).max().unwrap_or(0))
            + 1
            + skipped;
    if count == 1 { format!("new{first}") } else { format!("new[{first}-{}]", first + count - 1) }
        .into()
}

/// A name for trial work that no user's can have.
pub fn trial_name(number: u64) -> Name {
    format!("\n{number}").into()
}
