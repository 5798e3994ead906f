//! How many more of a domain or job the cluster takes.

pub mod typical;

use std::collections::BTreeMap;

use crate::engine::caveats::Unsure;
use crate::engine::diagnosis::{Need, Room};
use crate::engine::domains::{Domain, DomainOptions, Spread, Timers};
use crate::engine::jobs::{Job, JobOptions, JobSpec};
use crate::engine::ledger::Sum;
use crate::engine::place::Placer;
use crate::engine::refusal::Invalid;
use crate::engine::shares::PoolRule;
use crate::engine::units::{Bytes, Milli, narrow};
use crate::engine::workloads::manifest::Manifest;
use crate::engine::{CancelToken, Cluster, Command, Name, Refusal, limits};
use crate::plan::search::{largest, least, trial_name};
use crate::plan::survive::Drill;

/// With `--survive`, every count is drilled while counts × nodes stays within this; beyond it,
/// counts are bisected.
const DRILL_EVERY_COUNT: u64 = 20_000;

#[derive(Clone, Debug, PartialEq)]
pub enum Unit {
    Domain(DomainOptions),
    Job(JobOptions),
    /// All its workloads together, beside any that are there under the same names.
    Manifest(Manifest),
}

#[derive(Clone, Debug, PartialEq)]
pub struct FitQuery {
    pub unit: Unit,
    pub survive: bool,
    pub at_least: Option<u64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Fit {
    /// With `survive`: some failure hurts before anything is added.
    pub fails_already: bool,
    /// `None` if nothing limits it.
    pub count: Option<u64>,
    /// The code of the cause or refusal that stops the next.
    pub limited_by: Option<Name>,
    /// For tasks: the cores and memory left over on the nodes that they may use, once no more fit.
    pub stranded: Option<(Milli, Bytes)>,
    pub unsure: Unsure,
}

impl Fit {
    pub fn of(count: u64, limited_by: impl Into<Name>) -> Self {
        Self {
            fails_already: false,
            count: Some(count),
            limited_by: Some(limited_by.into()),
            stranded: None,
            unsure: Unsure::default(),
        }
    }
}

impl Unit {
    pub fn command(&self, number: u64) -> Command {
        let name = trial_name(number);
        match self {
            Self::Domain(options) => Command::Create { name, options: options.clone() },
            Self::Job(options) => {
                Command::Submit { name, options: options.clone(), queue: Some(false) }
            }
            Self::Manifest(manifest) => Command::Apply(manifest.copy(number)),
        }
    }

    pub fn need(&self, cluster: &Cluster) -> Result<Need, Refusal> {
        Ok(match self {
            Self::Domain(options) => Need::Replica(Domain::unplaced(
                trial_name(u64::MAX),
                cluster.domain_spec(options)?,
                Timers::starting(0),
            )),
            Self::Job(options) => Need::Task(trial_name(u64::MAX), cluster.job_spec(options)?),
            Self::Manifest(manifest) => {
                let first = manifest.workloads().next().filter(|_| manifest.pods() > 0);
                let (_, options) = first.ok_or_else(|| Invalid::NoPods(manifest.file.clone()))?;
                Need::Task(trial_name(u64::MAX), cluster.job_spec(&options)?)
            }
        })
    }

    /// With no consumer named, a job is counted against the nodes alone, though its group has a
    /// plan.
    pub fn ignores_shares(&self, cluster: &Cluster) -> bool {
        matches!(&self.need(cluster), Ok(Need::Task(_, spec)) if spec.consumer.is_none() && cluster.has_plan(&spec.group))
    }

