//! Works out why each node passes or fails for work that was refused. This visits every node, so it
//! runs only on demand.

use std::collections::BTreeSet;

use crate::engine::model::cluster::Cluster;
use crate::engine::model::losses::Losses;
use crate::engine::model::node::Node;
use crate::engine::model::shortage::{Candidates, OwnedAsk, Progress, Shortage};
use crate::engine::model::table::NodeId;
use crate::engine::model::work::Cause;
use crate::engine::place::placer::Placer;

impl OwnedAsk {
    pub fn placer<'a>(&'a self, cluster: &'a Cluster) -> Placer<'a> {
        match self {
            Self::Replica(domain) => cluster.replica_placer(domain),
            Self::Task(name, spec) => cluster.task_placer(name, spec),
        }
    }
}

impl Shortage {
    pub fn new(at: &Cluster, need: OwnedAsk, scope: Candidates, progress: Progress) -> Self {
        Self::of(at, need, scope, progress, BTreeSet::new())
    }

    fn of(
        at: &Cluster,
        need: OwnedAsk,
        scope: Candidates,
        progress: Progress,
        picks: BTreeSet<NodeId>,
    ) -> Self {
        let (surges, doubt) = Default::default();
        Self { at: at.clone(), need, scope, progress, picks, excess: None, surges, doubt }
            .with_excess()
    }

    /// Of the `wanted`, only so many found a node in the group.
    pub fn after(at: &Cluster, need: OwnedAsk, wanted: u64, picks: Vec<NodeId>) -> Self {
        let progress = Progress { wanted, fit: picks.len() as u64 };
        Self::of(at, need, Candidates::Group, progress, picks.into_iter().collect())
    }

    /// A quota is at fault if some node fails for nothing else, or if it would stop the work on
    /// every node.
    fn with_excess(self) -> Self {
        if self.at.quotas_of(self.need.ask()).is_empty() {
            return self;
        }
        let (mut first, mut is_everywhere, mut decisive) = (None, true, None);
        for (.., causes) in
            self.diagnose().filter(|(id, _, causes)| self.in_scope(*id) && !causes.is_empty())
        {
            let excess = causes.iter().find_map(Cause::excess).cloned();
            if causes.iter().all(|cause| cause.excess().is_some()) {
                decisive = excess;
                break;
            }
            is_everywhere &= excess.is_some();
            first = first.or(excess);
        }
        Self { excess: decisive.or(first.filter(|_| is_everywhere)), ..self }
    }

    /// The rules as the first that found no node met them.
    pub fn placer(&self) -> Placer<'_> {
        let mut placer = self.need.placer(&self.at);
        if placer.is_coupled() {
            self.picks.iter().for_each(|&node| placer.occupy(node));
        }
        placer
    }

    /// The tests that one node fails. `placer` is that of [`Self::placer`].
    pub fn causes(&self, placer: &Placer<'_>, id: NodeId) -> Vec<Cause> {
        match &self.scope {
            Candidates::InPlace { failing, .. } => failing.get(&id).cloned().unwrap_or_default(),
            Candidates::Group | Candidates::Named(_) if self.picks.contains(&id) => Vec::new(),
            Candidates::Group | Candidates::Named(_) => placer.causes(&self.at.nodes[id]),
        }
    }

    /// Every node of the group, in file order, with the tests that it fails.
    pub fn diagnose(&self) -> impl Iterator<Item = (NodeId, &Node, Vec<Cause>)> {
        let placer = self.placer();
        self.at
            .nodes_of(self.need.group())
            .map(move |(id, node)| (id, node, self.causes(&placer, id)))
    }
}

impl Losses {
    /// What has nowhere to go in `after`, each with what it lacks.
    pub fn shortages<'a>(&'a self, after: &'a Cluster) -> impl Iterator<Item = Shortage> {
        self.hurt().map(|id| {
            let (running, wanted) = after.strength(id);
            Shortage::after(after, OwnedAsk::of(after, id), (wanted - running).max(1), Vec::new())
        })
    }
}
