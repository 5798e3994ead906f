//! Collects the notes that users and importers have left on the nodes, work and consumers that an
//! answer involves, so that the answer can repeat them.

use indexmap::{IndexMap, IndexSet};

use crate::engine::model::ask::{Ask, Sizing, WorkId};
use crate::engine::model::caveats::Caveat;
use crate::engine::model::event::{Event, EventKind, Events};
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::kubernetes::Controller;
use crate::engine::model::losses::Losses;
use crate::engine::model::node::Node;
use crate::engine::model::shortage::Shortage;
use crate::engine::model::table::JobId;
use crate::engine::model::taints::{Effect, Taint, UNREACHABLE};
use crate::engine::{Cluster, Name};
use crate::language::caveats::with_note;
use crate::language::text::{counted, truncated_list};
use crate::plan::survive::Failure;
use crate::report::page::{Page, Tone};
use crate::report::wording::workloads;

/// A page shows at most this many notes. JSON has all of them.
const MAX_SHOWN: usize = 12;
/// The prefix of every line that shows a note.
pub const NOTE_PREFIX: &str = "note on ";

#[derive(Default)]
pub struct Notes {
    /// Each note as it was written, with the names of all that have the note.
    written: IndexMap<String, IndexSet<Name>>,
    /// The same, with each owner's caveats added to its note.
    with_caveats: IndexMap<String, IndexSet<Name>>,
    of_cluster: Option<ClusterNote>,
}

struct ClusterNote {
    cluster: Name,
    note: Name,
}

/// A domain's or job's note, followed by its caveats.
pub fn note_with_caveats(work: Ask<'_>) -> Option<String> {
    with_note(written_note(work), &work.work.unmodelled)
}

fn written_note(work: Ask<'_>) -> Option<&Name> {
    match work.size {
        Sizing::Replica(spec) => spec.note.as_ref(),
        Sizing::Task(spec) => spec.note.as_ref(),
    }
}

/// In an estate a note describes its VM or lists the members of its service, and warns of nothing.
/// So it is not repeated whenever the VM moves or stops.
fn repeats_notes_of_domains(cluster: &Cluster) -> bool {
    !cluster.system().runs_vms()
}

/// A warning for a pod that behaves worse after the loss of its node than `survive` assumes.
fn failure_warning(spec: &JobSpec) -> Option<&'static str> {
    if spec.controller()? == Controller::Static {
        return Some("a static pod, which is lost with its node");
    }
    // A node that fails sends its pods no signal, so that policy is no warning here.
    let is_fragile = spec.has_no_retries()
        || spec.workload().is_some_and(|workload| !workload.last_try.is_empty());
    if is_fragile {
        return workloads::fragility(spec);
    }
    let stays_bound = spec.is_numbered()
        || Taint::new(UNREACHABLE, Effect::NoExecute).is_tolerated(&spec.work.tolerates);
    if spec.is_movable() && stays_bound {
        return Some("its pod waits for its dead node; the drill assumes that the node is deleted");
    }
    None
}

impl Notes {
    /// Only the note on the whole cluster.
    pub fn of_cluster(cluster: &Cluster) -> Self {
        let mut notes = Self::default();
        notes.add_cluster(cluster);
        notes
    }
    fn add_with_caveats(&mut self, name: &Name, note: Option<&Name>, caveats: &[Caveat]) {
        if let Some(note) = note {
            self.written.entry(note.to_string()).or_default().insert(name.clone());
        }
        if let Some(whole) = with_note(note, caveats) {
            self.with_caveats.entry(whole).or_default().insert(name.clone());
        }
    }

    pub fn add(&mut self, name: &Name, note: Option<&Name>) {
        self.add_with_caveats(name, note, &[]);
    }

    pub fn add_node(&mut self, node: &Node) {
        self.add_with_caveats(&node.name, node.spec.note.as_ref(), &node.spec.unmodelled);
    }

    /// Adds the notes of the work that found no room, and of the nodes that were considered.
    pub fn add_shortage(&mut self, shortage: &Shortage) {
        let need = &shortage.need;
        self.add_with_caveats(need.name(), written_note(need.ask()), &need.ask().work.unmodelled);
        if let Some(spec) = need.ask().workload() {
            let origin = workloads::origin_of_pods(&shortage.cluster, need.name(), spec);
            self.add(need.name(), origin.map(Name::from).as_ref());
        }
        for (id, node) in shortage.cluster.nodes_of(need.group()) {
            if shortage.in_scope(id) {
                self.add_node(node);
            }
        }
    }

    pub fn add_work(&mut self, cluster: &Cluster, id: WorkId) {
        let work = cluster.ask(id);
        self.add_with_caveats(cluster.work_name(id), written_note(work), &work.work.unmodelled);
    }

    pub fn add_cluster(&mut self, cluster: &Cluster) {
        let settings = &cluster.settings;
        self.of_cluster =
            settings.note.clone().map(|note| ClusterNote { cluster: settings.name.clone(), note });
    }

