//! `show partitions`: Slurm's partitions, with their CPUs and limits.

use serde_json::json;

use crate::engine::model::ledger::Resource;
use crate::engine::model::slurm::policy::{PartitionSpec, PartitionState};
use crate::engine::model::spec::Keyword;
use crate::engine::model::units::Milli;
use crate::engine::{Cluster, Name};
use crate::language::quantity::write_duration;
use crate::language::text::{counted, truncated_list};
use crate::report::columns::{Columns, Rows};
use crate::report::figures::{hosts, part_of};
use crate::report::listings::TableView;
use crate::report::page::{Tone, left, right};
use crate::report::values;

struct PartitionRow<'a> {
    name: &'a Name,
    spec: &'a PartitionSpec,
    nodes: Vec<&'a str>,
    /// Both figures count only the nodes that are up.
    cpus: Milli,
    cpus_used: Milli,
}

impl<'a> PartitionRow<'a> {
    fn new(cluster: &'a Cluster, name: &'a Name, spec: &'a PartitionSpec) -> Self {
        let mut row = Self { name, spec, nodes: Vec::new(), cpus: 0, cpus_used: 0 };
        for node in cluster.nodes.values().filter(|node| node.spec.tags.contains(name)) {
            row.nodes.push(&node.name);
            if node.is_up() {
                row.cpus += node.capacity.threads;
                row.cpus_used += node.used().threads;
            }
        }
        row
    }
}

pub fn view(cluster: &Cluster) -> TableView<'_> {
    TableView::new(cluster, rows, "There are no partitions.")
}

pub fn rows(cluster: &Cluster) -> Rows<'_> {
    let mut columns = Columns::<PartitionRow<'_>>::new();
    columns.set_tone(|row| {
        if row.spec.state == PartitionState::Up { Tone::Plain } else { Tone::Warning }
    });
    columns.add("name", |row| json!(row.name)).shown_at(1, left("partition"));
    columns
        .add("state", |row| json!(row.spec.state.word()))
        .shown_at(2, left("state"))
        .with_text(|row| state(row.spec));
    columns.add("default", |row| json!(row.spec.default));
    columns
        .add("nodes", |row| json!(row.nodes))
        .shown_at(5, left("nodes"))
        .with_text(|row| hosts(&row.nodes));
    columns
        .add("cpus", |row| values::milli(row.cpus))
        .shown_at(3, right("CPUs"))
        .with_text(|row| part_of(Resource::Threads, row.cpus_used, row.cpus));
    columns.add("cpus_used", |row| values::milli(row.cpus_used));
    columns
        .add("max_time", |row| json!(row.spec.max_time))
        .shown_at(4, right("longest"))
        .with_text(|row| row.spec.max_time.map(write_duration).unwrap_or_default());
    columns.add("max_nodes", |row| json!(row.spec.max_nodes));
    columns.add("exclusive", |row| json!(row.spec.exclusive));
    columns.add("qos", |row| json!(row.spec.qos));
    columns.add_text_at(6, left("rules"), |row| limits(row.spec));
    let partitions = cluster.catalog.partitions.iter();
    columns.rows(partitions.map(|(name, spec)| PartitionRow::new(cluster, name, spec)))
}

fn state(spec: &PartitionSpec) -> String {
    format!("{}{}", spec.state.word(), if spec.default { ", default" } else { "" })
}

fn limits(spec: &PartitionSpec) -> String {
    let mut limits = Vec::new();
    if let Some(max) = spec.max_nodes {
        limits.push(format!("{} a job", counted(max, "node")));
    }
    if let Some(max) = spec.max_cpus_per_node {
        limits.push(format!("{} a node", counted(max, "CPU")));
    }
    if spec.exclusive {
        limits.push("whole nodes".into());
    } else if spec.exclusive_user {
        limits.push("one user a node".into());
    }
    if let Some(qos) = &spec.qos {
        limits.push(format!("QOS {qos}"));
    }
    if !spec.accounts.is_empty() {
        limits.push(format!("for {}", truncated_list(&spec.accounts, 3)));
    }
    limits.join("; ")
}
