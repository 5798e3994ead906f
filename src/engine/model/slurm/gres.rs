//! Slurm's rules for giving a job the generic resources (GRES) of one node.
//!
//! A resource with a type, such as `shard:a40`, also counts under its kind, `shard`. Shards and MPS
//! shares are parts of GPUs: a whole GPU takes all of its parts with it, and the first job that
//! gets a part of a GPU is charged for the GPU, since no job can then have it whole.

use std::collections::BTreeMap;

use crate::engine::Name;
use crate::engine::model::slurm::request::{GPU, is_gpu};
use crate::engine::model::work::{Quantity, Resources};

const SHARD: &str = "shard";
/// Only one GPU of a node can be shared through MPS at a time.
pub const MPS: &str = "mps";

/// The name of a resource without its type.
pub fn kind_of(resource: &str) -> &str {
    resource.split(':').next().unwrap_or(resource)
}

/// Whether the resource is a part of a GPU, with a type or without.
pub fn is_gpu_part(resource: &str) -> bool {
    [SHARD, MPS].contains(&kind_of(resource))
}

/// The generic resources that a node has.
pub struct GresStock<'a> {
    pub gpus: u64,
    pub resources: &'a Resources,
    /// The kinds that a job needs but does not use up.
    pub unconsumed: &'a [Name],
    /// Whether a job's shards or MPS shares may come from several GPUs.
    pub spreads_shards: bool,
}

/// The generic resources that a job gets on one node.
pub struct GresGrant {
    pub gpus: u64,
    pub resources: Resources,
    /// Whether the job gets all that it wants. If not, it has as much as was free.
    pub is_complete: bool,
}

/// Some GPUs of a node that are all divided in the same way.
#[derive(Clone, Copy)]
struct Division<'a> {
    /// The name of the GPUs, such as `gpu` or `gpu:a40`.
    gpu: &'a str,
    /// The name of their parts, such as `shard` or `shard:a40`.
    part: &'a str,
    parts_per_gpu: u64,
}

impl<'a> GresStock<'a> {
    /// How much of a resource the node has.
    pub fn total(&self, name: &str) -> u64 {
        if name == GPU { self.gpus } else { self.resources.get(name).map_or(0, |all| all.value) }
    }

    fn types_of<'k>(&self, kind: &'k str) -> impl Iterator<Item = &'a str> + use<'a, 'k> {
        let names = self.resources.keys().map(|name| &**name);
        names.filter(move |&name| name != kind && kind_of(name) == kind)
    }

    /// The parts of each type belong to the GPUs of that type. If the types do not match up, all
    /// parts are taken to be spread evenly over all GPUs.
    fn divisions(&self) -> Vec<Division<'a>> {
        let divide = |gpu: &'a str, part: &'a str| {
            let parts_per_gpu = self.total(part).checked_div(self.total(gpu))?.max(1);
            Some(Division { gpu, part, parts_per_gpu })
        };
        let mut divisions = Vec::new();
        for kind in [SHARD, MPS].into_iter().filter(|kind| self.total(kind) > 0) {
            let by_type = |part: &'a str| {
                let has_same_type = |gpu: &&str| gpu.strip_prefix(GPU) == part.strip_prefix(kind);
                divide(self.types_of(GPU).find(has_same_type)?, part)
            };
            match self.types_of(kind).map(by_type).collect::<Option<Vec<_>>>() {
                Some(typed) if !typed.is_empty() => divisions.extend(typed),
                Some(_) | None => divisions.extend(divide(GPU, kind)),
            }
        }
        divisions
    }

    /// The resources for a job that wants these counts, out of what is `free` under each name.
    pub fn grant(&self, wanted: &[(Name, u64)], free: &dyn Fn(&str) -> u64) -> GresGrant {
        let mut taking = Taking { stock: self, free, taken: BTreeMap::new(), is_complete: true };
        let divisions = self.divisions();
        let is_part = |name: &str| is_gpu_part(name) && !divisions.is_empty();
        let wanted = || wanted.iter().filter(|(_, count)| *count > 0);

        // A count with no type may take any, so it goes after those that name one.
        let typed = wanted().filter(|(name, _)| name.contains(':'));
        let untyped = wanted().filter(|(name, _)| !name.contains(':'));
        for (name, count) in typed.chain(untyped).filter(|(name, _)| !is_part(name)) {
            if self.unconsumed.iter().any(|kind| &**kind == kind_of(name)) {
                taking.is_complete &= *count <= self.total(name);
            } else {
                taking.take(name, *count);
            }
        }
        for division in &divisions {
            let whole_gpus = taking.taken(division.gpu);
            taking.take(division.part, whole_gpus.saturating_mul(division.parts_per_gpu));
        }
        for (name, count) in wanted().filter(|(name, _)| is_part(name)) {
            // Slurm gives no job both whole GPUs and parts.
            taking.is_complete &= !wanted().any(|(other, _)| is_gpu(other));
            taking.take_parts(&divisions, name, *count);
        }

        let taken = |(name, all): (&Name, &Quantity)| {
            let value = taking.taken(name);
            (value > 0).then(|| (name.clone(), Quantity { value, ..*all }))
        };
        GresGrant {
            gpus: taking.taken(GPU),
            resources: self.resources.iter().filter_map(taken).collect(),
            is_complete: taking.is_complete,
        }
    }
}

