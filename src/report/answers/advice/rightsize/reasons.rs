//! The words for the work that `rightsize` leaves alone.

use indexmap::IndexMap;

use crate::engine::Cluster;
use crate::engine::model::units::DAY;
use crate::language::text::truncated_list;
use crate::plan::rightsize::rule::LEAST_SPAN;
use crate::plan::rightsize::{Decision, Reason, Verdict};
use crate::report::answers::advice::refusal_clause;
use crate::report::answers::advice::rightsize::{label, metric_noun, with_unit};
use crate::report::page::{Page, Tone};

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
            format!("its autoscaler reads its {} request", metric_noun(decision.metric)),
        ),
        Reason::NotRunning => ("not_running", "it is not running".into()),
        Reason::SlurmJob => ("slurm_job", "a running Slurm job cannot be resized".into()),
        Reason::NoHistory => ("no_history", "it has no measured use".into()),
        Reason::TooLittleHistory => (
            "too_little_history",
            format!("it has too little history, under {} days of samples", LEAST_SPAN / DAY),
        ),
        Reason::HistoryEnded => {
            ("history_ended", "its samples stop more than a week before the others".into())
        }
        Reason::NoMemoryUsed => {
            ("no_memory_used", "its samples show no memory in use, so they cannot be right".into())
        }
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
        && decision.need.is_some_and(|need| need.level > decision.request)
}

/// A line for each reason, with the work that it holds for. Work that stays too small comes first.
pub fn page(cluster: &Cluster, decisions: &[Decision]) -> Page {
    let mut names_by_reason = IndexMap::<(bool, String), Vec<String>>::new();
    for pair in decisions.chunk_by(|a, b| (a.work, &a.container) == (b.work, &b.container)) {
        let explained = |decision: &Decision| match &decision.verdict {
            Verdict::LeftAlone(reason) => Some(explain(cluster, decision, reason).1),
            Verdict::Resize(_) | Verdict::Right => None,
        };
        let has_one_reason = pair.iter().all(|decision| explained(decision) == explained(&pair[0]));
        if has_one_reason && let Some(message) = explained(&pair[0]) {
            let key = (pair.iter().any(stays_too_small), message);
            names_by_reason.entry(key).or_default().push(label(cluster, &pair[0]));
            continue;
        }
        for (decision, message) in pair.iter().filter_map(|it| Some((it, explained(it)?))) {
            let name =
                format!("the {} of {}", metric_noun(decision.metric), label(cluster, decision));
            names_by_reason.entry((stays_too_small(decision), message)).or_default().push(name);
        }
    }

    let (too_small, others): (Vec<_>, Vec<_>) =
        names_by_reason.iter().partition(|((is_too_small, _), _)| *is_too_small);
    let mut page = Page::default();
    for ((is_too_small, message), names) in too_small.iter().chain(&others).take(MAX_REASONS) {
        let (tone, start) = if *is_too_small {
            (Tone::Warning, "Left too small")
        } else {
            (Tone::Plain, "Left alone")
        };
        page.add_line(
            tone,
            format!("{start}: {} ({message}).", truncated_list(names.iter(), MAX_NAMES)),
        );
    }
    let unlisted = too_small.iter().chain(&others).skip(MAX_REASONS);
    page.and_more(unlisted.map(|(_, names)| names.len()).sum());
    page
}
