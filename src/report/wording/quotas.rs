//! Describes quotas: how much of each cap is used, and why a quota refuses work.

use crate::engine::Cluster;
use crate::engine::model::kubernetes::admission::AdmissionDenial;
use crate::engine::model::kubernetes::containers::Compute;
use crate::engine::model::kubernetes::size_bounds::{BrokenBound, SizeDenial};
use crate::engine::model::ledger::Resource;
use crate::engine::model::quota::{Cap, Measure, Quota, QuotaExcess};
use crate::engine::model::slurm::request::FOR_EVER;
use crate::engine::model::spec::Keyword;
use crate::engine::model::work::Quantity;
use crate::language::containers::write_amount;
use crate::language::quantity::{write_duration, write_milli};
use crate::language::text::{shown, thousands};
use crate::report::figures::{amount, quantity, size};
use crate::report::wording::pod_security;

/// An amount of the measure that a quota caps, with its unit.
pub fn figure(measure: &Measure, value: u64) -> String {
    match *measure {
        Measure::Count | Measure::Jobs | Measure::Submitted | Measure::Nodes => thousands(value),
        Measure::Minutes(_) | Measure::RunMinutes(_) => thousands(value),
        Measure::Time if value >= FOR_EVER => "unlimited time".into(),
        Measure::Time => write_duration(value),
        Measure::Common(resource) => amount(resource, value),
        Measure::Named { is_size, .. } => quantity(Quantity { value, is_size }),
    }
}

/// The name of a measure, in the terms of the cluster's system.
pub fn measure_name(cluster: &Cluster, measure: &Measure) -> String {
    let name = match measure {
        Measure::Minutes(name) => return format!("{name} minutes"),
        Measure::RunMinutes(name) => return format!("running {name} minutes"),
        Measure::Submitted => "submitted jobs",
        Measure::Jobs => "running jobs",
        Measure::Common(Resource::Threads) => cluster.words().cores,
        Measure::Common(resource) => cluster.words().resource(*resource),
        Measure::Count | Measure::Nodes | Measure::Time | Measure::Named { .. } => measure.word(),
    };
    name.into()
}

/// Each cap of a quota, as in `cores 5 of 6`. A cap that applies to each job or user alone has no
/// total, and reads `cores 6 at most`.
pub fn usage(cluster: &Cluster, quota: &Quota) -> String {
    if quota.caps.is_empty() {
        return "no cap".into();
    }
    let describe = |cap: &Cap| {
        let name = measure_name(cluster, &cap.measure);
        let max = figure(&cap.measure, cap.most);
        if quota.spec.applies_per_job(&cap.measure) {
            format!("{name} {max} at most")
        } else {
            format!("{name} {} of {max}", figure(&cap.measure, cap.used()))
        }
    };
    quota.caps.iter().map(describe).collect::<Vec<_>>().join(", ")
}

/// Says which cap one more replica or task would exceed.
pub fn excess(excess: &QuotaExcess) -> String {
    excess_of("the next", excess)
}

/// Says which cap would be exceeded by `addition`, such as `the manifest`.
pub fn excess_of(addition: &str, QuotaExcess { quota, cap, need }: &QuotaExcess) -> String {
    let max = figure(&cap.measure, cap.most);
    let total = figure(&cap.measure, cap.used().saturating_add(*need));
    format!(
        "quota {} caps {} at {max}, and {addition} would make {total}",
        shown(quota),
        cap.measure.word()
    )
}

fn size_denial(SizeDenial { container, resource, bound }: &SizeDenial) -> String {
    let subject = container.as_ref().map_or("the pod".into(), |name| format!("container {name}"));
    let amount = |amount: &u64| write_amount(*resource, *amount);
    let name = resource.word();
    let needs = |range: &str, bound: String| {
        format!("limit range {} needs {subject} to have a {name} {bound}", shown(range))
    };
    match bound {
        BrokenBound::OwnLimit(limit) => format!(
            "{subject} would ask for more {name} than its limit of {}; {} changes the limit",
            amount(limit),
            if *resource == Compute::Cpu { "--cores-limit" } else { "--memory-limit" }
        ),
        BrokenBound::PodSize(most) => format!(
            "the containers would have more {name} than the {} that their pod states for itself",
            amount(most)
        ),
        BrokenBound::Min(range, min) => {
            needs(range, format!("request of at least {}", amount(min)))
        }
        BrokenBound::Max(range, max) => needs(range, format!("limit of at most {}", amount(max))),
        BrokenBound::MaxRatio(range, ratio) => {
            needs(range, format!("limit of at most {} times its request", write_milli(*ratio)))
        }
    }
}

/// Why Kubernetes would not create a pod at all.
pub fn admission_denial(denial: &AdmissionDenial) -> String {
    match denial {
        AdmissionDenial::Awaits(pod) => format!("its pods start in order, and {pod} is not ready"),
        AdmissionDenial::Insecure { namespace, level, breaches } => {
            pod_security::denial(namespace, *level, breaches)
        }
        AdmissionDenial::ClaimSize { claim, size: asked, range, bound } => format!(
            "claim {} asks for {}, and limit range {} allows {} {}",
            shown(claim),
            size(*asked),
            shown(range),
            if asked > bound { "at most" } else { "no less than" },
            size(*bound)
        ),
        AdmissionDenial::Size(denial) => size_denial(denial),
        AdmissionDenial::Stated(text) => text.to_string(),
        AdmissionDenial::Unstated { quota, what } => {
            format!("quota {} needs every container to state {what}", shown(quota))
        }
    }
}
