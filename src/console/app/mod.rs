//! The state of the whole console, and how keys, timers and finished work change it. Each file of
//! this folder adds the methods for one concern to [`App`].

mod answers;
mod catch_up;
mod clipboard;
pub mod clock;
pub mod closing;
mod context;
mod dialog_keys;
mod effects;
pub mod following;
mod input;
mod news;
mod opening;
mod paste;
mod plan_keys;
pub mod requests;
mod tour_keys;
mod updates;

use std::collections::{HashMap, VecDeque};
use std::path::PathBuf;
use std::time::Instant;

use ratatui::layout::Rect;

use crate::console::app::clipboard::Clipboard;
use crate::console::app::clock::{SimulationClock, time_ago};
use crate::console::app::following::Following;
use crate::console::app::opening::PendingOpen;
use crate::console::app::requests::{Queued, RunningQuestion, RunningRequest};
use crate::console::basics::config::Config;
use crate::console::basics::tab::Tab;
use crate::console::basics::worker::Worker;
use crate::console::list::pane_list::AnyPaneList;
use crate::console::model::Model;
use crate::console::model::recent_change::RecentChange;
use crate::console::model::scale::is_small_in_detail;
use crate::console::overlays::dialog::Dialog;
use crate::console::overlays::popup::Popup;
use crate::console::overlays::tour::Tour;
use crate::console::overlays::verdict::Verdict;
use crate::console::panels::use_history::UseHistory;
use crate::console::panels::why::Details;
use crate::console::panes::tabs::panes_of_tab;
use crate::console::panes::{PaneId, Panes};
use crate::engine::Cluster;
use crate::engine::model::refusal::Kind;
use crate::language::text::printable_lines;
use crate::report::news::Digest;
use crate::report::page;
use crate::report::page::Tone;
use crate::report::presentation::TasksTab;
use crate::workspace::Workspace;

/// A request to the event loop to quit or suspend.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Quit,
    Suspend,
}

/// The tab or row that a mouse click selects.
#[derive(Clone, Copy)]
pub enum ClickTarget {
    Tab(Tab),
    Row { pane: PaneId, position: usize },
}

pub struct App {
    pub model: Model,
    pub config: Config,
    pub worker: Worker,

    pub tab: Tab,
    /// The pane that the user last gave the focus on each tab.
    pub focus: HashMap<Tab, PaneId>,
    pub panes: Panes,
    /// The text of the Why panel.
    pub details: Details,
    pub use_history: UseHistory,
    /// The changes whose rows are still lit, the newest last.
    pub recent_changes: Vec<RecentChange>,
    /// Sums up in the log what happens too often to read.
    digest: Digest,
    /// Whether an update has changed anything since the cluster was opened.
    has_had_news: bool,
    /// The places on the last frame that can be clicked.
    pub click_targets: Vec<(Rect, ClickTarget)>,

    pub dialog: Option<Dialog>,
    pub verdict: Verdict,
    pub popup: Option<Popup>,
    pub tour: Option<Tour>,
    /// A message for the status line, which the next key clears.
    pub message: Option<page::Line>,
    message_shown_at: Instant,
    /// The lines that were entered at the `:` prompt, the newest last.
    history: Vec<String>,

    /// The change that a worker thread is making.
    running: Option<RunningRequest>,
    /// The changes that wait for the running one.
    pub queue: VecDeque<Queued>,
    /// The question that a worker thread is answering.
    question: Option<RunningQuestion>,
    /// The cluster that a worker thread is reading, to replace the open one.
    pending_open: Option<PendingOpen>,
    pub clock: SimulationClock,
    /// Whether each cluster that is opened is followed, if it can be.
    pub follows: bool,
    /// The link to the cluster's source, if it is followed.
    pub following: Option<Following>,

    /// The folder for the journals of whichever cluster is open.
    pub journals: Option<PathBuf>,
    /// A notice that an earlier console left unsaved changes to this cluster.
    pub recovery_notice: Option<String>,
    pub clipboard: Clipboard,
    pub exit: Option<Exit>,
}

