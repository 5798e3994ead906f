//! The answer of `sbatch`: whether Slurm would run a job, let it wait or reject it, and which
//! changes would let it start now.

use serde_json::{Value, json};

use crate::engine::model::caveats::Unsure;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::spec::Keyword;
use crate::engine::{Cluster, Command};
use crate::language::quantity::{write_clock, write_duration};
use crate::language::sbatch;
use crate::language::text::{counted, thousands};
use crate::plan::sbatch::{AdmittedJob, Alternative, Outcome, Prediction};
use crate::report::answers::when::{describe_time, on_nodes};
use crate::report::columns::Rows;
use crate::report::figures::sentence;
use crate::report::page::{Page, Tone};
use crate::report::values;
use crate::report::view::View;
use crate::report::wording::{preemption, unsure, waits};

pub struct SbatchView<'a> {
    pub cluster: &'a Cluster,
    pub prediction: &'a Prediction,
}

impl<'a> View<'a> for SbatchView<'a> {
    fn page(&self) -> Page {
        let prediction = self.prediction;
        let mut page = self.headline();
        if let Some(wait) = &prediction.obstacle {
            page.add_line(Tone::Plain, sentence(&waits::describe(self.cluster, wait)));
        }
        page.append(preemption::page(self.cluster, &prediction.preemption));
        for alternative in &prediction.alternatives {
            let tone = unsure::tone(&alternative.unsure, Tone::Good);
            page.add_line(tone, sentence(&self.summary(alternative)));
        }
        let submission = &prediction.submission;
        if submission.has_options_after_script {
            page.add_line(
                Tone::Warning,
                "As in Slurm, the words after the script go to the script. Put options before it.",
            );
        }
        page.append(variables(&submission.variables));
        if let Some(user) = submission.user.as_ref().filter(|_| submission.is_by_caller) {
            page.add_line(
                Tone::Muted,
                format!("It is submitted as {user}; --uid names another user."),
            );
        }
        page.append(unsure::doubts(&prediction.unsure));
        if let Some(job) = &prediction.job {
            page.append(self.warnings(&job.spec));
            page.append(self.description(job));
        }
        page.append(unsure::assumptions(&prediction.unsure));
        page
    }

    fn rows(&self) -> Option<Rows<'a>> {
        None
    }

    fn json(&self) -> Value {
        let prediction = self.prediction;
        let fixes: Value =
            prediction.alternatives.iter().map(|alternative| self.fix_json(alternative)).collect();
        let mut json = json!({
            "outcome": prediction.outcome.word(),
            "start": prediction.start.map(|at| write_clock(self.cluster.clock_at(at))),
            "nodes": prediction.nodes,
            "obstacle": prediction.obstacle.as_ref().map(|wait| wait.code()),
            "priority": prediction.job.as_ref().map(priority),
            "user": prediction.submission.user,
            "environment": prediction.submission.variables,
            "message": self.page().to_string(),
            "fixes": fixes,
        });
        values::merge(&mut json, preemption::fields(self.cluster, &prediction.preemption));
        json
    }

    fn unsure(&self) -> Unsure {
        self.prediction.unsure.clone()
    }

    fn reason(&self) -> Option<&'static str> {
        match self.prediction.outcome {
            Outcome::Rejected => Some("rejected"),
            Outcome::Runs | Outcome::Waits => None,
        }
    }
}

/// Names the environment variables that gave a request an option. It is empty if none did.
pub fn variables(names: &[&str]) -> Page {
    let mut page = Page::default();
    if !names.is_empty() {
        page.add_line(Tone::Plain, format!("It takes {} from the environment.", names.join(", ")));
    }
    page
}

/// Slurm gives every job that is not held a priority of at least 1.
fn priority(job: &AdmittedJob) -> u64 {
    job.priority.max(1) as u64
}

