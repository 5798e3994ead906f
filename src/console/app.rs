//! All that the console knows, and the work that keeps it up to date between frames.

use std::collections::{HashSet, VecDeque};
use std::time::{Duration, Instant};

use ratatui::layout::Rect;

use super::config::Config;
use super::editor::Editor;
use super::keymap::Action;
use super::lists::{Lists, Pane};
use super::outlook::{Outlook, Survey};
use super::requests::{Queued, Running};
use super::rows::Row;
use super::tour::Tour;
use super::verdict::Verdict;
use super::worker::{Task, Worker};
use crate::engine::units::Seconds;
use crate::engine::{Cluster, Name};
use crate::host::{Host, Probe, View};
use crate::language::quantity::write_duration;
use crate::report::answer::explanation;
use crate::report::page::{Line, Page, Tone};
use crate::workspace::{Journal, Workspace};

/// How long a frame waits for work, so that a quick answer appears with its key and a slow one never holds it up.
pub const PATIENCE: Duration = Duration::from_millis(8);
pub const BEAT: Duration = Duration::from_millis(250);
/// Simulated seconds in one beat.
pub const SPEEDS: [Seconds; 7] = [1, 5, 15, 75, 225, 900, 5400];
const PROGRESS_EVERY: Duration = Duration::from_millis(120);
const HOST_EVERY: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tab {
    Overview,
    Nodes,
    Domains,
    Slots,
    Shares,
    Plan,
    Host,
}