    /// Adds units one by one while they are accepted and `keep` agrees, from the `from`th up to the
    /// `to`th.
    fn repeat(
        &self,
        cluster: &Cluster,
        (from, to): (u64, u64),
        cancel: &CancelToken,
        keep: impl Fn(&Cluster) -> bool,
    ) -> (Cluster, u64, Option<Refusal>) {
        let mut cluster = cluster.clone();
        for count in from..to {
            cancel.report_progress(count, 0);
            match cluster.apply(&self.command(count), cancel) {
                Ok(outcome) if keep(&outcome.cluster) => cluster = outcome.cluster,
                other => return (cluster, count, other.err()),
            }
        }
        (cluster, to, None)
    }
}

/// The commonest of `codes`; among equals, the first in the alphabet.
fn commonest<C: Ord>(codes: impl Iterator<Item = C>) -> Option<C> {
    let mut tally = BTreeMap::new();
    codes.for_each(|code| *tally.entry(code).or_insert(0u64) += 1);
    tally.into_iter().rev().max_by_key(|&(_, count)| count).map(|(code, _)| code)
}

/// What runs out on the nodes that have room for at most `count`; failing that, what keeps the work
/// off the others.
fn limit(cluster: &Cluster, need: &Need, placer: &Placer<'_>, count: u64) -> Name {
    let nodes = || cluster.nodes_of(need.group()).map(|(_, node)| node);
    let exhausted = nodes().map(|node| placer.room(node)).filter(|room| room.count <= count);
    commonest(exhausted.filter_map(|room| room.binds))
        .map(Name::from)
        .or_else(|| {
            commonest(nodes().flat_map(|node| placer.causes(node)).map(|cause| cause.code().into()))
        })
        .unwrap_or_else(|| "too_few_nodes".into())
}

fn stopped_by(refusal: &Refusal) -> Name {
    match refusal {
        Refusal::NoCapacity(shortage) if shortage.excess.is_none() => {
            limit(&shortage.at, &shortage.need, &shortage.placer(), 0)
        }
        other => other.code().into(),
    }
}

/// The largest `k` with `Σ min(room, k) ≥ k × replicas`, which the order of placement always
/// reaches.
fn count_domains(cluster: &Cluster, need: &Need, domain: &Domain) -> Fit {
    if let Err(refusal) = cluster.admit(domain) {
        return Fit::of(0, stopped_by(&refusal));
    }
    let (placer, mut rooms) = (need.placer(cluster), BTreeMap::new());
    for (_, node) in cluster.nodes_of(need.group()) {
        let place = if domain.spec.spread == Spread::Zone { node.zone() } else { node.alone() };
        let room: &mut u64 = rooms.entry(place).or_default();
        *room = room.saturating_add(placer.room(node).count);
    }
    let rooms: Vec<u64> = rooms.into_values().collect();
    let fits = |k: u64| {
        rooms.iter().map(|&room| u128::from(room.min(k))).sum::<u128>()
            >= u128::from(k) * u128::from(domain.spec.replicas)
    };
    match largest(0, Room::UNLIMITED.count, fits).unwrap_or(0) {
        u64::MAX => Fit { count: None, limited_by: None, ..Fit::of(0, "") },
        count => Fit::of(count, limit(cluster, need, &placer, count)),
    }
}

/// Where tasks do not stand in each other's way, their room is the sum over the nodes.
fn count_tasks(cluster: &Cluster, need: &Need) -> (u64, (Milli, Bytes)) {
    let (placer, mut count, mut left) = (need.placer(cluster), 0u64, Sum::default());
    for (_, node) in cluster.nodes_of(need.group()) {
        let (room, holds, free) = (placer.room(node), placer.holds(node), node.free());
        if room.binds.is_some() {
            count += room.count;
            left.threads += u128::from(free.all.threads.max(0) as u64 - room.count * holds.threads);
            left.memory += u128::from(free.ram.max(0) as u64 - room.count * holds.memory);
        }
    }
    (count, (narrow(left.threads), narrow(left.memory)))
}

/// `share_room` is how many tasks the job's consumer may start.
fn count_jobs(cluster: &Cluster, need: &Need, spec: &JobSpec, share_room: Option<u64>) -> Fit {
    let (tasks, stranded) = count_tasks(cluster, need);
    let user_room =
        spec.user.as_ref().zip(cluster.settings.user_limit(spec.job_type)).map(|(user, limit)| {
            let running =
                cluster.user_slots.get(&(user.clone(), spec.job_type)).copied().unwrap_or(0);
            limit.saturating_sub(running) / spec.task_slots()
        });
    // Among equals, the one that a task is tested against first.
    let limits = [(user_room, "user_limit"), (share_room, "over_share")];
    let least = limits
        .into_iter()
        .filter_map(|(room, code)| Some((room? / spec.count, code.into())))
        .min_by_key(|&(count, _)| count);

    let (count, limited_by) =
        least.filter(|&(count, _)| count <= tasks / spec.count).unwrap_or_else(|| {
            (tasks / spec.count, limit(cluster, need, &need.placer(cluster), u64::MAX))
        });
    Fit { stranded: Some(stranded), ..Fit::of(count, limited_by) }
}

/// A replica may shrink the group's pool, and the tasks that are reclaimed for that leave room for
/// more replicas.
fn may_reclaim_tasks(cluster: &Cluster, group: &Name) -> bool {
    let Some(group) = cluster.groups.get(group) else { return false };
    let shrinks_pool = cluster.settings.replica_slots > 0 || group.spec.pool != PoolRule::Slots;
    shrinks_pool
        && group.spec.reclaim
        && group.roots.iter().any(|&root| cluster.consumers[root].used > 0)
}

/// Whether placing one does more than use up its own nodes, so that only repeating it can tell how
/// many fit.
fn has_side_effects(cluster: &Cluster, need: &Need) -> bool {
    let lets_others_in = cluster.may_be_counted(need.ask()) && cluster.has_followers_waiting();
    need.placer(cluster).is_coupled() || need.ask().work.preempt || lets_others_in
}

/// Where a queue has a say. `None` if only repeating it can tell.
fn count_in_queue(
    cluster: &Cluster,
    need: &Need,
    spec: &JobSpec,
    cancel: &CancelToken,
) -> Result<Option<Fit>, Refusal> {
    let consumer =
        spec.consumer.as_ref().map(|_| cluster.leaf_for(need.name(), spec)).transpose()?.flatten();
    let has_share = consumer.is_some() && cluster.scheduler(&spec.group).is_none();
    if spec.gang
        || spec.together
        || spec.sbatch().is_some()
        || has_share
        || has_side_effects(cluster, need)
    {
        return Ok(None);
    }
    let job = Job::supposed(
        need.name().clone(),
        JobSpec { arrives: Some(cluster.settings.clock), ..spec.clone() },
        consumer,
    );
    let (on_nodes, (tasks, code)) =
        (count_jobs(cluster, need, spec, None), cluster.room_in_queue(&job, cancel));
    Ok(Some(match code.filter(|_| Some(tasks / spec.count) < on_nodes.count) {
        Some(code) => Fit::of(tasks / spec.count, code),
        None => on_nodes,
    }))
}

/// `even` spreads the tasks of one job, so it would bind no number of jobs that have a task each.
fn counts_as_one_job(spec: &JobSpec) -> bool {
    !spec.work.even.is_empty() && spec.count == 1 && !spec.gang
}

/// The most tasks with which one such job is accepted.
fn count_one_job(
    cluster: &Cluster,
    options: &JobOptions,
    survive: bool,
    cancel: &CancelToken,
) -> Fit {
    let submit = |count| {
        cluster.apply(
            &Unit::Job(JobOptions { count: Some(count), ..options.clone() }).command(0),
            cancel,
        )
    };
    let stop = |count| match submit(count) {
        Err(refusal) => Some(stopped_by(&refusal)),
        Ok(outcome) => (survive && !Drill::default().passes(&outcome.cluster, cancel))
            .then(|| "survive".into()),
    };
    let too_many = least(1, limits::TASKS + 1, cancel, |count| stop(count).is_some()).unwrap_or(1);
    Fit::of(too_many - 1, stop(too_many).unwrap_or_else(|| "invalid".into()))
}

impl FitQuery {
    fn unsure(&self, cluster: &Cluster, need: &Need, fit: &Fit, cancel: &CancelToken) -> Unsure {
        let mut unsure = Unsure::default();
        unsure.refusing(cluster, need.ask());
        if fit.count != Some(0) {
            let (placer, any_may_do, name) =
                (need.placer(cluster), has_side_effects(cluster, need), "it".into());
            for (_, node) in cluster.nodes_of(need.group()).filter(|(_, node)| node.is_up()) {
                if !matches!(self.unit, Unit::Manifest(_))
                    && (any_may_do || placer.room(node).count > 0)
                {
                    unsure.placing(cluster, &name, need.ask(), node);
                }
            }
            if let (Unit::Manifest(_), Some(count)) = (&self.unit, fit.count) {
                let (all_but_one, ..) = self.unit.repeat(cluster, (0, count - 1), cancel, |_| true);
                let last = all_but_one.judge(&self.unit.command(count - 1), cancel);
                last.iter().for_each(|outcome| unsure.extend(&outcome.unsure));
            }
            if self.survive {
                unsure.extend(&Drill::default().unsure(cluster, cancel));
            }
        }
        unsure
    }

