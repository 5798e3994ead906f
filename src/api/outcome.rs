//! The outcome of an accepted command: the new cluster, its events, and its caveats.

use std::fmt;
use std::sync::Arc;

use crate::api::Cluster;
use crate::engine::Name;
use crate::engine::model::caveats::Unsure;
use crate::engine::model::spec::Keyword;
use crate::file::TextFile;
use crate::{engine, language, report};

/// The result of an accepted command.
#[derive(Clone, Debug)]
pub struct Outcome {
    outcome: engine::Outcome,
    file: Arc<TextFile>,
}

/// Something that an accepted command caused. Its text is a line for a log.
#[derive(Clone, Debug, PartialEq)]
pub struct Event(engine::model::event::Event);

/// Something that allot does not model, and that could make an answer wrong. Its text is a line for
/// a log.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Caveat {
    name: Name,
    rule: engine::model::caveats::Caveat,
}

pub(super) fn caveats(unsure: &Unsure) -> Vec<Caveat> {
    unsure.iter().map(|(name, rule)| Caveat { name: name.clone(), rule }).collect()
}

impl Outcome {
    pub(super) fn new(before: &Cluster, outcome: engine::Outcome) -> Self {
        Self { outcome, file: before.file.clone() }
    }

    /// The cluster after the command.
    pub fn cluster(&self) -> Cluster {
        Cluster { model: self.outcome.cluster.clone(), file: self.file.clone() }
    }

    /// The events, in order. If there are very many, only the first few thousand are kept.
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

    /// The caveats of the outcome. There are none if it is certain.
    pub fn unsure(&self) -> Vec<Caveat> {
        caveats(&self.outcome.unsure)
    }

    /// What the outcome assumes of code that cannot be read, such as a site's submit plugin. The
    /// outcome is certain all the same.
    pub fn assumes(&self) -> Vec<Caveat> {
        let assumptions = self.outcome.unsure.assumptions();
        assumptions.map(|(name, rule)| Caveat { name: name.clone(), rule }).collect()
    }
}

impl Caveat {
    /// The domain, job, node or cluster that the caveat is about.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// A code such as `host_ports`, as in JSON. Later releases may add codes.
    pub fn rule(&self) -> &str {
        self.rule.word()
    }
}

impl fmt::Display for Caveat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.name, language::caveats::words(self.rule))
    }
}

impl Event {
    /// A code such as `leader_lost`, as in JSON. Later releases may add codes.
    pub fn kind(&self) -> &str {
        self.0.kind.word()
    }

    /// The node, domain, job or consumer that the event happened to.
    pub fn name(&self) -> &str {
        &self.0.subject
    }

    /// The nodes on which the event happened. For many tasks, only the first few are kept.
    pub fn nodes(&self) -> impl Iterator<Item = &str> {
        self.0.nodes.iter().map(|name| &**name)
    }

    /// How many replicas or tasks the event concerns.
    pub fn count(&self) -> u64 {
        self.0.count
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (_, text) = report::wording::events::words(&self.0, &report::presentation::ALLOT_WORDS);
        f.write_str(&text)
    }
}
