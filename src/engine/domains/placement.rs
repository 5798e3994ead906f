//! The tests that a node must pass to take a replica, and the choice among those that do.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::{Domain, DomainSpec, Spread};
use crate::engine::Cluster;
use crate::engine::diagnosis::{Cause, Room};
use crate::engine::index::{Reach, tag_bits};
use crate::engine::ledger::{Amounts, Resource};
use crate::engine::node::{Free, Node, Zone};
use crate::engine::table::NodeId;
use crate::engine::units::Bytes;

/// One more replica of a domain that already has `hosts`.
pub struct Replica<'a> {
    cluster: &'a Cluster,
    spec: &'a DomainSpec,
    hosts: BTreeSet<&'a str>,
    /// Under zone spread, how many hosts each zone has.
    zones: BTreeMap<Zone<'a>, usize>,
    on: u64,
}

impl<'a> Replica<'a> {
    pub fn new(cluster: &'a Cluster, spec: &'a DomainSpec, hosts: &[NodeId]) -> Self {
        let mut replica =
            Self { cluster, spec, hosts: BTreeSet::new(), zones: BTreeMap::new(), on: tag_bits(&spec.on) };
        hosts.iter().for_each(|&host| replica.occupy(host));
        replica
    }

    pub(super) fn occupy(&mut self, host: NodeId) {
        let node = &self.cluster.nodes[host];
        self.hosts.insert(&node.name);
        if self.spec.spread == Spread::Zone {
            *self.zones.entry(node.zone()).or_default() += 1;
        }
    }

    pub fn holds(&self, node: &Node) -> Amounts {
        self.spec.holds(node, &self.cluster.settings)
    }

    /// The memory, thread and slot tests, each as the number of copies that would pass it.
    fn rooms(&self, footprint: Bytes, free: &Free) -> [Room; 3] {
        let settings = &self.cluster.settings;
        let all = Room::UNLIMITED;
        let memory =
            all.within(Resource::Memory, footprint, free.all.memory.saturating_sub((!settings.exact_fit).into()));
        let threads = match all.within(Resource::Threads, self.spec.threads, self.free_threads(free)) {
            // Oversubscribing copies do not count against each other.
            room if self.spec.oversubscribe && room.count > 0 => all,
            room => room,
        };
        [memory, threads, all.within(Resource::Slots, settings.replica_slots, free.all.slots.max(0))]
    }

    fn free_threads(&self, free: &Free) -> i64 {
        if self.spec.oversubscribe { free.unheld_threads } else { free.all.threads }
    }

    fn least(rooms: [Room; 3]) -> Room {
        rooms.into_iter().min_by_key(|room| room.count).unwrap_or(Room::NONE)
    }

    fn conflicts(&self, node: &Node) -> impl Iterator<Item = Cause> + use<> {
        let is_host = self.hosts.contains(&*node.name);
        let neighbours = self.zones.get(&node.zone()).copied().unwrap_or(0);
        [is_host.then_some(Cause::HasReplica), (neighbours > is_host.into()).then_some(Cause::ZoneTaken)]
            .into_iter()
            .flatten()
    }

    fn may_enter(&self, node: &Node) -> bool {
        node.is_up() && node.spec.admits(&self.spec.on) && self.conflicts(node).next().is_none()
    }

    pub fn causes(&self, node: &Node) -> Vec<Cause> {
        let (need, mut free) = (self.holds(node), node.free());
        let failed =
            self.rooms(need.memory, &free).into_iter().filter(|room| room.count == 0).filter_map(|room| room.binds);
        free.all.threads = self.free_threads(&free);
        let mut causes = Cause::of_entry(node, &self.spec.on);
        causes.extend(self.conflicts(node).chain(failed.map(|r| Cause::short(r, need[r], free.all[r]))));
        causes
    }

    pub fn room(&self, node: &Node) -> Room {
        if self.may_enter(node) { Self::least(self.rooms(self.holds(node).memory, &node.free())) } else { Room::NONE }
    }

    fn best<S: Ord + Copy>(&self, count: usize, score: impl Fn(&Reach, u64) -> S) -> Vec<(S, NodeId)> {
        let Some(group) = self.cluster.groups.get(&self.spec.group) else { return Vec::new() };
        let bound = |reach: &Reach| {
            let room = Self::least(self.rooms(self.spec.footprint(reach.memory_ratio, reach.usable_ram), &reach.free));
            (room.count > 0 && reach.may_admit(self.on)).then(|| score(reach, room.count))
        };
        group.index.best(count, bound, |id| self.may_enter(&self.cluster.nodes[id]))
    }

    fn leader(&self) -> Option<NodeId> {
        self.best(1, |reach, room| (Reverse(reach.leaders), room)).first().map(|&(_, id)| id)
    }

    /// Placing one follower changes no other node's room, so all can be chosen in one search.
    fn followers(&self, count: usize) -> Vec<NodeId> {
        if self.spec.spread == Spread::Node || count == 0 {
            return self.best(count, |_, room| room).into_iter().map(|(_, id)| id).collect();
        }
        let mut zones: BTreeMap<Zone<'_>, (u128, u64, NodeId)> = BTreeMap::new();
        for (id, node) in self.cluster.nodes_of(&self.spec.group) {
            let room = self.room(node).count;
            if room > 0 {
                let (total, most, best) = zones.entry(node.zone()).or_insert((0, room, id));
                *total += u128::from(room);
                if room > *most {
                    (*most, *best) = (room, id);
                }
            }
        }
        let mut zones: Vec<_> = zones.into_values().map(|(total, _, best)| (Reverse(total), best)).collect();
        zones.sort_unstable();
        zones.into_iter().take(count).map(|(_, best)| best).collect()
    }
}

impl Cluster {
    /// Nodes for up to `count` more replicas. If the domain is to have a leader and has none, the first is the leader's.
    pub fn pick_nodes(&self, domain: &Domain, count: u64) -> Vec<NodeId> {
        let (mut replica, mut picks) = (Replica::new(self, &domain.spec, &domain.hosts), Vec::new());
        if count > 0 && domain.leader.is_none() && !domain.spec.read_only {
            let Some(leader) = replica.leader() else { return picks };
            replica.occupy(leader);
            picks.push(leader);
        }
        picks.extend(replica.followers(count as usize - picks.len()));
        picks
    }
}
