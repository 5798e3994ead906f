//! The files that a workspace writes, and those that it will not replace unless it is told to.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::replay::commands;
use super::timeline::is_replayable;
use super::{Origin, Workspace};
use crate::engine::Watch;
use crate::file::disk::shown_path;
use crate::file::guard::{self, Identity};
use crate::file::{self, is_stream};
use crate::import::native;
use crate::language::Request;

impl Workspace {
    /// A copy of this cluster, under the name that it has or had; or, if both were imported, an earlier snapshot.
    fn is_copy(&self, other: &Identity) -> bool {
        let settings = [&self.cluster().settings, &self.timeline.base.settings];
        settings.iter().any(|own| other.is_copy_of(&own.name)) || (other.is_import && self.source.origin.is_live())
    }

    /// Why the file that a request writes should not be replaced without a word.
    pub(super) fn objection(&self, request: &Request) -> Option<String> {
        let (path, is_save) = match request {
            Request::Save { path, force: false } => (path.as_deref().or(self.source.path())?, true),
            Request::Script { path, force: false, .. }
            | Request::Report { path, force: false }
            | Request::Write { path, force: false, .. } => (&**path, false),
            _ => return None,
        };
        let about = |words: &str| format!("{} {words}", shown_path(path));
        match (self.source.is_at(path), is_save) {
            _ if is_stream(path) => None,
            (true, true) => {
                let cure = if self.is_attended { " (`:refresh` takes that in, and keeps your changes)" } else { "" };
                self.source.file.differs_from(path).then(|| about("has changed on disk since it was opened") + cure)
            }
            (true, false) => Some(about("is the cluster file")),
            (false, _) => guard::objection(path, &self.inputs, |other| is_save && self.is_copy(other))
                .or_else(|| (self.is_attended && path.is_file()).then(|| about("exists"))),
        }
    }

    pub(super) fn write_script(&self, path: &Path) -> Result<(), String> {
        file::replace(
            path,
            self.timeline.script().iter().map(|line| format!("{line}\n")).collect::<String>().as_bytes(),
        )
    }

    /// The changes so far, and then the newest plan if it was made for the cluster as it is.
    pub(super) fn write_native(&self, path: &Path, watch: &Watch) -> Result<(), String> {
        let script = Some(self.timeline.script()).filter(|script| is_replayable(script));
        let mut all =
            commands(&script.ok_or("some of these changes came back whole, and no commands stand for them")?)?;
        let offered = self.advice.last().filter(|(revision, _)| *revision == self.revision());
        all.extend(offered.into_iter().flat_map(|(_, advice)| advice.plan.commands.clone()));
        let context =
            if let Origin::Kubernetes(client) = &self.source.origin { client.context.as_deref() } else { None };
        file::replace(path, native::script(&self.timeline.base, &all, context, watch)?.as_bytes())
    }

    /// Saving under another name writes a copy, unless the cluster has no file yet: then that becomes its file.
    pub(super) fn save(&mut self, path: Option<&Path>) -> Result<PathBuf, String> {
        let own = self.source.path();
        let path =
            path.or(own).ok_or("this cluster has no file yet; name one, as in `save my-cluster.toml`")?.to_owned();
        let is_own = self.source.is_at(&path);
        let adopts = (is_own || own.is_none()) && !is_stream(&path);
        let (main, original) = (&self.main().now.cluster, Some(&*self.source.file.text));
        let text = self
            .stored_scenarios()
            .and_then(|others| file::render_all(main, Some(&others), original))
            .map_err(|error| format!("cannot write {}: {error}", shown_path(&path)))?;
        if let Some(journal) = self.journal.as_ref().filter(|_| is_own) {
            journal.about_to_save(&text);
        }
        let written = self.source.file.write(&path, text)?;
        if adopts {
            self.source = Arc::new(self.source.saved_as(&path, written));
            (self.saved, self.saved_script) = (self.versions().into(), self.main().script().into());
            self.timeline.break_run();
            self.journal.iter().for_each(|journal| journal.restart(&self.source, self.scenario()));
        }
        Ok(path)
    }
}
