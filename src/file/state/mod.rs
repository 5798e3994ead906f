//! Reads and writes the `[state]` table, in which allot keeps timers, task ages, history and bills.
//!
//! Every time in the table is an age in seconds, so it stays valid if the user edits the clock.
//! Anything that the table does not mention starts afresh, so the user can edit entries too.

mod bills;
mod consumers;

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;

use crate::engine::Cluster;
use crate::engine::commands::builder::{ClusterBuilder, TaskStart};
use crate::engine::model::domain::{Domain, DomainSpec};
use crate::engine::model::timers::Timers;
use crate::engine::model::units::{Milli, Seconds, Time};
use crate::file::state::bills::StoredBill;
use crate::file::state::consumers::ConsumerState;
use crate::file::write::key;

/// A table with which a domain opens however few threads it has.
pub const ALLOWS_ANY_THREADS: &str = "\n[state]\nleast_threads = 0\n";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct State {
    /// How far back the history of shares goes.
    history: Seconds,
    /// The fewest threads of any domain, if that is below `min_threads`. Such domains were
    /// accepted before the setting was raised, and must still load.
    least_threads: Option<Milli>,
    /// The timers of the domains that are not in `domains`, unless they use their timers.
    timers: TimerAges,
    domains: HashMap<String, TimerAges>,
    /// The starts of each job's tasks.
    tasks: HashMap<String, TaskStarts>,
    consumers: Vec<ConsumerState>,
    bills: Vec<StoredBill>,
}

/// A domain's timers, which are written as a list of two numbers.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(from = "(Seconds, Seconds)")]
struct TimerAges {
    since_query: Seconds,
    since_traffic_began: Seconds,
}

impl From<(Seconds, Seconds)> for TimerAges {
    fn from((since_query, since_traffic_began): (Seconds, Seconds)) -> Self {
        Self { since_query, since_traffic_began }
    }
}

impl TimerAges {
    fn of(domain: &Domain, now: Time) -> Self {
        Self {
            since_query: now - domain.last_query(now),
            since_traffic_began: now - domain.timers.traffic_from,
        }
    }

    /// The timers that a domain gets if it is not listed. `common` is the value of the key
    /// `timers`. A domain that uses its timers starts afresh, so that one added by hand does
    /// not idle at once.
    fn if_unlisted(spec: &DomainSpec, common: Self) -> Self {
        if uses_timers(spec) { Self::default() } else { common }
    }

    fn to_toml(self) -> String {
        format!("[{}, {}]", self.since_query, self.since_traffic_began)
    }
}

fn uses_timers(spec: &DomainSpec) -> bool {
    spec.auto_idle || spec.traffic.is_some()
}

#[derive(Clone, Copy)]
struct StoredStart {
    /// The task's place in the order in which all tasks of the cluster started.
    order: u64,
    age: Seconds,
}

/// A job's tasks on each of its `nodes`. Each is written as `order@age`, with `;` between nodes.
#[derive(Deserialize)]
#[serde(try_from = "String")]
struct TaskStarts {
    by_node: Vec<Vec<StoredStart>>,
}

#[derive(Debug, thiserror::Error)]
#[error("tasks are written as order@age")]
struct MalformedTasks;

impl TryFrom<String> for TaskStarts {
    type Error = MalformedTasks;

    fn try_from(text: String) -> Result<Self, MalformedTasks> {
        let task = |task: &str| {
            let (order, age) = task.split_once('@')?;
            Some(StoredStart { order: order.parse().ok()?, age: age.parse().ok()? })
        };
        let by_node: Option<_> =
            text.split(';').map(|node| node.split_whitespace().map(task).collect()).collect();
        Ok(Self { by_node: by_node.ok_or(MalformedTasks)? })
    }
}

impl State {
    /// Whether a domain may have this many threads even if `min_threads` asks for more.
    pub fn allows_threads(&self, threads: Milli) -> bool {
        self.least_threads.is_some_and(|least| threads >= least)
    }

