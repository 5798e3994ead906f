//! The partition rule: a task's Slurm partition must be up, and it may cap the CPUs that are used
//! on each node, or give out only whole nodes.

use std::hash::Hash;

use crate::engine::model::ask::{Ask, Sizing};
use crate::engine::model::ledger::Resource;
use crate::engine::model::node::Node;
use crate::engine::model::settings::Settings;
use crate::engine::model::slurm::policy::PartitionSpec;
use crate::engine::model::units::{CORE, narrow};
use crate::engine::model::work::Cause;
use crate::engine::place::room::Room;
use crate::engine::place::rules::{Concern, Filter};
use crate::engine::{Cluster, Name};

pub struct InPartition<'a> {
    ask: Ask<'a>,
    settings: &'a Settings,
    /// The partitions that the task may run in. A node passes if it passes in any one of them.
    partitions: Vec<(&'a Name, &'a PartitionSpec)>,
}

impl InPartition<'_> {
    /// How many tasks one partition allows on the node, or the cause if it allows none.
    fn room_in(&self, partition: &PartitionSpec, node: &Node) -> Result<u64, Cause> {
        if !partition.state.starts_jobs() {
            return Err(Cause::NotAllowed);
        }
        let short = |need, free| Cause::Short { resource: Resource::Threads, need, free };
        let used = narrow(node.ledger.by_tasks.threads) + node.spec.reserved_threads;
        if partition.exclusive && used > 0 {
            return Err(short(node.capacity.threads, node.capacity.threads.saturating_sub(used)));
        }
        let mut room = u64::MAX;
        if let Some(max_cpus) = partition.max_cpus_per_node {
            let need = self.ask.holds(node, self.settings).threads;
            let free = (max_cpus * CORE).saturating_sub(used);
            if free < need {
                return Err(short(need, free));
            }
            room = free.checked_div(need).unwrap_or(u64::MAX);
        }
        Ok(if partition.exclusive { 1 } else { room })
    }
}

impl<'a> Filter<'a> for InPartition<'a> {
    const CONCERN: Concern = Concern::Machine;
    const MEASURES_SIZE: bool = true;

    fn inputs(ask: Ask<'a>) -> impl Hash + PartialEq {
        ask.on
    }

    fn prepare(cluster: &'a Cluster, ask: Ask<'a>) -> Option<Self> {
        if cluster.catalog.partitions.is_empty() || matches!(ask.size, Sizing::Replica(_)) {
            return None;
        }
        let partitions: Vec<_> = cluster
            .partitions_for(ask.group, ask.on)
            .into_iter()
            .filter_map(|(name, partition)| Some((name?, partition)))
            .collect();
        let has_restrictions = partitions.iter().any(|(_, partition)| {
            !partition.state.starts_jobs()
                || partition.exclusive
                || partition.max_cpus_per_node.is_some()
        });
        has_restrictions.then_some(Self { ask, settings: &cluster.settings, partitions })
    }

    fn room(&self, node: &Node, report: &mut impl FnMut(Cause)) -> Room<'a> {
        let rooms = self
            .partitions
            .iter()
            .filter(|(name, _)| node.spec.tags.contains(name))
            .map(|(_, partition)| self.room_in(partition, node));
        match rooms.max_by_key(|room| *room.as_ref().unwrap_or(&0)) {
            Some(Err(cause)) => {
                report(cause);
                Room::NONE
            }
            Some(Ok(count)) if count < u64::MAX => {
                Room { count, limiting_resource: Some("threads") }
            }
            Some(Ok(_)) | None => Room::UNLIMITED,
        }
    }
}
