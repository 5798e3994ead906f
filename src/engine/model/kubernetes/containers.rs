//! The containers of a pod, and how their CPU and memory add up to the pod's.

use std::ops::Deref;
use std::sync::Arc;

use crate::engine::Name;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::spec::{Keyword, keywords};

keywords!(
    /// A resource in which a container can be resized. CPU is in thousandths of a core, and memory
    /// in bytes.
    Compute {
        Cpu = "cpu",
        Memory = "memory",
    }
);

keywords!(
    /// The part that one entry of [`Containers`] plays in its pod.
    Role {
        App = "container",
        /// An init container that goes on running beside the ordinary ones.
        Sidecar = "sidecar",
        /// It ends before the next container starts.
        Init = "init",
        /// The entry has the sizes that the pod states for itself, which replace its containers'.
        Pod = "pod",
        /// The entry has the requests that a runtime class adds.
        Overhead = "overhead",
    }
);

/// An amount of CPU and one of memory, of which either may be unstated. A large cluster has tens of
/// thousands, so the largest value stands for an unstated amount.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sizes([u64; 2]);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Container {
    /// It is empty for the entries that are not containers.
    pub name: Name,
    pub role: Role,
    /// Whether a webhook adds the container to each pod, so that the template does not have it.
    pub is_injected: bool,
    pub requests: Sizes,
    pub limits: Sizes,
}

/// The containers of a pod in the order in which they start, with the defaults that the API server
/// gives them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Containers(Arc<[Container]>);

/// New sizes for one container. The sizes that it leaves unstated stay as they are.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ContainerResize {
    /// `None` means the only container of the template.
    pub container: Option<Name>,
    pub requests: Sizes,
    pub limits: Sizes,
}

impl Compute {
    /// The job's request for this resource, for one whole pod.
    pub fn of(self, spec: &JobSpec) -> u64 {
        match self {
            Self::Cpu => spec.cores,
            Self::Memory => spec.memory,
        }
    }
}

impl Role {
    pub fn is_container(self) -> bool {
        matches!(self, Self::App | Self::Sidecar | Self::Init)
    }

    /// Whether it is a container that runs for as long as its pod.
    pub fn keeps_running(self) -> bool {
        matches!(self, Self::App | Self::Sidecar)
    }
}

impl Default for Sizes {
    fn default() -> Self {
        Self([u64::MAX; 2])
    }
}

impl Sizes {
    pub fn get(self, resource: Compute) -> Option<u64> {
        Some(self.0[resource as usize]).filter(|&amount| amount != u64::MAX)
    }

    pub fn set(&mut self, resource: Compute, amount: u64) {
        self.0[resource as usize] = amount.min(u64::MAX - 1);
    }

    pub fn stated(self) -> impl Iterator<Item = (Compute, u64)> {
        Compute::ALL.iter().filter_map(move |&resource| Some((resource, self.get(resource)?)))
    }

    pub fn is_empty(self) -> bool {
        self == Self::default()
    }

    /// These sizes, with those of `fallback` where they are unstated.
    pub fn or(self, mut fallback: Self) -> Self {
        for (resource, amount) in self.stated() {
            fallback.set(resource, amount);
        }
        fallback
    }
}

impl Container {
    /// The container with new sizes. As in the API server, a limit stands in for a missing request.
    pub fn resized(&self, resize: &ContainerResize) -> Self {
        Self {
            requests: resize.requests.or(self.requests).or(resize.limits),
            limits: resize.limits.or(self.limits),
            ..self.clone()
        }
    }
}

impl Deref for Containers {
    type Target = [Container];

    fn deref(&self) -> &[Container] {
        &self.0
    }
}

impl FromIterator<Container> for Containers {
    fn from_iter<I: IntoIterator<Item = Container>>(containers: I) -> Self {
        Self(containers.into_iter().collect())
    }
}

impl Containers {
    /// The entries that are containers, of any kind.
    pub fn real(&self) -> impl Iterator<Item = &Container> {
        self.iter().filter(|container| container.role.is_container())
    }

    pub fn running(&self) -> impl Iterator<Item = &Container> {
        self.iter().filter(|container| container.role.keeps_running())
    }

    pub fn with_role(&self, role: Role) -> Option<&Container> {
        self.iter().find(|container| container.role == role)
    }

    /// The container that a resize is for.
    pub fn target_of(&self, resize: &ContainerResize) -> Option<&Container> {
        if let Some(name) = &resize.container {
            return self.real().find(|container| container.name == *name);
        }
        let mut in_template = self.running().filter(|container| !container.is_injected);
        in_template.next().filter(|_| in_template.next().is_none())
    }

