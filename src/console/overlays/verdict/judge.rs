//! Computes a verdict. The quick part is done at once, and the rest on a worker thread.

use std::sync::Arc;

use crate::console::basics::background::Updater;
use crate::console::basics::worker::FRAME_WAIT;
use crate::console::model::opened_finding::{OpenedFinding, headline_of};
use crate::console::model::plan_answer::{
    PlanAnswer, QuestionError, ask_workspace, planner_question,
};
use crate::console::model::scale::is_small;
use crate::console::overlays::verdict::preview::{Preview, plan_stages};
use crate::console::overlays::verdict::state::{Judgement, ProposedFix, VerdictState};
use crate::engine::Cluster;
use crate::language::request::Change;
use crate::language::script::parse_line;
use crate::language::{Question, Request};
use crate::plan::fit::FitQuery;
use crate::plan::fixes::Fix;
use crate::plan::fixes::for_finding::fixes_for_finding;
use crate::report::answers::{accepted, fit, host, notices, refused};
use crate::report::page;
use crate::report::page::{Page, Tone};
use crate::report::wording::node_causes::Detail;
use crate::report::wording::notes::Notes;
use crate::report::wording::{attention, events, findings, fixes, refusal, unsure};
use crate::workspace::{Answer, Refused, Workspace};

/// The maximum number of events that a verdict lists.
const MAX_EVENTS: usize = 30;

