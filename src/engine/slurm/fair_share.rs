//! Fair share, as Slurm works it out from shares and past usage: by Fair Tree, or by the classic
//! formula.

use std::collections::BTreeMap;

use crate::engine::model::cluster::Cluster;
use crate::engine::model::shares::Consumer;
use crate::engine::model::slurm::policy::FairShare;
use crate::engine::model::table::ConsumerId;

/// An account or a user among those with which it competes.
#[derive(Clone, Copy, Debug, Default)]
pub struct FairShareFactors {
    /// Its own and that of all below it.
    pub usage: u64,
    /// Its part of its rivals' shares and of their usage. Under the classic formula, of the whole
    /// cluster's.
    pub share_part: f64,
    pub usage_part: f64,
    /// Under Fair Tree: the first over the second, by which rivals are ranked.
    pub level: Option<f64>,
    /// From 0 to 1. Under Fair Tree only users have one.
    pub factor: Option<f64>,
}

fn part(of: u64, whole: u64) -> f64 {
    if whole == 0 { 0.0 } else { of as f64 / whole as f64 }
}

impl Consumer {
    pub fn is_user(&self) -> bool {
        self.children.is_empty() && !self.spec.account
    }

    fn shares(&self) -> u64 {
        if self.spec.as_parent { 0 } else { self.spec.ratio.0 }
    }
}

struct Tree<'a> {
    cluster: &'a Cluster,
    standings: BTreeMap<ConsumerId, FairShareFactors>,
    users: u64,
    /// Under Fair Tree: how many users are yet to be ranked, and the rank that was last given.
    unranked: u64,
    rank: u64,
}

impl Tree<'_> {
    fn sum_usage(&mut self, ids: &imbl::Vector<ConsumerId>) -> u64 {
        let (cluster, mut sum) = (self.cluster, 0u64);
        for (id, consumer) in ids.iter().map(|&id| (id, &cluster.consumers[id])) {
            let usage = consumer.spec.usage.saturating_add(self.sum_usage(&consumer.children));
            self.standings.insert(id, FairShareFactors { usage, ..FairShareFactors::default() });
            (sum, self.users) =
                (sum.saturating_add(usage), self.users + u64::from(consumer.is_user()));
        }
        sum
    }

    /// The members of an account that is marked `parent` take its place.
    fn rivals(&self, ids: &imbl::Vector<ConsumerId>) -> Vec<ConsumerId> {
        let each = |&id: &ConsumerId| match &self.cluster.consumers[id] {
            consumer if consumer.spec.as_parent && !consumer.is_user() => {
                self.rivals(&consumer.children)
            }
            _ => vec![id],
        };
        ids.iter().flat_map(each).collect()
    }

    fn all_shares(&self, rivals: &[ConsumerId]) -> u64 {
        rivals.iter().fold(0, |sum, &id| sum.saturating_add(self.cluster.consumers[id].shares()))
    }

    /// `is_tied` if the account that they are in is level with the one before it.
    fn rank(&mut self, ids: &imbl::Vector<ConsumerId>, usage: u64, is_tied: bool) {
        let (cluster, rivals) = (self.cluster, self.rivals(ids));
        let (shares, mut levels) = (self.all_shares(&rivals), Vec::new());
        for id in rivals {
            let (consumer, standing) =
                (&cluster.consumers[id], self.standings.entry(id).or_default());
            (standing.share_part, standing.usage_part) =
                (part(consumer.shares(), shares), part(standing.usage, usage));
            // One division, so that equal levels come out equal.
            let level = match consumer.shares() {
                _ if consumer.spec.as_parent => f64::INFINITY,
                0 => 0.0,
                own => own as f64 / standing.usage as f64,
            };
            standing.level =
                Some(if level.is_finite() { level * part(usage, shares) } else { level });
            levels.push((level, consumer, id));
        }
        levels.sort_by(|a, b| b.0.total_cmp(&a.0).then(b.1.is_user().cmp(&a.1.is_user())));
        for (at, &(level, consumer, id)) in levels.iter().enumerate() {
            let is_tied = if at == 0 { is_tied } else { levels[at - 1].0 == level };
            if consumer.is_user() {
                self.rank = if is_tied { self.rank } else { self.unranked };
                self.standings.entry(id).or_default().factor = Some(part(self.rank, self.users));
                self.unranked -= 1;
            } else {
                self.rank(&consumer.children, self.standings[&id].usage, is_tied);
            }
        }
    }

    /// `above` is the standing of their account, unless that is the root.
    fn decay(
        &mut self,
        ids: &imbl::Vector<ConsumerId>,
        above: Option<FairShareFactors>,
        total: u64,
        damping: f64,
    ) {
        let (cluster, rivals) = (self.cluster, self.rivals(ids));
        let shares = self.all_shares(&rivals);
        for (id, consumer) in rivals.into_iter().map(|id| (id, &cluster.consumers[id])) {
            let standing = self.standings.entry(id).or_default();
            let (own, used) = (part(consumer.shares(), shares), part(standing.usage, total));
            (standing.share_part, standing.usage_part) = match above {
                Some(above) if consumer.spec.as_parent => (above.share_part, above.usage_part),
                Some(above) => (above.share_part * own, used + (above.usage_part - used) * own),
                None => (own, used),
            };
            let factor = (-standing.usage_part / standing.share_part / damping).exp2();
            standing.factor = Some(if standing.share_part > 0.0 { factor } else { 0.0 });
            let standing = *standing;
            self.decay(&consumer.children, Some(standing), total, damping);
        }
    }
}

impl Cluster {
    /// Of every consumer in the groups that Slurm schedules.
    pub fn fair_shares(&self) -> BTreeMap<ConsumerId, FairShareFactors> {
        let mut all = BTreeMap::new();
        for (scheduler, group) in self
            .catalog
            .schedulers
            .iter()
            .filter_map(|(name, it)| Some((it, self.groups.get(name)?)))
        {
            let mut tree =
                Tree { cluster: self, standings: BTreeMap::new(), users: 0, unranked: 0, rank: 0 };
            let total = tree.sum_usage(&group.roots);
            (tree.unranked, tree.rank) = (tree.users, tree.users);
            match scheduler.fair_share {
                FairShare::Tree => tree.rank(&group.roots, total, false),
                FairShare::Classic => {
                    tree.decay(&group.roots, None, total, scheduler.damping.max(1) as f64)
                }
            }
            all.append(&mut tree.standings);
        }
        all
    }
}
