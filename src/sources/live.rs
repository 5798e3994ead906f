//! The interface to a running system, which `--from` opens and the console follows.

use std::fmt::Debug;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use crate::engine::model::time_zone::TimeZone;
use crate::engine::{CancelToken, System};
use crate::language::quantity;
use crate::sources::client::ClientArgs;
use crate::sources::{Snapshot, SourceError};

/// A function that a source calls, on any thread, when its next snapshot or error may differ from
/// the last.
pub type OnChange = Arc<dyn Fn() + Send + Sync>;

/// How a follower learns that a source has changed.
pub enum Subscription {
    /// The source must be asked, with at least this long between two snapshots.
    Poll(Duration),
    /// The source calls its [`OnChange`], for as long as this value lives. It also does so when it
    /// fails, and when it works again.
    Watch(#[expect(dead_code, reason = "dropping it ends the watch")] Box<dyn Send>),
}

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

    /// Prepares to be followed. This returns at once, and may come before the first snapshot.
    fn subscribe(&self, _: OnChange) -> Subscription {
        Subscription::Poll(Duration::from_secs(30))
    }

    /// When a polled system was last asked for a snapshot, by anybody, and when it had answered or
    /// failed. While it is being asked, the end is the present.
    fn last_asked(&self) -> Option<Range<Instant>> {
        None
    }

    /// When a watched system last answered. A failure may be noticed only some time after that.
    fn last_heard(&self) -> Option<SystemTime> {
        None
    }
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
