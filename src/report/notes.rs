//! The notes of the things that an answer involves.

use indexmap::{IndexMap, IndexSet};

use crate::engine::caveats::Caveat;
use crate::engine::diagnosis::Need;
use crate::engine::event::{Event, EventKind, Events};
use crate::engine::jobs::JobSpec;
use crate::engine::losses::Losses;
use crate::engine::node::Node;
use crate::engine::place::{Ask, Sizing, WorkId};
use crate::engine::table::JobId;
use crate::engine::taints::{Effect, Taint, UNREACHABLE};
use crate::engine::workloads::Controller;
use crate::engine::{Cluster, Name};
use crate::language::caveats::with_note;
use crate::language::text::counted;
use crate::plan::survive::Failure;
use crate::report::figures::some_of;
use crate::report::page::{Page, Tone};

const MOST_SHOWN: usize = 12;

#[derive(Default)]
pub struct Notes {
    /// Each note once, with whose it is: as it was written, and with the caveats of its owner
    /// after it.
    written: IndexMap<Name, IndexSet<Name>>,
    with_caveats: IndexMap<String, IndexSet<Name>>,
    /// The cluster's name and note.
    blanket: Option<(Name, Name)>,
}

/// A domain's or job's note, with its caveats.
pub fn of_work(work: Ask<'_>) -> Option<String> {
    with_note(written(work), &work.work.unmodelled)
}

fn written(work: Ask<'_>) -> Option<&Name> {
    match work.size {
        Sizing::Replica(spec) => spec.note.as_ref(),
        Sizing::Task(spec) => spec.note.as_ref(),
    }
}

/// What a drill does not show about a pod whose node is lost.
fn on_failure(spec: &JobSpec) -> Option<&'static str> {
    let stays_bound = || {
        spec.is_numbered()
            || Taint::new(UNREACHABLE, Effect::NoExecute).is_tolerated(&spec.work.tolerates)
    };
    match spec.controller()? {
        Controller::Static => Some("a static pod, which is lost with its node"),
        _ => (spec.is_movable() && stays_bound()).then_some(
            "its pod waits for its dead node; the drill assumes that the node is deleted",
        ),
    }
}

impl Notes {
    fn add_with(&mut self, name: &Name, note: Option<&Name>, caveats: &[Caveat]) {
        if let Some(note) = note {
            self.written.entry(note.clone()).or_default().insert(name.clone());
        }
        if let Some(whole) = with_note(note, caveats) {
            self.with_caveats.entry(whole).or_default().insert(name.clone());
        }
    }

    pub fn add(&mut self, name: &Name, note: Option<&Name>) {
        self.add_with(name, note, &[]);
    }

    pub fn add_node(&mut self, node: &Node) {
        self.add_with(&node.name, node.spec.note.as_ref(), &node.spec.unmodelled);
    }

    pub fn add_need(&mut self, need: &Need) {
        self.add_with(need.name(), written(need.ask()), &need.ask().work.unmodelled);
    }

    pub fn add_work(&mut self, cluster: &Cluster, id: WorkId) {
        let work = cluster.ask(id);
        self.add_with(cluster.work_name(id), written(work), &work.work.unmodelled);
    }

    pub fn add_cluster(&mut self, cluster: &Cluster) {
        self.blanket =
            cluster.settings.note.clone().map(|note| (cluster.settings.name.clone(), note));
    }

    /// Whatever has this name.
    pub fn add_named(&mut self, cluster: &Cluster, name: &Name) {
        let work =
            [cluster.domains.id(name).map(WorkId::Domain), cluster.jobs.id(name).map(WorkId::Job)];
        work.into_iter().flatten().for_each(|id| self.add_work(cluster, id));
        cluster.nodes.named(name).into_iter().for_each(|node| self.add_node(node));
        for group in
            cluster.groups.iter().filter(|(_, group)| group.has_plan()).map(|(name, _)| name)
        {
            self.add(
                name,
                cluster
                    .consumer_id(group, name)
                    .and_then(|id| cluster.consumers[id].spec.note.as_ref()),
            );
        }
    }

    pub fn add_losses(&mut self, cluster: &Cluster, losses: &Losses) {
        for id in
            losses.hurt().chain(losses.restarted.iter().copied()).filter(|&id| cluster.has_work(id))
        {
            self.add_work(cluster, id);
        }
    }

    /// Those of the work that is displaced, and then those of the nodes that fail.
    pub fn of_failures(cluster: &Cluster, failures: &[Failure]) -> Self {
        let mut notes = Self::default();
        failures.iter().for_each(|failure| notes.add_losses(cluster, &failure.losses));
        for task in
            failures.iter().flat_map(|failure| &failure.nodes).flat_map(|&id| cluster.tasks_on(id))
        {
            let job = &cluster.jobs[cluster.tasks[&task].job];
            notes.add(&job.name, on_failure(&job.spec).map(Name::from).as_ref());
        }
        for node in failures.iter().flat_map(|failure| &failure.nodes).map(|&id| &cluster.nodes[id])
        {
            notes.add_node(node);
        }
        notes
    }

    /// `jobs` have had a pod taken off its node. `before` still has those that are gone since.
    pub fn add_lost_data(&mut self, before: &Cluster, jobs: impl Iterator<Item = JobId>) {
        let note = Name::from("a pod that leaves its node loses the data in its emptyDir");
        for id in jobs.filter(|&id| before.jobs.get(id).is_some_and(|job| job.spec.loses_data())) {
            self.add(&before.jobs[before.workload_of(id)].name, Some(&note));
        }
    }

    /// Of a change from `before` to `cluster`.
    pub fn of_events(before: &Cluster, cluster: &Cluster, events: &Events) -> Self {
        use EventKind::{TasksPreempted, TasksPutBack, TasksReclaimed};
        let mut notes = Self::default();
        let evictions = events
            .list
            .iter()
            .filter(|it| matches!(it.kind, TasksPutBack | TasksPreempted | TasksReclaimed));
        notes.add_lost_data(before, evictions.filter_map(|event| before.jobs.id(&event.subject)));
        for name in events.list.iter().flat_map(Event::names) {
            notes.add_named(cluster, name);
        }
        if events.list.iter().any(|event| !event.nodes.is_empty()) {
            notes.add_cluster(cluster);
        }
        notes
    }

    /// Whose, and the note with its caveats.
    pub fn entries(&self) -> impl Iterator<Item = (&str, &str)> {
        let own = self
            .with_caveats
            .iter()
            .flat_map(|(note, names)| names.iter().map(move |name| (&**name, &**note)));
        own.chain(self.blanket.iter().map(|(name, note)| (&**name, &**note)))
    }

    fn page_of<N: AsRef<str>>(&self, notes: &IndexMap<N, IndexSet<Name>>) -> Page {
        let mut page = Page::default();
        for (note, names) in notes.iter().take(MOST_SHOWN) {
            page.say(Tone::Warning, format!("note on {}: {}", some_of(names, 4), note.as_ref()));
        }
        if let Some(more @ 1..) = notes.len().checked_sub(MOST_SHOWN) {
            page.say(
                Tone::Warning,
                format!("and {}, which --json lists", counted(more as u64, "more note")),
            );
        }
        self.blanket
            .iter()
            .for_each(|(name, note)| page.say(Tone::Blanket, format!("note on {name}: {note}")));
        page
    }

    /// For a verdict, which names a caveat only if it rests on it.
    pub fn page(&self) -> Page {
        self.page_of(&self.written)
    }

    /// For a description.
    pub fn page_with_caveats(&self) -> Page {
        self.page_of(&self.with_caveats)
    }
}
