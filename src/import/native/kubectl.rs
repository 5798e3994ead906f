//! A command as kubectl's.

use super::{line, word};
use crate::engine::command::{Harm, JobEdit, NodeVerb};
use crate::engine::residents::Resident;
use crate::engine::table::{JobId, NodeId};
use crate::engine::workloads::{Controller, NAMESPACE};
use crate::engine::{Cluster, Command};

struct Kubectl<'a> {
    cluster: &'a Cluster,
    context: Option<&'a str>,
}

/// No name of an object has more than these, so none can pass for an option or reach beyond its place in a path.
fn checked(name: &str) -> Option<&str> {
    let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
    (is_name && name.starts_with(|c: char| c.is_ascii_alphanumeric())).then_some(name)
}

impl Kubectl<'_> {
    fn run(&self, words: &[&str]) -> String {
        let context = self.context.map(|context| format!("--context={context}"));
        line(["kubectl"].into_iter().chain(context.as_deref()).chain(words.iter().copied()))
    }

    fn namespace(&self, job: JobId) -> Option<&str> {
        checked(self.cluster.jobs[job].spec.work.labels.get(NAMESPACE)?)
    }

    /// As in `deployment/web`, for a workload that has a count of replicas.
    fn object(&self, job: JobId) -> Option<String> {
        let job = &self.cluster.jobs[self.cluster.workload_of(job)];
        let kind = match job.spec.workload.controller? {
            Controller::Deployment => "deployment",
            Controller::StatefulSet => "statefulset",
            Controller::ReplicaSet => "replicaset",
            Controller::ReplicationController => "replicationcontroller",
            Controller::DaemonSet | Controller::Job | Controller::Static | Controller::None | Controller::Other => {
                return None;
            }
        };
        Some(format!("{kind}/{}", checked(job.name.split_once('/')?.1.split('~').next()?)?))
    }

    /// The next step was planned with the replacement in place.
    fn wait_for(&self, job: JobId) -> Option<String> {
        let object = self.object(job).filter(|object| !object.starts_with("replica"))?;
        Some(self.run(&["rollout", "status", "--namespace", self.namespace(job)?, &object, "--timeout=10m"]))
    }

    fn on_node(&self, verb: NodeVerb, id: NodeId, force: bool) -> Option<Vec<String>> {
        let name = checked(&self.cluster.nodes[id].name)?;
        let forced: &[_] = if force { &["--force", "--disable-eviction"] } else { &[] };
        let drain = self.run(&[&["drain", name, "--ignore-daemonsets", "--delete-emptydir-data"], forced].concat());
        let jobs = self.cluster.tasks_on(id).map(|task| self.cluster.workload_of(self.cluster.tasks[&task].job));
        let waits = jobs.collect::<std::collections::BTreeSet<_>>().into_iter().filter_map(|job| self.wait_for(job));
        let drained = || [drain].into_iter().chain(waits.filter(|_| !force));
        Some(match verb {
            NodeVerb::Cordon => vec![self.run(&["cordon", name])],
            NodeVerb::Uncordon => vec![self.run(&["uncordon", name])],
            NodeVerb::Drain => drained().collect(),
            NodeVerb::Remove => drained().chain([self.run(&["delete", "node", name])]).collect(),
            NodeVerb::Fail | NodeVerb::Recover => return None,
        })
    }

    /// kubectl has no verb for one eviction, and deleting the pod would pass its budget by.
    fn evict(&self, resident: Resident) -> Option<Vec<String>> {
        let Resident::Task(task) = resident else { return None };
        let (job, node) =
            (self.cluster.tasks[&task].job, checked(&self.cluster.nodes[self.cluster.tasks[&task].node].name)?);
        let (namespace, labels) = (self.namespace(job)?, &self.cluster.jobs[job].spec.work.labels);
        let pod = match self.cluster.pod(task) {
            Some(pod) => word(checked(&pod.name)?),
            // It is started by an earlier step, so it has no name yet.
            None => {
                let own: Vec<_> = labels
                    .iter()
                    .filter(|(key, _)| !key.starts_with('@'))
                    .map(|(key, value)| format!("{key}={value}"))
                    .collect();
                let (selector, place) =
                    (format!("--selector={}", own.join(",")), format!("--field-selector=spec.nodeName={node}"));
                let words = [
                    "get",
                    "pods",
                    "--namespace",
                    namespace,
                    &selector,
                    &place,
                    "--output=jsonpath={.items[0].metadata.name}",
                ];
                (!own.is_empty()).then(|| format!("$({})", self.run(&words)))?
            }
        };
        let body = word(r#"{"apiVersion":"policy/v1","kind":"Eviction","metadata":{"name":"%s"}}"#);
        let create = self.run(&["create", "--filename=-", "--raw"]);
        let evict = format!("printf {body} \"$pod\" | {create} \"/api/v1/namespaces/{namespace}/pods/$pod/eviction\"");
        let gone =
            format!("{} \"pod/$pod\"", self.run(&["wait", "--for=delete", "--timeout=10m", "--namespace", namespace]));
        // A StatefulSet's pod comes back under its name.
        let gone = (!self.cluster.jobs[job].spec.workload.is_numbered()).then_some(gone);
        Some([format!("pod={pod}"), evict].into_iter().chain(gone).chain(self.wait_for(job)).collect())
    }

    fn edit(&self, job: JobId, edit: &JobEdit) -> Option<String> {
        let (object, namespace) =
            (self.object(job).filter(|_| self.cluster.workload_of(job) == job)?, self.namespace(job)?);
        match edit {
            JobEdit::Rescale(count) => {
                Some(self.run(&["scale", "--namespace", namespace, &object, &format!("--replicas={count}")]))
            }
            JobEdit::Delete => Some(self.run(&["delete", "--namespace", namespace, &object])),
            JobEdit::Clone { .. } | JobEdit::Resize { .. } | JobEdit::Configure(_) | JobEdit::Move { .. } => None,
        }
    }
}

/// `cluster` is as it is before the command. `None` if kubectl has no such command.
pub fn lines(cluster: &Cluster, command: &Command, context: Option<&str>) -> Option<Vec<String>> {
    let kubectl = Kubectl { cluster, context };
    match command {
        Command::Node { verb, name, allows } => {
            let nodes = cluster.select_nodes(name, |node| verb.check(node)).ok()?;
            // allot cordons all before it drains any.
            let first =
                (nodes.len() > 1 && matches!(verb, NodeVerb::Drain | NodeVerb::Remove)).then_some(NodeVerb::Cordon);
            let steps = first.into_iter().chain([*verb]).flat_map(|verb| nodes.iter().map(move |&id| (verb, id)));
            Some(
                steps
                    .map(|(verb, id)| kubectl.on_node(verb, id, *allows == Harm::Any))
                    .collect::<Option<Vec<_>>>()?
                    .concat(),
            )
        }
        Command::Evict { name, node, is_job } => kubectl.evict(cluster.evictee(name, node, *is_job).ok()?),
        Command::Job { name, edit, .. } => {
            cluster.select_jobs(name).ok()?.into_iter().map(|job| kubectl.edit(job, edit)).collect()
        }
        Command::Apply(manifest) if &*manifest.file != "-" && manifest.replicas.is_empty() => {
            let (file, namespace) = (
                format!("--filename={}", manifest.file),
                manifest.namespace.as_ref().map(|it| format!("--namespace={it}")),
            );
            Some(vec![kubectl.run(&["apply", &file].into_iter().chain(namespace.as_deref()).collect::<Vec<_>>())])
        }
        _ => None,
    }
}
