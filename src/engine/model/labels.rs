//! Labels, and the selectors that pick nodes or work out by them.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::engine::model::units::Name;

/// Every node has these two labels, from its name and its zone.
pub const NODE: &str = "node";

pub const ZONE: &str = "zone";

/// Kubernetes' words for the same two. A node may state them, and one without a zone lacks the
/// second.
pub const HOSTNAME: &str = "kubernetes.io/hostname";

pub const TOPOLOGY_ZONE: &str = "topology.kubernetes.io/zone";

pub fn means_zone(key: &str) -> bool {
    key == ZONE || key == TOPOLOGY_ZONE
}

pub fn means_node(key: &str) -> bool {
    key == NODE || key == HOSTNAME
}

pub type Labels = BTreeMap<Name, Name>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum LabelTest {
    In(Vec<Name>),
    /// Also true where the label is absent.
    NotIn(Vec<Name>),
    Exists,
    Absent,
    Above(i64),
    Below(i64),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Requirement {
    pub key: Name,
    pub check: LabelTest,
}

/// Selects what meets all its requirements; with none, everything.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Selector(pub Arc<[Requirement]>);

impl LabelTest {
    pub fn passes(&self, value: Option<&Name>) -> bool {
        let number = || value?.parse::<i64>().ok();
        match self {
            Self::In(values) => value.is_some_and(|value| values.contains(value)),
            Self::NotIn(values) => !value.is_some_and(|value| values.contains(value)),
            Self::Exists => value.is_some(),
            Self::Absent => value.is_none(),
            Self::Above(bound) => number().is_some_and(|number| number > *bound),
            Self::Below(bound) => number().is_some_and(|number| number < *bound),
        }
    }
}

impl Selector {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn selects(&self, labels: &Labels) -> bool {
        self.0.iter().all(|requirement| requirement.check.passes(labels.get(&requirement.key)))
    }

    /// Each key of which all that it selects has one of these values. They are what an index can
    /// look up.
    pub fn anchors(&self) -> impl Iterator<Item = (&Name, &[Name])> {
        self.0.iter().filter_map(|Requirement { key, check }| match check {
            LabelTest::In(values) => Some((key, &values[..])),
            LabelTest::NotIn(_)
            | LabelTest::Exists
            | LabelTest::Absent
            | LabelTest::Above(_)
            | LabelTest::Below(_) => None,
        })
    }
}
