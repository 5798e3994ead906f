//! `show profiles`, `show shapes` and `show machines`: the starting values for domains, jobs and
//! nodes.

use std::collections::HashMap;

use serde_json::json;

use crate::engine::domains::{DomainSpec, Spread};
use crate::engine::jobs::JobSpec;
use crate::engine::settings::Keyword;
use crate::engine::{Cluster, Name};
use crate::language::quantity::{write_duration, write_milli};
use crate::language::text::thousands;
use crate::report::data::{Rows, decimal, milli, rows};
use crate::report::figures::{price, size};
use crate::report::listings::blank_zero;
use crate::report::page::{Table, Tone};

/// How often each name comes.
pub fn tally<'a>(names: impl Iterator<Item = &'a Name>) -> impl Fn(&Name) -> u64 {
    let mut counts = HashMap::<_, u64>::new();
    names.for_each(|name| *counts.entry(name).or_default() += 1);
    move |name| counts.get(name).copied().unwrap_or(0)
}

fn profile_users(cluster: &Cluster) -> impl Fn(&Name) -> u64 {
    tally(cluster.domains.values().map(|domain| &domain.spec.profile))
}

fn shape_users(cluster: &Cluster) -> impl Fn(&Name) -> u64 {
    tally(cluster.jobs.values().filter_map(|job| job.spec.shape.as_ref()))
}

/// What the name of a built-in shape stands for, also in `SCORE in batch`.
pub fn meaning(shape: &str) -> &'static str {
    match shape.split_once(" in ").map_or(shape, |(shape, _)| shape) {
        "SCORE" => "1 core",
        "SCORE_HM" => "1 core, high memory",
        "MCORE" => "multi-core",
        "MCORE_HM" => "multi-core, high memory",
        _ => "",
    }
}

fn profile_cells(name: &Name, spec: &DomainSpec, users: u64) -> Vec<String> {
    let also = [
        (spec.spread == Spread::Zone).then(|| "one replica a zone".into()),
        spec.oversubscribe.then(|| "shares threads".into()),
        spec.read_only.then(|| "read-only".into()),
        spec.auto_idle.then(|| format!("idles after {}", write_duration(spec.idle_timeout))),
    ];
    let cache = if spec.cache == 0 { "10% of RAM".into() } else { size(spec.cache) };
    let also = also.into_iter().flatten().collect::<Vec<_>>().join(", ");
    vec![
        name.to_string(),
        thousands(spec.replicas),
        write_milli(spec.threads),
        cache,
        blank_zero(users),
        also,
    ]
}

fn shape_cells(name: &Name, spec: &JobSpec, users: u64) -> Vec<String> {
    let storage = if spec.storage == 0 { String::new() } else { size(spec.storage) };
    let sizes = [
        write_milli(spec.cores),
        size(spec.memory),
        blank_zero(spec.gpus),
        storage,
        thousands(spec.task_slots()),
    ];
    [name.to_string()]
        .into_iter()
        .chain(sizes)
        .chain([blank_zero(users), meaning(name).into()])
        .collect()
}

pub fn profiles(cluster: &Cluster) -> Table {
    let (mut table, users) = (
        Table::new(&["profile", ">replicas", ">threads", ">cache", ">domains", "also"]),
        profile_users(cluster),
    );
    cluster
        .profiles
        .values()
        .for_each(|it| table.row(Tone::Plain, profile_cells(&it.name, &it.spec, users(&it.name))));
    table
}

pub fn shapes(cluster: &Cluster) -> Table {
    let (mut table, users) = (
        Table::new(&[
            "shape",
            ">cores",
            ">memory",
            ">GPUs",
            ">storage",
            ">slots",
            ">jobs",
            "stands for",
        ]),
        shape_users(cluster),
    );
    cluster
        .shapes
        .values()
        .for_each(|it| table.row(Tone::Plain, shape_cells(&it.name, &it.spec, users(&it.name))));
    table
}

pub fn machines(cluster: &Cluster) -> Table {
    let mut table = Table::new(&["machine", ">cores", ">memory", ">GPUs", ">storage", ">an hour"]);
    for (name, spec) in &cluster.catalog.machines {
        let storage = if spec.storage == 0 { String::new() } else { size(spec.storage) };
        let sizes = [write_milli(spec.cores), size(spec.memory), blank_zero(spec.gpus), storage];
        table.row(
            Tone::Plain,
            [name.to_string()].into_iter().chain(sizes).chain(spec.price.map(price)),
        );
    }
    table
}

pub fn machine_rows(cluster: &Cluster) -> Rows<'_> {
    rows!(cluster.catalog.machines.iter(), |(name, spec)| {}
        "name": name, "cores": milli(spec.cores), "memory": spec.memory, "gpus": spec.gpus, "storage": spec.storage,
        "price": spec.price.map(decimal), "group": spec.group, "zone": spec.zone,
    )
}

pub fn profile_rows(cluster: &Cluster) -> Rows<'_> {
    let users = profile_users(cluster);
    rows!(cluster.profiles.values(), |profile| { let spec = &profile.spec; }
        "name": profile.name, "replicas": spec.replicas, "threads": milli(spec.threads), "cache": spec.cache,
        "oversubscribe": spec.oversubscribe, "read_only": spec.read_only, "auto_idle": spec.auto_idle,
        "idle_timeout": spec.idle_timeout, "spread": spec.spread.word(), "domains": users(&profile.name),
    )
}

pub fn shape_rows(cluster: &Cluster) -> Rows<'_> {
    let users = shape_users(cluster);
    rows!(cluster.shapes.values(), |shape| { let spec = &shape.spec; }
        "name": shape.name, "cores": milli(spec.cores), "memory": spec.memory, "gpus": spec.gpus, "storage": spec.storage,
        "slots": spec.task_slots(), "jobs": users(&shape.name),
    )
}
