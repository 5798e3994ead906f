//! What a command is made of, and how a line is parsed into one.

use crate::engine::Command;
use crate::language::args::Args;
pub use crate::language::args::option_name;
use crate::language::codec::Form;
use crate::language::keys::KeyInfo;
use crate::language::request::{Change, Request};
pub use crate::language::special::setting_names;
use crate::language::text::same_word;
pub use crate::language::verbs::verbs;
use crate::language::{ParseError, Question, ValueError};

pub(super) enum Build {
    Command(fn(&Args) -> Result<Command, ParseError>),
    Change(fn(&Args) -> Result<Change, ParseError>),
    Question(fn(&Args) -> Result<Question, ParseError>),
    Other(fn(&Args) -> Result<Request, ParseError>),
    /// It has another program's options, and sorts them itself.
    Foreign(fn(&[String]) -> Result<Request, ParseError>),
}

pub struct Verb {
    /// Lower-case words are the verb; the rest are its arguments, optional in brackets.
    pub usage: &'static str,
    pub summary: &'static str,
    keys: fn() -> Vec<KeyInfo>,
    pub extras: &'static [KeyInfo],
    build: Build,
}

pub(super) const fn option(name: &'static str, form: Form, help: &'static str) -> KeyInfo {
    KeyInfo { name, help, form }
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

    pub fn words(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.usage.split(' ').take_while(|word| word.starts_with(char::is_lowercase))
    }

    pub fn arguments(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.usage.split(' ').skip(self.words().count())
    }

    /// The options that it shares with other commands, such as the keys of the cluster file.
    pub fn key_options(&self) -> Vec<KeyInfo> {
        (self.keys)()
    }

    pub fn options(&self) -> Vec<KeyInfo> {
        let changes = matches!(self.build, Build::Command(_) | Build::Change(_));
        self.key_options()
            .into_iter()
            .chain(self.extras.iter().copied())
            .chain(changes.then_some(DRY_RUN))
            .collect()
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
    let seconds: Vec<_> = verbs()
        .filter(|verb| verb.words().next().is_some_and(|word| same_word(word, first)))
        .filter_map(|verb| verb.words().nth(1))
        .collect();
    if seconds.is_empty() {
        let known = verbs().filter_map(|verb| verb.words().next()).collect();
        return ParseError::UnknownCommand { word: first.to_owned(), known };
    }
    let second = words.get(1).cloned();
    ParseError::UnknownSubcommand { first: first.to_owned(), second, known: seconds }
}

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
    if let Some(missing) =
        verb.arguments().nth(args.words.len()).filter(|argument| !argument.starts_with('['))
    {
        return Err(ParseError::MissingArgument { argument: missing, usage: verb.usage });
    }
    if let Some(extra) =
        args.words.get(verb.arguments().count()).filter(|_| !verb.usage.contains("..."))
    {
        return Err(ParseError::ExtraArgument { word: extra.clone(), usage: verb.usage });
    }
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
