//! [`Ask`]: one view of a replica or a task, so that a placement rule is written once for both.

use crate::engine::Name;
use crate::engine::model::domain::{Domain, DomainSpec};
use crate::engine::model::index::bounds::NodeBounds;
use crate::engine::model::job::Job;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::job::state::JobState;
use crate::engine::model::ledger::Amounts;
use crate::engine::model::node::{Mode, Node};
use crate::engine::model::settings::Settings;
use crate::engine::model::table::{DomainId, JobId, Table};
use crate::engine::model::work::{Resources, WorkSpec};

/// Identifies a domain or a job. Domains sort before jobs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum WorkId {
    Domain(DomainId),
    Job(JobId),
}

/// The spec from which the size of a replica or task is worked out.
#[derive(Clone, Copy, Debug)]
pub enum Sizing<'a> {
    Replica(&'a DomainSpec),
    Task(&'a JobSpec),
}

/// The size of one replica or task, and the rules that its node must meet.
#[derive(Clone, Copy, Debug)]
pub struct Ask<'a> {
    /// The domain or job. It is `None` for hypothetical work, which is not in the cluster.
    pub id: Option<WorkId>,
    pub size: Sizing<'a>,
    pub group: &'a Name,
    /// The tags of which the node must have one. If there are none, any unrestricted node will do.
    pub on: &'a [Name],
    pub priority: i64,
    /// The labels and placement rules.
    pub work: &'a WorkSpec,
    /// The state of the job. Replicas and hypothetical jobs have the initial state.
    pub state: &'a JobState,
}

impl<'a> Ask<'a> {
    /// One replica of a domain.
    pub fn replica(id: Option<DomainId>, spec: &'a DomainSpec) -> Self {
        Self {
            id: id.map(WorkId::Domain),
            size: Sizing::Replica(spec),
            group: &spec.group,
            on: &spec.on,
            priority: spec.priority,
            work: &spec.work,
            state: JobState::initial(),
        }
    }

    /// One task of a job that is in its initial state.
    pub fn task(id: Option<JobId>, spec: &'a JobSpec) -> Self {
        Self::task_in_state(id, spec, JobState::initial())
    }

    /// One task of a job in the given state. A started Slurm job keeps to its partition.
    pub fn task_in_state(id: Option<JobId>, spec: &'a JobSpec, state: &'a JobState) -> Self {
        Self {
            id: id.map(WorkId::Job),
            size: Sizing::Task(spec),
            group: &spec.group,
            on: state.partition.as_ref().map_or(&spec.on, std::slice::from_ref),
            priority: spec.priority,
            work: &spec.work,
            state,
        }
    }

    /// Looks up the work in these two tables. They are borrowed apart from the cluster, so that the
    /// caller can change the rest of the cluster meanwhile.
    pub fn from_tables(
        domains: &'a Table<DomainId, Domain>,
        jobs: &'a Table<JobId, Job>,
        id: WorkId,
    ) -> Self {
        match id {
            WorkId::Domain(id) => Self::replica(Some(id), &domains[id].spec),
            WorkId::Job(id) => jobs[id].ask(Some(id)),
        }
    }

    /// The job, if this is a task of a job in the cluster.
    pub fn job(&self) -> Option<JobId> {
        if let Some(WorkId::Job(id)) = self.id { Some(id) } else { None }
    }

    /// The spec of the workload, if this is a pod.
    pub fn workload(&self) -> Option<&'a JobSpec> {
        match self.size {
            Sizing::Task(spec) if spec.is_workload() => Some(spec),
            Sizing::Task(_) | Sizing::Replica(_) => None,
        }
    }

    /// Whether this is a pod that needs no other node when its own node is lost. That is so for a
    /// daemon's pod, and for a pod that is terminating or only nominated.
    pub fn ends_with_node(&self) -> bool {
        self.workload().is_some_and(|workload| workload.follows_nodes() || !workload.is_replica())
    }

    /// The mode of the nodes that are set aside for this type of task. A replica has none.
    pub fn mode(&self) -> Option<Mode> {
        match self.size {
            Sizing::Replica(_) => None,
            Sizing::Task(spec) => Some(spec.job_type.mode()),
        }
    }

    /// How many replicas or tasks start and stop together: a whole gang, or else one.
    pub fn batch(&self) -> u64 {
        match self.size {
            Sizing::Replica(_) => 1,
            Sizing::Task(spec) => spec.batch(),
        }
    }

    /// Whether fixes and plans must leave the work alone.
    pub fn is_protected(&self) -> bool {
        match self.size {
            Sizing::Replica(spec) => spec.protected,
            Sizing::Task(spec) => spec.protected,
        }
    }

    /// Whether the work is a domain or a service. Its loss is then an outage, and plans may move
    /// it.
    pub fn is_service(&self) -> bool {
        match self.size {
            Sizing::Replica(_) => true,
            Sizing::Task(spec) => spec.service,
        }
    }

    /// The least that this would take from any of the nodes that `bounds` describes. The request of
    /// a task is a safe minimum, because a DRF grant is never smaller.
    pub(in crate::engine) fn min_size_within(
        &self,
        bounds: &NodeBounds,
        settings: &Settings,
    ) -> Amounts {
        match self.size {
            Sizing::Replica(spec) => {
                spec.holds_with(spec.footprint(bounds.memory_ratio, bounds.usable_ram), settings)
            }
            Sizing::Task(spec) if self.state.holds.is_empty() => spec.request(),
            Sizing::Task(_) => Amounts::default(),
        }
    }

    /// The named resources that this takes on `node`. Slurm may allocate others on each node.
    pub fn resources_on(&self, node: &Node) -> &'a Resources {
        self.state
            .holds
            .get(&node.name)
            .map_or(&self.work.resources, |allocation| &allocation.resources)
    }

    /// The amounts that one replica or task takes from the ledger of `node`.
    pub fn holds(&self, node: &Node, settings: &Settings) -> Amounts {
        if let Some(allocation) = self.state.holds.get(&node.name) {
            return node.in_whole_cores(allocation.amounts());
        }
        match self.size {
            Sizing::Replica(spec) => spec.holds(node, settings),
            Sizing::Task(spec) => spec.holds(node, settings),
        }
    }
}
