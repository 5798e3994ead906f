//! Writes a resize of a workload as `kubectl set resources` lines.

use crate::engine::model::command::JobEdit;
use crate::engine::model::job::spec::{JobOptions, JobSpec};
use crate::engine::model::kubernetes::Controller;
use crate::engine::model::kubernetes::containers::{Compute, Container, ContainerResize, Sizes};
use crate::engine::model::spec::Keyword;
use crate::engine::model::table::JobId;
use crate::engine::model::units::{CORE, Scale};
use crate::engine::{CancelToken, Cluster, Command, Name};
use crate::language::containers::write_amount;
use crate::native::kubectl::{Kubectl, TIMEOUT, namespace, object, safe_name};
use crate::native::shell::command_line;
use crate::sort::StableSort;

/// The value of `--requests` or `--limits`, such as `cpu=250m,memory=300Mi`.
fn write_sizes(sizes: Sizes) -> String {
    let write = |(resource, amount): (Compute, u64)| {
        if resource == Compute::Cpu && !amount.is_multiple_of(CORE) {
            format!("cpu={amount}m")
        } else {
            format!("{}={}", resource.word(), write_amount(resource, amount))
        }
    };
    sizes.stated().map(write).collect::<Vec<_>>().join(",")
}

/// The options of `kubectl set resources` for one container.
fn size_options(old: &Container, resize: &ContainerResize) -> Option<Vec<String>> {
    // A request that the template leaves out would follow a new limit, so it is stated too.
    let mut requests = resize.requests;
    for (resource, _) in resize.limits.stated() {
        requests.set(resource, old.resized(resize).requests.get(resource)?);
    }
    let mut options = vec![format!("--containers={}", safe_name(&old.name)?)];
    for (option, sizes) in [("requests", requests), ("limits", resize.limits)] {
        if !sizes.is_empty() {
            options.push(format!("--{option}={}", write_sizes(sizes)));
        }
    }
    Some(options)
}

/// Whether the controller replaces the pods by itself, so that `kubectl rollout status` can wait.
fn rolls_out(spec: &JobSpec) -> bool {
    !spec.is_paused() && !spec.updates_on_delete() && !spec.runs_briefly()
}

impl Kubectl<'_> {
    fn set_resources(
        &self,
        cluster: &Cluster,
        job: JobId,
        resizes: &[ContainerResize],
    ) -> Option<Vec<String>> {
        let spec = &cluster.jobs[job].spec;
        let (namespace, object) = (namespace(cluster, job)?, object(cluster, job)?);
        let mut changes = Vec::new();
        for resize in resizes {
            let old = spec.containers()?.target_of(resize)?;
            // The model does not have the template that a paused Deployment is waiting to use.
            if old.resized(resize) != *old || spec.is_paused() {
                changes.push((old, resize));
            }
        }
        // Only a Deployment can be paused. Any other workload may make a pod between two lines, so
        // the containers that only shrink go first.
        changes.stable_sort_by_key(|(old, resize)| {
            resize.requests.stated().any(|(it, amount)| Some(amount) > old.requests.get(it))
        });

        let mut lines = Vec::new();
        for (old, resize) in changes {
            let options = size_options(old, resize)?;
            let mut words = vec!["set", "resources", "--namespace", namespace, &object];
            words.extend(options.iter().map(String::as_str));
            lines.push(self.call(&words));
        }
        if lines.is_empty() || !rolls_out(spec) {
            return Some(lines);
        }
        if lines.len() > 1 && spec.controller() == Some(Controller::Deployment) {
            lines.insert(0, command_line(&["pause_rollout", namespace, &object]));
            lines.push(command_line(&["resume_rollout", namespace, &object]));
        }
        let status = self.call(&["rollout", "status", "--namespace", namespace, &object]);
        lines.push(format!("{status} {TIMEOUT}"));
        Some(lines)
    }

    pub fn resize_containers(
        &self,
        cluster: &Cluster,
        pattern: &Name,
        resizes: &[ContainerResize],
    ) -> Option<Vec<String>> {
        let mut lines = Vec::new();
        for job in cluster.select_for_resizes(pattern, resizes).ok()? {
            lines.extend(self.set_resources(cluster, job, resizes)?);
        }
        Some(lines)
    }

    /// A resize of whole pods can be written only for workloads that have one container. allot has
    /// tested it where the pods stand, but kubectl replaces them, so that is tested here.
    pub fn resize_pods(
        &self,
        cluster: &Cluster,
        pattern: &Name,
        options: &JobOptions,
        scale: Option<Scale>,
    ) -> Option<Vec<String>> {
        if (JobOptions { cores: None, memory: None, ..options.clone() }) != JobOptions::default() {
            return None;
        }
        let mut cluster = cluster.clone();
        let mut lines = Vec::new();
        for job in cluster.select_checked_jobs(pattern, |job| job.check_editable(None)).ok()? {
            let (name, old) = (cluster.jobs.get(job)?.name.clone(), &cluster.jobs[job].spec);
            let new = cluster.edited_job_spec(old, options, scale).ok()?;
            let resizes = vec![old.container_resize_to(&new)?];
            lines.extend(self.set_resources(&cluster, job, &resizes)?);

            let rollout =
                Command::Job { name, edit: JobEdit::ResizeContainers(resizes), queue: None };
            let Ok(outcome) = cluster.apply(&rollout, &CancelToken::default()) else {
                let message = format!(
                    "kubectl would replace the pods, which would not work. To see why, ask allot:  {rollout}"
                );
                return Some(vec![command_line(&["say", &message]), "exit 1".into()]);
            };
            cluster = outcome.cluster;
        }
        Some(lines)
    }
}