/// A grant that is being put together.
struct Taking<'a> {
    stock: &'a GresStock<'a>,
    free: &'a dyn Fn(&str) -> u64,
    taken: BTreeMap<&'a str, u64>,
    is_complete: bool,
}

impl<'a> Taking<'a> {
    fn taken(&self, name: &str) -> u64 {
        self.taken.get(name).copied().unwrap_or(0)
    }

    fn left(&self, name: &str) -> u64 {
        let left = |name: &str| (self.free)(name).saturating_sub(self.taken(name));
        left(name).min(left(kind_of(name)))
    }

    /// A count with no type is taken from the first types that are free.
    fn take(&mut self, name: &'a str, count: u64) {
        let amount = count.min(self.left(name));
        self.is_complete &= amount == count;
        let kind = kind_of(name);
        let mut rest = amount;
        for typed in self.stock.types_of(kind).filter(|&typed| name == kind || name == typed) {
            let share = rest.min(self.left(typed));
            *self.taken.entry(typed).or_default() += share;
            rest -= share;
        }
        *self.taken.entry(kind).or_default() += amount;
    }

    /// The free parts of the GPUs that are already in use in part.
    fn parts_left_over(&self, division: Division<'_>) -> u64 {
        let of_free_gpus = self.left(division.gpu).saturating_mul(division.parts_per_gpu);
        self.left(division.part).saturating_sub(of_free_gpus)
    }

    /// How many more GPUs must be divided to get this many parts.
    fn gpus_to_divide(&self, division: Division<'_>, count: u64) -> u64 {
        count.saturating_sub(self.parts_left_over(division)).div_ceil(division.parts_per_gpu)
    }

    fn has_room(&self, division: Division<'_>, count: u64) -> bool {
        let is_mps = kind_of(division.part) == MPS;
        let needs_second_mps_gpu = is_mps && (1..count).contains(&self.parts_left_over(division));
        count <= self.left(division.part)
            && (count <= division.parts_per_gpu || self.stock.spreads_shards)
            && !needs_second_mps_gpu
    }

    /// Takes parts of a GPU that is already divided, if one has enough left.
    fn take_parts(&mut self, divisions: &[Division<'a>], name: &'a str, count: u64) {
        let kind = kind_of(name);
        let is_suitable = |division: &Division<'_>| {
            kind_of(division.part) == kind
                && (name == kind || [kind, name].contains(&division.part))
        };
        let best = divisions.iter().copied().filter(is_suitable).min_by_key(|&division| {
            (!self.has_room(division, count), self.gpus_to_divide(division, count))
        });
        let Some(division) = best else {
            self.is_complete = false;
            return;
        };
        self.is_complete &= self.has_room(division, count);
        let gpus = self.gpus_to_divide(division, count);
        self.take(if name == kind { division.part } else { name }, count);
        self.take(division.gpu, gpus);
    }
}
