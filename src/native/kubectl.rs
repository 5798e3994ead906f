//! A command as kubectl's. `kubectl.sh` has the functions that the lines call.

use crate::engine::command::{Harm, JobEdit, NodeVerb};
use crate::engine::residents::Resident;
use crate::engine::table::{JobId, NodeId};
use crate::engine::workloads::pods::Health;
use crate::engine::workloads::{Controller, NAMESPACE};
use crate::engine::{Cluster, Command};
use crate::native::{Tool, line, word};

const TIMEOUT: &str = r#"--timeout="${timeout}s""#;

pub struct Kubectl<'a> {
    pub context: Option<&'a str>,
}

/// No name of an object has more than these, so none can pass for an option or reach beyond its
/// place in a path.
fn checked(name: &str) -> Option<&str> {
    let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
    (is_name && name.starts_with(|c: char| c.is_ascii_alphanumeric())).then_some(name)
}

fn namespace(cluster: &Cluster, job: JobId) -> Option<&str> {
    checked(cluster.jobs[job].spec.work.labels.get(NAMESPACE)?)
}

/// As in `deployment/web`, for a workload that has a count of replicas.
fn object(cluster: &Cluster, job: JobId) -> Option<String> {
    let job = &cluster.jobs[job];
    let kind = match job.spec.controller()? {
        Controller::Deployment => "deployment",
        Controller::StatefulSet => "statefulset",
        Controller::ReplicaSet => "replicaset",
        Controller::ReplicationController => "replicationcontroller",
        Controller::DaemonSet
        | Controller::Job
        | Controller::Static
        | Controller::None
        | Controller::Other => {
            return None;
        }
    };
    Some(format!("{kind}/{}", checked(job.name.split_once('/')?.1.split('~').next()?)?))
}

