//! Works out what `PrivateData` hid from the user who took a snapshot, and fills in the accounts
//! and limits that other outputs still show.
//!
//! Root and operators see everything. No output says who ran it, so that is told from things in the
//! snapshot that nobody else could have seen.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::engine::model::caveats::Caveat;
use crate::engine::model::units::Decimal;
use crate::sources::caveats::applicable;
use crate::sources::slurm::associations::Association;
use crate::sources::slurm::jobs::{Job, Phase};
use crate::sources::slurm::outputs::{OutputKind, Outputs};
use crate::sources::slurm::site::Site;

/// The parts of a site that its snapshot lacks.
#[derive(Clone, Copy, Debug, Default)]
pub struct Hidden {
    jobs: bool,
    reservations: bool,
    /// The controller showed only the user's own associations, with their usage and limits.
    pub usage: bool,
    /// Some users are missing, or it is not known which account is above which.
    accounts: bool,
    /// No output shows the limits of the root account.
    root_limits: bool,
}

fn is_private(site: &Site, word: &str) -> bool {
    site.config.iter().flat_map(|config| &config.private_data).any(|private| private == word)
}

/// Whether the controller listed the root account, which it does not for users under
/// `PrivateData=usage`.
fn shows_root_account(site: &Site) -> bool {
    let shares = site.shares.iter().flat_map(|shares| &shares.associations);
    site.cached_associations.iter().chain(shares).any(Association::is_root)
}

/// Whether the jobs are those of several users, and account for every busy node. The coordinator of
/// an account also sees other users' jobs, but only in that account.
fn shows_everybodys_jobs(site: &Site) -> bool {
    let users: BTreeSet<_> = site.jobs.iter().filter_map(|job| job.user.as_ref()).collect();
    let in_use: HashSet<_> = site.jobs.iter().flat_map(|job| &job.nodes).collect();
    let mut busy_nodes = site.nodes.iter().filter(|node| node.allocated.cpus > 0);
    users.len() > 1 && busy_nodes.all(|node| in_use.contains(&node.name))
}

/// A user sees only the reservations that are open to that user.
fn shows_reservation_of_root(site: &Site) -> bool {
    site.reservations
        .iter()
        .any(|reservation| matches!(&reservation.spec.users[..], [user] if &**user == "root"))
}

fn is_taken_by_operator(site: &Site, outputs: &Outputs) -> bool {
    // If nodes or partitions are private, Slurm refuses to list any of them to others.
    outputs.is_from_root
        || is_private(site, "nodes")
        || (is_private(site, "partitions") && outputs.has(OutputKind::Partitions))
        || (is_private(site, "usage") && shows_root_account(site))
        || (is_private(site, "reservations") && shows_reservation_of_root(site))
        || (is_private(site, "jobs") && shows_everybodys_jobs(site))
}

impl Hidden {
    pub fn of(site: &Site, outputs: &Outputs) -> Self {
        let has_associations = outputs.has(OutputKind::AssociationManager) || site.shares.is_some();
        let usage = is_private(site, "usage") && has_associations && !shows_root_account(site);
        let is_only_own = usage && !site.cached_associations.is_empty();
        let sees_all = !is_only_own && is_taken_by_operator(site, outputs);
        let usage = usage && !sees_all;

        // Where limits are enforced, each association counts its jobs, and the root counts all.
        let unfinished = site.jobs.iter().filter(|job| job.phase != Phase::Finished);
        let counts = site.cached_associations.iter().map(|association| association.submitted_jobs);
        let lacks_counted_jobs = counts.max() > Some(unfinished.map(Job::copies).sum());
        let counts_all_jobs =
            site.enforces_limits() && site.cached_associations.iter().any(Association::is_root);

        let listed = site.qos_access.as_deref().unwrap_or_default();
        let users: BTreeSet<_> = listed.iter().filter_map(|row| row.user.as_ref()).collect();
        let lacks_users = listed.is_empty() || (is_private(site, "users") && users.len() < 2);
        let has_access_lists = site
            .partitions
            .iter()
            .any(|partition| !partition.spec.accounts.is_empty())
            || site.reservations.iter().any(|reservation| !reservation.spec.accounts.is_empty());
        let lacks_parents = listed.iter().filter(|row| lacks_parent(row)).count() > 1;
        let shows_root_limits = listed.iter().any(|row| row.is_root() && !row.has_hidden_limits);
        Self {
            jobs: lacks_counted_jobs || (is_private(site, "jobs") && !sees_all && !counts_all_jobs),
            reservations: is_private(site, "reservations") && !sees_all,
            usage,
            accounts: usage && (lacks_users || (lacks_parents && has_access_lists)),
            root_limits: usage && site.enforces_limits() && !shows_root_limits,
        }
    }

    /// The caveats of the whole cluster. `has_fair_share` says whether usage orders the queue.
    pub fn caveats(self, has_fair_share: bool) -> Vec<Caveat> {
        applicable(&[
            (self.jobs, Caveat::HiddenJobs),
            (self.reservations, Caveat::HiddenReservations),
            (self.accounts, Caveat::HiddenAccounts),
            (self.root_limits, Caveat::HiddenLimits),
            (self.usage, Caveat::HiddenUsage),
            (self.usage && has_fair_share, Caveat::QueueOrder),
        ])
    }
}

fn lacks_parent(association: &Association) -> bool {
    association.user.is_none() && !association.is_root() && association.parent.is_none()
}

/// All known associations, with parents before their children: those that the database `listed`,
/// and the user's `own`, of which the controller says more.
pub fn all_associations(listed: &[Association], own: &[Association]) -> Vec<Association> {
    let id = |association: &Association| (association.account.clone(), association.user.clone());
    let own_by_id: HashMap<_, _> = own.iter().map(|known| (id(known), known)).collect();
    let mut accounts_of_user = HashMap::<_, BTreeSet<_>>::new();
    for row in listed.iter().filter(|row| row.user.is_some()) {
        accounts_of_user.entry(&row.user).or_default().insert(&row.account);
    }

    let mut all = Vec::new();
    let mut accounts = HashSet::new();
    // An account comes after those above it, so any earlier one may be its unknown parent.
    let mut follows_limited_account = false;
    for row in listed {
        let known = own_by_id.get(&id(row));
        if row.user.is_none() {
            let mut account = known.map_or(row, |known| *known).clone();
            account.has_hidden_limits |= lacks_parent(&account) && follows_limited_account;
            follows_limited_account |= !account.is_root() && !account.limits.is_empty();
            accounts.insert(&row.account);
            all.push(account);
        } else if known.is_none() {
            // The list does not say which of several accounts is the user's default.
            let has_several = accounts_of_user.get(&row.user).is_some_and(|names| names.len() > 1);
            all.push(Association {
                has_hidden_limits: row.has_hidden_limits || has_several,
                ..row.clone()
            });
        }
    }
    for known in own {
        let is_new_account = accounts.insert(&known.account);
        if is_new_account && known.user.is_some() {
            all.push(Association {
                account: known.account.clone(),
                shares: Some(Decimal::ONE),
                has_hidden_limits: true,
                ..Association::default()
            });
        }
        if is_new_account || known.user.is_some() {
            all.push(known.clone());
        }
    }
    all
}
