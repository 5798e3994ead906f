//! The library's public interface, which wraps the engine and the planners.
//!
//! Programs that use it must keep working with later releases. So every type is opaque or
//! `non_exhaustive`, and codes such as a refusal's reason are text and not enums.

mod builders;
mod cancel;
mod error;
mod outcome;
mod planning;
mod refusal;
mod selector;
mod views;

use std::fmt;
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

pub use builders::{Amount, Budget, DomainBuilder, JobBuilder, NodeBuilder, QuotaBuilder};
pub use cancel::CancelToken;
pub use error::{Error, ErrorKind};
pub use outcome::{Caveat, Event, Outcome};
pub use planning::{Drill, Failure, Fit, Fix, Plan, Purchase};
pub use refusal::{Cause, Refusal};
pub use selector::Selector;
pub use views::{ConsumerView, DomainView, JobView, NodeView, QuotaView, Usage};

use crate::engine::commands::builder::ClusterBuilder;
use crate::engine::model::settings::Settings;
use crate::file::{TextFile, disk};
use crate::language::request::{Change, Request};
use crate::{engine, file, language};

/// A cluster in which all the work that can run has been placed. It is immutable: a command returns
/// a new cluster. A clone costs almost nothing.
#[derive(Clone, Debug)]
pub struct Cluster {
    model: engine::Cluster,
    /// The file that the cluster was read from, so that saving keeps its comments. It is empty if
    /// the cluster was built from commands.
    file: Arc<TextFile>,
}

/// One change, parsed from the command language: `"rescale search 3".parse()`.
#[derive(Clone, Debug, PartialEq)]
pub struct Command(engine::Command);

impl Cluster {
    fn read(file: TextFile, origin: &str, name: &str) -> Result<Self, Error> {
        let model = file::load(&file.text, origin, name, &engine::CancelToken::default())
            .map_err(|error| Error::new(ErrorKind::InvalidFile, error))?;
        Ok(Self { model, file: Arc::new(file) })
    }

    /// Reads the text of a cluster file.
    pub fn from_toml(text: &str) -> Result<Self, Error> {
        Self::read(TextFile::from_bytes(text.as_bytes()), "<text>", "")
    }

    /// Reads a cluster file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let file = TextFile::read(path, file::MAX_BYTES)
            .map_err(|error| Error::new(ErrorKind::Read, error))?;
        Self::read(
            file,
            &disk::shown_path(path),
            &path.file_stem().unwrap_or_default().to_string_lossy(),
        )
    }

    /// The text of a cluster file for the whole state. It keeps the comments and the order of the
    /// file that the cluster was read from.
    pub fn to_toml(&self) -> Result<String, Error> {
        file::render(&self.model, Some(&self.file.text))
            .map_err(|error| Error::new(ErrorKind::Write, error))
    }

    /// Writes [`Self::to_toml`] to a file, replacing it whole or not at all.
    ///
    /// The file that the cluster came from is not replaced if its encoding was damaged.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        self.file
            .write(path.as_ref(), self.to_toml()?)
            .map(drop)
            .map_err(|error| Error::new(ErrorKind::Write, error))
    }

    /// Returns the cluster after the command, and the events in order. `self` is not changed, so
    /// this also serves as a preview.
    ///
    /// [`Self::change`] also says whether the answer is sure, and whether events were left out.
    pub fn apply(&self, command: &Command) -> Result<(Self, Vec<Event>), Refusal> {
        let outcome = self.change(command, &CancelToken::new())?;
        Ok((outcome.cluster(), outcome.events().collect()))
    }

    /// Applies a command, and returns its whole outcome. If the call is cancelled, the refusal's
    /// reason is `cancelled`.
    pub fn change(&self, command: &Command, cancel: &CancelToken) -> Result<Outcome, Refusal> {
        match self.model.apply_in_every_order(&command.0, &cancel.for_call()) {
            Ok(outcome) => Ok(Outcome::new(self, outcome)),
            Err(refusal) => Err(Refusal::new(self, command, refusal)),
        }
    }
}

/// A cluster with nothing in it.
impl Default for Cluster {
    fn default() -> Self {
        Self {
            model: ClusterBuilder::new(Settings::default(), &engine::CancelToken::default())
                .finish(),
            file: Arc::default(),
        }
    }
}

impl Command {
    /// Builds a command from its words, which need no quoting: `["create", name, "--index", "6G"]`.
    pub fn from_words<S: AsRef<str>>(words: impl IntoIterator<Item = S>) -> Result<Self, Error> {
        let quoted: Vec<_> = words.into_iter().map(|word| language::quote(word.as_ref())).collect();
        quoted.join(" ").parse()
    }
}

impl FromStr for Command {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let request = language::script::parse_line(text)
            .map_err(|error| Error::new(ErrorKind::InvalidCommand, error))?;
        match request {
            Some(Request::Change { change: Change::Commands(mut commands), dry_run: false })
                if commands.len() == 1 =>
            {
                Ok(Self(commands.remove(0)))
            }
            _ => Err(Error::new(
                ErrorKind::InvalidCommand,
                format!("{} is not one change to a cluster", language::text::shown(text)),
            )),
        }
    }
}

impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#}", self.0)
    }
}
