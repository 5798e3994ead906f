//! Writes the cluster file and scripts, and decides when a file may not be replaced without
//! `--force`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::engine::CancelToken;
use crate::file::guard::OverwriteRisk;
use crate::file::seal::Output;
use crate::file::{guard, is_stream};
use crate::language::Request;
use crate::workspace::unsaved::Saved;
use crate::workspace::{Workspace, WorkspaceError};
use crate::{file, native};

impl Workspace {
    /// The reason why the file that a request writes should not be replaced without confirmation,
    /// if any.
    pub(super) fn overwrite_risk(&self, request: &Request) -> Option<OverwriteRisk> {
        let (path, output) = match request {
            Request::Save { path, force: false } => {
                (path.as_deref().or(self.source.path())?, Some(self.as_copy()))
            }
            Request::ExportScript { path, force: false, native: false } => {
                (&**path, Some(Output::Script))
            }
            Request::ExportScript { path, force: false, native: true } => {
                (&**path, Some(Output::NativeScript))
            }
            Request::Report { path, force: false } => (&**path, Some(Output::Report)),
            Request::Write { path, force: false, .. } => (&**path, None),
            _ => return None,
        };
        if !guard::has_content(path) {
            return None;
        }
        if matches!(request, Request::Save { .. }) && self.source.is_at(path) {
            if !self.source.file.differs_from(path) {
                return None;
            }
            return Some(OverwriteRisk::ChangedOnDisk {
                path: path.to_owned(),
                can_refresh: self.is_attended,
            });
        }
        match output {
            Some(output) if !self.is_attended => guard::objection(path, output),
            // Confirming takes only one keystroke, so the console asks even about an earlier
            // output.
            Some(_) | None => Some(OverwriteRisk::Exists(path.to_owned())),
        }
    }

    fn as_copy(&self) -> Output<'_> {
        Output::Copy(&self.scenarios.main().state().cluster.settings.name)
    }

    pub(super) fn write_script(&self, path: &Path) -> Result<(), WorkspaceError> {
        let text = self.state().script().iter().map(|line| format!("{line}\n")).collect();
        Ok(file::replace(path, Output::Script.seal_for(path, text).as_bytes())?)
    }

    /// Writes the changes so far as commands of the cluster's own scheduler. The newest plan
    /// follows them, if it was made for the cluster as it is now.
    pub(super) fn write_native_script(
        &self,
        path: &Path,
        cancel: &CancelToken,
    ) -> Result<(), WorkspaceError> {
        let mut commands = self.state().commands().ok_or(WorkspaceError::NoCommandsForChanges)?;
        if let Some((revision, advice)) = self.advice.last()
            && *revision == self.revision()
        {
            commands.extend(advice.plan.commands.iter().cloned());
        }
        let context = self.cluster().settings.context.as_deref();
        let text = native::script(&self.base.cluster, &commands, context, cancel)?;
        Ok(file::replace(path, Output::NativeScript.seal_for(path, text).as_bytes())?)
    }

    /// Saves every scenario, and returns the path. Saving under another name writes a copy. If the
    /// cluster has no file yet, that copy becomes its file.
    pub(super) fn save(&mut self, path: Option<&Path>) -> Result<PathBuf, WorkspaceError> {
        let own_path = self.source.path();
        let path = path.or(own_path).ok_or(WorkspaceError::NoFileYet)?.to_owned();
        let is_own_file = self.source.is_at(&path);
        let becomes_own_file = (is_own_file || own_path.is_none()) && !is_stream(&path);

        let main = &self.scenarios.main().state().cluster;
        let mut text = self
            .scenarios
            .to_stored()
            .and_then(|others| file::render_all(main, Some(&others), Some(&self.source.file.text)))
            .map_err(|cause| WorkspaceError::CannotSave { path: path.clone(), cause })?;
        if !is_own_file {
            text = self.as_copy().seal_for(&path, text);
        } else if let Some(journal) = &self.journal {
            journal.about_to_save(&text);
        }
        let written = self.source.file.write(&path, text)?;

        if becomes_own_file {
            self.source = Arc::new(self.source.saved_as(&path, written));
            self.saved = Saved::of(&self.scenarios).into();
            self.scenarios.open_history_mut().end_clock_run();
            if let Some(journal) = &self.journal {
                journal.restart_after_save(&self.source, self.scenario());
            }
        }
        Ok(path)
    }
}
