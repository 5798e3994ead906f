//! The one table of labels, so that an imported cluster is shown in its own system's words.
//! Commands, keys and JSON fields are never translated, since scripts depend on them.

use crate::engine::ledger::Amounts;
use crate::engine::workloads::Controller;
use crate::engine::{Cluster, System};
use crate::report::figures;

struct Label {
    own: &'static str,
    kubernetes: &'static str,
    slurm: &'static str,
}

const fn label(own: &'static str, kubernetes: &'static str, slurm: &'static str) -> Label {
    Label { own, kubernetes, slurm }
}

const LABELS: &[Label] = &[
    label("job", "workload", "job"),
    label("Jobs", "Workloads", "Jobs"),
    label("task", "pod", "task"),
    label("tasks", "pods", "tasks"),
    label("Tasks", "Pods", "Tasks"),
    label("threads", "CPU", "CPUs"),
    label("consumer", "consumer", "account"),
    label(">tasks", ">pods", ">tasks"),
    label(">threads", ">CPU", ">CPUs"),
    label("cores", "cores", "CPUs"),
    label("tags", "tags", "partitions"),
    label("Shares", "Shares", "Fair share"),
    label(">slots", ">pods", ">slots"),
    label(">waiting", ">Pending", ">pending"),
    label("each task", "each pod", "each node"),
    label("slots", "pods", "slots"),
    label("finish", "delete", "cancel"),
    label("waiting", "Pending", "pending"),
    label("held", "Pending", "pending"),
    label("replica", "pod", "replica"),
];

/// A whole title of a pane or a column, or a noun, as this cluster's system has it. Anything else
/// stays as it is.
pub fn native<'a>(cluster: &Cluster, own: &'a str) -> &'a str {
    let Some(label) = LABELS.iter().find(|label| label.own == own) else { return own };
    match cluster.system() {
        System::Kubernetes => label.kubernetes,
        System::Slurm => label.slurm,
        _ => own,
    }
}

pub fn is_kubernetes(cluster: &Cluster) -> bool {
    cluster.system() == System::Kubernetes
}

/// As [`figures::task_size`], in CPUs under Slurm.
pub fn task_size(cluster: &Cluster, amounts: Amounts) -> String {
    let size = figures::task_size(amounts);
    if cluster.has_slurm() { size.replacen(" core", " CPU", 1) } else { size }
}

/// As Kubernetes writes it.
pub fn kind(controller: Controller) -> &'static str {
    match controller {
        Controller::Deployment => "Deployment",
        Controller::ReplicaSet => "ReplicaSet",
        Controller::ReplicationController => "ReplicationController",
        Controller::StatefulSet => "StatefulSet",
        Controller::DaemonSet => "DaemonSet",
        Controller::Job => "Job",
        Controller::Static => "static pod",
        Controller::None => "bare pod",
        Controller::Other => "workload",
    }
}
