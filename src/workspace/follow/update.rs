//! Moves a workspace onto a new reading of its source, without a command from the user.

use std::sync::Arc;

use crate::engine::{CancelToken, Cluster};
use crate::file::scenarios::Stored;
use crate::workspace::{Replayed, Source, Workspace, WorkspaceError};

/// The cluster as its source has it now.
#[derive(Clone)]
pub struct Reading {
    /// The source as the workspace had it when the reading began.
    replaces: Arc<Source>,
    source: Arc<Source>,
    cluster: Cluster,
    stored: Vec<Stored>,
}

impl Reading {
    pub fn take(replaces: &Arc<Source>, cancel: &CancelToken) -> Result<Self, WorkspaceError> {
        let (source, cluster, stored) = Source::open(replaces.origin.clone(), cancel)?;
        Ok(Self { replaces: replaces.clone(), source: source.into(), cluster, stored })
    }

    /// Whether the workspace has been saved or refreshed since the reading began. The reading may
    /// then be older than the workspace's base.
    pub fn is_overtaken(&self, workspace: &Workspace) -> bool {
        !Arc::ptr_eq(&self.replaces, &workspace.source)
    }
}

/// A workspace's scenarios, replayed on a new reading.
pub struct Update {
    /// The revision of the workspace that the update was prepared from.
    prepared_from: u64,
    next: Workspace,
}

impl Update {
    /// The workspace as it will be, for looking ahead. It has no journal.
    pub fn workspace(&self) -> &Workspace {
        &self.next
    }

    /// Whether the user has changed the workspace since the update was prepared. Adopting the
    /// update would lose that change, so it must be prepared again.
    pub fn is_outdated(&self, workspace: &Workspace) -> bool {
        self.prepared_from != workspace.revision()
    }
}

impl Workspace {
    /// Replays every scenario on the reading. Returns `None` if the reading brings nothing new.
    pub fn prepare_update(
        &self,
        reading: &Reading,
        cancel: &CancelToken,
    ) -> Result<Option<Update>, WorkspaceError> {
        let Reading { source, cluster, stored, .. } = reading.clone();
        let is_live = self.source.origin.is_live();
        let is_same_file = !is_live && source.file.text == self.source.file.text;
        if is_same_file || (source.is_partial && !self.source.is_partial) {
            return Ok(None);
        }
        let mut next = Self { source, ..self.without_journal() };
        if is_live {
            next.rebase_on_snapshot(cluster, cancel)?;
        } else {
            next.rebase_on_file(self, cluster, stored, &mut Replayed::default(), cancel)?;
        }
        Ok(Some(Update { prepared_from: self.revision(), next }))
    }

    /// Takes over an update that is not outdated, of a reading that is not overtaken.
    pub fn adopt(&mut self, update: Update) {
        let Self { source, base, scenarios, saved, .. } = update.next;
        self.source = source;
        self.base = base;
        self.scenarios = scenarios;
        self.saved = saved;
        if !self.source.origin.is_live() {
            self.move_journal_to_new_base();
        }
    }
}
