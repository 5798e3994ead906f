//! The reasons why the API server would not create a pod, however much room there is.

use crate::engine::model::ask::Ask;
use crate::engine::model::cluster::Cluster;
use crate::engine::model::quota::Quota;
use crate::engine::model::units::Name;

/// Why the API server would not create a pod, however much room there is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum AdmissionDenial {
    /// The workload's `forbidden`.
    Stated(Name),
    Unstated {
        quota: Name,
        what: Name,
    },
    /// This pod must be ready first.
    Awaits(Name),
}

impl Cluster {
    pub fn ban(&self, work: Ask<'_>) -> Option<AdmissionDenial> {
        let workload = work.workload()?.workload()?;
        let unmet = |quota: &Quota| {
            let what = quota.spec.requires.iter().find(|what| workload.unstated.contains(what))?;
            Some(AdmissionDenial::Unstated { quota: quota.name.clone(), what: what.clone() })
        };
        let by_quota = || self.quotas_of(work).into_iter().find_map(|id| unmet(&self.quotas[id]));
        workload
            .forbidden
            .clone()
            .map(AdmissionDenial::Stated)
            .or_else(by_quota)
            .or_else(|| self.awaited_pod(work.job()?).cloned().map(AdmissionDenial::Awaits))
    }
}
