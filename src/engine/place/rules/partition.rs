//! A task in one of Slurm's partitions: it must be up, and it may cap the CPUs of each node, or
//! give nodes only whole.

use std::hash::Hash;

use crate::engine::model::ask::{Ask, Sizing};
use crate::engine::model::cluster::Cluster;
use crate::engine::model::ledger::Resource;
use crate::engine::model::node::Node;
use crate::engine::model::settings::Settings;
use crate::engine::model::slurm::policy::PartitionSpec;
use crate::engine::model::units::{CORE, Name, narrow};
use crate::engine::model::work::Cause;
use crate::engine::place::room::Room;
use crate::engine::place::rules::{Concern, Filter};

pub struct InPartition<'a> {
    ask: Ask<'a>,
    settings: &'a Settings,
    partitions: Vec<(&'a Name, &'a PartitionSpec)>,
}

impl InPartition<'_> {
    fn room_in(&self, partition: &PartitionSpec, node: &Node) -> Result<u64, Cause> {
        let (need, used) = (
            self.ask.holds(node, self.settings).threads,
            narrow(node.ledger.by_tasks.threads) + node.spec.reserved_threads,
        );
        let short = |need, free| Cause::Short { resource: Resource::Threads, need, free };
        match partition.max_cpus_per_node.map(|most| (most * CORE).saturating_sub(used)) {
            _ if !partition.state.starts_jobs() => Err(Cause::NotAllowed),
            _ if partition.exclusive && used > 0 => {
                Err(short(node.capacity.threads, node.capacity.threads.saturating_sub(used)))
            }
            Some(free) if free < need => Err(short(need, free)),
            _ if partition.exclusive => Ok(1),
            free => Ok(free.and_then(|free| free.checked_div(need)).unwrap_or(u64::MAX)),
        }
    }
}

impl<'a> Filter<'a> for InPartition<'a> {
    const CONCERN: Concern = Concern::Machine;
    const MEASURES_SIZE: bool = true;

    fn inputs(ask: Ask<'a>) -> impl Hash + PartialEq {
        ask.on
    }

    fn prepare(cluster: &'a Cluster, ask: Ask<'a>) -> Option<Self> {
        (!cluster.catalog.partitions.is_empty() && matches!(ask.size, Sizing::Task(_)))
            .then_some(())?;
        let partitions: Vec<_> = cluster
            .partitions_for(ask.group, ask.on)
            .into_iter()
            .filter_map(|(name, it)| Some((name?, it)))
            .collect();
        let binds = partitions.iter().any(|(_, it)| {
            !it.state.starts_jobs() || it.exclusive || it.max_cpus_per_node.is_some()
        });
        binds.then_some(Self { ask, settings: &cluster.settings, partitions })
    }

    fn room(&self, node: &Node, failed: &mut impl FnMut(Cause)) -> Room<'a> {
        let rooms = self
            .partitions
            .iter()
            .filter(|(name, _)| node.spec.tags.contains(name))
            .map(|(_, it)| self.room_in(it, node));
        match rooms.max_by_key(|room| *room.as_ref().unwrap_or(&0)) {
            Some(Err(cause)) => {
                failed(cause);
                Room::NONE
            }
            Some(Ok(count)) if count < u64::MAX => Room { count, binds: Some("threads") },
            Some(Ok(_)) | None => Room::UNLIMITED,
        }
    }
}
