//! The requests that limit ranges allow a container, if its limit may rise but not fall.

use std::ops::RangeInclusive;

use crate::engine::model::kubernetes::containers::{Compute, Container, Containers};
use crate::engine::model::kubernetes::objects::LimitRangeSpec;
use crate::engine::model::kubernetes::size_bounds::Bounds;
use crate::engine::model::limits;
use crate::engine::model::units::{CORE, MIB, narrow};

/// The least request that the bounds allow beside this limit.
fn least_request(bounds: Bounds, limit: Option<u64>) -> u64 {
    let by_ratio = limit.zip(bounds.max_ratio).map(|(limit, ratio)| {
        let least = narrow((u128::from(limit) * 1000).div_ceil(ratio.max(1).into()));
        // The API server divides in floating point, which can turn 1.1 into a little more.
        least.saturating_add((!ratio.is_multiple_of(1000)).into())
    });
    bounds.min.max(by_ratio).unwrap_or(0)
}

/// The range for one of the running containers of a pod, while the others stay as they are.
pub fn allowed_requests(
    ranges: &[&LimitRangeSpec],
    containers: &Containers,
    container: &Container,
    resource: Compute,
) -> RangeInclusive<u64> {
    let others = || containers.running().filter(|other| other.name != container.name);
    let [other_requests, other_limits] = [|it: &Container| it.requests, |it: &Container| it.limits]
        .map(|sizes| {
            others().filter_map(|it| sizes(it).get(resource)).fold(0, u64::saturating_add)
        });
    let limit = container.limits.get(resource);
    let (mut least, mut most, unit) = match resource {
        Compute::Cpu => (0, limits::COUNT * CORE, 1),
        Compute::Memory => (0, limits::SIZE, MIB),
    };
    for range in ranges {
        let (own, pod) = (range.container_bounds(resource), range.pod_bounds(resource));
        let for_pod = least_request(pod, containers.pod_limit(resource));
        least = least.max(least_request(own, limit)).max(for_pod.saturating_sub(other_requests));
        most = most.min(own.max.unwrap_or(most));
        if let Some(max) = pod.max {
            let taken =
                if limit.is_some() { other_limits.max(other_requests) } else { other_requests };
            most = most.min(max.saturating_sub(taken));
        }
    }
    least.div_ceil(unit).saturating_mul(unit)..=most - most % unit
}
