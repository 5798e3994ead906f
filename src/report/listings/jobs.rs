//! `show jobs`: how much of each job runs, how much waits, and why.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::ops::Deref;
use std::rc::Rc;

use serde_json::{Value, json};

use crate::engine::model::ask::{Ask, WorkId};
use crate::engine::model::job::Job;
use crate::engine::model::spec::Keyword;
use crate::engine::model::table::JobId;
use crate::engine::model::units::{DAY, Seconds};
use crate::engine::timeline::start::Decision;
use crate::engine::{CancelToken, Cluster};
use crate::language::quantity::{write_clock, write_duration};
use crate::language::text::{printable, thousands};
use crate::report::columns::{Columns, Rows};
use crate::report::figures::blank_zero;
use crate::report::listings::TableView;
use crate::report::page::{Tone, left, right};
use crate::report::pane_columns::pane_position;
use crate::report::sort_key::SortKey;
use crate::report::values;
use crate::report::wording::notes::{Notes, note_with_caveats};
use crate::report::wording::{states, workloads};

/// A text table cuts a job's name, or Slurm's reason, to this many characters.
const MAX_NAME_WIDTH: usize = 28;

#[derive(Clone, Copy)]
pub struct JobRow<'a> {
    pub id: JobId,
    pub job: &'a Job,
}

pub fn view(cluster: &Cluster) -> TableView<'_> {
    TableView::new(cluster, rows, "There are no jobs.").with_notes(notes)
}

fn rows(cluster: &Cluster) -> Rows<'_> {
    columns(cluster).rows(cluster.jobs.iter().map(|(id, job)| JobRow { id, job }))
}

pub fn columns(cluster: &Cluster) -> Columns<'_, JobRow<'_>> {
    let words = cluster.presentation().columns.headings;
    // Planning Slurm's queue takes time, so it is done once, and only if a reason is read.
    let slurm_queue =
        Rc::new(LazyCell::new(|| cluster.predict_all_starts(&CancelToken::default())));
    let queue_for_text = slurm_queue.clone();
    let mut columns = Columns::<JobRow<'_>>::new();
    columns.set_tone(|row| tone(cluster, *row));
    columns
        .add("name", |row| json!(row.job.name))
        .shown_at(1, left(words.job))
        .sort_option_at(1, "name", |row| SortKey::name(&row.job.name))
        .searched_by(|row| Some(&*row.job.name));
    columns.add("count", |row| json!(row.job.spec.count));
    columns
        .add("running", |row| json!(row.job.running))
        .shown_at(6, right("running"))
        .with_text(|row| thousands(row.job.running))
        .sort_option_at(3, "running", |row| SortKey::descending(row.job.running));
    columns
        .add("waiting", |row| json!(row.job.waiting()))
        .shown_at(7, right(words.waiting))
        .with_text(|row| blank_zero(row.job.waiting()))
        .sort_option_at(2, "waiting", |row| SortKey::descending(row.job.waiting()));
    columns
        .add("reason", move |row| json!(reason(cluster, *row, &*slurm_queue)))
        .shown_at(9, left("reason"))
        .with_text(move |row| {
            if row.job.is_pending() {
                reason(cluster, *row, &*queue_for_text).unwrap_or("").replace('_', " ")
            } else {
                states::shortfall(cluster, row.id)
            }
        })
        .searched_by_list(|row| state_words(cluster, row.job).into());
    columns
        .add("nodes", |row| tasks_by_node(cluster, row.id))
        .shown_at(11, left(cluster.terms().nodes))
        .with_text(|row| states::job_nodes(cluster, row.id));
    columns.add("note", |row| json!(note_with_caveats(Ask::task(None, &row.job.spec))));
    columns.add("labels", |row| json!(row.job.spec.work.labels));
    columns.add("service", |row| json!(row.job.spec.service));
    columns.add("group", |row| json!(row.job.spec.group));
    columns
        .add("consumer", |row| json!(row.job.spec.consumer))
        .shown_at(3, left(words.consumer))
        .pane_heading(left(cluster.words().consumer))
        .in_pane(pane_position(1).drop_priority(6).muted())
        .searched_by(|row| row.job.spec.consumer.as_deref());
    columns
        .add("user", |row| json!(row.job.spec.user))
        .shown_at(4, left("user"))
        .in_pane(pane_position(2).drop_priority(7).muted())
        .searched_by(|row| row.job.spec.user.as_deref());
    columns.add("shape", |row| json!(row.job.spec.shape));
    columns
        .add("cores", |row| values::milli(row.job.spec.cores))
        .shown_at(5, left(words.each_task))
        .with_text(|row| cluster.words().task_size(row.job.spec.request()));
    columns.add("memory", |row| json!(row.job.spec.memory));
    columns.add("gpus", |row| json!(row.job.spec.gpus));
    columns.add("controller", |row| json!(row.job.spec.controller().map(Keyword::word)));
    columns.add("part_of", |row| json!(row.job.spec.part_of()));
    columns.add("estimate", |row| json!(row.job.spec.expected_run_time()));
    columns.add("arrives", |row| json!(row.job.spec.arrives.map(write_clock)));
    columns.add("reservation", |row| json!(row.job.spec.reservation));
    columns.add("ready", |row| json!(cluster.ready_task_count(row.id)));
    let autoscaler = |job: &Job| cluster.catalog.autoscaler_of(&job.name, &job.spec);
    columns.add("autoscaler_min", move |row| json!(autoscaler(row.job).map(|found| found.min)));
    columns
        .add("autoscaler_max", move |row| json!(autoscaler(row.job).map(|found| found.max)))
        .shown_at(7, right("autoscales"))
        .with_text(|row| workloads::range(cluster, &row.job.name, &row.job.spec));
    add_slurm_columns(&mut columns, cluster);
    columns
}

