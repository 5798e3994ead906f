//! The files that a workspace writes, and those that it will not replace unless it is told to.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::engine::CancelToken;
use crate::file;
use crate::file::disk::shown_path;
use crate::file::seal::Output;
use crate::file::{guard, is_stream};
use crate::language::Request;
use crate::sources::native;
use crate::workspace::replay::commands;
use crate::workspace::timeline::is_replayable;
use crate::workspace::{Workspace, WorkspaceError};

impl Workspace {
    /// Why the file that a request writes should not be replaced without a word.
    pub(super) fn objection(&self, request: &Request) -> Option<String> {
        let (path, output) = match request {
            Request::Save { path, force: false } => {
                (path.as_deref().or(self.source.path())?, Some(self.as_copy()))
            }
            Request::Script { path, force: false, native: false } => {
                (&**path, Some(Output::Script))
            }
            Request::Script { path, force: false, native: true } => {
                (&**path, Some(Output::NativeScript))
            }
            Request::Report { path, force: false } => (&**path, Some(Output::Report)),
            Request::Write { path, force: false, .. } => (&**path, None),
            _ => return None,
        };
        let about = |words: &str| format!("{} {words}", shown_path(path));
        match output {
            _ if !guard::has_content(path) => None,
            Some(Output::Copy(_)) if self.source.is_at(path) => {
                let cure = if self.is_attended {
                    " (`:refresh` takes that in, and keeps your changes)"
                } else {
                    ""
                };
                self.source
                    .file
                    .differs_from(path)
                    .then(|| about("has changed on disk since it was opened") + cure)
            }
            Some(output) if !self.is_attended => guard::objection(path, output),
            // Asking costs a person one key, so the console asks even about an earlier output.
            Some(_) | None => Some(about("exists")),
        }
    }

    fn as_copy(&self) -> Output<'_> {
        Output::Copy(&self.main().now.cluster.settings.name)
    }

    pub(super) fn write_script(&self, path: &Path) -> Result<(), WorkspaceError> {
        let text = self.timeline.script().iter().map(|line| format!("{line}\n")).collect();
        Ok(file::replace(path, Output::Script.seal_for(path, text).as_bytes())?)
    }

    /// The changes so far, and then the newest plan if it was made for the cluster as it is.
    pub(super) fn write_native(
        &self,
        path: &Path,
        cancel: &CancelToken,
    ) -> Result<(), WorkspaceError> {
        let script = Some(self.timeline.script()).filter(|script| is_replayable(script));
        let mut all = commands(&script.ok_or(WorkspaceError::NoCommandsForChanges)?)?;
        let offered = self.advice.last().filter(|(revision, _)| *revision == self.revision());
        all.extend(offered.into_iter().flat_map(|(_, advice)| advice.plan.commands.clone()));
        let context = self.cluster().settings.context.as_deref();
        let text = native::script(&self.timeline.base, &all, context, cancel)?;
        Ok(file::replace(path, Output::NativeScript.seal_for(path, text).as_bytes())?)
    }

    /// Saving under another name writes a copy, unless the cluster has no file yet: then that
    /// becomes its file.
    pub(super) fn save(&mut self, path: Option<&Path>) -> Result<PathBuf, WorkspaceError> {
        let own = self.source.path();
        let path = path.or(own).ok_or(WorkspaceError::NoFileYet)?.to_owned();
        let is_own = self.source.is_at(&path);
        let adopts = (is_own || own.is_none()) && !is_stream(&path);
        let (main, original) = (&self.main().now.cluster, Some(&*self.source.file.text));
        let text = self
            .stored_scenarios()
            .and_then(|others| file::render_all(main, Some(&others), original))
            .map_err(|cause| WorkspaceError::CannotSave { path: path.clone(), cause })?;
        let text = if is_own { text } else { self.as_copy().seal_for(&path, text) };
        if let Some(journal) = self.journal.as_ref().filter(|_| is_own) {
            journal.about_to_save(&text);
        }
        let written = self.source.file.write(&path, text)?;
        if adopts {
            self.source = Arc::new(self.source.saved_as(&path, written));
            self.mark_saved();
            self.timeline.break_run();
            self.journal.iter().for_each(|journal| journal.restart(&self.source, self.scenario()));
        }
        Ok(path)
    }
}
