//! One replica or task that wants a node, whichever it is.

use crate::engine::model::domain::{Domain, DomainSpec};
use crate::engine::model::index::bounds::NodeBounds;
use crate::engine::model::job::Job;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::job::state::JobState;
use crate::engine::model::ledger::Amounts;
use crate::engine::model::node::{Mode, Node};
use crate::engine::model::settings::Settings;
use crate::engine::model::table::{DomainId, JobId, Table};
use crate::engine::model::units::Name;
use crate::engine::model::work::{Resources, WorkSpec};

/// A domain or a job. In order, domains come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum WorkId {
    Domain(DomainId),
    Job(JobId),
}

#[derive(Clone, Copy, Debug)]
pub enum Sizing<'a> {
    Replica(&'a DomainSpec),
    Task(&'a JobSpec),
}

#[derive(Clone, Copy, Debug)]
pub struct Ask<'a> {
    /// `None` for work that is only being asked about.
    pub id: Option<WorkId>,
    pub size: Sizing<'a>,
    pub group: &'a Name,
    pub on: &'a [Name],
    pub priority: i64,
    pub work: &'a WorkSpec,
    /// The state of the job. A replica, and a job that is only being asked about, have the initial
    /// state.
    pub state: &'a JobState,
}

impl<'a> Ask<'a> {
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

    pub fn task(id: Option<JobId>, spec: &'a JobSpec) -> Self {
        Self::task_in_state(id, spec, JobState::initial())
    }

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

    /// Needs only these two tables, so that the rest of the cluster can be changed meanwhile.
    pub fn among(
        domains: &'a Table<DomainId, Domain>,
        jobs: &'a Table<JobId, Job>,
        id: WorkId,
    ) -> Self {
        match id {
            WorkId::Domain(id) => Self::replica(Some(id), &domains[id].spec),
            WorkId::Job(id) => jobs[id].ask(Some(id)),
        }
    }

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

    /// A daemon's pod, or one that is on its way out: it needs no other node if its own goes.
    pub fn ends_with_node(&self) -> bool {
        self.workload().is_some_and(|workload| workload.follows_nodes() || !workload.is_replica())
    }

    /// The mode of the nodes that are set aside for it. A replica has none.
    pub fn mode(&self) -> Option<Mode> {
        match self.size {
            Sizing::Replica(_) => None,
            Sizing::Task(spec) => Some(spec.job_type.mode()),
        }
    }

    /// How many start and stop together.
    pub fn batch(&self) -> u64 {
        match self.size {
            Sizing::Replica(_) => 1,
            Sizing::Task(spec) => spec.batch(),
        }
    }

    pub fn is_protected(&self) -> bool {
        match self.size {
            Sizing::Replica(spec) => spec.protected,
            Sizing::Task(spec) => spec.protected,
        }
    }

    /// It serves, so its loss is an outage, and a plan may move it.
    pub fn serves(&self) -> bool {
        match self.size {
            Sizing::Replica(_) => true,
            Sizing::Task(spec) => spec.service,
        }
    }

    /// No node within the reach would hold less of it. A grant is never less than its request.
    pub(in crate::engine) fn min_size_within(
        &self,
        reach: &NodeBounds,
        settings: &Settings,
    ) -> Amounts {
        match self.size {
            Sizing::Replica(spec) => {
                spec.holds_with(spec.footprint(reach.memory_ratio, reach.usable_ram), settings)
            }
            Sizing::Task(spec) if self.state.holds.is_empty() => spec.request(),
            Sizing::Task(_) => Amounts::default(),
        }
    }

    pub fn resources_on(&self, node: &Node) -> &'a Resources {
        self.state.holds.get(&node.name).map_or(&self.work.resources, |holding| &holding.resources)
    }

    /// What one takes from a node's ledger.
    pub fn holds(&self, node: &Node, settings: &Settings) -> Amounts {
        if let Some(holding) = self.state.holds.get(&node.name) {
            return node.in_whole_cores(holding.amounts());
        }
        match self.size {
            Sizing::Replica(spec) => spec.holds(node, settings),
            Sizing::Task(spec) => spec.holds(node, settings),
        }
    }
}
