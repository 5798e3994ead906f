//! `show shapes`: the named sizes of task.

use serde_json::json;

use crate::engine::model::job::spec::JobSpec;
use crate::engine::{Cluster, Name};
use crate::language::quantity::write_milli;
use crate::language::text::thousands;
use crate::report::columns::{Columns, Rows};
use crate::report::figures::{blank_zero, blank_zero_size, size};
use crate::report::listings::{TableView, Tally};
use crate::report::page::{left, right};
use crate::report::values;

struct ShapeRow<'a> {
    name: &'a Name,
    spec: &'a JobSpec,
    /// The number of jobs that have this shape.
    jobs: u64,
}

pub fn view(cluster: &Cluster) -> TableView<'_> {
    TableView::new(cluster, rows, "There are no shapes.")
}

pub fn rows(cluster: &Cluster) -> Rows<'_> {
    let mut columns = Columns::<ShapeRow<'_>>::new();
    columns.add("name", |row| json!(row.name)).shown_at(1, left("shape"));
    columns
        .add("cores", |row| values::milli(row.spec.cores))
        .shown_at(2, right("cores"))
        .with_text(|row| write_milli(row.spec.cores))
        .pane_heading(right(cluster.words().cores));
    columns
        .add("memory", |row| json!(row.spec.memory))
        .shown_at(3, right("memory"))
        .with_text(|row| size(row.spec.memory));
    columns
        .add("gpus", |row| json!(row.spec.gpus))
        .shown_at(4, right("GPUs"))
        .with_text(|row| blank_zero(row.spec.gpus));
    columns
        .add("storage", |row| json!(row.spec.storage))
        .shown_at(5, right("storage"))
        .with_text(|row| blank_zero_size(row.spec.storage));
    columns
        .add("slots", |row| json!(row.spec.task_slots()))
        .shown_at(6, right("slots"))
        .with_text(|row| thousands(row.spec.task_slots()))
        .pane_heading(right(cluster.words().slots));
    columns
        .add("jobs", |row| json!(row.jobs))
        .shown_at(7, right("jobs"))
        .with_text(|row| blank_zero(row.jobs));
    columns.add_text_at(8, left("stands for"), |row| meaning(row.name).into());

    let jobs = Tally::of(&mut cluster.jobs.values().filter_map(|job| job.spec.shape.as_ref()));
    columns.rows(cluster.shapes.values().map(move |shape| ShapeRow {
        name: &shape.name,
        spec: &shape.spec,
        jobs: jobs.count(&shape.name),
    }))
}

/// Spells out the name of a built-in shape, which may be followed by a group as in `SCORE in
/// batch`. Empty for any other shape.
pub fn meaning(shape: &str) -> &'static str {
    match shape.split_once(" in ").map_or(shape, |(shape, _)| shape) {
        "SCORE" => "1 core",
        "SCORE_HM" => "1 core, high memory",
        "MCORE" => "multi-core",
        "MCORE_HM" => "multi-core, high memory",
        _ => "",
    }
}
