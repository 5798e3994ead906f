//! Describes a job as Slurm itself had it in the snapshot, and its place in an array.

use serde_json::{Value, json};

use crate::engine::Cluster;
use crate::engine::model::job::Job;
use crate::language::quantity::write_clock;
use crate::language::text::{counted, printable, thousands};
use crate::report::figures::date_and_time;
use crate::report::page::{Page, Tone};

/// Whether the job stands for several pending jobs of an array.
pub fn stands_for_several(job: &Job) -> bool {
    job.spec.array().is_some() && job.pending_indexes().nth(1).is_some()
}

/// Slurm's own reason and estimate for a job that was pending. It is empty for any other job.
pub fn own_view(job: &Job) -> Page {
    let reason = job.state.slurm_reason.as_deref().map(printable);
    let of_next = if stands_for_several(job) { " of the next job" } else { "" };
    let start = job
        .state
        .slurm_start()
        .map(|start| format!("expected the start{of_next} at {}", date_and_time(start)));
    let text = match (reason, start) {
        (Some(reason), Some(start)) => format!("gave the reason `{reason}`, and {start}"),
        (Some(reason), None) => format!("gave the reason `{reason}`, and no estimate"),
        (None, Some(start)) => start,
        (None, None) => return Page::default(),
    };
    Page::of_line(Tone::Plain, format!("In the snapshot, Slurm {text}."))
}

/// The same as JSON fields. There are none unless Slurm schedules the job.
pub fn own_view_fields(cluster: &Cluster, job: &Job) -> Value {
    if cluster.scheduler(&job.spec.group).is_none() {
        return json!({});
    }
    let start = job.state.slurm_start().map(write_clock);
    json!({"slurm_reason": job.state.slurm_reason, "slurm_start": start})
}

/// How much of the job's array runs. It is empty if the job is in no array.
pub fn array_progress(cluster: &Cluster, job: &Job) -> Page {
    let Some(array) = job.spec.array() else { return Page::default() };
    let mut running = 0;
    let mut pending = 0;
    for (_, member) in cluster.jobs_of_array(array) {
        running += u64::from(member.running > 0);
        pending += member.waiting() / member.next_start_size();
    }
    let (running, pending) = (counted(running, "job"), thousands(pending));
    let mut text = format!("Array {array} has {running} running and {pending} pending");
    if stands_for_several(job) {
        text += &format!("; {} is next", job.next_to_start());
    }
    Page::of_line(Tone::Plain, format!("{text}."))
}
