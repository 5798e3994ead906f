//! Finds the things that are wrong with a cluster, or close to it, for `show findings` and `check`.
//!
//! Some findings can be read off the cluster as it stands. Others are *risks*, which take trials
//! such as drills.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::engine::model::ask::WorkId;
use crate::engine::model::domain::{Domain, DomainState};
use crate::engine::model::node::{Node, NodeState};
use crate::engine::model::table::{DomainId, JobId, NodeId};
use crate::engine::model::units::Fraction;
use crate::engine::{CancelToken, Cluster, Name, Refusal, keywords};
use crate::plan::rebalance::leaders::handovers;
use crate::plan::survive::{Drill, Failure, named_zones};
use crate::plan::trial::check_cancelled;

/// A node is nearly full once this percentage of its memory or threads is used.
pub const NEARLY_FULL: u64 = 90;

/// The results of failing each node, and each real zone.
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
    /// A domain or service has nothing running.
    NotServing(WorkId),
    ShortOfReplicas(WorkId),
    Overcommitted(NodeId),
    NodeDown(NodeId),
    /// The loss of this node would leave a domain or service with nothing running.
    NodeOutage(Arc<Failure>),
    ZoneOutage(Arc<Failure>),
    /// A domain has all its replicas in one zone, though its group has others.
    OneZone(DomainId),
    QuotaExceeded(Name),
    /// A job that is not a service has tasks waiting.
    Waiting(JobId),
    /// An idle domain has no room to wake.
    CannotWake(DomainId),
    /// The loss of this node would cause no outage, but would leave replicas missing or tasks
    /// waiting.
    NoSpare(Arc<Failure>),
    NearlyFull(NodeId),
    /// This group's share plan divides slots that no task could use.
    DeadSlots(Name),
    Cordoned(NodeId),
    /// This many handovers would spread the leaders more evenly.
    UnevenLeaders(u64),
}

keywords!(
    /// The kinds of finding, from the worst to the mildest.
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

    /// The name of the thing that the finding is about.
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

/// The worst finding about a node, if it has any.
fn node_finding(cluster: &Cluster, id: NodeId, node: &Node) -> Option<Finding> {
    if node.spec.state == NodeState::Down {
        Some(Finding::NodeDown(id))
    } else if cluster.overcommitted(node) {
        Some(Finding::Overcommitted(id))
    } else if node.spec.state == NodeState::Cordoned {
        Some(Finding::Cordoned(id))
    } else if is_nearly_full(node.fullness()) {
        Some(Finding::NearlyFull(id))
    } else {
        None
    }
}

/// The finding about a domain or service that lacks replicas or tasks.
fn incomplete_finding(cluster: &Cluster, id: WorkId) -> Finding {
    let (running, _) = cluster.strength(id);
    if running == 0 { Finding::NotServing(id) } else { Finding::ShortOfReplicas(id) }
}

/// The findings that can be read off the cluster as it stands, the worst first.
pub fn current_findings(cluster: &Cluster) -> Vec<Finding> {
    let mut all: Vec<_> = cluster
        .incomplete
        .iter()
        .map(|&id| incomplete_finding(cluster, WorkId::Domain(id)))
        .collect();

    let mut jobs: Vec<_> =
        cluster.jobs.iter().filter(|(_, job)| job.waiting() > 0 && !job.spec.hold).collect();
    jobs.sort_by_key(|(_, job)| (job.running > 0, Reverse(job.waiting())));
    for (id, job) in jobs {
        all.push(if job.spec.service {
            incomplete_finding(cluster, WorkId::Job(id))
        } else {
            Finding::Waiting(id)
        });
    }

    let mut nodes: Vec<_> = cluster
        .nodes
        .iter()
        .filter_map(|(id, node)| Some((node_finding(cluster, id, node)?, node)))
        .collect();
    nodes.sort_by_cached_key(|(_, node)| Reverse(node.fullness()));
    all.extend(nodes.into_iter().map(|(finding, _)| finding));

    all.extend(cluster.passed_quotas().map(|quota| Finding::QuotaExceeded(quota.name.clone())));
    let with_dead_slots = cluster.groups.iter().filter(|(_, group)| group.dead_slots() > 0);
    all.extend(with_dead_slots.map(|(name, _)| Finding::DeadSlots(name.clone())));
    worst_first(all)
}

/// Sorts by kind. Findings of one kind keep their order.
fn worst_first(mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.sort_by_key(Finding::kind);
    findings
}

/// The zone that has all of a domain's replicas, if it has several.
pub fn only_zone<'a>(cluster: &'a Cluster, domain: &Domain) -> Option<&'a Name> {
    let mut zones = domain.hosts.iter().map(|&host| cluster.nodes[host].spec.zone.as_ref());
    let first = zones.next().flatten()?;
    (domain.hosts.len() > 1 && zones.all(|zone| zone == Some(first))).then_some(first)
}

