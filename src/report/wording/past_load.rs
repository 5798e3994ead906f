//! Text and JSON for how full the nodes would have been over the recorded history.

use std::cmp::Reverse;

use serde_json::{Value, json};

use crate::engine::Cluster;
use crate::engine::model::units::{DAY, Fraction, Seconds};
use crate::language::text::{counted, truncated_list};
use crate::plan::past_load::{Load, NodeLoad, PastLoad};
use crate::report::chart::{Chart, Mark, Step, StepChart};
use crate::report::figures::percent;
use crate::report::page::{Page, Table, Tone, left, right};
use crate::report::values;
use crate::sort::StableSort;

const MAX_NODES: usize = 12;
/// The chart's columns are cut at this height, so that one node cannot flatten the others.
const MAX_PERCENT: u64 = 200;
const LEVELS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

/// A chart of one line, whose full height is the node's capacity.
fn sparkline(load: &Load) -> String {
    let level = |peak| LEVELS[Fraction::new(peak, load.capacity).of(8).min(7) as usize];
    load.chart.iter().map(|part| part.map_or(' ', level)).collect()
}

/// A clause about the nodes that would have run out of memory, if any would.
pub fn out_of_memory(past: &PastLoad) -> Option<String> {
    let names = truncated_list(past.out_of_memory(), 3);
    (!names.is_empty()).then(|| format!("{names} would have run out of memory"))
}

fn days(span: Seconds) -> String {
    counted((span + DAY / 2) / DAY, "day")
}

/// The peak of CPU or of memory, whichever is the larger share of the node.
fn fullness(node: &NodeLoad) -> Fraction {
    node.memory.fullness().max(node.cpu.fullness())
}

fn fullest_first(past: &PastLoad) -> Vec<&NodeLoad> {
    let mut nodes: Vec<_> = past.nodes.iter().collect();
    nodes.stable_sort_by_key(|node| Reverse((node.is_out_of_memory, fullness(node))));
    nodes
}

fn tone(node: &NodeLoad) -> Tone {
    if node.is_out_of_memory {
        Tone::Bad
    } else if node.cpu.is_over_capacity() || node.memory.is_over_capacity() {
        Tone::Warning
    } else {
        Tone::Plain
    }
}

/// A column for each node, the fullest first. `None` if the figures rest on a few readings.
pub fn chart(cluster: &Cluster, past: &PastLoad) -> Option<Chart> {
    let (node, days) = (cluster.terms().node, days(past.span?));
    let nodes = fullest_first(past);
    let column =
        |(x, &node)| Step { x, y: fullness(node).of(100).min(MAX_PERCENT), tone: tone(node) };
    let columns: Vec<_> = (0..).zip(&nodes).map(column).collect();
    let top = columns.iter().map(|column| column.y).fold(100, u64::max).next_multiple_of(20);
    let labelled = (0..).zip(&nodes).step_by(nodes.len().div_ceil(MAX_NODES).max(1));
    Some(Chart::Steps(StepChart {
        title: format!("Peak of each remaining {node} in {days}, CPU or memory"),
        columns,
        end: nodes.len() as u64,
        top,
        scale: [top, top / 2].map(|level| format!("{level}%")),
        ticks: labelled.map(|(at, node)| Mark { at, label: node.name.to_string() }).collect(),
        line: Mark { at: 100, label: "capacity".into() },
        legend: Vec::new(),
    }))
}

/// A table of the nodes, the fullest first. It is empty if the figures rest on a few readings.
pub fn page(cluster: &Cluster, past: &PastLoad) -> Page {
    let terms = cluster.terms();
    let Some(span) = past.span else { return Page::default() };
    let days = days(span);
    let title = format!("How full each remaining {} would have been over the {days}:", terms.node);
    let mut page = Page::of_line(Tone::Plain, title);

    let nodes = fullest_first(past);
    let mut table =
        Table::new(&[left(terms.node), left("CPU"), right("peak"), left("memory"), right("peak")]);
    for node @ NodeLoad { name, cpu, memory, .. } in nodes.iter().take(MAX_NODES) {
        let peak = |load: &Load| percent(load.peak.into(), load.capacity.into());
        let cells =
            vec![name.to_string(), sparkline(cpu), peak(cpu), sparkline(memory), peak(memory)];
        table.row(tone(node), cells);
    }
    page.table(table.indented());
    page.and_more(nodes.len().saturating_sub(MAX_NODES));

    let short_of_cpu = past.nodes.iter().filter(|node| node.cpu.is_over_capacity());
    let names = truncated_list(short_of_cpu.map(|node| &node.name), 3);
    if !names.is_empty() {
        let text = format!("At its busiest, the work on {names} would have waited for CPU.");
        page.add_line(Tone::Warning, text);
    }
    page
}

/// One object for each node. Each `_peak_fraction` is of the node's capacity.
pub fn json(past: &PastLoad) -> Value {
    let fraction = |load: &Load| {
        (load.capacity > 0).then(|| (load.fullness().to_f64() * 1000.0).round() / 1000.0)
    };
    let object = |NodeLoad { name, cpu, memory, is_out_of_memory }: &NodeLoad| {
        json!({
            "name": name,
            "cpu_typical": values::milli(cpu.typical),
            "cpu_peak": values::milli(cpu.peak),
            "cpu_peak_fraction": fraction(cpu),
            "memory_typical": memory.typical,
            "memory_peak": memory.peak,
            "memory_peak_fraction": fraction(memory),
            "out_of_memory": is_out_of_memory,
        })
    };
    past.nodes.iter().map(object).collect()
}
