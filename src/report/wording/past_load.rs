//! Text and JSON for how full the nodes would have been over the recorded history.

use std::cmp::Reverse;

use serde_json::{Value, json};

use crate::engine::Cluster;
use crate::engine::model::units::{DAY, Fraction};
use crate::language::text::{counted, truncated_list};
use crate::plan::past_load::{Load, NodeLoad, PastLoad};
use crate::report::figures::percent;
use crate::report::page::{Page, Table, Tone, left, right};
use crate::report::values;
use crate::sort::StableSort;

const MAX_NODES: usize = 12;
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

/// A table of the nodes, the fullest first. It is empty if the figures rest on a few readings.
pub fn page(cluster: &Cluster, past: &PastLoad) -> Page {
    let terms = cluster.terms();
    let Some(span) = past.span else { return Page::default() };
    let days = counted((span + DAY / 2) / DAY, "day");
    let title = format!("How full each remaining {} would have been over the {days}:", terms.node);
    let mut page = Page::of_line(Tone::Plain, title);

    let mut nodes: Vec<_> = past.nodes.iter().collect();
    nodes.stable_sort_by_key(|node| {
        Reverse((node.is_out_of_memory, node.memory.fullness().max(node.cpu.fullness())))
    });
    let mut table =
        Table::new(&[left(terms.node), left("CPU"), right("peak"), left("memory"), right("peak")]);
    for NodeLoad { name, cpu, memory, is_out_of_memory } in nodes.iter().take(MAX_NODES) {
        let tone = match (is_out_of_memory, cpu.is_over_capacity() || memory.is_over_capacity()) {
            (true, _) => Tone::Bad,
            (false, true) => Tone::Warning,
            (false, false) => Tone::Plain,
        };
        let peak = |load: &Load| percent(load.peak.into(), load.capacity.into());
        let cells =
            vec![name.to_string(), sparkline(cpu), peak(cpu), sparkline(memory), peak(memory)];
        table.row(tone, cells);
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
            "cores_typical": values::milli(cpu.typical),
            "cores_peak": values::milli(cpu.peak),
            "cores_peak_fraction": fraction(cpu),
            "memory_typical": memory.typical,
            "memory_peak": memory.peak,
            "memory_peak_fraction": fraction(memory),
            "out_of_memory": is_out_of_memory,
        })
    };
    past.nodes.iter().map(object).collect()
}
