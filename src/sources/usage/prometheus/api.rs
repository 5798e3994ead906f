//! The three calls of Prometheus's HTTP API that allot makes.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use serde::Deserialize;

use crate::engine::CancelToken;
use crate::engine::model::units::{Seconds, Time};
use crate::sources::kubernetes::escaped;
use crate::sources::usage::prometheus::error::{PrometheusError, brief};

/// A wait checks this often whether it has been cancelled.
pub const TICK: Duration = Duration::from_millis(20);
/// A page is planned to have a twentieth of this.
pub const MAX_ANSWER_BYTES: u64 = 256 << 20;
const LABELS_TIMEOUT: Seconds = 30;
const QUERY_TIMEOUT: Seconds = 60;
/// The pauses after which a request is repeated, while the server says that it gets too many.
const PAUSES: [Seconds; 4] = [1, 2, 4, 8];
const MAX_WARNINGS: usize = 5;

/// A way to reach the server.
pub trait Transport {
    /// Sends a GET request, and returns the body of a successful answer.
    fn get(&self, path: &str, timeout: Seconds) -> Result<Vec<u8>, PrometheusError>;

    /// Prepares a text of the server's for a message.
    fn quote(&self, text: &str) -> String {
        brief(text)
    }
}

pub type Labels = BTreeMap<String, String>;

/// Receives the labels of one series, and the time and value of each of its points.
pub type OnSeries<'a> = dyn FnMut(&Labels, &[(Time, f64)]) -> Result<(), PrometheusError> + 'a;

/// The times at which a query is evaluated. There is at least one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Grid {
    pub first: Time,
    pub step: Seconds,
    pub count: u64,
}

impl Grid {
    pub fn last(self) -> Time {
        self.first + (self.count - 1) * self.step
    }
}

#[derive(Deserialize)]
struct Envelope<T> {
    status: String,
    data: Option<T>,
    error: Option<String>,
    warnings: Option<Vec<String>>,
    /// VictoriaMetrics says this in place of a warning.
    #[serde(default, rename = "isPartial")]
    is_partial: bool,
}

#[derive(Default, Deserialize)]
struct Matrix<'a> {
    #[serde(borrow)]
    result: Option<Vec<Series<'a>>>,
}

#[derive(Deserialize)]
struct Series<'a> {
    metric: Labels,
    #[serde(borrow, default)]
    values: Vec<(f64, &'a str)>,
}

pub struct Api<'a> {
    transport: &'a dyn Transport,
    pub cancel: &'a CancelToken,
    /// The start and end of the period in which labels are looked up.
    period: (Time, Time),
    pub warnings: BTreeSet<String>,
}

impl<'a> Api<'a> {
    pub fn new(
        transport: &'a dyn Transport,
        period: (Time, Time),
        cancel: &'a CancelToken,
    ) -> Self {
        Self { transport, cancel, period, warnings: BTreeSet::new() }
    }

    fn get(&self, path: &str, timeout: Seconds) -> Result<Vec<u8>, PrometheusError> {
        let mut pauses = PAUSES.into_iter();
        while !self.cancel.is_cancelled() {
            match (self.transport.get(path, timeout), pauses.next()) {
                (Err(PrometheusError::Throttled), Some(pause)) => {
                    let began = Instant::now();
                    while began.elapsed().as_secs() < pause && !self.cancel.is_cancelled() {
                        std::thread::sleep(TICK);
                    }
                }
                (result, _) => return result,
            }
        }
        Err(PrometheusError::Cancelled)
    }

    /// The data of an answer. Its warnings are kept for the user.
    fn data<'b, T: Deserialize<'b> + Default>(
        &mut self,
        body: &'b [u8],
    ) -> Result<T, PrometheusError> {
        let envelope: Envelope<T> = serde_json::from_slice(body).map_err(|error| {
            if error.is_eof() && !body.is_empty() {
                PrometheusError::Broken("the answer was cut off".into())
            } else if body.trim_ascii_start().starts_with(b"<") {
                PrometheusError::NotPrometheus("it answers with a web page".into())
            } else {
                PrometheusError::NotPrometheus("its answer has another form".into())
            }
        })?;
        match (envelope.status.as_str(), envelope.error) {
            ("success", _) => {}
            (_, Some(error)) => {
                return Err(PrometheusError::QueryFailed(self.transport.quote(&error)));
            }
            (_, None) => {
                return Err(PrometheusError::NotPrometheus("its answer has another form".into()));
            }
        }
        let partial = envelope.is_partial.then(|| "the answer is partial".to_owned());
        for warning in envelope.warnings.into_iter().flatten().chain(partial) {
            if self.warnings.len() < MAX_WARNINGS {
                self.warnings.insert(self.transport.quote(&warning));
            }
        }
        Ok(envelope.data.unwrap_or_default())
    }

    /// Asks the index, which no limit on samples applies to.
    fn look_up(
        &mut self,
        path: &str,
        selectors: &[String],
    ) -> Result<Vec<String>, PrometheusError> {
        let (start, end) = self.period;
        let mut path = format!("{path}?start={start}&end={end}");
        for selector in selectors {
            path += &format!("&match%5B%5D={}", escaped(selector));
        }
        let body = self.get(&path, LABELS_TIMEOUT)?;
        self.data(&body)
    }

    /// The labels of the series that match any of the selectors. Without such series, there are
    /// none.
    pub fn label_names(&mut self, selectors: &[String]) -> Result<Vec<String>, PrometheusError> {
        self.look_up("/api/v1/labels", selectors)
    }

    pub fn label_values(
        &mut self,
        label: &str,
        selectors: &[String],
    ) -> Result<Vec<String>, PrometheusError> {
        self.look_up(&format!("/api/v1/label/{label}/values"), selectors)
    }

    /// Evaluates a query, and returns whether it had any result. A value that cannot be a use, such
    /// as NaN, is left out. If the request fails, `on_series` has not been called.
    pub fn query_range(
        &mut self,
        query: &str,
        grid: Grid,
        on_series: &mut OnSeries<'_>,
    ) -> Result<bool, PrometheusError> {
        let (query, start, end, step) = (escaped(query), grid.first, grid.last(), grid.step);
        let path = format!("/api/v1/query_range?query={query}&start={start}&end={end}&step={step}");
        let body = self.get(&path, QUERY_TIMEOUT)?;
        let all = self.data::<Matrix<'_>>(&body)?.result.unwrap_or_default();
        let read_point = |&(time, value): &(f64, &str)| {
            let value: f64 = value.parse().ok()?;
            (value.is_finite() && value >= 0.0).then_some((time.round() as Time, value))
        };
        for series in &all {
            on_series(
                &series.metric,
                &Vec::from_iter(series.values.iter().filter_map(read_point)),
            )?;
        }
        Ok(!all.is_empty())
    }
}
