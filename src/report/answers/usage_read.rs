//! The answer of `usage`: how much was read, and which names matched nothing.

use serde_json::{Value, json};

use crate::engine::model::caveats::Unsure;
use crate::engine::model::units::Time;
use crate::engine::{Cluster, Name};
use crate::language::quantity::write_clock;
use crate::language::text::{counted, truncated_list};
use crate::report::columns::Rows;
use crate::report::figures::date_and_time;
use crate::report::page::{Page, Tone};
use crate::report::view::View;
use crate::usage::MatchReport;

/// The page lists this many of the names that were left out. JSON has them all.
const MAX_NAMES: usize = 10;

pub struct UsageReadView<'a> {
    pub cluster: &'a Cluster,
    /// `None` if the history was cleared.
    pub report: Option<&'a MatchReport>,
}

fn headline(cluster: &Cluster, report: &MatchReport) -> (Tone, String) {
    let Some((first, last)) = report.period else {
        return (Tone::Warning, "No sample was kept, since no name matches this cluster.".into());
    };
    let terms = cluster.terms();
    let owners =
        [(report.domains, "domain"), (report.jobs, cluster.words().job), (report.nodes, "node")]
            .into_iter()
            .filter(|&(count, _)| count > 0)
            .map(|(count, noun)| terms.reword(&counted(count, noun)).to_string());
    let [first, last] = [first, last].map(|time| date_and_time(cluster.clock_at(time)));
    let (samples, owners) = (counted(report.samples, "sample"), truncated_list(owners, 3));
    (Tone::Good, format!("Read {samples} of {owners}, from {first} to {last}."))
}

/// The warnings about the names whose samples were left out.
pub fn skipped_names(report: &MatchReport) -> Page {
    let mut page = Page::default();
    let mut warn = |names: &[Name], problem: &str, advice: &str| {
        if !names.is_empty() {
            let verb = if names.len() == 1 { "matches" } else { "match" };
            let (count, list) =
                (counted(names.len() as u64, "name"), truncated_list(names, MAX_NAMES));
            page.add_line(Tone::Warning, format!("{count} {verb} {problem}: {list}.{advice}"));
        }
    };
    warn(&report.unmatched, "nothing in the cluster", "");
    warn(
        &report.ambiguous,
        "more than one thing",
        " Put the namespace before each, or node:, domain:, job: or pod:.",
    );
    let containers = report.unknown_containers.iter();
    let containers: Vec<Name> =
        containers.map(|(workload, name)| format!("{workload} [{name}]").into()).collect();
    warn(&containers, "no container", " Those samples count only for the whole pod.");
    page
}

impl<'a> View<'a> for UsageReadView<'a> {
    fn page(&self) -> Page {
        let Some(report) = self.report else {
            return Page::of_line(Tone::Good, "The history of use is cleared.");
        };
        let (tone, headline) = headline(self.cluster, report);
        let mut page = Page::of_line(tone, headline);
        for remark in &report.remarks {
            page.add_line(Tone::Warning, remark.clone());
        }
        page.append(skipped_names(report));
        page
    }

    fn rows(&self) -> Option<Rows<'a>> {
        None
    }

    fn json(&self) -> Value {
        let Some(report) = self.report else { return json!({}) };
        let written = |time: Time| write_clock(self.cluster.clock_at(time));
        json!({
            "samples": report.samples,
            "from": report.period.map(|(first, _)| written(first)),
            "to": report.period.map(|(_, last)| written(last)),
            "nodes": report.nodes,
            "domains": report.domains,
            "jobs": report.jobs,
            "unmatched": report.unmatched,
            "ambiguous": report.ambiguous,
            "skipped_samples": report.skipped_samples,
            "remarks": report.remarks,
        })
    }

    fn unsure(&self) -> Unsure {
        Unsure::default()
    }
}
