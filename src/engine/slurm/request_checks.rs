//! The checks that make `sbatch` reject a request outright: unknown names, missing permission, and
//! limits that apply at submission.

use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::quota::{Each, Measure, Quota, QuotaExcess};
use crate::engine::model::slurm::policy::SchedulerSpec;
use crate::engine::model::slurm::reason::SlurmReason;
use crate::engine::model::slurm::request::{SbatchRequest, feature};
use crate::engine::slurm::accounts::{accounts_of, list_allows};
use crate::engine::slurm::sizing::SizedRequest;
use crate::engine::slurm::tres::Tres;
use crate::engine::slurm::usage::LimitUsage;
use crate::engine::{Cluster, Name};

fn unknown(what: &'static str, name: &Name) -> Result<(), SlurmReason> {
    Err(SlurmReason::Unknown { what, name: name.clone() })
}

fn not_allowed(what: &'static str, name: &Name) -> Result<(), SlurmReason> {
    Err(SlurmReason::NotAllowed { what, name: name.clone() })
}

/// Whether the quota is a stock that the whole cluster shares, such as its licences.
fn is_cluster_stock(quota: &Quota) -> bool {
    quota.spec.each == Some(Each::Cluster)
}

impl Cluster {
    /// The checks that are the same for every partition.
    pub(super) fn check_request(
        &self,
        scheduler: &SchedulerSpec,
        spec: &JobSpec,
        request: &SbatchRequest,
    ) -> Result<(), SlurmReason> {
        self.check_names_exist(spec, request)?;
        if scheduler.needs_qos
            && let Some(qos) = &request.qos
        {
            self.check_qos_access(spec, qos)?;
        }
        if let Some(reservation) = &spec.reservation {
            self.check_reservation_access(spec, reservation)?;
        }
        let is_ordinary_user = spec.user.as_deref().is_some_and(|user| user != "root");
        if is_ordinary_user && request.nice.is_some_and(|nice| nice < 0) {
            return not_allowed("option", &"--nice below 0".into());
        }
        self.check_job_count(scheduler, request)
    }

    /// Checks the size of an array, and that the controller can keep the new jobs.
    fn check_job_count(
        &self,
        scheduler: &SchedulerSpec,
        request: &SbatchRequest,
    ) -> Result<(), SlurmReason> {
        let Some(array) = &request.array else { return Ok(()) };
        let index = array.highest_index();
        if index >= scheduler.max_array {
            return Err(SlurmReason::ArrayIndex { index, limit: scheduler.max_array });
        }
        if let Some(range) =
            array.ranges.iter().find(|range| range.step > 1 && range.step >= scheduler.max_array)
        {
            return Err(SlurmReason::ArrayStep { step: range.step, limit: scheduler.max_array });
        }
        if let Some(most) = scheduler.max_array_tasks.filter(|&most| array.size > most) {
            return Err(SlurmReason::ArrayTooLarge(most));
        }
        let Some(limit) = scheduler.max_jobs else { return Ok(()) };
        let jobs = self.jobs.values().map(|job| job.spec.count / job.spec.batch().max(1));
        let present = jobs.sum::<u64>();
        if present + array.size >= limit {
            return Err(SlurmReason::TooManyJobs { limit, present });
        }
        Ok(())
    }

    /// Checks that the request's partitions, nodes, features and licences exist.
    fn check_names_exist(
        &self,
        spec: &JobSpec,
        request: &SbatchRequest,
    ) -> Result<(), SlurmReason> {
        for name in &spec.on {
            if !self.catalog.partitions.contains_key(name) {
                return unknown("partition", name);
            }
        }
        for name in request.required.iter().chain(&request.excluded) {
            if self.nodes.id(name).is_none() {
                return unknown("node", name);
            }
        }
        for name in request.named_features() {
            let label = feature(name);
            if !self.nodes.values().any(|node| node.spec.labels.contains_key(&label)) {
                return unknown("feature", &name.into());
            }
        }
        for ((name, _), (measure, _)) in request.licences.iter().zip(Tres::licences(spec)) {
            let stocks = self.quotas.values().filter(|quota| is_cluster_stock(quota));
            if !stocks.flat_map(|quota| &quota.caps).any(|cap| cap.measure == measure) {
                return unknown("licence", name);
            }
        }
        Ok(())
    }

    fn check_qos_access(&self, spec: &JobSpec, qos: &Name) -> Result<(), SlurmReason> {
        if !self.catalog.qos.contains_key(qos) {
            return unknown("QOS", qos);
        }
        let allowed =
            self.association(spec).and_then(|association| association.spec.allow_qos.as_deref());
        if !list_allows(allowed.unwrap_or_default(), &[qos]) {
            return not_allowed("QOS", qos);
        }
        Ok(())
    }

    fn check_reservation_access(&self, spec: &JobSpec, name: &Name) -> Result<(), SlurmReason> {
        let reservation = self.catalog.reservations.get(name);
        let Some(reservation) = reservation.filter(|reservation| reservation.end() > self.now())
        else {
            return unknown("reservation", name);
        };
        let Some(user) = &spec.user else { return Ok(()) };
        let is_member = list_allows(&reservation.users, &[user])
            && list_allows(&reservation.accounts, &accounts_of(spec));
        if !is_member {
            return not_allowed("reservation", name);
        }
        Ok(())
    }

    /// The limits of associations and QOS that reject the job in one partition, whatever
    /// `EnforcePartLimits` says.
    pub(super) fn check_submission(
        &self,
        usage: &LimitUsage,
        sized: &SizedRequest<'_>,
    ) -> Result<(), SlurmReason> {
        if self.denies_on_limit(sized) {
            self.check_minimums(sized.spec, sized.partition(), &Tres::requested(sized))?;
        }
        match self.excess_at_submission(usage, sized) {
            Some(excess) => Err(SlurmReason::Limit(excess)),
            None => Ok(()),
        }
    }

    /// Whether the QOS of the job or of its partition has `DenyOnLimit`.
    fn denies_on_limit(&self, sized: &SizedRequest<'_>) -> bool {
        let names = self.qos_by_precedence(sized.spec, sized.partition());
        names.into_iter().filter_map(|name| self.catalog.qos.get(name)).any(|qos| qos.deny_on_limit)
    }

    /// The limit that makes Slurm reject the job. Any other limit only makes the job wait.
    fn excess_at_submission(
        &self,
        usage: &LimitUsage,
        sized: &SizedRequest<'_>,
    ) -> Option<QuotaExcess> {
        let spec = sized.spec;
        let partition = sized.partition();

        let jobs = sized.request.array.as_ref().map_or(1, |array| array.size);
        let submitted = Tres::of([(Measure::Submitted, jobs)]);
        if let Some(excess) = usage.excess(self, spec, partition, &submitted) {
            return Some(excess);
        }

        let licences = Tres::of(Tres::licences(spec));
        if let Some(excess) = usage.excess_when_alone(self, spec, partition, &licences)
            && self.quotas.named(&excess.quota).is_some_and(is_cluster_stock)
        {
            return Some(excess);
        }

        // Under `DenyOnLimit`, a job that could never be within its limits is rejected too.
        if self.denies_on_limit(sized) {
            usage.excess_when_alone(self, spec, partition, &Tres::requested(sized))
        } else {
            None
        }
    }
}
