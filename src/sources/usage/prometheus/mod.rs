//! Reads a history of use from the series that cAdvisor gives to Prometheus.
//!
//! The `api` is reached over `http`, or through a `service` of Kubernetes. A `survey` finds each
//! `selection` of series that is there. Their figures are then read in `pages`, and `gathered` into
//! samples.

mod api;
mod credentials;
mod error;
mod gathered;
mod http;
mod pages;
mod selection;
mod service;
mod survey;

pub use error::PrometheusError;

use crate::engine::model::units::{DAY, Seconds, Time};
use crate::engine::{CancelToken, Cluster, System};
use crate::file::wall_clock;
use crate::language::address::Address;
use crate::language::quantity::{write_clock, write_duration};
use crate::language::request::PrometheusQuery;
use crate::language::text::{counted, shown};
use crate::sources::kubernetes::Kubectl;
use crate::sources::usage::prometheus::api::{Api, Grid, Transport};
use crate::sources::usage::prometheus::gathered::Gathered;
use crate::sources::usage::prometheus::http::Http;
use crate::sources::usage::prometheus::pages::Pager;
use crate::sources::usage::prometheus::selection::{Figure, Selection};
use crate::sources::usage::prometheus::service::ServiceProxy;
use crate::sources::usage::prometheus::survey::Extent;
use crate::usage::{Measurements, Metric};

/// CPU use is a mean over this time at most, since a longer mean would hide the busy times.
const USUAL_STEP: Seconds = 5 * 60;
/// Without `--step`, the step grows until there are about this many samples or fewer.
const USUAL_MAX_SAMPLES: u64 = 4_000_000;
const MAX_SAMPLES: u64 = 20_000_000;
const MAX_STEPS: u64 = 3_000_000;
/// A page has this many values at most.
const PAGE_VALUES: u64 = 250_000;
/// It covers this much time of all things together, in which there are 100 million scrapes if they
/// are 15 seconds apart.
const PAGE_SECONDS: u64 = 1_500_000_000;
const KUBECTL_CONFIG_TIMEOUT: Seconds = 30;

pub struct ServerHistory {
    pub measurements: Measurements,
    /// Sentences on how the history differs from the one that the user may expect.
    pub remarks: Vec<String>,
}

/// The step for this much history. A longer step has only its last five minutes of CPU use, so it
/// shares no factor with a day: those minutes then come at every time of the day in turn.
fn step_for(total_seconds: u64) -> Seconds {
    let needed = total_seconds.div_ceil(USUAL_MAX_SAMPLES * USUAL_STEP);
    let multiple = (needed..).find(|n| !n.is_multiple_of(2) && !n.is_multiple_of(3));
    multiple.unwrap_or(1) * USUAL_STEP
}

/// The ends of the steps. They are multiples of the step, as caches in front of Prometheus want.
fn grid_for((start, end): (Time, Time), step: Seconds, ends_now: bool) -> Grid {
    // The step that is under way has the newest scrapes.
    let last = if ends_now { end.div_ceil(step) } else { end / step };
    let first = (start / step + 1).min(last);
    Grid { first: first * step, step, count: last - first + 1 }
}

fn period_of(query: &PrometheusQuery, cluster: &Cluster) -> (Time, Time) {
    let now = wall_clock::now().now;
    let end = query.until.map_or(now, |until| match until.offset_minutes {
        Some(_) => until.now.min(now),
        None => cluster.settings.resolve(until).now.min(now),
    });
    (end.saturating_sub(query.last), end)
}

/// A kubectl that keeps to the cluster's own context, or else to the one that is current now.
fn kubectl_for(cluster: &Cluster, remarks: &mut Vec<String>, cancel: &CancelToken) -> Kubectl {
    let mut kubectl = Kubectl::new(KUBECTL_CONFIG_TIMEOUT, cancel);
    kubectl.client.advice = "give Prometheus's own URL";
    if cluster.system() == System::Kubernetes {
        kubectl.context = cluster.settings.context.as_deref().map(str::to_owned);
    }
    if kubectl.context.is_none()
        && let Some(current) = kubectl.current_context()
    {
        remarks.push(format!(
            "The cluster names no context, so this is the use in kubectl's current one, {}.",
            shown(&current)
        ));
        kubectl.context = Some(current);
    }
    kubectl
}

