//! The fixes that raise a quota, a share or a user's limit, by as little as is enough.

use crate::engine::model::command::EditVerb;
use crate::engine::model::job::spec::JobType;
use crate::engine::model::ledger::Resource;
use crate::engine::model::limits;
use crate::engine::model::queue::Wait;
use crate::engine::model::quota::{Each, Measure, Quota, QuotaExcess, QuotaOptions};
use crate::engine::model::settings::SettingsOptions;
use crate::engine::model::shares::{ConsumerOptions, Policy};
use crate::engine::model::slurm::reason::SlurmReason;
use crate::engine::model::units::{CORE, Decimal, GIB, MIB};
use crate::engine::model::work::Quantity;
use crate::engine::{Cluster, Command, Name, Refusal};
use crate::plan::fixes::search::{Candidate, FixSearch};
use crate::plan::fixes::{MAX_STEPS, Remedy};
use crate::plan::search::CountRange;

/// The `quota set` that raises one cap of a quota to `total`. A size is rounded up to whole MiB or
/// GiB.
pub(super) fn raise_cap(
    Quota { name, spec, .. }: &Quota,
    measure: &Measure,
    total: u64,
) -> Command {
    let count = total.min(limits::COUNT);
    let bytes = total.min(limits::SIZE).next_multiple_of(if total >= 4 * GIB { GIB } else { MIB });
    let mut options = QuotaOptions::default();
    match measure {
        Measure::Count => options.count = Some(Some(count)),
        Measure::Jobs => options.jobs = Some(Some(count)),
        Measure::Submitted => options.submitted = Some(Some(count)),
        Measure::Nodes => options.nodes = Some(Some(count)),
        Measure::Time => options.time = Some(Some(total.min(limits::LAST_TIME))),
        Measure::Minutes(resource) => {
            let minutes = options.minutes.insert(spec.minutes.clone());
            minutes.insert(resource.clone(), total.min(limits::MINUTES));
        }
        Measure::RunMinutes(resource) => {
            let minutes = options.run_minutes.insert(spec.run_minutes.clone());
            minutes.insert(resource.clone(), total.min(limits::MINUTES));
        }
        Measure::Common(Resource::Threads) => {
            // Two keys cap the same resource, and either may be too low.
            let raised = Some(Some(total.min(limits::COUNT * CORE)));
            if spec.cores.is_some_and(|cap| cap < total) {
                options.cores = raised;
            }
            if spec.threads.is_some_and(|cap| cap < total) {
                options.threads = raised;
            }
        }
        Measure::Common(Resource::Memory) => options.memory = Some(Some(bytes)),
        Measure::Common(Resource::Storage) => options.storage = Some(Some(bytes)),
        Measure::Common(Resource::Gpus) => options.gpus = Some(Some(count)),
        Measure::Common(Resource::Slots) => options.slots = Some(Some(count)),
        &Measure::Named { ref name, is_size } => {
            let mut resources = spec.resources.clone();
            resources.insert(
                name.clone(),
                Quantity { value: if is_size { bytes } else { count }, is_size },
            );
            options.resources = Some(resources);
        }
    }
    Command::Quota { verb: EditVerb::Set, name: name.clone(), options }
}

/// The command that raises the Slurm limit that a job waits for, just far enough. `None` for a
/// limit on the whole cluster, such as its licences, which no command can add to.
pub fn raise_slurm_limit(cluster: &Cluster, wait: &Wait) -> Option<Command> {
    let Wait::Slurm(objection) = wait else { return None };
    let SlurmReason::Limit(QuotaExcess { quota, cap, need }) = &**objection else { return None };
    let quota =
        cluster.quotas.named(quota).filter(|quota| quota.spec.each != Some(Each::Cluster))?;
    Some(raise_cap(quota, &cap.measure, cap.used().saturating_add(*need)))
}

