//! Samples as a file or a server gives them, before their names are matched with a cluster.

use indexmap::IndexMap;

use crate::engine::Name;
use crate::usage::{Metric, Sample};

/// The kind of thing that a name stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SubjectKind {
    /// The name may be of any of the other kinds, as in a CSV file.
    Unknown,
    Node,
    /// A domain, job or workload. Each sample is of one replica or task.
    Work,
    /// A pod, named `namespace/name`. It need not exist any more.
    Pod,
}

/// The thing that some samples are about.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Subject {
    pub kind: SubjectKind,
    pub name: Name,
    /// The one container that was measured. The containers of a pod are added up by time, so a
    /// reader must give them the same times.
    pub container: Option<Name>,
}

impl Subject {
    pub fn new(kind: SubjectKind, name: Name) -> Self {
        Self { kind, name, container: None }
    }
}

/// The samples of each subject, in any order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Measurements(pub(super) IndexMap<Subject, Vec<Sample>>);

impl Measurements {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether the two differ in nothing but their times.
    pub fn has_figures_of(&self, other: &Self) -> bool {
        let timeless = |sample: &Sample| sample.at(0);
        self.0.len() == other.0.len()
            && self.0.iter().all(|(subject, samples)| {
                let others = other.0.get(subject).into_iter().flatten();
                samples.iter().map(timeless).eq(others.map(timeless))
            })
    }

    /// Adds the use of a node, or of one replica of some work, unless it has no figure.
    pub fn add_one(&mut self, kind: SubjectKind, name: &Name, sample: Sample) {
        if Metric::ALL.iter().any(|&metric| sample.get(metric).is_some()) {
            self.add(Subject::new(kind, name.clone()), vec![sample]);
        }
    }

    /// Adds samples to those that the subject has.
    pub fn add(&mut self, subject: Subject, samples: Vec<Sample>) {
        if samples.is_empty() {
            return;
        }
        let known = self.0.entry(subject).or_default();
        if known.is_empty() {
            *known = samples;
        } else {
            known.extend(samples);
        }
    }
}
