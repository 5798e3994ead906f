//! Finds the things that are wrong with a cluster, or close to it, for `show findings` and `check`.
//!
//! Some findings can be read off the cluster as it stands. Others are *risks*, which take trials
//! such as drills, or rest on measured use (`use_findings.rs`).

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::engine::model::ask::WorkId;
use crate::engine::model::domain::{Domain, DomainState};
use crate::engine::model::job::spec::JobType;
use crate::engine::model::node::{Node, NodeState};
use crate::engine::model::table::{DomainId, JobId, NodeId};
use crate::engine::model::units::Fraction;
use crate::engine::{CancelToken, Cluster, Name, Refusal, keywords};
use crate::plan::autoscalers::{Ceiling, Ceilings};
use crate::plan::rebalance::leaders::handovers;
use crate::plan::survive::{Drill, Failure, is_confined_to_zone, named_zones, risky_failures};
use crate::plan::trial::check_cancelled;
use crate::plan::use_findings::{UseFinding, use_findings};
use crate::sort::StableSort;
use crate::usage::Meter;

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
    /// A workload has pods on nodes, but none of them is ready.
    NoReadyPod(JobId),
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
    /// An autoscaler could not reach its maximum.
    CannotScale(Ceiling),
    /// The loss of this node would cause no outage, but would leave replicas missing or tasks
    /// waiting.
    NoSpare(Arc<Failure>),
    NearlyFull(NodeId),
    /// This group's share plan divides slots that no task could use.
    DeadSlots(Name),
    Cordoned(NodeId),
    /// This many handovers would spread the leaders more evenly.
    UnevenLeaders(u64),
    Use(UseFinding),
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
        NearMemory = "near_memory",
        OneZone = "one_zone",
        QuotaExceeded = "quota_exceeded",
        Waiting = "waiting",
        CannotWake = "cannot_wake",
        CannotScale = "cannot_scale",
        NoSpare = "no_spare",
        NearlyFull = "nearly_full",
        OverRequest = "over_request",
        DeadSlots = "dead_slots",
        Cordoned = "cordoned",
        NoRequest = "no_request",
        Unused = "unused",
        UnevenLeaders = "uneven_leaders",
    }
);

impl Finding {
    pub fn kind(&self) -> FindingKind {
        match self {
            Self::NotServing(_) | Self::NoReadyPod(_) => FindingKind::NotServing,
            Self::ShortOfReplicas(_) => FindingKind::ShortOfReplicas,
            Self::Overcommitted(_) => FindingKind::Overcommitted,
            Self::NodeDown(_) => FindingKind::NodeDown,
            Self::NodeOutage(_) => FindingKind::NodeOutage,
            Self::ZoneOutage(_) => FindingKind::ZoneOutage,
            Self::OneZone(_) => FindingKind::OneZone,
            Self::QuotaExceeded(_) => FindingKind::QuotaExceeded,
            Self::Waiting(_) => FindingKind::Waiting,
            Self::CannotWake(_) => FindingKind::CannotWake,
            Self::CannotScale(_) => FindingKind::CannotScale,
            Self::NoSpare(_) => FindingKind::NoSpare,
            Self::NearlyFull(_) => FindingKind::NearlyFull,
            Self::DeadSlots(_) => FindingKind::DeadSlots,
            Self::Cordoned(_) => FindingKind::Cordoned,
            Self::UnevenLeaders(_) => FindingKind::UnevenLeaders,
            Self::Use(finding) => finding.kind(),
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
            Self::Waiting(id) | Self::NoReadyPod(id) => &cluster.jobs[*id].name,
            Self::CannotScale(ceiling) => &cluster.jobs[ceiling.job].name,
            Self::CannotWake(id) | Self::OneZone(id) => &cluster.domains[*id].name,
            Self::UnevenLeaders(_) => &cluster.settings.name,
            Self::Use(finding) => finding.name(cluster),
        }
    }

    /// The job, if the finding is that some of a job's tasks are waiting.
    pub fn job(&self) -> Option<JobId> {
        match *self {
            Self::NotServing(WorkId::Job(id))
            | Self::ShortOfReplicas(WorkId::Job(id))
            | Self::Waiting(id) => Some(id),
            _ => None,
        }
    }

