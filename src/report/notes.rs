//! The notes of the things that an answer involves. This is how an import's caveats reach a verdict.

use indexmap::{IndexMap, IndexSet};

use super::figures::some_of;
use super::page::{Page, Tone};
use crate::engine::event::{Event, Events};
use crate::engine::losses::Losses;
use crate::engine::node::Node;
use crate::engine::{Cluster, Name};
use crate::language::text::counted;
use crate::plan::survive::Failure;

const MOST_SHOWN: usize = 12;

#[derive(Default)]
pub struct Notes {
    /// Each note once, with whose it is.
    notes: IndexMap<Name, IndexSet<Name>>,
}

impl Notes {
    pub fn add(&mut self, name: &Name, note: Option<&Name>) {
        if let Some(note) = note {
            self.notes.entry(note.clone()).or_default().insert(name.clone());
        }
    }

    pub fn add_node(&mut self, node: &Node) {
        self.add(&node.name, node.spec.note.as_ref());
    }

    pub fn add_cluster(&mut self, cluster: &Cluster) {
        self.add(&cluster.settings.name, cluster.settings.note.as_ref());
    }

    /// Whatever has this name.
    pub fn add_named(&mut self, cluster: &Cluster, name: &Name) {
        self.add(name, cluster.domains.named(name).and_then(|domain| domain.spec.note.as_ref()));
        self.add(name, cluster.jobs.named(name).and_then(|job| job.spec.note.as_ref()));
        self.add(name, cluster.nodes.named(name).and_then(|node| node.spec.note.as_ref()));
        for group in cluster.groups.iter().filter(|(_, group)| group.has_plan()).map(|(name, _)| name) {
            self.add(name, cluster.consumer_id(group, name).and_then(|id| cluster.consumers[id].spec.note.as_ref()));
        }
    }

    pub fn add_losses(&mut self, cluster: &Cluster, losses: &Losses) {
        for domain in
            losses.down.iter().chain(&losses.degraded).chain(&losses.moved).filter_map(|&id| cluster.domains.get(id))
        {
            self.add(&domain.name, domain.spec.note.as_ref());
        }
        for job in losses.waiting.iter().chain(&losses.restarted).filter_map(|&id| cluster.jobs.get(id)) {
            self.add(&job.name, job.spec.note.as_ref());
        }
    }

    /// Those of the work that is displaced, and then those of the nodes that fail.
    pub fn of_failures(cluster: &Cluster, failures: &[Failure]) -> Self {
        let mut notes = Self::default();
        failures.iter().for_each(|failure| notes.add_losses(cluster, &failure.losses));
        for node in failures.iter().flat_map(|failure| &failure.nodes).map(|&id| &cluster.nodes[id]) {
            notes.add_node(node);
        }
        notes
    }

    pub fn of_events(cluster: &Cluster, events: &Events) -> Self {
        let mut notes = Self::default();
        for name in events.list.iter().flat_map(Event::names) {
            notes.add_named(cluster, name);
        }
        if events.list.iter().any(|event| !event.nodes.is_empty()) {
            notes.add_cluster(cluster);
        }
        notes
    }

    pub fn entries(&self) -> impl Iterator<Item = (&Name, &Name)> {
        self.notes.iter().flat_map(|(note, names)| names.iter().map(move |name| (name, note)))
    }

    pub fn page(&self) -> Page {
        let mut page = Page::default();
        for (note, names) in self.notes.iter().take(MOST_SHOWN) {
            page.say(Tone::Warning, format!("note on {}: {note}", some_of(names, 4)));
        }
        if let Some(more @ 1..) = self.notes.len().checked_sub(MOST_SHOWN) {
            page.say(Tone::Warning, format!("and {}, which --json lists", counted(more as u64, "more note")));
        }
        page
    }
}
