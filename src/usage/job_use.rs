//! The CPU time and memory that finished jobs were given and really used, by account and user.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::engine::Name;
use crate::sort::StableSort;

/// An amount multiplied by the time for which it was held, summed over some jobs. A job whose use
/// is unknown is in neither figure.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Efficiency {
    pub jobs: u64,
    pub requested: u128,
    pub used: u128,
}

/// The sums of some jobs.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct JobTotals {
    pub jobs: u64,
    /// In milliseconds of one CPU.
    pub cpu: Efficiency,
    /// In byte-seconds. A job counts as using its peak for all of its run.
    pub memory: Efficiency,
}

/// The jobs of one account, or of one user in it. A name that the log lacks is `None`.
#[derive(Clone, Debug, PartialEq)]
pub struct OwnerUse {
    pub account: Option<Name>,
    /// `None` in the total of an account.
    pub user: Option<Name>,
    pub totals: JobTotals,
}

/// All that a log of jobs says about their use.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct JobUse {
    /// Where the log was read from.
    pub origin: String,
    pub all: JobTotals,
    /// By account and user.
    owners: BTreeMap<(Option<Name>, Option<Name>), JobTotals>,
    /// How many jobs were left out because they have not ended, and how many never ran.
    pub unfinished: u64,
    pub never_ran: u64,
    /// Some step has the memory of its largest task, but not its number of tasks.
    pub lacks_task_counts: bool,
    /// How many rows could not be read, and the line and the cause of the first few.
    pub bad_rows: u64,
    pub first_bad_rows: Vec<(usize, String)>,
}

impl Efficiency {
    /// The figures of one job, or nothing if it lacks either.
    pub fn of_job(requested: u128, used: Option<u128>) -> Self {
        match used {
            Some(used) if requested > 0 => Self { jobs: 1, requested, used },
            Some(_) | None => Self::default(),
        }
    }

    fn add(&mut self, other: Self) {
        self.jobs += other.jobs;
        self.requested = self.requested.saturating_add(other.requested);
        self.used = self.used.saturating_add(other.used);
    }

    fn unused(self) -> u128 {
        self.requested.saturating_sub(self.used)
    }
}

impl JobTotals {
    fn add(&mut self, other: Self) {
        self.jobs += other.jobs;
        self.cpu.add(other.cpu);
        self.memory.add(other.memory);
    }

    fn waste(self) -> (u128, u128) {
        (self.cpu.unused(), self.memory.unused())
    }
}

impl JobUse {
    pub fn add(&mut self, account: Option<Name>, user: Option<Name>, job: JobTotals) {
        self.all.add(job);
        self.owners.entry((account, user)).or_default().add(job);
    }

    /// Each account, followed by its users. Those that left most CPU time unused come first.
    pub fn by_owner(&self) -> Vec<OwnerUse> {
        let mut accounts = BTreeMap::<&Option<Name>, JobTotals>::new();
        let mut rows = Vec::new();
        for ((account, user), &totals) in &self.owners {
            accounts.entry(account).or_default().add(totals);
            if user.is_some() || account.is_none() {
                rows.push(OwnerUse { account: account.clone(), user: user.clone(), totals });
            }
        }
        for (&account, &totals) in accounts.iter().filter(|(account, _)| account.is_some()) {
            rows.push(OwnerUse { account: account.clone(), user: None, totals });
        }
        rows.stable_sort_by_key(|row| {
            let of_account = accounts.get(&row.account).map(|totals| totals.waste());
            let account = (Reverse(of_account), row.account.clone());
            (account, row.user.is_some(), Reverse(row.totals.waste()))
        });
        rows
    }
}
