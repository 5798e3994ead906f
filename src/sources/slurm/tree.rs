//! Builds the tree of consumers that stands for Slurm's accounts and users, and the quotas that
//! stand for their limits.

use std::collections::{HashMap, HashSet};

use crate::engine::Name;
use crate::engine::model::caveats::Caveat;
use crate::engine::model::limits;
use crate::engine::model::quota::{QuotaSpec, ROOT};
use crate::engine::model::shares::ConsumerSpec;
use crate::engine::model::units::Decimal;
use crate::sources::caveats::{CaveatCounts, applicable};
use crate::sources::names::{Names, to_name};
use crate::sources::slurm::associations::{Association, ROOT_ACCOUNT};
use crate::sources::slurm::site::Site;

const MERGED: &str = "a user's further associations in one account are merged into the first";
const UNLISTED: &str = "has jobs but is not in sshare's list, so it is given one share";

/// An account or a user in the tree.
pub struct Member {
    /// The consumer's name, such as `science/physics/ada`.
    pub path: Name,
    pub spec: ConsumerSpec,
    /// The index of the account above this member.
    parent: Option<usize>,
}

#[derive(PartialEq, Eq, Hash)]
struct MemberId {
    account: String,
    /// `None` for the account itself.
    user: Option<String>,
}

impl MemberId {
    fn new(account: &str, user: Option<&str>) -> Self {
        Self { account: account.to_owned(), user: user.map(str::to_owned) }
    }
}

#[derive(Default)]
pub struct AccountTree {
    /// Parents come before their children. The root account is not a member.
    pub members: Vec<Member>,
    pub quotas: Vec<QuotaSpec>,
    /// Whether the root account has limits that are not modelled.
    pub root_has_other_limits: bool,
    pub caveats: CaveatCounts,
    /// The index in `members` of each account and user.
    indexes: HashMap<MemberId, usize>,
    paths: Names,
    /// Whether a user or an account that is not listed may have limits.
    hides_limits: bool,
}

impl AccountTree {
    /// Builds the tree from `sshare`, or else from `assoc_mgr`. It is `None` if neither lists any
    /// account.
    pub fn of(site: &Site) -> Option<Self> {
        let associations =
            site.shares.as_ref().map_or(&site.cached_associations, |shares| &shares.associations);
        let mut tree =
            Self { hides_limits: site.hidden.usage && site.enforces_limits(), ..Self::default() };
        tree.add_associations(associations);
        if tree.members.is_empty() {
            return None;
        }
        tree.adjust_accounts_for_members();
        for association in &site.cached_associations {
            tree.add_limits(association, site.enforces_limits());
        }
        for association in site.qos_access.iter().flatten() {
            tree.add_qos_access(association);
        }
        Some(tree)
    }

    fn find(&self, account: &str, user: Option<&str>) -> Option<usize> {
        self.indexes.get(&MemberId::new(account, user)).copied()
    }

    fn add_associations(&mut self, associations: &[Association]) {
        let users: HashSet<_> = associations
            .iter()
            .filter_map(|association| {
                Some((association.account.as_str(), association.user.as_deref()?))
            })
            .collect();
        for association in associations.iter().filter(|association| !association.is_root()) {
            let account = association.account.as_str();
            let user = association.user.as_deref();
            if let Some(index) = self.find(account, user) {
                self.caveats.add(1, "association", MERGED);
                self.members[index].spec.unmodelled = vec![Caveat::OtherLimits];
                continue;
            }
            let parent = if user.is_some() { Some(account) } else { association.parent.as_deref() };
            // The model knows a user by the last part of its path. So if an account has a user and
            // a subaccount of the same name, the subaccount is the one that gets a
            // suffix.
            let is_also_a_user = parent.is_some_and(|parent| users.contains(&(parent, account)));
            let name = match user {
                Some(user) => user.to_owned(),
                None if is_also_a_user => format!("{account}~account"),
                None => account.to_owned(),
            };
            let spec = ConsumerSpec {
                ratio: association.shares.unwrap_or(Decimal::ONE),
                as_parent: association.shares.is_none(),
                usage: association.usage,
                ..ConsumerSpec::default()
            };
            let parent = parent.and_then(|account| self.find(account, None));
            self.add(MemberId::new(account, user), &name, parent, spec);
        }
    }

    /// Adds a member whose path ends in `name`, and returns its index.
    fn add(
        &mut self,
        id: MemberId,
        name: &str,
        parent: Option<usize>,
        spec: ConsumerSpec,
    ) -> usize {
        let name = to_name(&name.replace('/', "_"));
        // A member whose path would be too deep or too long goes to the top of the tree instead.
        let has_room = |path: &Name| {
            path.split('/').count() < limits::TREE_DEPTH
                && path.len() + name.len() < limits::NAME_BYTES - 16
        };
        let parent = parent.filter(|&index| has_room(&self.members[index].path));
        let path = match parent {
            Some(index) => {
                // The key `account` is needed only to tell an account with no members from a user.
                self.members[index].spec.account = false;
                format!("{}/{name}", self.members[index].path)
            }
            None => name.to_string(),
        };
        let spec = ConsumerSpec { account: id.user.is_none(), ..spec };
        let index = self.members.len();
        self.members.push(Member { path: self.paths.unique(&path), spec, parent });
        self.indexes.insert(id, index);
        index
    }

