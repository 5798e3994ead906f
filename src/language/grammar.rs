//! Defines a [`Verb`], which describes the syntax of one command, and parses a line by finding its
//! verb.

use crate::engine::Command;
use crate::language::args::Args;
pub use crate::language::args::option_name;
use crate::language::codec::Form;
pub use crate::language::edit_args::setting_names;
use crate::language::keys::KeyInfo;
use crate::language::redact::redact_word;
use crate::language::request::{Change, Request};
use crate::language::text::same_word;
pub use crate::language::verbs::verbs;
use crate::language::{ParseError, Question, ValueError};

/// The function that turns a verb's arguments into a request.
pub(super) enum Build {
    /// Builds one command for the engine.
    Command(fn(&Args) -> Result<Command, ParseError>),
    /// Builds any other change, such as a plan or an undo.
    Change(fn(&Args) -> Result<Change, ParseError>),
    Question(fn(&Args) -> Result<Question, ParseError>),
    /// Builds a request that is neither a change nor a question, such as a save.
    Other(fn(&Args) -> Result<Request, ParseError>),
    /// Takes the words as they are, since the verb has another program's options.
    Foreign(fn(&[String]) -> Result<Request, ParseError>),
}

pub struct Verb {
    /// The syntax, such as `node add NAME`. The lower-case words are the verb, and the rest are
    /// its arguments. An argument in brackets is optional, and one with `...` may be repeated.
    pub usage: &'static str,
    pub summary: &'static str,
    /// Returns the options that are keys of the cluster file.
    keys: fn() -> Vec<KeyInfo>,
    /// The options that belong to this verb alone.
    pub extras: &'static [KeyInfo],
    build: Build,
}

pub(super) const fn option(name: &'static str, form: Form, help: &'static str) -> KeyInfo {
    KeyInfo { name, help, form }
}

/// The keys whose names pass a test.
pub(super) fn only(mut keys: Vec<KeyInfo>, keep: impl Fn(&str) -> bool) -> Vec<KeyInfo> {
    keys.retain(|key| keep(key.name));
    keys
}

const DRY_RUN: KeyInfo = option("dry_run", Form::Flag, "give the verdict and change nothing");

pub(super) const fn verb(usage: &'static str, summary: &'static str, build: Build) -> Verb {
    Verb { usage, summary, keys: Vec::new, extras: &[], build }
}

impl Verb {
    pub(super) const fn keys(self, keys: fn() -> Vec<KeyInfo>) -> Self {
        Self { keys, ..self }
    }

    pub(super) const fn extras(self, extras: &'static [KeyInfo]) -> Self {
        Self { extras, ..self }
    }

    /// The words that name the verb, such as `node` and `add`.
    pub fn words(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.usage.split(' ').take_while(|word| word.starts_with(char::is_lowercase))
    }

    /// The placeholders of the positional arguments, such as `NAME`.
    pub fn arguments(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.usage.split(' ').skip(self.words().count())
    }

    /// The options that are keys of the cluster file, and so are shared with other verbs.
    pub fn key_options(&self) -> Vec<KeyInfo> {
        (self.keys)()
    }

    /// Every option of the verb.
    pub fn options(&self) -> Vec<KeyInfo> {
        let mut options = self.key_options();
        options.extend(self.extras);
        if matches!(self.build, Build::Command(_) | Build::Change(_)) {
            options.push(DRY_RUN);
        }
        options
    }

    fn check_argument_count(&self, words: &[String]) -> Result<(), ParseError> {
        let usage = self.usage;
        if let Some(argument) = self.arguments().nth(words.len())
            && !argument.starts_with('[')
        {
            return Err(ParseError::MissingArgument { argument, usage });
        }
        if let Some(word) = words.get(self.arguments().count())
            && !usage.contains("...")
        {
            return Err(ParseError::ExtraArgument { word: redact_word(word).into(), usage });
        }
        Ok(())
    }
}

/// The verb that `words` begin with.
pub fn find_verb(words: &[String]) -> Option<&'static Verb> {
    verbs().find(|verb| {
        verb.words().count() <= words.len() && verb.words().zip(words).all(|(a, b)| same_word(a, b))
    })
}

fn unknown_verb(words: &[String]) -> ParseError {
    let first = words.first().map_or("", String::as_str);
    let subcommands: Vec<_> = verbs()
        .filter(|verb| verb.words().next().is_some_and(|word| same_word(word, first)))
        .filter_map(|verb| verb.words().nth(1))
        .collect();
    if subcommands.is_empty() {
        let known = verbs().filter_map(|verb| verb.words().next()).collect();
        return ParseError::UnknownCommand { word: redact_word(first).into(), known };
    }
    let second = words.get(1).cloned();
    ParseError::UnknownSubcommand { first: first.to_owned(), second, known: subcommands }
}

/// Splits text into words with the quoting rules of a shell.
pub fn split_words(text: &str) -> Result<Vec<String>, ValueError> {
    shlex::split(text).ok_or(ValueError::UnclosedQuote)
}

/// Parses one command.
pub fn parse(text: &str) -> Result<Request, ParseError> {
    let words = split_words(text)?;
    let verb = find_verb(&words).ok_or_else(|| unknown_verb(&words))?;
    let words = &words[verb.words().count()..];
    let args = if matches!(verb.build, Build::Foreign(_)) {
        Args::default()
    } else {
        Args::sort(words, &verb.options())?
    };
    verb.check_argument_count(&args.words)?;
    let dry_run = args.flag("dry_run")?;
    match verb.build {
        Build::Command(build) => {
            Ok(Request::Change { change: Change::Commands(vec![build(&args)?]), dry_run })
        }
        Build::Change(build) => Ok(Request::Change { change: build(&args)?, dry_run }),
        Build::Question(build) => build(&args).map(Request::Ask),
        Build::Other(build) => build(&args),
        Build::Foreign(build) => build(words),
    }
}
