//! Takes a snapshot of a running Slurm cluster, by running its commands.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::engine::model::time_zone::TimeZone;
use crate::engine::model::units::Seconds;
use crate::engine::{CancelToken, System};
use crate::file::disk::read_within;
use crate::file::{TextFile, wall_clock};
use crate::sources::client::{Client, ClientArgs};
use crate::sources::input::MAX_BYTES;
use crate::sources::slurm::convert;
use crate::sources::slurm::error::SlurmError;
use crate::sources::slurm::outputs::{Output, OutputKind, Outputs};
use crate::sources::{LiveSource, OnChange, Snapshot, SourceError, Subscription};

/// Listing every job holds the controller's locks, so it gets at least this long between two polls.
const POLL_INTERVAL: Duration = Duration::from_secs(30);

const REQUIRED: [OutputKind; 2] = [OutputKind::Nodes, OutputKind::Partitions];
/// If one of these fails and has never worked, the snapshot is taken without it. The last four
/// fail, or print only a header, on a cluster that has no accounting.
const OPTIONAL: [OutputKind; 9] = [
    OutputKind::Jobs,
    OutputKind::Config,
    OutputKind::Reservations,
    OutputKind::Licences,
    OutputKind::Topology,
    OutputKind::AssociationManager,
    OutputKind::Qos,
    OutputKind::QosAccess,
    OutputKind::Shares,
];

/// The things that are remembered from one snapshot to the next.
#[derive(Debug, Default)]
struct Polls {
    /// The optional outputs that the last snapshot had. A snapshot that lacked one of them would
    /// lack jobs, reservations or limits, and so would show room that is not there.
    expected: BTreeSet<OutputKind>,
    began: Option<Instant>,
    /// `None` while the commands are running.
    ended: Option<Instant>,
}

/// The Slurm cluster that this machine's `scontrol` talks to.
#[derive(Debug)]
pub struct LiveCluster {
    timeout: Seconds,
    time_zone: TimeZone,
    polls: Mutex<Polls>,
}

impl LiveCluster {
    /// Without a `time_zone`, times are shown in this machine's.
    pub fn new(args: &ClientArgs, time_zone: Option<TimeZone>) -> Self {
        let time_zone = time_zone.unwrap_or_else(wall_clock::local_zone);
        Self { timeout: args.timeout, time_zone, polls: Mutex::default() }
    }

    fn polls(&self) -> MutexGuard<'_, Polls> {
        self.polls.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn run(&self, kind: OutputKind, cancel: &CancelToken) -> Result<Output, SlurmError> {
        let mut words = kind.command().split(' ');
        let client = Client {
            program: words.next().unwrap_or_default(),
            advice: "save its output elsewhere and give the files to `allot import slurm`",
            timeout: self.timeout,
            may_prompt: false,
        };
        let mut command = client.command();
        // These make Slurm list hidden partitions, print job arrays and switches in full, and write
        // each time with its offset, so that it is read right in whatever zone the command
        // runs.
        command
            .env("SCONTROL_ALL", "1")
            .env("SLURM_BITSTR_LEN", "0")
            .env_remove("SLURM_TOPO_LEN")
            .env("SLURM_TIME_FORMAT", "%Y-%m-%dT%H:%M:%S%z");
        let stdout = client.run(command.args(words), cancel)?.stdout;
        let origin = format!("the output of `{}`", kind.command());
        match read_within(stdout, MAX_BYTES) {
            Ok(bytes) => Ok(Output { origin, text: TextFile::from_bytes(&bytes).text }),
            Err(cause) => Err(SlurmError::CannotRead { origin, cause }),
        }
    }

    fn add_optional(
        &self,
        kind: OutputKind,
        outputs: &mut Outputs,
        cancel: &CancelToken,
    ) -> Result<(), SlurmError> {
        let Output { origin, text } = self.run(kind, cancel)?;
        // Without accounting, sshare prints a header and at most the root account.
        let has_no_accounts = kind == OutputKind::Shares && text.trim().lines().count() <= 2;
        if has_no_accounts { Ok(()) } else { outputs.add(&origin, &text) }
    }

    pub(super) fn read(&self, cancel: &CancelToken) -> Result<Snapshot, SlurmError> {
        let mut outputs = Outputs::default();
        outputs.is_live = true;
        outputs.time_zone = self.time_zone.clone();
        #[cfg(unix)]
        {
            outputs.is_from_root = rustix::process::geteuid().is_root();
        }
        for kind in REQUIRED {
            outputs.insert(kind, self.run(kind, cancel)?);
        }
        let mut warnings = Vec::new();
        let expected = self.polls().expected.clone();
        for kind in OPTIONAL {
            let added = self.add_optional(kind, &mut outputs, cancel);
            if expected.contains(&kind) {
                added?;
                // A site that gives up its topology prints nothing for it.
                if !outputs.has(kind) && kind != OutputKind::Topology {
                    return Err(SlurmError::NoLongerPrinted(kind));
                }
            } else if let Err(error) = added {
                let message = error.to_string();
                let start: Vec<_> = message.lines().take(2).collect();
                warnings.push(format!("`{}` was not read: {}", kind.command(), start.join(" ")));
            }
        }
        let mut snapshot = convert::snapshot(&outputs)?;
        self.polls().expected = OPTIONAL.into_iter().filter(|&kind| outputs.has(kind)).collect();
        snapshot.warnings = warnings;
        Ok(snapshot)
    }
}

impl LiveSource for LiveCluster {
    fn system(&self) -> System {
        System::Slurm
    }

    fn snapshot(&self, cancel: &CancelToken) -> Result<Snapshot, SourceError> {
        let mut polls = self.polls();
        polls.began = Some(Instant::now());
        polls.ended = None;
        drop(polls);
        let snapshot = self.read(cancel);
        self.polls().ended = Some(Instant::now());
        Ok(snapshot?)
    }

    fn subscribe(&self, _: OnChange) -> Subscription {
        Subscription::Poll(POLL_INTERVAL)
    }

    fn last_asked(&self) -> Option<Range<Instant>> {
        let polls = self.polls();
        Some(polls.began?..polls.ended.unwrap_or_else(Instant::now))
    }
}
