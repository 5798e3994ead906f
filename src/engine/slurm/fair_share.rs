//! Works out fair-share factors from shares and past usage, as Slurm does: by the Fair Tree
//! algorithm, or by the classic formula.

use std::collections::BTreeMap;

use crate::engine::Cluster;
use crate::engine::model::shares::Consumer;
use crate::engine::model::slurm::policy::FairShare;
use crate::engine::model::table::ConsumerId;
use crate::engine::model::units::Decimal;
use crate::sort::StableSort;

/// The fair-share figures of one account or user, as `sshare` shows them.
#[derive(Clone, Copy, Debug, Default)]
pub struct FairShareFactors {
    /// The usage of the consumer and of all consumers below it.
    pub usage: u64,
    /// The consumer's fraction of the shares: among its siblings under Fair Tree, and of the whole
    /// cluster under the classic formula.
    pub share_part: f64,
    /// The consumer's fraction of the usage, among the same consumers as `share_part`.
    pub usage_part: f64,
    /// Fair Tree ranks siblings by this figure, which is `share_part` divided by `usage_part`.
    pub level: Option<f64>,
    /// The fair-share factor, from 0 to 1. Under Fair Tree only users have one.
    pub factor: Option<f64>,
}

fn fraction(part: u64, whole: u64) -> f64 {
    if whole == 0 { 0.0 } else { part as f64 / whole as f64 }
}

/// A consumer with `fairshare=parent` has no shares of its own.
fn shares_of(consumer: &Consumer) -> u64 {
    let Decimal(shares) = consumer.spec.ratio;
    if consumer.spec.as_parent { 0 } else { shares }
}

/// An account or user that Fair Tree is ranking among its siblings.
struct Sibling<'a> {
    id: ConsumerId,
    consumer: &'a Consumer,
    level: f64,
}

/// The state of the calculation for one group's tree of accounts.
struct Calculation<'a> {
    cluster: &'a Cluster,
    factors: BTreeMap<ConsumerId, FairShareFactors>,
    users: u64,
    /// How many users Fair Tree has yet to rank.
    unranked_users: u64,
    /// The rank that Fair Tree gave last. A user who is tied gets the same rank.
    last_rank: u64,
}

