//! The program's arguments and its help. The doc comments on the types that clap reads are the help
//! text that users see.

use std::path::{Path, PathBuf};

use clap::builder::{PathBufValueParser, TypedValueParser};
use clap::{Args, Parser};

use crate::cli::error::CliError;
use crate::console::{Appearance, TerminalSupport};
use crate::language::at_home;
use crate::language::grammar::verbs;
use crate::sources::{Import, LiveOptions, LiveSystem};
use crate::workspace::{Origin, sample_or_file};

pub const EXAMPLES: &str = "\
Examples:
  allot                                  the console, on the built-in demo
  allot cluster.toml                     the console, on your own file
  allot export.xlsx                      the console, on an RVTools export or another spreadsheet
  allot --new cluster.toml               the console, on an empty cluster
  allot --from kubernetes                the console, following your cluster live
  allot apply web.yaml --from kubernetes would this manifest fit?
  allot tour node-loss                   a guided demo; press Space
  allot run demo -c 'create search --replicas 3 --index 12G'
  allot run cluster.toml -c survive      exit status 1 if losing a node would hurt
  allot check --from slurm --watch       a line each time a finding comes or goes
  allot import csv nodes.csv -o cluster.toml

Exit status: 0 all accepted; 1 a refusal, or a check that found something; 2 bad input.";

const APPLY_EXAMPLES: &str = "\
Examples:
  allot apply web.yaml cluster.toml
  helm template shop ./chart | allot apply - --from kubernetes --namespace shop --strict";

const IMPORT_EXAMPLES: &str = "\
Examples:
  allot import kubernetes -o cluster.toml
  allot import kubernetes nodes.json pods.yaml dump/
  allot import slurm nodes.txt partitions.txt jobs.txt
  allot import csv export.xlsx -o estate.toml
  allot import csv hosts.csv vms.csv --unit GB
  allot import proxmox resources.json
  allot import endeca EndecaServer.properties ha.profile --into cluster.toml -o cluster.toml";

const RUN_EXAMPLES: &str = "\
Examples:
  allot run demo -c 'node fail n01' -c 'show domains'
  allot run cluster.toml plan.allot --save planned.toml
  allot run --from slurm -c 'fit --shape MCORE --at-least 10' --json";

/// The end of the help of `allot run`: every command of the language, and examples.
pub fn run_help() -> String {
    let commands: String =
        verbs().map(|verb| format!("  {:<27} {}\n", verb.usage, verb.summary)).collect();
    format!(
        "Commands, in a script or after -c. A key of the cluster file is an option of the same \
         name:\n{commands}\n{RUN_EXAMPLES}"
    )
}

/// Explore a cluster, try a change, and see at once whether it fits, why not, and what would work
#[derive(Parser)]
#[command(name = "allot", version, after_help = EXAMPLES, args_conflicts_with_subcommands = true)]
pub struct Cli {
    /// A cluster file, a sample's name, or spreadsheets to import; by default, the demo
    pub cluster: Vec<PathBuf>,
    /// Start an empty cluster in this new file
    #[arg(long, value_name = "FILE", value_parser = output_path())]
    #[arg(conflicts_with_all = ["cluster", "from"])]
    pub new: Option<PathBuf>,
    /// Read the cluster once, and do not follow it until you press P
    #[arg(long)]
    pub no_follow: bool,
    #[command(flatten)]
    pub live: LiveArgs,
    #[command(flatten)]
    pub appearance: AppearanceArgs,
    #[command(subcommand)]
    pub subcommand: Option<Subcommand>,
}

// The options for taking a snapshot of a live system, in place of reading a file.
#[derive(Args)]
pub struct LiveArgs {
    /// In place of CLUSTER, take a snapshot now
    #[arg(long, value_name = "SYSTEM", ignore_case = true)]
    from: Option<LiveSystem>,
    #[command(flatten)]
    options: LiveOptions,
}

impl LiveArgs {
    pub fn is_given(&self) -> bool {
        self.from.is_some()
    }

    /// Where to read the cluster from: the live system, or else the file or sample `cluster`.
    pub fn origin(&self, cluster: Option<&Path>) -> Result<Option<Origin>, CliError> {
        match (self.from, cluster) {
            (Some(_), Some(_)) => Err(CliError::TwoClusters),
            (Some(system), None) => Ok(Some(Origin::Live(system.source(&self.options)))),
            (None, cluster) => Ok(cluster.map(sample_or_file)),
        }
    }

    pub fn required_origin(&self, cluster: Option<&Path>) -> Result<Origin, CliError> {
        self.origin(cluster)?.ok_or(CliError::NoCluster)
    }
}

