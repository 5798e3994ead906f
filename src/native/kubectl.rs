//! Translates allot's commands into lines of shell that call kubectl. `kubectl.sh` defines the
//! shell functions that they use.

use crate::engine::model::command::{AllowedHarm, JobEdit, NodeVerb};
use crate::engine::model::kubernetes::manifest::Manifest;
use crate::engine::model::kubernetes::pods::PodHealth;
use crate::engine::model::kubernetes::{Controller, NAMESPACE, REVISION_LABELS};
use crate::engine::model::residents::Resident;
use crate::engine::model::table::{JobId, NodeId};
use crate::engine::{Cluster, Command};
use crate::native::Tool;
use crate::native::shell::{command_line, quote};

pub const TIMEOUT: &str = r#"--timeout="${timeout}s""#;

pub struct Kubectl<'a> {
    /// kubectl's name for the cluster. Without it, the script uses its variable `context`.
    pub context: Option<&'a str>,
}

/// Returns `name` only if it has the characters of a Kubernetes name. Such a name cannot be
/// mistaken for an option, or escape its segment of a URL's path.
pub fn safe_name(name: &str) -> Option<&str> {
    let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
    if is_name && name.starts_with(|c: char| c.is_ascii_alphanumeric()) { Some(name) } else { None }
}

pub fn namespace(cluster: &Cluster, job: JobId) -> Option<&str> {
    safe_name(cluster.jobs[job].spec.work.labels.get(NAMESPACE)?)
}

/// kubectl's name for a workload that has a template, such as `deployment/web`.
pub fn object(cluster: &Cluster, job: JobId) -> Option<String> {
    let job = &cluster.jobs[job];
    let kind = match job.spec.controller()? {
        Controller::Deployment => "deployment",
        Controller::StatefulSet => "statefulset",
        Controller::ReplicaSet => "replicaset",
        Controller::ReplicationController => "replicationcontroller",
        Controller::DaemonSet => "daemonset",
        Controller::CronJob => "cronjob",
        Controller::OtherDaemonSet
        | Controller::Job
        | Controller::Static
        | Controller::None
        | Controller::Other => {
            return None;
        }
    };
    // The job is named `namespace/name`, with perhaps a suffix after `~`.
    let (_namespace, name) = job.name.split_once('/')?;
    Some(format!("{kind}/{}", safe_name(name.split('~').next()?)?))
}

