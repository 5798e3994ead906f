//! Jobs of equal tasks: what a task needs, and what can be done to a job.

mod actions;
mod admission;
pub mod bills;
mod configure;
mod cost;
pub mod drf;
mod entry;
mod kind;
mod placeable;
mod resolve;
mod shapes;
mod state;
mod tasks;

use std::collections::BTreeMap;
use std::sync::Arc;

pub(super) use cost::Tariff;
pub use entry::{JobEntry, PodListOptions};
pub use kind::{JobKind, JobKindOptions};
pub(super) use placeable::{Class, Members};
pub use state::{JobState, JobStateOptions};
pub(super) use tasks::Stop;

use crate::engine::cluster::Template;
use crate::engine::ledger::Amounts;
use crate::engine::node::{Mode, Node};
use crate::engine::place::Ask;
use crate::engine::queue::Line;
use crate::engine::refusal::Kind;
use crate::engine::settings::{DEFAULT, Settings, Spec};
use crate::engine::spec::{keywords, spec};
use crate::engine::table::{ConsumerId, JobId, NodeId};
use crate::engine::units::{Bytes, CORE, Clock, Decimal, GIB, Milli, Name, Scale, Seconds, Time};
use crate::engine::work::{WorkOptions, WorkSpec};
use crate::engine::workloads::Stage;
use crate::engine::{Cluster, Refusal, limits};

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

#[derive(Clone, Debug)]
pub struct Job {
    pub name: Name,
    pub spec: JobSpec,
    pub state: Arc<JobState>,
    pub running: u64,
    /// The names of a workload's Pending pods, where they are known.
    pub pending_pods: Vec<Name>,
    pub consumer: Option<ConsumerId>,
    /// Where it stands while it waits.
    pub(super) line: Option<Arc<Line>>,
    /// Its held pods stay out of the queue.
    pub(super) is_parked: bool,
}

impl Job {
    /// One that is only being asked about.
    pub fn supposed(name: Name, spec: JobSpec, consumer: Option<ConsumerId>) -> Self {
        let state = JobState::initial().clone();
        Self {
            name,
            spec,
            state,
            running: 0,
            pending_pods: Vec::new(),
            consumer,
            line: None,
            is_parked: false,
        }
    }

    pub(super) fn state_mut(&mut self) -> &mut JobState {
        Arc::make_mut(&mut self.state)
    }

    /// Lowers the counts of held and Pending pods, if the job has fewer pods without a node than
    /// that.
    pub(super) fn limit_waiting(&mut self) {
        let waiting = self.spec.count.saturating_sub(self.running);
        if self.state.held.max(self.state.pending) > waiting {
            let state = self.state_mut();
            state.held = state.held.min(waiting);
            state.pending = state.pending.min(waiting);
        }
        self.pending_pods.truncate(self.state.pending as usize);
    }

    /// The tags that its nodes must have one of. Under Slurm these are its partitions, and a job
    /// that has started keeps to the one that it started in.
    pub fn on(&self) -> &[Name] {
        self.ask(None).on
    }

    /// One task of the job, as the placer sees it.
    pub fn ask(&self, id: Option<JobId>) -> Ask<'_> {
        Ask::task_in_state(id, &self.spec, &self.state)
    }

    /// Tasks that are not running, held or not.
    pub fn waiting(&self) -> u64 {
        self.spec.count - self.running
    }

    /// How many tasks its next start has.
    pub fn at_once(&self) -> u64 {
        if self.spec.together && !self.spec.gang {
            self.waiting().max(1)
        } else {
            self.spec.batch()
        }
    }
}

/// Grows in the order in which tasks start.
pub type TaskId = u64;

#[derive(Clone, Copy, Debug)]
pub struct Task {
    pub job: JobId,
    pub node: NodeId,
    pub started: Time,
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

    /// A job's running tasks by node, in file order and then oldest first.
    pub fn tasks_by_node(&self, job: JobId) -> BTreeMap<NodeId, Vec<TaskId>> {
        let mut nodes: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for task in self.tasks_of_job(job) {
            nodes.entry(self.tasks[&task].node).or_default().push(task);
        }
        nodes
    }
}
