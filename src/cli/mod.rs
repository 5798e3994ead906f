//! The command line: reads the program's arguments, runs one subcommand, and chooses the exit
//! status.

mod apply;
mod args;
mod check;
mod error;
mod import;
mod information;
mod man;
mod output;
mod progress;
mod run;
mod until_stopped;
mod watch;

use std::path::Path;
use std::process::ExitCode;

use clap::Parser;

use crate::cli::args::{AppearanceArgs, Cli, Subcommand};
use crate::cli::error::CliError;
use crate::cli::output::{Output, print_to_stderr};
use crate::console;
use crate::console::Follow;
use crate::console::tour::Tour;
use crate::file::samples::DEMO;
use crate::language::text::printable_lines;
use crate::sources::host::View;
use crate::workspace::{Follower, Origin, Workspace, sample_or_file};

/// The result of a subcommand that ran to completion.
#[derive(Clone, Copy)]
enum Status {
    Passed,
    /// A command was refused, or a check found something.
    Failed,
}

impl Status {
    fn passed_if(is_ok: bool) -> Self {
        if is_ok { Self::Passed } else { Self::Failed }
    }
}

/// Runs the program, and returns its exit status.
pub fn main() -> ExitCode {
    match dispatch(Cli::parse()) {
        Ok(Status::Passed) => ExitCode::SUCCESS,
        Ok(Status::Failed) => ExitCode::from(1),
        Err(error) if error.is_closed_pipe() => ExitCode::SUCCESS,
        Err(error) => {
            print_to_stderr(&format!("error: {}", printable_lines(&error.to_string())));
            ExitCode::from(2)
        }
    }
}

fn dispatch(cli: Cli) -> Result<Status, CliError> {
    let Some(subcommand) = cli.subcommand else {
        open_console(cli)?;
        return Ok(Status::Passed);
    };
    match subcommand {
        Subcommand::Run(args) => return run::run(&args),
        Subcommand::Apply(args) => return apply::apply(&args),
        Subcommand::Check(args) => return check::check(&args),
        Subcommand::Import { kind, output, force } => {
            import::import(&kind, output.as_deref(), force)?
        }
        Subcommand::Host { json, toml, endeca } => {
            // Oracle Endeca Server counts the capacity of a machine by its own rules.
            let view = View::from_flag(endeca);
            information::host(json, toml, view)?;
        }
        Subcommand::Tour { name: None, .. } => information::tours()?,
        Subcommand::Tour { name: Some(name), cluster, appearance } => {
            play_tour(&name, cluster.as_deref(), appearance)?;
        }
        Subcommand::Samples { name } => information::samples(name)?,
        Subcommand::Themes { name } => information::themes(name)?,
        Subcommand::Completions { shell } => information::completions(shell)?,
        Subcommand::Man => Output::new().text(&man::page()?)?,
    }
    Ok(Status::Passed)
}

/// Opens a cluster, and tells the user on standard error what its model leaves out.
fn open(origin: Origin) -> Result<Workspace, CliError> {
    let workspace =
        progress::with_progress_after_prompts("opening", origin.may_prompt(), |cancel| {
            Workspace::open(origin, cancel)
        })?;
    if !workspace.source.summary.is_empty() {
        print_to_stderr(&workspace.source.summary);
    }
    import::print_caveats(&workspace.source.caveats);
    Ok(workspace)
}

fn open_console(cli: Cli) -> Result<(), CliError> {
    console::require_terminal()?;
    let origin = match &cli.new {
        Some(path) => Origin::create(path)?,
        None if cli.cluster.len() > 1 && !cli.live.is_given() => Origin::named(&cli.cluster)?,
        None => {
            let cluster = cli.cluster.first().map(|path| path.as_path());
            cli.live.origin(cluster)?.unwrap_or(Origin::Sample(DEMO))
        }
    };
    let following =
        if cli.no_follow { Follow::Nothing } else { Follow::Sources(Follower::start(&origin)) };
    let tour = None;
    Ok(console::run(open(origin)?, following, tour, &cli.appearance.into())?)
}

/// Plays a tour on `cluster`, or by default on the cluster that the tour's script names.
fn play_tour(
    name: &Path,
    cluster: Option<&Path>,
    appearance: AppearanceArgs,
) -> Result<(), CliError> {
    let (tour, tour_cluster) = Tour::find(name)?;
    console::require_terminal()?;
    let workspace = open(cluster.map_or(tour_cluster, sample_or_file))?;
    // A tour's claims are about the cluster as it was opened.
    let follower = None;
    Ok(console::run(workspace, Follow::Sources(follower), Some(tour), &appearance.into())?)
}
