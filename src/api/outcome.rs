//! What comes of an accepted command.

use std::fmt;
use std::sync::Arc;

use crate::api::Cluster;
use crate::engine::Name;
use crate::engine::caveats::Unsure;
use crate::engine::settings::Keyword;
use crate::file::TextFile;
use crate::{engine, language, report};

/// An accepted change.
#[derive(Clone, Debug)]
pub struct Outcome {
    outcome: engine::Outcome,
    file: Arc<TextFile>,
}

/// Something that an accepted command caused. Its text is a line for a log.
#[derive(Clone, Debug, PartialEq)]
pub struct Event(engine::event::Event);

/// Something that is not modelled, and that an answer rests on. Its text is a line for a log.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Caveat(Name, engine::caveats::Caveat);

pub(super) fn caveats(unsure: &Unsure) -> Vec<Caveat> {
    unsure.iter().map(|(name, caveat)| Caveat(name.clone(), caveat)).collect()
}

impl Outcome {
    pub(super) fn new(before: &Cluster, outcome: engine::Outcome) -> Self {
        Self { outcome, file: before.file.clone() }
    }

    /// The cluster after it.
    pub fn cluster(&self) -> Cluster {
        Cluster { model: self.outcome.cluster.clone(), file: self.file.clone() }
    }

    /// What happened, in order; of very many events, the first few thousand.
    pub fn events(&self) -> impl Iterator<Item = Event> {
        self.outcome.events.list.iter().cloned().map(Event)
    }

    /// How many events [`Self::events`] leaves out.
    pub fn events_omitted(&self) -> u64 {
        self.outcome.events.omitted
    }

    /// The domains and jobs that were preempted.
    pub fn victims(&self) -> impl Iterator<Item = &str> {
        self.outcome.victims.iter().map(|name| &**name)
    }

    /// Empty if it is sure.
    pub fn unsure(&self) -> Vec<Caveat> {
        caveats(&self.outcome.unsure)
    }
}

impl Caveat {
    /// The domain, job, node or cluster that it is about.
    pub fn name(&self) -> &str {
        &self.0
    }

    /// A code such as `host_ports`, as in JSON. Later releases may add codes.
    pub fn rule(&self) -> &str {
        self.1.word()
    }
}

impl fmt::Display for Caveat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.0, language::caveats::words(self.1))
    }
}

impl Event {
    /// A code such as `leader_lost`, as in JSON. Later releases may add codes.
    pub fn kind(&self) -> &str {
        self.0.kind.word()
    }

    /// The node, domain, job or consumer that it happened to.
    pub fn name(&self) -> &str {
        &self.0.subject
    }

    /// Where it happened; for many tasks, the first few nodes.
    pub fn nodes(&self) -> impl Iterator<Item = &str> {
        self.0.nodes.iter().map(|name| &**name)
    }

    /// How many replicas or tasks it concerns.
    pub fn count(&self) -> u64 {
        self.0.count
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&report::wording::events::words(&self.0, "task").1)
    }
}