impl FixSearch<'_> {
    /// The candidate that sets a limit to the lowest value in `min..=max` with which the request is
    /// accepted.
    fn lowest_limit(
        &self,
        min: u64,
        max: u64,
        set_limit: &dyn Fn(u64) -> Command,
    ) -> Vec<Candidate> {
        let mut works = |value| self.accepts(&[set_limit(value)], self.request);
        if min > max || !works(max) {
            return Vec::new();
        }
        let lowest = CountRange::between(min, max).smallest(self.cancel, &mut works);
        self.before_request(Remedy::RaiseLimit, lowest.map(|value| vec![set_limit(value)]))
    }

    /// Tries the share limit, the borrow limit and the ratio of the consumer and of each of its
    /// ancestors.
    fn raise_share(&self, name: &Name, group: &Name) -> Vec<Candidate> {
        let cluster = self.cluster;
        let Some(leaf) = cluster.consumer_id(group, name) else { return Vec::new() };
        let policy = cluster.groups[group].spec.policy;
        let slots = cluster.groups[group].slots.min(limits::COUNT);
        let stated_group = (cluster.groups_with_share_tree().len() > 1).then(|| group.clone());
        let mut candidates = Vec::new();
        for (id, consumer) in cluster.lineage(leaf) {
            let Some(figures) = cluster.share(id).map(|row| row.figures) else { continue };
            let mut try_raising = |now: u64, max: u64, set_key: fn(&mut ConsumerOptions, u64)| {
                candidates.extend(self.lowest_limit(now + 1, max, &|value| {
                    let mut options =
                        ConsumerOptions { group: stated_group.clone(), ..Default::default() };
                    set_key(&mut options, value);
                    Command::Consumer { verb: EditVerb::Set, name: consumer.name.clone(), options }
                }));
            };
            if let Some(limit) = figures.share_limit {
                try_raising(limit, slots, |options, value| options.share_limit = Some(Some(value)));
            }
            if let Some(limit) = figures.borrow_limit
                && policy == Policy::Ownership
            {
                try_raising(limit, slots, |options, value| {
                    options.borrow_limit = Some(Some(value))
                });
            }
            if policy != Policy::Hybrid {
                try_raising(figures.ratio.0 / Decimal::SCALE, limits::COUNT, |options, value| {
                    options.ratio = Some(Decimal::whole(value))
                });
            }
        }
        candidates
    }

    /// Raises each cap that is in the way, to the total that the whole request would come to.
    fn raise_quotas(&self) -> Vec<Candidate> {
        let steps = self.step_by_step(MAX_STEPS, &mut |cluster, shortage| {
            let QuotaExcess { quota, cap, need } = shortage.excess.as_ref()?;
            let more = need.saturating_mul(shortage.progress.wanted - shortage.progress.fit);
            Some(vec![raise_cap(
                cluster.quotas.named(quota)?,
                &cap.measure,
                cap.used().saturating_add(more),
            )])
        });
        self.before_request(Remedy::RaiseLimit, steps)
    }

    /// Raises each cap on objects or storage that a manifest would pass.
    fn raise_object_quotas(&self) -> Option<Vec<Command>> {
        let mut steps = Vec::new();
        let mut cluster = self.cluster.clone();
        let mut refusal = self.refusal.clone();
        while steps.len() < MAX_STEPS
            && let Refusal::OverQuota(excess) = refusal
        {
            let total = excess.cap.used().saturating_add(excess.need);
            let step = raise_cap(cluster.quotas.named(&excess.quota)?, &excess.cap.measure, total);
            cluster = cluster.apply(&step, self.cancel).ok()?.cluster;
            steps.push(step);
            match cluster.apply(self.request, self.cancel) {
                Ok(_) => return Some(steps),
                Err(again) => refusal = again,
            }
        }
        None
    }

    fn raise_user_limit(&self, job_type: JobType, limit: u64) -> Vec<Candidate> {
        self.lowest_limit(limit + 1, limits::COUNT, &|value| {
            let mut options = SettingsOptions::default();
            let key = match job_type {
                JobType::Authenticated => &mut options.authenticated,
                JobType::Anonymous => &mut options.anonymous,
                JobType::Asynchronous => &mut options.asynchronous,
            };
            *key = Some(Some(value));
            Command::Set(options)
        })
    }

    pub(super) fn raise_limit(&self) -> Vec<Candidate> {
        match self.refusal {
            Refusal::UserLimit { kind, limit, .. } => self.raise_user_limit(*kind, *limit),
            Refusal::OverShare { consumer, group, .. } => self.raise_share(consumer, group),
            Refusal::NoCapacity(_) | Refusal::CannotDrain { .. } => self.raise_quotas(),
            Refusal::OverQuota(_) => {
                self.before_request(Remedy::RaiseLimit, self.raise_object_quotas())
            }
            Refusal::Waits(wait, _) => {
                let step = raise_slurm_limit(self.cluster, wait);
                self.before_request(Remedy::RaiseLimit, step.map(|step| vec![step]))
            }
            Refusal::TooFewThreads { threads, .. } => {
                let step = Command::Set(SettingsOptions {
                    min_threads: Some(*threads),
                    ..Default::default()
                });
                self.before_request(Remedy::RaiseLimit, Some(vec![step]))
            }
            _ => Vec::new(),
        }
    }
}
