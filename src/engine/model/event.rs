//! The events of an accepted command, which tell the user what the command did.

use crate::engine::Name;
use crate::engine::model::spec::keywords;
use crate::engine::model::units::Time;

keywords!(
    /// The kinds of thing that can happen while a command runs.
    EventKind {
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
        JobCancelled = "job_cancelled",
        JobRequeued = "job_requeued",
        JobSuspended = "job_suspended",
        QuotaAdded = "quota_added",
        QuotaChanged = "quota_changed",
        QuotaRemoved = "quota_removed",
        ObjectAdded = "object_added",
        ObjectChanged = "object_changed",
        ObjectRemoved = "object_removed",
        /// A Job has lost a pod, and had no retry left.
        JobFailed = "job_failed",
        /// An autoscaler was added or changed.
        AutoscalerApplied = "autoscaler_applied",
        /// An autoscaler names a workload that does not exist.
        NoTarget = "no_target",
        /// An autoscaler gives the workload `count` pods, and not the number that was asked for.
        Autoscaled = "autoscaled",
        /// The workload was scaled out of its autoscaler's range, whose nearest end is `count`.
        OutOfRange = "out_of_range",
        /// A Deployment is paused, so its new template is not used.
        UpdatePaused = "update_paused",
        /// An update leaves `count` pods on their old template.
        UpdateHeldBack = "update_held_back",
        /// An update that is held back would stall if it went on.
        UpdateWouldStall = "update_would_stall",
        /// The `count` pods of a hook, or of one run of a CronJob, would all find a node.
        RunFits = "run_fits",
    }
);

/// One thing that happened.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub at: Time,
    pub kind: EventKind,
    /// The name of the node, domain, job or other object that the event happened to.
    pub subject: Name,
    /// The nodes on which the event happened. At most [`Event::NODES`] are listed.
    pub nodes: Vec<Name>,
    /// How many tasks or replicas the event covers.
    pub count: u64,
}

impl Event {
    /// The most nodes that one event lists.
    pub const NODES: usize = 8;

    /// The name of the subject, and then the names of the nodes.
    pub fn names(&self) -> impl Iterator<Item = &Name> {
        [&self.subject].into_iter().chain(&self.nodes)
    }

    /// Extends the event to `count` more tasks on `node`.
    fn add_tasks(&mut self, node: Option<&Name>, count: u64) {
        self.count += count;
        if let Some(node) = node
            && self.nodes.len() < Self::NODES
            && !self.nodes.contains(node)
        {
            self.nodes.push(node.clone());
        }
    }
}

/// A bounded list of events, in order. The tasks of one job that start or stop together make one
/// event.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Events {
    pub list: Vec<Event>,
    /// How many events were dropped because the list was full.
    pub omitted: u64,
}

impl Events {
    /// The most events that the list holds.
    const MAX_EVENTS: usize = 5000;

    /// How many recent events are searched for one to merge with. Jobs take turns task by task, so
    /// the matching event is not always the last.
    const LOOK_BACK: usize = 32;

    /// Records an event. An event about tasks is merged into a matching recent one, if there is
    /// one.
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
            let recent = self.list.iter_mut().rev().take(Self::LOOK_BACK);
            let mut alike = recent.take_while(|event| event.at == at && event.kind == kind);
            if let Some(event) = alike.find(|event| event.subject == *subject) {
                event.add_tasks(node, count);
                return;
            }
        }
        if self.list.len() < Self::MAX_EVENTS {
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

    /// Adds later events, as far as the list has room.
    pub fn append(&mut self, more: Self) {
        let room = Self::MAX_EVENTS.saturating_sub(self.list.len());
        self.omitted += more.omitted + more.list.len().saturating_sub(room) as u64;
        self.list.extend(more.list.into_iter().take(room));
    }
}
