//! Picking out nodes or work by their labels.

use std::fmt;
use std::str::FromStr;

use crate::api::{Error, ErrorKind};
use crate::engine::labels;
use crate::engine::labels::{Check, Requirement};
use crate::language;

/// Selects what meets all its requirements. Build one, or parse Kubernetes' syntax: `"disk in
/// (ssd,nvme),!spot"`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selector(pub(super) labels::Selector);

impl Selector {
    /// With no requirement.
    pub fn all() -> Self {
        Self::default()
    }

    fn and(self, key: &str, check: Check) -> Self {
        Self(labels::Selector(
            self.0.0.iter().cloned().chain([Requirement { key: key.into(), check }]).collect(),
        ))
    }

    /// The label has this value.
    pub fn is(self, key: &str, value: &str) -> Self {
        self.is_in(key, &[value])
    }

    /// The label has one of these values.
    pub fn is_in(self, key: &str, values: &[&str]) -> Self {
        self.and(key, Check::In(values.iter().map(|&value| value.into()).collect()))
    }

    /// The label has none of these values, or is absent.
    pub fn not_in(self, key: &str, values: &[&str]) -> Self {
        self.and(key, Check::NotIn(values.iter().map(|&value| value.into()).collect()))
    }

    /// The label has any value.
    pub fn has(self, key: &str) -> Self {
        self.and(key, Check::Exists)
    }

    /// The label is absent.
    pub fn lacks(self, key: &str) -> Self {
        self.and(key, Check::Absent)
    }
}

impl FromStr for Selector {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        language::selector::parse(text)
            .map(Self)
            .map_err(|error| Error::new(ErrorKind::InvalidValue, error))
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
