//! Reads the lists that say which generic resources (GRES) a node has, and which are in use.

use std::collections::BTreeSet;

use crate::engine::Name;
use crate::engine::model::slurm::gres::{is_gpu_part, kind_of};
use crate::engine::model::slurm::request::GPU;
use crate::engine::model::units::MIB;
use crate::engine::model::work::Resources;
use crate::sources::slurm::values;

/// No node has more GPUs than this, so a larger index is not read.
const MAX_GPUS: u64 = 1024;

/// One GPU of a node: the resource that it is divided into, such as `shard:a40`, and its position.
pub type GpuIndex = (Name, u64);

/// The items of a list, each with the details in brackets that follow it.
fn items(list: &str) -> impl Iterator<Item = &str> {
    let mut is_in_brackets = false;
    list.split(move |c| {
        is_in_brackets = (is_in_brackets || c == '(') && c != ')';
        c == ',' && !is_in_brackets
    })
}

/// The generic resources in a list such as `gpu:a100:2(IDX:0-1),tmp(CNT:8)` or
/// `cpu=8,gres/gpu=4,gres/gpu:a100=4`, with each counted once.
pub fn counts(list: &str) -> Vec<(Name, u64)> {
    if !list.contains('=') {
        // A resource that has no device files has its count in the brackets.
        let plain = |item: &str| match item.split_once("(CNT:") {
            Some((name, count)) => format!("{name}:{}", count.trim_end_matches(')')),
            None => item.to_owned(),
        };
        return items(list).flat_map(|item| values::resource_counts(&plain(item))).collect();
    }
    // In a TRES list, the entry with no type is the total, and so includes the entries with one.
    let listed: Vec<_> = (items(list).filter(|item| item.starts_with("gres/")))
        .flat_map(values::resource_counts)
        .collect();
    let without_types = |(name, total): &(Name, u64)| {
        let typed = listed.iter().filter(|(other, _)| other != name && kind_of(other) == &**name);
        (name.clone(), typed.fold(*total, |rest, (_, count)| rest.saturating_sub(*count)))
    };
    listed.iter().map(without_types).collect()
}

/// The named resources for these counts. A resource with a type also counts under its name alone,
/// except for GPUs, whose total has a key of its own.
pub fn with_totals(counts: &[(Name, u64)]) -> Resources {
    let typed = counts.iter().filter(|(name, _)| ![GPU, &**name].contains(&kind_of(name)));
    let totals = typed.map(|(name, count)| (kind_of(name).into(), *count));
    values::named_resources(&counts.iter().cloned().chain(totals).collect::<Vec<_>>())
}

/// The kinds of resource that a node's list marks `no_consume`.
pub fn unconsumed(list: &str) -> Vec<Name> {
    let marked = items(list).filter(|item| item.contains(":no_consume")).flat_map(counts);
    let kinds: BTreeSet<_> = marked.map(|(name, _)| Name::from(kind_of(&name))).collect();
    kinds.into_iter().filter(|kind| &**kind != GPU).collect()
}

/// The GPUs that details such as `IDX:0-1,3` name, or that have a part in use in `2/4,0/4`.
fn indexes_in_use(details: &str) -> Vec<u64> {
    let Some(ranges) = details.strip_prefix("IDX:") else {
        let is_used = |share: &str| {
            share.split_once('/').is_some_and(|(used, _)| values::number(used) > Some(0))
        };
        let shares = (0..MAX_GPUS).zip(details.split(','));
        return shares.filter(|(_, share)| is_used(share)).map(|(index, _)| index).collect();
    };
    let indexes = |range: &str| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        Some(values::number(first)?..=values::number(last)?.min(MAX_GPUS))
    };
    ranges.split(',').filter_map(indexes).flatten().take(MAX_GPUS as usize).collect()
}

/// The GPUs of which a list says that shards or MPS shares are in use.
pub fn divided_gpus(list: &str) -> Vec<GpuIndex> {
    let mut gpus = Vec::new();
    for item in items(list) {
        if let [(name, _)] = &counts(item)[..]
            && is_gpu_part(name)
            && let Some((_, details)) = item.rsplit_once('(')
        {
            let indexes = indexes_in_use(details.trim_end_matches(')'));
            gpus.extend(indexes.into_iter().map(|index| (name.clone(), index)));
        }
    }
    gpus
}

/// The kinds of resource that a site counts in M or more, such as `gpumem:80G`. To Slurm they are
/// counts like any other. The model shows them as sizes, and needs the same unit everywhere.
#[derive(Debug, Default)]
pub struct SizedKinds(BTreeSet<Name>);

impl SizedKinds {
    pub fn among<'a>(of_nodes: impl Iterator<Item = &'a Resources>) -> Self {
        let large = of_nodes.flatten().filter(|(_, quantity)| quantity.value >= MIB);
        Self(large.map(|(name, _)| kind_of(name).into()).collect())
    }

    pub fn mark(&self, resources: &mut Resources) {
        for (name, quantity) in resources {
            quantity.is_size |= quantity.value > 0 && self.0.contains(kind_of(name));
        }
    }
}
