//! Sizes the containers of a Kubernetes workload.
//!
//! A limit is never lowered. One that a new request would pass is raised to that request.

use crate::engine::model::ask::WorkId;
use crate::engine::model::caveats::Caveat;
use crate::engine::model::command::JobEdit;
use crate::engine::model::job::Job;
use crate::engine::model::kubernetes::containers::{
    Compute, Container, ContainerResize, Containers, Role,
};
use crate::engine::model::kubernetes::{Controller, Stage};
use crate::engine::model::table::JobId;
use crate::engine::model::units::CORE;
use crate::engine::{Cluster, Command, Name, System};
use crate::plan::rightsize::container_bounds::allowed_requests;
use crate::plan::rightsize::decision::{Decision, Reason, Sizable, Sizer, Verdict};
use crate::plan::rightsize::replicas;
use crate::plan::rightsize::rule::Steps;
use crate::usage::{History, Metric};

/// Why Kubernetes makes it impossible or unsafe to change a request.
#[derive(Clone, Debug)]
pub enum PodObstacle {
    /// The pods have no template that kubectl can change, or they run to an end.
    Controller(Controller),
    /// Something of this kind sets the sizes, and would undo new ones.
    SizedBy(Name),
    UnknownContainers,
    /// The controller would not replace all the pods, so the new sizes would come at random times.
    UpdatesHeldBack,
    /// The history may be of another version than the one that is coming.
    RollingOut,
    /// Pods that are not ready use less than they would need.
    NotReady,
    /// No new pod would be created as things stand.
    Forbidden,
    InitContainer,
    Injected,
    /// The pod states this resource for itself, which `kubectl set resources` cannot change.
    PodLevel,
    /// The history does not say which of several containers used how much.
    OnlyWholePods,
    /// A lower request would take the pod out of the QoS class Guaranteed.
    Guaranteed,
    LimitRange,
}

fn compute(metric: Metric) -> Compute {
    match metric {
        Metric::Cpu => Compute::Cpu,
        Metric::Memory => Compute::Memory,
    }
}

/// The containers of a workload, or the reason to leave all of them alone.
fn sizable_containers(cluster: &Cluster, id: JobId) -> Result<&Containers, PodObstacle> {
    let spec = &cluster.jobs[id].spec;
    let (controller, workload) =
        spec.controller().zip(spec.workload()).ok_or(PodObstacle::UnknownContainers)?;
    if !controller.has_editable_template() || controller.is_batch() {
        return Err(PodObstacle::Controller(controller));
    }
    if let Some(owner) = &workload.sized_by {
        return Err(PodObstacle::SizedBy(owner.clone()));
    }
    let containers = spec.containers().ok_or(PodObstacle::UnknownContainers)?;
    let is_older = |member: JobId| cluster.jobs[member].spec.stage() == Stage::Older;
    if spec.is_paused() || spec.updates_on_delete() || spec.not_updated() > 0 {
        Err(PodObstacle::UpdatesHeldBack)
    } else if cluster.job_with_parts(id).any(is_older) {
        Err(PodObstacle::RollingOut)
    } else if cluster.has_no_ready_pod(id) {
        Err(PodObstacle::NotReady)
    } else if workload.forbidden.is_some() {
        Err(PodObstacle::Forbidden)
    } else {
        Ok(containers)
    }
}

/// Whether the workload was written by hand for a cluster of another kind, where its pods have just
/// one size.
fn is_sized_as_a_whole(cluster: &Cluster, id: JobId) -> bool {
    cluster.system() != System::Kubernetes
        && cluster.jobs[id].spec.workload().is_none_or(|workload| workload.containers.is_empty())
}

/// The resize that gives a container a new request, with a limit that allows it.
pub fn resize_of(container: &Container, decision: &Decision) -> Option<ContainerResize> {
    let (resource, size) = (compute(decision.metric), decision.new_size()?);
    let mut resize =
        ContainerResize { container: Some(container.name.clone()), ..Default::default() };
    resize.requests.set(resource, size);
    if container.limits.get(resource).is_some_and(|limit| limit < size) {
        resize.limits.set(resource, size);
    }
    Some(resize)
}