impl SbatchView<'_> {
    fn headline(&self) -> Page {
        let prediction = self.prediction;
        let probably = unsure::probably(&prediction.unsure);
        let on = on_nodes(&prediction.nodes);
        let (tone, text) = match (prediction.outcome, prediction.start) {
            (Outcome::Runs, _) => (Tone::Good, format!("It {probably}runs now{on}.")),
            (Outcome::Waits, Some(start)) => {
                let then = describe_time(self.cluster, start);
                (Tone::Warning, format!("It {probably}waits, and starts {then}{on}."))
            }
            (Outcome::Waits, None) => {
                (Tone::Warning, format!("It {probably}waits, with no start in sight."))
            }
            (Outcome::Rejected, _) => (Tone::Bad, format!("Slurm {probably}rejects it.")),
        };
        let mut page = Page::of_line(unsure::tone(&prediction.unsure, tone), text);
        if prediction.is_estimate {
            page.add_line(Tone::Muted, waits::ESTIMATED);
        }
        page
    }

    /// For example `with -t 20 it starts now`.
    fn summary(&self, alternative: &Alternative) -> String {
        let asked = sbatch::words(&self.prediction.submission.request);
        let offered = sbatch::words(&alternative.request);
        let added = only_in(&offered, &asked);
        let change = match &alternative.command {
            Some(command) => format!("after `{command}`"),
            None if added.is_empty() => format!("without {}", only_in(&asked, &offered)),
            None => format!("with {added}"),
        };
        let mut text = format!("{change} it {}starts now", unsure::probably(&alternative.unsure));
        if alternative.preempts {
            text += ", by preempting other jobs";
        }
        let own_mode = self.prediction.job.as_ref().and_then(|job| job.preempt_mode);
        if let Some(mode) = alternative.preempt_mode.filter(|&mode| Some(mode) != own_mode) {
            text += &format!(", but may be preempted and {}", preemption::fate(mode));
        }
        text
    }

    fn fix_json(&self, alternative: &Alternative) -> Value {
        let mut commands: Vec<_> = alternative.command.iter().map(Command::to_string).collect();
        commands
            .push(sbatch::command(self.prediction.submission.user.as_ref(), &alternative.request));
        let cost =
            if alternative.command.is_some() { "a limit is raised" } else { "the request changes" };
        let mut json =
            json!({"summary": self.summary(alternative), "commands": commands, "cost": cost});
        if !alternative.unsure.is_empty() {
            json["unsure"] = unsure::json(&alternative.unsure);
        }
        json
    }

    /// Warns that the headline is about one job of an array, or that a reservation ends too soon.
    fn warnings(&self, spec: &JobSpec) -> Page {
        let mut page = Page::default();
        if let Some(array) = &self.prediction.submission.request.array
            && array.size > 1
        {
            let jobs = counted(array.size, "job");
            page.add_line(
                Tone::Warning,
                format!("That is the first of its {jobs}; with --apply, all are placed or queued."),
            );
        }
        if let Some(name) = &spec.reservation
            && let Some(reservation) = self.cluster.catalog.reservations.get(name)
            && let Some(start) = self.prediction.start
            && reservation.end() < start.saturating_add(spec.duration.unwrap_or(u64::MAX))
        {
            let then = describe_time(self.cluster, reservation.end());
            page.add_line(
                Tone::Warning,
                format!("Its reservation ends first, {then}, and Slurm may stop it then."),
            );
        }
        page
    }

    /// The job as Slurm understood it, and its place in the queue.
    fn description(&self, job: &AdmittedJob) -> Page {
        let spec = &job.spec;
        let mut text = self.cluster.words().task_size(spec.request());
        if spec.gang {
            text = format!("{} of up to {text}", counted(spec.count, "node"));
        }
        if let Some(time) = spec.duration {
            text += &format!(" for {}", write_duration(time));
        }
        if !spec.on.is_empty() {
            text += &format!(" in {}", spec.on.join(" or "));
        }
        if let Some(path) = &spec.consumer {
            text += &format!(", as {path}");
        }
        let mut page = Page::of_line(Tone::Muted, format!("It is {text}."));
        if let Some(mode) = job.preempt_mode {
            let fate = preemption::fate(mode);
            page.add_line(
                Tone::Muted,
                format!("Another job may preempt it, and it is then {fate}."),
            );
        }
        let ahead = counted(job.jobs_ahead, "job");
        page.add_line(
            Tone::Muted,
            format!("Its priority is {}, with {ahead} ahead of it.", thousands(priority(job))),
        );
        page
    }
}

/// The `options` that are not among the `others`, joined with spaces.
fn only_in(options: &[String], others: &[String]) -> String {
    options.iter().filter(|option| !others.contains(option)).cloned().collect::<Vec<_>>().join(" ")
}
