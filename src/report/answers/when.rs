//! The answer of `when`: the time at which a job starts, or a node becomes empty.

use serde_json::{Value, json};

use crate::engine::model::caveats::Unsure;
use crate::engine::model::event::{Event, EventKind, Events};
use crate::engine::model::refusal::Kind;
use crate::engine::model::units::Time;
use crate::engine::{Cluster, Name};
use crate::language::quantity::{write_clock, write_duration};
use crate::language::text::{counted, truncated_list};
use crate::plan::when::{WaitReason, When};
use crate::report::columns::Rows;
use crate::report::figures::{date_and_time, host_list, sentence};
use crate::report::page::{Page, Tone};
use crate::report::values;
use crate::report::view::View;
use crate::report::wording::{preemption, refusal, slurm_job, unsure, waits};

pub struct WhenView<'a> {
    pub cluster: &'a Cluster,
    pub when: &'a When,
}

/// The reason that a job has not started, or that a node is not empty.
struct Obstacle {
    code: &'static str,
    sentence: String,
}

impl WhenView<'_> {
    fn obstacle(&self) -> Option<Obstacle> {
        let cluster = self.cluster;
        let (code, sentence) = match self.when.wait_reason.as_ref()? {
            WaitReason::Held if self.when.time.is_some() => {
                ("held", "It has not arrived yet.".into())
            }
            WaitReason::Held => ("held", "It is held; `release` lets it start.".into()),
            WaitReason::Pending => {
                ("held", "Nothing is in its way; it starts in the model on `release`.".into())
            }
            WaitReason::InArray(earlier) => {
                ("queued", format!("It is behind {} of its array.", counted(*earlier, "job")))
            }
            WaitReason::Waits(wait) => (wait.code(), sentence(&waits::describe(cluster, wait))),
            WaitReason::Refused(refusal) => (refusal.code(), refusal::headline(cluster, refusal)),
            WaitReason::EndlessWork(names) => {
                ("no_end", format!("No end is known for {}.", truncated_list(names, 6)))
            }
        };
        Some(Obstacle { code, sentence })
    }

    fn headline(&self) -> String {
        let Self { cluster, when } = *self;
        let name = &when.name;
        let probably = unsure::probably(&when.unsure);
        let is_node = when.kind == Kind::Node;
        let Some(time) = when.time else {
            return if is_node {
                format!("{name} does not empty by itself.")
            } else if when.was_cut_short {
                format!("{name} does not start as far ahead as was looked.")
            } else {
                format!("{name} {probably}does not start as things stand.")
            };
        };
        let then = describe_time(cluster, time);
        let on = on_nodes(&when.nodes);
        let has_happened = when.wait_reason.is_none() && time <= cluster.now();
        match (is_node, has_happened) {
            (true, true) => format!("{name} is {probably}empty."),
            (true, false) => format!("If it takes nothing new, {name} is {probably}empty {then}."),
            (false, true) => format!("{name} started {then}{on}."),
            (false, false) => {
                format!("If nothing more is submitted, {name} {probably}starts {then}{on}.")
            }
        }
    }
}

impl<'a> View<'a> for WhenView<'a> {
    fn page(&self) -> Page {
        let when = self.when;
        let tone = if when.time.is_some() {
            unsure::tone(&when.unsure, Tone::Good)
        } else {
            Tone::Warning
        };
        let mut page = Page::of_line(tone, self.headline());
        if let Some(obstacle) = self.obstacle() {
            let prefix = if when.time.is_some() { "For now: " } else { "" };
            page.add_line(Tone::Plain, format!("{prefix}{}", obstacle.sentence));
        }
        page.append(preemption::page(self.cluster, &when.preemption));
        if when.is_estimate {
            page.add_line(Tone::Muted, waits::ESTIMATED);
        }
        if when.is_plan {
            page.add_line(
                Tone::Muted,
                "That is if every job runs to its time limit. It may start sooner, if jobs end \
                 early or leave part of a node free.",
            );
        }
        if let Some(job) = when.job.map(|id| &self.cluster.jobs[id]) {
            page.append(slurm_job::own_view(job));
            page.append(slurm_job::array_progress(self.cluster, job));
        }
        page.append(unsure::page(&when.unsure));
        page
    }

    fn rows(&self) -> Option<Rows<'a>> {
        None
    }

    fn json(&self) -> Value {
        let time_field = if self.when.kind == Kind::Node { "empty" } else { "start" };
        let mut json = json!({
            time_field: self.when.time.map(|time| write_clock(self.cluster.clock_at(time))),
            "nodes": self.when.nodes,
            "obstacle": self.obstacle().map(|obstacle| obstacle.code),
            "message": self.page().to_string(),
        });
        values::merge(&mut json, preemption::fields(self.cluster, &self.when.preemption));
        if let Some(job) = self.when.job.map(|id| &self.cluster.jobs[id]) {
            values::merge(&mut json, slurm_job::own_view_fields(self.cluster, job));
        }
        json
    }

    fn unsure(&self) -> Unsure {
        self.when.unsure.clone()
    }
}

/// For example `at 2026-01-01 02:00, in 2h`. A wait of over ten minutes is rounded down to whole
/// minutes.
pub fn describe_time(cluster: &Cluster, time: Time) -> String {
    let at = date_and_time(cluster.clock_at(time));
    match time.saturating_sub(cluster.now()) {
        0 => format!("at {at}"),
        wait @ 1..=600 => format!("at {at}, in {}", write_duration(wait)),
        wait => format!("at {at}, in {}", write_duration(wait / 60 * 60)),
    }
}

/// For example `, on n1, n2`. Empty if there are no nodes.
pub fn on_nodes(nodes: &[Name]) -> String {
    if nodes.is_empty() { String::new() } else { format!(", on {}", host_list(nodes)) }
}

/// Says when each node that the events cordoned will have finished its Slurm jobs.
pub fn drains(cluster: &Cluster, events: &Events) -> Page {
    const MAX_NODES: usize = 8;
    let cordons = events.list.iter().filter(|event| event.kind == EventKind::NodeCordoned);
    let mut busy_nodes = cordons
        .flat_map(Event::names)
        .filter_map(|name| Some((name, cluster.drained_at(cluster.nodes.id(name)?)?)));
    let mut page = Page::default();
    for (name, end) in busy_nodes.by_ref().take(MAX_NODES) {
        let until = match end {
            Some(end) => format!("and is empty {}", describe_time(cluster, end)),
            None => "one of which has no known end".into(),
        };
        page.add_line(Tone::Warning, format!("{name} waits for its jobs, {until}."));
    }
    page.and_more(busy_nodes.count());
    page
}
