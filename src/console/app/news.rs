//! Shows what the updates of a followed cluster bring: lines in the log, lit rows, and samples for
//! the chart.

use std::time::{Instant, UNIX_EPOCH};

use crate::console::app::App;
use crate::console::app::following::Link;
use crate::console::model::recent_change::RecentChange;
use crate::console::model::request_history::Load;
use crate::file::wall_clock;
use crate::report::answers::refused;
use crate::report::news::{Happening, News};
use crate::workspace::Workspace;

/// What an update changes in the real cluster. Call this on a worker thread.
pub fn news_between(old: &Workspace, new: &Workspace) -> News {
    // The rest of a first picture has been there all along.
    if old.source.is_partial {
        return News::default();
    }
    News::between(old.real_cluster(), new.real_cluster())
}

impl App {
    /// Shows the news of the update that the workspace has just adopted.
    pub(super) fn show_news(&mut self, News { happenings, changed }: News) {
        if !changed.is_empty() {
            self.has_had_news = true;
            self.recent_changes.push(RecentChange::of_update(changed, Instant::now()));
        }
        self.tell(happenings);
        let old_refusals = self.model.workspace.shrink_old_refusals(refused::headline);
        if !old_refusals.is_empty() {
            self.worker.spawn::<()>(move |_, _| drop(old_refusals));
        }
    }

    /// Logs the happenings, and sums up those that come too often to read.
    pub(super) fn tell(&mut self, happenings: Vec<Happening>) {
        self.digest.write(&mut self.model.workspace, happenings, Instant::now());
    }

    /// Whether the Overview has the chart of requests. A file has none until somebody changes it.
    pub fn shows_request_chart(&self) -> bool {
        self.follows_a_system() || self.has_had_news
    }

    /// Leaves a gap in the chart for the time in which the console is suspended.
    pub fn note_suspension(&mut self) {
        self.model.request_history.interrupt(wall_clock::now().now);
    }

    /// Samples the real cluster for the chart, or leaves a gap while the picture is not current.
    pub(super) fn sample_requests(&mut self) {
        let now = wall_clock::now().now;
        match self.link() {
            None | Some(Link::Loading) => {}
            Some(Link::Live) => {
                let load = Load::of(self.model.workspace.real_cluster());
                self.model.request_history.record(now, load);
            }
            Some(Link::Paused) => self.model.request_history.interrupt(now),
            Some(Link::Disconnected) => {
                // A watch may notice only after a while that its source has gone.
                let last_true =
                    self.picture_time().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
                self.model.request_history.interrupt(last_true.map_or(now, |time| time.as_secs()));
            }
        }
    }
}
