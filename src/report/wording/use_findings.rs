//! Describes the findings that rest on measured use.

use crate::engine::Cluster;
use crate::engine::model::ledger::Resource;
use crate::plan::use_findings::UseFinding;
use crate::report::answers::why;
use crate::report::figures::{amount, part_of, percent};
use crate::report::page::{Page, Tone};
use crate::report::presentation::capitalised;
use crate::report::wording::measured::{
    each_noun, length, metric_name, typical_and_peak, used, used_with_unit,
};
use crate::usage::{Figures, Metric};

fn names<T>(metrics: &[(Metric, T)], conjunction: &str) -> String {
    let names: Vec<_> = metrics.iter().map(|(metric, _)| metric_name(*metric)).collect();
    names.join(conjunction)
}

pub fn headline(cluster: &Cluster, finding: &UseFinding, name: &str) -> String {
    match finding {
        UseFinding::NearMemory { node, used, is_peak, is_what_if } => {
            let share = percent((*used).into(), cluster.nodes[*node].usable_ram.into());
            let verb = match (is_what_if, is_peak) {
                (true, true) => "would peak at",
                (true, false) => "would use",
                (false, true) => "peaked at",
                (false, false) => "uses",
            };
            format!("{name} {verb} {share} of its memory")
        }
        UseFinding::OverRequest(_, over) => {
            format!("{name} uses more {} than it requests", names(over, " and "))
        }
        UseFinding::NoRequest(_, lacking) => {
            format!("{name} requests no {}", names(lacking, " or "))
        }
        UseFinding::Unused { quiet_for, .. } => {
            format!("{name} has been unused for {}", length(*quiet_for))
        }
    }
}

pub fn reason(cluster: &Cluster, finding: &UseFinding) -> String {
    match finding {
        UseFinding::NearMemory { node, used, .. } => {
            let node = &cluster.nodes[*node];
            let requested = amount(Resource::Memory, node.used().memory);
            let used = part_of(Resource::Memory, *used, node.usable_ram);
            format!("{used} used, {requested} requested")
        }
        UseFinding::OverRequest(_, over) => {
            let excess = |&(metric, figures): &(Metric, Figures)| {
                let request = amount(metric.resource(), figures.request);
                format!("peak {}, request {request}", used_with_unit(metric, figures.peak))
            };
            over.iter().map(excess).collect::<Vec<_>>().join("; ")
        }
        UseFinding::NoRequest(_, lacking) => {
            let peak = |&(metric, figures): &(Metric, Option<Figures>)| {
                Some(used_with_unit(metric, figures?.peak))
            };
            let peaks: Vec<_> = lacking.iter().filter_map(peak).collect();
            if peaks.is_empty() {
                "no room is kept for it".into()
            } else {
                format!("it uses up to {}", peaks.join(" and "))
            }
        }
        UseFinding::Unused { cpu, .. } => format!("never above {} cores", used(Metric::Cpu, *cpu)),
    }
}

pub fn explanation(cluster: &Cluster, finding: &UseFinding) -> Page {
    let terms = cluster.terms();
    let mut page = Page::default();
    let mut add_use = |noun: &str, metric: Metric, figures: Figures| {
        let name = capitalised(metric_name(metric));
        let request = amount(metric.resource(), figures.request);
        let text = typical_and_peak(metric, figures);
        page.add_line(
            Tone::Warning,
            format!("{name} use per {noun}: {text}; {request} requested."),
        );
    };
    let consequence = match finding {
        UseFinding::NearMemory { .. } => {
            page.add_line(Tone::Warning, format!("Memory: {}.", reason(cluster, finding)));
            "A node that runs out of memory swaps or stops work, whatever was requested."
        }
        UseFinding::OverRequest(work, over) => {
            for &(metric, figures) in over {
                add_use(each_noun(cluster, *work), metric, figures);
            }
            "Only the request is kept free for it, so its node is fuller than it looks. It may be \
             slowed down for lack of CPU, or stopped for lack of memory."
        }
        UseFinding::NoRequest(work, lacking) => {
            for &(metric, figures) in lacking {
                if let Some(figures) = figures {
                    add_use(each_noun(cluster, *work), metric, figures);
                }
            }
            "Without a request it seems to fit on any node, however full, and no plan keeps room \
             for it."
        }
        UseFinding::Unused { quiet_for, cpu, .. } => {
            let (time, cpu) = (length(*quiet_for), used(Metric::Cpu, *cpu));
            let text = format!(
                "In the last {time} of the history, no {} of it used more than {cpu} cores.",
                terms.replica
            );
            page.add_line(Tone::Plain, text);
            "It holds its room all the same. A standby looks like this too, so ask its owner first."
        }
    };
    page.add_line(Tone::Plain, terms.translate(consequence));
    match finding {
        UseFinding::NearMemory { node, .. } => page.append(why::node(cluster, *node)),
        UseFinding::OverRequest(..) | UseFinding::NoRequest(..) => {
            let text =
                "`rightsize` sets new requests from a week of history, or says why it cannot.";
            page.add_line(Tone::Muted, text);
        }
        UseFinding::Unused { .. } => {}
    }
    page
}
