//! How many more replicas or tasks a node can take.

/// How many copies of something a node takes, and the resource that runs out first. `u64::MAX` is
/// no limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Room<'a> {
    pub count: u64,
    pub binds: Option<&'a str>,
}

impl Room<'_> {
    pub const UNLIMITED: Self = Self { count: u64::MAX, binds: None };

    pub const NONE: Self = Self { count: 0, binds: None };

    /// How many of `need` each there are in `free`.
    pub(in crate::engine) fn copies(need: u64, free: i64) -> u64 {
        u64::try_from(free).map_or(0, |free| free.checked_div(need).unwrap_or(u64::MAX))
    }

    /// The smaller; among equals, this one.
    pub(in crate::engine) fn least(self, other: Self) -> Self {
        if other.count < self.count { other } else { self }
    }
}
