//! The use of this machine over the last minutes. It is sampled on a worker thread, and only while
//! the Host tab is shown.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use crate::console::basics::background::Background;
use crate::console::basics::worker::{Task, Worker};
use crate::engine::CancelToken;
use crate::engine::model::units::{Bytes, Milli, Seconds};
use crate::file::samples::EMPTY;
use crate::report::wording::refusal::headline_for;
use crate::sources::host::activity::{Activity, Disk, disks};
use crate::sources::host::fit::HostFit;
use crate::sources::host::{Host, Probe};
use crate::workspace::{Origin, Workspace};

const SAMPLE_INTERVAL: Duration = Duration::from_secs(1);
/// sysinfo needs 200 ms between two readings to measure the use of a CPU.
const FIRST_SAMPLE_DELAY: Duration = Duration::from_millis(250);
/// Disks change slowly, so they are read only once in this many samples.
const SAMPLES_PER_DISK_READING: u64 = 10;
/// How long samples are kept.
pub const SAMPLE_HISTORY: Seconds = 600;
/// The CPU use that counts against capacity is the mean over this many seconds.
pub const CPU_AVERAGE_WINDOW: Seconds = 5;

/// The cluster refused to take this machine as a node.
#[derive(Debug, thiserror::Error)]
#[error("The model cannot take this machine. {headline}")]
pub struct HostRefused {
    headline: String,
}

/// A message from the sampling thread.
pub enum Reading {
    Use(Box<Host>, Activity),
    Disks(Vec<Disk>),
    /// This machine cannot be measured, for the given reason.
    Failed(String),
}

pub struct UsageSample {
    pub at: Instant,
    /// The use of each core.
    pub cores: Vec<Milli>,
    /// The use of all cores together.
    pub cpu: Milli,
    pub memory: Bytes,
}

/// The counts of work that would fit depend on the cluster and on the latest sample.
#[derive(PartialEq)]
struct HostFitKey {
    revision: u64,
    sample_count: u64,
}

#[derive(Default)]
pub struct HostMonitor {
    sampler: Option<Task<Reading>>,
    /// Tests set this, so that the real machine is not read.
    pub is_frozen: bool,
    /// Why this machine cannot be measured, if it cannot.
    pub failure: Option<String>,
    /// The machine as last read, but with the mean CPU use of the last seconds.
    pub machine: Option<Host>,
    pub activity: Activity,
    pub disks: Vec<Disk>,
    /// The oldest sample comes first.
    pub samples: VecDeque<UsageSample>,
    /// How many samples have ever been taken.
    pub sample_count: u64,
    host_fit: Background<HostFitKey, Option<Result<HostFit, HostRefused>>>,
}

fn sample_until_cancelled(cancel: &CancelToken, send: &dyn Fn(Reading)) {
    let mut probe = match Probe::new() {
        Ok(probe) => probe,
        Err(error) => return send(Reading::Failed(error.to_string())),
    };
    probe.start_measuring();
    std::thread::sleep(FIRST_SAMPLE_DELAY);
    for count in (0..).take_while(|_| !cancel.is_cancelled()) {
        send(Reading::Use(Box::new(probe.measure()), probe.activity()));
        if count % SAMPLES_PER_DISK_READING == 0 {
            send(Reading::Disks(disks()));
        }
        std::thread::sleep(SAMPLE_INTERVAL);
    }
}

impl HostMonitor {
    pub fn record(&mut self, reading: Reading, at: Instant) {
        match reading {
            Reading::Use(mut machine, activity) => {
                self.samples
                    .retain(|sample| at.duration_since(sample.at).as_secs() <= SAMPLE_HISTORY);
                self.samples.push_back(UsageSample {
                    at,
                    cores: activity.cores.clone(),
                    cpu: machine.cpu_in_use,
                    memory: machine.memory_in_use,
                });
                machine.cpu_in_use = self.mean_cpu();
                self.machine = Some(*machine);
                self.activity = activity;
                self.sample_count += 1;
            }
            Reading::Disks(disks) => self.disks = disks,
            Reading::Failed(reason) => self.failure = Some(reason),
        }
    }

    /// How many whole seconds `sample` was taken before the newest one.
    pub fn age(&self, sample: &UsageSample) -> Seconds {
        let Some(newest) = self.samples.back() else { return 0 };
        newest.at.duration_since(sample.at).as_secs_f64().round() as Seconds
    }

    /// The sample of the given age, or `None` if the tab was not shown at that time.
    pub fn sample_at(&self, age: Seconds) -> Option<&UsageSample> {
        let index = self.samples.partition_point(|sample| self.age(sample) > age);
        self.samples.get(index).filter(|sample| age - self.age(sample) <= 1)
    }

    fn mean_cpu(&self) -> Milli {
        let recent =
            self.samples.iter().rev().take_while(|sample| self.age(sample) < CPU_AVERAGE_WINDOW);
        let uses: Vec<Milli> = recent.map(|sample| sample.cpu).collect();
        uses.iter().sum::<Milli>().checked_div(uses.len() as u64).unwrap_or(0)
    }

    /// How much more work this machine could take. The result is never one for an
    /// earlier cluster, or from an earlier visit to the tab.
    pub fn host_fit(&self) -> Option<&Result<HostFit, HostRefused>> {
        self.host_fit.value.as_ref()
    }

    pub fn host_fit_version(&self) -> u64 {
        self.host_fit.version()
    }

    pub fn clear_host_fit(&mut self) {
        self.host_fit.clear();
    }

    /// Whether the machine has been read, and has no services to show.
    pub fn lacks_services(&self) -> bool {
        self.machine.as_ref().is_some_and(|machine| machine.services.is_empty())
    }

    pub fn is_sampling(&self) -> bool {
        self.sampler.is_some()
    }

    /// Stops sampling, for when the Host tab is not shown.
    pub fn stop(&mut self) {
        if self.sampler.take().is_some() {
            self.machine = None;
        }
        self.clear_host_fit();
    }

    /// Keeps sampling and collects the new readings. Returns whether anything changed.
    pub fn update(&mut self, workspace: &Workspace, worker: &Worker, deadline: Instant) -> bool {
        if !self.is_sampling() && !self.is_frozen {
            self.sampler = Some(worker.spawn(sample_until_cancelled));
        }
        let mut has_changed = false;
        while let Some(reading) =
            self.sampler.as_mut().and_then(|sampler| sampler.receive(Instant::now()))
        {
            self.record(reading, Instant::now());
            has_changed = true;
        }
        self.start_host_fit(workspace, worker);
        has_changed | self.host_fit.collect(&|_, _| deadline)
    }

    /// Starts to count the work that would fit, if the counts are out of date. The old ones stay in
    /// view meanwhile.
    fn start_host_fit(&mut self, workspace: &Workspace, worker: &Worker) {
        let key = HostFitKey { revision: workspace.revision(), sample_count: self.sample_count };
        if self.host_fit.key() == Some(&key) || self.host_fit.is_running() {
            return;
        }
        let Some(machine) = self.machine.clone() else { return };
        let cluster = workspace.cluster().clone();
        // All the work in a cluster that began empty was made by the user.
        let is_sample = matches!(workspace.source.origin, Origin::Sample(name) if name != EMPTY);
        let old = self.host_fit.value.take();
        self.host_fit.reset(key, old);
        self.host_fit.start(worker, move |updater| {
            let host_fit =
                HostFit::of(&cluster, !is_sample, &machine, updater.cancel).map_err(|refusal| {
                    HostRefused { headline: headline_for(&cluster, &refusal, None) }
                });
            updater.update(|value| *value = Some(host_fit));
        });
    }
}
