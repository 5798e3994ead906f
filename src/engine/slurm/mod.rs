//! Slurm's part in a pass over the queue. Its plans keep whole nodes, from and to whole steps of
//! its resolution.

pub mod admission;
pub mod fair_share;
pub mod limits;
pub mod priority;
pub mod search;
pub mod sizing;
pub mod start;
pub mod usage;

use std::collections::BTreeMap;

use crate::engine::model::cluster::Cluster;
use crate::engine::model::job::Job;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::queue::Wait;
use crate::engine::model::quota::{Measure, QuotaExcess};
use crate::engine::model::slurm::policy::Partition;
use crate::engine::model::table::NodeId;
use crate::engine::model::units::{CORE, Name, Seconds, Time};
use crate::engine::slurm::limits::Tres;
use crate::engine::slurm::search::NodeSearch;
use crate::engine::slurm::sizing::SizedRequest;
use crate::engine::timeline::Timeline;
use crate::engine::timeline::start::{Decision, Start};

/// Which nodes a job gets, of those that Slurm could choose. An answer is sure only if all three
/// agree on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum NodeChoice {
    First,
    Last,
    /// A job that must wait keeps the plan that the snapshot had for it, which is not always the
    /// earliest.
    Recorded,
}

pub struct SlurmScheduler {
    scheduler: SchedulerSpec,
    books: Books,
    /// Without the plans.
    actual: Timeline,
    /// For each node, the jobs that are planned on it, and from when.
    plans: BTreeMap<NodeId, Vec<(Time, Name)>>,
    /// The first job that waits for the nodes of each partition.
    heads: BTreeMap<Option<Name>, Name>,
    pub choice: NodeChoice,
    /// It does not work out why a job waits for nodes.
    pub skips_wait_reasons: bool,
    /// Jobs count as this much longer when it is asked whether they start now.
    pub margin: Seconds,
}

/// The job that is depended on and has not got so far, if there is one.
fn awaited(cluster: &Cluster, dependency: &str) -> Option<Name> {
    let unmet = |condition: &str| {
        let (kind, ids) = condition.split_once(':').unwrap_or((condition, ""));
        let mut jobs =
            ids.split(':').filter_map(|id| id.split(['(', '+']).next()).filter_map(|id| {
                let array = id.trim_end_matches("_*");
                cluster.jobs.named(id).or_else(|| {
                    cluster
                        .jobs
                        .values()
                        .find(|job| job.spec.array().is_some_and(|name| &**name == array))
                })
            });
        match kind {
            "afterok" | "afterany" | "aftercorr" if !ids.contains("(failed)") => {
                jobs.next().map(|job| job.name.clone())
            }
            "after" => jobs.find(|job| job.running == 0).map(|job| job.name.clone()),
            _ => Some(condition.into()),
        }
    };
    dependency.split([',', '?']).find_map(unmet)
}

fn holdings(cluster: &Cluster, job: &Job, start: &Start) -> Vec<(NodeId, Holding)> {
    let plain =
        |&node: &NodeId| (node, job.ask(None).holding(&cluster.nodes[node], &cluster.settings));
    match start.holdings.is_empty() {
        true => start.nodes.iter().map(plain).collect(),
        false => start.nodes.iter().copied().zip(start.holdings.iter().cloned()).collect(),
    }
}

fn partition_of<'a>(cluster: &'a Cluster, spec: &JobSpec, start: &Start) -> Partition<'a> {
    cluster.partitions_for(
        &spec.group,
        start.partition.as_ref().map_or(&spec.on, std::slice::from_ref),
    )[0]
}

impl SlurmScheduler {
    pub fn new(cluster: &Cluster, group: &Name) -> Self {
        Self {
            scheduler: cluster.scheduler(group).cloned().unwrap_or_default(),
            books: Books::new(cluster),
            actual: Timeline::new(cluster, group),
            plans: BTreeMap::new(),
            heads: BTreeMap::new(),
            choice: NodeChoice::First,
            skips_wait_reasons: false,
            margin: 0,
        }
    }