pub const TABS: [(Tab, Action, &str); 7] = [
    (Tab::Overview, Action::Overview, "Overview"),
    (Tab::Nodes, Action::Nodes, "Nodes"),
    (Tab::Domains, Action::Domains, "Domains"),
    (Tab::Slots, Action::Slots, "Slots"),
    (Tab::Shares, Action::Shares, "Shares"),
    (Tab::Plan, Action::Plan, "Plan"),
    (Tab::Host, Action::Host, "Host"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Quit,
    Suspend,
}

pub struct Popup {
    pub title: String,
    pub lines: Vec<Line>,
    pub scroll: usize,
}

impl Popup {
    pub fn new(title: impl Into<String>, page: &Page) -> Self {
        Self { title: title.into(), lines: page.lines(), scroll: 0 }
    }
}

/// The explanation of the selection, for the panes that show it all the time.
#[derive(Default)]
pub struct Details {
    of: Option<(Row, u64)>,
    task: Option<Task<Vec<Line>>>,
    pub lines: Vec<Line>,
}

pub struct Clock {
    /// When the next beat is due, while it runs.
    pub next_beat: Option<Instant>,
    /// The last change was a beat of this same run.
    pub unbroken: bool,
    pub speed: usize,
}

#[derive(Default)]
pub struct Machine {
    probe: Option<Probe>,
    pub reading: Option<Result<(Host, Option<Cluster>), String>>,
    next_reading: Option<Instant>,
}

fn with_model(host: Host) -> (Host, Option<Cluster>) {
    let model = crate::file::load(&host.cluster_file(View::Honest), "host", "host", &Default::default());
    (host, model.ok())
}

#[cfg(test)]
impl Machine {
    /// Shows a made-up machine, and never reads the real one.
    pub fn freeze(&mut self, host: Host) {
        (self.reading, self.next_reading) = (Some(Ok(with_model(host))), Some(Instant::now() + 3600 * HOST_EVERY));
    }
}

/// What a click lands on.
#[derive(Clone, Copy)]
pub enum Target {
    Tab(Tab),
    Row(Pane, usize),
}

pub struct App {
    pub workspace: Workspace,
    pub config: Config,
    pub worker: Worker,
    pub tab: Tab,
    /// The pane in focus, for each tab.
    pub focus: [Option<Pane>; TABS.len()],
    pub lists: Lists,
    pub editor: Option<Editor>,
    pub verdict: Verdict,
    pub history: Vec<String>,
    pub popup: Option<Popup>,
    pub message: Option<(Tone, String)>,
    /// What the last action touched, and until when it is marked.
    pub changed: Option<(HashSet<Name>, Instant)>,
    pub running: Option<Running>,
    pub queue: VecDeque<Queued>,
    pub question: Option<(String, Task<Result<Popup, String>>)>,
    pub details: Details,
    pub outlook: Outlook,
    pub clock: Clock,
    pub machine: Machine,
    pub tour: Option<Tour>,
    /// Unsaved changes of earlier consoles wait to be recovered.
    pub recoverable: Option<String>,
    pub targets: Vec<(Rect, Target)>,
    pub exit: Option<Exit>,
}

impl App {
    pub fn new(workspace: Workspace, mut config: Config, tour: Option<Tour>) -> Self {
        let note = workspace.cluster().settings.note.as_ref().map(|note| (Tone::Blanket, format!("Note: {note}")));
        let mut app = Self {
            message: config.warning.take().map(|warning| (Tone::Warning, warning)).or(note),
            workspace,
            config,
            worker: Worker::default(),
            tab: Tab::Overview,
            focus: Default::default(),
            lists: Lists::default(),
            editor: None,
            verdict: Verdict::default(),
            history: Vec::new(),
            popup: None,
            changed: None,
            running: None,
            queue: VecDeque::new(),
            question: None,
            details: Details::default(),
            outlook: Outlook::default(),
            clock: Clock { next_beat: None, unbroken: false, speed: 2 },
            machine: Machine::default(),
            tour,
            recoverable: None,
            targets: Vec::new(),
            exit: None,
        };
        app.look_for_journals();
        app.stage_tour();
        app
    }

    pub fn cluster(&self) -> &Cluster {
        self.workspace.cluster()
    }

    pub fn look_for_journals(&mut self) {
        let found = self
            .workspace
            .journal()
            .map(|journal| journal.abandoned(&self.workspace.source.file.text))
            .unwrap_or_default();
        self.recoverable = found
            .first()
            .map(|newest| age(newest.written))
            .map(|age| format!("Unsaved changes from {age}: type :recover, or :recover --discard"));
    }

    pub fn say(&mut self, tone: Tone, text: impl Into<String>) {
        self.message = Some((tone, text.into()));
    }

    /// A reason to worry about the user's work, which stays on the screen.
    pub fn journal_failure(&self) -> Option<String> {
        self.workspace.journal().and_then(Journal::failure)
    }

    /// The panes of the present tab that take the focus, in order.
    pub fn panes(&self) -> Vec<Pane> {
        let cluster = self.cluster();
        match self.tab {
            Tab::Overview => {
                let has_work = !cluster.jobs.is_empty() || !cluster.consumers.is_empty();
                let panes = [
                    (Pane::Domains, !cluster.domains.is_empty() || !has_work),
                    (Pane::Jobs, !cluster.jobs.is_empty()),
                    (Pane::Shares, !cluster.consumers.is_empty()),
                    (Pane::Log, true),
                    (Pane::Nodes, true),
                ];
                panes.into_iter().filter(|&(_, shown)| shown).map(|(pane, _)| pane).collect()
            }
            Tab::Nodes => vec![Pane::Nodes],
            Tab::Domains => vec![Pane::Domains],
            Tab::Slots => vec![Pane::Jobs, Pane::Slots, Pane::Tasks, Pane::Bills],
            Tab::Shares if cluster.consumers.is_empty() => vec![Pane::Shares],
            Tab::Shares => vec![Pane::Shares, Pane::Capabilities],
            Tab::Plan => vec![Pane::Failures, Pane::Room],
            Tab::Host => Vec::new(),
        }
    }

    pub fn pane(&self) -> Option<Pane> {
        let panes = self.panes();
        self.focus[self.tab as usize].filter(|pane| panes.contains(pane)).or(panes.first().copied())
    }

    /// Whether a tucked pane is worth its work: it has the focus, or the cluster is small enough to fill it at every change.
    pub fn wants(&self, pane: Pane) -> bool {
        let cluster = self.cluster();
        let is_cheap = is_small(cluster) && cluster.tasks.len() <= 10_000 && cluster.consumers.len() <= 100;
        self.pane() == Some(pane) || (is_cheap && self.panes().contains(&pane))
    }

    pub fn refresh_list(&mut self, pane: Pane) {
        self.lists.refresh(pane, &self.workspace, &self.outlook);
    }

    pub fn selection(&mut self) -> Option<Row> {
        let pane = self.pane()?;
        self.refresh_list(pane);
        self.lists[pane].selection().cloned()
    }

    fn refresh_details(&mut self, deadline: Instant) -> bool {
        let wanted = self.selection().map(|row| (row, self.workspace.revision()));
        if wanted != self.details.of {
            let (cluster, subject) = (self.cluster().clone(), wanted.as_ref().and_then(|(row, _)| row.subject()));
            self.details.task = subject
                .map(|subject| self.worker.spawn(move |_, send| send(explanation(&cluster, &subject, &[]).0.lines())));
            // The old text stays while the same thing is explained again, so that a running clock does not flicker.
            if wanted.as_ref().map(|(row, _)| row) != self.details.of.as_ref().map(|(row, _)| row) {
                self.details.lines.clear();
            }
            self.details.of = wanted;
        }
        let lines = self.details.task.as_mut().and_then(|task| task.next(deadline));
        lines.map(|lines| (self.details.lines, self.details.task) = (lines, None)).is_some()
    }

    fn read_host(&mut self, now: Instant) {
        let machine = &mut self.machine;
        if self.tab != Tab::Host {
            machine.next_reading = None;
        } else if machine.next_reading.is_none_or(|due| due <= now) {
            let host = machine.probe.take().map_or_else(Probe::new, Ok).map(|probe| machine.probe.insert(probe).read());
            machine.reading = Some(host.map(with_model));
            machine.next_reading = Some(now + HOST_EVERY);
        }
    }

    fn sync_journal(&self, now: Instant) {
        if let Some(journal) =
            self.workspace.journal().filter(|journal| journal.sync_due().is_some_and(|due| due <= now))
        {
            let sync = journal.sync();
            self.worker.spawn::<()>(move |_, _| sync());
        }
    }

    /// Starts the work that the screen now needs, and takes in what has finished. True if there is news to draw.
    pub fn catch_up(&mut self, now: Instant) -> bool {
        self.catch_up_within(now, PATIENCE)
    }

    pub fn catch_up_within(&mut self, now: Instant, patience: Duration) -> bool {
        if self.clock.next_beat.is_some_and(|due| due <= now) {
            self.beat(now);
        }
        self.changed.take_if(|(_, until)| *until <= now);
        self.read_host(now);
        self.sync_journal(now);
        let mut news = self.collect_requests(patience);
        let start = Instant::now();
        let (deadline, thorough) = if is_small(self.cluster()) || patience > PATIENCE {
            (start + patience, start + patience)
        } else {
            (start + patience / 8, start)
        };
        let command = self.editor.as_ref().and_then(Editor::command);
        news |= self.verdict.refresh(command, &self.workspace, &self.worker, [deadline, thorough]);
        let survey = match self.tab {
            Tab::Plan => Some(Survey::Plan),
            Tab::Slots => Some(Survey::Room),
            _ => self.wants(Pane::Capabilities).then_some(Survey::Capabilities),
        };
        news |= self.outlook.refresh(survey, &self.workspace, &self.worker, patience);
        news | self.refresh_details(thorough)
    }

    /// What is running in the background, and how far it is.
    pub fn busy(&self) -> Option<(&str, (u64, u64), Instant)> {
        let running =
            self.running.as_ref().map(|running| (&*running.text, running.task.watch.progress(), running.task.started));
        running.or(self.question.as_ref().map(|(text, task)| (&**text, task.watch.progress(), task.started)))
    }

    /// When the screen will next change by itself. Paused and untouched, never.
    pub fn next_timer(&self) -> Option<Instant> {
        let now = Instant::now();
        let is_working =
            self.busy().is_some() || self.verdict.progress().is_some() || self.outlook.progress().is_some();
        let age = self.cluster().settings.source.as_ref().map(|_| now + Duration::from_secs(60));
        let timers = [
            self.clock.next_beat,
            self.machine.next_reading,
            self.workspace.journal().and_then(Journal::sync_due),
            self.changed.as_ref().map(|(_, until)| *until),
            is_working.then(|| now + PROGRESS_EVERY),
            age,
        ];
        timers.into_iter().flatten().min()
    }
}

/// `just now`, `5m ago`, `2d ago`.
pub fn age(since: std::time::SystemTime) -> String {
    let seconds = since.elapsed().unwrap_or_default().as_secs();
    let unit = [86_400, 3600, 60].into_iter().find(|&unit| seconds >= unit);
    unit.map_or("just now".into(), |unit| format!("{} ago", write_duration(seconds / unit * unit)))
}

/// Whether even the answers that visit every node or name are worth waiting for.
pub fn is_small(cluster: &Cluster) -> bool {
    cluster.nodes.len() <= 300 && cluster.domains.len() + cluster.jobs.len() <= 3000
}
