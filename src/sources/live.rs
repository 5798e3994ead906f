//! The interface to a running system, which `--from` opens and `refresh` reads again.

use std::fmt::Debug;
use std::path::PathBuf;

use crate::engine::model::time_zone::TimeZone;
use crate::engine::{CancelToken, System};
use crate::language::quantity;
use crate::sources::client::ClientArgs;
use crate::sources::{Snapshot, SourceError};

/// A running system that returns a new snapshot each time that it is asked. One value lasts for as
/// long as the cluster is open, so it can keep a connection, or objects that it has already read.
pub trait LiveSource: Debug + Send + Sync {
    fn system(&self) -> System;

    /// The value of `--context`, if the user chose one of several clusters with it.
    fn context(&self) -> Option<&str> {
        None
    }

    /// The files that each snapshot is read from, if it comes from files and not from a system.
    fn files(&self) -> &[PathBuf] {
        &[]
    }

    /// Whether the next snapshot may ask for a login on the terminal.
    fn may_prompt(&self) -> bool {
        false
    }

    fn snapshot(&self, cancel: &CancelToken) -> Result<Snapshot, SourceError>;
}

// The options that go with `--from`. Their comments are the program's help.
#[derive(clap::Args)]
pub struct LiveOptions {
    /// With --from host: at least 2 cores, 4 threads a domain, present use ignored
    #[arg(long, requires = "from")]
    pub(super) endeca: bool,
    /// With --from slurm: the controller's time zone; by default, this machine's
    #[arg(long, requires = "from", value_name = "ZONE")]
    #[arg(value_parser = quantity::time_zone, allow_hyphen_values = true)]
    pub(super) time_zone: Option<TimeZone>,
    #[command(flatten)]
    pub(super) client: ClientArgs,
}
