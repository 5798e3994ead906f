//! Labels, and the selectors that match nodes or work by their labels.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::engine::Name;

/// The key of a label that every node has. Its value is the node's name.
pub const NODE: &str = "node";

/// The key of a label that every node has. Its value is the node's zone, or else the node's name.
pub const ZONE: &str = "zone";

/// Kubernetes' key for [`NODE`]. A node may state another value for it.
pub const HOSTNAME: &str = "kubernetes.io/hostname";

/// Kubernetes' key for [`ZONE`]. A node may state another value, and a node without a zone lacks
/// it.
pub const TOPOLOGY_ZONE: &str = "topology.kubernetes.io/zone";

/// Whether this is one of the two keys for a node's zone.
pub fn means_zone(key: &str) -> bool {
    key == ZONE || key == TOPOLOGY_ZONE
}

/// Whether this is one of the two keys for a node's name.
pub fn means_node(key: &str) -> bool {
    key == NODE || key == HOSTNAME
}

/// The value of each label, by key.
pub type Labels = BTreeMap<Name, Name>;

/// A test of the value of one label, as in a Kubernetes selector.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum LabelTest {
    In(Vec<Name>),
    /// This test also passes if the label is absent.
    NotIn(Vec<Name>),
    Exists,
    Absent,
    /// The value is an integer greater than this.
    Above(i64),
    /// The value is an integer less than this.
    Below(i64),
}

/// A test of the label with this key.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Requirement {
    pub key: Name,
    pub check: LabelTest,
}

/// Matches whatever meets all of its requirements. With no requirements, it matches everything.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Selector(pub Arc<[Requirement]>);

impl LabelTest {
    /// Whether a label passes the test. `value` is `None` if the label is absent.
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
    pub(super) fn requirements(&self) -> impl Iterator<Item = &Requirement> {
        self.0.iter()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether the labels meet every requirement.
    pub fn selects(&self, labels: &Labels) -> bool {
        self.requirements()
            .all(|requirement| requirement.check.passes(labels.get(&requirement.key)))
    }

    /// The key and the allowed values of each `In` requirement. An index can look these up, because
    /// everything that the selector matches has one of the values.
    pub fn required_label_values(&self) -> impl Iterator<Item = (&Name, &[Name])> {
        self.requirements().filter_map(|Requirement { key, check }| match check {
            LabelTest::In(values) => Some((key, &values[..])),
            LabelTest::NotIn(_)
            | LabelTest::Exists
            | LabelTest::Absent
            | LabelTest::Above(_)
            | LabelTest::Below(_) => None,
        })
    }
}
