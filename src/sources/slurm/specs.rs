//! Slurm's jobs and nodes as the model's.

use std::sync::Arc;

use crate::engine::caveats::Caveat;
use crate::engine::jobs::{JobEntry, JobSpec, JobState};
use crate::engine::limits;
use crate::engine::node::{NodeSpec, NodeState};
use crate::engine::slurm::{Request, SlurmSpec};
use crate::engine::units::{CORE, Clock};
use crate::engine::work::WorkSpec;
use crate::sources::slurm::charges::{Charge, Ledger};
use crate::sources::slurm::jobs::{Detail, Job, Phase};
use crate::sources::slurm::nodes::{Load, Node, named};
use crate::sources::slurm::snapshot::Snapshot;
use crate::sources::{Caveats, joined_note, label};

/// The starts of the reasons that the model has too. A job with another is kept back by something
/// that it has not.
const KNOWN_REASONS: &[&str] = &[
    "Priority",
    "Resources",
    "ReqNodeNotAvail",
    "Nodes required",
    "Reservation",
    "Licenses",
    "Dependency",
    "BeginTime",
    "Partition",
    "Job's account",
    "Job's QOS",
    "JobArrayTaskLimit",
    "Assoc",
    "QOS",
];

pub struct Specs<'a> {
    snapshot: &'a Snapshot,
    ledger: Ledger<'a>,
    pub(super) caveats: Caveats,
}

fn is_held(job: &Job) -> bool {
    job.reason.as_ref().is_some_and(|reason| reason.to_lowercase().contains("held"))
        || job.detail.as_ref().is_some_and(|it| it.priority == 0)
}

