//! Losing each node or zone in turn, by really placing its load again.

use indexmap::IndexMap;
use wildmatch::WildMatch;

use crate::engine::caveats::Unsure;
use crate::engine::domains::Spread;
use crate::engine::losses::Losses;
use crate::engine::node::NodeState;
use crate::engine::place::WorkId;
use crate::engine::shares::Redivisions;
use crate::engine::table::NodeId;
use crate::engine::{CancelToken, Cluster, Name, Refusal};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Drill {
    pub zones: bool,
    pub allow_degraded: bool,
    pub ignore: Vec<Name>,
}

/// The loss of one node or zone. Its ids are those of the cluster that was drilled.
#[derive(Clone, Debug)]
pub struct Failure {
    pub name: Name,
    pub nodes: Vec<NodeId>,
    pub losses: Losses,
    pub survives: bool,
    /// What it rests on that it survives. A failure that hurts would hurt anyway, unless in
    /// another order.
    pub unsure: Unsure,
}

impl Drill {
    /// What can fail, in file order. A node that is down already cannot.
    pub(super) fn targets(&self, cluster: &Cluster) -> Vec<(Name, Vec<NodeId>)> {
        let mut targets = IndexMap::<_, Vec<NodeId>>::new();
        for (id, node) in
            cluster.nodes.iter().filter(|(_, node)| node.spec.state != NodeState::Down)
        {
            let zone = if self.zones { node.zone() } else { node.alone() };
            targets.entry(zone).or_default().push(id);
        }
        targets.into_iter().map(|(place, nodes)| (place.name().clone(), nodes)).collect()
    }

    fn failures<'a>(
        &'a self,
        cluster: &'a Cluster,
        targets: Vec<(Name, Vec<NodeId>)>,
        cancel: &'a CancelToken,
    ) -> impl ExactSizeIterator<Item = Result<Failure, Refusal>> {
        let globs: Vec<_> = self.ignore.iter().map(|pattern| WildMatch::new(pattern)).collect();
        let known = Redivisions::default();
        targets.into_iter().map(move |(name, nodes)| {
            let outcome = cluster.fail_nodes(&nodes, &known, cancel)?;
            let losses = Losses::between(cluster, &outcome);
            let ignored = |name: &str| globs.iter().any(|glob| glob.matches(name));
            let is_allowed = |id| self.allow_degraded && losses.degraded.contains(&id);
            let excused = losses.hurt().all(|id| is_allowed(id) || ignored(cluster.work_name(id)));
            let unsure = match (ignored(&name), excused) {
                (true, _) => Unsure::default(),
                (false, true) => outcome.unsure,
                (false, false) => outcome.unsure.about_order(),
            };
            Ok(Failure { survives: excused || ignored(&name), name, nodes, losses, unsure })
        })
    }

    pub fn run(&self, cluster: &Cluster, cancel: &CancelToken) -> Result<Vec<Failure>, Refusal> {
        let failures = self.failures(cluster, self.targets(cluster), cancel);
        let total = failures.len() as u64;
        (1..)
            .zip(failures)
            .map(|(done, failure)| failure.inspect(|_| cancel.report_progress(done, total)))
            .collect()
    }

    /// What it would rest on that the cluster passes.
    pub fn unsure(&self, cluster: &Cluster, cancel: &CancelToken) -> Unsure {
        if cluster.has_caveats() {
            unsure_of(&self.run(cluster, cancel).unwrap_or_default())
        } else {
            Unsure::default()
        }
    }

    /// Stops at the first failure that hurts.
    fn first_hurt(
        &self,
        cluster: &Cluster,
        cancel: &CancelToken,
    ) -> Result<Option<Failure>, Refusal> {
        let failures = self.failures(cluster, self.targets(cluster), cancel);
        let total = failures.len() as u64;
        let mut failures = (1..)
            .zip(failures)
            .map(|(done, failure)| failure.inspect(|_| cancel.report_progress(done, total)));
        failures.find(|failure| !failure.as_ref().is_ok_and(|failure| failure.survives)).transpose()
    }

    pub fn passes(&self, cluster: &Cluster, cancel: &CancelToken) -> bool {
        matches!(self.first_hurt(cluster, cancel), Ok(None))
    }
}

/// Such a domain is one replica short after the loss of a zone, by design.
pub(super) fn is_in_every_zone(cluster: &Cluster, id: WorkId) -> bool {
    let WorkId::Domain(id) = id else { return false };
    let spec = &cluster.domains[id].spec;
    spec.spread == Spread::Zone
        && cluster.groups.get(&spec.group).is_some_and(|group| spec.replicas >= group.zones())
}

pub fn unsure_of(failures: &[Failure]) -> Unsure {
    failures.iter().map(|failure| &failure.unsure).collect()
}

/// The loss of each zone that has a name. A node without one is no more than a node.
pub fn named_zones(cluster: &Cluster, cancel: &CancelToken) -> Result<Vec<Failure>, Refusal> {
    let drill = Drill { zones: true, ..Drill::default() };
    let mut targets = drill.targets(cluster);
    targets.retain(|(_, nodes)| nodes.iter().all(|&id| cluster.nodes[id].spec.zone.is_some()));
    drill.failures(cluster, targets, cancel).collect()
}
