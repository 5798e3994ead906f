//! How an estate is shown: as hosts in clusters, and VMs with vCPUs.

use crate::language::terms::Terms;
use crate::report::presentation::{
    ALLOT, ALLOT_WORDS, ColumnSets, DomainStyle, Forms, Presentation, Words,
};

const WORDS: Words = Words { terms: &TERMS, replica: "VM", threads: "vCPUs", ..ALLOT_WORDS };

pub const ESTATE: Presentation = Presentation { shows_slots: false, ..ESTATE_WITH_JOBS };

/// Once a user adds a job or a consumer to an estate, slots matter there too.
pub const ESTATE_WITH_JOBS: Presentation = Presentation {
    words: &WORDS,
    domains: DomainStyle::Vms,
    columns: ColumnSets { headings: &WORDS, ..ALLOT.columns },
    forms: Forms {
        labels: &[
            ("cache", "memory"),
            ("group", "cluster"),
            ("logical_cpus", "logical CPUs"),
            ("nodes", "hosts"),
            ("replicas", "service size"),
            ("reserved_threads", "reserved vCPUs"),
            ("threads", "vCPUs"),
            ("threads_per_core", "vCPUs per core"),
        ],
        hidden: &[
            "auto_idle",
            "context",
            "cpus_per_core",
            "domain",
            "idle_timeout",
            "index",
            "islands",
            "leaders",
            "memory_ratio",
            "namespace",
            "promote",
            "query",
            "read_only",
            "replica_slots",
            "slurm_owner",
            "traffic",
            "unconsumed",
            "volume_limits",
            "weight",
        ],
    },
    ..ALLOT
};

const TERMS: Terms = Terms {
    node: "host",
    nodes: "hosts",
    domain: "VM",
    domains: "VMs",
    replica: "VM",
    replicas: "VMs",
    thread: "vCPU",
    threads: "vCPUs",
    group: "cluster",
    groups: "clusters",
    cluster: "estate",
    active: "running",
    idle: "off",
    to_idle: "power off",
    to_wake: "power on",
    rewordings: REWORDINGS,
};

