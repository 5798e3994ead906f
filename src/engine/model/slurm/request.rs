//! What `sbatch` is asked for.

use crate::engine::model::labels::{LabelTest, NODE, Requirement, Selector};
use crate::engine::model::units::{Bytes, Name, Seconds};
use crate::engine::model::work::WorkSpec;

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
    /// An earlier option for memory, of another kind.
    pub other_memory: Option<Memory>,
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
    /// Options that are not modelled, without their values.
    pub unmodelled: Vec<Name>,
}

/// Options that `sbatch` does not take together.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OptionConflict {
    KindsOfMemory,
    MemoryWithoutGpus,
    GpusWithAndWithoutType,
    /// Its list of nodes, or its tasks, need more than it allows.
    TooFewNodes {
        most: u64,
        need: u64,
    },
}

/// Sets of features, of which a node needs all of one. Slurm reads `&` and `|` from left to right.
fn alternatives(text: &str) -> Option<Vec<Vec<&str>>> {
    let (mut all, mut rest, mut is_or) = (vec![Vec::new()], text, false);
    loop {
        let (term, after) = match rest.strip_prefix('(') {
            Some(inner) => inner
                .split_once(')')
                .and_then(|(inner, after)| Some((alternatives(inner)?, after)))?,
            None => {
                let (name, after) = rest.split_at(rest.find(['&', ',', '|']).unwrap_or(rest.len()));
                let is_plain = !name.is_empty()
                    && name.chars().all(|c| c.is_alphanumeric() || "_-.:+/".contains(c));
                (vec![vec![is_plain.then_some(name)?]], after)
            }
        };
        match is_or {
            true => all.extend(term),
            false => {
                all = all
                    .iter()
                    .flat_map(|had| term.iter().map(move |more| [&had[..], more].concat()))
                    .collect()
            }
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
            Selector(
                names
                    .iter()
                    .map(|name| Requirement { key: feature(name), check: LabelTest::Exists })
                    .collect(),
            )
        };
        let not_these = (!self.excluded.is_empty()).then(|| Requirement {
            key: NODE.into(),
            check: LabelTest::NotIn(self.excluded.clone()),
        });
        let where_any = self.features().into_iter().flatten().map(all_of).collect();
        WorkSpec {
            where_any,
            selector: Selector(not_these.into_iter().collect()),
            ..WorkSpec::default()
        }
    }

    /// The type that each wish for GPUs names.
    fn gpus(&self) -> impl Iterator<Item = &Name> {
        let all = self.gres.iter().chain(&self.gpus_per_job).chain(&self.gpus_per_task);
        all.filter(|(name, count)| is_gpu(name) && *count > 0).map(|(name, _)| name)
    }

    pub fn wants_gpus(&self) -> bool {
        self.gpus().next().is_some()
    }

    /// The fewest nodes that its list of them and its tasks leave possible.
    pub(in crate::engine) fn nodes_implied(&self) -> u64 {
        let by_tasks =
            self.tasks.zip(self.tasks_per_node).map_or(0, |(tasks, each)| tasks.div_ceil(each));
        by_tasks.max(self.required.len() as u64)
    }

    pub(in crate::engine) fn clash(&self) -> Option<OptionConflict> {
        let (need, most) = (self.nodes_implied(), self.nodes.map_or(u64::MAX, |nodes| nodes.1));
        let is_mixed =
            self.gpus().any(|name| &**name == GPU) && self.gpus().any(|name| &**name != GPU);
        let all = [
            (self.other_memory.is_some(), OptionConflict::KindsOfMemory),
            (
                matches!(self.memory, Some(Memory::PerGpu(_))) && !self.wants_gpus(),
                OptionConflict::MemoryWithoutGpus,
            ),
            (is_mixed, OptionConflict::GpusWithAndWithoutType),
            (need > most, OptionConflict::TooFewNodes { most, need }),
        ];
        all.into_iter().find_map(|(is_so, clash)| is_so.then_some(clash))
    }

    /// Options that are modelled, but not beside the others that it has. Slurm's rules for these
    /// differ between versions.
    pub fn entangled(&self) -> impl Iterator<Item = &'static str> {
        let (gpus, listed) = (self.gpus().collect::<Vec<_>>(), self.required.len() as u64);
        let is_asked_twice = (1..gpus.len()).any(|at| gpus[..at].contains(&gpus[at]))
            || (gpus.len() > 1 && (self.gpus_per_job.is_some() || self.gpus_per_task.is_some()));
        let is_spread =
            self.nodes.map_or(self.tasks.is_some_and(|tasks| tasks > 1), |nodes| nodes.1 > 1);
        let is_range = self.nodes.is_some_and(|(least, most)| least < most);
        let all = [
            (is_asked_twice, "GPUs by two options"),
            (self.gpus_per_job.is_some() && is_spread, "--gpus"),
            (
                self.gpus_per_task.is_some() && self.tasks.is_none() && self.nodes.is_none(),
                "--gpus-per-task without -n",
            ),
            // Slurm takes as many as are free, and may so pass a limit.
            (is_range && self.tasks.is_none(), "a range of nodes without -n"),
            (listed > 0 && is_range, "-w with a range of nodes"),
            (self.tasks.is_some_and(|tasks| tasks < listed), "-w with more nodes than tasks"),
        ];
        all.into_iter().filter_map(|(is_so, words)| is_so.then_some(words))
    }

    /// Slurm spreads `--gpus` over as many nodes as it must, where the model looks for one.
    pub fn may_spread_gpus(&self) -> bool {
        self.nodes.is_none() && self.gpus_per_job.as_ref().is_some_and(|gpus| gpus.1 > 1)
    }
}
