//! The keys that a job is submitted with, and the size of one task that follows from them.

use crate::engine::model::cluster::Template;
use crate::engine::model::job::entry::PodListOptions;
use crate::engine::model::job::kind::{JobKind, JobKindOptions};
use crate::engine::model::job::state::JobStateOptions;
use crate::engine::model::job::{cost, drf};
use crate::engine::model::kubernetes::Stage;
use crate::engine::model::ledger::Amounts;
use crate::engine::model::limits;
use crate::engine::model::node::{Mode, Node};
use crate::engine::model::refusal::Kind;
use crate::engine::model::settings::{DEFAULT, Settings};
use crate::engine::model::spec::{Spec, keywords, spec};
use crate::engine::model::units::{
    Bytes, CORE, Clock, Decimal, GIB, Milli, Scale, Scaled, Seconds,
};
use crate::engine::model::work::{WorkOptions, WorkSpec};
use crate::engine::{Cluster, Name, Refusal};

keywords!(
    /// The class of a job, which decides its user's limit and the nodes that are set aside for it.
    JobType {
        Authenticated = "authenticated",
        Anonymous = "anonymous",
        /// The job waits in the queue by default if it cannot start.
        Asynchronous = "asynchronous",
    }
);

impl JobType {
    /// The mode of the nodes that are set aside for this type.
    pub fn mode(self) -> Mode {
        match self {
            Self::Authenticated => Mode::Authenticated,
            Self::Anonymous => Mode::Anonymous,
            Self::Asynchronous => Mode::Asynchronous,
        }
    }
}

spec!(
    /// The job that was asked for. [`JobKind`] has the keys that only one system has.
    ///
    /// The keys up to `slots` are the size of each task. A shape is a spec in which only they are
    /// set.
    JobSpec,
    JobOptions {
        cores: Milli = 0,
        memory: Bytes = 0,
        gpus: u64 = 0,
        storage: Bytes = 0,
        /// By default, a task takes one slot for each core or part of one, and at least one.
        slots: Option<u64> = None,
        /// How many tasks the job has, running or not. The count falls as tasks end.
        count: u64 = 1,
        /// The shape that unstated sizes came from.
        shape: Option<Name> = None,
        job_type: JobType = JobType::Authenticated,
        /// The user whose limit the job counts against.
        user: Option<Name> = None,
        /// The path of the leaf of the share tree that the job draws on.
        consumer: Option<Name> = None,
        group: Name = DEFAULT.into(),
        /// Higher starts first, and is preempted last.
        priority: i64 = 0,
        /// Whether each task is granted the same fraction of everything on its node.
        drf: bool = false,
        /// Whether the job waits for `release`.
        hold: bool = false,
        /// Whether all the tasks start together, each on its own node.
        gang: bool = false,
        /// Whether all the tasks start together, on any nodes.
        together: bool = false,
        /// Each task ends by itself after this long.
        duration: Option<Seconds> = None,
        /// How long the queue expects each task to run.
        estimate: Option<Seconds> = None,
        /// When the job joins the queue. It is held until then.
        arrives: Option<Clock> = None,
        /// The reservation that the job must run within.
        reservation: Option<Name> = None,
        /// The tags of which a task's node must have one.
        on: Vec<Name> = Vec::new(),
        note: Option<Name> = None,
        /// Whether fixes and plans must leave the job alone.
        protected: bool = false,
        /// Whether the loss of the job is an outage. Plans may move the tasks of a service.
        service: bool = false,
    } + work: WorkSpec, WorkOptions + kind: JobKind, JobKindOptions;
    nodes: Vec<(Name, u64)>, state: Box<JobStateOptions>, pods: Box<PodListOptions>
);

impl JobSpec {
    /// How many slots one task takes.
    pub fn task_slots(&self) -> u64 {
        self.slots.unwrap_or(self.cores.div_ceil(CORE).max(1))
    }

    /// The amounts that one task asks for.
    pub fn request(&self) -> Amounts {
        Amounts {
            memory: self.memory,
            threads: self.cores,
            slots: self.task_slots(),
            gpus: self.gpus,
            storage: self.storage,
        }
    }

