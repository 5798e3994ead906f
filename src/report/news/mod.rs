//! Tells what happened in a followed cluster between two readings, in its system's own words.
//!
//! Two readings share no ids, so things are matched by name.

mod definitions;
mod digest;
mod domains;
mod jobs;
mod keys;
mod nodes;

use std::collections::HashSet;

pub use digest::Digest;

use crate::engine::model::job::TaskId;
use crate::engine::model::refusal::Kind;
use crate::engine::{Cluster, Name};
use crate::report::page::Tone;
use crate::sort::StableSort;

/// Something that has a row in one of the console's lists.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Thing {
    Named(Kind, Name),
    /// A pod goes by its own name, and any other task by the name of its node.
    Task {
        job: Name,
        name: Name,
    },
    Setting(Name),
}

impl Thing {
    pub fn named(kind: Kind, name: &Name) -> Self {
        Self::Named(kind, name.clone())
    }

    pub fn task(cluster: &Cluster, id: TaskId) -> Self {
        let task = &cluster.tasks[&id];
        let name = cluster.pod(id).map_or(&cluster.nodes[task.node].name, |pod| &pod.name);
        Self::Task { job: cluster.jobs[task.job].name.clone(), name: name.clone() }
    }
}

/// Each area is summed up on its own line, so that busy pods cannot hide the loss of many nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Area {
    Nodes,
    Work,
    Definitions,
    Findings,
}

/// A kind of happening, with the words that count it, as in `12 nodes joined`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Topic {
    area: Area,
    noun: &'static str,
    /// This must read well after one and after many.
    verb: String,
}

impl Area {
    pub fn topic(self, noun: &'static str, verb: &str) -> Topic {
        Topic { area: self, noun, verb: verb.to_owned() }
    }
}

/// One line of the log.
#[derive(Clone, Debug)]
pub struct Happening {
    pub topic: Topic,
    /// The name of the thing that it happened to.
    pub subject: Name,
    /// How many of the subject's tasks it covers, if it is about tasks.
    pub tasks: Option<u64>,
    pub tone: Tone,
    pub text: String,
}

#[derive(Default)]
pub struct News {
    pub happenings: Vec<Happening>,
    /// Everything whose row differs, even if that is not worth a line of the log.
    pub changed: HashSet<Thing>,
}

impl News {
    pub fn between(old: &Cluster, new: &Cluster) -> Self {
        let mut news = Self::default();
        news.compare_nodes(old, new);
        news.compare_definitions(old, new);
        news.compare_domains(old, new);
        news.compare_jobs(old, new);
        // A low Log pane shows only its last lines, so those should matter most.
        news.happenings.stable_sort_by_key(|happening| {
            let is_routine = happening.tasks.is_some() && !happening.tone.stands_out();
            (!is_routine, happening.topic.area == Area::Nodes, happening.tone.stands_out())
        });
        news
    }

    fn tell(&mut self, topic: Topic, subject: &Name, tone: Tone, text: String) {
        self.happenings.push(Happening {
            topic,
            subject: subject.clone(),
            tasks: None,
            tone,
            text,
        });
    }
}
