//! Takes a snapshot of a running Slurm cluster, by running its commands.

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
use crate::sources::{LiveSource, Snapshot, SourceError};

const REQUIRED: [OutputKind; 2] = [OutputKind::Nodes, OutputKind::Partitions];
/// If one of these fails, the snapshot is taken without it. The last four fail, or print only a
/// header, on a cluster that has no accounting.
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

/// The Slurm cluster that this machine's `scontrol` talks to.
#[derive(Debug)]
pub struct LiveCluster {
    timeout: Seconds,
    time_zone: TimeZone,
}

impl LiveCluster {
    /// Without a `time_zone`, times are shown in this machine's.
    pub fn new(args: &ClientArgs, time_zone: Option<TimeZone>) -> Self {
        Self { timeout: args.timeout, time_zone: time_zone.unwrap_or_else(wall_clock::local_zone) }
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
        for kind in OPTIONAL {
            if let Err(error) = self.add_optional(kind, &mut outputs, cancel) {
                let message = error.to_string();
                let start: Vec<_> = message.lines().take(2).collect();
                warnings.push(format!("`{}` was not read: {}", kind.command(), start.join(" ")));
            }
        }
        let mut snapshot = convert::snapshot(&outputs)?;
        snapshot.warnings = warnings;
        Ok(snapshot)
    }
}

impl LiveSource for LiveCluster {
    fn system(&self) -> System {
        System::Slurm
    }

    fn snapshot(&self, cancel: &CancelToken) -> Result<Snapshot, SourceError> {
        Ok(self.read(cancel)?)
    }
}
