//! The reasons why the API server would not create a pod, however much room there is.

use crate::engine::model::ask::Ask;
use crate::engine::model::kubernetes::security::{Breach, Level};
use crate::engine::{Cluster, Name};

/// Why the API server would not create a pod, however much room there is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum AdmissionDenial {
    /// The workload's `forbidden` key gives this reason.
    Stated(Name),
    /// A quota requires every container to state `what`, such as `limits.cpu`, and one does not.
    Unstated { quota: Name, what: Name },
    /// The namespace enforces a level of Pod Security, of which the pod fails these checks.
    Insecure { namespace: Name, level: Level, breaches: Vec<Breach> },
    /// The workload starts its pods in order, and this earlier pod is not ready.
    Awaits(Name),
}

impl Cluster {
    /// Why the next pod of this work would not be created, if it would not.
    pub fn find_admission_denial(&self, ask: Ask<'_>) -> Option<AdmissionDenial> {
        let spec = ask.workload()?;
        let workload = spec.workload()?;
        if let Some(reason) = &workload.forbidden {
            return Some(AdmissionDenial::Stated(reason.clone()));
        }
        // A Pending pod was admitted when it was created.
        if ask.state.pending == 0
            && let Some(denial) = self.security_denial(spec)
        {
            return Some(denial);
        }
        for id in self.quotas_of(ask) {
            let quota = &self.quotas[id];
            if let Some(what) =
                quota.spec.requires.iter().find(|what| workload.unstated.contains(what))
            {
                return Some(AdmissionDenial::Unstated {
                    quota: quota.name.clone(),
                    what: what.clone(),
                });
            }
        }
        self.awaited_pod(ask.job()?).cloned().map(AdmissionDenial::Awaits)
    }
}