impl<'a> Specs<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        Self {
            snapshot,
            ledger: Ledger::new(&snapshot.nodes, &snapshot.positions),
            caveats: Caveats::default(),
        }
    }

    /// What a job has whether or not it runs.
    fn base(&self, job: &Job) -> JobSpec {
        let (request, array) = (job.detail.as_ref().map(|detail| &detail.request), job.array());
        let throttle = array.as_ref().and_then(|array| array.throttle);
        let sbatch = request.map(|request| Request { reservation: None, array, ..request.clone() });
        let ends = job.detail.as_ref().and_then(|detail| detail.ends).zip(self.snapshot.now());
        let mut spec = JobSpec {
            user: job.user.as_deref().map(label),
            priority: job.detail.as_ref().map_or(0, |detail| detail.priority),
            duration: ends.map(|(ends, now)| ends.saturating_sub(now).max(1)).or(job.time_left),
            reservation: request.and_then(|request| request.reservation.clone()),
            on: job
                .partitions
                .iter()
                .filter(|_| !self.snapshot.partitions.is_empty())
                .map(|partition| label(partition))
                .collect(),
            work: Arc::new(request.map(Request::rules).unwrap_or_default()),
            ..JobSpec::default()
        };
        spec.set_slurm(SlurmSpec { sbatch, array: job.array_name().map(label), throttle });
        spec
    }

    fn running(&mut self, job: &Job, charge: &Charge) -> JobEntry {
        let (mut spec, names) =
            (self.base(job), charge.iter().map(|&(at, _)| self.snapshot.nodes[at].name.clone()));
        let holdings: Vec<_> = charge.iter().map(|it| it.1.clone()).collect();
        spec.take_sizes(&holdings);
        let state = JobState {
            holds: spec.unusual_holdings(names.clone(), &holdings),
            ..JobState::default()
        };
        if job.detail.as_ref().is_none_or(|detail| detail.holdings.is_empty()) {
            Arc::make_mut(&mut spec.work).unmodelled =
                self.caveats.those(1, "job", self.ledger.doubts(job, charge));
        }
        JobEntry { state, nodes: names.map(|name| (name, 1)).collect(), ..spec.into() }
    }

    fn pending_caveats(&mut self, job: &Job) -> Vec<Caveat> {
        if let Some(Detail { request, .. }) = &job.detail {
            let is_explained = is_held(job)
                || job.reason.as_ref().is_none_or(|reason| {
                    KNOWN_REASONS.iter().any(|known| reason.starts_with(known))
                });
            return self.caveats.those(
                1,
                "job",
                [(
                    !is_explained || !request.unmodelled.is_empty() || request.features().is_none(),
                    Caveat::Other,
                )],
            );
        }
        Vec::new()
    }

    fn pending(&mut self, job: &Job) -> JobEntry {
        let (mut spec, detail, snapshot) = (self.base(job), job.detail.as_ref(), self.snapshot);
        let members = snapshot
            .nodes
            .iter()
            .filter(|node| job.partitions.iter().any(|name| node.partitions.contains(name)));
        let whole = detail
            .filter(|it| it.request.exclusive)
            .and_then(|_| members.map(|node| node.capacity.cpus).min());
        let cpus = job.cpus.div_ceil(job.node_count).max(whole.unwrap_or(1));
        spec.take_outline(
            job.node_count,
            cpus,
            job.memory.saturating_mul(if job.per_cpu { cpus } else { 1 }).min(limits::SIZE),
        );
        if job.array().is_some() && (job.node_count == 1 || detail.is_some()) {
            (spec.count, spec.gang) = (job.copies(), false);
        }
        let work = WorkSpec {
            resources: named(&job.gres),
            unmodelled: self.pending_caveats(job),
            ..(*spec.work).clone()
        };
        let mut state = JobState { queued: !is_held(job), ..JobState::default() };
        state.planned = detail.map(|it| it.planned.clone()).unwrap_or_default();
        let planned_for =
            detail.and_then(|it| it.planned_for).filter(|_| !state.planned.is_empty());
        state.planned_for = planned_for.map(|now| Clock { now, offset_minutes: 0 });
        let begins = detail
            .and_then(|it| it.begins)
            .filter(|&at| snapshot.now().is_some_and(|now| at > now));
        let spec = JobSpec {
            gpus: job.gpus.unwrap_or(0),
            hold: true,
            arrives: begins.map(|now| Clock { now, offset_minutes: 0 }),
            note: joined_note(
                job.reason.as_ref().map(|reason| format!("Slurm's reason: {reason}")).as_slice(),
            ),
            work: Arc::new(work),
            ..spec
        };
        JobEntry { state, ..spec.into() }
    }

    /// Those that are pending or could be charged, each with the job that it is of.
    pub fn jobs(&mut self) -> Vec<(&'a Job, JobEntry)> {
        let jobs = &self.snapshot.jobs;
        let charges = self.ledger.charge(jobs);
        let spec = |(at, job): (usize, &'a Job)| {
            self.caveats.add(
                job.is_cut().into(),
                "array",
                "its list of jobs is cut off, so there are more; set SLURM_BITSTR_LEN=0",
            );
            match (job.phase, charges.get(&at)) {
                (Phase::Over, _) => None,
                (Phase::Pending, _) => Some((job, self.pending(job))),
                (_, Some(charge)) => Some((job, self.running(job, charge))),
                (Phase::Running | Phase::Other, None) => {
                    self.caveats.add(1, "job", "suspended, ending, oversubscribed, or not matched by its nodes' figures; what it holds is reserved");
                    None
                }
            }
        };
        jobs.iter().enumerate().filter_map(spec).collect()
    }

    /// Must come after the jobs.
    pub fn node(&mut self, at: usize, is_charged: bool) -> NodeSpec {
        let (snapshot, left, caveats) =
            (self.snapshot, self.ledger.unexplained[at], &mut self.caveats);
        let node: &Node = &snapshot.nodes[at];
        let state = match node.state(
            snapshot.reservations.iter().flatten().any(|it| it.spec.nodes.contains(&node.name)),
        ) {
            NodeState::Down if is_charged => NodeState::Cordoned,
            state => state,
        };
        let mut notes: Vec<_> = node
            .reason
            .clone()
            .or((state != NodeState::Up).then(|| node.flags.clone()))
            .into_iter()
            .collect();
        let is_in_none = node.partitions.is_empty() && !snapshot.partitions.is_empty();
        notes.extend(
            is_in_none.then(|| caveats.note(1, "node", "in no partition, so it takes no work")),
        );
        let guesses = [
            (node.flags.contains("PLANNED") && !snapshot.has_exact_jobs, Caveat::Planned),
            (
                !node.tracks_gpus && node.capacity.gpus > 0 && node.allocated.cpus > 0,
                Caveat::GpusInUse,
            ),
            (left != Load::default(), Caveat::UnexplainedLoad),
        ];
        let default = snapshot.partitions.iter().find(|partition| partition.spec.default);
        NodeSpec {
            cores: node.capacity.cpus * CORE,
            memory: node.capacity.memory,
            gpus: node.capacity.gpus,
            storage: node.disk,
            state,
            reserved_memory: left.memory,
            reserved_threads: left.cpus * CORE,
            reserved_slots: left.cpus,
            reserved_gpus: left.gpus,
            tags: node.partitions.iter().map(|name| label(name)).collect(),
            restricted: default
                .map_or(is_in_none, |default| !node.partitions.contains(&default.name)),
            note: joined_note(&notes),
            protected: state != NodeState::Up,
            labels: node.features.clone(),
            resources: node.resources.clone(),
            cpus_per_core: node.cpus_per_core,
            weight: node.weight,
            unmodelled: caveats.those(1, "node", guesses),
            ..NodeSpec::default()
        }
    }
}