/// Decides on the containers of one workload, one after another.
struct WorkloadSizer<'a> {
    sizer: &'a Sizer<'a>,
    id: JobId,
    job: &'a Job,
    /// The containers with the sizes that have been decided so far.
    containers: Containers,
    is_guaranteed: bool,
    /// Whether some container has samples of its own.
    has_container_samples: bool,
}

impl<'a> WorkloadSizer<'a> {
    fn work(&self) -> WorkId {
        WorkId::Job(self.id)
    }

    fn history(&self, container: &Container) -> Option<History<'a>> {
        let Sizer { cluster, usage, .. } = *self.sizer;
        if self.has_container_samples {
            usage.of_container(cluster, self.work(), &container.name)
        } else {
            usage.of_work(cluster, self.work())
        }
    }

    /// Whether each sample is the sum of several containers. None of them can have used more than
    /// that, so such a history can still lower a request.
    fn has_only_sums(&self) -> bool {
        let may_get_sidecar = self.job.spec.work.unmodelled.contains(&Caveat::Injected);
        !self.has_container_samples && (self.containers.running().count() > 1 || may_get_sidecar)
    }

    fn obstacle(&self, container: &Container, resource: Compute) -> Option<Reason> {
        let pod = self.containers.with_role(Role::Pod);
        if container.is_injected {
            Some(Reason::Pod(PodObstacle::Injected))
        } else if container.role == Role::Init {
            Some(Reason::Pod(PodObstacle::InitContainer))
        } else if is_autoscaled(self.sizer.cluster, self.job, resource) {
            Some(Reason::Autoscaled)
        } else if pod.is_some_and(|pod| pod.requests.or(pod.limits).get(resource).is_some()) {
            Some(Reason::Pod(PodObstacle::PodLevel))
        } else {
            None
        }
    }

    fn decide(&mut self, container: &Container, metric: Metric) -> Decision {
        let resource = compute(metric);
        let request = container.requests.get(resource).unwrap_or(0);
        let ranges = self.job.spec.namespace().into_iter().flat_map(|namespace| {
            self.sizer.cluster.catalog.limit_ranges_of(namespace).map(|(_, range)| range)
        });
        let allowed =
            allowed_requests(&Vec::from_iter(ranges), &self.containers, container, resource);
        let (mut least, mut most) = allowed.into_inner();
        // The kubelet may give such a container CPUs of its own, but only whole ones.
        let may_be_pinned =
            self.is_guaranteed && metric == Metric::Cpu && request.is_multiple_of(CORE);
        if may_be_pinned {
            most -= most % CORE;
        }
        if self.is_guaranteed {
            least = request;
        }
        if self.has_only_sums() {
            most = request;
        }
        let steps = if may_be_pinned { Steps::WHOLE_THREADS } else { Steps::FINE };
        let mut decision = self.sizer.decide(Sizable {
            work: self.work(),
            container: Some(container.name.clone()),
            metric,
            request,
            history: self.history(container).filter(|_| container.role.keeps_running()),
            steps,
            bounds: least.min(request)..=most.max(request),
            obstacle: self.obstacle(container, resource),
        });

        if let Some(resize) = resize_of(container, &decision) {
            self.containers = self.containers.resized(&resize);
            return decision;
        }
        if matches!(decision.verdict, Verdict::Right)
            && let Some(bound) = self.bound_in_the_way(&decision, steps)
        {
            decision.verdict = Verdict::LeftAlone(Reason::Pod(bound));
        }
        if self.has_only_sums() {
            decision.need = None;
        }
        decision
    }

    /// The reason why a request stays as it is, unless that is because its size is right.
    fn bound_in_the_way(&self, decision: &Decision, steps: Steps) -> Option<PodObstacle> {
        let need = decision.need?;
        let size = need.size(steps);
        let is_right = !need.calls_for_change(decision.request, size);
        if self.has_only_sums() && (is_right || size > decision.request) {
            Some(PodObstacle::OnlyWholePods)
        } else if is_right {
            None
        } else if self.is_guaranteed && size < decision.request {
            Some(PodObstacle::Guaranteed)
        } else {
            Some(PodObstacle::LimitRange)
        }
    }
}

