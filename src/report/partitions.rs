//! `show partitions`.

use serde_json::json;

use crate::engine::ledger::Resource;
use crate::engine::node::Node;
use crate::engine::settings::Keyword;
use crate::engine::slurm::{PartitionSpec, PartitionState};
use crate::engine::{Cluster, Name};
use crate::language::quantity::write_duration;
use crate::language::text::counted;
use crate::report::data::{Rows, milli, rows};
use crate::report::figures::{hosts, part_of, some_of};
use crate::report::page::{Table, Tone};

fn members<'a>(cluster: &'a Cluster, name: &'a Name) -> impl Iterator<Item = &'a Node> {
    cluster.nodes.values().filter(move |node| node.spec.tags.contains(name))
}

/// In use and in all, on the nodes that are up.
fn cpus(cluster: &Cluster, name: &Name) -> (u64, u64) {
    members(cluster, name)
        .filter(|node| node.is_up())
        .fold((0, 0), |(used, all), node| (used + node.used().threads, all + node.capacity.threads))
}

fn rules(it: &PartitionSpec) -> String {
    let all = [
        it.max_nodes.map(|most| format!("{} a job", counted(most, "node"))),
        it.max_cpus_per_node.map(|most| format!("{} a node", counted(most, "CPU"))),
        it.exclusive.then(|| "whole nodes".into()),
        it.qos.as_ref().map(|qos| format!("QOS {qos}")),
        (!it.accounts.is_empty()).then(|| format!("for {}", some_of(&it.accounts, 3))),
    ];
    all.into_iter().flatten().collect::<Vec<_>>().join("; ")
}

pub fn table(cluster: &Cluster) -> Table {
    let mut table = Table::new(&["partition", "state", ">CPUs", ">longest", "nodes", "rules"]);
    for (name, it) in &cluster.catalog.partitions {
        let ((used, all), nodes) = (
            cpus(cluster, name),
            hosts(&members(cluster, name).map(|node| &*node.name).collect::<Vec<_>>()),
        );
        let state = format!("{}{}", it.state.word(), if it.default { ", default" } else { "" });
        let cells = [
            name.to_string(),
            state,
            part_of(Resource::Threads, used, all),
            it.max_time.map(write_duration).unwrap_or_default(),
            nodes,
            rules(it),
        ];
        table.row(if it.state == PartitionState::Up { Tone::Plain } else { Tone::Warning }, cells);
    }
    table
}

pub fn rows(cluster: &Cluster) -> Rows<'_> {
    rows!(cluster.catalog.partitions.iter(), |(name, it)| { let (used, all) = cpus(cluster, name); }
        "name": name, "state": it.state.word(), "default": it.default, "nodes": members(cluster, name).map(|node| &node.name).collect::<Vec<_>>(),
        "cpus": milli(all), "cpus_used": milli(used), "max_time": it.max_time, "max_nodes": it.max_nodes, "exclusive": it.exclusive, "qos": it.qos,
    )
}
