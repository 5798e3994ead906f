//! How many more replicas or tasks a node can take.

/// How many more replicas or tasks of one size a node can take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Room<'a> {
    /// `u64::MAX` means that there is no limit.
    pub count: u64,
    /// The name of the resource that runs out first.
    pub limiting_resource: Option<&'a str>,
}

impl Room<'_> {
    pub const UNLIMITED: Self = Self { count: u64::MAX, limiting_resource: None };

    pub const NONE: Self = Self { count: 0, limiting_resource: None };

    /// How many times `need` fits into `free`. A need of 0 fits without limit, unless `free` is
    /// negative.
    pub(in crate::engine) fn copies(need: u64, free: i64) -> u64 {
        u64::try_from(free).map_or(0, |free| free.checked_div(need).unwrap_or(u64::MAX))
    }

    /// The smaller of the two. If they are equal, it is `self`.
    pub(in crate::engine) fn least(self, other: Self) -> Self {
        if other.count < self.count { other } else { self }
    }
}
