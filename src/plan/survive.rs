//! `survive`: fails each node or zone in turn on a copy of the cluster, and lets the engine place
//! its work again.

use indexmap::IndexMap;
use wildmatch::WildMatch;

use crate::engine::kubernetes::loss_proof::{LossProof, RuledOut};
use crate::engine::model::ask::WorkId;
use crate::engine::model::caveats::Unsure;
use crate::engine::model::domain::Spread;
use crate::engine::model::losses::Losses;
use crate::engine::model::node::NodeState;
use crate::engine::model::shares::cache::ReallocationCache;
use crate::engine::model::table::NodeId;
use crate::engine::{CancelToken, Cluster, Name, Refusal};

/// The question: which failures to try, and which harm to let pass.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Drill {
    /// Fail whole zones instead of single nodes.
    pub zones: bool,
    /// Work may be left with fewer replicas, as long as it has one.
    pub allow_degraded: bool,
    /// Globs for the nodes and zones whose failure does not count, and the work whose harm does
    /// not.
    pub ignore: Vec<Name>,
}

/// The result of failing one node or zone. Its ids are those of the cluster that was drilled.
#[derive(Clone, Debug)]
pub struct Failure {
    pub name: Name,
    pub nodes: Vec<NodeId>,
    pub losses: Losses,
    pub survives: bool,
    /// The caveats of the verdict. A rule that is not modelled can only make a failure worse, so a
    /// failure that hurts is unsure only about the order of placement, guessed hosts, and devices
    /// that are not counted.
    pub unsure: Unsure,
    /// How many domains and jobs the same loss hurt before the user's changes, if that was asked.
    pub hurt_before: Option<usize>,
}

/// How many orders of scheduling a failure is tried in. Further orders only add a caveat.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Orders {
    One,
    Several,
}

/// A node or a zone that can fail, and its nodes.
pub(super) struct FailureTarget {
    pub name: Name,
    pub nodes: Vec<NodeId>,
}

/// The nodes or the zones that can fail, in the order of the nodes. A node that is already down
/// cannot. A node without a zone is a zone of its own.
pub(super) fn failure_targets(cluster: &Cluster, by_zone: bool) -> Vec<FailureTarget> {
    let mut targets = IndexMap::<_, Vec<NodeId>>::new();
    for (id, node) in cluster.nodes.iter().filter(|(_, node)| node.spec.state != NodeState::Down) {
        let place = if by_zone { node.zone() } else { node.own_place() };
        targets.entry(place).or_default().push(id);
    }
    targets
        .into_iter()
        .map(|(place, nodes)| FailureTarget { name: place.name().clone(), nodes })
        .collect()
}

/// Whether these nodes are a real zone, and not a single node that has none.
pub(super) fn is_named_zone(cluster: &Cluster, nodes: &[NodeId]) -> bool {
    nodes.iter().all(|&id| cluster.nodes[id].spec.zone.is_some())
}

/// Whether the work is a domain that wants one replica in every zone.
pub(super) fn is_in_every_zone(cluster: &Cluster, id: WorkId) -> bool {
    let WorkId::Domain(id) = id else { return false };
    let spec = &cluster.domains[id].spec;
    spec.spread == Spread::Zone
        && cluster.groups.get(&spec.group).is_some_and(|group| spec.replicas >= group.zones())
}

/// Whether a zone's loss only took the replica that a domain has in every zone. No plan can avoid
/// that.
pub(super) fn is_short_by_design(cluster: &Cluster, losses: &Losses, id: WorkId) -> bool {
    losses.degraded.contains(&id) && is_in_every_zone(cluster, id)
}

/// Whether the work is a service of an estate that has a VM on every host that is up in its group.
/// The VMs of a service keep to separate hosts, so it runs one short while any host is out.
pub(super) fn is_on_every_host(cluster: &Cluster, id: WorkId) -> bool {
    let WorkId::Domain(id) = id else { return false };
    let domain = &cluster.domains[id];
    cluster.system().runs_vms()
        && domain.hosts.len() > 1
        && cluster.nodes_of(&domain.spec.group).all(|(id, node)| !node.is_up() || domain.is_on(id))
}

/// Whether the work is a VM whose whole group lies in this zone. Such a group was never built to
/// survive the zone's loss.
#[cfg(feature = "program")]
pub(super) fn is_confined_to_zone(cluster: &Cluster, id: WorkId, zone: &Name) -> bool {
    let mut nodes = cluster.nodes_of(cluster.ask(id).group);
    cluster.system().runs_vms() && nodes.all(|(_, node)| node.spec.zone.as_ref() == Some(zone))
}

/// Whether a group of an estate has room to lose any one of its hosts.
pub(super) fn has_spare_host(cluster: &Cluster, group: &Name, cancel: &CancelToken) -> bool {
    let mut targets = failure_targets(cluster, false);
    targets.retain(|target| cluster.nodes[target.nodes[0]].spec.group == *group);
    Drill::default()
        .failures(cluster, targets, Orders::One, cancel)
        .all(|failure| failure.is_ok_and(|failure| !failure.lacks_room(cluster)))
}

impl Failure {
    /// Whether the loss hurts work that more room on the other nodes could have saved.
    pub(super) fn lacks_room(&self, cluster: &Cluster) -> bool {
        !self.losses.hurt().all(|id| is_on_every_host(cluster, id))
    }
}

