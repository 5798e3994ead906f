//! Finds the node or work that each measured name means, and gathers the samples under it.

mod names;
mod pod_names;

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexMap;

use crate::engine::model::units::Time;
use crate::engine::{Cluster, Name};
use crate::sort::StableSort;
use crate::usage::matching::names::{Directory, Match, Owner};
use crate::usage::records::{Record, Records};
use crate::usage::series::Series;
use crate::usage::{Measurements, Sample, Subject, SubjectKind};

/// How the names of some measurements matched the cluster.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MatchReport {
    /// How many samples were kept.
    pub samples: u64,
    /// The times of the first and the last sample that was kept.
    pub period: Option<(Time, Time)>,
    /// How many nodes got samples of their own.
    pub nodes: u64,
    pub domains: u64,
    pub jobs: u64,
    /// The names that match nothing, in the order in which they were read.
    pub unmatched: Vec<Name>,
    /// The names that match several things, and so were left out too.
    pub ambiguous: Vec<Name>,
    /// The workloads and names of containers that their workload does not have.
    pub unknown_containers: Vec<(Name, Name)>,
    pub skipped_samples: u64,
    /// Sentences from the reader, such as that a server had less history than was asked for.
    pub remarks: Vec<String>,
}

/// The samples of one measured name, which may be one of many pods of its owner.
#[derive(Default)]
struct NamedSamples {
    whole: Vec<Sample>,
    containers: Vec<(Name, Vec<Sample>)>,
}

impl NamedSamples {
    fn all(&self) -> impl Iterator<Item = &Sample> {
        self.whole.iter().chain(self.containers.iter().flat_map(|(_, samples)| samples))
    }
}

/// Adds up the containers at each time. If a container has several samples for one time, they are
/// of several replicas, and each is added to its counterpart in the other containers.
fn sum_of_containers(containers: &mut [(Name, Vec<Sample>)]) -> Vec<Sample> {
    let mut numbered = Vec::new();
    for (_, samples) in containers {
        samples.stable_sort_by_key(|sample| sample.time());
        for replicas in samples.chunk_by(|a, b| a.time() == b.time()) {
            let numbers = (0u32..).zip(replicas);
            numbered.extend(numbers.map(|(number, &sample)| ((sample.time(), number), sample)));
        }
    }
    numbered.sort_unstable_by_key(|&(key, _)| key);
    let add = |sum: Sample, next: Sample| sum.combined(next, u64::saturating_add);
    numbered
        .chunk_by(|(a, _), (b, _)| a == b)
        .filter_map(|replica| replica.iter().map(|&(_, sample)| sample).reduce(add))
        .collect()
}

fn record_of(all: Vec<NamedSamples>) -> Record {
    let mut whole = Vec::new();
    let mut containers = BTreeMap::<Name, Vec<Sample>>::new();
    for mut named in all {
        if named.whole.is_empty() {
            named.whole = sum_of_containers(&mut named.containers);
        }
        whole.append(&mut named.whole);
        for (name, samples) in named.containers {
            containers.entry(name).or_default().extend(samples);
        }
    }
    let whole = Arc::new(Series::new(whole));
    // Most pods have one container, whose samples need not be held twice.
    let is_lone = containers.len() == 1;
    let series = |samples: Vec<Sample>| {
        let is_whole = is_lone && samples.len() == whole.samples().len();
        if is_whole { whole.clone() } else { Series::new(samples).into() }
    };
    let containers =
        containers.into_iter().map(|(name, samples)| (name, series(samples))).collect();
    Record { whole, containers }
}

fn by_name(measurements: Measurements) -> IndexMap<(SubjectKind, Name), NamedSamples> {
    let mut all = IndexMap::<_, NamedSamples>::new();
    for (Subject { kind, name, container }, samples) in measurements.0 {
        let named = all.entry((kind, name)).or_default();
        match container {
            Some(container) => named.containers.push((container, samples)),
            None => named.whole = samples,
        }
    }
    all
}

/// Gathers the samples under their owners. A name is looked up in each of `clusters` in turn.
pub fn assign(measurements: Measurements, clusters: &[&Cluster]) -> (Records, MatchReport) {
    let directories: Vec<_> = clusters.iter().map(|cluster| Directory::new(cluster)).collect();
    let mut report = MatchReport::default();
    let mut owned = IndexMap::<Owner, Vec<NamedSamples>>::new();
    for ((kind, name), named) in by_name(measurements) {
        let count = named.all().count() as u64;
        match directories.iter().find_map(|directory| directory.find(kind, &name)) {
            Some(Match::One(owner)) => {
                report.samples += count;
                for time in named.all().map(|sample| sample.time()) {
                    let (first, last) = report.period.unwrap_or((time, time));
                    report.period = Some((first.min(time), last.max(time)));
                }
                owned.entry(owner).or_default().push(named);
            }
            Some(Match::Several) => {
                report.skipped_samples += count;
                report.ambiguous.push(name);
            }
            None => {
                report.skipped_samples += count;
                report.unmatched.push(name);
            }
        }
    }
    let mut records = Records::default();
    for (owner, all) in owned {
        let (records, name) = match owner {
            Owner::Node(name) => (&mut records.nodes, name),
            Owner::Domain(name) => (&mut records.domains, name),
            Owner::Job(name) => (&mut records.jobs, name),
        };
        records.insert(name, record_of(all));
    }
    for job in clusters.iter().take(1).flat_map(|cluster| cluster.jobs.values()) {
        if let Some((containers, record)) = job.spec.containers().zip(records.jobs.get(&job.name)) {
            let is_unknown = |name: &&Name| containers.real().all(|known| known.name != **name);
            let unknown = record.containers.keys().filter(is_unknown);
            report.unknown_containers.extend(unknown.map(|name| (job.name.clone(), name.clone())));
        }
    }
    report.nodes = records.nodes.len() as u64;
    report.domains = records.domains.len() as u64;
    report.jobs = records.jobs.len() as u64;
    (records, report)
}