    /// What keeps a job out of a partition's queue, whatever is free.
    fn objection(
        &self,
        cluster: &Cluster,
        spec: &JobSpec,
        partition: Partition<'_>,
        time: Option<Seconds>,
        size: (u64, u64),
    ) -> Option<Objection> {
        let request = spec.sbatch();
        let need = Tres::of(
            [(Measure::Jobs, 1), (Measure::Time, time.unwrap_or(0))]
                .into_iter()
                .chain(Tres::licences(spec)),
        );
        let is_deferred = request.is_some_and(|it| it.begin.is_some())
            || spec.arrives.is_some_and(|it| it.now > cluster.now());
        (is_deferred.then_some(Objection::Deferred))
            .or_else(|| awaited(cluster, request?.dependency.as_ref()?).map(Objection::Dependency))
            .or_else(|| {
                partition.0.filter(|_| !partition.1.state.starts_jobs()).map(|name| {
                    Objection::Closed { partition: name.clone(), state: partition.1.state }
                })
            })
            .or_else(|| cluster.partition_objection(spec, partition, time, size))
            .or_else(|| {
                spec.slurm()
                    .and_then(|slurm| slurm.throttle)
                    .filter(|_| self.books.throttle_room(spec) == Some(0))
                    .map(Objection::Throttle)
            })
            .or_else(|| {
                self.books.excess(cluster, spec, partition, &need, false).map(Objection::Limit)
            })
    }

    /// For a job with no request, which the placer places. `Ok` is how many more such may start,
    /// and under which cap.
    pub fn allowance(
        &self,
        cluster: &Cluster,
        job: &Job,
    ) -> Result<Option<(u64, QuotaExcess)>, Objection> {
        let (spec, partitions, mut first) =
            (&job.spec, cluster.partitions_for(&job.spec.group, &job.spec.on), None);
        let (cpus, nodes) = (spec.cores.div_ceil(CORE), spec.batch());
        for partition in partitions {
            // Whether its nodes are large enough is for the placer to say.
            if let Some(objection) = self.objection(
                cluster,
                spec,
                partition,
                spec.expected(),
                (0, nodes.max(partition.1.min_nodes)),
            ) {
                first = first.or(Some(objection));
                continue;
            }
            let threads = cluster
                .nodes
                .values()
                .find(|node| node.spec.admits(&spec.on))
                .map_or(1, |node| node.spec.cpus_per_core);
            let cpus =
                if self.scheduler.counts_cores { cpus.next_multiple_of(threads) } else { cpus };
            let holding = Holding {
                cpus,
                idle: 0,
                memory: spec.memory,
                gpus: spec.gpus,
                resources: spec.work.resources.clone(),
            };
            let need = Tres::each_of(spec, &holding, job.at_once());
            match self.books.tightest(cluster, spec, partition, &need, false) {
                Some((0, excess)) => first = first.or(Some(Objection::Limit(excess))),
                room => return Ok(room),
            }
        }
        first.map_or(Ok(None), Err)
    }

    /// Why a job that cannot start now waits.
    fn wait(&mut self, search: &NodeSearch<'_>, length: Seconds, later: Option<&Start>) -> Wait {
        let (cluster, spec, now) = (search.cluster, search.shape.spec, search.cluster.now());
        let reservation = |nodes: &[NodeId], until: Time| {
            let on = nodes.iter().flat_map(|&id| cluster.reservations_on(&cluster.nodes[id]));
            on.filter(|(name, it)| it.from.now < until && Some(*name) != spec.reservation.as_ref())
                .min_by_key(|(_, it)| it.from.now)
                .map(|(name, _)| name.clone())
        };
        let Some(room) = search.now(&mut self.actual, 1) else {
            let mut reserved = search.nodes.iter().map(|&(id, _)| reservation(&[id], now + 1));
            let own = spec.reservation.as_ref().filter(|name| {
                cluster.catalog.reservations.get(*name).is_none_or(|it| it.from.now > now)
            });
            return match (
                own,
                reserved.next().flatten().filter(|_| reserved.all(|name| name.is_some())),
            ) {
                (Some(own), _) => Wait::Outside(own.clone()),
                (_, Some(name)) => Wait::Reserved(name),
                _ if later.is_none()
                    && !search.depends_on_neighbours()
                    && search.later(&mut self.actual, length, 0).is_none() =>
                {
                    Objection::Unavailable.into()
                }
                _ => Wait::Busy,
            };
        };
        match search.now(&mut self.actual, length) {
            None => reservation(&room.nodes, now + length).map_or(Wait::Busy, Wait::Reserved),
            Some(room) => {
                let ahead = room
                    .nodes
                    .iter()
                    .filter_map(|id| self.plans.get(id))
                    .flatten()
                    .min()
                    .map(|plan| &plan.1);
                ahead.or(self.heads.values().next()).cloned().map_or(Wait::Busy, Wait::Behind)
            }
        }
    }

