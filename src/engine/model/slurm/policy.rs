//! What a Slurm site has configured: its scheduler, its partitions and its QOS.

use std::sync::LazyLock;

use crate::engine::model::caveats::Caveat;
use crate::engine::model::cluster::Cluster;
use crate::engine::model::slurm::request::Memory;
use crate::engine::model::spec::{keywords, spec};
use crate::engine::model::units::{DAY, Name, Seconds};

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
}