/// Adds the job's name, the time that it has waited, and what Slurm itself said of it.
fn add_slurm_columns<'a>(columns: &mut Columns<'a, JobRow<'a>>, cluster: &'a Cluster) {
    columns
        .add("job_name", |row| json!(row.job.spec.job_name()))
        .shown_at(2, left("name"))
        .with_text(|row| job_name(row.job, MAX_NAME_WIDTH))
        .searched_by(|row| row.job.spec.job_name().map(|name| &**name))
        .shown_if(cluster.has_slurm());
    let waited_column = columns
        .add("waited", |row| json!(waited(cluster, row.job)))
        .shown_at(8, right("waited"))
        .with_text(|row| waited_text(cluster, row.job))
        .shown_if(cluster.has_slurm());
    if cluster.has_slurm() {
        waited_column.sort_option_at(4, "waited", |row| {
            SortKey::descending(waited(cluster, row.job).unwrap_or(0))
        });
    }
    columns
        .add("slurm_reason", |row| json!(row.job.state.slurm_reason))
        .shown_at(10, left("Slurm says"))
        .with_text(|row| cut_to(row.job.state.slurm_reason.as_deref(), MAX_NAME_WIDTH))
        .in_pane(pane_position(3).drop_priority(8).muted())
        .shown_if(cluster.has_slurm());
    columns.add("slurm_start", |row| json!(row.job.state.slurm_start().map(write_clock)));
}

/// Makes a text safe to print, and no longer than `max_chars`.
fn cut_to(text: Option<&str>, max_chars: usize) -> String {
    let text = printable(text.unwrap_or(""));
    if text.chars().count() <= max_chars {
        return text.into_owned();
    }
    text.chars().take(max_chars.saturating_sub(1)).chain(['…']).collect()
}

/// The name that the job's user gave it, in at most `max_chars` characters.
pub fn job_name(job: &Job, max_chars: usize) -> String {
    cut_to(job.spec.job_name().map(|name| &**name), max_chars)
}

/// For how long a job that still waits has done so.
fn waited(cluster: &Cluster, job: &Job) -> Option<Seconds> {
    let since = job.state.submitted.or(job.spec.arrives).filter(|_| job.waiting() > 0)?;
    cluster.now().checked_sub(since.now)
}

/// The time waited, rounded down to minutes, or from a day on to hours.
pub fn waited_text(cluster: &Cluster, job: &Job) -> String {
    let Some(seconds) = waited(cluster, job) else { return String::new() };
    let unit = match seconds {
        0..60 => 1,
        60..DAY => 60,
        _ => 3600,
    };
    write_duration(seconds / unit * unit)
}

/// The code of why a job waits, or `None` if none of its tasks wait.
///
/// Work that was pending in a snapshot does not start in the model until it is released. Its code
/// names the obstacle that it would then meet, or is `pending` if it would meet none.
fn reason(
    cluster: &Cluster,
    JobRow { id, job }: JobRow<'_>,
    slurm_queue: &impl Deref<Target = BTreeMap<JobId, Vec<Decision>>>,
) -> Option<&'static str> {
    let obstacle = if job.is_pending() {
        let next_start = slurm_queue.get(&id).and_then(|decisions| decisions.first());
        next_start.and_then(Decision::wait).map(|wait| wait.code())
    } else if job.is_held() && !job.spec.hold {
        cluster.obstacle(job).map(|refusal| refusal.code())
    } else {
        return cluster.wait_reason(job);
    };
    Some(obstacle.unwrap_or("pending"))
}

fn tone(cluster: &Cluster, JobRow { id, job }: JobRow<'_>) -> Tone {
    if cluster.has_no_ready_pod(id) {
        Tone::Bad
    } else if job.waiting() > 0 && !job.spec.hold {
        Tone::Warning
    } else {
        Tone::Plain
    }
}

fn tasks_by_node(cluster: &Cluster, id: JobId) -> Value {
    let nodes = cluster.tasks_by_node(id).into_iter();
    values::by_name(
        nodes.map(|(node, tasks)| (cluster.nodes[node].name.clone(), tasks.len() as u64)),
    )
}

fn notes(cluster: &Cluster) -> Notes {
    let mut notes = Notes::default();
    for id in cluster.jobs.ids() {
        notes.add_work(cluster, WorkId::Job(id));
    }
    notes
}

/// The job's state in allot's term and in the term of the cluster's system. A filter matches
/// either.
fn state_words(cluster: &Cluster, job: &Job) -> [&'static str; 2] {
    let words = cluster.words();
    if job.spec.hold {
        ["held", words.held]
    } else if job.waiting() > 0 {
        ["waiting", words.waiting]
    } else {
        ["running", "running"]
    }
}
