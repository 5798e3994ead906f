//! The basic units: sizes, times, ratios and names. Every quantity is an integer, so the same input
//! gives exactly the same output on every machine.

use std::cmp::Ordering;
use std::sync::Arc;

use crate::engine::model::spec::keywords;

/// A name or other short text, which is cheap to clone.
pub type Name = Arc<str>;

pub type Bytes = u64;

/// Thousandths of a core or thread.
pub type Milli = u64;

pub type Seconds = u64;

/// Seconds since 1970-01-01T00:00:00Z.
pub type Time = u64;

pub const MIB: Bytes = 1 << 20;

pub const GIB: Bytes = 1 << 30;

/// One whole core or thread.
pub const CORE: Milli = 1000;

pub const HOUR: Seconds = 3600;
pub const DAY: Seconds = 86_400;

/// An exact decimal with nine places: a ratio, a weight or a price.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Decimal(pub u64);

impl Decimal {
    /// The stored value that stands for 1.
    pub const SCALE: u64 = 1_000_000_000;

    pub const ONE: Self = Self(Self::SCALE);

    /// The decimal for a whole number.
    pub const fn whole(n: u64) -> Self {
        Self(n.saturating_mul(Self::SCALE))
    }

    /// This decimal multiplied by `n`, rounded down.
    pub fn times(self, n: u64) -> u64 {
        Fraction::new(self.0, Self::SCALE).of(n)
    }

    pub fn to_f64(self) -> f64 {
        self.0 as f64 / Self::SCALE as f64
    }
}

keywords!(
    /// The one resource that a [`Scale`] changes.
    Scaled { Cpu = "cpu", Memory = "memory" }
);

/// Repeated growth or shrinking: a size is multiplied `times` times by `by`, and rounded down each
/// time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scale {
    pub by: Decimal,
    pub times: u64,
    /// Without this, a domain's memory is scaled, or a job's cores and memory.
    pub only: Option<Scaled>,
}

impl Scale {
    /// This scale, or one that changes nothing if it is only for the other resource.
    pub fn for_resource(self, resource: Scaled) -> Self {
        if self.only.is_none_or(|only| only == resource) { self } else { Self { times: 0, ..self } }
    }
    /// Scales a size. A size above 0 never shrinks to 0, and no size grows past `max`.
    pub fn of(self, size: u64, max: u64) -> u64 {
        (0..self.times).fold(size, |size, _| self.by.times(size).clamp(size.min(1), max))
    }
}

/// A ratio of two integers that compares exactly. If `whole` is 0 and `part` is not, the fraction
/// is larger than any finite one.
#[derive(Clone, Copy, Debug)]
pub struct Fraction {
    pub part: u64,
    pub whole: u64,
}

impl Fraction {
    pub const ZERO: Self = Self { part: 0, whole: 1 };

    /// Creates a fraction. 0 of 0 counts as zero.
    pub fn new(part: u64, whole: u64) -> Self {
        if part == 0 { Self::ZERO } else { Self { part, whole } }
    }

    /// This fraction of `n`, rounded down. An infinite or overflowing result is `u64::MAX`.
    pub fn of(self, n: u64) -> u64 {
        match self.part.checked_mul(n) {
            Some(product) => product.checked_div(self.whole).unwrap_or(u64::MAX),
            None => (u128::from(self.part) * u128::from(n))
                .checked_div(self.whole.into())
                .map_or(u64::MAX, narrow),
        }
    }

    pub fn to_f64(self) -> f64 {
        self.part as f64 / self.whole as f64
    }
}

impl Ord for Fraction {
    fn cmp(&self, other: &Self) -> Ordering {
        (u128::from(self.part) * u128::from(other.whole))
            .cmp(&(u128::from(other.part) * u128::from(self.whole)))
    }
}

impl PartialOrd for Fraction {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Fraction {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Fraction {}

/// Converts a 128-bit sum to 64 bits. A sum that is too large becomes `u64::MAX`.
pub fn narrow(wide: u128) -> u64 {
    u64::try_from(wide).unwrap_or(u64::MAX)
}

/// An instant, with the offset of the cluster's time zone from UTC.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Clock {
    pub now: Time,
    /// `None` for a local time that was stated without an offset. `now` then counts as if the zone
    /// were UTC, until the cluster that takes the time
    /// [resolves](super::settings::Settings::resolve) it.
    pub offset_minutes: Option<i16>,
}

impl Clock {
    pub const fn utc(now: Time) -> Self {
        Self { now, offset_minutes: Some(0) }
    }

    /// The local time, as seconds since midnight on 1970-01-01 in the cluster's time zone.
    pub fn local(self) -> u64 {
        self.now.saturating_add_signed(i64::from(self.offset_minutes.unwrap_or(0)) * 60)
    }

    /// The seconds since local midnight.
    pub fn time_of_day(self) -> Seconds {
        self.local() % DAY
    }
}