impl Kubectl<'_> {
    fn run(&self, words: &[&str]) -> String {
        let context = self.context.map_or(r#""$context""#.into(), word);
        format!("kubectl --context={context} {}", line(words.iter().copied()))
    }

    /// The next step was planned with the replacements in place, so a drain waits for them.
    fn drain(&self, node: &str, allows: Harm) -> Vec<String> {
        let forced: &[_] =
            if allows == Harm::Any { &["--force", "--disable-eviction"] } else { &[] };
        let drain = self.run(
            &[&["drain", node, "--ignore-daemonsets", "--delete-emptydir-data"], forced].concat(),
        );
        let (note, drain) = (
            format!("note_ready --all-namespaces --field-selector=spec.nodeName={node}"),
            format!("{drain} {TIMEOUT}"),
        );
        match allows {
            Harm::None => vec![note, drain, "await_ready".into()],
            // Some replacements have no room until the node is back, so its uncordon waits for
            // them.
            Harm::Degraded => vec![note, drain],
            Harm::Any => vec![drain],
        }
    }

    fn on_node(&self, verb: NodeVerb, node: &str, allows: Harm) -> Option<Vec<String>> {
        Some(match verb {
            NodeVerb::Cordon => vec![self.run(&["cordon", node])],
            NodeVerb::Uncordon => vec![self.run(&["uncordon", node])],
            NodeVerb::Drain => self.drain(node, allows),
            NodeVerb::Remove => {
                [self.drain(node, allows), vec![self.run(&["delete", "node", node])]].concat()
            }
            NodeVerb::Fail | NodeVerb::Recover => return None,
        })
    }

    fn on_nodes(
        &self,
        cluster: &Cluster,
        verb: NodeVerb,
        nodes: &[NodeId],
        allows: Harm,
    ) -> Option<Vec<String>> {
        // allot cordons all before it drains any.
        let cordons_first = nodes.len() > 1 && matches!(verb, NodeVerb::Drain | NodeVerb::Remove);
        let mut lines = Vec::new();
        for verb in cordons_first.then_some(NodeVerb::Cordon).into_iter().chain([verb]) {
            for &id in nodes {
                lines.extend(self.on_node(verb, checked(&cluster.nodes[id].name)?, allows)?);
            }
        }
        if verb == NodeVerb::Uncordon {
            lines.push("await_ready".into());
        }
        Some(lines)
    }

    fn evict(&self, cluster: &Cluster, resident: Resident) -> Option<Vec<String>> {
        let Resident::Task(task) = resident else { return None };
        let (job, node) =
            (cluster.tasks[&task].job, checked(&cluster.nodes[cluster.tasks[&task].node].name)?);
        let (namespace, labels) = (namespace(cluster, job)?, &cluster.jobs[job].spec.work.labels);
        let pod = match cluster.pod(task) {
            Some(pod) => word(checked(&pod.name)?),
            // It is started by an earlier step, so it has no name yet.
            None => {
                let own = labels.iter().filter(|(key, _)| !key.starts_with('@'));
                let own: Vec<_> = own.map(|(key, value)| format!("{key}={value}")).collect();
                let (selector, place) = (
                    format!("--selector={}", own.join(",")),
                    format!("--field-selector=spec.nodeName={node}"),
                );
                let first = "--output=jsonpath={.items[0].metadata.name}";
                let find =
                    self.run(&["get", "pods", "--namespace", namespace, &selector, &place, first]);
                (!own.is_empty()).then(|| format!("$({find})"))?
            }
        };
        Some(vec![
            format!("pod={pod}"),
            format!(r#"evict {namespace} "$pod""#),
            "await_ready".into(),
        ])
    }

    fn edit(&self, cluster: &Cluster, job: JobId, edit: &JobEdit) -> Option<String> {
        let object = object(cluster, job).filter(|_| cluster.workload_of(job) == job)?;
        let namespace = namespace(cluster, job)?;
        match edit {
            JobEdit::Rescale(count) => Some(self.run(&[
                "scale",
                "--namespace",
                namespace,
                &object,
                &format!("--replicas={count}"),
            ])),
            JobEdit::Delete => Some(self.run(&["delete", "--namespace", namespace, &object])),
            JobEdit::Clone { .. }
            | JobEdit::Resize { .. }
            | JobEdit::Configure(_)
            | JobEdit::Move { .. } => None,
        }
    }

    fn wait_until_ready(&self, object: &[&str]) -> String {
        format!("{} {TIMEOUT}", self.run(&[&["wait", "--for=condition=Ready"], object].concat()))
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
                self.evict(cluster, cluster.evictee(name, node, *is_job).ok()?)
            }
            Command::Job { name, edit, .. } => cluster
                .select_jobs(name)
                .ok()?
                .into_iter()
                .map(|job| self.edit(cluster, job, edit))
                .collect(),
            Command::Apply(manifest) if &*manifest.file != "-" && manifest.replicas.is_empty() => {
                let file = format!("--filename={}", manifest.file);
                let namespace = manifest.namespace.as_ref().map(|it| format!("--namespace={it}"));
                Some(vec![self.run(
                    &["apply", &file].into_iter().chain(namespace.as_deref()).collect::<Vec<_>>(),
                )])
            }
            _ => None,
        }
    }

    /// Each node is Ready. On the control plane its static pods are too, so that etcd is whole
    /// before the next goes.
    fn after_patch(&self, cluster: &Cluster, nodes: &[NodeId]) -> Vec<String> {
        let mut lines = Vec::new();
        for (id, name) in
            nodes.iter().filter_map(|&id| Some((id, checked(&cluster.nodes[id].name)?)))
        {
            lines.push(self.wait_until_ready(&[&format!("node/{name}")]));
            for task in cluster.tasks_on(id).filter(|_| cluster.is_control_plane(id)) {
                let job = cluster.tasks[&task].job;
                if cluster.jobs[job].spec.controller() == Some(Controller::Static)
                    && let Some(pod) = cluster.pod(task).filter(|pod| pod.health == Health::Ready)
                    && let Some((namespace, pod)) = namespace(cluster, job).zip(checked(&pod.name))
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

    fn list(&self, names: &[&str]) -> String {
        line(names.iter().copied())
    }
}
