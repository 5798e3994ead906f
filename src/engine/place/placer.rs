//! The rules of one ask, ready to judge many nodes and to choose among them.

use super::rank::Rank;
use super::rules::Rule;
use super::{Ask, Sizing, WorkId};
use crate::engine::diagnosis::{Cause, Room};
use crate::engine::domains::{Domain, Spread};
use crate::engine::jobs::JobSpec;
use crate::engine::ledger::Amounts;
use crate::engine::node::Node;
use crate::engine::table::NodeId;
use crate::engine::{Cluster, Name};

pub struct Placer<'a> {
    pub(super) cluster: &'a Cluster,
    pub(super) ask: Ask<'a>,
    pub(super) rules: Vec<Rule<'a>>,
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
