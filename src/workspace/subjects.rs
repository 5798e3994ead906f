//! Finds what a name stands for in `why NAME` and `when NAME`.

use std::sync::Arc;

use crate::engine::model::ask::WorkId;
use crate::engine::model::job::TaskId;
use crate::engine::model::refusal::Kind;
use crate::engine::model::table::{ConsumerId, DomainId, JobId, NodeId};
use crate::engine::{CancelToken, Cluster, Command, Name, Refusal};
use crate::language::text::nearest;
use crate::plan::when;
use crate::plan::when::When;
use crate::usage::Metered;
use crate::workspace::{Refused, Workspace};

/// The thing that `why` explains.
#[derive(Clone, Debug)]
pub enum Subject {
    Domain(DomainId),
    Job(JobId),
    /// A pod's name, its workload, and its task if the pod is running.
    Pod(Name, JobId, Option<TaskId>),
    Node(NodeId),
    Consumer(ConsumerId),
    Refusal(Arc<Refused>),
}

impl Subject {
    /// The node or work whose measured use belongs with the subject. A pod has its workload's.
    pub fn metered(&self) -> Option<Metered> {
        match *self {
            Self::Domain(id) => Some(Metered::Work(WorkId::Domain(id))),
            Self::Job(id) | Self::Pod(_, id, _) => Some(Metered::Work(WorkId::Job(id))),
            Self::Node(id) => Some(Metered::Node(id)),
            Self::Consumer(_) | Self::Refusal(_) => None,
        }
    }
}

impl From<WorkId> for Subject {
    fn from(id: WorkId) -> Self {
        match id {
            WorkId::Domain(id) => Self::Domain(id),
            WorkId::Job(id) => Self::Job(id),
        }
    }
}

/// Whether a question that was asked about the kind `asked`, or about any kind, covers `kind`.
fn covers(asked: Option<Kind>, kind: Kind) -> bool {
    asked.is_none_or(|asked| asked == kind)
}

/// The consumer with this path. Without a group, the last part of the path is enough.
fn find_consumer(cluster: &Cluster, name: &Name, group: Option<&Name>) -> Option<ConsumerId> {
    let only_leaves = false;
    match cluster.select_consumers(name, group, only_leaves) {
        Ok(found) => found.first().copied(),
        Err(_) if group.is_none() => cluster.consumers_with_label(name).first().copied(),
        Err(_) => None,
    }
}

impl Workspace {
    /// The refusals in the log that still have their cluster, the newest first.
    pub fn refusals(&self) -> impl Iterator<Item = &Arc<Refused>> {
        self.log.iter().rev().filter_map(|entry| entry.refused())
    }

    /// The refusals that `why` can explain, the newest first. One may only have been previewed.
    pub(super) fn explainable_refusals(&self) -> impl Iterator<Item = &Arc<Refused>> {
        self.previewed_refusal.iter().chain(self.refusals())
    }

    /// The domain, job, node, consumer or pod with this name, tried in that order. If there is
    /// none, the newest refusal of a command about the name.
    pub(super) fn subject(
        &self,
        kind: Option<Kind>,
        name: &Name,
        group: Option<&Name>,
    ) -> Result<Subject, Refusal> {
        let cluster = self.cluster();
        if covers(kind, Kind::Domain)
            && let Some(id) = cluster.domains.id(name)
        {
            return Ok(Subject::Domain(id));
        }
        if covers(kind, Kind::Job)
            && let Some(id) = cluster.jobs.id(name)
        {
            return Ok(Subject::Job(id));
        }
        if covers(kind, Kind::Node)
            && let Some(id) = cluster.nodes.id(name)
        {
            return Ok(Subject::Node(id));
        }
        if covers(kind, Kind::Job)
            && let Some(member) = cluster.find_in_array(name)
        {
            return Ok(Subject::Job(member.id));
        }
        if covers(kind, Kind::Consumer)
            && let Some(id) = find_consumer(cluster, name, group)
        {
            return Ok(Subject::Consumer(id));
        }
        if kind.is_none()
            && let Some((job, task)) = cluster.find_pod(name)
        {
            return Ok(Subject::Pod(name.clone(), job, task));
        }
        for refused in self.explainable_refusals() {
            if refused.command.as_ref().and_then(Command::subject) == Some(name) {
                return Ok(Subject::Refusal(refused.clone()));
            }
        }
        Err(Refusal::not_found(kind.unwrap_or(Kind::Domain), name))
    }

    /// When the job with this name starts, or else when the node with this name is empty.
    pub(super) fn when(
        &self,
        kind: Option<Kind>,
        name: &Name,
        cancel: &CancelToken,
    ) -> Result<When, Refusal> {
        let cluster = self.cluster();
        if covers(kind, Kind::Job)
            && let Some(id) = cluster.jobs.id(name)
        {
            return Ok(When { job: Some(id), ..when::job(cluster, id, cancel)? });
        }
        if covers(kind, Kind::Node)
            && let Some(id) = cluster.nodes.id(name)
        {
            return when::node(cluster, id, cancel);
        }
        if covers(kind, Kind::Job)
            && let Some(member) = cluster.find_in_array(name)
        {
            let is_one_index =
                name.rsplit_once('_').is_some_and(|(_, index)| !index.starts_with('['));
            let name =
                if is_one_index { name.clone() } else { cluster.jobs[member.id].next_to_start() };
            let when = when::array_member(cluster, &name, member, cancel)?;
            return Ok(When { job: Some(member.id), ..when });
        }
        // The refusal suggests a similar name of its kind, so the likelier kind is chosen.
        let is_like_a_node =
            nearest(name, cluster.nodes.values().map(|node| &*node.name)).is_some();
        let likely_kind = if is_like_a_node { Kind::Node } else { Kind::Job };
        Err(Refusal::not_found(kind.unwrap_or(likely_kind), name))
    }
}
