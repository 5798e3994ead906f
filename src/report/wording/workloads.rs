//! Words for what a Kubernetes controller does with its workload: autoscaling, held updates,
//! retries, runs, and pods that are not ready.

use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::kubernetes::pods::PodHealth;
use crate::engine::model::kubernetes::{Hook, Stage};
use crate::engine::model::table::JobId;
use crate::engine::{Cluster, Name};
use crate::language::text::{counted, thousands};

/// The range of the workload's autoscaler, such as `2-10`. Empty if it has none.
pub fn range(cluster: &Cluster, name: &Name, spec: &JobSpec) -> String {
    let Some(autoscaler) = cluster.catalog.autoscaler_of(name, spec) else { return String::new() };
    format!("{}-{}", thousands(autoscaler.min), thousands(autoscaler.max))
}

/// Where the number of pods that must fit comes from, if it is not just the workload's replicas.
pub fn origin_of_pods(cluster: &Cluster, name: &Name, spec: &JobSpec) -> Option<String> {
    if let Some(autoscaler) = cluster.catalog.autoscaler_of(name, spec) {
        let (min, max) = (thousands(autoscaler.min), counted(autoscaler.max, "pod"));
        return Some(format!("its autoscaler keeps it between {min} and {max}"));
    }
    let workload = spec.workload()?;
    Some(match workload.hook {
        Some(Hook::Before) => {
            "a Helm hook, which runs before the other workloads are applied".into()
        }
        Some(Hook::After) => "a Helm hook, which runs beside the other workloads".into(),
        Some(Hook::Both) => {
            "a Helm hook, which runs before the other workloads and beside them".into()
        }
        None => format!(
            "a CronJob, which starts a run on the schedule `{}`",
            workload.schedule.as_ref()?
        ),
    })
}

/// How a Job takes the loss of a pod, if it may not survive that.
pub fn fragility(spec: &JobSpec) -> Option<&'static str> {
    let workload = spec.workload().filter(|_| spec.is_replica())?;
    if spec.has_failed() {
        Some("the Job has failed, since it lost a pod and had no retry left for it")
    } else if spec.has_no_retries() {
        Some("the Job has no retries left, so it fails if it loses a pod")
    } else if !workload.last_try.is_empty() {
        Some("the Job fails if it loses a pod whose index has no retries left")
    } else if workload.fails_if_evicted {
        Some("the Job's failure policy fails it if a pod is drained or preempted")
    } else {
        None
    }
}

/// A clause for each way in which the workload's controller does more, or less, than keep its pods
/// running.
pub fn behaviour(cluster: &Cluster, id: JobId) -> Vec<String> {
    let job = &cluster.jobs[id];
    let spec = &job.spec;
    let Some(workload) = spec.workload().filter(|_| spec.stage() == Stage::Current) else {
        return Vec::new();
    };
    let mut clauses = Vec::from_iter(origin_of_pods(cluster, &job.name, spec));
    if workload.paused {
        clauses.push("it is paused, so it makes no pod from a new template".into());
    }
    if workload.on_delete {
        clauses.push("a pod gets a new template only when it is deleted".into());
    }
    if workload.not_updated > 0 {
        let pods = counted(workload.not_updated, "pod");
        clauses.push(format!("an update leaves its first {pods} alone"));
    }
    if let Some(fragility) = fragility(spec) {
        clauses.push(fragility.into());
    } else if let Some(retries) = workload.retries {
        clauses.push(format!("the Job fails if it loses more than {}", counted(retries, "pod")));
    }
    clauses
}

/// How many of a job's pods have a node but are not ready, such as `2 not ready`. Empty if none.
pub fn unready(cluster: &Cluster, id: JobId) -> String {
    let job = &cluster.jobs[id];
    let unready = job.running - cluster.ready_task_count(id);
    if unready == 0 || !job.spec.is_replica() {
        return String::new();
    }
    format!("{} not ready", thousands(unready))
}

/// The state of the pods of a workload that has no ready pod.
pub fn unready_reason(cluster: &Cluster, id: JobId) -> String {
    let pods = cluster.job_with_parts(id).flat_map(|member| cluster.tasks_of_job(member));
    let (starting, running): (Vec<_>, Vec<_>) =
        pods.partition(|&pod| cluster.health(pod) == PodHealth::Starting);
    let mut parts = Vec::new();
    for (pods, state) in [(running, "running but not ready"), (starting, "still starting")] {
        if !pods.is_empty() {
            parts.push(format!("{} {state}", counted(pods.len() as u64, "pod")));
        }
    }
    parts.join(", ")
}