    /// The node, if the finding is about a node's present state.
    fn node(&self) -> Option<NodeId> {
        match *self {
            Self::Overcommitted(id)
            | Self::NodeDown(id)
            | Self::NearlyFull(id)
            | Self::Cordoned(id) => Some(id),
            _ => None,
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
    let (running, _) = cluster.running_and_wanted(id);
    if running == 0 { Finding::NotServing(id) } else { Finding::ShortOfReplicas(id) }
}

/// Everything that can be read off the cluster as it stands: first about nodes, then domains, jobs,
/// quotas and groups, each in the order of the file. Jobs that are held are included.
fn findings_in_file_order(cluster: &Cluster) -> Vec<Finding> {
    let mut all = Vec::new();
    all.extend(cluster.nodes.iter().filter_map(|(id, node)| node_finding(cluster, id, node)));
    for &id in &cluster.incomplete_domains {
        all.push(incomplete_finding(cluster, WorkId::Domain(id)));
    }
    for (id, job) in cluster.jobs.iter().filter(|(_, job)| job.waiting() > 0) {
        all.push(if job.spec.service {
            incomplete_finding(cluster, WorkId::Job(id))
        } else {
            Finding::Waiting(id)
        });
    }
    all.extend(cluster.quotas_over_cap().map(|quota| Finding::QuotaExceeded(quota.name.clone())));
    let with_dead_slots =
        cluster.groups.iter().filter(|(_, group)| group.slots_without_cores() > 0);
    all.extend(with_dead_slots.map(|(name, _)| Finding::DeadSlots(name.clone())));
    all
}

/// The order of the findings of one kind. A smaller value is more urgent.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Urgency {
    /// Such findings come first, and keep the order of the file.
    Unranked,
    Job {
        is_running: bool,
        waiting: Reverse<u64>,
    },
    Node {
        fullness: Reverse<Fraction>,
    },
}

impl Urgency {
    fn of(cluster: &Cluster, finding: &Finding) -> Self {
        if let Some(id) = finding.job() {
            let job = &cluster.jobs[id];
            Self::Job { is_running: job.running > 0, waiting: Reverse(job.waiting()) }
        } else if let Some(id) = finding.node() {
            Self::Node { fullness: Reverse(cluster.nodes[id].fullness()) }
        } else {
            Self::Unranked
        }
    }
}

/// The findings that can be read off the cluster as it stands, the worst first. A job that is held
/// on purpose is no finding.
pub fn current_findings(cluster: &Cluster) -> Vec<Finding> {
    let mut all = findings_in_file_order(cluster);
    all.retain(|finding| finding.job().is_none_or(|id| !cluster.jobs[id].spec.hold));
    // A workload whose own job has no pod on a node is listed as not serving already.
    let is_unplaced = |id: JobId| cluster.jobs[id].running == 0 && cluster.jobs[id].waiting() > 0;
    let unready = cluster.jobs.ids().filter(|&id| cluster.has_no_ready_pod(id) && !is_unplaced(id));
    all.extend(unready.map(Finding::NoReadyPod));
    all.stable_sort_by_key(|finding| (finding.kind(), Urgency::of(cluster, finding)));
    all
}

/// The findings that make `allot check` fail: overcommitted nodes, work without a place, and
/// exceeded quotas. Unless the check is strict, a held job may wait, and so may the rest of an
/// asynchronous job that has begun.
pub fn check_findings(cluster: &Cluster, is_strict: bool) -> Vec<Finding> {
    use FindingKind::{NotServing, Overcommitted, QuotaExceeded, ShortOfReplicas, Waiting};
    let may_wait = |id: JobId| {
        let job = &cluster.jobs[id];
        job.is_held() || (job.spec.job_type == JobType::Asynchronous && job.running > 0)
    };
    let mut all = findings_in_file_order(cluster);
    all.retain(|finding| {
        matches!(
            finding.kind(),
            Overcommitted | NotServing | ShortOfReplicas | Waiting | QuotaExceeded
        )
    });
    if !is_strict {
        all.retain(|finding| !finding.job().is_some_and(may_wait));
    }
    all
}

/// Sorts by kind. Findings of one kind keep their order.
fn worst_first(mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.stable_sort_by_key(Finding::kind);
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
    harmful.stable_sort_by_key(|failure| {
        Reverse((failure.losses.down.len(), failure.losses.degraded.len()))
    });
    harmful
}

/// The findings that take trials or walk histories of use, the worst first.
pub fn risks(
    cluster: &Cluster,
    meter: &Meter,
    drills: &Drills,
    cancel: &CancelToken,
) -> Vec<Finding> {
    let is_outage = |failure: &Arc<Failure>| !failure.losses.down.is_empty();
    let mut all = Vec::new();
    let node_failures = if cluster.is_lone_host() { &[] } else { &drills.nodes[..] };
    for failure in harmful(node_failures) {
        if is_outage(&failure) {
            all.push(Finding::NodeOutage(failure));
        } else if failure.lacks_room(cluster) {
            all.push(Finding::NoSpare(failure));
        }
    }
    // Fewer replicas after the loss of a zone are no finding. With one replica in each zone, that
    // is the design.
    let zones = harmful(&drills.zones).into_iter().map(|mut failure| {
        let Failure { name, losses, .. } = Arc::make_mut(&mut failure);
        losses.down.retain(|&id| !is_confined_to_zone(cluster, id, name));
        failure
    });
    all.extend(zones.filter(is_outage).map(Finding::ZoneOutage));
    all.extend(one_zone_findings(cluster, drills));
    for (id, domain) in cluster.domains.iter() {
        if domain.spec.state == DomainState::Idle
            && !cancel.is_cancelled()
            && cluster.admit_domain(domain).is_err()
        {
            all.push(Finding::CannotWake(id));
        }
    }
    all.extend(Ceilings::new(cluster, cancel).all().into_iter().map(Finding::CannotScale));
    let handovers = handovers(cluster, cancel).len() as u64;
    if handovers > 0 {
        all.push(Finding::UnevenLeaders(handovers));
    }
    all.extend(use_findings(cluster, meter));
    worst_first(all)
}

/// The [`risks`], from only those drills that could find something.
pub fn drilled_risks(
    cluster: &Cluster,
    meter: &Meter,
    cancel: &CancelToken,
) -> Result<Vec<Finding>, Refusal> {
    let drills = Drills {
        nodes: risky_failures(cluster, false, cancel)?,
        zones: risky_failures(cluster, true, cancel)?,
    };
    let risks = risks(cluster, meter, &drills, cancel);
    check_cancelled(cancel)?;
    Ok(risks)
}

/// All the findings, the worst first.
pub fn findings(
    cluster: &Cluster,
    meter: &Meter,
    cancel: &CancelToken,
) -> Result<Vec<Finding>, Refusal> {
    let mut all = current_findings(cluster);
    all.extend(drilled_risks(cluster, meter, cancel)?);
    Ok(worst_first(all))
}