    /// Adds the notes of every domain, job, node and consumer that has this name.
    pub fn add_named(&mut self, cluster: &Cluster, name: &Name) {
        if let Some(id) = cluster.domains.id(name)
            && repeats_notes_of_domains(cluster)
        {
            self.add_work(cluster, WorkId::Domain(id));
        }
        if let Some(id) = cluster.jobs.id(name) {
            self.add_work(cluster, WorkId::Job(id));
        }
        if let Some(node) = cluster.nodes.named(name) {
            self.add_node(node);
        }
        for (group, _) in cluster.groups.iter().filter(|(_, group)| group.has_share_tree()) {
            if let Some(id) = cluster.consumer_id(group, name) {
                self.add(name, cluster.consumers[id].spec.note.as_ref());
            }
        }
    }

    /// Adds the notes of the work that is hurt or restarted.
    pub fn add_losses(&mut self, cluster: &Cluster, losses: &Losses) {
        if !repeats_notes_of_domains(cluster) {
            return;
        }
        for id in
            losses.hurt().chain(losses.restarted.iter().copied()).filter(|&id| cluster.has_work(id))
        {
            self.add_work(cluster, id);
        }
    }

    /// The notes of the work that the failures displace, and then of the nodes that fail.
    pub fn of_failures(cluster: &Cluster, failures: &[Failure]) -> Self {
        let mut notes = Self::default();
        for failure in failures {
            notes.add_losses(cluster, &failure.losses);
        }
        let failed_nodes = || failures.iter().flat_map(|failure| &failure.nodes).copied();
        for task in failed_nodes().flat_map(|id| cluster.tasks_on(id)) {
            let job = &cluster.jobs[cluster.tasks[&task].job];
            notes.add(&job.name, failure_warning(&job.spec).map(Name::from).as_ref());
        }
        for id in failed_nodes() {
            notes.add_node(&cluster.nodes[id]);
        }
        notes
    }

    /// Warns of each of `jobs` that loses data when a pod is evicted. The jobs are looked up in
    /// the cluster `before` the evictions, because some may be gone afterwards.
    pub fn add_lost_data(&mut self, before: &Cluster, jobs: &mut dyn Iterator<Item = JobId>) {
        let note = Name::from("a pod that leaves its node loses the data in its emptyDir");
        for id in jobs.filter(|&id| before.jobs.get(id).is_some_and(|job| job.spec.loses_data())) {
            self.add(&before.jobs[before.workload_of(id)].name, Some(&note));
        }
    }

    /// The notes of everything that is named by the events of a change from `before` to `cluster`.
    pub fn of_events(before: &Cluster, cluster: &Cluster, events: &Events) -> Self {
        use EventKind::{TasksPreempted, TasksPutBack, TasksReclaimed};
        let mut notes = Self::default();
        let evictions = events
            .list
            .iter()
            .filter(|event| matches!(event.kind, TasksPutBack | TasksPreempted | TasksReclaimed));
        notes.add_lost_data(
            before,
            &mut evictions.filter_map(|event| before.jobs.id(&event.subject)),
        );
        for name in events.list.iter().flat_map(Event::names) {
            notes.add_named(cluster, name);
        }
        if events.list.iter().any(|event| !event.nodes.is_empty()) {
            notes.add_cluster(cluster);
        }
        notes
    }

    /// Each owner's name, and its note with its caveats.
    pub fn entries(&self) -> impl Iterator<Item = (&str, &str)> {
        let own = self
            .with_caveats
            .iter()
            .flat_map(|(note, names)| names.iter().map(move |name| (&**name, &**note)));
        own.chain(self.of_cluster.iter().map(|ClusterNote { cluster, note }| (&**cluster, &**note)))
    }

    fn page_of(&self, notes: &IndexMap<String, IndexSet<Name>>) -> Page {
        let mut page = Page::default();
        for (note, names) in notes.iter().take(MAX_SHOWN) {
            page.add_line(
                Tone::Warning,
                format!("{NOTE_PREFIX}{}: {note}", truncated_list(names, 4)),
            );
        }
        let more = notes.len().saturating_sub(MAX_SHOWN);
        if more > 0 {
            page.add_line(
                Tone::Warning,
                format!("and {}, which --json lists", counted(more as u64, "more note")),
            );
        }
        if let Some(ClusterNote { cluster, note }) = &self.of_cluster {
            page.add_line(Tone::ClusterNote, format!("{NOTE_PREFIX}{cluster}: {note}"));
        }
        page
    }

    /// The notes without caveats. A verdict uses this page, because it lists separately the
    /// caveats that it depends on.
    pub fn page(&self) -> Page {
        self.page_of(&self.written)
    }

    /// The notes with all their owners' caveats, for a listing or an explanation.
    pub fn page_with_caveats(&self) -> Page {
        self.page_of(&self.with_caveats)
    }
}