    /// The job that waits for any of these nodes' partitions.
    fn head_on(&self, cluster: &Cluster, nodes: &[NodeId]) -> Option<&Name> {
        let is_in = |name: &Option<Name>| {
            name.as_ref().is_none_or(|name| {
                nodes.iter().any(|&id| cluster.nodes[id].spec.tags.contains(name))
            })
        };
        self.heads.iter().find(|(name, _)| is_in(name)).map(|(_, job)| job)
    }

    fn judge_in(
        &mut self,
        cluster: &Cluster,
        agenda: &mut Timeline,
        job: &Job,
        shape: SizedRequest<'_>,
        is_shut: bool,
    ) -> Decision {
        let (spec, partition) = (shape.spec, shape.partition);
        let objection =
            self.objection(cluster, spec, partition, shape.time(), (shape.cpus(), shape.nodes.0));
        if let Some(objection) = objection.or_else(|| {
            self.books
                .excess(cluster, spec, partition, &Tres::asked(&shape), false)
                .map(Objection::Limit)
        }) {
            return Decision::Waits(objection.into(), None);
        }
        if let Some(head) = self.heads.get(&partition.0.cloned()).filter(|_| is_shut) {
            return Decision::Waits(Wait::Behind(head.clone()), None);
        }
        // A job may outlast its own reservation, which then ends it.
        let own = spec.reservation.as_ref().and_then(|name| cluster.catalog.reservations.get(name));
        let left = own.map_or(u64::MAX, |it| {
            it.end().saturating_sub(it.from.now.max(cluster.now()) + 1 + self.margin).max(1)
        });
        let (length, search) = (
            shape.length().min(left),
            NodeSearch::new(cluster, job, shape, self.choice == NodeChoice::Last),
        );
        let now = search.now(agenda, length + 1 + self.margin);
        let recorded = (self.choice == NodeChoice::Recorded).then(|| search.recorded()).flatten();
        let slack = self.scheduler.resolution.saturating_sub(1);
        let later = now
            .is_none()
            .then(|| recorded.or_else(|| search.later(agenda, length, slack)))
            .flatten();
        if let Some(start) = now.as_ref().or(later.as_ref()) {
            let need = Tres::given(&search.shape, holdings(cluster, job, start));
            if let Some(excess) = self.books.excess(cluster, spec, partition, &need, false) {
                return Decision::Waits(Objection::Limit(excess).into(), None);
            }
        }
        match now {
            Some(start)
                if let Some(head) = self.head_on(cluster, &start.nodes).filter(|_| is_shut) =>
            {
                Decision::Waits(Wait::Behind(head.clone()), None)
            }
            Some(start) => Decision::Starts(start),
            None if self.skips_wait_reasons => Decision::Waits(Wait::Busy, later),
            None => Decision::Waits(self.wait(&search, length, later.as_ref()), later),
        }
    }

    /// The best of its partitions. Once the pass `is_shut`, no job goes by one that waits for the
    /// same nodes.
    pub fn judge(
        &mut self,
        cluster: &Cluster,
        agenda: &mut Timeline,
        job: &Job,
        request: &Request,
        is_shut: bool,
    ) -> Decision {
        let (scheduler, spec) = (self.scheduler.clone(), &job.spec);
        let each = |partition| {
            self.judge_in(
                cluster,
                agenda,
                job,
                SizedRequest::new(&scheduler, spec, request, partition),
                is_shut,
            )
        };
        let fates = cluster.partitions_for(&spec.group, &spec.on).into_iter().map(each);
        fates
            .min_by_key(|fate| fate.start().map_or(Time::MAX, |start| start.at))
            .unwrap_or(Decision::Waits(Wait::Busy, None))
    }

    /// Counts a job in that starts now, and takes its room.
    pub fn start(&mut self, cluster: &Cluster, agenda: &mut Timeline, job: &Job, start: &Start) {
        let spec = &job.spec;
        let (partition, holdings) =
            (partition_of(cluster, spec, start), holdings(cluster, job, start));
        for agenda in [&mut self.actual, agenda] {
            match spec.sbatch() {
                Some(request) => {
                    let end = start.at
                        + SizedRequest::new(&self.scheduler, spec, request, partition).length();
                    holdings.iter().for_each(|(node, holding)| {
                        agenda.hold(cluster, *node, &spec.reservation, start.at..end, holding)
                    });
                }
                None => agenda.book(cluster, job, start.at, &start.nodes),
            }
        }
        self.books.start(cluster, spec, partition, &Tres::held(spec, holdings));
    }

