//! Sorts the differences between two clusters into what came, went, moved and grew.

use std::collections::BTreeMap;

use crate::engine::model::domain::Domain;
use crate::engine::model::job::Job;
use crate::engine::model::node::Node;
use crate::engine::model::refusal::Kind;
use crate::engine::{Cluster, Name, keywords};
use crate::plan::diff::{Pair, diff, host_names, task_counts};

keywords!(
    /// A way in which a node, domain or job differs from its older version.
    Trend {
        Came = "came",
        Went = "went",
        Moved = "moved",
        Grew = "grew",
        Shrank = "shrank",
        Started = "started",
        Stopped = "stopped",
        /// It differs, but in none of the ways above.
        Changed = "changed",
    }
);

/// One version of a node, domain or job.
struct Outline<'a> {
    name: &'a Name,
    sizes: [u64; 5],
    /// The number of replicas or tasks on each node.
    place: BTreeMap<&'a Name, usize>,
}

fn outline_of_node<'a>(_: &'a Cluster, node: &'a Node) -> Outline<'a> {
    let spec = &node.spec;
    let sizes = [spec.cores, spec.memory, spec.swap, spec.gpus, spec.storage];
    Outline { name: &node.name, sizes, place: BTreeMap::new() }
}

fn outline_of_domain<'a>(cluster: &'a Cluster, domain: &'a Domain) -> Outline<'a> {
    let spec = &domain.spec;
    let memory = spec.footprint(cluster.settings.memory_ratio, 0);
    Outline {
        name: &domain.name,
        sizes: [spec.replicas, spec.threads, memory, spec.gpus, spec.storage],
        place: host_names(cluster, domain).map(|node| (node, 1)).collect(),
    }
}

fn outline_of_job<'a>(cluster: &'a Cluster, job: &'a Job) -> Outline<'a> {
    let spec = &job.spec;
    let tasks = cluster.jobs.id(&job.name).map(|id| task_counts(cluster, id));
    Outline {
        name: &job.name,
        sizes: [spec.count, spec.cores, spec.memory, spec.gpus, spec.storage],
        place: tasks.into_iter().flatten().collect(),
    }
}

fn trends_between(old: &Outline<'_>, new: &Outline<'_>) -> Vec<Trend> {
    let has_more_somewhere = |a: &Outline<'_>, b: &Outline<'_>| {
        a.place.iter().any(|(node, count)| b.place.get(*node).is_none_or(|other| other < count))
    };
    let is_larger =
        |a: &Outline<'_>, b: &Outline<'_>| a.sizes.iter().zip(b.sizes).any(|(a, b)| *a > b);
    let tests = [
        (Trend::Moved, has_more_somewhere(old, new) && has_more_somewhere(new, old)),
        (Trend::Grew, is_larger(new, old)),
        (Trend::Shrank, is_larger(old, new)),
        (Trend::Started, old.place.is_empty() && !new.place.is_empty()),
        (Trend::Stopped, !old.place.is_empty() && new.place.is_empty()),
    ];
    let trends: Vec<_> =
        tests.iter().filter(|(_, holds)| *holds).map(|(trend, _)| *trend).collect();
    if trends.is_empty() { vec![Trend::Changed] } else { trends }
}

/// The names of one kind of thing, for each trend that any of them has.
pub type Trends = BTreeMap<Trend, Vec<Name>>;

fn sort<'a, T>(
    [before, after]: [&'a Cluster; 2],
    pairs: &[Pair<'a, T>],
    outline: fn(&'a Cluster, &'a T) -> Outline<'a>,
) -> Trends {
    let mut sorted = Trends::new();
    for (old, new) in pairs {
        let (name, trends) =
            match (old.map(|old| outline(before, old)), new.map(|new| outline(after, new))) {
                (Some(old), Some(new)) => (new.name, trends_between(&old, &new)),
                (None, Some(new)) => (new.name, vec![Trend::Came]),
                (Some(old), None) => (old.name, vec![Trend::Went]),
                (None, None) => continue,
            };
        for trend in trends {
            sorted.entry(trend).or_default().push(name.clone());
        }
    }
    sorted
}

/// The trends of the nodes, the domains and the jobs.
pub fn trends(before: &Cluster, after: &Cluster) -> [(Kind, Trends); 3] {
    let mut changed = diff(before, after);
    // A node whose load alone differs has not changed itself.
    changed.nodes.retain(|(old, new)| old.map(|node| &node.spec) != new.map(|node| &node.spec));
    let clusters = [before, after];
    [
        (Kind::Node, sort(clusters, &changed.nodes, outline_of_node)),
        (Kind::Domain, sort(clusters, &changed.domains, outline_of_domain)),
        (Kind::Job, sort(clusters, &changed.jobs, outline_of_job)),
    ]
}
