//! The commands that domains and jobs have alike are about domains wherever their name matches one.

use std::borrow::Cow;

use crate::engine::model::ask::WorkId;
use crate::engine::model::cluster::Cluster;
use crate::engine::model::command::{Command, DomainVerb, JobEdit};
use crate::engine::model::domain::DomainOptions;
use crate::engine::model::job::spec::JobOptions;
use crate::engine::model::limits;
use crate::engine::model::table::NodeId;
use crate::engine::model::units::Name;

/// The same keys for a job, unless some are only a domain's.
fn for_job(options: &DomainOptions) -> Option<JobOptions> {
    let mut rest = options.clone();
    let options = JobOptions {
        memory: rest.memory.take().map(Option::unwrap_or_default),
        gpus: rest.gpus.take(),
        storage: rest.storage.take(),
        priority: rest.priority.take(),
        group: rest.group.take(),
        on: rest.on.take(),
        note: rest.note.take(),
        protected: rest.protected.take(),
        work: rest.work.take(),
        ..Default::default()
    };
    (rest == DomainOptions::default()).then_some(options)
}

impl Command {
    /// What this would be if it were about jobs, and the name that it gives them.
    fn as_job_edit(&self) -> Option<(&Name, JobEdit)> {
        Some(match self {
            Self::Clone { name, new } => (name, JobEdit::Clone { new: new.clone() }),
            Self::Rescale { name, replicas } => (name, JobEdit::Rescale(*replicas)),
            Self::Resize { name, options, scale } => {
                (name, JobEdit::Resize { options: for_job(options)?, scale: *scale })
            }
            Self::Configure { name, options } => (name, JobEdit::Configure(for_job(options)?)),
            Self::Move { name, from, to } => {
                (name, JobEdit::Move { from: from.clone(), to: to.clone() })
            }
            Self::Domain { verb, name } => {
                (name, (*verb == DomainVerb::Delete).then_some(JobEdit::Delete)?)
            }
            Self::Create { .. }
            | Self::Evict { .. }
            | Self::Promote { .. }
            | Self::AddNode { .. }
            | Self::SetNode { .. }
            | Self::Node { .. }
            | Self::Submit { .. }
            | Self::Finish { .. }
            | Self::Release { .. }
            | Self::Job { .. }
            | Self::Quota { .. }
            | Self::Budget { .. }
            | Self::Apply(_)
            | Self::Demand { .. }
            | Self::Consumer { .. }
            | Self::Profile { .. }
            | Self::Shape { .. }
            | Self::Machine { .. }
            | Self::SetPartition { .. }
            | Self::Reservation { .. }
            | Self::SetGroup { .. }
            | Self::Set(_)
            | Self::Advance(_) => return None,
        })
    }
}

impl Cluster {
    /// The plainest command that makes this edit to a job.
    pub fn job_command(&self, name: &Name, edit: JobEdit, queue: Option<bool>) -> Command {
        let name = name.clone();
        match edit {
            _ if queue.is_some() || self.select_domains(&name, |_| Ok(())).is_ok() => {
                Command::Job { name, edit, queue }
            }
            JobEdit::Move { from, to } => Command::Move { name, from, to },
            JobEdit::Rescale(replicas @ 1..=limits::NODES) => Command::Rescale { name, replicas },
            edit => Command::Job { name, edit, queue },
        }
    }

    pub fn move_command(&self, id: WorkId, from: NodeId, to: NodeId) -> Command {
        let (name, [from, to]) =
            (self.work_name(id), [from, to].map(|node| self.nodes[node].name.clone()));
        match id {
            WorkId::Domain(_) => Command::Move { name: name.clone(), from, to },
            WorkId::Job(_) => self.job_command(name, JobEdit::Move { from, to }, None),
        }
    }

    pub fn evict_command(&self, id: WorkId, node: NodeId) -> Command {
        let name = self.work_name(id).clone();
        let is_job = matches!(id, WorkId::Job(_)) && self.domains.id(&name).is_some();
        Command::Evict { name, node: self.nodes[node].name.clone(), is_job }
    }

    pub fn rescale_command(&self, id: WorkId, count: u64) -> Command {
        match id {
            WorkId::Domain(_) => {
                Command::Rescale { name: self.work_name(id).clone(), replicas: count }
            }
            WorkId::Job(job) => {
                let in_parts = self.scale(job) - self.jobs[job].spec.count;
                self.job_command(self.work_name(id), JobEdit::Rescale(count + in_parts), None)
            }
        }
    }

    /// The command as [`Command::Job`] if its name matches no domain but some job, and otherwise as
    /// it is.
    pub fn resolve<'c>(&self, command: &'c Command) -> Cow<'c, Command> {
        match command.as_job_edit() {
            Some((name, edit))
                if self.select_domains(name, |_| Ok(())).is_err()
                    && self.select_jobs(name).is_ok() =>
            {
                Cow::Owned(Command::Job { name: name.clone(), edit, queue: None })
            }
            _ => Cow::Borrowed(command),
        }
    }
}
