//! The `[state]` table: timers, task ages, history and bills. Every time in it is an age in
//! seconds, so it holds if the clock is edited; and what it does not mention starts afresh, so
//! entries can be edited too.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;
use std::sync::Arc;

use serde::Deserialize;

use crate::engine::assemble::{Assembly, Start};
use crate::engine::domains::{Domain, DomainSpec, Timers};
use crate::engine::shares::{Allotment, Consumer, Figures, History, Sample};
use crate::engine::units::{Decimal, Milli, Seconds, Time};
use crate::engine::{Cluster, Name};
use crate::file::bills;
use crate::file::bills::StoredBill;
use crate::file::write::{key, string};
use crate::language::text::printable;

/// Since the last query, and since traffic began.
type Ages = (Seconds, Seconds);
type Loans = Vec<(String, u64)>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct State {
    history: Seconds,
    /// Thousandths. Domains that were accepted before `min_threads` was raised have as few as
    /// this.
    least_threads: Option<Milli>,
    /// For domains that neither idle nor have traffic, and are not listed.
    timers: Ages,
    domains: HashMap<String, Ages>,
    tasks: HashMap<String, Starts>,
    consumers: Vec<ConsumerState>,
    bills: Vec<StoredBill>,
}

/// `order@age` for each task, with `;` between the nodes of the job's `nodes`.
#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Starts(Vec<Vec<(u64, Seconds)>>);

impl TryFrom<String> for Starts {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let task = |task: &str| {
            task.split_once('@')
                .and_then(|(order, age)| Some((order.parse().ok()?, age.parse().ok()?)))
        };
        let nodes: Option<_> =
            text.split(';').map(|node| node.split_whitespace().map(task).collect()).collect();
        nodes.map(Self).ok_or("tasks are written as order@age")
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ConsumerState {
    group: String,
    name: String,
    over_for: Option<Seconds>,
    changes: Vec<Recorded>,
}

#[derive(Deserialize)]
#[serde(try_from = "(String, Loans, Loans)")]
struct Recorded(Seconds, Sample);

impl TryFrom<(String, Loans, Loans)> for Recorded {
    type Error = &'static str;

    fn try_from((figures, borrowed, lent): (String, Loans, Loans)) -> Result<Self, Self::Error> {
        const WRONG: &str = "a change is 16 figures";
        let numbers: Vec<Option<u64>> =
            figures.split(' ').map(|figure| figure.parse().ok()).collect();
        let (
            &[Some(age), Some(ratio), ref slots @ ..],
            &[.., share_limit, lend_limit, borrow_limit],
        ) = (&numbers[..], &numbers[..])
        else {
            return Err(WRONG);
        };
        // Bounded, so that sums of them stay in range.
        let slots: Vec<u64> =
            slots.iter().take(11).flatten().map(|&slots| slots.min(1 << 60)).collect();
        let [
            used,
            demand,
            own,
            share,
            borrow,
            lend,
            share_quota,
            planned_quota,
            planned_own,
            hybrid_own,
            hybrid_reserve,
        ] = slots[..]
        else {
            return Err(WRONG);
        };
        let named = |loans: Loans| {
            loans
                .into_iter()
                .map(|(name, slots)| (printable(&name).as_ref().into(), slots))
                .collect()
        };
        let figures = Figures {
            ratio: Decimal(ratio),
            own: planned_own,
            hybrid_own,
            hybrid_reserve,
            share_limit,
            lend_limit,
            borrow_limit,
            rank: None,
            grace: 0,
        };
        let allotment = Allotment { demand, own, share, borrow, lend, share_quota, planned_quota };
        Ok(Self(
            age,
            Sample { used, allotment, figures, borrow_from: named(borrowed), lend_to: named(lent) },
        ))
    }
}

fn write_change(age: Seconds, sample: &Sample) -> String {
    let (a, f) = (sample.allotment, sample.figures);
    let figures = [
        age,
        f.ratio.0,
        sample.used,
        a.demand,
        a.own,
        a.share,
        a.borrow,
        a.lend,
        a.share_quota,
        a.planned_quota,
        f.own,
        f.hybrid_own,
        f.hybrid_reserve,
    ];
    let figures =
        figures.map(Some).into_iter().chain([f.share_limit, f.lend_limit, f.borrow_limit]);
    let figures: Vec<_> =
        figures.map(|figure| figure.map_or("-".into(), |figure| figure.to_string())).collect();
    let loans = |loans: &[(Name, u64)]| {
        loans
            .iter()
            .map(|(name, slots)| format!("[{}, {slots}]", string(name)))
            .collect::<Vec<_>>()
            .join(", ")
    };
    format!(
        "  [\"{}\", [{}], [{}]],\n",
        figures.join(" "),
        loans(&sample.borrow_from),
        loans(&sample.lend_to)
    )
}

fn keeps_time(spec: &DomainSpec) -> bool {
    spec.auto_idle || spec.traffic.is_some()
}

impl State {
    pub fn excuses(&self, threads: Milli) -> bool {
        self.least_threads.is_some_and(|least| threads >= least)
    }