    /// Slurm's usage of an account includes that of its members, which the model adds by itself. So
    /// each account keeps only the rest. An account whose shares are set to `parent` gets the sum
    /// of its members' shares.
    fn adjust_accounts_for_members(&mut self) {
        #[derive(Clone, Copy, Default)]
        struct Totals {
            usage: u64,
            shares: u64,
        }
        let mut totals_below = vec![Totals::default(); self.members.len()];
        for (index, Member { spec, parent, .. }) in self.members.iter_mut().enumerate().rev() {
            let below = totals_below[index];
            spec.usage = spec.usage.saturating_sub(below.usage);
            if spec.as_parent && below.shares > 0 {
                spec.ratio = Decimal(below.shares).min(Decimal::whole(limits::COUNT));
            }
            if let Some(parent) = *parent {
                let totals = &mut totals_below[parent];
                totals.usage = totals.usage.saturating_add(below.usage + spec.usage);
                totals.shares = totals.shares.saturating_add(spec.ratio.0);
            }
        }
    }

    /// Takes from a record of `assoc_mgr` whether it is a user's default account, and its limits if
    /// Slurm enforces them.
    fn add_limits(&mut self, association: &Association, are_enforced: bool) {
        let has_other_limits =
            are_enforced && (association.limits.has_unmodelled || association.is_for_partition);
        let path = if association.is_root() {
            self.root_has_other_limits |= has_other_limits;
            ROOT.into()
        } else {
            let Some(index) = self.find(&association.account, association.user.as_deref()) else {
                return;
            };
            let Member { path, spec, .. } = &mut self.members[index];
            spec.default |= association.is_default;
            if has_other_limits {
                spec.unmodelled = vec![Caveat::OtherLimits];
                self.caveats.add_each(1, "association", &spec.unmodelled);
            }
            if are_enforced
                && association.has_hidden_limits
                && !spec.unmodelled.contains(&Caveat::HiddenLimits)
            {
                spec.unmodelled.push(Caveat::HiddenLimits);
                self.caveats.add_each(1, "association", &[Caveat::HiddenLimits]);
            }
            path.clone()
        };
        if are_enforced && !association.is_for_partition {
            for quota in &association.limits.quotas {
                self.quotas.push(QuotaSpec { consumer: Some(path.clone()), ..quota.clone() });
            }
        }
    }

    fn add_qos_access(&mut self, association: &Association) {
        if let Some(user) = &association.user
            && let Some(index) = self.find(&association.account, Some(user))
        {
            let spec = &mut self.members[index].spec;
            spec.qos = association.default_qos.clone().filter(|qos| &**qos != "normal");
            spec.allow_qos.clone_from(&association.allowed_qos);
        }
    }

    /// The names of all accounts below one, sorted.
    pub fn accounts_below(&self, account: &str) -> Vec<Name> {
        let prefix = match self.find(account, None) {
            Some(index) => format!("{}/", self.members[index].path),
            None if account == ROOT_ACCOUNT => String::new(),
            None => return Vec::new(),
        };
        let mut names: Vec<_> = (self.indexes.iter())
            .filter(|&(id, &index)| {
                id.user.is_none() && self.members[index].path.starts_with(&prefix)
            })
            .map(|(id, _)| to_name(&id.account))
            .collect();
        names.sort_unstable();
        names
    }

    /// A suspended job is not in the model, but Slurm counts it against limits. So its user gets a
    /// caveat, and so does each account above that has limits.
    pub fn note_suspended_job(&mut self, account: Option<&str>, user: Option<&str>) {
        let own = account.and_then(|account| self.find(account, user));
        let mut next = own;
        while let Some(index) = next {
            let Member { path, spec, parent } = &mut self.members[index];
            let has_limits =
                self.quotas.iter().any(|quota| quota.consumer.as_ref() == Some(&*path));
            if (next == own || has_limits) && !spec.unmodelled.contains(&Caveat::Suspended) {
                spec.unmodelled.push(Caveat::Suspended);
            }
            next = *parent;
        }
    }

    /// The consumer that a job of this account and user draws on. If the user or the account was
    /// not listed, it is added.
    pub fn consumer_for(&mut self, account: Option<&str>, user: Option<&str>) -> Name {
        let account = account.unwrap_or("no-account");
        let user = user.unwrap_or("no-user");
        if let Some(index) = self.find(account, Some(user)) {
            return self.members[index].path.clone();
        }
        self.caveats.add(1, "association", UNLISTED);
        let spec = ConsumerSpec {
            note: Some(UNLISTED.into()),
            unmodelled: applicable(&[(self.hides_limits, Caveat::HiddenLimits)]),
            ..ConsumerSpec::default()
        };
        let parent = match self.find(account, None) {
            Some(index) => index,
            None => self.add(MemberId::new(account, None), account, None, spec.clone()),
        };
        let index = self.add(MemberId::new(account, Some(user)), user, Some(parent), spec);
        self.members[index].path.clone()
    }
}