fn gather(
    api: &mut Api<'_>,
    selections: &[(Selection, Extent)],
    grid: Grid,
    gathered: &mut Gathered,
    cluster: &Cluster,
) -> Result<(), PrometheusError> {
    let window = grid.step.min(USUAL_STEP);
    let figures =
        [Figure::MeanCpu(window), Figure::LatestCpu(window), Figure::PeakMemory(grid.step)];
    let total = (selections.len() * figures.len()) as u64 * grid.count;
    let mut done = 0;
    let cancel = api.cancel;
    for (selection, extent) in selections {
        let page_steps = PAGE_VALUES.min(PAGE_SECONDS / grid.step) / extent.most_things.max(1);
        for figure in figures {
            Pager {
                api: &mut *api,
                figure,
                page_steps,
                on_series: &mut |labels, points| {
                    gathered.add(selection.level.thing(labels, cluster), figure, points)
                },
                on_progress: &|steps| cancel.report_progress(done + steps, total),
            }
            .read(selection, grid)?;
            done += grid.count;
        }
    }
    Ok(())
}

fn remarks_on(gathered: &Gathered, (start, end): (Time, Time), step: Seconds) -> Vec<String> {
    let mut remarks = Vec::new();
    if let Some(first) = gathered.first
        && first.saturating_sub(start) > DAY + step
    {
        let [found, asked] = [first, start].map(|time| end.saturating_sub(time));
        let found =
            if found < DAY { "less than a day".into() } else { counted(found / DAY, "day") };
        remarks.push(format!(
            "The server's history goes back {found}, and not the {} that allot asked for.",
            counted(asked / DAY, "day")
        ));
    }
    if step > USUAL_STEP {
        remarks.push(format!(
            "There is a sample for each {}, with its peak of memory and its last 5 minutes of CPU. \
             For finer samples, give a shorter --step.",
            write_duration(step)
        ));
    }
    for (metric, name) in [(Metric::Cpu, "CPU"), (Metric::Memory, "memory")] {
        if !gathered.has_metric[metric as usize] {
            remarks.push(format!("The server has no {name} use for this period."));
        }
    }
    remarks
}

fn no_series(query: &PrometheusQuery, end: Time, cluster: &Cluster) -> PrometheusError {
    let last = write_duration(query.last);
    let period = match query.until {
        Some(_) => format!("in the {last} before {}", write_clock(cluster.clock_at(end))),
        None => format!("in the last {last}"),
    };
    let labels = if query.labels.is_empty() { "" } else { "with the labels of --select " };
    PrometheusError::NoSeries(format!("{labels}{period}"))
}

pub fn read(
    query: &PrometheusQuery,
    cluster: &Cluster,
    cancel: &CancelToken,
) -> Result<ServerHistory, PrometheusError> {
    let mut remarks = Vec::new();
    let transport: Box<dyn Transport + '_> = match &query.address {
        Address::Url { site, prefix } => Box::new(Http::new(site, prefix, query.is_typed, cancel)?),
        Address::Service { namespace, service, prefix } => Box::new(ServiceProxy {
            kubectl: kubectl_for(cluster, &mut remarks, cancel),
            base: format!("/api/v1/namespaces/{namespace}/services/{service}/proxy{prefix}"),
        }),
    };
    let period @ (_, end) = period_of(query, cluster);
    let mut api = Api::new(&*transport, period, cancel);

    let is_kubernetes = cluster.system() == System::Kubernetes;
    let mut selections = Vec::new();
    let mut total_seconds: u64 = 0;
    for selection in survey::find_levels(&mut api, &query.labels, is_kubernetes)? {
        let extent = survey::estimate_extent(&mut api, &selection, period)?;
        total_seconds = total_seconds.saturating_add(extent.total_seconds);
        selections.push((selection, extent));
    }
    let step = query.step.unwrap_or_else(|| step_for(total_seconds)).min(query.last);
    let grid = grid_for(period, step, query.until.is_none());
    if grid.count > MAX_STEPS || total_seconds / step > MAX_SAMPLES {
        return Err(PrometheusError::TooManySamples);
    }

    let mut gathered = Gathered::new(step, end);
    gather(&mut api, &selections, grid, &mut gathered, cluster)?;
    if gathered.first.is_none() {
        return Err(no_series(query, end, cluster));
    }
    remarks.extend(remarks_on(&gathered, period, step));
    for warning in &api.warnings {
        remarks.push(format!("The history may be incomplete. The server warns: {warning}"));
    }
    Ok(ServerHistory { measurements: gathered.into_measurements(), remarks })
}
