//! The answer of `sbatch`.

use serde_json::{Value, json};

use crate::engine::Cluster;
use crate::engine::settings::Keyword;
use crate::language::quantity::{write_clock, write_duration};
use crate::language::sbatch::{command, words};
use crate::language::text::{counted, thousands};
use crate::plan::sbatch::{AdmittedJob, Alternative, Outcome, Prediction};
use crate::report::figures::sentence;
use crate::report::page::{Page, Tone};
use crate::report::when::{moment, on_nodes};
use crate::report::{unsure, vocabulary, waits};

fn headline(cluster: &Cluster, ruling: &Prediction) -> (Tone, String) {
    let (likely, on) = (unsure::probably(&ruling.unsure), on_nodes(&ruling.nodes));
    let (tone, words) = match (ruling.outcome, ruling.start) {
        (Outcome::Runs, _) => (Tone::Good, format!("It {likely}runs now{on}.")),
        (Outcome::Waits, Some(start)) => {
            (Tone::Warning, format!("It {likely}waits, and starts {}{on}.", moment(cluster, start)))
        }
        (Outcome::Waits, None) => {
            (Tone::Warning, format!("It {likely}waits, with no start in sight."))
        }
        (Outcome::Rejected, _) => (Tone::Bad, format!("Slurm {likely}rejects it.")),
    };
    (unsure::tone(&ruling.unsure, tone), words)
}

/// `with -t 20 it starts now`.
fn summary(ruling: &Prediction, tweak: &Alternative) -> String {
    let (was, is) = (words(&ruling.submission.request), words(&tweak.request));
    let only_in = |these: &[String], those: &[String]| {
        these.iter().filter(|word| !those.contains(word)).cloned().collect::<Vec<_>>().join(" ")
    };
    let change = match (&tweak.command, only_in(&is, &was)) {
        (Some(command), _) => format!("after `{command}`"),
        (None, added) if added.is_empty() => format!("without {}", only_in(&was, &is)),
        (None, added) => format!("with {added}"),
    };
    format!("{change} it {}starts now", unsure::probably(&tweak.unsure))
}

/// What the headline does not say of a job that Slurm takes.
fn provisos(cluster: &Cluster, ruling: &Prediction) -> Page {
    let (request, mut page) = (&ruling.submission.request, Page::default());
    let Some(AdmittedJob { spec, .. }) = &ruling.job else { return page };
    if let Some(array) = request.array.as_ref().filter(|array| array.size > 1) {
        let words = format!(
            "That is the first of its {}; with --apply, all are placed or queued.",
            counted(array.size, "job")
        );
        page.say(Tone::Warning, words);
    }
    let reservation =
        spec.reservation.as_ref().and_then(|name| cluster.catalog.reservations.get(name));
    let end = ruling.start.map(|start| start.saturating_add(spec.duration.unwrap_or(u64::MAX)));
    if let Some(last) =
        reservation.map(|it| it.end()).filter(|&last| end.is_some_and(|end| last < end))
    {
        let words = format!(
            "Its reservation ends first, {}, and Slurm may stop it then.",
            moment(cluster, last)
        );
        page.say(Tone::Warning, words);
    }
    page
}

pub fn page(cluster: &Cluster, ruling: &Prediction) -> Page {
    let (mut page, (tone, headline)) = (Page::default(), headline(cluster, ruling));
    page.say(tone, headline);
    ruling
        .obstacle
        .iter()
        .for_each(|wait| page.say(Tone::Plain, sentence(&waits::words(cluster, wait))));
    ruling.alternatives.iter().for_each(|tweak| {
        page.say(unsure::tone(&tweak.unsure, Tone::Good), sentence(&summary(ruling, tweak)))
    });
    page.append(unsure::page(&ruling.unsure));
    page.append(provisos(cluster, ruling));
    if let Some(AdmittedJob { spec, priority, jobs_ahead: ahead }) = &ruling.job {
        let size = vocabulary::task_size(cluster, spec.request());
        let size = if spec.gang {
            format!("{} of up to {size}", counted(spec.count, "node"))
        } else {
            size
        };
        let time =
            spec.duration.map(|time| format!(" for {}", write_duration(time))).unwrap_or_default();
        let place = [
            (!spec.on.is_empty()).then(|| format!(" in {}", spec.on.join(" or "))),
            spec.consumer.as_ref().map(|path| format!(", as {path}")),
        ];
        page.say(
            Tone::Muted,
            format!("It is {size}{time}{}.", place.into_iter().flatten().collect::<String>()),
        );
        page.say(
            Tone::Muted,
            format!(
                "Its priority is {}, with {} ahead of it.",
                thousands((*priority).max(1) as u64),
                counted(*ahead, "job")
            ),
        );
    }
    page
}

pub fn json(cluster: &Cluster, ruling: &Prediction) -> Value {
    let fix = |tweak: &Alternative| {
        let commands: Vec<_> = tweak
            .command
            .iter()
            .map(ToString::to_string)
            .chain([command(ruling.submission.user.as_ref(), &tweak.request)])
            .collect();
        let cost =
            if tweak.command.is_some() { "a limit is raised" } else { "the request changes" };
        let mut fix =
            json!({"summary": summary(ruling, tweak), "commands": commands, "cost": cost});
        if !tweak.unsure.is_empty() {
            fix["unsure"] = unsure::json(&tweak.unsure).into();
        }
        fix
    };
    json!({
        "outcome": ruling.outcome.word(), "start": ruling.start.map(|at| write_clock(cluster.settings.clock.at(at))), "nodes": ruling.nodes,
        "obstacle": ruling.obstacle.as_ref().map(|wait| wait.code()), "priority": ruling.job.as_ref().map(|job| job.priority.max(1)),
        "message": page(cluster, ruling).to_string(), "fixes": ruling.alternatives.iter().map(fix).collect::<Vec<_>>(),
    })
}