    /// These containers after a resize. One for a container that is not there changes nothing.
    pub fn resized(&self, resize: &ContainerResize) -> Self {
        let target = self.target_of(resize);
        self.iter()
            .map(|old| if Some(old) == target { old.resized(resize) } else { old.clone() })
            .collect()
    }

    /// The most that the containers need at one time, or `None` if none states an amount. Each init
    /// container runs beside the sidecars before it, and the ordinary ones beside all the sidecars.
    fn peak(&self, amount_of: &dyn Fn(&Container) -> Option<u64>) -> Option<u64> {
        let mut running = 0u64;
        let mut peak = None;
        for container in self.real() {
            let Some(amount) = amount_of(container) else { continue };
            let together = running.saturating_add(amount);
            peak = peak.max(Some(together));
            if container.role.keeps_running() {
                running = together;
            }
        }
        peak
    }

    /// The request of the containers together, whatever the pod states for itself.
    pub fn combined_request(&self, resource: Compute) -> Option<u64> {
        self.peak(&|container| container.requests.get(resource))
    }

    /// The request of the pod without its overhead, which is how a limit range counts it.
    pub fn pod_request(&self, resource: Compute) -> Option<u64> {
        let own = self.with_role(Role::Pod).and_then(|pod| pod.requests.get(resource));
        own.or_else(|| self.combined_request(resource))
    }

    /// The limit of the pod without its overhead.
    pub fn pod_limit(&self, resource: Compute) -> Option<u64> {
        let own = self.with_role(Role::Pod).and_then(|pod| pod.limits.get(resource));
        own.or_else(|| self.peak(&|container| container.limits.get(resource)))
    }

    pub fn overhead(&self, resource: Compute) -> u64 {
        self.with_role(Role::Overhead).and_then(|entry| entry.requests.get(resource)).unwrap_or(0)
    }

    /// The room that the pod takes on its node.
    pub fn total_request(&self, resource: Compute) -> u64 {
        self.pod_request(resource).unwrap_or(0).saturating_add(self.overhead(resource))
    }

    /// Whether the pod is in the QoS class BestEffort, which means that it states no CPU or memory.
    pub fn is_best_effort(&self) -> bool {
        let entries = self.iter().filter(|entry| entry.role != Role::Overhead);
        let mut sizes = entries.flat_map(|it| it.requests.stated().chain(it.limits.stated()));
        sizes.all(|(_, amount)| amount == 0)
    }

    /// Whether the pod is in the QoS class Guaranteed, in which every request equals its limit.
    pub fn is_guaranteed(&self) -> bool {
        let is_fixed = |entry: &Container| {
            let limited = entry.limits.stated().filter(|&(_, limit)| limit > 0);
            limited.count() == Compute::ALL.len() && entry.requests == entry.limits
        };
        self.with_role(Role::Pod).map_or_else(|| self.real().all(is_fixed), is_fixed)
    }
}

impl JobSpec {
    /// The containers of a workload. `None` if they were not imported, or if they no longer add up
    /// to the size of its pods, because that was changed as a whole.
    pub fn containers(&self) -> Option<&Containers> {
        let containers = &self.workload()?.containers;
        // Kubernetes allows fractions of a byte, and each container's memory is rounded up.
        let adds_up = containers.total_request(Compute::Cpu) == self.cores
            && containers.total_request(Compute::Memory).abs_diff(self.memory)
                < containers.len() as u64;
        adds_up.then_some(containers)
    }

    /// The resize of a workload's only container that gives its pods the size of `new`, if there is
    /// one.
    pub fn container_resize_to(&self, new: &Self) -> Option<ContainerResize> {
        let containers = self.containers()?;
        let mut resize = ContainerResize::default();
        resize.container = Some(containers.target_of(&resize)?.name.clone());
        for &resource in Compute::ALL.iter().filter(|it| it.of(self) != it.of(new)) {
            let others = containers.running().filter(|container| container.is_injected);
            let fixed = others
                .filter_map(|container| container.requests.get(resource))
                .fold(containers.overhead(resource), u64::saturating_add);
            resize.requests.set(resource, resource.of(new).checked_sub(fixed)?);
        }
        let resized = containers.resized(&resize);
        let is_reached =
            |(resource, _)| resized.total_request(resource) == Compute::of(resource, new);
        resize.requests.stated().all(is_reached).then_some(resize)
    }
}
