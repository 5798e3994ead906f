//! The size rule: a node must have enough free memory, threads, slots, GPUs and storage. It
//! must also have a logical CPU for each thread of a replica.

use std::hash::Hash;

use crate::engine::Cluster;
use crate::engine::model::ask::{Ask, Sizing};
use crate::engine::model::domain::DomainSpec;
use crate::engine::model::index::bounds::NodeBounds;
use crate::engine::model::ledger::Resource::{Gpus, Memory, Slots, Storage, Threads};
use crate::engine::model::ledger::{PerResource, Resource};
use crate::engine::model::node::{Free, Node};
use crate::engine::model::settings::Settings;
use crate::engine::model::spec::Keyword;
use crate::engine::model::work::Cause;
use crate::engine::place::room::Room;
use crate::engine::place::rules::{Concern, Filter};

/// The order in which a task's shortages are reported. A replica's follow [`Resource::ALL`].
const TASK_ORDER: [Resource; 5] = [Slots, Threads, Memory, Gpus, Storage];

pub struct Fits<'a> {
    ask: Ask<'a>,
    settings: &'a Settings,
}

impl Fits<'_> {
    /// The free resources that this kind of work can use. A task cannot use swap, and an
    /// oversubscribing replica can use the threads that others like it share.
    fn available(&self, free: &Free) -> PerResource<i64> {
        match self.ask.size {
            Sizing::Replica(spec) if spec.oversubscribe => {
                PerResource { threads: free.threads_for_oversubscribing, ..free.all }
            }
            Sizing::Replica(_) => free.all,
            Sizing::Task(_) => PerResource { memory: free.ram, ..free.all },
        }
    }

    /// How many replicas fit into the free amount of one resource. Memory and threads are tested
    /// even if the replica needs none, so that an overcommitted node takes no replica.
    fn replica_copies(&self, spec: &DomainSpec, resource: Resource, need: u64, free: i64) -> u64 {
        match resource {
            Memory if self.settings.exact_fit => Room::copies(need, free),
            // Without `exact_fit`, a replica must leave at least one byte free.
            Memory => Room::copies(need, free.saturating_sub(1)),
            Threads => match Room::copies(need, free) {
                // Oversubscribing replicas share their threads, so if one fits, any number do.
                1.. if spec.oversubscribe => u64::MAX,
                copies => copies,
            },
            Slots | Gpus | Storage => Room::copies(need, free.max(0)),
        }
    }
}

impl<'a> Filter<'a> for Fits<'a> {
    const CONCERN: Concern = Concern::Machine;
    const MEASURES_SIZE: bool = true;

    fn inputs(ask: Ask<'a>) -> impl Hash + PartialEq {
        let (replica, task) = match ask.size {
            Sizing::Replica(spec) => {
                let memory = (spec.memory, spec.index, spec.cache);
                (Some((memory, spec.threads, spec.oversubscribe, spec.gpus, spec.storage)), None)
            }
            Sizing::Task(spec) => (None, Some((spec.request(), spec.drf, &ask.state.holds))),
        };
        (replica, task)
    }

    fn prepare(cluster: &'a Cluster, ask: Ask<'a>) -> Option<Self> {
        Some(Self { ask, settings: &cluster.settings })
    }

    fn room(&self, node: &Node, report: &mut impl FnMut(Cause)) -> Room<'a> {
        let need = self.ask.holds(node, self.settings);
        if let (Sizing::Replica(_), Some(has)) = (self.ask.size, node.logical_cpus)
            && need.threads > has
        {
            report(Cause::TooFewCpus { need: need.threads, has });
            return Room::NONE;
        }
        let mut free = self.available(&node.free());
        let order = match self.ask.size {
            Sizing::Replica(_) => Resource::ALL,
            Sizing::Task(spec) => {
                if spec.drf && spec.cores > node.spec.cores {
                    // A DRF grant is a part of the node's cores, however many threads each core
                    // carries.
                    free.threads = free.threads.min(node.spec.cores as i64);
                }
                &TASK_ORDER
            }
        };
        let mut room = Room::UNLIMITED;
        for &resource in order {
            let count = match self.ask.size {
                Sizing::Replica(spec) => {
                    self.replica_copies(spec, resource, need[resource], free[resource])
                }
                Sizing::Task(_) => Room::copies(need[resource], free[resource].max(0)),
            };
            if count == 0 {
                report(Cause::Short {
                    resource,
                    need: need[resource],
                    free: free[resource].max(0) as u64,
                });
            }
            room = room.least(Room { count, limiting_resource: Some(resource.word()) });
        }
        room
    }

    fn max_room(&self, bounds: &NodeBounds) -> u64 {
        let free = self.available(&bounds.free);
        let need = self.ask.min_size_within(bounds, self.settings);
        match self.ask.size {
            Sizing::Replica(spec) => {
                let copies =
                    |&resource| self.replica_copies(spec, resource, need[resource], free[resource]);
                Resource::ALL.iter().map(copies).min().unwrap_or(0)
            }
            Sizing::Task(_) => {
                // The rank of a task does not depend on its room, so it is enough to know whether
                // one fits.
                let has_enough =
                    |&resource: &Resource| free[resource].max(0) as u64 >= need[resource];
                if TASK_ORDER.iter().all(has_enough) { u64::MAX } else { 0 }
            }
        }
    }
}
