//! The notes of the things that an answer involves. This is how an import's caveats reach a verdict.

use super::figures::some_of;
use super::page::{Page, Tone};
use crate::engine::event::Events;
use crate::engine::losses::Losses;
use crate::engine::{Cluster, Name};
use crate::language::text::counted;
use crate::plan::survive::Failure;

const MOST_SHOWN: usize = 12;

#[derive(Default)]
pub struct Notes {
    /// Each note once, with whose it is.
    notes: Vec<(Name, Vec<Name>)>,
    positions: std::collections::HashMap<Name, usize>,
    seen: std::collections::HashSet<(Name, Name)>,
}

impl Notes {
    pub fn add(&mut self, name: &Name, note: Option<&Name>) {
        if let Some(note) = note.filter(|&note| self.seen.insert((name.clone(), note.clone()))) {
            let at = *self.positions.entry(note.clone()).or_insert(self.notes.len());
            if at == self.notes.len() {
                self.notes.push((note.clone(), Vec::new()));
            }
            self.notes[at].1.push(name.clone());
        }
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
    pub fn of_failures<'a>(cluster: &Cluster, failures: impl IntoIterator<Item = &'a Failure> + Copy) -> Self {
        let mut notes = Self::default();
        failures.into_iter().for_each(|failure| notes.add_losses(cluster, &failure.losses));
        for node in failures.into_iter().flat_map(|failure| &failure.nodes).map(|&id| &cluster.nodes[id]) {
            notes.add(&node.name, node.spec.note.as_ref());
        }
        notes
    }

    pub fn of_events(cluster: &Cluster, events: &Events) -> Self {
        let mut notes = Self::default();
        for name in events.list.iter().flat_map(|event| [&event.subject].into_iter().chain(&event.nodes)) {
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
