//! Associations as a tree of consumers, with their limits as quotas on it.

use std::collections::HashMap;

use crate::engine::caveats::Caveat;
use crate::engine::quota::QuotaSpec;
use crate::engine::shares::ConsumerSpec;
use crate::engine::slurm::ROOT;
use crate::engine::units::Decimal;
use crate::engine::{Name, limits};
use crate::sources::slurm::associations::{Association, ROOT_ACCOUNT};
use crate::sources::{Caveats, Names, joined_note, label};

pub struct Member {
    pub path: Name,
    pub spec: ConsumerSpec,
    parent: Option<usize>,
}

#[derive(Default)]
pub struct Tree {
    /// Parents come before their children.
    pub members: Vec<Member>,
    pub quotas: Vec<QuotaSpec>,
    /// The position of each account, and of each user in it.
    positions: HashMap<(String, Option<String>), usize>,
    names: Names,
    pub(super) caveats: Caveats,
}

impl Tree {
    pub fn new(all: &[Association]) -> Self {
        let mut tree = Self::default();
        for it in all.iter().filter(|it| it.account != ROOT_ACCOUNT || it.user.is_some()) {
            if let Some(at) = tree.find(&it.account, it.user.as_deref()) {
                tree.caveats.add(
                    1,
                    "association",
                    "a user's further associations in one account are merged into the first",
                );
                tree.members[at].spec.unmodelled = vec![Caveat::OtherLimits];
                continue;
            }
            let parent = if it.user.is_some() { Some(&it.account) } else { it.parent.as_ref() };
            let spec = ConsumerSpec {
                ratio: it.shares.unwrap_or(Decimal::ONE),
                as_parent: it.shares.is_none(),
                usage: it.usage,
                ..ConsumerSpec::default()
            };
            tree.add(
                parent.and_then(|account| tree.find(account, None)),
                &it.account,
                it.user.as_deref(),
                spec,
            );
        }
        tree.settle_branches();
        tree
    }

    /// An account keeps only the usage that its members do not have. One marked `parent` weighs as
    /// much as they do.
    fn settle_branches(&mut self) {
        let mut below = vec![(0u64, 0u64); self.members.len()];
        for (at, Member { spec, parent, .. }) in self.members.iter_mut().enumerate().rev() {
            let (usage, shares) = below[at];
            spec.usage = spec.usage.saturating_sub(usage);
            if spec.as_parent && shares > 0 {
                spec.ratio = Decimal(shares.min(Decimal::whole(limits::COUNT).0));
            }
            if let Some(sums) = parent.map(|parent| &mut below[parent]) {
                *sums = (
                    sums.0.saturating_add(usage + spec.usage),
                    sums.1.saturating_add(spec.ratio.0),
                );
            }
        }
    }

    fn find(&self, account: &str, user: Option<&str>) -> Option<usize> {
        self.positions.get(&(account.into(), user.map(str::to_owned))).copied()
    }

    fn add(
        &mut self,
        parent: Option<usize>,
        account: &str,
        user: Option<&str>,
        spec: ConsumerSpec,
    ) -> usize {
        let own = label(&user.unwrap_or(account).replace('/', "_"));
        // A tree deeper or longer than a path can be goes on from the top.
        let fits = |path: &Name| {
            path.split('/').count() < limits::TREE_DEPTH
                && path.len() + own.len() < limits::NAME_BYTES - 16
        };
        let parent = parent.filter(|&at| fits(&self.members[at].path));
        let path = self.names.unique(
            &parent.map_or(own.to_string(), |at| format!("{}/{own}", self.members[at].path)),
        );
        parent.into_iter().for_each(|at| self.members[at].spec.account = false);
        self.positions.insert((account.into(), user.map(str::to_owned)), self.members.len());
        self.members.push(Member {
            path,
            spec: ConsumerSpec { account: user.is_none(), ..spec },
            parent,
        });
        self.members.len() - 1
    }

    /// Takes the default accounts from `assoc_mgr`; and its limits, if they are enforced. True if
    /// the root has some that are not modelled.
    pub fn add_limits(&mut self, all: &[Association], are_enforced: bool) -> bool {
        let mut root_has_others = false;
        for it in all {
            let is_unknown = are_enforced && (it.limits.has_others || it.is_of_partition);
            let path = if it.account == ROOT_ACCOUNT && it.user.is_none() {
                root_has_others |= is_unknown;
                ROOT.into()
            } else if let Some(Member { path, spec, .. }) =
                self.find(&it.account, it.user.as_deref()).map(|at| &mut self.members[at])
            {
                spec.default |= it.is_default;
                if is_unknown {
                    spec.unmodelled =
                        self.caveats.those(1, "association", [(true, Caveat::OtherLimits)]);
                }
                path.clone()
            } else {
                continue;
            };
            let quotas = it.limits.quotas.iter().filter(|_| are_enforced && !it.is_of_partition);
            self.quotas.extend(
                quotas.map(|quota| QuotaSpec { consumer: Some(path.clone()), ..quota.clone() }),
            );
        }
        root_has_others
    }

    pub fn add_qos(&mut self, all: Vec<Association>) {
        for it in all.into_iter().filter(|it| it.user.is_some()) {
            if let Some(at) = self.find(&it.account, it.user.as_deref()) {
                (self.members[at].spec.qos, self.members[at].spec.allow_qos) =
                    (it.qos.filter(|qos| &**qos != "normal"), it.allow_qos);
            }
        }
    }

    /// The accounts below one.
    pub fn accounts_below(&self, account: &str) -> Vec<Name> {
        let above = self.find(account, None).map(|at| format!("{}/", self.members[at].path));
        let is_below = |at: usize| {
            above
                .as_ref()
                .map_or(account == ROOT_ACCOUNT, |path| self.members[at].path.starts_with(path))
        };
        let mut all: Vec<_> = self
            .positions
            .iter()
            .filter(|&((_, user), &at)| user.is_none() && is_below(at))
            .map(|((name, _), _)| label(name))
            .collect();
        all.sort();
        all
    }

    /// The leaf for a job, added if it was not listed.
    pub fn leaf(&mut self, account: Option<&str>, user: Option<&str>) -> Name {
        let (account, user) = (account.unwrap_or("no-account"), user.unwrap_or("no-user"));
        let at = self.find(account, Some(user)).unwrap_or_else(|| {
            let note = self.caveats.note(
                1,
                "association",
                "has jobs but is not in sshare's list, so it is given one share",
            );
            let spec = ConsumerSpec { note: joined_note(&[note]), ..ConsumerSpec::default() };
            let parent = self
                .find(account, None)
                .unwrap_or_else(|| self.add(None, account, None, spec.clone()));
            self.add(Some(parent), account, Some(user), spec)
        });
        self.members[at].path.clone()
    }
}
