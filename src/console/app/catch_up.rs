//! The work between two frames: timers fire, the work that the screen needs is started, and
//! finished results are collected.

use std::time::{Duration, Instant};

use crate::console::app::App;
use crate::console::basics::tab::Tab;
use crate::console::basics::worker::{FRAME_WAIT, Task};
use crate::console::model::analyses::WantedAnalyses;
use crate::console::model::scale::is_small;
use crate::console::overlays::dialog::Dialog;
use crate::console::overlays::verdict::Deadlines;
use crate::console::panels::allocation_history::needs_projection;
use crate::console::panes::PaneId;
use crate::workspace::Journal;

/// How often the screen is redrawn to show the progress of running work.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(120);
/// How often the age of a snapshot is redrawn in the header.
const AGE_INTERVAL: Duration = Duration::from_secs(60);

/// Work that the user has asked for and is waiting on.
pub struct Busy<'a> {
    pub text: &'a str,
    pub progress: (u64, u64),
    pub started: Instant,
}

impl<'a> Busy<'a> {
    fn of<T: 'static>(text: &'a str, task: &Task<T>) -> Self {
        Self { text, progress: task.progress(), started: task.started() }
    }
}

impl App {
    /// Brings everything up to date for the time `now`, waiting up to `wait` for work that has just
    /// started. Returns whether the screen must be redrawn.
    pub fn catch_up(&mut self, now: Instant, wait: Duration) -> bool {
        self.fire_timers(now);
        let mut has_changed = self.collect_opened_cluster(wait);
        has_changed |= self.collect_requests(wait);
        if self.keep_following(now, wait) {
            // Requests wait for the first whole picture.
            self.collect_requests(wait);
            has_changed = true;
        }
        self.sample_requests();

        // On a large cluster a frame waits only briefly, and only for the headline of a verdict. A
        // caller that allows longer than a frame, as tests do, gets complete results at any
        // size.
        let start = Instant::now();
        let deadlines = if is_small(self.cluster()) || wait > FRAME_WAIT {
            Deadlines { headline: start + wait, details: start + wait }
        } else {
            Deadlines { headline: start + wait / 8, details: start }
        };
        has_changed |= self.refresh_verdict(deadlines);

        self.model.drop_stale_results();
        if self.tab == Tab::Host {
            has_changed |=
                self.model.host.update(&self.model.workspace, &self.worker, deadlines.details);
        } else {
            self.model.host.stop();
        }
        let soon = Instant::now() + wait;
        let wanted = self.wanted_analyses(soon);
        self.model.analyses.start(&wanted, soon, &self.model.workspace, &self.worker);
        has_changed |= self.model.analyses.collect(deadlines.details - start);

        self.tell_of_findings();

        if let Some(pane) = self.refresh_focused_pane() {
            has_changed |= self.details.refresh(
                &self.model,
                pane,
                &self.panes[pane],
                &self.worker,
                deadlines.details,
            );
        }
        has_changed | self.refresh_use_history(deadlines.details)
    }

    fn refresh_use_history(&mut self, deadline: Instant) -> bool {
        let list = self.focused_list().filter(|_| self.model.has_use_history());
        let selected = list.and_then(|list| list.subject(&self.model)?.metered());
        self.use_history.refresh(&self.model, selected, &self.worker, deadline)
    }

    fn fire_timers(&mut self, now: Instant) {
        // A tick is skipped while other work runs, so a clock that outruns the engine slows down to
        // it.
        let is_idle = self.running.is_none()
            && self.queue.is_empty()
            && self.pending_open.is_none()
            && !self.is_update_kept_waiting();
        if self.clock.take_due_tick(now) && is_idle {
            self.queue.push_back(self.clock.tick());
        }
        self.recent_changes.retain(|change| change.until > now);
        if let Some(journal) = self.model.workspace.journal()
            && journal.sync_due().is_some_and(|due| due <= now)
        {
            let sync = journal.sync();
            self.worker.spawn::<()>(move |_, _| sync());
        }
    }

    fn refresh_verdict(&mut self, deadlines: Deadlines) -> bool {
        self.verdict.stage = match &self.dialog {
            Some(Dialog::Steps(steps)) => Some(steps.stage),
            _ => None,
        };
        let subject = self.dialog.as_ref().and_then(Dialog::verdict_subject);
        self.verdict.refresh(subject, &self.model.workspace, &self.worker, deadlines)
    }

    fn wanted_analyses(&self, now: Instant) -> WantedAnalyses {
        if self.model.is_loading() {
            return WantedAnalyses::default();
        }
        let is_plan_tab = self.tab == Tab::Plan;
        // The planners are slow, and would compete with the verdict on what the user is typing.
        let can_run_planners = !self.verdict.is_shown();
        let wants_checkup = is_plan_tab || self.model.checkup_due().is_none_or(|due| due <= now);
        WantedAnalyses {
            problems: wants_checkup,
            checkup: wants_checkup,
            use_totals: self.model.has_use(),
            use_table: self.focused_pane() == Some(PaneId::Usage),
            headroom: is_plan_tab || self.tab == Tab::Slots,
            headroom_with_spare_node: is_plan_tab,
            questions: is_plan_tab && can_run_planners && is_small(self.cluster()),
            scenarios: can_run_planners && self.should_fill(PaneId::Scenarios),
            schedule: self.should_fill(PaneId::Timeline),
            capabilities: self.should_fill(PaneId::Capabilities),
            projection: matches!(self.tab, Tab::Overview | Tab::Shares)
                && needs_projection(self.cluster()),
        }
    }

    /// The request that the user is waiting on, if there is one.
    pub fn busy(&self) -> Option<Busy<'_>> {
        let change = self.running.as_ref().map(|running| Busy::of(&running.text, &running.task));
        let opening =
            self.pending_open.as_ref().map(|opening| Busy::of(&opening.text, &opening.task));
        let question =
            self.question.as_ref().map(|question| Busy::of(&question.text, &question.task));
        change.or(opening).or(question)
    }

    /// When the console next has something to do by itself. With the clock paused and nothing
    /// running, that may be never.
    pub fn next_timer(&self) -> Option<Instant> {
        let now = Instant::now();
        let is_working = self.busy().is_some()
            || self.verdict.progress().is_some()
            || self.model.analyses.is_running();
        let shows_age = self.cluster().settings.source.is_some();
        let timers = [
            self.clock.next_tick,
            self.reading_due(),
            self.model.checkup_due(),
            self.model.analyses.renewal_due(),
            self.model.workspace.journal().and_then(Journal::sync_due),
            self.recent_changes.iter().map(|change| change.until).min(),
            is_working.then_some(now + PROGRESS_INTERVAL),
            shows_age.then_some(now + AGE_INTERVAL),
            self.age_tick().map(|interval| now + interval),
        ];
        timers.into_iter().flatten().min()
    }
}
