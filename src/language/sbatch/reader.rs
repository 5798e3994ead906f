//! Reads the options of `sbatch`, from a command line or from a job script, into a request.

use indexmap::IndexMap;
use lexopt::Arg;

use crate::engine::Name;
use crate::engine::model::slurm::request::SbatchRequest;
use crate::language::args::as_option;
use crate::language::grammar::split_words;
use crate::language::sbatch::options::{Effect, KnownOption, Takes};
use crate::language::sbatch::redact::HIDDEN;
use crate::language::sbatch::{options, syntax, values};
use crate::language::text::printable;
use crate::language::{ValueError, text};

/// Collects options. A later option overrides an earlier one.
#[derive(Default)]
pub struct Reader {
    request: SbatchRequest,
    gpus_per_node: Vec<(Name, u64)>,
    /// Whether to take only what Slurm's own `sbatch` takes.
    is_strict: bool,
    /// The long name of each known option so far.
    pub options: Vec<&'static str>,
    pub user: Option<Name>,
    pub applies: bool,
    pub is_dry_run: bool,
    /// The options so far, with the values of those that are not modelled hidden.
    pub redacted: Vec<String>,
    /// Whether `redacted` leaves out anything that was typed.
    pub hides_values: bool,
    /// Whether an argument of the job script looks like an option.
    pub has_options_after_script: bool,
}

/// A directive without its comment, which begins at any `#` that is neither quoted nor escaped.
fn without_comment(directive: &str) -> &str {
    let mut quote = None;
    let mut characters = directive.char_indices();
    while let Some((position, c)) = characters.next() {
        match (c, quote) {
            ('\\', _) => _ = characters.next(),
            ('"' | '\'', None) => quote = Some(c),
            ('#', None) => return &directive[..position],
            (_, Some(open)) if c == open => quote = None,
            _ => {}
        }
    }
    directive
}

impl Reader {
    /// A reader that takes only what Slurm's own `sbatch` takes.
    pub fn strict() -> Self {
        Self { is_strict: true, ..Self::default() }
    }

    /// Reads options up to the first word that is not one, and returns that word. It names the job
    /// script, and any later words are the script's own arguments.
    pub fn read(&mut self, words: &[String]) -> Result<Option<String>, ValueError> {
        let with_plain_dashes =
            |word: &String| as_option(word).map_or(word.clone(), |name| format!("--{name}"));
        self.read_exactly(words.iter().map(with_plain_dashes).collect())
    }

    /// As [`Self::read`], but a dash that a word processor has changed is no dash.
    fn read_exactly(&mut self, words: Vec<String>) -> Result<Option<String>, ValueError> {
        let mut parser = lexopt::Parser::from_args(words);
        parser.set_short_equals(false);
        let syntax_error = |error: lexopt::Error| ValueError::OptionSyntax {
            message: printable(&error.to_string()).into_owned(),
        };
        while let Some(argument) = parser.next().map_err(syntax_error)? {
            let (typed, known) = match argument {
                Arg::Value(word) => {
                    let rest: Vec<_> = parser.raw_args().into_iter().flatten().collect();
                    self.hides_values |= !rest.is_empty();
                    self.has_options_after_script |=
                        rest.iter().any(|word| word.to_string_lossy().starts_with('-'));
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
        if self.is_strict {
            let unknown = || ValueError::UnknownOption { option: typed.into(), suggestion: None };
            let name = known.ok_or_else(unknown)?.name;
            if let Some(value) = value.filter(|&value| value != HIDDEN) {
                syntax::check(name, value)?;
            }
        }
        self.options.extend(known.map(|known| known.name));
        let effect = match known.map_or(Effect::Unmodelled, |known| known.effect) {
            // A stored request may have hidden the value of an option that is modelled today.
            Effect::Sets(_) if value == Some(HIDDEN) => Effect::Unmodelled,
            effect => effect,
        };
        self.add_to_redacted(typed, value, effect);
        let text = value.unwrap_or("");
        match effect {
            Effect::Sets(set) => set(&mut self.request, text).map_err(|error| error.at(typed))?,
            Effect::GpusPerNode => {
                let gpus = text.split(',').map(values::gpus).collect::<Result<_, _>>();
                self.gpus_per_node = gpus.map_err(|error| error.at(typed))?;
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

    /// Reads the value of an environment variable that stands for an option. Returns whether the
    /// value turns the option on.
    pub fn read_variable(&mut self, option: &str, value: &str) -> Result<bool, ValueError> {
        let known = options::long(option)?;
        let is_yes = value.is_empty()
            || value.eq_ignore_ascii_case("yes")
            || value.parse::<i64>().is_ok_and(|number| number != 0);
        let value = match known.map(|known| known.takes) {
            Some(Takes::Nothing) if !is_yes => return Ok(false),
            Some(Takes::Nothing) => None,
            Some(Takes::OptionalValue) if value.is_empty() || value == option => None,
            Some(Takes::OptionalValue) if is_yes && option == "requeue" => None,
            // Slurm takes most options as not given if their variable is empty.
            _ if value.is_empty() => return Ok(false),
            _ => Some(value),
        };
        self.apply_option(&format!("--{option}"), known, value).map(|()| true)
    }

    /// Checks the options that exclude each other, and of which the request keeps no trace.
    pub fn check_exclusions(&self) -> Result<(), ValueError> {
        let has = |option: &str| self.options.contains(&option.trim_start_matches('-'));
        let pairs = [("--quiet", "--verbose"), ("--bb", "--bbf"), ("--core-spec", "--thread-spec")];
        match pairs.into_iter().find(|(one, other)| has(one) && has(other)) {
            Some((one, other)) => Err(ValueError::OptionsExclude(one, other)),
            None => Ok(()),
        }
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
        match self.read_exactly(split_words(without_comment(options))?)?.as_deref() {
            None => {}
            Some("hetjob" | "packjob") => self.request.unmodelled.push("--hetjob".into()),
            Some(_) => return Err(ValueError::StrayWord),
        }
        Ok(())
    }

    pub fn into_request(mut self) -> SbatchRequest {
        // A later count for a resource replaces an earlier one, and `--gres` comes last.
        let counts = self.gpus_per_node.into_iter().chain(self.request.gres);
        self.request.gres = IndexMap::<_, _>::from_iter(counts).into_iter().collect();
        self.request
    }
}