    pub fn timers(&self, domain: &str, spec: &DomainSpec, now: Time) -> Timers {
        let unlisted = if keeps_time(spec) { (0, 0) } else { self.timers };
        let (queried, traffic) = self.domains.get(domain).copied().unwrap_or(unlisted);
        Timers { queried: now.saturating_sub(queried), traffic_from: now.saturating_sub(traffic) }
    }

    pub fn starts(&self, job: &str, now: Time) -> impl Fn(usize, usize) -> Start {
        let recorded = self.tasks.get(job);
        move |node, task| {
            let (order, age) = recorded
                .and_then(|starts| starts.0.get(node)?.get(task).copied())
                .unwrap_or((u64::MAX, 0));
            Start { order, at: now.saturating_sub(age) }
        }
    }

    pub fn restore_past(self, assembly: &mut Assembly<'_>, now: Time) {
        for StoredBill(account, charge) in self.bills {
            assembly.restore_bill(account, charge);
        }
        assembly.restore_history_from(now.saturating_sub(self.history));
        for ConsumerState { group, name, over_for, changes } in self.consumers {
            let by_time: BTreeMap<_, _> = changes
                .into_iter()
                .map(|Recorded(age, sample)| (now.saturating_sub(age), Arc::new(sample)))
                .collect();
            assembly.restore_consumer(
                &group,
                &name,
                over_for.map(|age| now.saturating_sub(age)),
                by_time.into_iter().collect::<History>(),
            );
        }
    }
}

fn domain_timers(cluster: &Cluster) -> (Ages, String) {
    let now = cluster.now();
    let ages = |domain: &Domain| (now - domain.last_query(now), now - domain.timers.traffic_from);
    let mut tally = BTreeMap::new();
    cluster
        .domains
        .values()
        .filter(|domain| !keeps_time(&domain.spec))
        .for_each(|domain| *tally.entry(ages(domain)).or_insert(0) += 1);
    let usual = tally.into_iter().max_by_key(|&(_, count)| count).map_or((0, 0), |(ages, _)| ages);
    let mut listed = String::new();
    for domain in cluster
        .domains
        .values()
        .filter(|domain| ages(domain) != if keeps_time(&domain.spec) { (0, 0) } else { usual })
    {
        let _ =
            writeln!(listed, "{} = [{}, {}]", key(&domain.name), ages(domain).0, ages(domain).1);
    }
    (usual, listed)
}

fn task_starts(cluster: &Cluster) -> String {
    let order: HashMap<_, _> = cluster.tasks.keys().zip(0u64..).collect();
    let mut text = String::new();
    for (id, job) in cluster.jobs.iter().filter(|(_, job)| job.running > 0) {
        let task =
            |task: &u64| format!("{}@{}", order[task], cluster.now() - cluster.tasks[task].started);
        let nodes: Vec<_> = cluster
            .tasks_by_node(id)
            .values()
            .map(|tasks| tasks.iter().map(task).collect::<Vec<_>>().join(" "))
            .collect();
        let _ = writeln!(text, "{} = \"{}\"", key(&job.name), nodes.join(";"));
    }
    text
}

/// The table with a blank line above it, or nothing if all in it would be as it starts.
pub fn text(cluster: &Cluster) -> String {
    let (now, (usual, domains), mut body) = (cluster.now(), domain_timers(cluster), String::new());
    if cluster.history_from < now {
        let _ = writeln!(body, "history = {}", now - cluster.history_from);
    }
    if let Some(least) = cluster
        .domains
        .values()
        .map(|domain| domain.spec.threads)
        .min()
        .filter(|&least| least < cluster.settings.min_threads)
    {
        let _ = writeln!(body, "least_threads = {least}");
    }
    if usual != (0, 0) {
        let _ = writeln!(body, "timers = [{}, {}]", usual.0, usual.1);
    }
    body += &bills::text(cluster);
    for (table, lines) in [("domains", domains), ("tasks", task_starts(cluster))]
        .iter()
        .filter(|(_, lines)| !lines.is_empty())
    {
        let _ = write!(body, "\n[state.{table}]\n{lines}");
    }
    // A history of one change, made just now, is recorded again on loading.
    let has_past = |consumer: &&Consumer| {
        consumer.history.front().is_some_and(|(at, _)| *at < now) || consumer.over_since.is_some()
    };
    for consumer in cluster.consumers.values().filter(has_past) {
        let over = consumer
            .over_since
            .map(|since| format!("over_for = {}\n", now - since))
            .unwrap_or_default();
        let changes: String =
            consumer.history.iter().map(|(at, sample)| write_change(now - at, sample)).collect();
        let (group, name) = (string(&consumer.spec.group), string(&consumer.name));
        let _ = write!(
            body,
            "\n[[state.consumers]]\ngroup = {group}\nname = {name}\n{over}changes = [\n{changes}]\n"
        );
    }
    if body.is_empty() {
        return body;
    }
    format!(
        "\n[state] # written by allot; delete it to start timers, task ages and history afresh\n{body}"
    )
}
