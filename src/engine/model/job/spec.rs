//! The keys that a job is submitted with, and the size of one task that follows from them.

use crate::engine::model::cluster::{Cluster, Template};
use crate::engine::model::job::entry::PodListOptions;
use crate::engine::model::job::kind::{JobKind, JobKindOptions};
use crate::engine::model::job::state::JobStateOptions;
use crate::engine::model::job::{cost, drf};
use crate::engine::model::kubernetes::Stage;
use crate::engine::model::ledger::Amounts;
use crate::engine::model::limits;
use crate::engine::model::node::{Mode, Node};
use crate::engine::model::refusal::{Kind, Refusal};
use crate::engine::model::settings::{DEFAULT, Settings};
use crate::engine::model::spec::{Spec, keywords, spec};
use crate::engine::model::units::{Bytes, CORE, Clock, Decimal, GIB, Milli, Name, Scale, Seconds};
use crate::engine::model::work::{WorkOptions, WorkSpec};

keywords!(JobType { Authenticated = "authenticated", Anonymous = "anonymous", Asynchronous = "asynchronous", });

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
    /// The job that was asked for. [`JobKind`] has the keys of its kind, and [`JobState`] its state.
    /// A shape is a spec too, in which only the keys up to `slots` are set.
    JobSpec,
    JobOptions {
        cores: Milli = 0,
        memory: Bytes = 0,
        gpus: u64 = 0,
        storage: Bytes = 0,
        slots: Option<u64> = None,
        /// Falls as tasks end.
        count: u64 = 1,
        shape: Option<Name> = None,
        job_type: JobType = JobType::Authenticated,
        user: Option<Name> = None,
        consumer: Option<Name> = None,
        group: Name = DEFAULT.into(),
        priority: i64 = 0,
        drf: bool = false,
        hold: bool = false,
        gang: bool = false,
        together: bool = false,
        duration: Option<Seconds> = None,
        estimate: Option<Seconds> = None,
        /// While this is still to come, the job is held.
        arrives: Option<Clock> = None,
        reservation: Option<Name> = None,
        on: Vec<Name> = Vec::new(),
        note: Option<Name> = None,
        protected: bool = false,

        service: bool = false,
    } + work: WorkSpec, WorkOptions + kind: JobKind, JobKindOptions;
    nodes: Vec<(Name, u64)>, state: Box<JobStateOptions>, pods: Box<PodListOptions>
);

impl JobSpec {
    pub fn task_slots(&self) -> u64 {
        self.slots.unwrap_or(self.cores.div_ceil(CORE).max(1))
    }

    /// What one task asks for.
    pub fn request(&self) -> Amounts {
        Amounts {
            memory: self.memory,
            threads: self.cores,
            slots: self.task_slots(),
            gpus: self.gpus,
            storage: self.storage,
        }
    }

    /// What `drf` would give it there, whether or not it asks for that.
    pub fn grant(&self, node: &Node, settings: &Settings) -> Option<drf::Grant> {
        drf::grant(self.request(), node, settings.drf_rounding)
    }

    /// What one task takes from a node's ledger. One that is too large for a grant counts as its
    /// request.
    pub fn holds(&self, node: &Node, settings: &Settings) -> Amounts {
        let grant = if self.drf { self.grant(node, settings) } else { None };
        let granted = grant.map(|grant| grant.amounts);
        node.in_whole_cores(granted.unwrap_or_else(|| self.request()))
    }

    /// For an hour; `None` on a node with no price.
    pub fn cost(&self, node: &Node, settings: &Settings) -> Option<Decimal> {
        cost::cost(self, node, settings.drf_rounding)
    }

    pub fn scaled(&self, scale: Scale) -> Self {
        let (cores, memory) =
            (scale.of(self.cores, limits::COUNT * CORE), scale.of(self.memory, limits::SIZE));
        Self { cores, memory, ..self.clone() }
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

    /// Whether a command that cannot start its tasks leaves them waiting, if it does not say.
    pub fn may_wait(&self, queue: Option<bool>) -> bool {
        self.hold || queue.unwrap_or(self.job_type == JobType::Asynchronous)
    }

    /// How long a queue expects a task to run. `None` if it may run for ever.
    pub fn expected(&self) -> Option<Seconds> {
        self.estimate.or(self.duration)
    }

    /// How many tasks must start at once, each on its own node.
    pub fn batch(&self) -> u64 {
        if self.gang { self.count } else { 1 }
    }
}

pub fn built_in_shapes() -> [Template<JobSpec>; 4] {
    [("SCORE", 1, 2), ("SCORE_HM", 1, 4), ("MCORE", 8, 16), ("MCORE_HM", 8, 24)].map(
        |(name, cores, gib)| Template {
            name: name.into(),
            spec: JobSpec {
                cores: cores * CORE,
                memory: gib * GIB,
                shape: Some(name.into()),
                ..JobSpec::default()
            },
        },
    )
}

impl Cluster {
    /// Shapes are found in any letter case, like keywords, unless one has the very name.
    pub fn shape(&self, name: &Name) -> Result<&JobSpec, Refusal> {
        let shape = self
            .shapes
            .named(name)
            .or_else(|| self.shapes.values().find(|shape| shape.name.eq_ignore_ascii_case(name)));
        shape.map(|shape| &shape.spec).ok_or_else(|| Refusal::not_found(Kind::Shape, name))
    }

    /// The stated keys over those of the shape.
    pub fn job_spec(&self, options: &JobOptions) -> Result<JobSpec, Refusal> {
        let Some(Some(name)) = &options.shape else { return Ok(JobSpec::default().with(options)) };
        let shape = self.shape(name)?;
        Ok(JobSpec { shape: shape.shape.clone(), ..shape.with(options) })
    }
}
