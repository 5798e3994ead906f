//! The panel that charts the measured use of the selection. Its samples are read on a worker
//! thread.

use std::time::Instant;

use ratatui::layout::Rect;

use crate::console::basics::background::Background;
use crate::console::basics::worker::Worker;
use crate::console::model::Model;
use crate::console::widgets::canvas::Canvas;
use crate::console::widgets::use_chart::HistoryChart;
use crate::engine::Name;
use crate::language::text::printable;
use crate::usage::Metered;

#[derive(PartialEq)]
struct Charted {
    name: Name,
    thing: Metered,
    revision: u64,
}

#[derive(Default)]
pub struct UseHistory {
    chart: Background<Charted, Option<HistoryChart>>,
}

impl UseHistory {
    /// Starts to chart `selected` if it or the cluster has changed, and collects the chart if that
    /// arrives by `deadline`. Returns whether it did.
    pub fn refresh(
        &mut self,
        model: &Model,
        selected: Option<Metered>,
        worker: &Worker,
        deadline: Instant,
    ) -> bool {
        let Some(thing) = selected else {
            self.chart.clear();
            return false;
        };
        let has_changed = self.chart.collect(&|_, started| started);
        let name = thing.name(model.cluster()).clone();
        let is_same = self.chart.key().is_some_and(|earlier| earlier.name == name);
        let key = Charted { name, thing, revision: model.workspace.revision() };
        // Steady updates must not starve a slow chart, nor make it flicker.
        if self.chart.key() != Some(&key) && !(is_same && self.chart.is_running()) {
            let old = if is_same { self.chart.value.take() } else { None };
            self.chart.reset(key, old);
            let (cluster, meter) = (model.cluster().clone(), model.workspace.meter());
            self.chart.start(worker, move |updater| {
                let chart = meter.chart(&cluster, thing);
                let chart = chart.map(|chart| HistoryChart::new(&cluster, chart));
                updater.update(|value| *value = chart);
            });
        }
        has_changed | self.chart.collect(&|_, _| deadline)
    }

    pub fn has_chart(&self) -> bool {
        self.chart.value.is_some()
    }

    pub fn draw(&self, canvas: &mut Canvas<'_>, area: Rect) {
        let Some(Charted { name, .. }) = self.chart.key() else {
            let inner = canvas.panel(area, "Use");
            return canvas.placeholder(inner, "Select a row to see its history.");
        };
        let inner = canvas.panel(area, &format!("Use of {}", printable(name)));
        if let Some(chart) = &self.chart.value {
            chart.draw(canvas, inner);
            canvas.footnote(area, &chart.period);
        } else if !self.chart.is_running() {
            canvas.placeholder(inner, "It has no history of use.");
        }
    }
}