    pub fn timers(&self, domain: &str, spec: &DomainSpec, now: Time) -> Timers {
        let ages =
            self.domains.get(domain).copied().unwrap_or(TimerAges::if_unlisted(spec, self.timers));
        Timers {
            queried: now.saturating_sub(ages.since_query),
            traffic_from: now.saturating_sub(ages.since_traffic_began),
        }
    }

    /// Returns a function from the positions of a node and of a task on it to that task's start. A
    /// task that is not listed starts now, after all others.
    pub fn task_starts(&self, job: &str, now: Time) -> impl Fn(usize, usize) -> TaskStart {
        let listed = self.tasks.get(job);
        move |node, task| match listed.and_then(|starts| starts.by_node.get(node)?.get(task)) {
            Some(start) => TaskStart { order: start.order, at: now.saturating_sub(start.age) },
            None => TaskStart { order: u64::MAX, at: now },
        }
    }

    pub fn restore_bills_and_history(self, builder: &mut ClusterBuilder<'_>, now: Time) {
        for bill in self.bills {
            builder.restore_bill(bill.account, bill.charge);
        }
        builder.restore_history_from(now.saturating_sub(self.history));
        for consumer in self.consumers {
            consumer.restore(builder, now);
        }
    }
}

/// The most common timers among the domains that do not use theirs. They are written only once.
fn most_common_timers(cluster: &Cluster) -> TimerAges {
    let mut counts = BTreeMap::new();
    for domain in cluster.domains.values().filter(|domain| !uses_timers(&domain.spec)) {
        *counts.entry(TimerAges::of(domain, cluster.now())).or_insert(0u64) += 1;
    }
    counts.into_iter().max_by_key(|&(_, count)| count).map(|(ages, _)| ages).unwrap_or_default()
}

fn write_differing_timers(cluster: &Cluster, common: TimerAges) -> String {
    let mut lines = String::new();
    for domain in cluster.domains.values() {
        let ages = TimerAges::of(domain, cluster.now());
        if ages != TimerAges::if_unlisted(&domain.spec, common) {
            lines += &format!("{} = {}\n", key(&domain.name), ages.to_toml());
        }
    }
    lines
}

fn write_task_starts(cluster: &Cluster) -> String {
    let order: HashMap<_, _> = cluster.tasks.keys().zip(0u64..).collect();
    let task =
        |task: &u64| format!("{}@{}", order[task], cluster.now() - cluster.tasks[task].started);
    let mut lines = String::new();
    for (id, job) in cluster.jobs.iter().filter(|(_, job)| job.running > 0) {
        let by_node: Vec<_> = cluster
            .tasks_by_node(id)
            .values()
            .map(|tasks| tasks.iter().map(task).collect::<Vec<_>>().join(" "))
            .collect();
        lines += &format!("{} = \"{}\"\n", key(&job.name), by_node.join(";"));
    }
    lines
}

/// Writes the table with a blank line above it, or nothing if everything is as it would start.
pub fn to_toml(cluster: &Cluster) -> String {
    let mut body = String::new();
    if cluster.history_from < cluster.now() {
        body += &format!("history = {}\n", cluster.now() - cluster.history_from);
    }
    if let Some(least) = cluster.domains.values().map(|domain| domain.spec.threads).min()
        && least < cluster.settings.min_threads
    {
        body += &format!("least_threads = {least}\n");
    }
    let common = most_common_timers(cluster);
    if common != TimerAges::default() {
        body += &format!("timers = {}\n", common.to_toml());
    }
    body += &bills::to_toml(cluster);
    for (table, lines) in [
        ("domains", write_differing_timers(cluster, common)),
        ("tasks", write_task_starts(cluster)),
    ] {
        if !lines.is_empty() {
            body += &format!("\n[state.{table}]\n{lines}");
        }
    }
    body += &consumers::to_toml(cluster);
    if body.is_empty() {
        return body;
    }
    format!(
        "\n[state] # written by allot; delete it to start timers, task ages and history afresh\n{body}"
    )
}
