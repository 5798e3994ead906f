//! The reasons why the API server would not create a pod or its claim, however much room
//! there is.

use crate::engine::model::ask::Ask;
use crate::engine::model::catalog::Catalog;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::kubernetes::security::{Breach, Level};
use crate::engine::model::kubernetes::size_bounds::SizeDenial;
use crate::engine::model::kubernetes::storage::{ClaimSpec, namespace_of};
use crate::engine::model::units::Bytes;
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
    /// A new claim asks for a size that is beyond `bound`, the least or the most of a limit range.
    ClaimSize { claim: Name, size: Bytes, range: Name, bound: Bytes },
    /// The CPU or memory that a resize gives a container is out of bounds.
    Size(SizeDenial),
    /// The workload starts its pods in order, and this earlier pod is not ready.
    Awaits(Name),
}

impl Catalog {
    /// Why a limit range of its namespace would reject a new claim, if one would.
    pub fn claim_size_denial(&self, name: &Name, claim: &ClaimSpec) -> Option<AdmissionDenial> {
        let size = claim.size;
        self.limit_ranges_of(namespace_of(name)).find_map(|(range, spec)| {
            let bound = spec
                .claim_min
                .filter(|&min| size < min)
                .or(spec.claim_max.filter(|&max| size > max))?;
            Some(AdmissionDenial::ClaimSize {
                claim: name.clone(),
                size,
                range: range.clone(),
                bound,
            })
        })
    }
}

impl Cluster {
    /// Why no pod that could start next would get its claims, if a limit range is the reason.
    fn claims_denial(&self, ask: Ask<'_>, spec: &JobSpec) -> Option<AdmissionDenial> {
        let is_out_of_range = |name: &Name| {
            let claim = self.catalog.claims.get(name);
            claim.is_some_and(|claim| self.catalog.claim_size_denial(name, claim).is_some())
        };
        if !spec.claims().iter().any(is_out_of_range) {
            return None;
        }
        let pods = self.next_pod_claims(ask.job(), spec);
        let denials: Option<Vec<_>> = pods.into_iter().map(|pod| pod.denial).collect();
        denials?.into_iter().next()
    }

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
        if let Some(denial) = self.claims_denial(ask, spec) {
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
