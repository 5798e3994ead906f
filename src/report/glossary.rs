//! The glossary that the console's help and the manual show.

use std::borrow::Cow;

use crate::engine::Cluster;

/// Each term and its meaning, in alphabetical order.
pub const GLOSSARY: &[(&str, &str)] = &[
    ("backfill", "letting a job go ahead where that does not delay those before it"),
    ("bound", "a proved figure that no plan can beat"),
    ("budget", "how many of a workload's replicas or tasks a drain must leave running"),
    ("cause", "a test that one node fails; a reason is why a whole command is refused"),
    ("caveat", "something that the model leaves out; an answer that rests on one is unsure"),
    ("consumer", "a team or user in a share tree; a leaf has no children, and runs the jobs"),
    ("cordon", "to let a node keep its load and take nothing new; a drain also moves the load"),
    ("domain", "a replicated service, with each replica on its own node; one is the leader"),
    (
        "DRF",
        "sizing by the dominant resource: a task's largest part of a node is granted in every \
         resource",
    ),
    (
        "fair share",
        "under Slurm, a figure from 0 to 1, from shares and past usage, that orders the queue",
    ),
    ("finding", "something that is wrong, or close to it"),
    ("fix", "commands, tried on a copy, with which a refused request is accepted"),
    ("gang", "a job whose tasks start together, each on its own node"),
    ("group", "nodes, and the work and share tree that use them; work never leaves its group"),
    ("job", "equal tasks, which may wait and may end; a service is a job whose loss is an outage"),
    ("label", "a key and value on a node or on work, which a selector picks out"),
    ("ledger", "what a node has, and who holds it"),
    ("machine", "a kind of node that could be bought"),
    ("overcommitted", "holding more than the tests would have let in"),
    ("pinned", "placed by nodes in a file, as it is and untested"),
    ("place", "the nodes that have one value of a label, such as a zone"),
    ("pool", "the slots that a group's share tree, or plan, divides"),
    ("profile, shape", "starting values for the keys of a domain, and of a job"),
    ("projection", "how the next day would go if nothing more were submitted"),
    ("request", "the CPU or memory that work asks for, which decides whether it fits"),
    ("reservation", "nodes, or some of their cores, that are kept for a time"),
    ("room", "how many more copies of some work a node takes"),
    ("scenario", "a line of changes with its own undo, to compare with others"),
    ("SCORE, MCORE", "the built-in shapes: single core and multi-core; with _HM, high memory"),
    (
        "settling",
        "what follows every change: missing replicas are placed, slots reclaimed, and waiting \
         tasks started",
    ),
    ("slack", "the part of a request that was never used: the request less the peak"),
    ("slot", "the unit in which tasks are counted and shared; by default, one for each core"),
    ("stranded", "the cores and memory that are left over once no more of a shape fit"),
    ("surge", "the new pods that a rolling update starts before it ends any old one"),
    ("tag", "a plain word on a node, which work can ask for"),
    ("taint", "a mark on a node that keeps off all work that does not tolerate it"),
    ("threads", "CPU as work asks for it; by default, one for each core"),
    (
        "tightest",
        "the resource of which a node has the least part left; it binds, so it runs out first",
    ),
    ("use", "the CPU or memory that was measured; typical use is the mean"),
    ("victim", "work that is preempted to make room for work of higher priority"),
    ("wave", "nodes that are out at the same time, as for patching"),
    ("work, workload", "a domain or a job; from Kubernetes, a job whose tasks are pods"),
    ("zone", "nodes that fail together"),
];

/// The terms of an estate, each with the word that commands and files have for it.
pub const ESTATE_GLOSSARY: &[(&str, &str)] = &[
    ("cluster", "hosts among which VMs can move; `group` in commands"),
    ("estate", "all the hosts and VMs that are open; `[cluster]` in a file"),
    ("host", "a machine that runs VMs; `node` in commands"),
    ("off", "a VM that holds nothing; `idle` powers a VM off, and `wake` powers it on"),
    ("profile", "starting values for a new VM; its memory is `cache` in commands"),
    ("service", "equal VMs, each on its own host; their number is `replicas` in commands"),
    ("vCPU", "CPU as a VM asks for it, several to a core; `threads` in commands"),
    ("VM", "a virtual machine; `domain` in commands"),
];

/// The entries of [`GLOSSARY`] that [`ESTATE_GLOSSARY`] replaces.
const NOT_FOR_ESTATES: [&str; 4] = ["domain", "group", "profile, shape", "threads"];

/// The glossary in the terms of a cluster's system, with that system's own terms first.
pub fn of(cluster: &Cluster) -> Vec<(&'static str, Cow<'static, str>)> {
    let mut entries = Vec::new();
    if cluster.shows_vms() {
        entries.extend(ESTATE_GLOSSARY.iter().map(|&(term, meaning)| (term, meaning.into())));
    }
    for &(term, meaning) in GLOSSARY {
        if !(cluster.shows_vms() && NOT_FOR_ESTATES.contains(&term)) {
            entries.push((term, cluster.terms().translate(meaning)));
        }
    }
    entries
}
