//! Reading the manifests that a request names.

use std::sync::Arc;

use super::Workspace;
use crate::engine::Command;
use crate::engine::workloads::manifest::{Contents, Manifest};
use crate::file::disk::shown_path;
use crate::import::kubernetes;
use crate::language::at_home;
use crate::language::request::Change;

impl Workspace {
    pub(super) fn read_manifest(&self, manifest: &Manifest) -> Result<Manifest, String> {
        let texts = match &manifest.contents {
            Contents::Objects(_) => return Ok(manifest.clone()),
            Contents::Unread if self.is_attended && &*manifest.file == "-" => {
                vec![(
                    "the pasted text".into(),
                    self.pasted.as_deref().ok_or("no manifest has been pasted")?.to_owned(),
                )]
            }
            Contents::Unread => {
                let path = at_home((*manifest.file).into());
                // The console reads it for each key that is typed, and would wait on a pipe for ever.
                if self.is_attended && crate::file::is_stream(&path) {
                    return Err(format!("{} is not a file; paste the manifest instead", shown_path(&path)));
                }
                kubernetes::manifest_texts(&path)?
            }
        };
        let objects = kubernetes::manifest::objects(&texts, self.cluster(), manifest.namespace.as_deref())?;
        Ok(Manifest { contents: Contents::Objects(Arc::from(objects)), ..manifest.clone() })
    }

    pub(super) fn read_command(&self, command: &Command) -> Result<Command, String> {
        if let Command::Apply(manifest) = command {
            self.read_manifest(manifest).map(Command::Apply)
        } else {
            Ok(command.clone())
        }
    }

    pub(super) fn read_change(&self, change: &Change) -> Result<Change, String> {
        let Change::Commands(commands) = change else { return Ok(change.clone()) };
        commands.iter().map(|command| self.read_command(command)).collect::<Result<_, _>>().map(Change::Commands)
    }
}
