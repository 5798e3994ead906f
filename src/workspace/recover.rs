//! `recover`: making the changes of a journal that was left behind.

use crate::engine::CancelToken;
use crate::workspace::journal::Abandoned;
use crate::workspace::records::Unsaved;
use crate::workspace::replay::{Replay, one_by_one};
use crate::workspace::timeline::is_replayable;
use crate::workspace::{Answer, Journal, RecoveryError, Workspace, WorkspaceError, records};

impl Workspace {
    fn abandoned(&self) -> Result<Vec<Abandoned>, WorkspaceError> {
        Ok(self
            .journal
            .as_ref()
            .ok_or(WorkspaceError::NoJournal)?
            .abandoned(&self.source.file.text))
    }

    pub(super) fn discard_journals(&self) -> Result<Answer, WorkspaceError> {
        let removed =
            self.abandoned()?.iter().filter(|old| std::fs::remove_file(&old.path).is_ok()).count();
        Ok(Answer::Discarded(removed as u64))
    }

    fn replay_journal<'w>(
        &self,
        old: &Abandoned,
        force: bool,
        cancel: &'w CancelToken,
    ) -> Result<Replay<'w>, RecoveryError> {
        let (left, base_text) = (records::unsaved(&old.records), records::base(&old.records));
        let (earlier, mut replay) =
            (self.as_of(base_text, cancel)?, Replay::on(self.clone(), cancel));
        for (name, unsaved) in left.scenarios {
            let Some(Unsaved { origin, cluster, steps }) = unsaved else {
                if self.has_newer_work(name, &earlier) {
                    replay.note_scenario(name, "it is dropped");
                }
                replay.forget(name);
                continue;
            };
            if name == origin && cluster.is_none() && steps.is_empty() {
                continue;
            }
            // A whole cluster is merged with what its own scenario has gained meanwhile.
            let origin = if cluster.is_some() && earlier.timeline_of(name).is_some() {
                name
            } else {
                origin
            };
            let base = &earlier.timeline_of(origin).unwrap_or(earlier.main()).now.cluster;
            replay.begin_from(name, origin, &earlier, self)?;
            replay.heed_edits_since(base);
            match (cluster, base_text) {
                // Its snapshot is stale, but its commands are all there is to it.
                (Some((_, script)), None)
                    if self.source.origin.is_live() && is_replayable(script) =>
                {
                    replay.steps(one_by_one(script))?
                }
                (Some(_), None)
                    if self.source.path().is_some()
                        && self.source.written > old.begun
                        && !force =>
                {
                    return Err(RecoveryError::UnknownBase);
                }
                (Some((text, _)), _) => replay.leap(base, &self.load(text, cancel)?.cluster)?,
                (None, _) => {}
            }
            replay.steps(steps.into_iter())?;
        }
        if replay.copy.timeline_of(left.open).is_some() {
            replay.begin(left.open, left.open, self);
        }
        if force || replay.result.overwritten.is_empty() {
            Ok(replay)
        } else {
            Err(RecoveryError::Conflicts(replay.result.overwritten))
        }
    }

    /// Makes the changes of the newest journal that was left behind, on top of all that is newer.
    pub(super) fn recover(
        &mut self,
        force: bool,
        cancel: &CancelToken,
    ) -> Result<Answer, WorkspaceError> {
        let old = self.abandoned()?.into_iter().next().ok_or(WorkspaceError::NothingToRecover)?;
        let replay = self.replay_journal(&old, force, cancel);
        if cancel.is_cancelled() {
            return Err(WorkspaceError::Cancelled);
        }
        let replay = replay.map_err(|cause| WorkspaceError::NotRecovered {
            cause: cause.into(),
            journal: old.path.clone(),
        })?;
        let (copy, mut result) = replay.finish(self.journal.clone());
        *self = copy;
        // What was refused is in no new state, so its journal is kept under a name that is not
        // offered again.
        let refused = old.path.with_extension("refused");
        match self.journal().and_then(Journal::failure) {
            None if result.refused.is_empty() => drop(std::fs::remove_file(&old.path)),
            None if std::fs::rename(&old.path, &refused).is_ok() => result.kept = Some(refused),
            _ => result.kept = Some(old.path),
        }
        Ok(Answer::Replayed(result))
    }
}
