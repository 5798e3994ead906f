//! All that the console knows, and the work that keeps it up to date between frames.

use std::collections::{HashMap, HashSet, VecDeque};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use ratatui::layout::Rect;

use crate::console::config::Config;
use crate::console::editor::Editor;
use crate::console::model::{Model, Wanted};
use crate::console::opening::Arrival;
use crate::console::panes::history::needs_projection;
use crate::console::panes::why::Details;
use crate::console::panes::{PaneId, Panes};
use crate::console::requests::{Queued, Running};
use crate::console::tabs::Tab;
use crate::console::ticket::Ticket;
use crate::console::tour::Tour;
use crate::console::verdict::Verdict;
use crate::console::worker::{Task, Worker};
use crate::engine::units::Seconds;
use crate::engine::{Cluster, Name};
use crate::language::quantity::write_duration;
use crate::report::page::{Line, Page, Tone};
use crate::workspace::{Journal, Workspace};

/// How long a frame waits for work, so that a quick answer appears with its key and a slow one
/// never holds it up.
pub const PATIENCE: Duration = Duration::from_millis(8);
pub const BEAT: Duration = Duration::from_millis(250);
/// Simulated seconds in one beat.
pub const SPEEDS: [Seconds; 7] = [1, 5, 15, 75, 225, 900, 5400];
const PROGRESS_EVERY: Duration = Duration::from_millis(120);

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

pub struct Clock {
    /// When the next beat is due, while it runs.
    pub next_beat: Option<Instant>,
    /// The last change was a beat of this same run.
    pub unbroken: bool,
    pub speed: usize,
}

/// What a click lands on.
#[derive(Clone, Copy)]
pub enum Target {
    Tab(Tab),
    Row(PaneId, usize),
}

pub struct App {
    pub model: Model,
    pub config: Config,
    pub worker: Worker,
    pub tab: Tab,
    /// The pane in focus, for each tab.
    pub focus: HashMap<Tab, PaneId>,
    pub panes: Panes,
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

    pub clock: Clock,

    pub tour: Option<Tour>,
    /// Unsaved changes of earlier consoles wait to be recovered.
    pub recoverable: Option<String>,
    pub targets: Vec<(Rect, Target)>,
    pub exit: Option<Exit>,
    pub ticket: Ticket,
    /// The folder for the journals of whatever is opened.
    pub journals: Option<PathBuf>,
    pub arrival: Option<Arrival>,
}

impl App {
    pub fn new(
        mut workspace: Workspace,
        mut config: Config,
        tour: Option<Tour>,
        journals: Option<PathBuf>,
    ) -> Self {
        workspace.is_attended = true;
        // A tour steps back and forth by itself, so its changes are nobody's work.
        if let (Some(folder), None) = (&journals, &tour) {
            workspace.journal_in(folder.clone());
        }
        let note = workspace
            .cluster()
            .settings
            .note
            .as_ref()
            .map(|note| (Tone::ClusterNote, format!("Note: {note}")));
        let mut app = Self {
            message: config.warning.take().map(|warning| (Tone::Warning, warning)).or(note),
            model: Model::new(workspace),
            config,
            worker: Worker::default(),
            tab: Tab::Overview,
            focus: Default::default(),
            panes: Panes::default(),
            editor: None,
            verdict: Verdict::default(),
            history: Vec::new(),
            popup: None,
            changed: None,
            running: None,
            queue: VecDeque::new(),
            question: None,
            details: Details::default(),

            clock: Clock { next_beat: None, unbroken: false, speed: 2 },

            tour,
            recoverable: None,
            targets: Vec::new(),
            exit: None,
            ticket: Ticket::default(),
            journals,
            arrival: None,
        };
        app.look_for_journals();
        app.stage_tour();
        app
    }

    pub fn cluster(&self) -> &Cluster {
        self.model.workspace.cluster()
    }

    pub fn look_for_journals(&mut self) {
        let found = self
            .model
            .workspace
            .journal()
            .map(|journal| journal.abandoned(&self.model.workspace.source.file.text))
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
        self.model.workspace.journal().and_then(Journal::failure).map(|error| error.to_string())
    }

    /// The panes of the present tab that take the focus, in order.
    pub fn tab_panes(&self) -> Vec<PaneId> {
        self.tab.panes(self.cluster())
    }

    /// The pane in focus.
    pub fn pane(&self) -> Option<PaneId> {
        let panes = self.tab_panes();
        self.focus
            .get(&self.tab)
            .copied()
            .filter(|pane| panes.contains(pane))
            .or(panes.first().copied())
    }

