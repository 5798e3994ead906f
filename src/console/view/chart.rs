//! Layers stacked along an axis, which is mostly time, with a scale at the left.

use std::ops::Range;

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;
use unicode_width::UnicodeWidthStr;

use crate::console::view::scene::{Scene, span};
use crate::engine::units::{Fraction, Seconds};

pub const LEVELS: [&str; 9] = ["·", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"];
/// For layers that have no colour.
const PATTERNS: [&str; 6] = ["█", "▒", "▓", "░", "▚", "▪"];
pub const LINE: &str = "╌";

const MINUTE: Seconds = 60;
const HOUR: Seconds = 60 * MINUTE;
pub const DAY: Seconds = 24 * HOUR;
const STEPS: &[Seconds] = &[
    15,
    30,
    MINUTE,
    2 * MINUTE,
    5 * MINUTE,
    10 * MINUTE,
    15 * MINUTE,
    30 * MINUTE,
    HOUR,
    2 * HOUR,
    3 * HOUR,
    6 * HOUR,
    12 * HOUR,
    DAY,
];

#[derive(Default)]
pub struct Moment {
    /// From the bottom up.
    pub layers: Vec<u64>,
    /// The height of a dashed line.
    pub line: Option<u64>,
}

pub struct Chart<'a> {
    pub top: u64,
    pub figure: &'a dyn Fn(u64) -> String,
    /// Both ends are drawn.
    pub times: Range<Seconds>,
    /// Given how far apart they should be at least.
    pub ticks: &'a dyn Fn(u64) -> Vec<(u64, String)>,
    pub styles: &'a [Style],
    pub at: &'a dyn Fn(Seconds) -> Moment,
}

/// Ticks on multiples of a round step of at least `apart`. `words` is given a tick's time, and the
/// step.
pub fn time_ticks(
    times: &Range<Seconds>,
    apart: Seconds,
    words: impl Fn(Seconds, Seconds) -> String,
) -> Vec<(u64, String)> {
    let step =
        STEPS.iter().copied().find(|&step| step >= apart).unwrap_or(apart.next_multiple_of(DAY));
    (times.start.next_multiple_of(step)..=times.end)
        .step_by(step as usize)
        .map(|time| (time, words(time, step)))
        .collect()
}

fn block(styles: &[Style], layer: usize) -> Span<'static> {
    span(
        if styles[layer].fg.is_some() { "█" } else { PATTERNS[layer % PATTERNS.len()] },
        styles[layer],
    )
}

impl Chart<'_> {
    pub fn swatch(&self, layer: usize) -> Span<'static> {
        block(self.styles, layer)
    }

    /// One column, from the bottom up.
    fn column(&self, moment: &Moment, height: u64) -> Vec<Span<'static>> {
        let eighths = |value: u64| {
            Fraction::new(value.min(self.top), self.top)
                .of(16 * height)
                .div_ceil(2)
                .max(value.min(1))
        };
        let sums = moment.layers.iter().scan(0u64, |sum, &layer| {
            *sum = sum.saturating_add(layer);
            Some(eighths(*sum))
        });
        let ends: Vec<_> = sums.collect();
        let (layer_at, total) = (
            |level: u64| ends.iter().position(|&end| level < end),
            ends.last().copied().unwrap_or(0),
        );
        let line = moment.line.filter(|&line| line > 0).map(|line| (eighths(line) - 1) / 8);
        let cell = |row: u64| {
            let floor = 8 * row;
            let middle = layer_at(floor + total.saturating_sub(floor).min(8) / 2);
            match (layer_at(floor), layer_at(floor + 7)) {
                _ if line == Some(row) => span(
                    LINE,
                    Style {
                        bg: layer_at(floor + 3).and_then(|layer| self.styles[layer].fg),
                        ..Style::new().bold()
                    },
                ),
                (None, _) => Span::raw(" "),
                (Some(lower), None) => {
                    span(LEVELS[(total - floor) as usize], self.styles[middle.unwrap_or(lower)])
                }
                (Some(lower), Some(upper)) if lower != upper && self.styles[upper].fg.is_some() => {
                    span(
                        LEVELS[(ends[lower] - floor) as usize],
                        Style { bg: self.styles[upper].fg, ..self.styles[lower] },
                    )
                }
                (Some(lower), Some(_)) => self.swatch(middle.unwrap_or(lower)),
            }
        };
        (0..height).map(cell).collect()
    }

    /// `plot` is at least two columns wide, and the axis is the line under it.
    fn draw_axis(&self, scene: &mut Scene<'_>, plot: Rect) {
        let (axis, muted) = (Rect { y: plot.bottom(), height: 1, ..plot }, scene.theme.muted);
        let (Range { start, end }, last) = (self.times.clone(), u64::from(plot.width - 1));
        scene.put(axis, 0, &span("─".repeat(axis.width.into()), scene.theme.border).into());
        let mut free_from = 0;
        for (time, words) in (self.ticks)((end - start) * 10 / last) {
            let x = Fraction::new(time - start, end - start).of(last) as u16;
            let width = words.width() as u16 + 1;
            let (x, text) = if x + width <= axis.width {
                (x, format!("┴{words}"))
            } else {
                ((x + 1).saturating_sub(width), format!("{words}┴"))
            };
            if x >= free_from {
                scene.put(
                    Rect { x: axis.x + x, width: axis.width - x, ..axis },
                    0,
                    &span(text, muted).into(),
                );
                free_from = x + width + 1;
            }
        }
    }

    pub fn draw(&self, scene: &mut Scene<'_>, area: Rect) {
        let height = area.height.saturating_sub(1);
        // A figure stands in the row whose top edge it is the height of.
        let half = (height >= 4 && height.is_multiple_of(2)).then_some((height / 2, self.top / 2));
        let marks = [Some((0, self.top)), half, Some((height, 0))].into_iter().flatten();
        let marks: Vec<_> = marks.map(|(row, value)| (row, (self.figure)(value))).collect();
        let margin = marks.iter().map(|(_, words)| words.width()).max().unwrap_or(0) as u16;
        let plot = Rect {
            x: area.x + margin + 1,
            width: area.width.saturating_sub(margin + 1),
            height,
            ..area
        };
        if plot.width < 2 || height == 0 || self.top == 0 {
            return;
        }
        for row in 0..=height {
            let words = marks.iter().find(|mark| mark.0 == row).map_or("", |mark| &mark.1);
            let edge = match words {
                _ if row == height => "└",
                "" => "│",
                _ => "┤",
            };
            let line = vec![span(words, scene.theme.muted), span(edge, scene.theme.border)];
            scene.put_right(Rect { width: margin + 1, ..area }, row.into(), &line.into());
        }
        for x in 0..plot.width {
            let time = self.times.start
                + Fraction::new(x.into(), u64::from(plot.width - 1))
                    .of(self.times.end - self.times.start);
            for (row, cell) in
                self.column(&(self.at)(time), height.into()).into_iter().rev().enumerate()
            {
                scene.put(Rect { x: plot.x + x, width: 1, ..plot }, row, &cell.into());
            }
        }
        self.draw_axis(scene, plot);
    }
}
