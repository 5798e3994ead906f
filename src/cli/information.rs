//! The subcommands that only print something: this machine's capacity, the built-in samples, tours
//! and themes, and shell completions.

use clap::CommandFactory;

use crate::cli::args::Cli;
use crate::cli::error::CliError;
use crate::cli::output::Output;
use crate::console::tour::TOURS;
use crate::console::{Folders, theme};
use crate::file::samples::{MANIFESTS, SAMPLES, Sample};
use crate::language::text::printable_lines;
use crate::report::answers;
use crate::report::page::{Page, Table, Tone};
use crate::sources::SourceError;
use crate::sources::host::{Probe, View};

pub fn host(as_json: bool, as_toml: bool, view: View) -> Result<(), CliError> {
    let host = Probe::new().map_err(SourceError::from)?.read(view);
    let mut output = Output::new();
    if as_json {
        output.json(&answers::host::json(&host, view))
    } else if as_toml {
        output.text(&host.snapshot(view).to_toml().map_err(SourceError::from)?)
    } else {
        output.page(&answers::host::page(&host, view))
    }
}

pub fn tours() -> Result<(), CliError> {
    let entries = TOURS.iter().map(|tour| (tour.name, tour.summary()));
    list(entries, "Play one with `allot tour NAME`.")
}

/// Prints the sample cluster or manifest with this name, or lists the sample clusters.
pub fn samples(name: Option<String>) -> Result<(), CliError> {
    let Some(name) = name else {
        let entries = SAMPLES.iter().map(|sample| (sample.name, sample.summary()));
        return list(entries, "Open one with `allot NAME`, or print it with `allot samples NAME`.");
    };
    match Sample::named(&name).or(MANIFESTS.iter().find(|sample| sample.name == name)) {
        Some(sample) => Output::new().text(sample.text),
        None => Err(CliError::UnknownSample(name)),
    }
}

/// Prints the theme with this name, or lists the themes.
pub fn themes(name: Option<String>) -> Result<(), CliError> {
    let themes = theme::files(Folders::find().config.as_deref())?;
    match name {
        Some(name) => Output::new().text(&printable_lines(&theme::find(&themes, &name)?.text)),
        None => list(
            themes.iter().map(|theme| (&*theme.name, theme.summary())),
            "Choose one with --theme NAME or T, or print it with `allot themes NAME`.",
        ),
    }
}

pub fn completions(shell: clap_complete::Shell) -> Result<(), CliError> {
    // The generator panics if a write fails, so it writes to memory and not to a pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "allot", &mut script);
    Output::new().text(&String::from_utf8_lossy(&script))
}

/// Prints names with their summaries, followed by `advice` on how to use one.
fn list<'a>(
    entries: impl Iterator<Item = (&'a str, impl Into<String>)>,
    advice: &str,
) -> Result<(), CliError> {
    let mut table = Table::without_headings(2);
    for (name, summary) in entries {
        table.row(Tone::Plain, vec![name.into(), summary.into()]);
    }
    let mut page = Page::default();
    page.table(table);
    page.add_line(Tone::Muted, format!("\n{advice}"));
    Output::new().page(&page)
}
