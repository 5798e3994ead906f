//! Decides whether a command such as `rescale` or `move` is about domains or about jobs, and builds
//! such commands.
//!
//! These commands are parsed as commands about domains. They are about jobs only if their name
//! matches a job and no domain.

use std::borrow::Cow;

use crate::engine::model::ask::WorkId;
use crate::engine::model::command::{DomainVerb, JobEdit};
use crate::engine::model::domain::DomainOptions;
use crate::engine::model::job::spec::JobOptions;
use crate::engine::model::limits;
use crate::engine::model::table::NodeId;
use crate::engine::{Cluster, Command, Name};

/// The same options for a job. `None` if any of them is a key that only domains have.
fn as_job_options(options: &DomainOptions) -> Option<JobOptions> {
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
    /// The command's name and the edit that it would make to jobs. `None` if it cannot apply to
    /// jobs.
    fn as_job_edit(&self) -> Option<(&Name, JobEdit)> {
        Some(match self {
            Self::Clone { name, new } => (name, JobEdit::Clone { new: new.clone() }),
            Self::Rescale { name, replicas } => (name, JobEdit::Rescale(*replicas)),
            Self::Resize { options, .. } if options.group.is_some() => return None,
            Self::Resize { name, options, scale } => {
                (name, JobEdit::Resize { options: as_job_options(options)?, scale: *scale })
            }
            Self::Configure { name, options } => {
                (name, JobEdit::Configure(as_job_options(options)?))
            }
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
    /// The simplest command that makes this edit to a job.
    pub fn job_command(&self, name: &Name, edit: JobEdit, queue: Option<bool>) -> Command {
        let name = name.clone();
        // The commands that are shared with domains have no `queue`, and would mean the domain if
        // one matches.
        if queue.is_some() || self.matches_domain(&name) {
            return Command::Job { name, edit, queue };
        }
        match edit {
            JobEdit::Move { from, to } => Command::Move { name, from, to },
            JobEdit::Rescale(replicas @ 1..=limits::NODES) => Command::Rescale { name, replicas },
            edit => Command::Job { name, edit, queue },
        }
    }

    fn matches_domain(&self, pattern: &Name) -> bool {
        self.select_domains(pattern, |_| Ok(())).is_ok()
    }

    /// The command that moves one replica or task of this work to another node.
    pub fn move_command(&self, id: WorkId, from: NodeId, to: NodeId) -> Command {
        let name = self.work_name(id);
        let [from, to] = [from, to].map(|node| self.nodes[node].name.clone());
        match id {
            WorkId::Domain(_) => Command::Move { name: name.clone(), from, to },
            WorkId::Job(_) => self.job_command(name, JobEdit::Move { from, to }, None),
        }
    }

    /// The command that evicts one replica or task of this work from a node.
    pub fn evict_command(&self, id: WorkId, node: NodeId) -> Command {
        let name = self.work_name(id).clone();
        let is_job = matches!(id, WorkId::Job(_)) && self.domains.id(&name).is_some();
        Command::Evict { name, node: self.nodes[node].name.clone(), is_job }
    }

    /// The command that gives this work `count` replicas or tasks. For a workload, the count leaves
    /// out the pods of its parts.
    pub fn rescale_command(&self, id: WorkId, count: u64) -> Command {
        match id {
            WorkId::Domain(_) => {
                Command::Rescale { name: self.work_name(id).clone(), replicas: count }
            }
            WorkId::Job(job) => {
                let in_parts = self.wanted_pod_count(job) - self.jobs[job].spec.count;
                self.job_command(self.work_name(id), JobEdit::Rescale(count + in_parts), None)
            }
        }
    }

    /// The command as a [`Command::Job`] if its name matches some job and no domain, or with
    /// the [usual group](Self::usual_group) if it needs that. Any other is returned as it is.
    pub fn resolve<'c>(&self, command: &'c Command) -> Cow<'c, Command> {
        if let Some((name, edit)) = command.as_job_edit()
            && !self.matches_domain(name)
            && self.select_jobs(name).is_ok()
        {
            return Cow::Owned(Command::Job { name: name.clone(), edit, queue: None });
        }
        self.with_usual_group(command).map_or(Cow::Borrowed(command), Cow::Owned)
    }
}
