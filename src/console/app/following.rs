//! The console's link to the source of its cluster: whether it is live, and how old the picture is.
//! `updates.rs` does the reading.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use crate::console::app::App;
use crate::console::app::updates::Progress;
use crate::console::basics::keymap::Action;
use crate::console::basics::worker::Worker;
use crate::console::model::checkup::{FindingList, Findings};
use crate::console::overlays::dialog::Dialog;
use crate::engine::model::spec::Keyword;
use crate::report::finding_changes::{FindingChange, KnownFindings};
use crate::report::news::{Area, Happening};
use crate::report::page::Tone;
use crate::report::remarks::Remarks;
use crate::workspace::{Follower, Origin};

const SECOND: Duration = Duration::from_secs(1);
const MINUTE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Link {
    /// Only the nodes have come so far.
    Loading,
    Live,
    Paused,
    Disconnected,
}

pub struct Following {
    pub follower: Follower,
    /// When the user paused, while that lasts.
    paused_at: Option<SystemTime>,
    pub(super) progress: Progress,
    /// Builds each new base, and frees the old one.
    pub(super) worker: Worker,
    remarks: Remarks,
    /// The problems and the risks that the log has told of.
    told_findings: [Option<Told>; 2],
}

struct Told {
    /// The count of the user's changes at that time.
    user_changes: u64,
    findings: Arc<KnownFindings>,
}

impl App {
    /// From now on, keeps the open cluster up to date with the source that `follower` listens to.
    pub fn follow(&mut self, follower: Follower) {
        let wake = self.worker.wake.clone();
        follower.wake_with(Arc::new(move || wake.notify_one()));
        // The remarks so far were printed when the cluster was opened.
        let mut remarks = Remarks::default();
        remarks.keep_new(&self.model.workspace.source.caveats);
        self.following = Some(Following {
            follower,
            remarks,
            paused_at: None,
            progress: Progress::Resting,
            worker: self.worker.with_own_thread(),
            told_findings: Default::default(),
        });
    }

    /// A save may have given a sample a file to follow, and an undo may have removed the reason why
    /// a newer file could not be taken in.
    pub(super) fn follow_after_request(&mut self) {
        match &self.following {
            None => self.start_following(),
            Some(Following { follower, .. }) => {
                if follower.failure().is_some() && !self.follows_a_system() {
                    follower.read_again();
                }
            }
        }
    }

    /// Follows the open cluster, if it should be followed and is not yet.
    fn start_following(&mut self) {
        if self.follows
            && self.following.is_none()
            && self.tour.is_none()
            && let Some(follower) = Follower::start(&self.model.workspace.source.origin)
        {
            // The source may have changed since it was read.
            follower.read_again();
            self.follow(follower);
        }
    }

    pub(super) fn pause_or_resume_following(&mut self) {
        let Some(following) = &mut self.following else {
            self.follows = true;
            self.start_following();
            if self.following.is_none() {
                let text =
                    "There is nothing to follow: this cluster has no file or running system.";
                self.show_message(Tone::Warning, text);
            }
            return;
        };
        if following.paused_at.take().is_none() {
            following.paused_at = Some(SystemTime::now());
            self.model.analyses.end_rests();
            let key = self.config.keymap.primary_key_name(Action::Follow);
            self.show_message(
                Tone::Plain,
                format!("Paused: the picture holds still. {key} resumes."),
            );
        }
    }

    /// Whether the user has paused, or is stepping through a plan. A picture is first made whole.
    pub fn holds_still(&self) -> bool {
        let is_paused = self.following.as_ref().is_some_and(|link| link.paused_at.is_some());
        (is_paused || matches!(self.dialog, Some(Dialog::Steps(_)))) && !self.model.is_loading()
    }

    /// The state of the link to the source, if the cluster is followed.
    pub fn link(&self) -> Option<Link> {
        let has_failed = self.following.as_ref()?.follower.failure().is_some();
        Some(if self.holds_still() {
            Link::Paused
        } else if has_failed {
            Link::Disconnected
        } else if self.model.is_loading() {
            Link::Loading
        } else {
            Link::Live
        })
    }

    /// Whether a running system is followed, and not files.
    pub fn follows_a_system(&self) -> bool {
        let origin = &self.model.workspace.source.origin;
        self.following.is_some() && origin.is_live() && origin.imported_files().is_empty()
    }

    /// The last time at which the picture is known to have been true. A file that is live has none,
    /// since its picture is true until it changes.
    pub fn picture_time(&self) -> Option<SystemTime> {
        let Following { follower, paused_at, .. } = self.following.as_ref()?;
        let source = &self.model.workspace.source;
        let last_heard = match &source.origin {
            Origin::Live(live) if self.follows_a_system() => live.last_heard(),
            _ if self.link() == Some(Link::Live) => return None,
            _ => None,
        };
        // `refresh` reads the source even during a pause.
        let paused_at = paused_at.map(|time| time.max(source.taken));
        [follower.current_until(source), last_heard, paused_at].into_iter().flatten().min()
    }

    /// How often the age of the picture must be redrawn, if it is shown.
    pub(super) fn age_tick(&self) -> Option<Duration> {
        let age = self.picture_time()?.elapsed().unwrap_or_default();
        Some(if age < MINUTE { SECOND } else { MINUTE / 4 })
    }

    /// Logs the things that the model has come to leave out, such as a kind that may not be listed.
    pub(super) fn tell_of_remarks(&mut self) {
        let Some(following) = &mut self.following else { return };
        for remark in following.remarks.keep_new(&self.model.workspace.source.caveats) {
            self.model.workspace.write_note(Tone::Warning, &format!("Not modelled: {remark}"));
        }
    }

    /// Logs the findings that have come or gone through updates. Those that come or go with a
    /// change by the user are no news of the cluster.
    pub(super) fn tell_of_findings(&mut self) {
        let Some(following) = &mut self.following else { return };
        let Findings { problems, risks } = self.model.findings();
        let user_changes = self.model.user_changes;
        let mut changes = Vec::new();
        for (told, list) in following.told_findings.iter_mut().zip([problems, risks]) {
            if let Some(FindingList { known, .. }) = list
                && let Some(earlier) = told.replace(Told { user_changes, findings: known.clone() })
                && earlier.user_changes == user_changes
                && !Arc::ptr_eq(&earlier.findings, known)
            {
                changes.extend(known.changes_since(&earlier.findings));
            }
        }
        if changes.is_empty() {
            return;
        }
        // Findings are those of the open scenario, which need not hold in the real cluster.
        let scope =
            if self.model.workspace.shows_real_cluster() { "" } else { " (with your changes)" };
        let happenings = changes.into_iter().map(|(change, finding)| {
            let (tone, lead, verb) = match change {
                FindingChange::Came => (finding.kind.tone(), "New finding", "came"),
                FindingChange::Went => (Tone::Good, "No longer", "went"),
            };
            // Each kind is a topic of its own, so that many mild findings hide no serious one.
            let kind = finding.kind.word().replace('_', " ");
            Happening {
                topic: Area::Findings.topic("finding", &format!("`{kind}` {verb}")),
                subject: finding.name,
                tasks: None,
                tone,
                text: format!("{lead}: {}{scope}", finding.headline),
            }
        });
        self.tell(happenings.collect());
    }
}