impl Drill {
    /// Fails one target after another, as the iterator is read.
    fn failures<'a>(
        &'a self,
        cluster: &'a Cluster,
        targets: Vec<FailureTarget>,
        orders: Orders,
        cancel: &'a CancelToken,
    ) -> impl Iterator<Item = Result<Failure, Refusal>> {
        let globs: Vec<_> = self.ignore.iter().map(|pattern| WildMatch::new(pattern)).collect();
        let tries_other_orders = orders == Orders::Several;
        let share_cache = ReallocationCache::default();
        let total = targets.len() as u64;
        let mut proof = if tries_other_orders { LossProof::new(cluster) } else { None };
        (1..).zip(targets).map(move |(done, FailureTarget { name, nodes })| {
            let is_harmless_in_any_order =
                proof.as_mut().is_some_and(|proof| proof.rules_out(RuledOut::AnyHarm, &nodes));
            let outcome = if tries_other_orders && !is_harmless_in_any_order {
                cluster.fail_nodes(&nodes, &share_cache, cancel)?
            } else {
                cluster.fail_nodes_in_one_order(&nodes, &share_cache, cancel)?
            };
            cancel.report_progress(done, total);
            let losses = Losses::between(cluster, &outcome);
            let is_ignored = |name: &str| globs.iter().any(|glob| glob.matches(name));
            let may_be_hurt = |id| {
                (self.allow_degraded && losses.degraded.contains(&id))
                    || is_ignored(cluster.work_name(id))
            };
            let (survives, unsure) = if is_ignored(&name) {
                (true, Unsure::default())
            } else if losses.hurt().all(may_be_hurt) {
                (true, outcome.unsure)
            } else {
                let mut unsure = outcome.unsure.only_order_caveats();
                unsure.add_for_guessed_hosts(cluster);
                for id in losses.hurt() {
                    unsure.add_for_devices(&outcome.cluster, cluster.ask(id));
                }
                (false, unsure)
            };
            Ok(Failure { name, nodes, losses, survives, unsure, hurt_before: None })
        })
    }

    pub fn run(&self, cluster: &Cluster, cancel: &CancelToken) -> Result<Vec<Failure>, Refusal> {
        self.failures(cluster, failure_targets(cluster, self.zones), Orders::Several, cancel)
            .collect()
    }

    /// As [`Self::run`], but each failure that hurts is also tried on the cluster `before`.
    #[cfg(feature = "program")]
    pub fn run_and_compare(
        &self,
        cluster: &Cluster,
        before: &Cluster,
        cancel: &CancelToken,
    ) -> Result<Vec<Failure>, Refusal> {
        let mut failures = self.run(cluster, cancel)?;
        let harmful = failures.iter_mut().filter(|failure| !failure.survives);
        let mut harmful: IndexMap<_, _> =
            harmful.map(|failure| (failure.name.clone(), failure)).collect();
        let mut targets = failure_targets(before, self.zones);
        targets.retain(|target| harmful.contains_key(&target.name));
        for earlier in self.failures(before, targets, Orders::One, cancel) {
            let Failure { name, losses, survives, .. } = earlier?;
            harmful[&name].hurt_before = Some(if survives { 0 } else { losses.hurt().count() });
        }
        Ok(failures)
    }

    /// Whether the cluster survives every failure. Stops at the first that it does not.
    pub fn passes(&self, cluster: &Cluster, cancel: &CancelToken) -> bool {
        let targets = failure_targets(cluster, self.zones);
        let mut failures = self.failures(cluster, targets, Orders::One, cancel);
        failures.all(|failure| failure.is_ok_and(|failure| failure.survives))
    }

    /// The caveats of the verdict that the cluster passes.
    pub fn unsure(&self, cluster: &Cluster, cancel: &CancelToken) -> Unsure {
        if cluster.has_caveats() {
            unsure_of(&self.run(cluster, cancel).unwrap_or_default())
        } else {
            Unsure::default()
        }
    }
}

/// The caveats of all these failures together.
pub fn unsure_of(failures: &[Failure]) -> Unsure {
    failures.iter().map(|failure| &failure.unsure).collect()
}

/// The real zones that can fail. Nodes without a zone are left out.
fn named_zone_targets(cluster: &Cluster) -> Vec<FailureTarget> {
    let mut targets = failure_targets(cluster, true);
    targets.retain(|target| is_named_zone(cluster, &target.nodes));
    targets
}

/// Fails each real zone.
pub fn named_zones(cluster: &Cluster, cancel: &CancelToken) -> Result<Vec<Failure>, Refusal> {
    let targets = named_zone_targets(cluster);
    Drill::default().failures(cluster, targets, Orders::Several, cancel).collect()
}

/// Fails the nodes whose loss may do harm, or the real zones whose loss may be an outage. Only the
/// usual order of scheduling is tried, so no result has the caveat `Order`.
pub fn risky_failures(
    cluster: &Cluster,
    by_zone: bool,
    cancel: &CancelToken,
) -> Result<Vec<Failure>, Refusal> {
    let (mut targets, harm) = if by_zone {
        (named_zone_targets(cluster), RuledOut::Outage)
    } else {
        (failure_targets(cluster, false), RuledOut::AnyHarm)
    };
    if let Some(mut proof) = LossProof::new(cluster) {
        targets.retain(|target| cancel.is_cancelled() || !proof.rules_out(harm, &target.nodes));
    }
    Drill::default().failures(cluster, targets, Orders::One, cancel).collect()
}
