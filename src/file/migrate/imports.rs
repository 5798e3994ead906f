//! Reads imports that were made before the keys `unmodelled` and `taken` existed.
//!
//! Such an import described its caveats only as sentences in each entry's `note`.

use crate::engine::Name;
use crate::engine::model::caveats::Caveat;
use crate::engine::model::settings::Settings;
use crate::engine::model::units::Clock;
use crate::engine::model::work::WorkOptions;
use crate::file::document::Document;

/// The sentences that those importers wrote. They are in users' files, so they must never change.
const SENTENCES: &[(Caveat, &str)] = &[
    (Caveat::PodAffinity, "required pod affinity is not modelled"),
    (
        Caveat::AntiAffinity,
        "its anti-affinity is not modelled, since its pods do not form a domain",
    ),
    (Caveat::AntiAffinityKey, "anti-affinity by a key other than hostname or zone is not modelled"),
    (Caveat::AntiAffinityWithOthers, "anti-affinity with other workloads is not modelled"),
    (Caveat::TopologySpread, "topology spread constraints are not modelled"),
    (Caveat::HostPorts, "host ports are not modelled"),
    (Caveat::Volume, "a persistent volume may tie it to a node or zone"),
    (Caveat::ResourceClaims, "resource claims are not modelled"),
    (Caveat::SchedulingGates, "scheduling gates are not modelled"),
    (Caveat::OtherScheduler, "another scheduler places it, by rules that are not modelled"),
    (Caveat::NoController, "it has no controller, so Kubernetes would not start it again"),
    (
        Caveat::UnknownGpus,
        "its GPUs are unknown, so it may need some that the model does not ask for",
    ),
    (
        Caveat::GuessedGpus,
        "its GPUs are unknown to squeue, so it is given all that are in use on its node",
    ),
    (
        Caveat::MemoryPerCpu,
        "its memory may be per CPU, and so larger than shown; the rest is reserved on its nodes",
    ),
    (Caveat::PendingMemory, "pending, and its memory may be per CPU"),
    (Caveat::WholeMemory, "pending, and may want all of a node's memory"),
    (
        Caveat::UnevenCpus,
        "its CPUs are not split evenly over its nodes; the rest are reserved there",
    ),
    (Caveat::Array, "an array of jobs on several nodes each, of which one is shown"),
    (Caveat::Planned, "Slurm is keeping it for a pending job"),
    (Caveat::GpusInUse, "Slurm does not count its GPUs in use, so that figure is a guess"),
    (
        Caveat::UnexplainedLoad,
        "holds more than its jobs account for; that is reserved, and does not move if it fails",
    ),
];

/// How the sentence about an uncounted resource began. It went on to name the resource.
const UNCOUNTED_RESOURCE: &str = "the amount of ";

/// Phrases in the cluster's own note that said that the load on its nodes was unknown. Users were
/// told to remove them once they had added the load.
const UNKNOWN_LOAD: [&str; 2] = ["since no pods were listed", "does not say what runs"];

/// The caveats that held for every import from a source. `None` if no such importer existed.
fn caveats_of_importer(source: &str) -> Option<&'static [Caveat]> {
    match source {
        "kubernetes" => Some(&[Caveat::Budgets, Caveat::Quotas, Caveat::Labels]),
        "slurm" => Some(&[Caveat::Quotas, Caveat::Labels]),
        "csv" => Some(&[]),
        _ => None,
    }
}

/// Whether a file with these settings must state `unmodelled` even when it is empty. Without the
/// key, the file would be mistaken for an old import.
pub fn must_state_unmodelled(settings: &Settings) -> bool {
    settings.source.as_deref().and_then(caveats_of_importer).is_some()
}

/// When an import was read from its source. An import without the key `taken` set its clock to that
/// time, if it knew the time.
pub fn time_taken(settings: &Settings, states_clock: bool) -> Option<Clock> {
    match settings.taken {
        None if states_clock && settings.source.is_some() => Some(settings.clock),
        taken => taken,
    }
}

