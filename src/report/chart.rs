//! The data of a plan's chart, before the console or a report draws it.

use crate::report::page::Tone;

#[derive(Clone, Debug, PartialEq)]
pub enum Chart {
    Steps(StepChart),
    Timeline(Timeline),
}

impl Chart {
    pub fn title(&self) -> &str {
        match self {
            Self::Steps(StepChart { title, .. }) | Self::Timeline(Timeline { title, .. }) => title,
        }
    }
}

/// A chart of columns that touch, so that their tops form steps. Both axes begin at 0.
#[derive(Clone, Debug, PartialEq)]
pub struct StepChart {
    pub title: String,
    /// From left to right.
    pub columns: Vec<Step>,
    /// The largest `x` on the horizontal axis.
    pub end: u64,
    /// The largest `y` on the vertical axis.
    pub top: u64,
    /// The labels of the vertical axis, at its top and halfway up.
    pub scale: [String; 2],
    /// The labels of the horizontal axis.
    pub ticks: Vec<Mark>,
    /// A dashed horizontal line, such as a capacity or a bound.
    pub line: Mark,
    /// The meaning of each tone that the columns have.
    pub legend: Vec<(Tone, &'static str)>,
}

/// A column of height `y`, which reaches from its `x` to the `x` of the next column.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step {
    pub x: u64,
    pub y: u64,
    pub tone: Tone,
}

/// A labelled position on an axis.
#[derive(Clone, Debug, PartialEq)]
pub struct Mark {
    pub at: u64,
    pub label: String,
}

impl StepChart {
    /// The column that covers `x`.
    pub fn at(&self, x: u64) -> Option<&Step> {
        self.columns[..self.columns.partition_point(|column| column.x <= x)].last()
    }
}

/// The waves of a rolling restart. Each wave is drawn as one row, and as an equal part of the time.
#[derive(Clone, Debug, PartialEq)]
pub struct Timeline {
    pub title: String,
    pub waves: Vec<TimelineWave>,
    /// The label of the time at which the last wave ends.
    pub end: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TimelineWave {
    pub start: String,
    pub nodes: String,
}

/// About `count` round numbers from 0 to `end`, for the labels of an axis.
pub fn round_ticks(end: u64, count: u64) -> impl Iterator<Item = u64> {
    let mut steps = (0..18).flat_map(|power| [1, 2, 5].map(|digit| digit * 10u64.pow(power)));
    let step = steps.find(|step| step * count >= end).unwrap_or(end.max(1));
    (0..=end).step_by(step as usize)
}
