//! A plan's picture, before it is drawn in a terminal or on a web page.

use crate::report::page::Tone;

/// A column's height holds from its `x` up to the next one's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Column {
    pub x: u64,
    pub y: u64,
    pub tone: Tone,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Steps {
    pub title: String,
    pub columns: Vec<Column>,
    /// Where the axes end. Both begin at 0.
    pub end: u64,
    pub top: u64,
    /// The words for the top of the scale, and for half of that.
    pub scale: [String; 2],
    pub ticks: Vec<(u64, String)>,
    /// The height of a dashed line, and what it is.
    pub line: (u64, String),
    pub legend: Vec<(Tone, &'static str)>,
}

/// One row for each wave, which has an equal part of the whole time.
#[derive(Clone, Debug, PartialEq)]
pub struct Timeline {
    pub title: String,
    /// When it begins, and its nodes.
    pub waves: Vec<(String, String)>,
    pub end: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Chart {
    Steps(Steps),
    Timeline(Timeline),
}

impl Steps {
    pub fn at(&self, x: u64) -> Option<&Column> {
        self.columns[..self.columns.partition_point(|column| column.x <= x)].last()
    }
}

impl Chart {
    pub fn title(&self) -> &str {
        match self {
            Self::Steps(Steps { title, .. }) | Self::Timeline(Timeline { title, .. }) => title,
        }
    }
}

/// About `count` round numbers from 0 to `end`.
pub fn round_ticks(end: u64, count: u64) -> impl Iterator<Item = u64> {
    let steps = (0..18).flat_map(|power| [1, 2, 5].map(|digit| digit * 10u64.pow(power)));
    let step = steps.into_iter().find(|step| step * count >= end).unwrap_or(end.max(1));
    (0..=end).step_by(step as usize)
}
