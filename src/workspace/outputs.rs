//! Writes the cluster file and scripts, and decides when a file may not be replaced without
//! `--force`.

use std::path::Path;
use std::sync::Arc;

use crate::engine::CancelToken;
use crate::file::guard::OverwriteRisk;
use crate::file::seal::Output;
use crate::file::{guard, is_stream};
use crate::language::Request;
use crate::workspace::unsaved::Saved;
use crate::workspace::{Answer, Workspace, WorkspaceError, WriteWarning};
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
            return self.risk_to_own_file(path);
        }
        match output {
            Some(output) if !self.is_attended => guard::objection(path, output),
            // Confirming takes only one keystroke, so the console asks even about an earlier
            // output.
            Some(_) | None => Some(OverwriteRisk::Exists(path.to_owned())),
        }
    }

    fn risk_to_own_file(&self, path: &Path) -> Option<OverwriteRisk> {
        if self.source.file.differs_from(path) {
            // For a running system, `refresh` reads the system and not the file.
            let can_refresh = self.is_attended && !self.source.origin.is_live();
            return Some(OverwriteRisk::ChangedOnDisk { path: path.to_owned(), can_refresh });
        }
        let edits = self.overwritten_by_saving();
        (!edits.is_empty()).then(|| OverwriteRisk::NewerEdits { path: path.to_owned(), edits })
    }

    fn as_copy(&self) -> Output<'_> {
        Output::Copy(&self.scenarios.main().state().cluster.settings.name)
    }

    pub(super) fn write_script(&self, path: &Path) -> Result<(), WorkspaceError> {
        let text = self.state().script().iter().map(|line| format!("{line}\n")).collect();
        Ok(file::replace(path, Output::Script.seal_for(path, text).as_bytes())?)
    }

    /// Writes the changes so far as commands of the cluster's own scheduler. The newest plan
    /// follows them, if the user has changed nothing since. If the base has moved meanwhile, the
    /// plan is made again, since its old commands may now do harm.
    pub(super) fn write_native_script(
        &self,
        text: &str,
        path: &Path,
        cancel: &CancelToken,
    ) -> Result<Answer, WorkspaceError> {
        let mut commands = self.state().commands().ok_or(WorkspaceError::NoCommandsForChanges)?;
        let mut warnings = Vec::new();
        if self.blocked_count() > 0 {
            let blocked = self.state().blocked_steps().map(|step| step.shown());
            warnings.push(WriteWarning::NotInScript(blocked.collect()));
        }
        if let Some(shown) = self.plans.last()
            && shown.is_for_steps_of(self)
            && !shown.commands.is_empty()
        {
            let advice = match shown.current(self, cancel) {
                Ok(advice) => advice,
                Err(refusal) => return Ok(Answer::Refused(self.refuse(text, refusal))),
            };
            let planned = &advice.plan.commands;
            if planned.is_empty() {
                return Err(WorkspaceError::PlanIsGone);
            }
            if planned[..] != shown.commands[..] {
                warnings.push(WriteWarning::OtherPlan);
            }
            commands.extend_from_slice(planned);
        }
        if commands.is_empty() && self.blocked_count() > 0 {
            return Err(WorkspaceError::OnlyBlockedChanges);
        }
        let context = self.cluster().settings.context.as_deref();
        let script = native::script(&self.base.cluster, &commands, context, cancel)?;
        file::replace(path, Output::NativeScript.seal_for(path, script).as_bytes())?;
        Ok(Answer::Wrote(path.to_owned(), warnings))
    }

    /// Saves every scenario. Saving under another name writes a copy. If the cluster has no file
    /// yet, that copy becomes its file.
    pub(super) fn save(&mut self, path: Option<&Path>) -> Result<Answer, WorkspaceError> {
        let own_path = self.source.path();
        let path = path.or(own_path).ok_or(WorkspaceError::NoFileYet)?.to_owned();
        let is_own_file = self.source.is_at(&path);
        let becomes_own_file = (is_own_file || own_path.is_none()) && !is_stream(&path);

        let saved = Arc::new(Saved::by_saving(&self.scenarios));
        let mut text = self.text_to_save(&path)?;
        if !is_own_file {
            text = self.as_copy().seal_for(&path, text);
        } else if let Some(journal) = &self.journal {
            let afterwards = Self { saved: saved.clone(), ..self.without_journal() };
            journal.about_to_save(&text, afterwards.unsaved_records().unwrap_or_default());
        }
        let written = self.source.file.write(&path, text)?;

        let left_out = saved.left_out_commands();
        if becomes_own_file {
            self.source = Arc::new(self.source.saved_as(&path, written));
            self.saved = saved;
            self.conflicts = Arc::default();
            self.scenarios.open_history_mut().end_clock_run();
            self.restart_journal_after_save();
        }
        let warning = (!left_out.is_empty()).then_some(WriteWarning::NotSaved(left_out));
        Ok(Answer::Wrote(path, Vec::from_iter(warning)))
    }

    fn text_to_save(&self, path: &Path) -> Result<String, WorkspaceError> {
        let original = self.source.text_of_base()?;
        let main = &self.scenarios.main().state().cluster;
        self.scenarios
            .to_stored()
            .and_then(|others| file::render_all(main, Some(&others), Some(&original)))
            .map_err(|cause| WorkspaceError::CannotSave { path: path.to_owned(), cause })
    }
}
