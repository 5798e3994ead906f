//! The placer: the rules prepared for one replica or task, ready to test many nodes and to choose
//! among them.

use crate::engine::model::ask::{Ask, Sizing};
use crate::engine::model::domain::{Domain, Spread};
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::job::state::JobState;
use crate::engine::model::ledger::Amounts;
use crate::engine::model::node::Node;
use crate::engine::model::residents::Resident;
use crate::engine::model::table::NodeId;
use crate::engine::model::work::Cause;
use crate::engine::place::rank::Rank;
use crate::engine::place::room::Room;
use crate::engine::place::rules::{Concern, Rule};
use crate::engine::{Cluster, Name};

/// The nodes that were chosen for more replicas or tasks.
#[derive(Debug, Default)]
pub struct Placement {
    /// One node for each replica or task. There may be fewer than were wanted.
    pub nodes: Vec<NodeId>,
    /// The replicas and tasks that must be preempted first.
    pub victims: Vec<Resident>,
}

/// Tests and chooses nodes for one ask. The cluster must not change while a placer is in use, but
/// [`Self::occupy`] and [`Self::vacate`] let it look ahead.
pub struct Placer<'a> {
    pub(super) cluster: &'a Cluster,
    pub(super) ask: Ask<'a>,
    /// Only the rules that apply to this ask.
    pub(super) rules: Vec<Rule<'a>>,
    /// The domain has no leader yet, so the next node is ranked as the leader's.
    lacks_leader: bool,
}

impl Cluster {
    /// Whether other work decides where this ask may go, as under `ports`, `apart` or a quota.
    pub fn has_neighbour_rules(&self, ask: Ask<'_>) -> bool {
        Placer::with_concerns(self, ask, &[Concern::Neighbours]).has_rules()
    }

    /// A placer for more replicas of a domain. It counts the replicas that the cluster's domain of
    /// that name has already.
    pub fn replica_placer<'a>(&'a self, domain: &'a Domain) -> Placer<'a> {
        let lacks_leader = domain.leader.is_none() && !domain.spec.read_only;
        Placer {
            lacks_leader,
            ..Placer::new(self, Ask::replica(self.domains.id(&domain.name), &domain.spec))
        }
    }

    /// A placer for more tasks of a job. It counts the tasks that the cluster's job of that name
    /// has already.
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
    /// A placer that applies every rule.
    pub fn new(cluster: &'a Cluster, ask: Ask<'a>) -> Self {
        Self { cluster, ask, rules: Rule::prepare_all(cluster, ask, |_| true), lacks_leader: false }
    }

    /// A placer that applies only the rules with one of these concerns.
    pub fn with_concerns(cluster: &'a Cluster, ask: Ask<'a>, concerns: &[Concern]) -> Self {
        let rules = Rule::prepare_all(cluster, ask, |concern| concerns.contains(&concern));
        Self { cluster, ask, rules, lacks_leader: false }
    }

    /// The same placer without the rules that compare sizes.
    pub fn ignoring_size(mut self) -> Self {
        self.rules.retain(|rule| !rule.measures_size());
        self
    }

    /// Whether placing one replica or task can change which other nodes pass, as under `apart`,
    /// `even` or a quota. Nodes must then be chosen one at a time.
    pub fn is_coupled(&self) -> bool {
        self.rules.iter().any(Rule::is_coupled)
    }

    /// Whether any of the placer's rules applies to this ask.
    pub fn has_rules(&self) -> bool {
        !self.rules.is_empty()
    }

    /// The most nodes that the rules can bar, wherever the running work is moved to. `None` if some
    /// rule knows no such bound.
    pub fn most_nodes_barred(&self) -> Option<u64> {
        self.rules.iter().map(Rule::most_nodes_barred).sum()
    }

    /// Every cause for which the node fails.
    pub fn causes(&self, node: &Node) -> Vec<Cause> {
        let mut causes = Vec::new();
        for rule in &self.rules {
            rule.room(node, &mut |cause| causes.push(cause));
        }
        causes
    }