/// If the document is an old import, moves the caveats from its notes to `unmodelled`.
pub fn move_caveats_out_of_notes(document: &mut Document) {
    let settings = &mut document.settings;
    let (Some(Some(source)), None) = (&settings.source, &settings.unmodelled) else { return };
    let Some(caveats) = caveats_of_importer(source) else { return };

    let mut caveats = caveats.to_vec();
    if let Some(Some(note)) = &settings.note
        && UNKNOWN_LOAD.iter().any(|words| note.contains(words))
    {
        caveats.push(Caveat::Load);
    }
    settings.unmodelled = Some(caveats);

    for node in &mut document.nodes {
        let caveats = take_caveats(&mut node.options.note);
        if !caveats.is_empty() {
            node.options.unmodelled.get_or_insert_default().extend(caveats);
        }
    }
    for domain in &mut document.domains {
        move_caveats_of_work(&mut domain.options.note, &mut domain.options.work);
    }
    for job in &mut document.jobs {
        move_caveats_of_work(&mut job.options.note, &mut job.options.work);
    }
}

fn move_caveats_of_work(note: &mut Option<Option<Name>>, work: &mut Option<Box<WorkOptions>>) {
    let caveats = take_caveats(note);
    if !caveats.is_empty() {
        work.get_or_insert_default().unmodelled.get_or_insert_default().extend(caveats);
    }
}

/// Takes the known sentences out of a note, and returns their caveats. The rest of the note stays.
fn take_caveats(note: &mut Option<Option<Name>>) -> Vec<Caveat> {
    let Some(Some(text)) = note else { return Vec::new() };
    // With a separator at both ends, every sentence stands between two separators.
    let mut text = format!("; {text}; ");
    let mut caveats = Vec::new();
    for &(caveat, sentence) in SENTENCES {
        let sentence = format!("; {sentence}; ");
        if text.contains(&sentence) {
            text = text.replace(&sentence, "; ");
            caveats.push(caveat);
        }
    }
    // This sentence stays in the note, since it names the resource.
    if text.contains(&format!("; {UNCOUNTED_RESOURCE}")) {
        caveats.push(Caveat::OtherResources);
    }
    let rest = text.strip_prefix("; ").and_then(|text| text.strip_suffix("; "));
    *note = rest.map(|rest| Some(rest.into()));
    caveats
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::Cluster;
    use crate::file;

    const ENTRIES: &str = r#"
        [[node]]
        name = "n1"
        cores = 8
        memory = "8G"
        note = "holds more than its jobs account for; that is reserved, and does not move if it fails"

        [[job]]
        name = "web"
        note = "host ports are not modelled; ask Ann; the amount of fpga is not counted"
    "#;

    fn load(text: &str) -> Cluster {
        file::load(text, "", "", &Default::default()).unwrap()
    }

    #[test]
    fn an_old_import_gets_its_caveats_from_its_notes() {
        let cluster = load(&format!("cluster.source = 'kubernetes'\n{ENTRIES}"));
        assert_eq!(cluster.settings.unmodelled, [Caveat::Budgets, Caveat::Quotas, Caveat::Labels]);
        let node = &cluster.nodes.named("n1").unwrap().spec;
        assert_eq!(node.unmodelled, [Caveat::UnexplainedLoad]);
        assert_eq!(node.note, None);
        let job = &cluster.jobs.named("web").unwrap().spec;
        assert_eq!(job.work.unmodelled, [Caveat::HostPorts, Caveat::OtherResources]);
        assert_eq!(job.note.as_deref(), Some("ask Ann; the amount of fpga is not counted"));
    }

    #[test]
    fn the_load_is_unknown_only_while_the_note_says_so() {
        let caveats = |note| {
            load(&format!("cluster = {{ source = 'csv', note = '{note}' }}"))
                .settings
                .unmodelled
                .clone()
        };
        assert_eq!(caveats("the list does not say what runs on the nodes"), [Caveat::Load]);
        assert_eq!(caveats("load added by hand"), []);
    }

    #[test]
    fn a_present_import_is_left_alone_and_stays_one_when_saved() {
        let cluster =
            load(&format!("cluster = {{ source = 'slurm', unmodelled = [] }}\n{ENTRIES}"));
        let reopened = load(&file::render(&cluster, None).unwrap());
        assert_eq!(reopened.settings.unmodelled, []);
        assert_eq!(reopened.jobs.named("web").unwrap().spec.work.unmodelled, []);
    }

    #[test]
    fn an_import_without_taken_was_taken_at_its_clock() {
        let old =
            load("cluster = { source = 'slurm', clock = 2026-03-01T08:00:00Z }").settings.clone();
        assert_eq!(time_taken(&old, true), Some(old.clock));
        assert_eq!(time_taken(&old, false), None);
        assert_eq!(time_taken(&load("cluster.clock = 2026-03-01T08:00:00Z").settings, true), None);
    }
}