type Progress<'a> = Updater<'a, Judgement>;
/// The slow part of a verdict.
type Work = Box<dyn FnOnce(&Progress<'_>) + Send>;

/// The first state of the verdict on a command line, and the work that completes it.
pub(super) fn command(workspace: &Workspace, text: String) -> (VerdictState, Option<Work>) {
    let request = match parse_line(&text) {
        Ok(Some(request)) => request,
        Ok(None) => return (VerdictState::Empty, None),
        Err(error) => return (VerdictState::Invalid(error.into()), None),
    };
    if workspace.source.is_partial {
        let text = "Waiting for the rest of the cluster…".into();
        return (VerdictState::Answered(page::Line { tone: Tone::Muted, text }), None);
    }
    let workspace = workspace.clone();
    let work: Work = match (planner_question(&request), request) {
        (Some(question), _) => Box::new(move |progress| {
            report_failure(run_planner(&workspace, &text, &question, progress), progress)
        }),
        (None, Request::Change { change, .. }) => {
            Box::new(move |progress| try_change(&workspace, &text, &change, progress))
        }
        (None, Request::Ask(Question::Fit(query))) => Box::new(move |progress| {
            report_failure(count_fit(&workspace, &query, progress), progress)
        }),
        (None, Request::Ask(question @ (Question::Sbatch(_) | Question::When { .. }))) => {
            Box::new(move |progress| {
                report_failure(answer_question(&workspace, &text, &question, progress), progress)
            })
        }
        (None, Request::Scenario(name, switch)) => {
            let (tone, text) = notices::switch_preview(&workspace, &name, &switch);
            return (VerdictState::Answered(page::Line { tone, text }), None);
        }
        (None, _) => return (VerdictState::AwaitsEnter, None),
    };
    (VerdictState::Working, Some(work))
}

/// The first state of the verdict on a `fit` for this machine, and the work that counts it.
pub(super) fn fit_on_host(machine: Cluster, text: &str) -> (VerdictState, Option<Work>) {
    let query = match parse_line(text) {
        Ok(Some(Request::Ask(Question::Fit(query)))) => query,
        Ok(_) => return (VerdictState::Empty, None),
        Err(error) => return (VerdictState::Invalid(error.into()), None),
    };
    let work: Work = Box::new(move |progress| {
        let answer = query.run(&machine, progress.cancel).map(|fit| {
            send_answer(&host::fit_page(&machine, &query, &fit), progress);
        });
        let refused = |refusal| QuestionError::Refused {
            headline: refusal::headline_for(&machine, &refusal, None),
        };
        report_failure(answer.map_err(refused), progress)
    });
    (VerdictState::Working, Some(work))
}

/// The headline of a finding, and the work that explains it and looks for fixes.
pub(super) fn finding(
    workspace: &Workspace,
    opened: OpenedFinding,
) -> (VerdictState, Option<Work>) {
    let cluster = workspace.cluster().clone();
    let revision = workspace.revision();
    let meter = workspace.meter();
    let headline = opened.headline.clone();
    let work: Work = Box::new(move |progress| {
        let Some(finding) = opened.find_in(&cluster, &meter, revision, progress.cancel) else {
            return progress.update(move |judgement| {
                let gone = page::Line { tone: Tone::Good, text: "This finding has gone".into() };
                let text = format!("The cluster has changed. Before: {}.", opened.headline.text);
                judgement.state = VerdictState::Finding(gone);
                judgement.details = vec![page::Line { tone: Tone::Muted, text }];
                judgement.fixes = Some(Vec::new());
            });
        };
        let state = VerdictState::Finding(headline_of(&cluster, &finding));
        let details = findings::explanation(&cluster, &finding).lines();
        progress.update(|judgement| {
            judgement.state = state;
            judgement.details = details;
        });
        let found = fixes_for_finding(&cluster, &meter, &finding, progress.cancel);
        let fixes = found
            .into_iter()
            .map(|found| propose(&cluster, findings::cost(&found), found.fix))
            .collect();
        progress.update(|judgement| judgement.fixes = Some(fixes));
    });
    (VerdictState::Finding(headline), Some(work))
}

fn report_failure(result: Result<(), QuestionError>, progress: &Progress<'_>) {
    if let Err(error) = result {
        progress.update(|judgement| judgement.state = VerdictState::Invalid(error.into()));
    }
}

/// Sends a page whose first line is the verdict.
fn send_answer(page: &Page, progress: &Progress<'_>) {
    let mut lines = page.lines().into_iter();
    let state = lines.next().map_or(VerdictState::AwaitsEnter, VerdictState::Answered);
    progress.update(|judgement| {
        judgement.state = state;
        judgement.details = lines.collect();
    });
}

/// Describes a fix, with the effects that it would have on `before`.
fn propose(before: &Cluster, (tone, cost): (Tone, String), fix: Fix) -> ProposedFix {
    let outcome = &fix.outcome;
    let after = &outcome.cluster;
    let mut page = Page::default();
    page.add_line(if tone == Tone::Muted { Tone::Plain } else { tone }, format!("Cost: {cost}."));
    page.append(events::victims(&outcome.victims));
    page.append(unsure::page(&outcome.unsure));
    page.append(Notes::of_events(before, after, &outcome.events).page().without_cluster_note());
    if let Some(warning) = attention::worsened(before, after) {
        page.add_line(Tone::Warning, warning);
    }
    page.append(events::page(&outcome.events, MAX_EVENTS, after.words()));
    let preview = Preview {
        after: after.clone(),
        events: outcome.events.clone(),
        is_sure: outcome.unsure.is_empty(),
    };
    ProposedFix { fix, cost: page::Line { tone, text: cost }, preview, details: page.lines() }
}

fn try_change(workspace: &Workspace, text: &str, change: &Change, progress: &Progress<'_>) {
    match workspace.preview(text, change, progress.cancel) {
        Answer::Accepted(accepted) => {
            let preview = Box::new(Preview {
                after: accepted.after.clone(),
                events: accepted.events.clone(),
                is_sure: accepted.unsure.is_empty(),
            });
            progress.update(|judgement| judgement.state = VerdictState::Accepted(preview));
            let details = accepted::effects(&accepted, MAX_EVENTS).without_cluster_note().lines();
            progress.update(|judgement| judgement.details = details);
        }
        Answer::Refused(refused) if !progress.cancel.is_cancelled() => {
            explain_refusal(workspace.cluster(), &refused, progress)
        }
        _ => {}
    }
}

fn explain_refusal(cluster: &Cluster, refused: &Arc<Refused>, progress: &Progress<'_>) {
    let state = VerdictState::Refused {
        headline: refused::headline(refused),
        is_sure: refused.refusal.unsure().is_empty(),
    };
    let kept = refused.clone();
    progress.update(|judgement| {
        judgement.state = state;
        judgement.refusal = Some(kept);
    });
    if !is_small(cluster) {
        // This lets the frame be drawn first, and lets a key that follows at once cancel the slow
        // parts.
        std::thread::sleep(FRAME_WAIT);
    }

    let details = |detail| {
        if progress.cancel.is_cancelled() {
            return Vec::new();
        }
        let mut page = refusal::details(&refused.refusal, detail);
        page.append(refusal::notes(&refused.at, &refused.refusal).page());
        page.lines()
    };
    let full = details(Detail::Full);
    let brief = details(Detail::Brief);
    progress.update(|judgement| {
        judgement.details = full;
        judgement.brief_details = Some(brief);
    });

    let found = refused.fixes(progress.cancel);
    let fixes = found.into_iter().map(|fix| propose(&refused.at, fixes::cost(&fix), fix)).collect();
    progress.update(|judgement| judgement.fixes = Some(fixes));
}

/// Sends the count first, and then the slower count that leaves a node spare.
fn count_fit(
    workspace: &Workspace,
    query: &FitQuery,
    progress: &Progress<'_>,
) -> Result<(), QuestionError> {
    let cluster = workspace.cluster();
    let query = workspace.read_query(query)?;
    let fit = query.run(cluster, progress.cancel).map_err(|refusal| QuestionError::Refused {
        headline: refusal::headline_for(cluster, &refusal, None),
    })?;
    let mut page = fit::page(cluster, &query, &fit);
    page.add_line(Tone::Plain, format!("Each is {}.", fit::unit_size(cluster, &query.unit)));
    send_answer(&page, progress);

    let wants_spare_count = !query.survive && fit.count != Some(0) && is_small(cluster);
    let with_spare_node = FitQuery { survive: true, ..query.clone() };
    if wants_spare_count && let Ok(fit) = with_spare_node.run(cluster, progress.cancel) {
        page.add_line(
            Tone::Plain,
            format!(
                "With room to lose any one {}: {}.",
                cluster.terms().node,
                fit::fit_count(&fit)
            ),
        );
        if fit.fails_already {
            page.add_line(Tone::Muted, fit::FAILS_ALREADY);
        }
    }
    page.table(fit::room_by_node(cluster, &query.unit));
    send_answer(&page, progress);
    Ok(())
}

fn answer_question(
    workspace: &Workspace,
    text: &str,
    question: &Question,
    progress: &Progress<'_>,
) -> Result<(), QuestionError> {
    let answer = ask_workspace(workspace, text, question, progress.cancel)?;
    send_answer(&answer.page(text, &[]), progress);
    Ok(())
}

/// Sends the planner's answer first, and then the stages to step through.
fn run_planner(
    workspace: &Workspace,
    text: &str,
    question: &Question,
    progress: &Progress<'_>,
) -> Result<(), QuestionError> {
    let answer = Box::new(PlanAnswer::ask(workspace, text, question, progress.cancel)?);
    let advice = answer.advice.clone();
    let end = advice.as_ref().map(|advice| {
        let outcome = &advice.plan.outcome;
        Box::new(Preview {
            after: outcome.cluster.clone(),
            events: outcome.events.clone(),
            is_sure: advice.unsure().is_empty(),
        })
    });
    progress.update(|judgement| {
        judgement.details = answer.details.clone();
        judgement.state = VerdictState::Planned { answer, end };
    });
    let stages = advice.map(|advice| plan_stages(&advice, progress.cancel)).unwrap_or_default();
    progress.update(|judgement| judgement.stages = stages);
    Ok(())
}
