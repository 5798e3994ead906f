//! All that is public. It must keep working for good, so every type is opaque and every keyword is text.

mod views;

use std::fmt;
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

pub use views::{ConsumerView, DomainView, JobView, NodeView, Usage};

use crate::engine::settings::Keyword;
use crate::engine::{self, Watch, diagnosis};
use crate::file::{self, TextFile, disk};
use crate::language::request::{Change, Request};
use crate::{language, report};

/// Bad input, or a file that could not be read or written. Its text names the cause and, in a file, the place.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

/// A settled cluster. It never changes, and a clone costs almost nothing.
#[derive(Clone, Debug)]
pub struct Cluster {
    model: engine::Cluster,
    /// What it was read from, so that saving keeps the comments.
    file: Arc<TextFile>,
}

/// One change, parsed from the command language: `"rescale search 3".parse()`.
#[derive(Clone, Debug, PartialEq)]
pub struct Command(engine::Command);

/// Something that an accepted command caused. Its text is a line for a log.
#[derive(Clone, Debug, PartialEq)]
pub struct Event(engine::event::Event);

/// Why a command was not accepted. Its text accounts for every node.
#[derive(Clone, Debug)]
pub struct Refusal(Box<(engine::Cluster, engine::Refusal, Option<engine::Name>)>);

/// A test that a node failed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cause(diagnosis::Cause);

impl Cluster {
    fn read(file: TextFile, origin: &str, name: &str) -> Result<Self, Error> {
        let model =
            file::load(&file.text, origin, name, &Watch::default()).map_err(|error| Error(error.to_string()))?;
        Ok(Self { model, file: Arc::new(file) })
    }

    /// Reads the text of a cluster file.
    pub fn from_toml(text: &str) -> Result<Self, Error> {
        let file = TextFile::from_bytes(text.as_bytes()).map_err(|error| Error(format!("<text>: {error}")))?;
        Self::read(file, "<text>", "")
    }

    /// Reads a cluster file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let file = TextFile::read(path, file::MOST_BYTES).map_err(Error)?;
        Self::read(file, &disk::shown_path(path), &path.file_stem().unwrap_or_default().to_string_lossy())
    }

    /// The whole state as a cluster file, with the comments and order of the one that it was read from.
    pub fn to_toml(&self) -> Result<String, Error> {
        file::render(&self.model, Some(&self.file.text)).map_err(Error)
    }

    /// Writes [`Self::to_toml`] to a file, replacing it whole or not at all.
    ///
    /// The file that the cluster came from is not replaced if its encoding was damaged.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        self.file.write(path.as_ref(), self.to_toml()?).map(drop).map_err(Error)
    }

    /// The cluster after the command, and what happened in order. For a preview, drop the result.
    pub fn apply(&self, command: &Command) -> Result<(Self, Vec<Event>), Refusal> {
        match self.model.apply(&command.0, &Watch::default()) {
            Ok(outcome) => Ok((
                Self { model: outcome.cluster, file: self.file.clone() },
                outcome.events.list.into_iter().map(Event).collect(),
            )),
            Err(refusal) => {
                let member = refusal.member(&command.0).cloned();
                Err(Refusal(Box::new((self.model.clone(), refusal, member))))
            }
        }
    }
}

impl Command {
    /// Builds a command from its words, which need no quoting: `["create", name, "--index", "6G"]`.
    pub fn from_words<S: AsRef<str>>(words: impl IntoIterator<Item = S>) -> Result<Self, Error> {
        words.into_iter().map(|word| language::quote(word.as_ref())).collect::<Vec<_>>().join(" ").parse()
    }
}

impl FromStr for Command {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match language::script::parse_line(text).map_err(Error)? {
            Some(Request::Change { change: Change::Commands(mut commands), dry_run: false }) if commands.len() == 1 => {
                Ok(Self(commands.remove(0)))
            }
            _ => Err(Error(format!("{} is not one change to a cluster", language::text::shown(text)))),
        }
    }
}

impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Event {
    /// A code such as `leader_lost`, as in JSON. Later releases may add codes.
    pub fn kind(&self) -> &str {
        self.0.kind.word()
    }

    /// The node, domain, job or consumer that it happened to.
    pub fn name(&self) -> &str {
        &self.0.subject
    }

    /// Where it happened; for many tasks, the first few nodes.
    pub fn nodes(&self) -> impl Iterator<Item = &str> {
        self.0.nodes.iter().map(|name| &**name)
    }

    /// How many replicas or tasks it concerns.
    pub fn count(&self) -> u64 {
        self.0.count
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&report::events::words(&self.0).1)
    }
}

impl Refusal {
    /// A code such as `no_capacity`, as in JSON. Later releases may add codes.
    pub fn reason(&self) -> &str {
        self.0.1.code()
    }

    /// With `no_capacity`: every node of the group, and the tests that it fails.
    pub fn nodes(&self) -> impl Iterator<Item = (&str, Vec<Cause>)> {
        let shortage = if let engine::Refusal::NoCapacity(shortage) = &self.0.1 { Some(shortage) } else { None };
        shortage
            .into_iter()
            .flat_map(|shortage| shortage.diagnose())
            .map(|(_, node, causes)| (&*node.name, causes.into_iter().map(Cause).collect()))
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        report::refusal::page(&self.0.0, &self.0.1, self.0.2.as_ref()).fmt(f)
    }
}

impl std::error::Error for Refusal {}

impl Cause {
    /// A code such as `memory` or `cordoned`, as in JSON. Later releases may add codes.
    pub fn code(&self) -> &str {
        self.0.code()
    }

    /// For a resource: what is needed and what is free, in bytes, thousandths of a thread, slots or GPUs.
    pub fn need_and_free(&self) -> Option<(u64, u64)> {
        if let diagnosis::Cause::Short { need, free, .. } = self.0 { Some((need, free)) } else { None }
    }
}
