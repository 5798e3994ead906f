//! What is wrong with a cluster, or close to it.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::engine::domains::{Domain, DomainState};
use crate::engine::node::{Node, NodeState};
use crate::engine::place::WorkId;
use crate::engine::table::{DomainId, JobId, NodeId};
use crate::engine::units::Fraction;
use crate::engine::{CancelToken, Cluster, Name, Refusal, keywords};
use crate::plan::rebalance::leaders::handovers;
use crate::plan::survive::{Drill, Failure, named_zones};

/// The percentage of a node's memory or threads from which it is nearly full.
pub const NEARLY_FULL: u64 = 90;

/// The loss of each node, and of each zone that has a name.
#[derive(Clone, Debug, Default)]
pub struct Drills {
    pub nodes: Vec<Failure>,
    pub zones: Vec<Failure>,
}

impl Drills {
    pub fn run(cluster: &Cluster, cancel: &CancelToken) -> Result<Self, Refusal> {
        Ok(Self {
            nodes: Drill::default().run(cluster, cancel)?,
            zones: named_zones(cluster, cancel)?,
        })
    }
}

#[derive(Clone, Debug)]
pub enum Finding {
    NotServing(WorkId),
    ShortOfReplicas(WorkId),
    Overcommitted(NodeId),
    NodeDown(NodeId),
    NodeOutage(Arc<Failure>),
    ZoneOutage(Arc<Failure>),
    /// It has several replicas, all in one zone, though its group has others.
    OneZone(DomainId),
    QuotaExceeded(Name),
    Waiting(JobId),
    CannotWake(DomainId),
    /// The loss of a node would be no outage, but would leave replicas missing or tasks waiting.
    NoSpare(Arc<Failure>),
    NearlyFull(NodeId),
    /// A group divides slots that no task could use.
    DeadSlots(Name),
    Cordoned(NodeId),
    /// With how many handovers would even them out.
    UnevenLeaders(u64),
}

keywords!(
    /// The worst first.
    FindingKind {
        NotServing = "not_serving",
        ShortOfReplicas = "short_of_replicas",
        Overcommitted = "overcommitted",
        NodeDown = "node_down",
        NodeOutage = "node_outage",
        ZoneOutage = "zone_outage",
        OneZone = "one_zone",
        QuotaExceeded = "quota_exceeded",
        Waiting = "waiting",
        CannotWake = "cannot_wake",
        NoSpare = "no_spare",
        NearlyFull = "nearly_full",
        DeadSlots = "dead_slots",
        Cordoned = "cordoned",
        UnevenLeaders = "uneven_leaders",
    }
);

impl Finding {
    pub fn kind(&self) -> FindingKind {
        match self {
            Self::NotServing(_) => FindingKind::NotServing,
            Self::ShortOfReplicas(_) => FindingKind::ShortOfReplicas,
            Self::Overcommitted(_) => FindingKind::Overcommitted,
            Self::NodeDown(_) => FindingKind::NodeDown,
            Self::NodeOutage(_) => FindingKind::NodeOutage,
            Self::ZoneOutage(_) => FindingKind::ZoneOutage,
            Self::OneZone(_) => FindingKind::OneZone,
            Self::QuotaExceeded(_) => FindingKind::QuotaExceeded,
            Self::Waiting(_) => FindingKind::Waiting,
            Self::CannotWake(_) => FindingKind::CannotWake,
            Self::NoSpare(_) => FindingKind::NoSpare,
            Self::NearlyFull(_) => FindingKind::NearlyFull,
            Self::DeadSlots(_) => FindingKind::DeadSlots,
            Self::Cordoned(_) => FindingKind::Cordoned,
            Self::UnevenLeaders(_) => FindingKind::UnevenLeaders,
        }
    }

    /// Of what it is about.
    pub fn name<'a>(&'a self, cluster: &'a Cluster) -> &'a Name {
        match self {
            Self::NotServing(id) | Self::ShortOfReplicas(id) => cluster.work_name(*id),
            Self::Overcommitted(id)
            | Self::NodeDown(id)
            | Self::NearlyFull(id)
            | Self::Cordoned(id) => &cluster.nodes[*id].name,
            Self::NodeOutage(failure) | Self::ZoneOutage(failure) | Self::NoSpare(failure) => {
                &failure.name
            }
            Self::QuotaExceeded(name) | Self::DeadSlots(name) => name,
            Self::Waiting(id) => &cluster.jobs[*id].name,
            Self::CannotWake(id) | Self::OneZone(id) => &cluster.domains[*id].name,
            Self::UnevenLeaders(_) => &cluster.settings.name,
        }
    }
}

pub fn is_nearly_full(fullness: Fraction) -> bool {
    fullness >= Fraction::new(NEARLY_FULL, 100)
}

fn of_node(cluster: &Cluster, id: NodeId, node: &Node) -> Option<Finding> {
    match node.spec.state {
        NodeState::Down => Some(Finding::NodeDown(id)),
        _ if cluster.overcommitted(node) => Some(Finding::Overcommitted(id)),
        NodeState::Cordoned => Some(Finding::Cordoned(id)),
        NodeState::Up => is_nearly_full(node.fullness()).then_some(Finding::NearlyFull(id)),
    }
}

