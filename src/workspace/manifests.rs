//! Reading the manifests that a request names.

use std::path::Path;

use crate::engine::Command;
use crate::engine::workloads::manifest::{Contents, Manifest};
use crate::file::samples::{KUBERNETES, MANIFESTS, Sample};
use crate::language::at_home;
use crate::language::request::Change;
use crate::plan::fit::{FitQuery, Unit};
use crate::sources::kubernetes;
use crate::workspace::{Origin, Workspace, WorkspaceError};

impl Workspace {
    /// On the sample that they go with, unless there is a file of that name.
    fn sample_manifest(&self, name: &str) -> Option<&'static Sample> {
        let is_sample =
            self.source.origin == Origin::Sample(KUBERNETES) && !Path::new(name).exists();
        MANIFESTS.iter().find(|sample| is_sample && sample.name == name)
    }

    pub(super) fn read_manifest(&self, manifest: &Manifest) -> Result<Manifest, WorkspaceError> {
        let texts = match &manifest.contents {
            Contents::Objects(_) => return Ok(manifest.clone()),
            Contents::Unread if self.is_attended && &*manifest.file == "-" => {
                vec![(
                    "the pasted text".into(),
                    self.pasted.as_deref().ok_or(WorkspaceError::NothingPasted)?.to_owned(),
                )]
            }
            Contents::Unread if let Some(sample) = self.sample_manifest(&manifest.file) => {
                vec![(sample.name.into(), sample.text.into())]
            }
            Contents::Unread => {
                let path = at_home((*manifest.file).into());
                // The console reads it for each key that is typed, and would wait on a pipe for
                // ever.
                if self.is_attended && crate::file::is_stream(&path) {
                    return Err(WorkspaceError::ManifestIsNotAFile(path));
                }
                kubernetes::manifest_texts(&path)?
            }
        };
        Ok(kubernetes::manifest::objects(&texts, self.cluster(), manifest)?)
    }

    pub fn read_query(&self, query: &FitQuery) -> Result<FitQuery, WorkspaceError> {
        let Unit::Manifest(manifest) = &query.unit else { return Ok(query.clone()) };
        Ok(FitQuery { unit: Unit::Manifest(self.read_manifest(manifest)?), ..query.clone() })
    }

    pub(super) fn read_command(&self, command: &Command) -> Result<Command, WorkspaceError> {
        if let Command::Apply(manifest) = command {
            self.read_manifest(manifest).map(Command::Apply)
        } else {
            Ok(command.clone())
        }
    }

    pub(super) fn read_change(&self, change: &Change) -> Result<Change, WorkspaceError> {
        if let Change::Sbatch(sbatch) = change {
            return Ok(Change::Commands(vec![self.submit_command(sbatch)?]));
        }
        let Change::Commands(commands) = change else { return Ok(change.clone()) };
        commands
            .iter()
            .map(|command| self.read_command(command))
            .collect::<Result<_, _>>()
            .map(Change::Commands)
    }
}
