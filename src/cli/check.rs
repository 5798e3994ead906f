//! `allot check`: is the file valid, everything placed, and nothing overcommitted?

use serde_json::json;

use crate::cli::args::CheckArgs;
use crate::cli::output::{Output, Stop};
use crate::cli::{Outcome, open};
use crate::engine::caveats::Unsure;
use crate::engine::jobs::{Job, JobType};
use crate::engine::settings::Keyword;
use crate::engine::{Cluster, Name};
use crate::language::caveats;
use crate::language::text::{counted, thousands};
use crate::report::figures::overcommitment;
use crate::report::page::{Page, Table, Tone};
use crate::report::wording::attention::needs_attention;
use crate::report::wording::states::wait_reason;
use crate::report::wording::{quotas, unsure};

const MOST_ROWS: usize = 100;

/// The kind of thing, its name, a code and a message.
type Finding<'a> = (&'static str, &'a Name, &'static str, String);

/// What it rests on that there is no problem.
fn doubt(cluster: &Cluster) -> Unsure {
    [&*cluster.placed_unsurely, &Unsure::about_load(cluster)].into_iter().collect()
}

/// Unless it is `strict`, held work is meant to wait, and so is the rest of an asynchronous job
/// that is under way.
fn findings<'a>(cluster: &'a Cluster, doubt: &'a Unsure, strict: bool) -> Vec<Finding<'a>> {
    let nodes = cluster.nodes.values().filter_map(|node| {
        let what = overcommitment(node, cluster.settings.exact_fit)?;
        Some(("node", &node.name, "overcommitted", format!("overcommitted: {what}")))
    });
    let quotas = cluster.passed_quotas().map(|quota| {
        ("quota", &quota.name, "over_quota", format!("exceeded: {}", quotas::usage(cluster, quota)))
    });
    let unsure = doubt.iter().filter(|_| strict);
    let unsure = unsure.map(|(name, caveat)| {
        ("caveat", name, "unsure", format!("unsure: {}", caveats::words(caveat)))
    });
    let domains = cluster.incomplete.iter().map(|&id| &cluster.domains[id]).map(|domain| {
        let health = domain.health().map_or("", Keyword::word);
        (
            "domain",
            &domain.name,
            health,
            format!(
                "{health}: no room for {} of {}",
                domain.missing(),
                counted(domain.spec.replicas, "replica")
            ),
        )
    });
    let may_wait = |job: &Job| {
        job.is_held() || (job.spec.job_type == JobType::Asynchronous && job.running > 0)
    };
    let jobs = cluster.jobs.values().filter(|job| job.waiting() > 0 && (strict || !may_wait(job)));
    let jobs = jobs.map(|job| {
        (
            "job",
            &job.name,
            "waiting",
            format!("{} waiting: {}", counted(job.waiting(), "task"), wait_reason(cluster, job)),
        )
    });
    nodes.chain(domains).chain(jobs).chain(quotas).chain(unsure).collect()
}

pub fn check(args: &CheckArgs) -> Outcome {
    let workspace =
        open(args.live.required_origin(args.cluster.as_deref())?).inspect_err(|stop| {
            if let (Stop::Error(message), true) = (stop, args.json) {
                let _ = Output::new()
                    .json(&json!({"ok": false, "reason": "invalid", "message": message}));
            }
        })?;
    let doubt = doubt(workspace.cluster());
    let found = findings(workspace.cluster(), &doubt, args.strict);
    match print(workspace.cluster(), &found, &doubt, args.json) {
        Ok(_) | Err(Stop::ClosedPipe) => Ok(found.is_empty()),
        Err(stop) => Err(stop),
    }
}

fn print(cluster: &Cluster, found: &[Finding<'_>], doubt: &Unsure, json: bool) -> Outcome {
    if json {
        let problems: Vec<_> = found.iter().map(|(kind, name, problem, message)| json!({"name": name, "kind": kind, "problem": problem, "message": message})).collect();
        let mut object =
            json!({"ok": found.is_empty(), "name": cluster.settings.name, "problems": problems});
        if !doubt.is_empty() {
            object["unsure"] = unsure::json(doubt).into();
        }
        return Output::new().json(&object);
    }
    let (mut page, mut table) = (Page::default(), Table::without_headings(3).indented());
    let sizes = [
        (cluster.nodes.len(), "node"),
        (cluster.domains.len(), "domain"),
        (cluster.jobs.len(), "job"),
    ]
    .map(|(count, noun)| counted(count as u64, noun));
    match found.len() {
        0 => page.say(
            unsure::tone(doubt, Tone::Good),
            format!(
                "{} is valid, with {}: {}no replica is missing, no job stuck, no node overcommitted.",
                cluster.settings.name,
                sizes.join(", "),
                unsure::probably(doubt)
            ),
        ),
        count => page.say(
            Tone::Bad,
            format!(
                "{} is valid, but has {}; `why NAME` explains each.",
                cluster.settings.name,
                counted(count as u64, "problem")
            ),
        ),
    }
    found.iter().take(MOST_ROWS).for_each(|(kind, name, _, message)| {
        table.row(Tone::Plain, vec![(*kind).into(), name.to_string(), message.clone()])
    });
    page.table(table);
    if found.len() > MOST_ROWS {
        page.say(
            Tone::Muted,
            format!(
                "  and {} more, which --json lists",
                thousands((found.len() - MOST_ROWS) as u64)
            ),
        );
    }
    if found.is_empty() {
        page.append(unsure::page(doubt));
    }
    if let Some((tone, words)) = needs_attention(cluster).filter(|_| found.is_empty()) {
        page.say(tone, words);
    }
    Output::new().page(&page)
}
