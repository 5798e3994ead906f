//! A planner's answer with its chart, and the commands of a plan that is being stepped through.

use std::cmp::Ordering;

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;

use crate::console::keymap::Action;
use crate::console::planning::{Reply, Steps};
use crate::console::view::scene::{Scene, below, span};
use crate::console::view::{plan_chart, verdict};
use crate::language::text::{printable, thousands};
use crate::report::chart::Chart;
use crate::report::page;
use crate::report::page::Tone;

/// From this width, a chart has a frame of its own beside the words.
const WIDE: u16 = 100;
const LOWEST_CHART: u16 = 4;

/// In `rest` of the frame `area`, which gets its legend.
pub fn chart_with_title(scene: &mut Scene<'_>, area: Rect, rest: Rect, chart: &Chart) {
    scene.put(rest, 0, &span(chart.title(), scene.theme.muted).into());
    let legend = plan_chart::draw(scene, below(rest, 1), chart);
    scene.footnote(area, legend);
}

pub fn draw(scene: &mut Scene<'_>, area: Rect, title: &str, reply: &Reply) {
    let (theme, is_verdict) = (scene.theme, scene.app.verdict.is_shown());
    let beside = reply.chart.as_ref().filter(|_| area.width >= WIDE);
    let left = Rect { width: if beside.is_some() { area.width / 2 } else { area.width }, ..area };
    let has_tone = is_verdict && matches!(reply.tone, Tone::Good | Tone::Bad | Tone::Unsure);
    let border = if has_tone { theme.tone(reply.tone) } else { theme.border };
    let inner = scene.frame(left, span(printable(title), Style::new().bold()).into(), border);
    let headline = scene.wrapped(
        &[page::Line { tone: reply.tone, text: reply.headline.clone() }],
        inner.width,
        5,
    );
    let rest = below(inner, headline.len());
    for (row, line) in headline.into_iter().enumerate() {
        scene.put(
            inner,
            row,
            &line.spans.into_iter().map(|span| span.patch_style(Style::new().bold())).collect(),
        );
    }
    if let Some(chart) = beside {
        let right = Rect { x: left.right(), width: area.width - left.width, ..area };
        let inner = scene.panel(right, chart.title());
        let legend = plan_chart::draw(scene, inner, chart);
        scene.footnote(right, legend);
    }
    // The safety target and the warnings come before a chart.
    let has_target = reply.advice.as_ref().is_some_and(|advice| advice.assurance().is_some());
    let leads =
        |&(at, line): &(usize, &page::Line)| line.tone.stands_out() || (has_target && at == 0);
    let leading: Vec<_> =
        reply.lines.iter().enumerate().filter(leads).map(|(_, line)| line.clone()).collect();
    let under = below(rest, scene.wrapped(&leading, rest.width, rest.height.into()).len());
    match reply.chart.as_ref().filter(|_| beside.is_none() && under.height > LOWEST_CHART) {
        Some(chart) => {
            scene.text(rest, &leading, "");
            chart_with_title(scene, area, under, chart);
        }
        None => {
            let key = scene.app.config.keymap.keys(Action::Help).last().filter(|_| is_verdict);
            scene.text(
                rest,
                &reply.lines,
                &key.map(|key| format!(" {key} shows all")).unwrap_or_default(),
            );
        }
    }
}

/// The commands at the left, with those that the bars show ticked off, and the answer beside them.
pub fn steps(scene: &mut Scene<'_>, area: Rect, steps: &Steps) {
    let (app, theme) = (scene.app, scene.theme);
    let commands = app.verdict.advice().map_or(&[][..], |(_, advice)| &advice.plan.commands);
    if commands.is_empty() {
        return verdict::draw(scene, area, &printable(&steps.command));
    }
    let left = Rect { width: (area.width * 2 / 5).min(48), ..area };
    let done = app.verdict.stages().get(steps.at).map_or(0, |stage| stage.done);
    let title = format!("Step {} of {}", thousands(done as u64), thousands(commands.len() as u64));
    let inner = scene.frame(left, span(title, theme.accent.bold()).into(), theme.accent);
    let height = usize::from(inner.height);
    let top = done.saturating_sub(height.div_ceil(2)).min(commands.len().saturating_sub(height));
    for (row, (at, command)) in commands.iter().enumerate().skip(top).take(height).enumerate() {
        let (mark, style) = match (at + 1).cmp(&done) {
            Ordering::Less => ("✓ ", theme.muted),
            Ordering::Equal => ("▸ ", theme.selection),
            Ordering::Greater => ("  ", Style::new()),
        };
        scene.put(
            inner,
            row,
            &Line::from(vec![
                span(mark, theme.accent),
                span(printable(&command.to_string()), style),
            ]),
        );
    }
    verdict::draw(scene, Rect { x: left.right(), width: area.width - left.width, ..area }, "Plan");
}