    /// The causes for which the node fails, for work that already ran there with the keys of `old`.
    /// A rule whose inputs have not changed is not held against the work, but causes about size are
    /// all returned.
    pub fn causes_since(&self, old: Ask<'a>, node: &Node) -> Vec<Cause> {
        let mut causes = Vec::new();
        for rule in &self.rules {
            rule.room(node, &mut |cause| {
                if cause.is_about_size() || !rule.has_same_inputs(old, self.ask) {
                    causes.push(cause);
                }
            });
        }
        causes
    }

    /// Whether the node can take one more replica or task.
    pub fn passes(&self, node: &Node) -> bool {
        self.room(node).count > 0
    }

    /// How many more replicas or tasks the node can take.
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

    /// The resources that one replica or task would take on the node.
    pub fn size_on(&self, node: &Node) -> Amounts {
        self.ask.holds(node, &self.cluster.settings)
    }

    /// Makes the rules act as if `node` had `by` more replicas or tasks of `work`.
    pub(super) fn suppose(&mut self, work: Ask<'_>, node: NodeId, by: i64) {
        for rule in &mut self.rules {
            rule.suppose(work, &self.cluster.nodes[node], by);
        }
    }

    /// Makes the rules act as if one more of this work were on `node`.
    pub fn occupy(&mut self, node: NodeId) {
        self.suppose(self.ask, node, 1);
    }

    /// Makes the rules act as if one of this work had left `node`.
    pub fn vacate(&mut self, node: NodeId) {
        self.suppose(self.ask, node, -1);
    }

    /// The best nodes for the next of `count` more replicas or tasks. It returns only one node if
    /// that choice affects the others.
    fn next_best(&self, count: u64) -> Vec<NodeId> {
        let at_once = if self.is_coupled() { 1 } else { count };
        match self.ask.size {
            Sizing::Replica(_) if self.lacks_leader => self.best(Rank::Leader, 1),
            Sizing::Replica(spec) if spec.spread == Spread::Zone => {
                self.best_of_zones(count).into_iter().take(at_once as usize).collect()
            }
            Sizing::Replica(_) => self.best(Rank::Follower, at_once),
            Sizing::Task(spec) if let (Some(variation), 1) = (self.cluster.variation, count) => {
                Vec::from_iter(self.choose_like_kube_scheduler(spec, variation))
            }
            Sizing::Task(spec) => self.best(Rank::Task(spec), at_once),
        }
    }

    /// Whether at least this many nodes would each take a task. It is always false for a replica.
    pub fn passes_on_at_least(&self, nodes: u64) -> bool {
        let Sizing::Task(spec) = self.ask.size else { return false };
        self.best(Rank::Task(spec), nodes).len() as u64 == nodes
    }

    /// Places one replica or task on this node, by preempting if it must and may. The placement is
    /// empty if the node cannot take it.
    pub fn place_on(mut self, node: NodeId) -> Placement {
        let victims = if self.passes(&self.cluster.nodes[node]) {
            Some(Vec::new())
        } else {
            self.victims_on(node, &[])
        };
        victims.map(|victims| Placement { nodes: vec![node], victims }).unwrap_or_default()
    }

    /// Chooses nodes for up to `count` more replicas, or tasks of a gang. If a domain needs a
    /// leader, the first node is the leader's. Work that may preempt does so only when no node
    /// passes.
    pub fn place(mut self, count: u64) -> Placement {
        let mut placement = Placement::default();
        let mut remaining = count;
        while remaining > 0 {
            // In the plain case, one search finds every node that there is to find.
            let may_find_more = self.lacks_leader || self.is_coupled() || self.ask.work.preempt;
            let mut nodes = self.next_best(remaining);
            if nodes.is_empty() {
                let Some((node, victims)) = self.best_preemption(&placement.victims) else { break };
                for &victim in &victims {
                    self.suppose_gone(victim);
                }
                placement.victims.extend(victims);
                nodes.push(node);
            }
            placement.nodes.extend(&nodes);
            remaining -= nodes.len() as u64;
            if remaining == 0 || !may_find_more {
                break;
            }
            for node in nodes {
                self.occupy(node);
            }
            self.lacks_leader = false;
        }
        placement
    }
}
