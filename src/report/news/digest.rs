//! Writes happenings to the log, and sums up those that come too often to read.
//!
//! Each topic may have a few lines in a minute. Its further lines go into one note for its area,
//! which is rewritten until the minute ends. So a topic that is rare keeps its own lines, however
//! busy the others are.

use std::collections::{HashMap, HashSet, VecDeque};
use std::time::{Duration, Instant};

use indexmap::{IndexMap, IndexSet};

use crate::engine::Name;
use crate::engine::model::units::Clock;
use crate::file::wall_clock;
use crate::language::text::{counted, thousands};
use crate::report::figures::time_to_the_second;
use crate::report::news::{Area, Happening, Topic};
use crate::report::page::{Line, Tone};
use crate::workspace::Workspace;

const PERIOD: Duration = Duration::from_secs(60);
/// A topic that has more lines than this in a period is summed up, also in the next period.
const MAX_LINES_OF_TOPIC: usize = 8;
/// A finding that comes or goes again within this time is summed up, as one does whose figure
/// wobbles about a limit.
const FLAPPING_TIME: Duration = Duration::from_secs(600);
/// A summary keeps this many of its newest lines.
const MAX_DETAILS: usize = 100;

/// The happenings of one topic in a summary.
#[derive(Default)]
struct Tally {
    lines: u64,
    tasks: u64,
    subjects: IndexSet<Name>,
}

impl Tally {
    fn words(&self, Topic { noun, verb, .. }: &Topic) -> String {
        match self.subjects.first() {
            _ if self.tasks > 0 => format!("{} {verb}", counted(self.tasks, noun)),
            Some(subject) if self.subjects.len() == 1 && self.lines > 1 => {
                format!("{subject} {verb} {} times", thousands(self.lines))
            }
            _ => format!("{} {verb}", counted(self.subjects.len() as u64, noun)),
        }
    }
}

struct Summary {
    since: Clock,
    /// The number of its entry in the log.
    entry: Option<u64>,
    tone: Tone,
    tallies: IndexMap<Topic, Tally>,
    newest: VecDeque<(Clock, Line)>,
}

impl Summary {
    fn new(since: Clock) -> Self {
        Self {
            since,
            entry: None,
            tone: Tone::Plain,
            tallies: IndexMap::new(),
            newest: VecDeque::new(),
        }
    }

    fn add(&mut self, Happening { topic, subject, tasks, tone, text }: Happening, at: Clock) {
        if tone == Tone::Bad || (tone == Tone::Warning && self.tone != Tone::Bad) {
            self.tone = tone;
        }
        let tally = self.tallies.entry(topic).or_default();
        tally.lines += 1;
        tally.tasks = tally.tasks.saturating_add(tasks.unwrap_or(0));
        tally.subjects.insert(subject);
        if self.newest.len() == MAX_DETAILS {
            self.newest.pop_front();
        }
        self.newest.push_back((at, Line { tone, text }));
    }

    fn write(&mut self, workspace: &mut Workspace, now: Clock) {
        let lines: u64 = self.tallies.values().map(|tally| tally.lines).sum();
        if let (1, Some((_, only))) = (lines, self.newest.front()) {
            self.entry = Some(workspace.write_summary(None, only.tone, &only.text, Vec::new()));
            return;
        }
        let counts: Vec<_> = self.tallies.iter().map(|(topic, tally)| tally.words(topic)).collect();
        let mut text = counts.join(", ");
        if self.since != now {
            text += &format!(" since {}", time_to_the_second(self.since));
        }
        let mut details = Vec::new();
        if lines > MAX_DETAILS as u64 {
            let text = format!("These are the last {MAX_DETAILS} of {} lines.", thousands(lines));
            details.push(Line { tone: Tone::Muted, text });
        }
        for (at, Line { tone, text }) in &self.newest {
            details.push(Line { tone: *tone, text: format!("{} {text}", time_to_the_second(*at)) });
        }
        self.entry = Some(workspace.write_summary(self.entry, self.tone, &text, details));
    }
}

#[derive(Default)]
pub struct Digest {
    period_began: Option<Instant>,
    /// How many lines each topic has had in this period.
    lines: HashMap<Topic, usize>,
    busy_in_last_period: HashSet<Topic>,
    /// When each recent finding last came, and when it last went.
    findings: HashMap<(Topic, Name), Instant>,
    summaries: HashMap<Area, Summary>,
}

impl Digest {
    fn begin_period_if_due(&mut self, now: Instant) {
        let age = self.period_began.map_or(Duration::MAX, |began| now.duration_since(began));
        if age < PERIOD {
            return;
        }
        let busy =
            self.lines.drain().filter(|&(_, lines)| lines > MAX_LINES_OF_TOPIC && age < 2 * PERIOD);
        self.busy_in_last_period = busy.map(|(topic, _)| topic).collect();
        self.findings.retain(|_, last| now.duration_since(*last) < FLAPPING_TIME);
        self.summaries.clear();
        self.period_began = Some(now);
    }

    pub fn write(&mut self, workspace: &mut Workspace, happenings: Vec<Happening>, now: Instant) {
        if happenings.is_empty() {
            return;
        }
        self.begin_period_if_due(now);
        for happening in &happenings {
            *self.lines.entry(happening.topic.clone()).or_default() += 1;
        }
        let clock = wall_clock::local_now();
        let mut areas_with_more = IndexSet::new();
        for happening in happenings {
            let topic = &happening.topic;
            let is_busy =
                self.lines[topic] > MAX_LINES_OF_TOPIC || self.busy_in_last_period.contains(topic);
            let is_flapping = topic.area == Area::Findings
                && self.findings.insert((topic.clone(), happening.subject.clone()), now).is_some();
            if is_busy || is_flapping {
                areas_with_more.insert(topic.area);
                let summary =
                    self.summaries.entry(topic.area).or_insert_with(|| Summary::new(clock));
                summary.add(happening, clock);
            } else {
                workspace.write_note(happening.tone, &happening.text);
            }
        }
        for area in areas_with_more {
            if let Some(summary) = self.summaries.get_mut(&area) {
                summary.write(workspace, clock);
            }
        }
    }
}