impl Kubectl<'_> {
    /// A line that calls kubectl with these arguments.
    pub fn call(&self, words: &[&str]) -> String {
        let context = self.context.map_or(r#""$context""#.into(), quote);
        format!("kubectl --context={context} {}", command_line(words))
    }

    /// The next step was planned with the replacement pods in place, so a drain waits for them.
    fn drain(&self, node: &str, allows: AllowedHarm) -> Vec<String> {
        let mut arguments = vec!["drain", node, "--ignore-daemonsets", "--delete-emptydir-data"];
        if allows == AllowedHarm::Any {
            arguments.extend(["--force", "--disable-eviction"]);
        }
        let drain = format!("{} {TIMEOUT}", self.call(&arguments));
        let note_ready =
            format!("note_ready --all-namespaces --field-selector=spec.nodeName={node}");
        match allows {
            AllowedHarm::None => vec![note_ready, drain, "await_ready".into()],
            // Some replacements have no room until the node is back, so its uncordon waits for
            // them.
            AllowedHarm::Degraded => vec![note_ready, drain],
            AllowedHarm::Any => vec![drain],
        }
    }

    fn on_node(&self, verb: NodeVerb, node: &str, allows: AllowedHarm) -> Option<Vec<String>> {
        Some(match verb {
            NodeVerb::Cordon => vec![self.call(&["cordon", node])],
            NodeVerb::Uncordon => vec![self.call(&["uncordon", node])],
            NodeVerb::Drain => self.drain(node, allows),
            NodeVerb::Remove => {
                [self.drain(node, allows), vec![self.call(&["delete", "node", node])]].concat()
            }
            NodeVerb::Fail | NodeVerb::Recover => return None,
        })
    }

    fn on_nodes(
        &self,
        cluster: &Cluster,
        verb: NodeVerb,
        nodes: &[NodeId],
        allows: AllowedHarm,
    ) -> Option<Vec<String>> {
        // allot cordons all the nodes before it drains any, so that no pod moves to one of the
        // others.
        let cordons_first = nodes.len() > 1 && matches!(verb, NodeVerb::Drain | NodeVerb::Remove);
        let verbs = if cordons_first { vec![NodeVerb::Cordon, verb] } else { vec![verb] };
        let mut lines = Vec::new();
        for verb in verbs {
            for &id in nodes {
                lines.extend(self.on_node(verb, safe_name(&cluster.nodes[id].name)?, allows)?);
            }
        }
        if verb == NodeVerb::Uncordon {
            lines.push("await_ready".into());
        }
        Some(lines)
    }

    /// A shell expression for the name of one of a job's pods on a node. It is for a pod that an
    /// earlier step starts, whose name is not known yet.
    fn find_pod(&self, cluster: &Cluster, job: JobId, node: &str) -> Option<String> {
        // The labels that begin with `@` exist only in the model, and so does the label of a
        // revision that an earlier step makes.
        let is_real = |key: &str| !key.starts_with('@') && !REVISION_LABELS.contains(&key);
        let labels = cluster.jobs[job].spec.work.labels.iter().filter(|(key, _)| is_real(key));
        let labels: Vec<_> = labels.map(|(key, value)| format!("{key}={value}")).collect();
        if labels.is_empty() {
            return None;
        }
        let get = self.call(&[
            "get",
            "pods",
            "--namespace",
            namespace(cluster, job)?,
            &format!("--selector={}", labels.join(",")),
            &format!("--field-selector=spec.nodeName={node}"),
            "--output=jsonpath={.items[0].metadata.name}",
        ]);
        Some(format!("$({get})"))
    }

    fn evict(&self, cluster: &Cluster, resident: Resident) -> Option<Vec<String>> {
        let Resident::Task(id) = resident else { return None };
        let task = &cluster.tasks[&id];
        let node = safe_name(&cluster.nodes[task.node].name)?;
        let pod = match cluster.pod(id) {
            Some(pod) => quote(safe_name(&pod.name)?),
            None => self.find_pod(cluster, task.job, node)?,
        };
        let namespace = namespace(cluster, task.job)?;
        Some(vec![
            format!("pod={pod}"),
            format!(r#"evict {namespace} "$pod""#),
            "await_ready".into(),
        ])
    }

    fn edit(&self, cluster: &Cluster, job: JobId, edit: &JobEdit) -> Option<String> {
        // A part of a workload is no object of its own in Kubernetes.
        let spec = &cluster.jobs[job].spec;
        if cluster.workload_of(job) != job || spec.follows_nodes() || spec.runs_briefly() {
            return None;
        }
        let object = object(cluster, job)?;
        let namespace = namespace(cluster, job)?;
        match edit {
            JobEdit::Rescale(count) => Some(self.call(&[
                "scale",
                "--namespace",
                namespace,
                &object,
                &format!("--replicas={count}"),
            ])),
            JobEdit::Delete => Some(self.call(&["delete", "--namespace", namespace, &object])),
            JobEdit::Clone { .. }
            | JobEdit::Resize { .. }
            | JobEdit::ResizeContainers(_)
            | JobEdit::Configure(_)
            | JobEdit::Move { .. } => None,
        }
    }

    /// kubectl can apply a manifest only if it is in a file, and no count of replicas was changed.
    fn apply(&self, manifest: &Manifest) -> Option<String> {
        if &*manifest.file == "-" || !manifest.replicas.is_empty() {
            return None;
        }
        let file = format!("--filename={}", manifest.file);
        Some(match &manifest.namespace {
            Some(namespace) => self.call(&["apply", &file, &format!("--namespace={namespace}")]),
            None => self.call(&["apply", &file]),
        })
    }

    fn wait_until_ready(&self, object: &[&str]) -> String {
        format!("{} {TIMEOUT}", self.call(&[&["wait", "--for=condition=Ready"], object].concat()))
    }
}

impl Tool for Kubectl<'_> {
    fn name(&self) -> &'static str {
        "kubectl"
    }

    fn functions(&self) -> &'static str {
        include_str!("kubectl.sh")
    }

    fn lines(&self, cluster: &Cluster, command: &Command) -> Option<Vec<String>> {
        match command {
            Command::Node { verb, name, allows } => self.on_nodes(
                cluster,
                *verb,
                &cluster.select_nodes(name, |node| verb.check(node)).ok()?,
                *allows,
            ),
            Command::Evict { name, node, is_job } => {
                self.evict(cluster, cluster.resident_to_evict(name, node, *is_job).ok()?)
            }
            Command::Job { name, edit: JobEdit::ResizeContainers(resizes), .. } => {
                self.resize_containers(cluster, name, resizes)
            }
            Command::Job { name, edit: JobEdit::Resize { options, scale }, .. } => {
                self.resize_pods(cluster, name, options, *scale)
            }
            Command::Job { name, edit, .. } => cluster
                .select_jobs(name)
                .ok()?
                .into_iter()
                .map(|job| self.edit(cluster, job, edit))
                .collect(),
            Command::Apply(manifest) => Some(vec![self.apply(manifest)?]),
            _ => None,
        }
    }

    /// Waits until each node is Ready. For a control-plane node it also waits for the static pods,
    /// so that etcd has all its members before the next node goes.
    fn wait_after_patch(&self, cluster: &Cluster, nodes: &[NodeId]) -> Vec<String> {
        let mut lines = Vec::new();
        for (id, name) in
            nodes.iter().filter_map(|&id| Some((id, safe_name(&cluster.nodes[id].name)?)))
        {
            lines.push(self.wait_until_ready(&[&format!("node/{name}")]));
            if !cluster.is_control_plane(id) {
                continue;
            }
            for task in cluster.tasks_on(id) {
                let job = cluster.tasks[&task].job;
                if cluster.jobs[job].spec.controller() == Some(Controller::Static)
                    && let Some(pod) =
                        cluster.pod(task).filter(|pod| pod.health == PodHealth::Ready)
                    && let Some((namespace, pod)) =
                        namespace(cluster, job).zip(safe_name(&pod.name))
                {
                    lines.push(self.wait_until_ready(&[
                        "--namespace",
                        namespace,
                        &format!("pod/{pod}"),
                    ]));
                }
            }
        }
        lines
    }

    fn node_arguments(&self, names: &[&str]) -> String {
        command_line(names)
    }
}