/// The domains that have all their replicas in one of several zones. Those that the zone's loss
/// would stop are left out, since that is a finding already.
fn one_zone_findings(cluster: &Cluster, drills: &Drills) -> Vec<Finding> {
    let mut zones_by_group = HashMap::<_, HashSet<_>>::new();
    for node in cluster.nodes.values().filter(|node| node.is_up()) {
        zones_by_group.entry(&node.spec.group).or_default().extend(&node.spec.zone);
    }
    let stopped: HashSet<_> =
        drills.zones.iter().flat_map(|failure| &failure.losses.down).collect();
    let mut findings = Vec::new();
    for (id, domain) in cluster.domains.iter() {
        let has_other_zones =
            zones_by_group.get(&domain.spec.group).is_some_and(|zones| zones.len() > 1);
        if has_other_zones
            && only_zone(cluster, domain).is_some()
            && !stopped.contains(&WorkId::Domain(id))
        {
            findings.push(Finding::OneZone(id));
        }
    }
    findings
}

/// The failures that the cluster does not survive, the most harmful first.
fn harmful(failures: &[Failure]) -> Vec<Arc<Failure>> {
    let mut harmful: Vec<_> =
        failures.iter().filter(|failure| !failure.survives).cloned().map(Arc::new).collect();
    harmful
        .sort_by_key(|failure| Reverse((failure.losses.down.len(), failure.losses.degraded.len())));
    harmful
}

/// The findings that take trials, the worst first.
pub fn risks(cluster: &Cluster, drills: &Drills, cancel: &CancelToken) -> Vec<Finding> {
    let is_outage = |failure: &Arc<Failure>| !failure.losses.down.is_empty();
    let mut all = Vec::new();
    for failure in harmful(&drills.nodes) {
        all.push(if is_outage(&failure) {
            Finding::NodeOutage(failure)
        } else {
            Finding::NoSpare(failure)
        });
    }
    // Fewer replicas after the loss of a zone are no finding. With one replica in each zone, that
    // is the design.
    all.extend(harmful(&drills.zones).into_iter().filter(is_outage).map(Finding::ZoneOutage));
    all.extend(one_zone_findings(cluster, drills));
    for (id, domain) in cluster.domains.iter() {
        if domain.spec.state == DomainState::Idle
            && !cancel.is_cancelled()
            && cluster.admit(domain).is_err()
        {
            all.push(Finding::CannotWake(id));
        }
    }
    let handovers = handovers(cluster, cancel).len() as u64;
    if handovers > 0 {
        all.push(Finding::UnevenLeaders(handovers));
    }
    worst_first(all)
}

/// All the findings, the worst first.
pub fn findings(cluster: &Cluster, cancel: &CancelToken) -> Result<Vec<Finding>, Refusal> {
    let mut all = current_findings(cluster);
    all.extend(risks(cluster, &Drills::run(cluster, cancel)?, cancel));
    check_cancelled(cancel)?;
    Ok(worst_first(all))
}
