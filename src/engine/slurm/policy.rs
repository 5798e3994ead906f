//! What a Slurm site has configured: its scheduler, its partitions and its QOS.

use std::sync::{Arc, LazyLock};

use crate::engine::caveats::Caveat;
use crate::engine::change::Change;
use crate::engine::event::EventKind;
use crate::engine::jobs::JobSpec;
use crate::engine::refusal::Kind;
use crate::engine::settings::Spec;
use crate::engine::slurm::Memory;
use crate::engine::spec::{keywords, spec};
use crate::engine::units::{DAY, Seconds};
use crate::engine::{Cluster, Name, Refusal};

keywords!(FairShare { Tree = "tree", Classic = "classic", });
keywords!(Enforcement { No = "no", Any = "any", All = "all", });
keywords!(PartitionState { Up = "up", Down = "down", Drain = "drain", Inactive = "inactive", });

impl PartitionState {
    pub fn starts_jobs(self) -> bool {
        matches!(self, Self::Up | Self::Drain)
    }
}

spec!(SchedulerSpec, SchedulerOptions {
    counts_cores: bool = true,
    counts_memory: bool = true,
    default_memory: Option<Memory> = None,
    max_memory: Option<Memory> = None,
    enforce_part_limits: Enforcement = Enforcement::No,
    needs_account: bool = false,
    needs_qos: bool = false,
    max_array: u64 = 1001,
    fair_share: FairShare = FairShare::Tree,
    damping: u64 = 1,
    fair_share_weight: u64 = 0,
    size_weight: u64 = 0,
    favor_small: bool = false,
    partition_weight: u64 = 0,
    qos_weight: u64 = 0,
    window: Seconds = DAY,
    resolution: Seconds = 60,
});

spec!(PartitionSpec, PartitionOptions {
    state: PartitionState = PartitionState::Up,
    max_time: Option<Seconds> = None,
    default_time: Option<Seconds> = None,
    min_nodes: u64 = 0,
    max_nodes: Option<u64> = None,
    max_cpus_per_node: Option<u64> = None,
    default_memory: Option<Memory> = None,
    max_memory: Option<Memory> = None,
    exclusive: bool = false,
    default: bool = false,
    accounts: Vec<Name> = Vec::new(),
    allow_qos: Vec<Name> = Vec::new(),
    qos: Option<Name> = None,
    root_only: bool = false,
    needs_reservation: bool = false,
    tier: u64 = 1,
    priority: u64 = 1,
    unmodelled: Vec<Caveat> = Vec::new(),
});

spec!(QosSpec, QosOptions {
    priority: u64 = 0,
    deny_on_limit: bool = false,
    over_partition: bool = false,
    any_time: bool = false,
    any_nodes: bool = false,
    unmodelled: Vec<Caveat> = Vec::new(),
});

/// Whether a list lets in one who goes by any of `names`. An entry with `-` before it shuts out;
/// with no other, all else may.
pub(super) fn lets_in(list: &[Name], names: &[&str]) -> bool {
    let is_shut_out =
        list.iter().filter_map(|entry| entry.strip_prefix('-')).any(|entry| names.contains(&entry));
    let mut allowed = list.iter().filter(|entry| !entry.starts_with('-')).peekable();
    !is_shut_out && (allowed.peek().is_none() || allowed.any(|entry| names.contains(&&**entry)))
}

/// A partition with its name. One with no name stands for all nodes, in a group that has no
/// partitions.
pub type Partition<'a> = (Option<&'a Name>, &'a PartitionSpec);

impl Cluster {
    /// Those that `on` names, or else the default one; the highest tier first.
    pub fn partitions_for<'a>(&'a self, group: &str, on: &[Name]) -> Vec<Partition<'a>> {
        static WHOLE: LazyLock<PartitionSpec> = LazyLock::new(PartitionSpec::default);
        let is_meant = |(name, it): &(&Name, &PartitionSpec)| {
            if on.is_empty() { it.default } else { on.contains(name) }
        };
        let mut all: Vec<_> = self
            .catalog
            .partitions
            .iter()
            .filter(is_meant)
            .map(|(name, it)| (Some(name), it))
            .collect();
        all.retain(|_| self.scheduler(group).is_some());
        all.sort_by_key(|(_, it)| std::cmp::Reverse(it.tier));
        if all.is_empty() { vec![(None, &WHOLE)] } else { all }
    }

    /// The one that it names, or else its association's default.
    pub fn qos_of<'a>(&'a self, spec: &'a JobSpec) -> Option<(&'a Name, &'a QosSpec)> {
        let named = spec.sbatch().and_then(|request| request.qos.as_ref());
        let usual = || self.association(spec)?.spec.qos.as_ref();
        self.catalog.qos.get_key_value(named.or_else(usual).map_or("normal", |name| &**name))
    }
}

impl Change<'_> {
    pub(in crate::engine) fn set_partition(
        &mut self,
        name: &Name,
        options: &PartitionOptions,
    ) -> Result<(), Refusal> {
        let partitions = &mut Arc::make_mut(&mut self.cluster.catalog).partitions;
        let partition =
            partitions.get_mut(name).ok_or_else(|| Refusal::not_found(Kind::Partition, name))?;
        *partition = partition.with(options);
        // Whether a job could ever run, and so counts as demand, depends on its partition.
        self.unsettled.nodes.extend(self.cluster.nodes.ids());
        self.unsettled.queue = true;
        self.tell(EventKind::ObjectChanged, name, None);
        Ok(())
    }
}
