//! What `sbatch` is asked for.

use crate::engine::Name;
use crate::engine::labels::{Check, NODE, Requirement, Selector};
use crate::engine::units::{Bytes, Seconds};
use crate::engine::work::WorkSpec;

pub const GPU: &str = "gpu";
pub const SHARD: &str = "shard";
/// The time of a job that asks for no limit.
pub const FOR_EVER: Seconds = 1 << 40;
/// A constraint with more alternatives than this is not followed.
const MOST_ALTERNATIVES: usize = 256;

/// `gpu`, or a type such as `gpu:a100`.
pub fn is_gpu(resource: &str) -> bool {
    resource.split(':').next() == Some(GPU)
}

/// The label that a node with this feature has.
pub fn feature(name: &str) -> Name {
    format!("feature/{name}").into()
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(clippy::enum_variant_names, reason = "as Slurm names its options")]
pub enum Memory {
    /// 0 is all that the node has.
    PerNode(Bytes),
    PerCpu(Bytes),
    PerGpu(Bytes),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    /// As typed.
    pub text: Name,
    pub size: u64,
    pub throttle: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Request {
    pub partitions: Vec<Name>,
    pub account: Option<Name>,
    pub qos: Option<Name>,
    pub reservation: Option<Name>,
    /// The fewest and the most.
    pub nodes: Option<(u64, u64)>,
    pub tasks: Option<u64>,
    pub tasks_per_node: Option<u64>,
    pub cpus_per_task: Option<u64>,
    /// On each node.
    pub least_cpus: Option<u64>,
    pub threads_per_core: Option<u64>,
    pub exclusive: bool,
    pub memory: Option<Memory>,
    pub disk: Option<Bytes>,
    /// On each node.
    pub gres: Vec<(Name, u64)>,
    pub gpus_per_job: Option<(Name, u64)>,
    pub gpus_per_task: Option<(Name, u64)>,
    pub licences: Vec<(Name, u64)>,
    pub constraint: Option<Name>,
    pub required: Vec<Name>,
    pub excluded: Vec<Name>,
    pub time: Option<Seconds>,
    pub array: Option<Array>,
    pub hold: bool,
    pub begin: Option<Name>,
    pub dependency: Option<Name>,
    pub nice: Option<i64>,
    /// Options that are not modelled, as typed.
    pub unmodelled: Vec<Name>,
}

/// Sets of features, of which a node needs all of one. Slurm reads `&` and `|` from left to right.
fn alternatives(text: &str) -> Option<Vec<Vec<&str>>> {
    let (mut all, mut rest, mut is_or) = (vec![Vec::new()], text, false);
    loop {
        let (term, after) = match rest.strip_prefix('(') {
            Some(inner) => inner.split_once(')').and_then(|(inner, after)| Some((alternatives(inner)?, after)))?,
            None => {
                let (name, after) = rest.split_at(rest.find(['&', ',', '|']).unwrap_or(rest.len()));
                let is_plain = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_-.:+/".contains(c));
                (vec![vec![is_plain.then_some(name)?]], after)
            }
        };
        match is_or {
            true => all.extend(term),
            false => all = all.iter().flat_map(|had| term.iter().map(move |more| [&had[..], more].concat())).collect(),
        }
        if after.is_empty() || all.len() > MOST_ALTERNATIVES {
            return after.is_empty().then_some(all);
        }
        (is_or, rest) = (after.starts_with('|'), after.strip_prefix(['&', ',', '|'])?);
    }
}

impl Request {
    /// `None` if the constraint has counts or brackets.
    pub fn features(&self) -> Option<Vec<Vec<&str>>> {
        self.constraint.as_deref().map_or(Some(Vec::new()), alternatives)
    }

    /// Its constraint and the nodes that it excludes, as rules.
    pub fn rules(&self) -> WorkSpec {
        let all_of = |names: Vec<&str>| {
            Selector(names.iter().map(|name| Requirement { key: feature(name), check: Check::Exists }).collect())
        };
        let not_these = (!self.excluded.is_empty())
            .then(|| Requirement { key: NODE.into(), check: Check::NotIn(self.excluded.clone()) });
        let where_any = self.features().into_iter().flatten().map(all_of).collect();
        WorkSpec { where_any, selector: Selector(not_these.into_iter().collect()), ..WorkSpec::default() }
    }

    pub fn wants_gpus(&self) -> bool {
        self.gres.iter().chain(&self.gpus_per_job).chain(&self.gpus_per_task).any(|(name, _)| is_gpu(name))
    }
}