    /// The DRF grant that one task would get on `node`, whether or not the job asks for DRF.
    pub fn grant(&self, node: &Node, settings: &Settings) -> Option<drf::Grant> {
        drf::grant(self.request(), node, settings.drf_rounding)
    }

    /// The amounts that one task takes from the ledger of `node`. A DRF task that is too large for
    /// a grant counts as its request.
    pub fn holds(&self, node: &Node, settings: &Settings) -> Amounts {
        let grant = if self.drf { self.grant(node, settings) } else { None };
        let granted = grant.map(|grant| grant.amounts);
        node.in_whole_cores(granted.unwrap_or_else(|| self.request()))
    }

    /// The hourly cost of one task on `node`. It is `None` if the node has no price.
    pub fn cost(&self, node: &Node, settings: &Settings) -> Option<Decimal> {
        cost::cost(self, node, settings.drf_rounding)
    }

    /// Returns a copy with the cores and memory scaled.
    pub fn scaled(&self, scale: Scale) -> Self {
        Self {
            cores: scale.for_resource(Scaled::Cpu).of(self.cores, limits::COUNT * CORE),
            memory: scale.for_resource(Scaled::Memory).of(self.memory, limits::SIZE),
            ..self.clone()
        }
    }

    /// The keys that a clone starts with.
    pub fn for_clone(&self) -> Self {
        let mut spec = Self { hold: false, protected: false, arrives: None, ..self.clone() };
        spec.edit_workload(|workload| {
            workload.part_of = None;
            workload.stage = Stage::Current;
            // Numbered claims belong to the original's pods, so the clone needs other numbers.
            workload.first_ordinal += limits::TASKS;
        });
        spec
    }

    /// Whether tasks that cannot start are left waiting, so that the command is not refused.
    /// `queue` is the command's own choice, if it makes one.
    pub fn may_wait(&self, queue: Option<bool>) -> bool {
        self.hold || queue.unwrap_or(self.job_type == JobType::Asynchronous)
    }

    /// How long the queue expects a task to run. It is `None` if the task may run for ever.
    pub fn expected_run_time(&self) -> Option<Seconds> {
        self.estimate.or(self.duration)
    }

    /// How many tasks must start at once, each on its own node.
    pub fn batch(&self) -> u64 {
        if self.gang { self.count } else { 1 }
    }
}

/// The shapes that every cluster has: single core and multi-core, each also with high memory.
pub fn built_in_shapes() -> [Template<JobSpec>; 4] {
    let shape = |name: &str, cores: Milli, memory: Bytes| Template {
        name: name.into(),
        spec: JobSpec { cores, memory, shape: Some(name.into()), ..JobSpec::default() },
    };
    [
        shape("SCORE", CORE, 2 * GIB),
        shape("SCORE_HM", CORE, 4 * GIB),
        shape("MCORE", 8 * CORE, 16 * GIB),
        shape("MCORE_HM", 8 * CORE, 24 * GIB),
    ]
}

impl Cluster {
    /// Looks up a shape. If none has exactly this name, letter case is ignored.
    pub fn shape(&self, name: &Name) -> Result<&JobSpec, Refusal> {
        let shape = self
            .shapes
            .named(name)
            .or_else(|| self.shapes.values().find(|shape| shape.name.eq_ignore_ascii_case(name)));
        shape.map(|shape| &shape.spec).ok_or_else(|| Refusal::not_found(Kind::Shape, name))
    }

    /// Builds a job's spec from the stated keys. Its shape, if it names one, supplies the other
    /// sizes.
    pub fn job_spec(&self, options: &JobOptions) -> Result<JobSpec, Refusal> {
        let mut spec = match &options.shape {
            Some(Some(name)) => {
                let shape = self.shape(name)?;
                JobSpec { shape: shape.shape.clone(), ..shape.with(options) }
            }
            Some(None) | None => JobSpec::default().with(options),
        };
        spec.arrives = spec.arrives.map(|arrives| self.settings.resolve(arrives));
        Ok(spec)
    }
}
