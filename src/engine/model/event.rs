//! What an accepted change did, in order.

use crate::engine::model::spec::keywords;
use crate::engine::model::units::{Name, Time};

keywords!(EventKind {
    NodeAdded = "node_added",
    NodeChanged = "node_changed",
    NodeFailed = "node_failed",
    NodeRecovered = "node_recovered",
    NodeCordoned = "node_cordoned",
    NodeUncordoned = "node_uncordoned",
    NodeRemoved = "node_removed",
    DomainCreated = "domain_created",
    DomainChanged = "domain_changed",
    DomainDeleted = "domain_deleted",
    Idled = "idled",
    Woken = "woken",
    WakeRefused = "wake_refused",
    Disabled = "disabled",
    Enabled = "enabled",
    Queried = "queried",
    LeaderPlaced = "leader_placed",
    ReplicaPlaced = "replica_placed",
    ReplicaRemoved = "replica_removed",
    LeaderLost = "leader_lost",
    ReplicaLost = "replica_lost",
    ReplicaMissing = "replica_missing",
    Promoted = "promoted",
    JobSubmitted = "job_submitted",
    JobReleased = "job_released",
    JobFinished = "job_finished",
    TasksStarted = "tasks_started",
    TasksEnded = "tasks_ended",
    TasksPutBack = "tasks_put_back",
    TasksReclaimed = "tasks_reclaimed",
    ConsumerChanged = "consumer_changed",
    ConsumerRemoved = "consumer_removed",
    JobChanged = "job_changed",
    ReplicaPreempted = "replica_preempted",
    TasksPreempted = "tasks_preempted",
    QuotaAdded = "quota_added",
    QuotaChanged = "quota_changed",
    QuotaRemoved = "quota_removed",
    ObjectAdded = "object_added",
    ObjectChanged = "object_changed",
    ObjectRemoved = "object_removed",
});

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub at: Time,
    pub kind: EventKind,
    /// The node, domain, job or consumer that it happened to.
    pub subject: Name,
    /// Where. For many tasks, only the first [`Event::NODES`] nodes.
    pub nodes: Vec<Name>,
    /// How many tasks or replicas.
    pub count: u64,
}

impl Event {
    pub const NODES: usize = 8;

    /// What it happened to, and then where.
    pub fn names(&self) -> impl Iterator<Item = &Name> {
        [&self.subject].into_iter().chain(&self.nodes)
    }
}

/// A bounded list of events, in which the tasks of one job that start or stop together are one
/// entry.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Events {
    pub list: Vec<Event>,
    pub omitted: u64,
}

impl Events {
    const KEPT: usize = 5000;

    /// Jobs take turns task by task, so the entry to add to may be a few back.
    const LOOK_BACK: usize = 32;

    pub(in crate::engine) fn push(
        &mut self,
        at: Time,
        kind: EventKind,
        subject: &Name,
        node: Option<&Name>,
        count: u64,
    ) {
        use EventKind::{TasksEnded, TasksPreempted, TasksPutBack, TasksReclaimed, TasksStarted};
        if matches!(
            kind,
            TasksStarted | TasksEnded | TasksPutBack | TasksReclaimed | TasksPreempted
        ) {
            let run = self.list.iter_mut().rev().take(Self::LOOK_BACK);
            if let Some(event) =
                run.take_while(|e| e.at == at && e.kind == kind).find(|e| e.subject == *subject)
            {
                event.count += count;
                let is_new =
                    |node: &&Name| event.nodes.len() < Event::NODES && !event.nodes.contains(node);
                if let Some(node) = node.filter(is_new) {
                    event.nodes.push(node.clone());
                }
                return;
            }
        }
        if self.list.len() < Self::KEPT {
            self.list.push(Event {
                at,
                kind,
                subject: subject.clone(),
                nodes: node.into_iter().cloned().collect(),
                count,
            });
        } else {
            self.omitted += 1;
        }
    }

    pub fn append(&mut self, more: Self) {
        let room = Self::KEPT.saturating_sub(self.list.len());
        self.omitted += more.omitted + more.list.len().saturating_sub(room) as u64;
        self.list.extend(more.list.into_iter().take(room));
    }
}