    pub fn run(&self, cluster: &Cluster, cancel: &CancelToken) -> Result<Fit, Refusal> {
        let need = self.unit.need(cluster)?;
        let (mut cluster, unit) = (cluster.clone(), &self.unit);
        let (has_plan, repeats) =
            (cluster.has_plan(need.group()), has_side_effects(&cluster, &need));
        let fit = match &need {
            _ if matches!(unit, Unit::Manifest(_)) => None,
            Need::Replica(_) if repeats => None,
            Need::Replica(domain) => {
                let fit = count_domains(&cluster, &need, domain);
                (fit.count.is_none() || !may_reclaim_tasks(&cluster, need.group())).then_some(fit)
            }
            Need::Task(_, spec) if cluster.keeps_time(&spec.group) => {
                let fit = count_in_queue(&cluster, &need, spec, cancel)?;
                if has_plan
                    && spec.consumer.is_none()
                    && spec.sbatch().is_none()
                    && (fit.is_none() || self.survive)
                {
                    cluster = cluster.without_plan(need.group());
                }
                fit
            }
            Need::Task(name, spec) if spec.consumer.is_some() => {
                let leaf = cluster.leaf_for(name, spec)?.filter(|_| !spec.gang && !repeats);
                let share_room = leaf.and_then(|leaf| cluster.share_room(leaf, spec.task_slots()));
                share_room.map(|room| count_jobs(&cluster, &need, spec, Some(room)))
            }
            Need::Task(_, spec) => {
                // With no consumer named, the question is about the nodes alone.
                if has_plan && (spec.gang || repeats || self.survive) {
                    cluster = cluster.without_plan(need.group());
                }
                (!spec.gang && !repeats).then(|| count_jobs(&cluster, &need, spec, None))
            }
        };
        let by_repeating = || {
            let (full, count, refusal) =
                unit.repeat(&cluster, (0, limits::DOMAINS), cancel, |_| true);
            let stranded = matches!(unit, Unit::Job(_)).then(|| count_tasks(&full, &need).1);
            Fit {
                stranded,
                ..Fit::of(count, refusal.as_ref().map_or("invalid".into(), stopped_by))
            }
        };
        let fit = match (unit, &need) {
            (Unit::Job(options), Need::Task(_, spec)) if counts_as_one_job(spec) => {
                count_one_job(&cluster, options, self.survive, cancel)
            }
            _ if self.survive => {
                surviving(&cluster, unit, fit.unwrap_or_else(by_repeating), cancel)
            }
            _ => fit.unwrap_or_else(by_repeating),
        };
        let is_none_to_spare = fit.count == Some(0) && fit.limited_by.as_deref() == Some("survive");
        let fails_already = is_none_to_spare && !Drill::default().passes(&cluster, cancel);
        let fit = Fit { fails_already, unsure: self.unsure(&cluster, &need, &fit, cancel), ..fit };
        if cancel.is_cancelled() { Err(Refusal::Cancelled) } else { Ok(fit) }
    }
}

/// How many of `fit` can be added while the cluster still survives the loss of any node.
fn surviving(cluster: &Cluster, unit: &Unit, fit: Fit, cancel: &CancelToken) -> Fit {
    let survives = |cluster: &Cluster| Drill::default().passes(cluster, cancel);
    let most = fit.count.unwrap_or(u64::MAX).min(limits::DOMAINS);
    let count = if fit.count == Some(0) || !survives(cluster) {
        0
    } else if most.saturating_mul(cluster.nodes.len() as u64) <= DRILL_EVERY_COUNT {
        unit.repeat(cluster, (0, most), cancel, survives).1
    } else {
        // Each trial goes on from the last count that survived. A unit that takes nothing needs
        // only one.
        let (mut safe, mut low, mut high) =
            (cluster.clone(), 0, if fit.count.is_none() { 1 } else { most });
        while low < high && !cancel.is_cancelled() {
            let middle = (high - (high - low) / 2).min(2 * low + 64);
            match unit.repeat(&safe, (low, middle), cancel, |_| true) {
                (trial, count, _) if count == middle && survives(&trial) => {
                    (safe, low) = (trial, middle)
                }
                _ => high = middle - 1,
            }
        }
        low
    };
    if fit.count.map_or(count > 0, |all| all == count) { fit } else { Fit::of(count, "survive") }
}
