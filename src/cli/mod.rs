//! The command line.

mod apply;
mod args;
mod check;
mod import;
mod man;
mod output;
mod progress;
mod run;

use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::cli::args::{Action, Cli};
use crate::cli::output::{Output, Stop};
use crate::file::samples::{DEMO, MANIFESTS, SAMPLES, Sample};
use crate::language::text::{hint, printable_lines, shown};
use crate::report::page::{Page, Table, Tone};
use crate::sources::SourceError;
use crate::sources::host::{Probe, View};
use crate::workspace::{Origin, Workspace};
use crate::{console, report};

/// Whether all was accepted and no check found anything.
type Outcome = Result<bool, Stop>;

/// Runs the program, and gives its exit status.
pub fn main() -> ExitCode {
    match dispatch(Cli::parse()) {
        Ok(true) | Err(Stop::ClosedPipe) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::from(1),
        Err(Stop::Error(message)) => {
            complain(&message);
            ExitCode::from(2)
        }
    }
}

fn complain(message: &str) {
    let _ = writeln!(std::io::stderr(), "error: {}", printable_lines(message));
}

fn open(origin: Origin) -> Result<Workspace, Stop> {
    let workspace = progress::watching_after("opening", origin.may_prompt(), |cancel| {
        Workspace::open(origin, cancel)
    })?;
    import::tell_caveats(&workspace.source.caveats);
    Ok(workspace)
}

fn list(
    entries: impl Iterator<Item = (impl Into<String>, impl Into<String>)>,
    how: &str,
) -> Outcome {
    let (mut page, mut table) = (Page::default(), Table::without_headings(2));
    entries.for_each(|(name, summary)| table.row(Tone::Plain, vec![name.into(), summary.into()]));
    page.table(table);
    page.say(Tone::Muted, format!("\n{how}"));
    Output::new().page(&page)
}

fn dispatch(cli: Cli) -> Outcome {
    match cli.action {
        None => {
            console::require_terminal()?;
            let origin = match &cli.new {
                Some(path) => Origin::create(path)?,
                None => cli.live.origin(cli.cluster.as_deref())?.unwrap_or(Origin::Sample(DEMO)),
            };
            console::run(open(origin)?, None, &cli.looks.into())?;
            Ok(true)
        }
        Some(Action::Run(args)) => run::run(args),
        Some(Action::Apply(args)) => apply::apply(&args),
        Some(Action::Check(args)) => check::check(&args),
        Some(Action::Import { kind, output, force }) => {
            import::import(&kind, output.as_deref(), force)
        }
        Some(Action::Host { json, toml, endeca }) => {
            let host = Probe::new().map_err(SourceError::from)?.read();
            let view = View::from_flag(endeca);
            match (json, toml) {
                (true, _) => Output::new().json(&report::answers::host::json(&host, view)),
                (_, true) => {
                    Output::new().text(&host.snapshot(view).to_toml().map_err(SourceError::from)?)
                }
                _ => Output::new().page(&report::answers::host::page(&host, view)),
            }
        }
        Some(Action::Tour { name: None, .. }) => list(
            console::tour::TOURS.iter().map(|tour| (tour.name, tour.summary())),
            "Play one with `allot tour NAME`.",
        ),
        Some(Action::Tour { name: Some(name), cluster, looks }) => {
            let (tour, origin) = console::tour::Tour::find(&name)?;
            console::require_terminal()?;
            console::run(
                open(cluster.as_deref().map_or(origin, crate::workspace::sample_or_file))?,
                Some(tour),
                &looks.into(),
            )?;
            Ok(true)
        }
        Some(Action::Samples { name: None }) => list(
            SAMPLES.iter().map(|sample| (sample.name, sample.summary())),
            "Open one with `allot NAME`, or print it with `allot samples NAME`.",
        ),
        Some(Action::Samples { name: Some(name) }) => {
            let unknown = || {
                format!(
                    "there is no sample {}{}",
                    shown(&name),
                    hint(&name, SAMPLES.iter().map(|sample| sample.name))
                )
            };
            Output::new().text(
                Sample::named(&name)
                    .or(MANIFESTS.iter().find(|sample| sample.name == name))
                    .ok_or_else(unknown)?
                    .text,
            )
        }
        Some(Action::Themes { name }) => {
            let themes = console::theme::files(console::Folders::find().config.as_deref())?;
            let how = "Choose one with --theme NAME or T, or print it with `allot themes NAME`.";
            match name {
                None => list(themes.iter().map(|theme| (&*theme.name, theme.summary())), how),
                Some(name) => Output::new()
                    .text(&printable_lines(&console::theme::find(&themes, &name)?.text)),
            }
        }
        Some(Action::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "allot", &mut script);
            Output::new().text(&String::from_utf8_lossy(&script))
        }
        Some(Action::Man) => Output::new().text(&man::page()?),
    }
}
