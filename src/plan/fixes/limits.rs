//! Raising the limit that stands in the way, by as little as will do.

use crate::engine::command::EditVerb;
use crate::engine::jobs::JobType;
use crate::engine::ledger::Resource;
use crate::engine::queue::Wait;
use crate::engine::quota::{Excess, Measure, Quota, QuotaOptions};
use crate::engine::settings::SettingsOptions;
use crate::engine::shares::{ConsumerOptions, Policy};
use crate::engine::slurm::{Each, Objection};
use crate::engine::units::{CORE, Decimal, GIB, MIB};
use crate::engine::work::Quantity;
use crate::engine::{Cluster, Command, Name, Refusal, limits};
use crate::plan::fixes::{Attempt, Remedy, Trial};
use crate::plan::search::least;

/// Raises one cap to `total`, or to a round size above it.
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
        Measure::Common(Resource::Threads) => {
            let raised = |most: Option<u64>| {
                most.filter(|&most| most < total).map(|_| Some(total.min(limits::COUNT * CORE)))
            };
            (options.cores, options.threads) = (raised(spec.cores), raised(spec.threads));
        }
        Measure::Common(Resource::Memory) => options.memory = Some(Some(bytes)),
        Measure::Common(Resource::Storage) => options.storage = Some(Some(bytes)),
        Measure::Common(Resource::Gpus) => options.gpus = Some(Some(count)),
        Measure::Common(Resource::Slots) => options.slots = Some(Some(count)),
        &Measure::Named { ref name, is_size } => {
            let quantity = Quantity { value: if is_size { bytes } else { count }, is_size };
            options.resources.insert(spec.resources.clone()).insert(name.clone(), quantity);
        }
    }
    Command::Quota { verb: EditVerb::Set, name: name.clone(), options }
}

/// Raises the quota that a job waits for, just far enough. More licences are not to be had by
/// saying so.
pub fn raise_for(cluster: &Cluster, wait: &Wait) -> Option<Command> {
    let Wait::Slurm(objection) = wait else { return None };
    let Objection::Limit(Excess { quota, cap, need }) = &**objection else { return None };
    let quota = cluster.quotas.named(quota).filter(|it| it.spec.each != Some(Each::Cluster))?;
    Some(raise_cap(quota, &cap.measure, cap.used().saturating_add(*need)))
}

impl Trial<'_> {
    fn raised(&self, from: u64, most: u64, step: impl Fn(u64) -> Command) -> Vec<Attempt> {
        let works = |value| self.accepts(&[step(value)], self.request);
        let value =
            (from <= most && works(most)).then(|| least(from, most, self.cancel, works)).flatten();
        self.before_request(Remedy::RaiseLimit, value.map(|value| vec![step(value)]))
    }

    fn raise_share(&self, name: &Name, group: &Name) -> Vec<Attempt> {
        let cluster = self.cluster;
        let Some(leaf) = cluster.consumer_id(group, name) else { return Vec::new() };
        let (policy, slots) =
            (cluster.groups[group].spec.policy, cluster.groups[group].slots.min(limits::COUNT));
        let mut attempts = Vec::new();
        for (id, consumer) in cluster.lineage(leaf) {
            let Some(figures) = cluster.share(id).map(|row| row.figures) else { continue };
            let mut raise = |now: Option<u64>, most: u64, edit: fn(&mut ConsumerOptions, u64)| {
                let step = |value| {
                    let mut options = ConsumerOptions {
                        group: Some(group.clone()).filter(|_| cluster.plans().len() > 1),
                        ..Default::default()
                    };
                    edit(&mut options, value);
                    Command::Consumer { verb: EditVerb::Set, name: consumer.name.clone(), options }
                };
                attempts
                    .extend(now.map(|now| self.raised(now + 1, most, step)).unwrap_or_default());
            };
            raise(figures.share_limit, slots, |options, value| {
                options.share_limit = Some(Some(value))
            });
            raise(
                figures.borrow_limit.filter(|_| policy == Policy::Ownership),
                slots,
                |options, value| options.borrow_limit = Some(Some(value)),
            );
            let ratio = (policy != Policy::Hybrid).then_some(figures.ratio.0 / Decimal::SCALE);
            raise(ratio, limits::COUNT, |options, value| {
                options.ratio = Some(Decimal::whole(value))
            });
        }
        attempts
    }

    /// One cap after another, each to what all that is wanted would come to.
    fn raise_quotas(&self) -> Vec<Attempt> {
        let steps = self.step_by_step(|cluster, shortage| {
            let Excess { quota, cap, need } = shortage.excess.as_ref()?;
            let more = need.saturating_mul(shortage.progress.wanted - shortage.progress.fit);

            Some(vec![raise_cap(
                cluster.quotas.named(quota)?,
                &cap.measure,
                cap.used().saturating_add(more),
            )])
        });
        self.before_request(Remedy::RaiseLimit, steps)
    }

    pub(super) fn raise_limit(&self) -> Vec<Attempt> {
        match self.refusal {
            Refusal::UserLimit { kind, limit, .. } => {
                self.raised(limit + 1, limits::COUNT, |value| {
                    let mut options = SettingsOptions::default();
                    *match kind {
                        JobType::Authenticated => &mut options.authenticated,
                        JobType::Anonymous => &mut options.anonymous,
                        JobType::Asynchronous => &mut options.asynchronous,
                    } = Some(Some(value));
                    Command::Set(options)
                })
            }
            Refusal::OverShare { consumer, group, .. } => self.raise_share(consumer, group),
            Refusal::NoCapacity(_) | Refusal::CannotDrain { .. } => self.raise_quotas(),
            Refusal::Waits(wait, _) => self.before_request(
                Remedy::RaiseLimit,
                raise_for(self.cluster, wait).map(|step| vec![step]),
            ),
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
