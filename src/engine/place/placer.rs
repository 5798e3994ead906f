//! The rules of one ask, ready to judge many nodes and to choose among them.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::index::Reach;
use super::rank::Rank;
use super::rules::Rule;
use super::{Ask, Sizing, WorkId};
use crate::engine::diagnosis::{Cause, Room};
use crate::engine::domains::{Domain, Spread};
use crate::engine::jobs::JobSpec;
use crate::engine::ledger::Amounts;
use crate::engine::node::{Node, Place};
use crate::engine::table::NodeId;
use crate::engine::{Cluster, Name};

pub struct Placer<'a> {
    cluster: &'a Cluster,
    ask: Ask<'a>,
    rules: Vec<Rule<'a>>,
    /// The next node that is chosen is the leader's.
    lacks_leader: bool,
}

impl Cluster {
    /// The node of each replica or running task.
    pub fn hosts(&self, id: WorkId) -> Vec<NodeId> {
        match id {
            WorkId::Domain(id) => self.domains[id].hosts.clone(),
            WorkId::Job(id) => self.tasks_of_job(id).map(|task| self.tasks[&task].node).collect(),
        }
    }

    /// For more replicas of a domain, beside those that the cluster has of that name.
    pub fn replica_placer<'a>(&'a self, domain: &'a Domain) -> Placer<'a> {
        let lacks_leader = domain.leader.is_none() && !domain.spec.read_only;
        Placer { lacks_leader, ..Placer::new(self, Ask::replica(self.domains.id(&domain.name), &domain.spec)) }
    }

    /// For more tasks of a job, beside those that the cluster has of that name.
    pub fn task_placer<'a>(&'a self, name: &Name, spec: &'a JobSpec) -> Placer<'a> {
        Placer::new(self, Ask::task(self.jobs.id(name), spec))
    }
}

impl<'a> Placer<'a> {
    pub fn new(cluster: &'a Cluster, ask: Ask<'a>) -> Self {
        Self { cluster, ask, rules: Rule::prepare_all(cluster, ask), lacks_leader: false }
    }

    /// Every test that the node fails.
    pub fn causes(&self, node: &Node) -> Vec<Cause> {
        let mut causes = Vec::new();
        for rule in &self.rules {
            rule.room(node, &mut |cause| causes.push(cause));
        }
        causes
    }

    pub fn room(&self, node: &Node) -> Room<'a> {
        let mut room = Room::UNLIMITED;
        for rule in &self.rules {
            room = room.least(rule.room(node, &mut drop));
            if room.count == 0 {
                break;
            }
        }
        room
    }

    pub fn holds(&self, node: &Node) -> Amounts {
        self.ask.holds(node, &self.cluster.settings)
    }

    fn suppose(&mut self, work: Ask<'_>, node: NodeId, by: i64) {
        self.rules.iter_mut().for_each(|rule| rule.suppose(work, &self.cluster.nodes[node], by));
    }

    /// Judges other nodes as if one more of this work were on `node`.
    pub fn occupy(&mut self, node: NodeId) {
        self.suppose(self.ask, node, 1);
    }

    /// Judges other nodes as if one of this work had left `node`.
    pub fn vacate(&mut self, node: NodeId) {
        self.suppose(self.ask, node, -1);
    }

    /// Up to `count` distinct nodes, best first.
    fn best(&self, rank: Rank<'_>, count: u64) -> Vec<NodeId> {
        let Some(group) = self.cluster.groups.get(self.ask.group) else { return Vec::new() };
        let score = |reach: &Reach, room: u64| (room > 0).then(|| rank.score(self.cluster, reach, room));
        let bound = |reach: &Reach| score(reach, self.rules.iter().map(|rule| rule.most_room(reach)).min()?);
        let exact = |reach: &Reach| score(reach, self.room(&self.cluster.nodes[reach.first]).count);
        group.index.best(count as usize, bound, exact)
    }

    /// The best node of each of the `count` free zones with most room in total.
    fn best_of_zones(&self, count: u64) -> Vec<NodeId> {
        let mut zones: BTreeMap<Place, (u128, u64, NodeId)> = BTreeMap::new();
        for (id, node) in self.cluster.nodes_of(self.ask.group) {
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
        zones.into_iter().take(count as usize).map(|(_, best)| best).collect()
    }

    /// Distinct nodes for up to `count` more. If a domain is to have a leader and has none, the first is the leader's.
    pub fn pick(mut self, count: u64) -> Vec<NodeId> {
        let mut picks = Vec::new();
        if count > 0 && self.lacks_leader {
            let Some(&leader) = self.best(Rank::Leader, 1).first() else { return picks };
            self.occupy(leader);
            picks.push(leader);
        }
        // Placing one changes no other node's room, so all the rest can be chosen in one search.
        picks.extend(match (self.ask.size, count - picks.len() as u64) {
            (_, 0) => Vec::new(),
            (Sizing::Replica(spec), left) if spec.spread == Spread::Zone => self.best_of_zones(left),
            (Sizing::Replica(_), left) => self.best(Rank::Follower, left),
            (Sizing::Task(spec), left) => self.best(Rank::Task(spec), left),
        });
        picks
    }
}