fn is_autoscaled(cluster: &Cluster, job: &Job, resource: Compute) -> bool {
    cluster.catalog.is_autoscaled_by(&job.name, &job.spec, resource)
}

/// The decisions about whole pods, with the reason that `obstacle` gives for leaving each alone.
fn decide_on_pods(
    sizer: &Sizer<'_>,
    id: JobId,
    obstacle: &dyn Fn(Metric) -> Option<Reason>,
) -> Vec<Decision> {
    let mut decisions = replicas::decide(sizer, WorkId::Job(id));
    for decision in &mut decisions {
        let is_protected = matches!(decision.verdict, Verdict::LeftAlone(Reason::Protected));
        if let Some(reason) = obstacle(decision.metric).filter(|_| !is_protected) {
            decision.verdict = Verdict::LeftAlone(reason);
        }
    }
    decisions
}

pub fn decide(sizer: &Sizer<'_>, id: JobId) -> Vec<Decision> {
    let Sizer { cluster, usage, .. } = *sizer;
    let (work, job) = (WorkId::Job(id), &cluster.jobs[id]);
    if is_sized_as_a_whole(cluster, id) {
        let autoscaler =
            |it| is_autoscaled(cluster, job, compute(it)).then_some(Reason::Autoscaled);
        return decide_on_pods(sizer, id, &autoscaler);
    }
    let containers = match sizable_containers(cluster, id) {
        Ok(containers) => containers,
        Err(obstacle) => {
            return decide_on_pods(sizer, id, &|_| Some(Reason::Pod(obstacle.clone())));
        }
    };
    if usage.of_work(cluster, work).is_none() || sizer.obstacle(work).is_some() {
        return decide_on_pods(sizer, id, &|_| None);
    }

    let mut workload = WorkloadSizer {
        sizer,
        id,
        job,
        containers: containers.clone(),
        is_guaranteed: containers.is_guaranteed(),
        has_container_samples: !usage.containers_of(cluster, work).is_empty(),
    };
    let mut decisions = Vec::new();
    for container in containers.real() {
        decisions.extend(Metric::ALL.map(|metric| workload.decide(container, metric)));
    }
    // The sums cannot say which container is too small, but they can say that one is.
    if workload.has_only_sums() {
        let mut of_pods =
            decide_on_pods(sizer, id, &|_| Some(Reason::Pod(PodObstacle::OnlyWholePods)));
        of_pods.retain(|it| it.need.is_some_and(|need| need.level > it.request));
        decisions.extend(of_pods);
    }
    decisions
}

/// The container that a decision is about, as it is before the plan.
pub fn container_of<'a>(cluster: &'a Cluster, decision: &Decision) -> Option<&'a Container> {
    let WorkId::Job(id) = decision.work else { return None };
    let name = decision.container.as_ref()?;
    cluster.jobs[id].spec.containers()?.real().find(|container| container.name == *name)
}

/// The command that sets the new sizes, of which there is at least one.
pub fn command(cluster: &Cluster, id: JobId, decisions: &[Decision]) -> Command {
    if is_sized_as_a_whole(cluster, id) {
        return replicas::command(cluster, WorkId::Job(id), decisions);
    }
    let mut resizes: Vec<ContainerResize> = Vec::new();
    for resize in decisions.iter().filter_map(|it| resize_of(container_of(cluster, it)?, it)) {
        match resizes.last_mut() {
            Some(last) if last.container == resize.container => {
                last.requests = last.requests.or(resize.requests);
                last.limits = last.limits.or(resize.limits);
            }
            Some(_) | None => resizes.push(resize),
        }
    }
    cluster.job_command(&cluster.jobs[id].name, JobEdit::ResizeContainers(resizes), None)
}
