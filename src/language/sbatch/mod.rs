//! The `sbatch` command, which takes Slurm's own options, and the job key `sbatch`, which stores
//! them.

mod options;
mod print;
mod reader;
mod redact;
pub mod values;

use std::path::PathBuf;

pub use print::{command, words};
pub use redact::redact;

use crate::engine::model::slurm::request::SbatchRequest;
use crate::language::codec::{Codec, Raw};
use crate::language::grammar::split_words;
use crate::language::request::Change;
use crate::language::sbatch::reader::Reader;
use crate::language::{ParseError, Question, Request, ValueError, at_home};
use crate::plan::sbatch::Submission;

/// An `sbatch` command whose job script has not been read yet.
#[derive(Clone, Debug, PartialEq)]
pub struct Sbatch {
    words: Vec<String>,
    pub script: Option<PathBuf>,
}

/// Parses the words after `sbatch`. The command is a question, or with `--apply` a change.
pub(super) fn parse(words: &[String]) -> Result<Request, ParseError> {
    let mut reader = Reader::default();
    let script = match reader.read(words)?.as_deref() {
        Some("-") => return Err(ParseError::LoneDash),
        Some(":") => return Err(ParseError::HeterogeneousJob),
        script => script.map(|path| at_home(path.into())),
    };
    let sbatch = Sbatch { words: words.to_vec(), script };
    Ok(if reader.applies {
        Request::Change { change: Change::Sbatch(sbatch), dry_run: reader.is_dry_run }
    } else {
        Request::Ask(Question::Sbatch(sbatch))
    })
}

impl Sbatch {
    /// Joins the command with the text of its job script. The command line overrides the script.
    pub fn submission(&self, script: &str) -> Result<Submission, ValueError> {
        let mut reader = Reader::default();
        reader.read_script(script)?;
        reader.read(&self.words)?;
        Ok(Submission {
            user: reader.user.clone(),
            request: reader.into_request(),
            unsure: Default::default(),
        })
    }
}

/// The codec of the job key `sbatch`, whose value is a list of options.
pub struct Options;

impl Codec for Options {
    type Value = SbatchRequest;

    fn read(raw: &Raw) -> Result<SbatchRequest, ValueError> {
        let mut reader = Reader::default();
        match reader.read(&split_words(raw.scalar()?)?)? {
            Some(word) => Err(ValueError::malformed(&word, "an option")),
            None => Ok(reader.into_request()),
        }
    }

    fn write(request: &SbatchRequest) -> Raw {
        // Empty text would mean that the job has no request, so a default one states its one CPU.
        if *request == SbatchRequest::default() {
            Raw::text("-c 1")
        } else {
            Raw::Text(words(request).join(" "))
        }
    }
}
