//! The bounds that the API server holds the CPU and memory of containers to: their own limits,
//! their pod's, and the limit ranges of their namespace.

use crate::engine::Name;
use crate::engine::model::catalog::Catalog;
use crate::engine::model::kubernetes::containers::{Compute, Container, Containers, Role, Sizes};
use crate::engine::model::kubernetes::objects::LimitRangeSpec;
use crate::engine::model::kubernetes::quantity::thousandths;
use crate::engine::model::labels::Labels;
use crate::engine::model::spec::Keyword;
use crate::engine::model::units::narrow;

/// The bounds that one limit range sets on one resource, for each container or for each pod.
#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    pub min: Option<u64>,
    pub max: Option<u64>,
    /// The highest ratio of a limit to its request, in thousandths.
    pub max_ratio: Option<u64>,
}

/// The bound that a size breaks. A name is that of a limit range.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum BrokenBound {
    /// The container asks for more than its own limit.
    OwnLimit(u64),
    /// The pod states this amount for itself, and its containers pass it.
    PodSize(u64),
    Min(Name, u64),
    Max(Name, u64),
    MaxRatio(Name, u64),
}

/// Why the API server would reject the sizes of a pod.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SizeDenial {
    /// `None` if the fault is in the pod as a whole.
    pub container: Option<Name>,
    pub resource: Compute,
    pub bound: BrokenBound,
}

fn amount_in(table: &Labels, resource: Compute) -> Option<u64> {
    let amount = thousandths(table.get(resource.word())?)?;
    Some(narrow(if resource == Compute::Cpu { amount } else { amount.div_ceil(1000) }))
}

fn sizes_in(table: &Labels) -> Sizes {
    let mut sizes = Sizes::default();
    for &resource in Compute::ALL {
        if let Some(amount) = amount_in(table, resource) {
            sizes.set(resource, amount);
        }
    }
    sizes
}

impl Bounds {
    fn of([min, max, max_ratio]: [&Labels; 3], resource: Compute) -> Self {
        Self {
            min: amount_in(min, resource),
            max: amount_in(max, resource),
            max_ratio: max_ratio.get(resource.word()).and_then(|it| thousandths(it)).map(narrow),
        }
    }

    fn broken_by(
        self,
        range: &Name,
        request: Option<u64>,
        limit: Option<u64>,
    ) -> Option<BrokenBound> {
        if let Some(min) = self.min
            && request < Some(min)
        {
            return Some(BrokenBound::Min(range.clone(), min));
        }
        if let Some(max) = self.max
            && (limit.is_none() || limit.max(request) > Some(max))
        {
            return Some(BrokenBound::Max(range.clone(), max));
        }
        let ratio = self.max_ratio?;
        let is_within = request.zip(limit).is_some_and(|(request, limit)| {
            request > 0 && u128::from(limit) * 1000 <= u128::from(request) * u128::from(ratio)
        });
        (!is_within).then(|| BrokenBound::MaxRatio(range.clone(), ratio))
    }
}

impl LimitRangeSpec {
    pub fn container_bounds(&self, resource: Compute) -> Bounds {
        Bounds::of([&self.min, &self.max, &self.max_ratio], resource)
    }

    pub fn pod_bounds(&self, resource: Compute) -> Bounds {
        Bounds::of([&self.pod_min, &self.pod_max, &self.pod_max_ratio], resource)
    }
}

impl Containers {
    /// The amount that the pod states for itself, if its containers pass it.
    fn passed_pod_size(&self, resource: Compute) -> Option<u64> {
        let pod = self.with_role(Role::Pod)?;
        let (request, limit) = (pod.requests.get(resource), pod.limits.get(resource));
        let highest_limit = self.running().filter_map(|it| it.limits.get(resource)).max();
        let passed = request.or(limit).filter(|&most| self.combined_request(resource) > Some(most));
        passed.or(limit.filter(|&most| highest_limit > Some(most)))
    }
}

impl Catalog {
    /// The containers with the defaults of the namespace's limit ranges for what they leave out.
    pub fn with_default_sizes(&self, namespace: &str, containers: &Containers) -> Containers {
        let with_defaults = |mut container: Container| {
            if container.role.is_container() {
                for (_, range) in self.limit_ranges_of(namespace) {
                    container.requests = container.requests.or(sizes_in(&range.requests));
                    container.limits = container.limits.or(sizes_in(&range.limits));
                }
            }
            container
        };
        containers.iter().cloned().map(with_defaults).collect()
    }

    /// Why a pod with these containers would not be created in the namespace, if it would not.
    pub fn size_denial(&self, namespace: &str, containers: &Containers) -> Option<SizeDenial> {
        Compute::ALL.iter().find_map(|&resource| {
            let ranges = || self.limit_ranges_of(namespace);
            for container in containers.real() {
                let request = container.requests.get(resource);
                let limit = container.limits.get(resource);
                let by_limit = limit.filter(|&limit| request > Some(limit));
                let by_range = ranges().find_map(|(name, range)| {
                    range.container_bounds(resource).broken_by(name, request, limit)
                });
                if let Some(bound) = by_limit.map(BrokenBound::OwnLimit).or(by_range) {
                    let container = Some(container.name.clone());
                    return Some(SizeDenial { container, resource, bound });
                }
            }
            let (request, limit) =
                (containers.pod_request(resource), containers.pod_limit(resource));
            let by_range = ranges().find_map(|(name, range)| {
                range.pod_bounds(resource).broken_by(name, request, limit)
            });
            let bound =
                containers.passed_pod_size(resource).map(BrokenBound::PodSize).or(by_range)?;
            Some(SizeDenial { container: None, resource, bound })
        })
    }
}
