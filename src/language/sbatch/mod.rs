//! The `sbatch` command, which takes Slurm's own options, and the job key `sbatch`, which stores
//! them.

mod environment;
mod options;
mod print;
mod reader;
mod redact;
mod syntax;
pub mod values;

use std::path::PathBuf;

pub use environment::Environment;
pub use print::{command, words};
pub use redact::{HIDDEN, redact_sbatch};

use crate::engine::model::caveats::Caveat;
use crate::engine::model::slurm::request::SbatchRequest;
use crate::language::codec::{Codec, Raw};
use crate::language::grammar::split_words;
use crate::language::request::Change;
use crate::language::sbatch::reader::Reader;
use crate::language::text::printable;
use crate::language::{ParseError, Question, Request, ValueError, at_home};
use crate::plan::sbatch::Submission;

/// An `sbatch` command whose job script has not been read yet.
#[derive(Clone, Debug, PartialEq)]
pub struct Sbatch {
    words: Vec<String>,
    pub script: Option<PathBuf>,
}

/// A job script, with the name by which messages refer to it.
pub struct JobScript<'a> {
    pub name: &'a str,
    pub text: &'a str,
}

/// Parses the words after `sbatch`. The command is a question, or with `--apply` a change.
pub(super) fn parse(words: &[String]) -> Result<Request, ParseError> {
    let mut reader = Reader::strict();
    let script = match reader.read(words) {
        Ok(script) => script,
        Err(error @ ValueError::NumericUser) => return Err(error.into()),
        // Slurm rejects such a command, and that is the answer.
        Err(_) => {
            let sbatch = Sbatch { words: words.to_vec(), script: None };
            return Ok(Request::Ask(Question::Sbatch(sbatch)));
        }
    };
    let script = match script.as_deref() {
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

/// The long option that the error calls unknown, unless it looks like a slip of the pen.
fn unknown_option(error: &ValueError) -> Option<&str> {
    match error {
        ValueError::At { cause, .. } => unknown_option(cause),
        ValueError::UnknownOption { option, suggestion: None } if option.starts_with("--") => {
            Some(option)
        }
        _ => None,
    }
}

impl Sbatch {
    /// Joins the command with its job script and the environment. The command line overrides the
    /// environment, and that overrides the script.
    pub fn submission(
        &self,
        script: Option<&JobScript<'_>>,
        environment: &Environment,
    ) -> Submission {
        self.read(script, environment).unwrap_or_else(|error| {
            let mut submission = Submission::unreadable(&error.to_string());
            if let Some(option) = unknown_option(&error) {
                submission.unsure.note(&printable(option).as_ref().into(), Caveat::PluginOption);
            }
            submission
        })
    }

    fn read(
        &self,
        script: Option<&JobScript<'_>>,
        environment: &Environment,
    ) -> Result<Submission, ValueError> {
        let mut typed = Reader::strict();
        typed.read(&self.words)?;
        let mut reader = Reader::strict();
        if let Some(script) = script {
            if typed.options.contains(&"wrap") {
                return Err(ValueError::OptionsExclude("--wrap", "a job script"));
            }
            reader.read_script(script.text).map_err(|error| error.at(script.name))?;
        }
        let variables = environment.apply(&mut reader, &typed.options)?;
        reader.read(&self.words)?;
        reader.check_exclusions()?;

        let mut submission = Submission {
            user: reader.user.clone(),
            variables,
            has_options_after_script: typed.has_options_after_script,
            ..Default::default()
        };
        // Slurm also translates the directives of two other schedulers.
        for directive in ["#PBS", "#BSUB"] {
            let has_it = |script: &JobScript<'_>| {
                script.text.lines().any(|line| line.starts_with(directive))
            };
            if script.is_some_and(has_it) && !reader.options.contains(&"ignore-pbs") {
                submission.unsure.note(&directive.into(), Caveat::Option);
            }
        }
        Ok(Submission { request: reader.into_request(), ..submission })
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