/// The texts that read badly when only their nouns are changed, and the headings and hints that
/// must stay `'static`.
const REWORDINGS: &[(&str, &str)] = &[
    // Titles, headings and the footer's hints.
    ("Nodes", "Hosts"),
    ("Domains", "VMs"),
    ("Groups", "Clusters"),
    ("Host", "This host"),
    ("add node", "add host"),
    ("add group", "add cluster"),
    ("cache", "memory"),
    ("node losses", "host losses"),
    ("nodes gone", "hosts gone"),
    ("replicas each", "VMs each"),
    ("for each replica; replaces the formula", "for each VM, as in 16G"),
    ("threads before", "vCPUs before"),
    ("threads after", "vCPUs after"),
    ("shares threads", "shares vCPUs"),
    ("Group the nodes by", "Group the hosts by"),
    ("nodes set apart for their own work", "hosts among which VMs can move"),
    ("Domains missing replicas", "VMs without a host"),
    // Limits, causes and events.
    ("has replica", "same service"),
    ("too few nodes", "too few hosts"),
    ("room to lose a node", "room to lose a host"),
    ("another node of the zone has a replica", "another host of the zone has one of its VMs"),
    ("idled", "powered off"),
    ("woke", "powered on"),
    ("was queried but could not wake", "was queried but could not power on"),
    // Findings and plans.
    ("missing replicas", "without a host"),
    ("Short of replicas now", "Services that are short of VMs now"),
    ("All replicas in one zone", "Services with all their VMs in one zone"),
    ("Could not wake", "Could not power on"),
    ("no replica or room elsewhere", "no room on another host"),
    ("no replica or room outside it", "no room outside it"),
    ("it is idle, and its room is gone", "it is off, and no host has room"),
    ("Outage, with no replica left", "Outage, with no host to restart on"),
    (", but is already short of replicas", ", but some VMs have no host already"),
    ("Idle, and then without room to wake", "Off, and then without room to power on"),
    ("the replicas of one domain", "the VMs of one service"),
    (
        "A domain with a replica in every zone would then be one short, which `survive --zones` \
         counts.",
        "A service with a VM in every zone would then be one short, which `survive --zones` counts.",
    ),
    // Messages.
    (
        "Nothing is due: no task ends, no domain idles or wakes, and no window opens.",
        "Nothing is due: no task ends, no VM powers on or off, and no window opens.",
    ),
    ("On a cluster of this size", "On an estate of this size"),
    (
        "a new node needs --cores and --memory, or --like",
        "a new host needs --cores and --memory, or --like",
    ),
    ("a group needs --nodes, such as n[01-04]", "a cluster needs --nodes, such as n[01-04]"),
    (
        "name a kind of node to buy, with --like and a node or machine",
        "name a kind of host to buy, with --like and a host or machine",
    ),
    (
        "nothing has been refused; name a domain, job, node or consumer",
        "nothing has been refused; name a VM or a host",
    ),
    (
        "this cluster has no file yet; name one, as in `save my-cluster.toml`",
        "this estate has no file yet; name one, as in `save my-estate.toml`",
    ),
    // The help of keys.
    (
        "rescale a domain or job; release a held job",
        "resize a VM; rescale a service or job; release a held job",
    ),
    ("idle a domain", "power a VM off"),
    ("wake a domain", "power a VM on"),
    ("group the nodes by zone, group or label", "group the hosts by zone, cluster or label"),
    ("Host tab", "This host tab"),
    ("open another cluster, a sample or a tour", "open another file, a sample or a tour"),
    // The help of commands.
    ("add or drop replicas or tasks", "add or drop a service's VMs, or a job's tasks"),
    ("free its resources until it is woken or queried", "power a VM off, and free its resources"),
    ("place an idle domain again", "power a VM on"),
    ("even out load and leaders", "even out the load of the hosts"),
    ("set empty nodes apart, for work of their own", "make a cluster of empty hosts"),
    ("in the console: start an empty cluster", "in the console: start an empty file"),
    // The help of fields.
    (
        "processes, each on its own node; the leader counts",
        "more than 1 makes a service of equal VMs, each on its own host",
    ),
    ("one replica a node, or one a zone", "a service has one VM on a host (`node`), or in a zone"),
    ("the nodes that it may use", "the cluster whose hosts it may use"),
    ("only an active domain holds resources", "an `idle` VM is off, and holds no resources"),
    ("where its replicas are now; the first is the leader", "the host of each VM now"),
    ("tasks' cores and replicas' threads together", "vCPUs, and the cores of tasks"),
    (
        "the caps hold for each of these; cluster marks a stock, such as licences",
        "the caps hold for each of these; `cluster` marks a stock, such as licences",
    ),
];

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::language::terms::ALLOT_TERMS;

    #[test]
    fn prose_is_translated_and_code_is_not() {
        for (text, expected) in [
            ("Nodes", "Hosts"),
            ("idle a domain", "power a VM off"),
            ("Threads of a node's group…", "vCPUs of a host's cluster…"),
            ("`node add` adds a node to the cluster", "`node add` adds a host to the estate"),
            (
                "NODE --node over=node min_threads grouped",
                "NODE --node over=node min_threads grouped",
            ),
        ] {
            assert_eq!(TERMS.translate(text), expected);
            assert_eq!(ALLOT_TERMS.translate(text), text);
        }
    }

    /// All the code under `path`, except this file, with its continued strings joined.
    fn code_under(path: &Path) -> String {
        if path.is_dir() {
            path.read_dir().unwrap().map(|entry| code_under(&entry.unwrap().path())).collect()
        } else if path.ends_with(file!()) || path.extension().is_none_or(|ending| ending != "rs") {
            String::new()
        } else {
            std::fs::read_to_string(path).unwrap().split("\\\n").map(str::trim_start).collect()
        }
    }

    #[test]
    fn each_rewording_is_of_a_text_that_the_program_still_has() {
        let code = code_under(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"));
        let originals = REWORDINGS.iter().map(|(original, _)| format!("\"{original}\""));
        let stale: Vec<_> = originals.filter(|literal| !code.contains(literal)).collect();
        assert!(stale.is_empty(), "{stale:?}");
    }
}
