//! Works out a job's billing, and the minutes that it counts for under Slurm's budgets.
//!
//! A budget caps an amount, such as CPUs or billing, multiplied by time. Its resources have Slurm's
//! names, as [`Tres::amount`] reads them.

use crate::engine::change::Change;
use crate::engine::model::job::Job;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::limits;
use crate::engine::model::quota::{BILLING, Measure, Quota, WALL};
use crate::engine::model::slurm::policy::{Billing, PartitionSpec, TresWeights};
use crate::engine::model::table::JobId;
use crate::engine::model::units::{DAY, Decimal, Seconds};
use crate::engine::slurm::limits::Limits;
use crate::engine::slurm::sizing::SizedRequest;
use crate::engine::slurm::tres::Tres;
use crate::engine::slurm::usage::LimitUsage;
use crate::engine::slurm::{allocations_of, partition_of};
use crate::engine::timeline::start::Start;
use crate::engine::{Cluster, Name};

/// The length of a job that has no time limit.
const YEAR: Seconds = 365 * DAY;

/// The settings that decide what one job is charged in one partition.
#[derive(Clone, Copy)]
pub(super) struct Meter<'a> {
    weights: &'a TresWeights,
    billing: Billing,
    /// Whether a job starts only if it can run to its time limit within the budget.
    pub is_safe: bool,
    length: Seconds,
    usage_factor: Decimal,
    /// Whether the usage factor also applies to the test before the job starts.
    factor_is_safe: bool,
}

/// The minutes that `amount` of a resource comes to in this time.
fn minutes(amount: u64, time: Seconds) -> u64 {
    u64::try_from(u128::from(amount) * u128::from(time) / 60).unwrap_or(u64::MAX)
}

impl<'a> Meter<'a> {
    pub fn new(cluster: &Cluster, spec: &JobSpec, partition: &'a PartitionSpec) -> Self {
        let scheduler = cluster.scheduler(&spec.group);
        let qos = cluster.qos_of(spec).map(|(_, qos)| qos);
        Self {
            weights: &partition.billing,
            billing: scheduler.map_or(Billing::Sum, |scheduler| scheduler.billing),
            is_safe: scheduler.is_some_and(|scheduler| scheduler.safe_limits),
            length: spec.expected_run_time().or(partition.max_time).unwrap_or(YEAR),
            usage_factor: qos.map_or(Decimal::ONE, |qos| qos.usage_factor),
            factor_is_safe: qos.is_some_and(|qos| qos.usage_factor_safe),
        }
    }

    /// The same meter as Slurm applies it at submission, where no usage factor counts.
    pub fn at_submission(self) -> Self {
        Self { is_safe: true, usage_factor: Decimal::ONE, ..self }
    }

    /// Slurm does not hold what others have used against a job that is charged nothing.
    pub fn ignores_usage(&self, measure: &Measure) -> bool {
        self.usage_factor == Decimal(0) && measure.timed_resource().is_some_and(|name| name != WALL)
    }

    fn billing(&self, tres: &Tres) -> Option<u64> {
        let cpus = tres.amount("cpu")?;
        if self.weights.is_empty() {
            return Some(cpus);
        }
        let mut sum = 0.0;
        let mut largest = 0f64;
        for (name, weight) in self.weights {
            // Memory is counted in MiB, and weighted by the GiB.
            let unit = if &**name == "mem" { 1024.0 } else { 1.0 };
            let charge = weight.to_f64() * tres.amount(name).unwrap_or(0) as f64 / unit;
            let is_added = match self.billing {
                Billing::Sum => true,
                Billing::Largest => name.starts_with("license/"),
                Billing::LargestAndGres => !["cpu", "mem", "node"].contains(&&**name),
            };
            if is_added {
                sum += charge;
            } else {
                largest = largest.max(charge);
            }
        }
        Some((sum + largest) as u64)
    }

    /// How much the job has of a resource. `None` if `tres` does not say.
    pub fn amount(&self, name: &str, tres: &Tres) -> Option<u64> {
        match name {
            BILLING => self.billing(tres),
            WALL => {
                let has = |measure| tres.amounts.contains_key(&measure);
                (has(Measure::Jobs) || has(Measure::Time)).then_some(1)
            }
            _ => tres.amount(name),
        }
    }