    /// Whether a tucked pane is worth its work: it has the focus, or the cluster is small enough to
    /// fill it at every change.
    pub fn wants(&self, pane: PaneId) -> bool {
        let cluster = self.cluster();
        // Slurm's queue is planned in the background, in one pass.
        let is_planned = pane == PaneId::Timeline && cluster.has_slurm();
        let is_cheap = is_planned
            || (is_small(cluster)
                && cluster.tasks.len() <= 10_000
                && cluster.consumers.len() <= 100);
        self.pane() == Some(pane) || (is_cheap && self.tab_panes().contains(&pane))
    }

    pub fn refresh_list(&mut self, pane: PaneId) {
        self.model.forget_stale_figures();
        self.panes[pane].refresh(&self.model);
    }

    /// The pane in focus, with its rows up to date.
    pub fn fresh_pane(&mut self) -> Option<PaneId> {
        self.pane().inspect(|&pane| self.refresh_list(pane))
    }

    fn wanted_surveys(&self, now: Instant) -> Wanted {
        let is_plan = self.tab == Tab::Plan;
        Wanted {
            findings: is_plan || self.model.findings_due().is_none_or(|due| due <= now),
            room: is_plan || self.tab == Tab::Slots,
            spare: is_plan,
            questions: is_plan && is_small(self.cluster()) && !self.verdict.is_shown(),
            scenarios: self.wants(PaneId::Scenarios) && !self.verdict.is_shown(),
            timeline: self.wants(PaneId::Timeline),
            capabilities: self.wants(PaneId::Capabilities),
            projection: [Tab::Overview, Tab::Shares].contains(&self.tab)
                && needs_projection(self.cluster()),
        }
    }

    fn sync_journal(&self, now: Instant) {
        if let Some(journal) = self
            .model
            .workspace
            .journal()
            .filter(|journal| journal.sync_due().is_some_and(|due| due <= now))
        {
            let sync = journal.sync();
            self.worker.spawn::<()>(move |_, _| sync());
        }
    }

    /// Starts the work that the screen now needs, and takes in what has finished. True if there is
    /// news to draw.
    pub fn catch_up(&mut self, now: Instant) -> bool {
        self.catch_up_within(now, PATIENCE)
    }

    pub fn catch_up_within(&mut self, now: Instant, patience: Duration) -> bool {
        if self.clock.next_beat.is_some_and(|due| due <= now) {
            self.beat(now);
        }
        self.changed.take_if(|(_, until)| *until <= now);

        self.sync_journal(now);
        let mut news = self.collect_arrival(patience) | self.collect_requests(patience);
        let start = Instant::now();
        let (deadline, thorough) = if is_small(self.cluster()) || patience > PATIENCE {
            (start + patience, start + patience)
        } else {
            (start + patience / 8, start)
        };
        // A finding is of one revision.
        let revision = self.model.workspace.revision();
        self.editor.take_if(
            |editor| matches!(*editor, Editor::Finding { revision: of, .. } if of != revision),
        );
        self.verdict.stage =
            if let Some(Editor::Steps(steps)) = &self.editor { Some(steps.at) } else { None };
        let trial = self.editor.as_ref().and_then(Editor::trial);
        news |=
            self.verdict.refresh(trial, &self.model.workspace, &self.worker, [deadline, thorough]);
        self.model.forget_stale_figures();
        news |= self.model.machine.follow(
            self.tab == Tab::Host,
            &self.model.workspace,
            &self.worker,
            thorough,
        );
        let wanted = self.wanted_surveys(Instant::now() + patience);
        news |= self.model.survey(&wanted, &self.worker, thorough - start);
        let Some(pane) = self.fresh_pane() else { return news };
        news | self.details.refresh(&self.model, pane, &self.panes[pane], &self.worker, thorough)
    }

    /// What is running in the background, and how far it is.
    pub fn busy(&self) -> Option<(&str, (u64, u64), Instant)> {
        let running = self
            .running
            .as_ref()
            .map(|running| (&*running.text, running.task.cancel.progress(), running.task.started));
        let arrival = self
            .arrival
            .as_ref()
            .map(|Arrival { text, task, .. }| (&**text, task.cancel.progress(), task.started));
        running.or(arrival).or(self
            .question
            .as_ref()
            .map(|(text, task)| (&**text, task.cancel.progress(), task.started)))
    }

    /// When the screen will next change by itself. Paused and untouched, never.
    pub fn next_timer(&self) -> Option<Instant> {
        let now = Instant::now();
        let is_working = self.busy().is_some()
            || self.verdict.progress().is_some()
            || self.model.surveys.is_working();
        let age = self.cluster().settings.source.as_ref().map(|_| now + Duration::from_secs(60));
        let timers = [
            self.clock.next_beat,
            self.model.findings_due(),
            self.model.workspace.journal().and_then(Journal::sync_due),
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
