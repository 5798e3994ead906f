//! Label selectors, which pick out nodes or work in the builders.

use std::fmt;
use std::str::FromStr;

use crate::api::{Error, ErrorKind};
use crate::engine::model::labels;
use crate::engine::model::labels::{LabelTest, Requirement};
use crate::language;

/// Selects the nodes or the work whose labels meet all its requirements. Build one, or parse
/// Kubernetes' syntax: `"disk in (ssd,nvme),!spot"`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selector(pub(super) labels::Selector);

impl Selector {
    /// The selector with no requirement, which selects everything.
    pub fn all() -> Self {
        Self::default()
    }

    fn and(self, key: &str, check: LabelTest) -> Self {
        let Self(labels::Selector(requirements)) = self;
        let added = Requirement { key: key.into(), check };
        Self(labels::Selector(requirements.iter().cloned().chain([added]).collect()))
    }

    /// Requires that the label has this value.
    pub fn is(self, key: &str, value: &str) -> Self {
        self.is_in(key, &[value])
    }

    /// Requires that the label has one of these values.
    pub fn is_in(self, key: &str, values: &[&str]) -> Self {
        self.and(key, LabelTest::In(values.iter().map(|&value| value.into()).collect()))
    }

    /// Requires that the label has none of these values, or is absent.
    pub fn not_in(self, key: &str, values: &[&str]) -> Self {
        self.and(key, LabelTest::NotIn(values.iter().map(|&value| value.into()).collect()))
    }

    /// Requires that the label has any value.
    pub fn has(self, key: &str) -> Self {
        self.and(key, LabelTest::Exists)
    }

    /// Requires that the label is absent.
    pub fn lacks(self, key: &str) -> Self {
        self.and(key, LabelTest::Absent)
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