    /// Notes that a job waits for nodes, and if it `keeps` them, keeps them for it.
    pub fn plan(
        &mut self,
        cluster: &Cluster,
        agenda: &mut Timeline,
        job: &Job,
        start: &Start,
        keeps: bool,
    ) {
        let (spec, step) = (&job.spec, self.scheduler.resolution.max(1));
        let partition = partition_of(cluster, spec, start);
        self.heads.entry(partition.0.cloned()).or_insert(job.name.clone());
        if !keeps || start.at > cluster.now() + self.scheduler.window {
            return;
        }
        let Some(request) = spec.sbatch() else {
            return agenda.book(cluster, job, start.at, &start.nodes);
        };
        let end = start.at + SizedRequest::new(&self.scheduler, spec, request, partition).length();
        for &node in &start.nodes {
            agenda.keep(
                cluster,
                node,
                (start.at / step * step).max(cluster.now())..end / step * step,
            );
            self.plans.entry(node).or_default().push((start.at, job.name.clone()));
        }
    }
}

// Earlier paths, which go once the other folders import from the floors.
#[allow(unused_imports)]
pub(crate) use crate::engine::model::quota::Each;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::quota::ROOT;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::slurm::NodeAllocation as Holding;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::slurm::SlurmOptions;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::slurm::SlurmSpec;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::slurm::policy::Enforcement;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::slurm::policy::FairShare;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::slurm::policy::PartitionOptions;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::slurm::policy::PartitionSpec;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::slurm::policy::PartitionState;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::slurm::policy::QosOptions;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::slurm::policy::QosSpec;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::slurm::policy::SchedulerOptions;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::slurm::policy::SchedulerSpec;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::slurm::reason::SlurmReason as Objection;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::slurm::request::Array;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::slurm::request::FOR_EVER;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::slurm::request::GPU;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::slurm::request::Memory;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::slurm::request::OptionConflict as Clash;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::slurm::request::Request;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::slurm::request::SHARD;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::slurm::request::feature;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::slurm::request::is_gpu;
#[allow(unused_imports)]
pub(crate) use crate::engine::slurm::NodeChoice as Choice;
#[allow(unused_imports)]
pub(crate) use crate::engine::slurm::SlurmScheduler as Slurm;
#[allow(unused_imports)]
pub(crate) use crate::engine::slurm::fair_share::FairShareFactors as Standing;
#[allow(unused_imports)]
pub(crate) use crate::engine::slurm::priority::Priorities as Ranks;
#[allow(unused_imports)]
pub(crate) use crate::engine::slurm::usage::LimitUsage as Books;
pub mod backfill {
    #[allow(unused_imports)]
    pub(crate) use crate::engine::slurm::NodeChoice as Choice;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::slurm::SlurmScheduler as Slurm;
}
pub mod books {
    #[allow(unused_imports)]
    pub(crate) use crate::engine::slurm::usage::LimitUsage as Books;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::slurm::usage::QuotaUsage as Account;
}
pub mod objection {
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::slurm::reason::SlurmReason as Objection;
}
pub mod policy {
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::slurm::policy::Enforcement;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::slurm::policy::FairShare;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::slurm::policy::Partition;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::slurm::policy::PartitionOptions;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::slurm::policy::PartitionSpec;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::slurm::policy::PartitionState;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::slurm::policy::QosOptions;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::slurm::policy::QosSpec;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::slurm::policy::SchedulerOptions;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::slurm::policy::SchedulerSpec;
}
pub mod request {
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::slurm::request::Array;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::slurm::request::FOR_EVER;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::slurm::request::GPU;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::slurm::request::Memory;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::slurm::request::OptionConflict as Clash;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::slurm::request::Request;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::slurm::request::SHARD;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::slurm::request::feature;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::slurm::request::is_gpu;
}
pub mod shape {
    #[allow(unused_imports)]
    pub(crate) use crate::engine::slurm::sizing::SizedRequest as Shape;
}