#[derive(Args)]
pub struct AppearanceArgs {
    /// See `allot themes`
    #[arg(long, value_name = "NAME")]
    theme: Option<String>,
    /// Draw with ASCII characters only
    #[arg(long)]
    ascii: bool,
    /// Take clicks and the wheel; the terminal can then not select text
    #[arg(long)]
    mouse: bool,
}

impl From<AppearanceArgs> for Appearance {
    fn from(AppearanceArgs { theme, ascii, mouse }: AppearanceArgs) -> Self {
        Self {
            terminal: TerminalSupport::from_environment(),
            theme,
            ascii: ascii.then_some(true),
            mouse,
        }
    }
}

#[derive(clap::Subcommand)]
pub enum Subcommand {
    /// Run commands on a cluster and print their answers
    #[command(after_help = run_help())]
    Run(RunArgs),
    /// Would a Kubernetes manifest fit? Nothing is changed in the real cluster
    #[command(after_help = APPLY_EXAMPLES)]
    Apply(ApplyArgs),
    /// Is the file valid, everything placed, and nothing overcommitted?
    Check(CheckArgs),
    /// Show this machine's capacity, use, services and containers
    Host {
        /// As one JSON object
        #[arg(long, conflicts_with = "toml")]
        json: bool,
        /// As a cluster file with one node
        #[arg(long)]
        toml: bool,
        /// As Endeca sees it: at least 2 cores, 4 threads a domain, present use ignored
        #[arg(long)]
        endeca: bool,
    },
    /// Write a cluster file from Kubernetes, Slurm, Proxmox, spreadsheets or Endeca's settings
    #[command(after_help = IMPORT_EXAMPLES)]
    Import {
        #[command(subcommand)]
        kind: Import,
        /// Write this file instead of standard output
        #[arg(short, long, value_name = "FILE", global = true, value_parser = output_path())]
        output: Option<PathBuf>,
        /// Replace the output instead of merging with your edits; a copy of it is kept
        #[arg(long, global = true)]
        force: bool,
    },
    /// List the guided tours, or play one
    Tour {
        /// A tour's name, or any script
        name: Option<PathBuf>,
        /// The cluster to play it on, if not its own or the demo
        cluster: Option<PathBuf>,
        #[command(flatten)]
        appearance: AppearanceArgs,
    },
    /// List the sample clusters, or print one
    Samples {
        /// The sample to print
        name: Option<String>,
    },
    /// List the themes, or print one
    Themes {
        /// The theme to print
        name: Option<String>,
    },
    /// Print a completion script for a shell
    Completions {
        /// The shell
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
    /// Print the manual page, for `allot man | man -l -`
    Man,
}

#[derive(Args)]
pub struct RunArgs {
    /// A cluster file or a sample's name
    pub cluster: Option<PathBuf>,
    /// A file of commands, one a line, or - for standard input
    pub script: Option<PathBuf>,
    /// A command to run after the script; may be repeated
    #[arg(short, long = "command", value_name = "COMMAND")]
    pub commands: Vec<String>,
    /// Print one JSON object a line, for each command
    #[arg(long, conflicts_with = "csv")]
    pub json: bool,
    /// Print only tables, as CSV
    #[arg(long)]
    pub csv: bool,
    /// Save the cluster to this file at the end
    #[arg(long, value_name = "FILE", value_parser = output_path())]
    pub save: Option<PathBuf>,
    /// Let any output replace any file
    #[arg(long)]
    pub force: bool,
    /// Exit 1 also if an answer is unsure, or if work is left missing, waiting or held
    #[arg(long)]
    pub strict: bool,
    #[command(flatten)]
    pub live: LiveArgs,
}

#[derive(Args)]
pub struct ApplyArgs {
    /// A manifest, a folder of them, or - for standard input
    pub file: PathBuf,
    /// A cluster file or a sample's name
    pub cluster: Option<PathBuf>,
    /// For objects that state none; by default, the namespace of the cluster's context
    #[arg(short, long)]
    pub namespace: Option<String>,
    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
    /// Exit 1 also if the answer is unsure
    #[arg(long)]
    pub strict: bool,
    #[command(flatten)]
    pub live: LiveArgs,
}

#[derive(Args)]
pub struct CheckArgs {
    /// A cluster file or a sample's name
    pub cluster: Option<PathBuf>,
    /// Print one JSON object; with --watch, one a line
    #[arg(long)]
    pub json: bool,
    /// Exit 1 also if any work waits or is held, or was placed unsurely
    #[arg(long)]
    pub strict: bool,
    /// Keep running, and print a line each time a finding of `show findings` comes or goes
    #[arg(long, conflicts_with = "strict")]
    pub watch: bool,
    #[command(flatten)]
    pub live: LiveArgs,
}

/// Reads a path and expands a leading `~`, which a shell does not do in `--save=~/x`.
fn output_path() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().map(at_home)
}