impl Calculation<'_> {
    /// Records the usage of these consumers and of all below them, and counts the users. Returns
    /// their total usage.
    fn sum_usage(&mut self, ids: &imbl::Vector<ConsumerId>) -> u64 {
        let mut total = 0u64;
        for &id in ids {
            let consumer = &self.cluster.consumers[id];
            let usage = consumer.spec.usage.saturating_add(self.sum_usage(&consumer.children));
            self.factors.insert(id, FairShareFactors { usage, ..FairShareFactors::default() });
            self.users += u64::from(consumer.is_user());
            total = total.saturating_add(usage);
        }
        total
    }

    /// The consumers that compete with each other among an account's `children`. The members of an
    /// account with `fairshare=parent` take its place.
    fn competitors(&self, children: &imbl::Vector<ConsumerId>) -> Vec<ConsumerId> {
        let mut competitors = Vec::new();
        for &id in children {
            let consumer = &self.cluster.consumers[id];
            if consumer.spec.as_parent && !consumer.is_user() {
                competitors.extend(self.competitors(&consumer.children));
            } else {
                competitors.push(id);
            }
        }
        competitors
    }

    fn total_shares(&self, ids: &[ConsumerId]) -> u64 {
        ids.iter().map(|&id| shares_of(&self.cluster.consumers[id])).fold(0, u64::saturating_add)
    }

    /// Ranks the users at and below an account's `children`, depth first. `is_account_tied` says
    /// whether the account has the same level as the sibling before it.
    fn fair_tree(
        &mut self,
        children: &imbl::Vector<ConsumerId>,
        account_usage: u64,
        is_account_tied: bool,
    ) {
        let cluster = self.cluster;
        let competitors = self.competitors(children);
        let total_shares = self.total_shares(&competitors);
        let mut siblings = Vec::new();
        for id in competitors {
            let consumer = &cluster.consumers[id];
            let shares = shares_of(consumer);
            let factors = self.factors.entry(id).or_default();
            factors.share_part = fraction(shares, total_shares);
            factors.usage_part = fraction(factors.usage, account_usage);
            // Siblings are compared before scaling, so that rounding cannot break a tie.
            let level = if consumer.spec.as_parent {
                f64::INFINITY
            } else if shares == 0 {
                0.0
            } else {
                shares as f64 / factors.usage as f64
            };
            let scale = if level.is_finite() { fraction(account_usage, total_shares) } else { 1.0 };
            factors.level = Some(level * scale);
            siblings.push(Sibling { id, consumer, level });
        }

        // The highest level goes first, and a user goes before an account of the same level.
        siblings.stable_sort_by(|a, b| {
            b.level.total_cmp(&a.level).then(b.consumer.is_user().cmp(&a.consumer.is_user()))
        });
        let mut previous_level = None;
        for Sibling { id, consumer, level } in siblings {
            let is_tied = previous_level.map_or(is_account_tied, |previous| previous == level);
            previous_level = Some(level);
            if consumer.is_user() {
                if !is_tied {
                    self.last_rank = self.unranked_users;
                }
                self.factors.entry(id).or_default().factor =
                    Some(fraction(self.last_rank, self.users));
                self.unranked_users -= 1;
            } else {
                self.fair_tree(&consumer.children, self.factors[&id].usage, is_tied);
            }
        }
    }

    /// Applies the classic formula at and below an account's `children`. `account` has that
    /// account's figures, and is `None` for the root.
    fn classic(
        &mut self,
        children: &imbl::Vector<ConsumerId>,
        account: Option<FairShareFactors>,
        total_usage: u64,
        damping: f64,
    ) {
        let competitors = self.competitors(children);
        let total_shares = self.total_shares(&competitors);
        for id in competitors {
            let consumer = &self.cluster.consumers[id];
            let factors = self.factors.entry(id).or_default();
            let shares = fraction(shares_of(consumer), total_shares);
            let usage = fraction(factors.usage, total_usage);
            let (share_part, usage_part) = match account {
                Some(account) if consumer.spec.as_parent => {
                    (account.share_part, account.usage_part)
                }
                Some(account) => {
                    (account.share_part * shares, usage + (account.usage_part - usage) * shares)
                }
                None => (shares, usage),
            };
            let factor =
                if share_part > 0.0 { (-usage_part / share_part / damping).exp2() } else { 0.0 };
            *factors =
                FairShareFactors { share_part, usage_part, factor: Some(factor), ..*factors };
            let factors = *factors;
            self.classic(&consumer.children, Some(factors), total_usage, damping);
        }
    }
}

impl Cluster {
    /// The fair-share figures of every consumer in the groups that Slurm schedules.
    pub fn fair_shares(&self) -> BTreeMap<ConsumerId, FairShareFactors> {
        let mut all = BTreeMap::new();
        for (name, scheduler) in &self.catalog.schedulers {
            let Some(group) = self.groups.get(name) else { continue };
            let mut calculation = Calculation {
                cluster: self,
                factors: BTreeMap::new(),
                users: 0,
                unranked_users: 0,
                last_rank: 0,
            };
            let total_usage = calculation.sum_usage(&group.roots);
            calculation.unranked_users = calculation.users;
            calculation.last_rank = calculation.users;
            match scheduler.fair_share {
                FairShare::Tree => calculation.fair_tree(&group.roots, total_usage, false),
                FairShare::Classic => calculation.classic(
                    &group.roots,
                    None,
                    total_usage,
                    scheduler.damping.max(1) as f64,
                ),
            }
            all.append(&mut calculation.factors);
        }
        all
    }
}
