//! Reads a Slurm cluster from the text that `scontrol`, `sacctmgr` and `sshare` print.
//!
//! `outputs` recognises each command's text, whether it was saved or comes from `live`. One file
//! parses each kind of output, `site` gathers the results, and `convert` makes the [`Snapshot`].

mod allocations;
mod associations;
mod budgets;
mod conf_file;
mod config;
mod convert;
mod error;
mod gres;
mod job_records;
mod jobs;
mod limits;
mod live;
mod nodes;
mod outputs;
mod partitions;
mod preemption;
mod privacy;
mod quotas;
mod records;
mod reservations;
mod site;
mod specs;
mod table;
#[cfg(test)]
mod tests;
mod topology;
mod tree;
pub(super) mod values;

use std::path::PathBuf;

pub use convert::snapshot;
pub use error::SlurmError;
pub use live::LiveCluster;
pub use outputs::Outputs;

use crate::engine::CancelToken;
use crate::engine::model::time_zone::TimeZone;
use crate::file::wall_clock;
use crate::language::quantity;
use crate::sources::Snapshot;
use crate::sources::client::ClientArgs;

// The arguments of `allot import slurm`. Their comments are the program's help.
#[derive(clap::Args)]
pub struct ImportArgs {
    /// Saved outputs, or folders of them; each is known by its content
    #[arg(value_name = "FILE|FOLDER")]
    files: Vec<PathBuf>,
    /// The controller's time zone, as in America/Chicago; by default, this machine's
    #[arg(long, value_name = "ZONE", value_parser = quantity::time_zone, allow_hyphen_values = true)]
    time_zone: Option<TimeZone>,
    #[command(flatten)]
    client: ClientArgs,
}

impl ImportArgs {
    pub(super) fn snapshot(&self, cancel: &CancelToken) -> Result<Snapshot, SlurmError> {
        if self.files.is_empty() {
            return LiveCluster::new(&self.client, self.time_zone.clone()).read(cancel);
        }
        let mut outputs = Outputs::read(&self.files)?;
        outputs.time_zone = self.time_zone.clone().unwrap_or_else(wall_clock::local_zone);
        let mut snapshot = snapshot(&outputs)?;
        if self.time_zone.is_none()
            && let Some(Some(zone)) = &snapshot.settings.time_zone
        {
            let zone = quantity::write_time_zone(zone);
            snapshot.summary += &format!(" Times were read as {zone}; --time-zone gives another.");
        }
        Ok(snapshot)
    }
}
