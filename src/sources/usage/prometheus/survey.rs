//! Learns which series a server has and how many, before their history is read.

use std::collections::BTreeMap;

use crate::engine::model::units::{Seconds, Time};
use crate::sources::usage::prometheus::api::{Api, Grid};
use crate::sources::usage::prometheus::error::PrometheusError;
use crate::sources::usage::prometheus::pages::Pager;
use crate::sources::usage::prometheus::selection::{Figure, Level, Selection};

/// The labels by which servers that hold several clusters tell them apart.
const CLUSTER_LABELS: [&str; 7] = [
    "cluster",
    "cluster_id",
    "cluster_name",
    "k8s_cluster",
    "k8s_cluster_name",
    "kube_cluster",
    "kubernetes_cluster",
];
/// The series are counted at this many times.
const COUNTS: u64 = 60;
const COUNTS_IN_A_PAGE: u64 = 20;
/// A series counts if it was scraped this shortly before.
const COUNT_WINDOW: Seconds = 15 * 60;

/// An estimate of how much history there is.
#[derive(Clone, Copy, Default)]
pub struct Extent {
    /// The most things that there were at one time.
    pub most_things: u64,
    /// The sum of the times for which each thing was there.
    pub total_seconds: u64,
}

/// The levels to read, which are none if the server has no series. Pods of one name in two clusters
/// would be taken for one pod, so several clusters are an error.
pub fn find_levels(
    api: &mut Api<'_>,
    labels: &[(String, String)],
    is_kubernetes: bool,
) -> Result<Vec<Selection>, PrometheusError> {
    let mut found: Vec<Selection> = Vec::new();
    let mut label_names = Vec::new();
    for level in [Level::Containers, Level::Pods, Level::Named, Level::Nodes] {
        let is_needed = match level {
            Level::Containers | Level::Nodes => true,
            Level::Pods => found.is_empty(),
            Level::Named => found.is_empty() || !is_kubernetes,
        };
        let selection = Selection::new(level, labels);
        let names = if is_needed { api.label_names(&selection.selectors())? } else { Vec::new() };
        if !names.is_empty() {
            found.push(selection);
            label_names.extend(names);
        }
    }
    for label in CLUSTER_LABELS {
        let is_chosen = labels.iter().any(|(chosen, _)| chosen == label);
        if !is_chosen && label_names.iter().any(|name| name == label) {
            require_one_value(api, &found, label)?;
        }
    }
    Ok(found)
}

fn require_one_value(
    api: &mut Api<'_>,
    selections: &[Selection],
    label: &'static str,
) -> Result<(), PrometheusError> {
    let all = Vec::from_iter(selections.iter().flat_map(Selection::selectors));
    let mut values = api.label_values(label, &all)?;
    values.retain(|value| !value.is_empty());
    // A server often labels the series that it gets from other clusters, and not its own.
    let unlabelled = selections.iter().flat_map(|selection| selection.with(label, "").selectors());
    if !api.label_names(&Vec::from_iter(unlabelled))?.is_empty() {
        values.push(String::new());
    }
    if values.len() > 1 { Err(PrometheusError::SeveralClusters { label, values }) } else { Ok(()) }
}

pub fn estimate_extent(
    api: &mut Api<'_>,
    selection: &Selection,
    (start, end): (Time, Time),
) -> Result<Extent, PrometheusError> {
    let step = ((end - start) / COUNTS).max(1);
    let count = ((end - start) / step).max(1);
    let grid = Grid { first: end - (count - 1) * step, step, count };
    let mut counts = BTreeMap::<Time, f64>::new();
    Pager {
        api,
        figure: Figure::Count(COUNT_WINDOW),
        page_steps: COUNTS_IN_A_PAGE,
        on_series: &mut |_, points| {
            for &(time, count) in points {
                *counts.entry(time).or_default() += count;
            }
            Ok(())
        },
        on_progress: &|_| (),
    }
    .read(selection, grid)?;
    Ok(Extent {
        most_things: counts.values().copied().fold(0.0, f64::max) as u64,
        total_seconds: (counts.values().sum::<f64>() * step as f64) as u64,
    })
}
