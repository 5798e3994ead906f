//! Raising the limit that stands in the way, by as little as will do.

use super::{Attempt, Remedy, Trial};
use crate::engine::command::EditVerb;
use crate::engine::jobs::JobType;
use crate::engine::settings::SettingsOptions;
use crate::engine::shares::{ConsumerOptions, Policy};
use crate::engine::units::Decimal;
use crate::engine::{Command, Name, Refusal, limits};
use crate::plan::search::least;

impl Trial<'_> {
    fn raised(&self, from: u64, most: u64, step: impl Fn(u64) -> Command) -> Vec<Attempt> {
        let works = |value| self.accepts(&[step(value)], self.request);
        let value = (from <= most && works(most)).then(|| least(from, most, self.watch, works)).flatten();
        self.before_request(Remedy::RaiseLimit, value.map(|value| vec![step(value)]))
    }

    fn raise_share(&self, name: &Name, group: &Name) -> Vec<Attempt> {
        let cluster = self.cluster;
        let Some(leaf) = cluster.consumer_id(group, name) else { return Vec::new() };
        let (policy, slots) = (cluster.groups[group].spec.policy, cluster.groups[group].slots.min(limits::COUNT));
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
                attempts.extend(now.map(|now| self.raised(now + 1, most, step)).unwrap_or_default());
            };
            raise(figures.share_limit, slots, |options, value| options.share_limit = Some(Some(value)));
            raise(figures.borrow_limit.filter(|_| policy == Policy::Ownership), slots, |options, value| {
                options.borrow_limit = Some(Some(value))
            });
            let ratio = (policy != Policy::Hybrid).then_some(figures.ratio.0 / Decimal::SCALE);
            raise(ratio, limits::COUNT, |options, value| options.ratio = Some(Decimal::whole(value)));
        }
        attempts
    }

    pub(super) fn raise_limit(&self) -> Vec<Attempt> {
        match self.refusal {
            Refusal::UserLimit { kind, limit, .. } => self.raised(limit + 1, limits::COUNT, |value| {
                let mut options = SettingsOptions::default();
                *match kind {
                    JobType::Authenticated => &mut options.authenticated,
                    JobType::Anonymous => &mut options.anonymous,
                    JobType::Asynchronous => &mut options.asynchronous,
                } = Some(Some(value));
                Command::Set(options)
            }),
            Refusal::OverShare { consumer, group, .. } => self.raise_share(consumer, group),
            Refusal::TooFewThreads { threads, .. } => {
                let step = Command::Set(SettingsOptions { min_threads: Some(*threads), ..Default::default() });
                self.before_request(Remedy::RaiseLimit, Some(vec![step]))
            }
            _ => Vec::new(),
        }
    }
}
