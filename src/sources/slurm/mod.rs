//! The text that `scontrol`, `sacctmgr` and `sshare` print.

pub mod accounting;
mod associations;
mod charges;
mod config;
mod job_records;
mod jobs;
mod limits;
mod model;
mod nodes;
mod outputs;
mod partitions;
mod reservations;
mod snapshot;
mod specs;
mod text;
mod tree;

pub use model::write as import;
pub use outputs::{Kind, Output, Outputs};

use crate::engine::CancelToken;
use crate::file::TextFile;
use crate::file::disk::read_within;
use crate::sources::{Client, Imported, MOST_BYTES};

fn run(kind: Kind, client: &Client, cancel: &CancelToken) -> Result<Output, String> {
    let line = kind.command();
    let mut words = line.split(' ');
    let mut command = tokio::process::Command::new(words.next().unwrap_or_default());
    // Hidden partitions hold nodes too.
    command
        .args(words)
        .env("SCONTROL_ALL", "1")
        .env("SLURM_BITSTR_LEN", "0")
        .env_remove("SLURM_TIME_FORMAT");
    let output = client.run(
        &mut command,
        "save its output elsewhere and give the files to `allot import slurm`",
        cancel,
    )?;
    let origin = format!("the output of `{line}`");
    let file = read_within(output, MOST_BYTES).map(|bytes| TextFile::from_bytes(&bytes));
    Ok(Output { text: file.map_err(|error| format!("{origin}: {error}"))?.text, origin })
}

pub fn live(client: &Client, cancel: &CancelToken) -> Result<Imported, String> {
    let (mut outputs, mut failures) = (Outputs::default(), Vec::new());
    outputs.is_live = true;
    for kind in [Kind::Nodes, Kind::Partitions] {
        outputs.add_as(kind, run(kind, client, cancel)?);
    }
    // Without accounting the last four fail, or print only a header.
    for kind in [
        Kind::Jobs,
        Kind::Config,
        Kind::Reservations,
        Kind::Licences,
        Kind::Manager,
        Kind::Qos,
        Kind::Access,
        Kind::Shares,
    ] {
        let has_rows =
            |output: &Output| kind != Kind::Shares || output.text.trim().lines().count() > 2;
        let fault = run(kind, client, cancel)
            .and_then(|output| if has_rows(&output) { outputs.add(&output) } else { Ok(()) })
            .err();
        failures.extend(fault.map(|fault| {
            format!(
                "`{}` was not read: {}",
                kind.command(),
                fault.lines().take(2).collect::<Vec<_>>().join(" ")
            )
        }));
    }
    let mut imported = import(&outputs)?;
    imported.caveats.extend(failures);
    Ok(imported)
}
