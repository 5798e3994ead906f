//! Describes the jobs that Slurm preempts for a start, and the risk that a job is preempted itself.

use serde_json::{Value, json};

use crate::engine::model::slurm::preemption::{PreemptMode, Preemption, Victim};
use crate::engine::model::spec::Keyword;
use crate::engine::{Cluster, Name};
use crate::language::text::counted;
use crate::report::figures::host_list;
use crate::report::page::{Page, Tone};

/// The most victims that get a line each.
const MAX_VICTIMS: usize = 6;

pub fn fate(mode: PreemptMode) -> &'static str {
    match mode {
        PreemptMode::Off => "left alone",
        PreemptMode::Cancel => "cancelled",
        PreemptMode::Requeue => "requeued",
        PreemptMode::Suspend => "suspended",
    }
}

/// For example `12 of ada, on cn01, is requeued`.
fn victim_line(cluster: &Cluster, victim: &Victim) -> String {
    let job = &cluster.jobs[victim.job];
    let owner = job.spec.user.as_ref().map(|user| format!(" of {user}")).unwrap_or_default();
    let nodes = cluster.tasks_by_node(victim.job).into_keys();
    let nodes: Vec<Name> = nodes.map(|id| cluster.nodes[id].name.clone()).collect();
    format!("  job {}{owner}, on {}, is {}", job.name, host_list(&nodes), fate(victim.mode))
}

/// A heading, and a line for each victim. Empty if there are none.
pub fn page(cluster: &Cluster, preemption: &Preemption) -> Page {
    let victims = &preemption.victims;
    if victims.is_empty() {
        return Page::default();
    }
    let heading = if preemption.has_other_choices {
        "It preempts other jobs. Which ones is not sure; these would make room:".into()
    } else {
        format!("It preempts {}:", counted(victims.len() as u64, "job"))
    };
    let mut page = Page::of_line(Tone::Warning, heading);
    for victim in victims.iter().take(MAX_VICTIMS) {
        page.add_line(Tone::Warning, victim_line(cluster, victim));
    }
    page.and_more(victims.len().saturating_sub(MAX_VICTIMS));
    page
}

/// The JSON fields about victims. There are none if no job is preempted.
pub fn fields(cluster: &Cluster, preemption: &Preemption) -> Value {
    let victims = &preemption.victims;
    if victims.is_empty() {
        return json!({});
    }
    let name = |victim: &Victim| cluster.jobs[victim.job].name.to_string();
    let modes: serde_json::Map<_, _> =
        victims.iter().map(|victim| (name(victim), json!(victim.mode.word()))).collect();
    json!({
        "victims": victims.iter().map(name).collect::<Vec<_>>(),
        "victim_modes": modes,
        "victims_are_sure": !preemption.has_other_choices,
    })
}
