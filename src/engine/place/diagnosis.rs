//! Works out why each node passes or fails for work that was refused. This visits every node, so it
//! runs only on demand.

use std::collections::BTreeSet;

use crate::engine::Cluster;
use crate::engine::model::caveats::Unsure;
use crate::engine::model::losses::Losses;
use crate::engine::model::node::Node;
use crate::engine::model::quota::QuotaExcess;
use crate::engine::model::shortage::{Candidates, OwnedAsk, Progress, Shortage};
use crate::engine::model::table::NodeId;
use crate::engine::model::work::Cause;
use crate::engine::place::placer::Placer;

impl OwnedAsk {
    /// A placer for one more of this work in the cluster.
    pub fn placer<'a>(&'a self, cluster: &'a Cluster) -> Placer<'a> {
        match self {
            Self::Replica(domain) => cluster.replica_placer(domain),
            Self::Task(name, spec) => cluster.task_placer(name, spec),
        }
    }
}

impl Shortage {
    /// Records that the work found too few nodes among the candidates in `scope`.
    pub fn new(cluster: &Cluster, need: OwnedAsk, scope: Candidates, progress: Progress) -> Self {
        Self::build(cluster, need, scope, progress, BTreeSet::new())
    }

    /// Records that `wanted` replicas or tasks needed a node in their group, and only `picks` were
    /// found.
    pub fn after_finding(
        cluster: &Cluster,
        need: OwnedAsk,
        wanted: u64,
        picks: Vec<NodeId>,
    ) -> Self {
        let progress = Progress { wanted, fit: picks.len() as u64 };
        Self::build(cluster, need, Candidates::Group, progress, picks.into_iter().collect())
    }

    /// Records that one replica or task does not pass on the node that a command named.
    pub(in crate::engine) fn on_named_node(
        cluster: &Cluster,
        need: OwnedAsk,
        node: NodeId,
    ) -> Self {
        Self::new(cluster, need, Candidates::Named(vec![node]), Progress::none_of(1))
    }

    fn build(
        cluster: &Cluster,
        need: OwnedAsk,
        scope: Candidates,
        progress: Progress,
        picks: BTreeSet<NodeId>,
    ) -> Self {
        let mut shortage = Self {
            cluster: cluster.clone(),
            need,
            scope,
            progress,
            found_nodes: picks,
            excess: None,
            surges: Vec::new(),
            caveats: Unsure::default(),
        };
        shortage.excess = shortage.quota_at_fault();
        shortage
    }

    /// A quota is at fault if some node fails for no other cause, or if quotas would stop the work
    /// on every node.
    fn quota_at_fault(&self) -> Option<QuotaExcess> {
        if self.cluster.quotas_of(self.need.ask()).is_empty() {
            return None;
        }
        let mut first_excess = None;
        let mut stops_every_node = true;
        for (id, _, causes) in self.diagnose() {
            if !self.in_scope(id) || causes.is_empty() {
                continue;
            }
            let excess = causes.iter().find_map(Cause::excess).cloned();
            if causes.iter().all(|cause| cause.excess().is_some()) {
                return excess;
            }
            stops_every_node &= excess.is_some();
            first_excess = first_excess.or(excess);
        }
        if stops_every_node { first_excess } else { None }
    }

    /// The placer as it stood for the first replica or task that found no node.
    pub fn placer(&self) -> Placer<'_> {
        let mut placer = self.need.placer(&self.cluster);
        if placer.is_coupled() {
            for &node in &self.found_nodes {
                placer.occupy(node);
            }
        }
        placer
    }

    /// The causes for which one node fails. `placer` must come from [`Self::placer`].
    pub fn causes(&self, placer: &Placer<'_>, id: NodeId) -> Vec<Cause> {
        match &self.scope {
            Candidates::InPlace { failing, .. } => failing.get(&id).cloned().unwrap_or_default(),
            Candidates::Group | Candidates::Named(_) if self.found_nodes.contains(&id) => {
                Vec::new()
            }
            Candidates::Group | Candidates::Named(_) => placer.causes(&self.cluster.nodes[id]),
        }
    }

    /// Every node of the group, in file order, with the causes for which it fails.
    pub fn diagnose(&self) -> impl Iterator<Item = (NodeId, &Node, Vec<Cause>)> {
        let placer = self.placer();
        self.cluster
            .nodes_of(self.need.group())
            .map(move |(id, node)| (id, node, self.causes(&placer, id)))
    }
}

impl Losses {
    /// A shortage for each domain or job that has lost replicas or tasks. `after` is the cluster
    /// after the change.
    pub fn shortages<'a>(&'a self, after: &'a Cluster) -> impl Iterator<Item = Shortage> {
        self.hurt().filter(|&id| !after.has_failed(id)).map(|id| {
            let (running, wanted) = after.running_and_wanted(id);
            Shortage::after_finding(
                after,
                OwnedAsk::of(after, id),
                (wanted - running).max(1),
                Vec::new(),
            )
        })
    }
}
