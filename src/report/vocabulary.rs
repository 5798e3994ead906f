//! The one table of labels, so that an imported cluster is shown in its own system's words. Commands, keys and JSON
//! fields are never translated, since scripts depend on them.

use crate::engine::Cluster;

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
];

/// A whole title of a pane or a column, or a noun, as this cluster's system has it. Anything else stays as it is.
pub fn native<'a>(cluster: &Cluster, own: &'a str) -> &'a str {
    let Some(label) = LABELS.iter().find(|label| label.own == own) else { return own };
    match cluster.settings.source.as_deref() {
        Some("kubernetes") => label.kubernetes,
        Some("slurm") => label.slurm,
        _ => own,
    }
}