    /// How much a job that is about to start needs under a measure. `None` if `tres` does not say.
    pub fn need(&self, measure: &Measure, tres: &Tres) -> Option<u64> {
        let Some(name) = measure.timed_resource() else { return self.billing(tres) };
        let stated = tres.amounts.get(&Measure::Time).copied().filter(|&time| time > 0);
        let mut length = stated.unwrap_or(self.length);
        if self.factor_is_safe {
            length = self.usage_factor.times(length) / 60 * 60;
        }
        Some(minutes(self.amount(name, tres)?, length))
    }

    /// The minutes of a resource that the job is charged for running this long.
    pub fn charge(&self, name: &str, tres: &Tres, time: Seconds) -> u64 {
        minutes(self.amount(name, tres).unwrap_or(0), self.usage_factor.times(time))
    }

    /// How much a running job counts for under a measure.
    pub fn used(&self, measure: &Measure, tres: &Tres) -> u64 {
        let Some(name) = measure.timed_resource() else { return self.billing(tres).unwrap_or(0) };
        let time = match measure {
            Measure::RunMinutes(_) => self.length.saturating_sub(tres.elapsed),
            _ if self.is_safe && name != WALL => self.length,
            _ => tres.elapsed,
        };
        self.charge(name, tres, time)
    }
}

impl Cluster {
    /// The budgets that the job comes so near to that they may or may not allow it. `start` has
    /// its allocation, if it was given one.
    pub fn budgets_in_doubt(&self, job: &Job, start: Option<&Start>) -> Vec<Name> {
        let spec = &job.spec;
        let (Some(scheduler), Some(request)) = (self.scheduler(&spec.group), spec.sbatch()) else {
            return Vec::new();
        };
        let is_budget = |quota: &Quota| quota.caps.iter().any(|cap| cap.measure.is_metered());
        if !self.quotas.values().any(is_budget) {
            return Vec::new();
        }
        let unplaced = Start::default();
        let start = start.unwrap_or(&unplaced);
        let partition = partition_of(self, spec, start);
        let sized = SizedRequest::new(scheduler, spec, request, partition);
        let tres = if start.allocations.is_empty() {
            Tres::requested(&sized)
        } else {
            Tres::selected(&sized, allocations_of(self, job, start))
        };

        // The job is really submitted a little after the snapshot, and the model has no decay.
        let lag = scheduler.usage_period + 60;
        let age = self.settings.taken.map_or(0, |taken| self.now().saturating_sub(taken.now));
        let decay = scheduler
            .half_life
            .map_or(0.0, |half_life| 1.0 - 0.5f64.powf((lag + age) as f64 / half_life as f64));
        let usage = LimitUsage::new(self);
        let caps = usage.caps(self, spec, partition);
        caps.iter().filter_map(|cap| cap.close_call(&tres, lag, decay)).cloned().collect()
    }
}

impl Change<'_> {
    /// Adds the minutes that a job has run to the used minutes of its budgets. This must come
    /// before its tasks stop. A run is charged only once, however often this is called.
    pub fn charge_budgets(&mut self, id: JobId) {
        let cluster = &self.cluster;
        let Some(first) = cluster.tasks_of_job(id).next() else { return };
        let started = cluster.tasks[&first].started;
        let job = &cluster.jobs[id];
        let is_free = cluster.queue.quotas == 0 || job.spec.sbatch().is_none();
        if is_free || started == cluster.now() || !self.charged_runs.insert((id, started)) {
            return;
        }
        let tasks: Vec<_> = cluster.tasks_of_job(id).map(|task| cluster.tasks[&task]).collect();
        let tres = Tres::of_running(cluster, &tasks);
        let partition @ (_, partition_spec) = cluster.partitions_for(&job.spec.group, job.on())[0];
        let meter = Meter::new(cluster, &job.spec, partition_spec);
        let mut charged = Vec::new();
        for applied in Limits::new(cluster).applying_to(cluster, &job.spec, partition) {
            let Quota { name, spec, .. } = &cluster.quotas[applied.quota];
            if spec.each.is_some() || spec.minutes.is_empty() {
                continue;
            }
            let mut spec = spec.clone();
            for resource in spec.minutes.keys() {
                let used = spec.used_minutes.entry(resource.clone()).or_default();
                let charge = meter.charge(resource, &tres, tres.elapsed);
                *used = used.saturating_add(charge).min(limits::MINUTES);
            }
            charged.push((applied.quota, Quota::new(name.clone(), spec)));
        }
        for (id, quota) in charged {
            *self.cluster.quotas.edit(id) = quota;
        }
    }
}
