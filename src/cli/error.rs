//! The errors that end the program with exit status 2: bad input, and reads or writes that fail.

use std::io;

use crate::console::ConsoleError;
use crate::console::theme::ThemeError;
use crate::console::tour::TourError;
use crate::file::FileError;
use crate::file::samples::SAMPLES;
use crate::language::ValueError;
use crate::language::script::ScriptError;
use crate::language::text::{hint, shown};
use crate::report::view::AnswerError;
use crate::sources::SourceError;
use crate::workspace::WorkspaceError;

#[derive(Debug, thiserror::Error)]
pub enum CliError {
    #[error("give a cluster or --from, not both")]
    TwoClusters,
    #[error("name a cluster file or a sample, such as `demo`, or give --from")]
    NoCluster,
    #[error("there is nothing to run; give a script, or a command as in -c 'show nodes'")]
    NothingToRun,
    /// Holds the command as it was typed.
    #[error("{} works only in the console", shown(.0))]
    NeedsConsole(String),
    #[error("the manifest's name is not UTF-8; give it on standard input")]
    ManifestNameNotUtf8,
    #[error("there is no sample {}{}", shown(.0), similar_sample(.0))]
    UnknownSample(String),
    #[error("cannot write the output: {0}")]
    Output(#[from] io::Error),
    #[error("cannot watch the cluster: {0}")]
    CannotWatch(io::Error),

    #[error(transparent)]
    Answer(#[from] AnswerError),
    #[error(transparent)]
    Console(#[from] ConsoleError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Script(#[from] ScriptError),
    #[error(transparent)]
    Source(#[from] SourceError),
    #[error(transparent)]
    Theme(#[from] ThemeError),
    #[error(transparent)]
    Tour(#[from] TourError),
    #[error(transparent)]
    Value(#[from] ValueError),
    #[error(transparent)]
    Workspace(#[from] WorkspaceError),
}

impl CliError {
    /// Whether the reader has closed the output pipe, as `head` does. This alone is not a failure.
    pub fn is_closed_pipe(&self) -> bool {
        matches!(self, Self::Output(error) if error.kind() == io::ErrorKind::BrokenPipe)
    }
}

fn similar_sample(name: &str) -> String {
    hint(name, SAMPLES.iter().map(|sample| sample.name))
}
