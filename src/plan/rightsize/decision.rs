//! The decision about one request: a new size, no change, or a reason to leave it alone.

use std::ops::RangeInclusive;
use std::sync::Arc;

use crate::engine::model::ask::WorkId;
use crate::engine::model::units::{DAY, MIB, Milli, Seconds, Time};
use crate::engine::{Cluster, Name, Refusal};
use crate::plan::rightsize::containers::PodObstacle;
use crate::plan::rightsize::rule::{Coverage, Need, Steps, outgrows};
use crate::usage::{History, Metric, Usage};

/// A history no longer describes its work if it ends this long before those of other work.
const MAX_SILENCE: Seconds = 7 * DAY;

/// Why a request is left as it is, though it may not be the right size.
#[derive(Clone, Debug)]
pub enum Reason {
    Protected,
    /// A resize would restart work on this node, whose work must stay where it is.
    OnProtectedNode(Name),
    /// An autoscaler compares the use with this request, so a new request would change the count.
    Autoscaled,
    /// Work that is off uses nothing, which says nothing about the size that it needs.
    NotRunning,
    /// Slurm has allocated the job, and its size cannot change.
    SlurmJob,
    Pod(PodObstacle),
    NoHistory,
    TooLittleHistory,
    /// The samples stop well before those of other work.
    HistoryEnded,
    /// Running work uses more than a MiB, so the figures are wrong or have the wrong unit.
    NoMemoryUsed,
    /// No replica can use more CPU than a node has, so the figures are sums or have the wrong unit.
    MoreThanANode,
    /// Memory is still climbing, and would soon pass a lower size.
    StillGrowing,
    /// The new size is refused, and no moves make room for it.
    Refused {
        size: u64,
        refusal: Arc<Refusal>,
    },
    /// The new size would be accepted, but would take running work off its nodes.
    WouldDisplace {
        size: u64,
    },
}

#[derive(Clone, Debug)]
pub enum Verdict {
    Resize(u64),
    /// The request is near enough to the right size.
    Right,
    LeftAlone(Reason),
}

/// The decision about the CPU or the memory of one replica, or of one container in it.
#[derive(Clone, Debug)]
pub struct Decision {
    pub work: WorkId,
    pub container: Option<Name>,
    pub metric: Metric,
    /// Today's request.
    pub request: u64,
    /// `None` unless the history was long enough.
    pub need: Option<Need>,
    pub verdict: Verdict,
}

impl Decision {
    pub fn new_size(&self) -> Option<u64> {
        if let Verdict::Resize(size) = self.verdict { Some(size) } else { None }
    }

    pub fn is_raise(&self) -> bool {
        self.new_size().is_some_and(|size| size > self.request)
    }
}

/// A request that is to be decided on.
pub struct Sizable<'a> {
    pub work: WorkId,
    pub container: Option<Name>,
    pub metric: Metric,
    pub request: u64,
    pub history: Option<History<'a>>,
    pub steps: Steps,
    /// The sizes that the cluster allows. It must not be empty.
    pub bounds: RangeInclusive<u64>,
    /// A reason to leave the request alone that does not hold for all work, such as an autoscaler.
    pub obstacle: Option<Reason>,
}

/// Decides on requests, from the measured use of one cluster.
pub struct Sizer<'a> {
    pub cluster: &'a Cluster,
    pub usage: &'a Usage,
    /// `None` if no work was measured.
    pub newest: Option<Time>,
    /// The cores of the largest node.
    most_cores: Milli,
}

/// The latest time at which the history of any work ends. Short histories count only if there are
/// no others, or the present reading of new work would make all other histories seem ended.
fn latest_end(cluster: &Cluster, usage: &Usage) -> Option<Time> {
    let (mut of_long, mut of_short) = (None, None);
    for history in cluster.work_ids().filter_map(|work| usage.of_work(cluster, work)) {
        for metric in Metric::ALL {
            // The summary spares reading the samples of a history that cannot end later.
            if history.summary(metric).map(|summary| summary.last) > of_long
                && let Some(coverage) = Coverage::of(history, metric)
            {
                let end = if coverage.is_long_enough() { &mut of_long } else { &mut of_short };
                *end = Some(coverage.last).max(*end);
            }
        }
    }
    of_long.or(of_short)
}

impl<'a> Sizer<'a> {
    pub fn new(cluster: &'a Cluster, usage: &'a Usage) -> Self {
        let most_cores =
            cluster.nodes.values().map(|node| node.capacity.threads).max().unwrap_or(0);
        Self { cluster, usage, newest: latest_end(cluster, usage), most_cores }
    }

    /// A reason to leave the whole of the work alone, whatever it has used.
    pub fn obstacle(&self, work: WorkId) -> Option<Reason> {
        let cluster = self.cluster;
        let hosts = match work {
            WorkId::Domain(_) => cluster.hosts(work),
            WorkId::Job(id) => {
                cluster.job_with_parts(id).flat_map(|id| cluster.hosts(WorkId::Job(id))).collect()
            }
        };
        let mut nodes = hosts.iter().map(|&host| &cluster.nodes[host]);
        if cluster.ask(work).is_protected() {
            Some(Reason::Protected)
        } else if let Some(node) = nodes.find(|node| node.spec.keeps_its_work()) {
            Some(Reason::OnProtectedNode(node.name.clone()))
        } else if hosts.is_empty() {
            Some(Reason::NotRunning)
        } else {
            None
        }
    }

    /// The use that a request must cover, if the history can be relied on for that.
    pub fn need(&self, history: Option<History<'_>>, metric: Metric) -> Result<Need, Reason> {
        let history = history.ok_or(Reason::NoHistory)?;
        let coverage = Coverage::of(history, metric).ok_or(Reason::NoHistory)?;
        if !coverage.is_long_enough() {
            Err(Reason::TooLittleHistory)
        } else if Some(coverage.last + MAX_SILENCE) < self.newest {
            Err(Reason::HistoryEnded)
        } else if history.summary(Metric::Memory).is_some_and(|memory| memory.peak < MIB) {
            Err(Reason::NoMemoryUsed)
        } else if history.summary(Metric::Cpu).is_some_and(|cpu| cpu.typical() > self.most_cores) {
            Err(Reason::MoreThanANode)
        } else {
            Need::of(history, metric).ok_or(Reason::NoHistory)
        }
    }

    pub fn decide(&self, sizable: Sizable<'_>) -> Decision {
        let Sizable { work, container, metric, request, history, steps, bounds, obstacle } =
            sizable;
        let need = self.need(history, metric);
        let verdict = match (self.obstacle(work).or(obstacle), &need) {
            (Some(reason), _) => Verdict::LeftAlone(reason),
            (None, Err(reason)) => Verdict::LeftAlone(reason.clone()),
            (None, Ok(need)) => {
                let size = need.size(steps).max(*bounds.start()).min(*bounds.end());
                let lowers_memory = metric == Metric::Memory && size < request;
                if !need.calls_for_change(request, size) {
                    Verdict::Right
                } else if lowers_memory && history.is_some_and(|it| outgrows(it, size)) {
                    Verdict::LeftAlone(Reason::StillGrowing)
                } else {
                    Verdict::Resize(size)
                }
            }
        };
        Decision { work, container, metric, request, need: need.ok(), verdict }
    }
}
