//! Reads the inputs that a request names: manifests, job scripts and the size of this machine.
//!
//! Their contents go into the command itself. So a step, a script or a journal does the same on any
//! machine, even after the input has changed.

use std::path::Path;

use crate::engine::model::kubernetes::manifest::{Contents, Manifest};
use crate::engine::model::spec::Spec;
use crate::engine::{Command, Name};
use crate::file::describe::stated_node;
use crate::file::disk::shown_path;
use crate::file::samples::{KUBERNETES, MANIFESTS, Sample};
use crate::file::{MAX_BYTES, TextFile, is_stream};
use crate::language::request::Change;
use crate::language::sbatch::{JobScript, Sbatch};
use crate::language::{at_home, text};
use crate::plan::fit::{FitQuery, Unit};
use crate::plan::sbatch::Submission;
use crate::sources::host::{Probe, View};
use crate::sources::kubernetes;
use crate::sources::kubernetes::manifest::ManifestFile;
use crate::workspace::{Origin, Workspace, WorkspaceError};

/// Why Slurm does not take this file as a job script.
fn script_fault(script: &TextFile) -> Option<&'static str> {
    if !script.text.starts_with("#!") {
        Some("does not begin with a line such as #!/bin/bash")
    } else if !script.is_unix() {
        Some("has DOS line ends or a byte order mark; convert it with dos2unix")
    } else {
        None
    }
}

/// The login name of the user who runs allot.
fn calling_user() -> Option<Name> {
    ["USER", "LOGNAME"].into_iter().find_map(|name| text::name(&std::env::var(name).ok()?).ok())
}

impl Workspace {
    /// Returns the change with the contents of the files that it names, and the names of the
    /// environment variables that went into it.
    pub(super) fn read_change(
        &self,
        change: &Change,
    ) -> Result<(Change, Vec<&'static str>), WorkspaceError> {
        let change = match change {
            Change::Sbatch(sbatch) => {
                let submission = self.read_submission(sbatch)?;
                let command = self.submit_command(&submission)?;
                return Ok((Change::Commands(vec![command]), submission.variables));
            }
            Change::Commands(commands) => Change::Commands(
                commands
                    .iter()
                    .map(|command| self.read_command(command))
                    .collect::<Result<_, _>>()?,
            ),
            Change::Plan(_) | Change::Undo | Change::Redo | Change::Reset | Change::Forget(_) => {
                change.clone()
            }
        };
        Ok((change, Vec::new()))
    }

    /// Returns the command with the objects of its manifest, if it names one.
    pub(super) fn read_command(&self, command: &Command) -> Result<Command, WorkspaceError> {
        match command {
            Command::Apply(manifest) => Ok(Command::Apply(self.read_manifest(manifest)?)),
            _ => Ok(command.clone()),
        }
    }

    /// Returns the query with the objects of its manifest, if it names one.
    pub fn read_query(&self, query: &FitQuery) -> Result<FitQuery, WorkspaceError> {
        let Unit::Manifest(manifest) = &query.unit else { return Ok(query.clone()) };
        Ok(FitQuery { unit: Unit::Manifest(self.read_manifest(manifest)?), ..query.clone() })
    }

    /// Replaces `--like host` with this machine's size, and reads the command's manifest. If either
    /// fails, the command stays as it is, and the engine refuses it. The usual group is stated too,
    /// so that a replay does not choose another.
    pub(super) fn resolve(&self, command: &Command) -> Command {
        if let Command::AddNode { name, like: Some(like), options, zones } = command
            && self.means_this_machine(like)
            && let Ok(mut probe) = Probe::new()
        {
            let options = stated_node(&probe.capacity().spec(View::Actual).with(options));
            return Command::AddNode {
                name: name.clone(),
                like: None,
                options,
                zones: zones.clone(),
            };
        }
        if let Some(in_group) = self.cluster().with_usual_group(command) {
            return in_group;
        }
        self.read_command(command).unwrap_or_else(|_| command.clone())
    }

    /// `host` means the machine that allot runs on, unless the cluster has a node or machine with
    /// that name.
    fn means_this_machine(&self, like: &Name) -> bool {
        like.eq_ignore_ascii_case("host") && self.cluster().spec_of_node_or_machine(like).is_err()
    }

    fn read_manifest(&self, manifest: &Manifest) -> Result<Manifest, WorkspaceError> {
        if let Contents::Objects(_) = manifest.contents {
            return Ok(manifest.clone());
        }
        let files = if self.is_attended && &*manifest.file == "-" {
            let pasted = self.pasted.as_deref().ok_or(WorkspaceError::NothingPasted)?;
            vec![ManifestFile { origin: "the pasted text".into(), text: pasted.to_owned() }]
        } else if let Some(sample) = self.sample_manifest(&manifest.file) {
            vec![ManifestFile { origin: sample.name.into(), text: sample.text.into() }]
        } else {
            let path = at_home((*manifest.file).into());
            // The console reads the manifest again after each keystroke, and a pipe would block it.
            if self.is_attended && is_stream(&path) {
                return Err(WorkspaceError::ManifestIsNotAFile(path));
            }
            kubernetes::manifest_files(&path)?
        };
        Ok(kubernetes::manifest::read(&files, self.cluster(), manifest)?)
    }

    /// The sample `kubernetes` comes with built-in manifests. A file of the same name takes
    /// precedence.
    fn sample_manifest(&self, name: &str) -> Option<&'static Sample> {
        if !matches!(self.source.origin, Origin::Sample(KUBERNETES)) || Path::new(name).exists() {
            return None;
        }
        MANIFESTS.iter().find(|sample| sample.name == name)
    }

    /// Joins the options of an `sbatch` command with the environment, and with the `#SBATCH` lines
    /// of its job script. On a live cluster, the user is by default the one who runs allot.
    pub(super) fn read_submission(&self, sbatch: &Sbatch) -> Result<Submission, WorkspaceError> {
        let mut submission = match &sbatch.script {
            Some(path) => {
                let script = TextFile::read(self.readable(path)?, MAX_BYTES)?;
                let name = &shown_path(path);
                if let Some(fault) = script_fault(&script) {
                    return Ok(Submission::unreadable(&format!("{name} {fault}")));
                }
                let script = JobScript { name, text: &script.text };
                sbatch.submission(Some(&script), &self.sbatch_environment)
            }
            None => sbatch.submission(None, &self.sbatch_environment),
        };
        if submission.user.is_none() && submission.fault.is_none() && self.source.origin.is_live() {
            submission.user = calling_user();
            submission.is_by_caller = submission.user.is_some();
        }
        Ok(submission)
    }

    /// Makes the command for `sbatch --apply`. The job is called `new1`, `new2` and so on. Slurm's
    /// own jobs have numbers, so `script --native` never mistakes it for one of them.
    fn submit_command(&self, submission: &Submission) -> Result<Command, WorkspaceError> {
        if let Some(fault) = &submission.fault {
            return Err(WorkspaceError::UnreadableSubmission(fault.clone()));
        }
        let jobs = &self.cluster().jobs;
        let is_free = |name: &Name| {
            jobs.id(name).is_none() && jobs.values().all(|job| job.spec.array() != Some(name))
        };
        let name = (1..).map(|number| Name::from(format!("new{number}"))).find(is_free);
        Ok(submission.command(self.cluster(), name.unwrap_or_default()))
    }
}
