//! Reads the options of `sbatch`, from a command line or from a job script, into a request.

use lexopt::Arg;

use crate::engine::Name;
use crate::engine::model::slurm::request::SbatchRequest;
use crate::language::args::as_option;
use crate::language::grammar::split_words;
use crate::language::sbatch::options::{Effect, KnownOption, Takes};
use crate::language::sbatch::redact::HIDDEN;
use crate::language::sbatch::{options, values};
use crate::language::text::printable;
use crate::language::{ValueError, text};

/// Collects options. A later option overrides an earlier one.
#[derive(Default)]
pub struct Reader {
    request: SbatchRequest,
    gpus_per_node: Option<(Name, u64)>,
    pub user: Option<Name>,
    pub applies: bool,
    pub is_dry_run: bool,
    /// The options so far, with the values of those that are not modelled hidden.
    pub redacted: Vec<String>,
    /// Whether `redacted` leaves out anything that was typed.
    pub hides_values: bool,
}

impl Reader {
    /// Reads options up to the first word that is not one, and returns that word. It names the job
    /// script, and any later words are the script's own arguments.
    pub fn read(&mut self, words: &[String]) -> Result<Option<String>, ValueError> {
        let with_plain_dashes =
            |word: &String| as_option(word).map_or(word.clone(), |name| format!("--{name}"));
        let mut parser = lexopt::Parser::from_args(words.iter().map(with_plain_dashes));
        parser.set_short_equals(false);
        let syntax_error = |error: lexopt::Error| ValueError::OptionSyntax {
            message: printable(&error.to_string()).into_owned(),
        };
        while let Some(argument) = parser.next().map_err(syntax_error)? {
            let (typed, known) = match argument {
                Arg::Value(word) => {
                    let has_script_arguments =
                        parser.raw_args().is_ok_and(|mut rest| rest.next().is_some());
                    self.hides_values |= has_script_arguments;
                    return Ok(Some(word.to_string_lossy().into_owned()));
                }
                Arg::Long(name) => (format!("--{name}"), options::long(name)?),
                Arg::Short(letter) => (format!("-{letter}"), options::short(letter)?),
            };
            let value = match known.map_or(Takes::OptionalValue, |known| known.takes) {
                Takes::Nothing => None,
                Takes::OptionalValue => parser.optional_value(),
                Takes::Value => Some(
                    parser.value().map_err(|_| ValueError::OptionWithoutValue(typed.clone()))?,
                ),
            };
            let value = value.as_deref().map(|value| value.to_string_lossy());
            self.apply_option(&typed, known, value.as_deref())?;
        }
        Ok(None)
    }

    fn apply_option(
        &mut self,
        typed: &str,
        known: Option<KnownOption>,
        value: Option<&str>,
    ) -> Result<(), ValueError> {
        let effect = known.map_or(Effect::Unmodelled, |known| known.effect);
        self.add_to_redacted(typed, value, effect);
        let text = value.unwrap_or("");
        match effect {
            Effect::Sets(set) => set(&mut self.request, text).map_err(|error| error.at(typed))?,
            Effect::GpusPerNode => {
                self.gpus_per_node = Some(values::gpus(text).map_err(|error| error.at(typed))?)
            }
            Effect::User if text.chars().all(|c| c.is_ascii_digit()) => {
                return Err(ValueError::NumericUser);
            }
            Effect::User => self.user = Some(text::name(text)?),
            Effect::Apply => self.applies = true,
            Effect::DryRun => self.is_dry_run = true,
            Effect::None => {}
            Effect::Unmodelled => {
                let mut option =
                    known.map_or(typed.to_owned(), |known| format!("--{}", known.name));
                if value.is_some() {
                    option = format!("{option}={HIDDEN}");
                }
                self.request.unmodelled.push(printable(&option).as_ref().into());
            }
        }
        Ok(())
    }

    fn add_to_redacted(&mut self, typed: &str, value: Option<&str>, effect: Effect) {
        let Some(mut value) = value else { return self.redacted.push(typed.to_owned()) };
        if matches!(effect, Effect::None | Effect::Unmodelled) {
            self.hides_values = true;
            value = HIDDEN;
        }
        let separator = if typed.starts_with("--") { "=" } else { "" };
        self.redacted.push(format!("{typed}{separator}{value}"));
    }

    /// Reads the `#SBATCH` lines of a job script. As in Slurm, they must come before the first line
    /// that is neither blank nor a comment.
    pub fn read_script(&mut self, script: &str) -> Result<(), ValueError> {
        for (number, line) in (1..).zip(script.lines()) {
            if !line.trim().is_empty() && !line.trim_start().starts_with('#') {
                break;
            }
            if let Some(options) = line.strip_prefix("#SBATCH") {
                self.read_directive(options).map_err(|error| error.at(format!("line {number}")))?;
            }
        }
        Ok(())
    }

    fn read_directive(&mut self, options: &str) -> Result<(), ValueError> {
        match self.read(&split_words(options)?)?.as_deref() {
            None => {}
            Some("hetjob" | "packjob") => self.request.unmodelled.push("--hetjob".into()),
            Some(word) => return Err(ValueError::malformed(word, "an option")),
        }
        Ok(())
    }

    pub fn into_request(mut self) -> SbatchRequest {
        self.request.gres.extend(self.gpus_per_node);
        self.request
    }
}
