//! The text that `scontrol`, `sshare` and `squeue` print.

pub mod accounting;
mod jobs;
mod model;
mod nodes;
mod shares;
mod text;

use super::{Client, Imported, MOST_BYTES};
use crate::engine::Watch;
use crate::file::TextFile;
use crate::file::disk::read_within;

const QUEUE_FORMAT: &str = "%i|%a|%u|%P|%T|%C|%m|%D|%N|%b|%r|%L";

/// The output of one command, and what to call it in an error.
#[derive(Clone, Debug, Default)]
pub struct Output {
    pub origin: String,
    pub text: String,
}

#[derive(Clone, Debug, Default)]
pub struct Outputs {
    pub nodes: Output,
    pub partitions: Option<Output>,
    pub shares: Option<Output>,
    pub jobs: Option<Output>,
}

impl Output {
    fn parse<T>(&self, parse: impl FnOnce(&str) -> Result<T, String>) -> Result<T, String> {
        parse(&self.text).map_err(|error| format!("{}: {error}", self.origin))
    }
}

pub fn import(outputs: &Outputs) -> Result<Imported, String> {
    model::write(
        outputs.nodes.parse(nodes::nodes)?,
        outputs.partitions.as_ref().map(|output| output.parse(nodes::partitions)).transpose()?,
        outputs.shares.as_ref().map(|output| output.parse(shares::Tree::parse)).transpose()?,
        outputs.jobs.as_ref().map(|output| output.parse(jobs::jobs)).transpose()?,
    )
}

pub fn live(client: &Client, watch: &Watch) -> Result<Imported, String> {
    let run = |program: &str, args: &[&str]| {
        let mut command = tokio::process::Command::new(program);
        // A user's own defaults would filter the jobs, and hidden partitions hold nodes too.
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("SQUEUE_")) {
            command.env_remove(name);
        }
        command.args(args).env("SCONTROL_ALL", "1").env("SQUEUE_ALL", "1").env("SLURM_BITSTR_LEN", "0");
        let output =
            client.run(&mut command, "save its output elsewhere and give the files to `allot import slurm`", watch)?;
        let origin = format!("the output of `{program} {}`", args.join(" "));
        let file = read_within(output, MOST_BYTES).and_then(|bytes| TextFile::from_bytes(&bytes));
        let text = file.map_err(|error| format!("{origin}: {error}"))?.text;
        Ok::<_, String>(Output { origin, text })
    };
    let (nodes, partitions) = (run("scontrol", &["show", "nodes"])?, run("scontrol", &["show", "partitions"])?);
    let jobs = run("squeue", &["-o", QUEUE_FORMAT])?;
    // Without accounting there are no shares, and sshare fails or prints only its header.
    let shares = run("sshare", &["-a", "-l", "-P"]).and_then(|output| {
        if output.text.trim().lines().count() > 1 { Ok(output) } else { Err("it lists none".into()) }
    });
    let failure = shares.as_ref().err().map(|error| error.lines().take(2).collect::<Vec<_>>().join(" "));
    let mut imported = import(&Outputs { nodes, partitions: Some(partitions), shares: shares.ok(), jobs: Some(jobs) })?;
    imported.caveats.extend(failure.map(|failure| format!("shares were not read: {failure}")));
    Ok(imported)
}
