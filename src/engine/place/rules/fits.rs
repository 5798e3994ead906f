//! The five resources that every node has.

use std::hash::Hash;

use crate::engine::model::ask::{Ask, Sizing};
use crate::engine::model::cluster::Cluster;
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

const TASK_ORDER: [Resource; 5] = [Slots, Threads, Memory, Gpus, Storage];

pub struct Fits<'a> {
    ask: Ask<'a>,
    settings: &'a Settings,
}

impl Fits<'_> {
    /// What is free to this kind of work. A task never reaches into swap.
    fn free(&self, free: &Free) -> PerResource<i64> {
        match self.ask.size {
            Sizing::Replica(spec) if spec.oversubscribe => {
                PerResource { threads: free.unheld_threads, ..free.all }
            }
            Sizing::Replica(_) => free.all,
            Sizing::Task(_) => PerResource { memory: free.ram, ..free.all },
        }
    }

    /// Memory and threads are tested even if it needs none, so that an overcommitted node takes no
    /// replica.
    fn replica_copies(&self, spec: &DomainSpec, resource: Resource, need: u64, free: i64) -> u64 {
        match resource {
            Memory => Room::copies(need, free.saturating_sub((!self.settings.exact_fit).into())),
            Threads => match Room::copies(need, free) {
                // Oversubscribing copies do not count against each other.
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

    fn room(&self, node: &Node, failed: &mut impl FnMut(Cause)) -> Room<'a> {
        let (need, mut free) = (self.ask.holds(node, self.settings), self.free(&node.free()));
        let order = match self.ask.size {
            Sizing::Replica(_) => Resource::ALL,
            Sizing::Task(spec) => {
                if spec.drf && spec.cores > node.spec.cores {
                    // A grant divides cores, however many threads they carry.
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
                failed(Cause::Short {
                    resource,
                    need: need[resource],
                    free: free[resource].max(0) as u64,
                });
            }
            room = room.least(Room { count, binds: Some(resource.word()) });
        }
        room
    }

    fn max_room(&self, reach: &NodeBounds) -> u64 {
        let (free, least) =
            (self.free(&reach.free), self.ask.min_size_within(reach, self.settings));
        match self.ask.size {
            Sizing::Replica(spec) => Resource::ALL
                .iter()
                .map(|&r| self.replica_copies(spec, r, least[r], free[r]))
                .min()
                .unwrap_or(0),
            Sizing::Task(_) if TASK_ORDER.iter().all(|&r| free[r].max(0) as u64 >= least[r]) => {
                u64::MAX
            }
            Sizing::Task(_) => 0,
        }
    }
}