/// What can be read off the cluster as it stands, the worst first.
pub fn current_findings(cluster: &Cluster) -> Vec<Finding> {
    let lacking = |id| {
        if cluster.strength(id).0 == 0 {
            Finding::NotServing(id)
        } else {
            Finding::ShortOfReplicas(id)
        }
    };
    let mut nodes: Vec<_> = cluster
        .nodes
        .iter()
        .filter_map(|(id, node)| Some((of_node(cluster, id, node)?, node)))
        .collect();
    nodes.sort_by_cached_key(|(_, node)| Reverse(node.fullness()));
    let mut jobs: Vec<_> =
        cluster.jobs.iter().filter(|(_, job)| job.waiting() > 0 && !job.spec.hold).collect();
    jobs.sort_by_key(|(_, job)| (job.running > 0, Reverse(job.waiting())));

    let mut all: Vec<_> =
        cluster.incomplete.iter().map(|&id| lacking(WorkId::Domain(id))).collect();
    all.extend(jobs.into_iter().map(|(id, job)| {
        if job.spec.service { lacking(WorkId::Job(id)) } else { Finding::Waiting(id) }
    }));
    all.extend(nodes.into_iter().map(|(finding, _)| finding));
    all.extend(cluster.passed_quotas().map(|quota| Finding::QuotaExceeded(quota.name.clone())));
    let with_dead_slots = cluster.groups.iter().filter(|(_, group)| group.dead_slots() > 0);
    all.extend(with_dead_slots.map(|(name, _)| Finding::DeadSlots(name.clone())));
    all.sort_by_key(Finding::kind);
    all
}

/// The zone that has all of a domain's replicas, if it has several.
pub fn only_zone<'a>(cluster: &'a Cluster, domain: &Domain) -> Option<&'a Name> {
    let mut zones = domain.hosts.iter().map(|&host| cluster.nodes[host].spec.zone.as_ref());
    let first = zones.next()??;
    (domain.hosts.len() > 1 && zones.all(|zone| zone == Some(first))).then_some(first)
}

/// Leaves out the domains that a zone's loss would stop, since that is a finding already.
fn in_one_zone(cluster: &Cluster, drills: &Drills) -> Vec<Finding> {
    let mut zones = HashMap::<_, HashSet<_>>::new();
    for node in cluster.nodes.values().filter(|node| node.is_up()) {
        zones.entry(&node.spec.group).or_default().extend(&node.spec.zone);
    }
    let stopped: HashSet<_> =
        drills.zones.iter().flat_map(|failure| &failure.losses.down).collect();
    let is_huddled = |&(id, domain): &(DomainId, &Domain)| {
        only_zone(cluster, domain).is_some()
            && zones.get(&domain.spec.group).is_some_and(|zones| zones.len() > 1)
            && !stopped.contains(&WorkId::Domain(id))
    };
    cluster.domains.iter().filter(is_huddled).map(|(id, _)| Finding::OneZone(id)).collect()
}

/// What takes trials to find, the worst first. Fewer replicas after the loss of a whole zone is no
/// finding: with one replica in each zone, that is the design.
pub fn risks(cluster: &Cluster, drills: &Drills, cancel: &CancelToken) -> Vec<Finding> {
    let hurting = |failures: &[Failure]| {
        let mut hurting: Vec<_> =
            failures.iter().filter(|failure| !failure.survives).cloned().map(Arc::new).collect();
        hurting.sort_by_key(|failure| {
            Reverse((failure.losses.down.len(), failure.losses.degraded.len()))
        });
        hurting.into_iter()
    };
    let is_outage = |failure: &Arc<Failure>| !failure.losses.down.is_empty();
    let of_node = |failure| {
        if is_outage(&failure) { Finding::NodeOutage(failure) } else { Finding::NoSpare(failure) }
    };
    let mut all: Vec<_> = hurting(&drills.nodes).map(of_node).collect();
    all.extend(hurting(&drills.zones).filter(is_outage).map(Finding::ZoneOutage));
    all.extend(in_one_zone(cluster, drills));
    let idle = cluster
        .domains
        .iter()
        .filter(|(_, domain)| domain.spec.state == DomainState::Idle && !cancel.is_cancelled());
    all.extend(
        idle.filter(|(_, domain)| cluster.admit(domain).is_err())
            .map(|(id, _)| Finding::CannotWake(id)),
    );
    all.extend(
        Some(handovers(cluster, cancel).len() as u64)
            .filter(|&count| count > 0)
            .map(Finding::UnevenLeaders),
    );
    all.sort_by_key(Finding::kind);
    all
}

pub fn findings(cluster: &Cluster, cancel: &CancelToken) -> Result<Vec<Finding>, Refusal> {
    let mut all =
        [current_findings(cluster), risks(cluster, &Drills::run(cluster, cancel)?, cancel)]
            .concat();
    all.sort_by_key(Finding::kind);
    if cancel.is_cancelled() { Err(Refusal::Cancelled) } else { Ok(all) }
}
