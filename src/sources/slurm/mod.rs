//! Reads a Slurm cluster from the text that `scontrol`, `sacctmgr` and `sshare` print.
//!
//! `outputs` recognises each command's text, whether it was saved or comes from `live`. One file
//! parses each kind of output, `site` gathers the results, and `convert` makes the [`Snapshot`].

pub(super) mod accounting;
mod allocations;
mod associations;
mod budgets;
mod config;
mod convert;
mod error;
mod job_records;
mod jobs;
mod limits;
mod live;
mod nodes;
mod outputs;
mod partitions;
mod preemption;
mod quotas;
mod records;
mod reservations;
mod site;
mod specs;
mod table;
#[cfg(test)]
mod tests;
mod tree;
mod values;

use std::path::PathBuf;

pub use convert::snapshot;
pub use error::{OutputError, SlurmError};
pub use live::LiveCluster;
pub use outputs::Outputs;

use crate::engine::CancelToken;
use crate::sources::Snapshot;
use crate::sources::client::ClientArgs;

// The arguments of `allot import slurm`. Their comments are the program's help.
#[derive(clap::Args)]
pub struct ImportArgs {
    /// Saved outputs, or folders of them; each is known by its content
    #[arg(value_name = "FILE|FOLDER")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    client: ClientArgs,
}

impl ImportArgs {
    pub(super) fn snapshot(&self, cancel: &CancelToken) -> Result<Snapshot, SlurmError> {
        if self.files.is_empty() {
            return LiveCluster::new(&self.client).read(cancel);
        }
        snapshot(&Outputs::read(&self.files)?)
    }
}
