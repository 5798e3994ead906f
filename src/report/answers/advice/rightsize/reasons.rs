//! The words for the work that `rightsize` leaves alone.

use indexmap::IndexMap;

use crate::engine::Cluster;
use crate::engine::model::units::DAY;
use crate::language::text::truncated_list;
use crate::plan::rightsize::rule::LEAST_SPAN;
use crate::plan::rightsize::{Decision, Reason, Verdict};
use crate::report::answers::advice::refusal_clause;
use crate::report::answers::advice::rightsize::{containers, label, with_unit};
use crate::report::page::{Page, Tone};
use crate::report::wording::measured::metric_name;

const MAX_REASONS: usize = 12;
const MAX_NAMES: usize = 6;

/// Why a request is left alone: the code for JSON, and the message for the user.
pub fn explain(cluster: &Cluster, decision: &Decision, reason: &Reason) -> (&'static str, String) {
    let wanted = |size: u64| with_unit(cluster, decision, size);
    match reason {
        Reason::Protected => ("protected", "it is protected".into()),
        Reason::OnProtectedNode(node) => {
            ("on_protected_node", format!("it runs on {node}, whose work must not be disturbed"))
        }
        Reason::Autoscaled => (
            "autoscaled",
            format!("its autoscaler reads its {} request", metric_name(decision.metric)),
        ),
        Reason::NotRunning => ("not_running", "it is not running".into()),
        Reason::SlurmJob => ("slurm_job", "a running Slurm job cannot be resized".into()),
        Reason::Pod(obstacle) => containers::explain(obstacle),
        Reason::NoHistory => ("no_history", "it has no measured use".into()),
        Reason::TooLittleHistory => (
            "too_little_history",
            format!("it has too little history, under {} days of samples", LEAST_SPAN / DAY),
        ),
        Reason::HistoryEnded => {
            ("history_ended", "its samples stop more than a week before the others".into())
        }
        Reason::NoMemoryUsed => {
            ("no_memory_used", "its samples show under 1 MiB of memory; check their unit".into())
        }
        Reason::MoreThanANode => (
            "more_than_a_node",
            "its samples show more CPU than any node has; check their unit".into(),
        ),
        Reason::StillGrowing => (
            "still_growing",
            "its use climbs day by day, and would pass a lower size within a month".into(),
        ),
        Reason::Refused { size, refusal } => (
            "refused",
            format!("{} does not fit: {}", wanted(*size), refusal_clause(cluster, refusal)),
        ),
        Reason::WouldDisplace { size } => {
            ("would_displace", format!("{} would push running work out", wanted(*size)))
        }
    }
}

/// Whether the decision leaves work with less than it needs.
pub fn stays_too_small(decision: &Decision) -> bool {
    matches!(decision.verdict, Verdict::LeftAlone(_))
        && decision.need.is_some_and(|need| need.is_more_than(decision.request))
}

/// A line for each reason, with the work that it holds for. A resource is named only if the reason
/// does not hold for both.
pub fn page(cluster: &Cluster, tone: Tone, heading: &str, decisions: &[&Decision]) -> Page {
    let message = |decision: &Decision| match &decision.verdict {
        Verdict::LeftAlone(reason) => Some(explain(cluster, decision, reason).1),
        Verdict::Resize(_) | Verdict::Right => None,
    };
    let is_same = |a: &&Decision, b: &&Decision| {
        (a.work, &a.container, message(a)) == (b.work, &b.container, message(b))
    };
    let mut names_by_reason = IndexMap::<String, Vec<String>>::new();
    for alike in decisions.chunk_by(is_same) {
        let mut name = label(cluster, alike[0]);
        if let [only] = alike {
            name = format!("the {} of {name}", metric_name(only.metric));
        }
        if let Some(message) = message(alike[0]) {
            names_by_reason.entry(message).or_default().push(name);
        }
    }
    let mut page = Page::default();
    for (message, names) in names_by_reason.iter().take(MAX_REASONS) {
        let each = if names.len() > 1 { "for each, " } else { "" };
        let names = truncated_list(names, MAX_NAMES);
        page.add_line(tone, format!("{heading}: {names} ({each}{message})."));
    }
    page.and_more(names_by_reason.values().skip(MAX_REASONS).map(Vec::len).sum());
    page
}