impl App {
    pub fn new(
        mut workspace: Workspace,
        mut config: Config,
        tour: Option<Tour>,
        journals: Option<PathBuf>,
    ) -> Self {
        workspace.is_attended = true;
        // A tour's changes are not the user's work, so they are not journalled.
        if tour.is_none()
            && let Some(folder) = &journals
        {
            workspace.journal_in(folder.clone());
        }
        let warning = config.warning.take().map(|text| page::Line { tone: Tone::Warning, text });
        let note = workspace
            .cluster()
            .settings
            .note
            .as_ref()
            .map(|note| page::Line { tone: Tone::ClusterNote, text: format!("Note: {note}") });
        let mut app = Self {
            model: Model::new(workspace),
            config,
            worker: Worker::default(),
            tab: Tab::Overview,
            focus: HashMap::new(),
            panes: Panes::default(),
            details: Details::default(),
            use_history: UseHistory::default(),
            recent_changes: Vec::new(),
            digest: Digest::default(),
            has_had_news: false,
            click_targets: Vec::new(),
            dialog: None,
            verdict: Verdict::default(),
            popup: None,
            tour,
            message: warning.or(note),
            message_shown_at: Instant::now(),
            history: Vec::new(),
            running: None,
            queue: VecDeque::new(),
            question: None,
            pending_open: None,
            clock: SimulationClock::default(),
            follows: false,
            following: None,
            journals,
            recovery_notice: None,
            clipboard: Clipboard::default(),
            exit: None,
        };
        app.look_for_unsaved_changes();
        app.show_import_summary();
        app.follow_tour_directives();
        app
    }

    pub fn cluster(&self) -> &Cluster {
        self.model.cluster()
    }

    /// Shows a message in the status line.
    fn show_message(&mut self, tone: Tone, text: impl Into<String>) {
        self.message = Some(page::Line { tone, text: text.into() });
        self.message_shown_at = Instant::now();
    }

    /// Shows an error in a popup, since it may have several lines.
    fn show_error(&mut self, error: &dyn std::error::Error) {
        let text = self.cluster().terms().reword(&error.to_string()).to_owned();
        let lines = printable_lines(&text)
            .lines()
            .map(|line| page::Line { tone: Tone::Bad, text: line.into() })
            .collect();
        self.popup = Some(Popup::new("That did not work", lines));
    }

    /// Sets the recovery notice, if an earlier console left a journal for this cluster.
    fn look_for_unsaved_changes(&mut self) {
        let workspace = &self.model.workspace;
        let found = workspace
            .journal()
            .map(|journal| journal.abandoned(&workspace.source.file.text))
            .unwrap_or_default();
        self.recovery_notice = found.first().map(|newest| {
            format!(
                "Unsaved changes from {}: type :recover, or :recover --discard",
                time_ago(newest.written)
            )
        });
    }

    /// Why changes cannot be journalled, if they cannot. This stays on the screen.
    pub fn journal_failure(&self) -> Option<String> {
        Some(self.model.workspace.journal()?.failure()?.to_string())
    }

    /// The panes of the current tab, in the order in which they take the focus.
    pub fn tab_panes(&self) -> Vec<PaneId> {
        let mut panes = panes_of_tab(self.tab, self.cluster());
        // A list that the user's changes have emptied stays, to say what they removed.
        for (pane, kind) in [(PaneId::Domains, Kind::Domain), (PaneId::Jobs, Kind::Job)] {
            if self.tab == Tab::Overview
                && !panes.contains(&pane)
                && !self.model.what_if.removed(kind).is_empty()
            {
                panes.insert(panes.len() - 1, pane);
            }
        }
        // An empty list would say that there is no work.
        if self.tab == Tab::Overview && self.model.is_loading() {
            panes.retain(|&pane| pane != PaneId::Domains);
        }
        if !self.model.has_use() {
            panes.retain(|&pane| pane != PaneId::Usage);
        }
        if self.model.host.lacks_services() {
            panes.retain(|&pane| pane != PaneId::Services);
        }
        panes
    }

    pub fn focused_pane(&self) -> Option<PaneId> {
        let panes = self.tab_panes();
        let chosen = self.focus.get(&self.tab).filter(|pane| panes.contains(pane));
        chosen.or(panes.first()).copied()
    }

    pub fn focused_list(&self) -> Option<&dyn AnyPaneList> {
        Some(&self.panes[self.focused_pane()?])
    }

    /// Whether a pane with slow contents should be filled in. That is so if it has the focus, or if
    /// it is on this tab and cheap enough to fill at every change.
    pub fn should_fill(&self, pane: PaneId) -> bool {
        let cluster = self.cluster();
        // A batch queue is planned in a single pass, so its timeline is cheap at any size.
        let is_queue_timeline =
            pane == PaneId::Timeline && cluster.presentation().tabs.tasks == TasksTab::Queue;
        let is_cheap = is_queue_timeline || is_small_in_detail(cluster);
        self.focused_pane() == Some(pane) || (is_cheap && self.tab_panes().contains(&pane))
    }

    /// Brings the rows of `pane` up to date.
    pub fn refresh_pane(&mut self, pane: PaneId) {
        self.model.drop_stale_results();
        self.model.what_if.refresh(&self.model.workspace);
        self.panes[pane].refresh(&self.model);
    }

    /// Brings the rows of the pane in focus up to date, and returns that pane.
    fn refresh_focused_pane(&mut self) -> Option<PaneId> {
        let pane = self.focused_pane()?;
        self.refresh_pane(pane);
        Some(pane)
    }
}
