//! Reads the files that questions name: a log of jobs, an older cluster for `diff`, and the script
//! of coming work for `grow`.

use std::path::Path;
use std::sync::Arc;

use crate::engine::{CancelToken, Cluster, Command};
use crate::file;
use crate::file::disk::shown_path;
use crate::file::{MAX_BYTES, TextFile};
use crate::language::Request;
use crate::language::request::Change;
use crate::language::script::parse_script;
use crate::plan::replay::Log;
use crate::sources::job_log;
use crate::workspace::{Workspace, WorkspaceError, sample_or_file};

impl Workspace {
    /// Refuses standard input and devices in the console, where reading them would consume the
    /// user's keystrokes or never end.
    pub(super) fn readable<'a>(&self, path: &'a Path) -> Result<&'a Path, WorkspaceError> {
        let is_stream = path == Path::new("-") || file::is_stream(path);
        if self.is_attended && is_stream {
            Err(WorkspaceError::NotAFile(path.to_owned()))
        } else {
            Ok(path)
        }
    }

    /// The log is taken to come from the cluster as it was opened, before any change.
    pub(super) fn read_job_log(&self, path: &Path) -> Result<Arc<Log>, WorkspaceError> {
        Ok(Arc::new(job_log::read(self.readable(path)?, &self.base.cluster)?))
    }

    pub(super) fn read_older_cluster(
        &self,
        path: &Path,
        cancel: &CancelToken,
    ) -> Result<Cluster, WorkspaceError> {
        let origin = sample_or_file(self.readable(path)?);
        // A file that states no name is not reported as renamed.
        let name = &self.cluster().settings.name;
        let cluster = file::load(&origin.read(cancel)?.text, &origin.label(), name, cancel)?;
        if cancel.is_cancelled() { Err(WorkspaceError::Cancelled) } else { Ok(cluster) }
    }

    /// The commands that `grow` must make room for: those of the script, and then the `typed` ones.
    pub(super) fn coming_work(
        &self,
        script: Option<&Path>,
        typed: &[Command],
    ) -> Result<Vec<Command>, WorkspaceError> {
        let stored = match script {
            Some(path) => {
                file::migrate::commands(read_changes(self.readable(path)?)?, self.cluster())
            }
            None => Vec::new(),
        };
        stored
            .iter()
            .chain(typed)
            .map(|command| self.read_command(&self.resolve(command)))
            .collect()
    }
}

/// The changes that a script makes. Its questions and dry runs are skipped.
fn read_changes(path: &Path) -> Result<Vec<Command>, WorkspaceError> {
    let statements = match parse_script(&shown_path(path), &TextFile::read(path, MAX_BYTES)?.text) {
        Ok(statements) => statements,
        // `grow` also takes a log of jobs, but only with `--wait`.
        Err(_) if job_log::read(path, &Cluster::default()).is_ok() => {
            return Err(WorkspaceError::JobLogWithoutWait(path.to_owned()));
        }
        Err(error) => return Err(error.into()),
    };
    let mut changes = Vec::new();
    for statement in statements {
        match statement.request {
            Request::Change { change: Change::Commands(commands), dry_run: false } => {
                changes.extend(commands);
            }
            Request::Change { dry_run: false, .. } | Request::Scenario(..) => {
                let path = path.to_owned();
                return Err(WorkspaceError::NotAPlainChange { path, statement: statement.text });
            }
            _ => {}
        }
    }
    Ok(changes)
}
