//! The rules of one ask, ready to judge many nodes and to choose among them.

use crate::engine::model::ask::{Ask, Sizing};
use crate::engine::model::cluster::Cluster;
use crate::engine::model::domain::{Domain, Spread};
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::job::state::JobState;
use crate::engine::model::ledger::Amounts;
use crate::engine::model::node::Node;
use crate::engine::model::residents::Resident;
use crate::engine::model::table::NodeId;
use crate::engine::model::units::Name;
use crate::engine::model::work::Cause;
use crate::engine::place::rank::Rank;
use crate::engine::place::room::Room;
use crate::engine::place::rules::{Concern, Rule};

/// Nodes for more replicas or tasks, and what must be preempted first.
#[derive(Debug, Default)]
pub struct Placement {
    pub nodes: Vec<NodeId>,
    pub victims: Vec<Resident>,
}

pub struct Placer<'a> {
    pub(super) cluster: &'a Cluster,
    pub(super) ask: Ask<'a>,
    pub(super) rules: Vec<Rule<'a>>,
    /// The next node that is chosen is the leader's.
    lacks_leader: bool,
}

impl Cluster {
    /// For more replicas of a domain, beside those that the cluster has of that name.
    pub fn replica_placer<'a>(&'a self, domain: &'a Domain) -> Placer<'a> {
        let lacks_leader = domain.leader.is_none() && !domain.spec.read_only;
        Placer {
            lacks_leader,
            ..Placer::new(self, Ask::replica(self.domains.id(&domain.name), &domain.spec))
        }
    }

    /// For more tasks of a job, beside those that the cluster has of that name.
    pub fn task_placer<'a>(&'a self, name: &Name, spec: &'a JobSpec) -> Placer<'a> {
        let id = self.jobs.id(name);
        let state = id.map_or(JobState::initial(), |id| &self.jobs[id].state);
        Placer::new(self, Ask::task_in_state(id, spec, state))
    }

    /// Nodes for up to `count` more replicas.
    pub fn pick_nodes(&self, domain: &Domain, count: u64) -> Vec<NodeId> {
        self.replica_placer(domain).place(count).nodes
    }
}

impl<'a> Placer<'a> {
    pub fn new(cluster: &'a Cluster, ask: Ask<'a>) -> Self {
        Self { cluster, ask, rules: Rule::prepare_all(cluster, ask, |_| true), lacks_leader: false }
    }

    /// With only some of the rules.
    pub fn heeding(cluster: &'a Cluster, ask: Ask<'a>, concerns: &[Concern]) -> Self {
        let rules = Rule::prepare_all(cluster, ask, |concern| concerns.contains(&concern));
        Self { cluster, ask, rules, lacks_leader: false }
    }

    /// The same placer without the rules that compare sizes.
    pub fn ignoring_size(mut self) -> Self {
        self.rules.retain(|rule| !rule.measures_size());
        self
    }

    /// Whether placing one changes what other nodes take, beyond that each replica needs its own
    /// node or zone.
    pub fn is_coupled(&self) -> bool {
        self.rules.iter().any(Rule::is_coupled)
    }

    pub fn has_rules(&self) -> bool {
        !self.rules.is_empty()
    }

    /// Every test that the node fails.
    pub fn causes(&self, node: &Node) -> Vec<Cause> {
        let mut causes = Vec::new();
        for rule in &self.rules {
            rule.room(node, &mut |cause| causes.push(cause));
        }
        causes
    }

    /// The tests that the node fails, for work that ran there with the keys of `was`. A rule whose
    /// inputs are unchanged is not held against the work. Causes about size are all returned.
    pub fn causes_since(&self, was: Ask<'a>, node: &Node) -> Vec<Cause> {
        let mut causes = Vec::new();
        for rule in &self.rules {
            rule.room(node, &mut |cause| {
                if cause.is_about_size() || !rule.has_same_inputs(was, self.ask) {
                    causes.push(cause);
                }
            });
        }
        causes
    }

    pub fn passes(&self, node: &Node) -> bool {
        self.room(node).count > 0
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

    pub(super) fn suppose(&mut self, work: Ask<'_>, node: NodeId, by: i64) {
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

    /// The best nodes as things stand, for work that wants `count` more.
    fn next_best(&self, count: u64) -> Vec<NodeId> {
        let at_once = if self.is_coupled() { 1 } else { count };
        match self.ask.size {
            Sizing::Replica(_) if self.lacks_leader => self.best(Rank::Leader, 1),
            Sizing::Replica(spec) if spec.spread == Spread::Zone => {
                self.best_of_zones(count).into_iter().take(at_once as usize).collect()
            }
            Sizing::Replica(_) => self.best(Rank::Follower, at_once),
            Sizing::Task(spec) if let (Some(variation), 1) = (self.cluster.variation, count) => {
                self.by_chance(spec, variation)
            }
            Sizing::Task(spec) => self.best(Rank::Task(spec), at_once),
        }
    }

    /// Whether at least so many nodes would take a task.
    pub fn passes_on(&self, nodes: u64) -> bool {
        matches!(self.ask.size, Sizing::Task(spec) if self.best(Rank::Task(spec), nodes).len() as u64 == nodes)
    }

    /// This node, if it passes or preempting would make it.
    pub fn place_on(mut self, node: NodeId) -> Placement {
        let passes = self.room(&self.cluster.nodes[node]).count > 0;
        let victims = if passes { Some(Vec::new()) } else { self.victims_on(node, &[]) };
        victims.map(|victims| Placement { nodes: vec![node], victims }).unwrap_or_default()
    }

    /// Nodes for up to `count` more replicas, or tasks of a gang. If a domain is to have a leader
    /// and has none, the first is the leader's. Work that may preempt does so only when no node
    /// passes.
    pub fn place(mut self, count: u64) -> Placement {
        let mut placement = Placement::default();
        while let left @ 1.. = count - placement.nodes.len() as u64 {
            let mut nodes = self.next_best(left);
            // One search found all that there are, unless it stopped at the first.
            let may_be_more = self.lacks_leader || self.is_coupled() || self.ask.work.preempt;
            if nodes.is_empty() {
                let Some((node, victims)) = self.preemption(&placement.victims) else { break };
                victims.iter().for_each(|&victim| self.suppose_gone(victim));
                placement.victims.extend(victims);
                nodes.push(node);
            }
            placement.nodes.extend(&nodes);
            if !may_be_more || nodes.len() as u64 == left {
                break;
            }
            nodes.into_iter().for_each(|node| self.occupy(node));
            self.lacks_leader = false;
        }
        placement
    }
}
