//! This machine over the last minutes. It is sampled on another thread, and only while the Host tab
//! is shown.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::console::background::Background;
use crate::console::worker::{Task, Worker};
use crate::engine::CancelToken;
use crate::engine::units::{Bytes, Milli, Seconds};
use crate::report::wording::refusal::headline_for;
use crate::sources::host::activity::{Activity, Disk, disks};
use crate::sources::host::outlook::Outlook;
use crate::sources::host::{Host, Probe};
use crate::workspace::Workspace;

const EVERY: Duration = Duration::from_secs(1);
/// sysinfo needs 200 ms between two readings to tell the use of a CPU.
const FIRST_AFTER: Duration = Duration::from_millis(250);
const DISKS_EVERY: u64 = 10;
pub const KEPT: Seconds = 600;
/// The use of the CPUs that counts against capacity is the mean of so many seconds.
pub const AVERAGED: Seconds = 5;

/// Or why the model cannot take this machine.
pub type Counted = Result<Arc<Outlook>, String>;

pub enum Reading {
    Use(Box<Host>, Activity),
    Disks(Vec<Disk>),
    Failed(String),
}

pub struct Sample {
    pub at: Instant,
    pub cores: Vec<Milli>,
    pub busy: Milli,
    pub memory: Bytes,
}

#[derive(Default)]
pub struct Machine {
    sampler: Option<Task<Reading>>,
    /// The real machine is not read.
    pub is_frozen: bool,
    pub failure: Option<String>,
    pub host: Option<Host>,
    pub activity: Activity,
    pub disks: Vec<Disk>,
    /// Oldest first.
    pub samples: VecDeque<Sample>,
    /// How many samples there have been.
    pub version: u64,
    /// Of a revision and a version.
    outlook: Background<(u64, u64), Option<Counted>>,
}

fn sample(cancel: &CancelToken, send: &dyn Fn(Reading)) {
    let mut probe = match Probe::new() {
        Ok(probe) => probe,
        Err(error) => return send(Reading::Failed(error)),
    };
    // The first reading is only what the second is measured from.
    drop((probe.read(), probe.activity()));
    std::thread::sleep(FIRST_AFTER);
    for nth in (0..).take_while(|_| !cancel.is_cancelled()) {
        send(Reading::Use(Box::new(probe.read()), probe.activity()));
        if nth % DISKS_EVERY == 0 {
            send(Reading::Disks(disks()));
        }
        std::thread::sleep(EVERY);
    }
}

impl Machine {
    pub fn take(&mut self, reading: Reading, at: Instant) {
        match reading {
            Reading::Use(host, activity) => {
                let (cores, busy) = (activity.cores.clone(), activity.busy(host.cores()));
                self.samples.retain(|sample| at.duration_since(sample.at).as_secs() <= KEPT);
                self.samples.push_back(Sample { at, cores, busy, memory: host.memory_in_use });
                (self.host, self.activity, self.version) =
                    (Some(*host), activity, self.version + 1);
            }
            Reading::Disks(disks) => self.disks = disks,
            Reading::Failed(error) => self.failure = Some(error),
        }
    }

    /// Whole seconds from the newest sample.
    pub fn age(&self, sample: &Sample) -> Seconds {
        self.samples.back().map_or(0, |newest| {
            newest.at.duration_since(sample.at).as_secs_f64().round() as Seconds
        })
    }

    /// `None` for a time at which the tab was not shown.
    pub fn sample_at(&self, age: Seconds) -> Option<&Sample> {
        let newer = self.samples.partition_point(|sample| self.age(sample) > age);
        self.samples.get(newer).filter(|sample| age - self.age(sample) <= 1)
    }

    pub fn busy(&self) -> Milli {
        let recent: Vec<_> =
            self.samples.iter().rev().take_while(|sample| self.age(sample) < AVERAGED).collect();
        recent
            .iter()
            .map(|sample| sample.busy)
            .sum::<Milli>()
            .checked_div(recent.len() as u64)
            .unwrap_or(0)
    }

    /// Never one of an earlier cluster, or of an earlier visit to the tab.
    pub fn outlook(&self) -> Option<&Counted> {
        self.outlook.value.as_ref()
    }

    pub fn outlook_version(&self) -> u64 {
        self.outlook.version()
    }

    pub fn is_sampling(&self) -> bool {
        self.sampler.is_some()
    }

    pub fn forget_outlook(&mut self) {
        self.outlook.clear();
    }

    /// True if there is news.
    pub fn follow(
        &mut self,
        is_shown: bool,
        workspace: &Workspace,
        worker: &Worker,
        deadline: Instant,
    ) -> bool {
        if !is_shown {
            if self.sampler.take().is_some() {
                self.host = None;
            }
            self.forget_outlook();
            return false;
        }
        if !self.is_sampling() && !self.is_frozen {
            self.sampler = Some(worker.spawn(sample));
        }
        let mut news = false;
        while let Some(reading) =
            self.sampler.as_mut().and_then(|sampler| sampler.next(Instant::now()))
        {
            self.take(reading, Instant::now());
            news = true;
        }
        let key = (workspace.revision(), self.version);
        if let Some(host) = self
            .host
            .clone()
            .filter(|_| self.outlook.key() != Some(&key) && self.outlook.progress().is_none())
        {
            let (cluster, busy, shown) =
                (workspace.cluster().clone(), self.busy(), self.outlook.value.take());
            self.outlook.set(Some(key), shown);
            self.outlook.start(worker, move |filler| {
                let outlook = Outlook::of(&cluster, &host, busy, filler.cancel);
                let outlook =
                    outlook.map(Arc::new).map_err(|refusal| headline_for(&cluster, &refusal, None));
                filler.update(|value| *value = Some(outlook));
            });
        }
        news | self.outlook.collect(|_, _| deadline)
    }
}
