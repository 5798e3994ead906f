//! One replica or task that wants a node, whichever it is.

use crate::engine::domains::DomainSpec;
use crate::engine::jobs::JobSpec;
use crate::engine::ledger::Amounts;
use crate::engine::node::Node;
use crate::engine::settings::Settings;
use crate::engine::table::{DomainId, JobId};
use crate::engine::units::Name;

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
}

impl<'a> Ask<'a> {
    pub fn replica(id: Option<DomainId>, spec: &'a DomainSpec) -> Self {
        Self { id: id.map(WorkId::Domain), size: Sizing::Replica(spec), group: &spec.group, on: &spec.on }
    }

    pub fn task(id: Option<JobId>, spec: &'a JobSpec) -> Self {
        Self { id: id.map(WorkId::Job), size: Sizing::Task(spec), group: &spec.group, on: &spec.on }
    }

    /// What one takes from a node's ledger.
    pub fn holds(&self, node: &Node, settings: &Settings) -> Amounts {
        match self.size {
            Sizing::Replica(spec) => spec.holds(node, settings),
            Sizing::Task(spec) => spec.holds(node, settings),
        }
    }
}
