//! `refresh`: reading the cluster again, and making the open changes on top of it.

use crate::engine::CancelToken;
use crate::file::scenarios::MAIN;
use crate::workspace::replay::Replay;
use crate::workspace::scenarios::Shelf;
use crate::workspace::timeline::Timeline;
use crate::workspace::{Answer, Journal, RecoveryError, Source, Workspace, WorkspaceError};

impl Workspace {
    /// A new snapshot holds none of the changes, saved or not.
    fn replay_on_snapshot(
        &self,
        fresh: &Self,
        replay: &mut Replay<'_>,
    ) -> Result<(), RecoveryError> {
        let opened = Timeline::new(self.timeline.base.clone());
        for (name, timeline) in self.timelines() {
            replay.begin(name, MAIN, fresh);
            replay.follow(&opened, timeline)?;
        }
        Ok(())
    }

    /// A file holds the changes up to the last save, and perhaps somebody else's since.
    fn replay_on_file(&self, fresh: &Self, replay: &mut Replay<'_>) -> Result<(), RecoveryError> {
        for name in self.dropped_since_saving() {
            if fresh.has_newer_work(name, &self.as_of(Some(&self.source.file.text), replay.cancel)?)
            {
                replay.result.not_dropped.push(name.clone());
            } else {
                replay.forget(name);
            }
        }
        let saved = |name: &str| self.saved.iter().find(|((other, ..), _)| &**other == name);
        let Some((_, saved_main)) = saved(MAIN) else { return Ok(()) };
        for ((name, timeline), version) in self.timelines().zip(self.versions()) {
            let is_in_file = fresh.timeline_of(name).is_some();
            let from = match saved(name) {
                Some((saved_version, _)) if *saved_version == version => continue,
                Some((_, saved)) if is_in_file => saved,
                Some(_) => {
                    replay.note_scenario(name, "it comes back");
                    saved_main
                }
                None => {
                    replay.result.merged.extend(is_in_file.then(|| name.clone()));
                    saved_main
                }
            };
            replay.begin(name, name, fresh);
            replay.follow(from, timeline)?;
        }
        Ok(())
    }

    /// Reads the cluster again, and makes on top of it the changes that are on the screen.
    pub(super) fn refresh(&mut self, cancel: &CancelToken) -> Result<Answer, WorkspaceError> {
        let (source, cluster, stored) = Source::open(self.source.origin.clone(), cancel)?;
        let timeline = self.main().rebased(cluster);
        let shelf = Shelf::new(self.shelf.generation + u64::from(self.shelf.generation > 0));
        let mut fresh = Self { source: source.into(), timeline, shelf, ..self.clone() };
        fresh.open_stored(stored, cancel)?;
        let mut replay = Replay::on(fresh.clone(), cancel);
        let made = match self.source.origin.is_live() {
            true => self.replay_on_snapshot(&fresh, &mut replay),
            false => self.replay_on_file(&fresh, &mut replay),
        };
        made.map_err(WorkspaceError::NotRefreshed)?;
        let open = replay.copy.timeline_of(self.scenario()).map_or(MAIN, |_| self.scenario());
        replay.begin(open, open, &fresh);
        if cancel.is_cancelled() {
            return Err(WorkspaceError::Cancelled);
        }
        let old = self.journal().and_then(|journal| journal.rotate(&replay.copy.source));
        let (copy, result) = replay.finish(self.journal.clone());
        *self = copy;
        if let Some((_lock, path)) =
            old.filter(|_| self.journal().and_then(Journal::failure).is_none())
        {
            let _ = std::fs::remove_file(path);
        }
        Ok(Answer::Replayed(result))
    }
}
