//! Splits the words of one command into positional arguments and options, and reads their values.

use std::path::PathBuf;

use crate::engine::Name;
use crate::language::codec::{Codec, Flag, Form, Raw};
use crate::language::keys::{Fill, Filler, KeyInfo, Keys};
use crate::language::text::{nearest, same_word};
use crate::language::{ParseError, ValueError, text};

/// The option that sets a key, such as `--read-only` for `read_only`.
pub fn option_name(key: &str) -> String {
    format!("--{}", key.replace('_', "-"))
}

#[derive(Debug, Default)]
pub struct Args {
    /// The positional arguments.
    pub words: Vec<String>,
    /// Each option with the text of its value, in the order in which they were typed.
    options: Vec<(KeyInfo, String)>,
}

/// If the word is an option, returns it without its dashes. One long dash counts too, since word
/// processors put it in the place of two hyphens.
pub fn as_option(word: &str) -> Option<&str> {
    ["--", "\u{2013}", "\u{2014}"].iter().find_map(|dashes| word.strip_prefix(dashes))
}

fn unknown_option(name: &str, known: &[KeyInfo]) -> ValueError {
    // The nearest option to `--cpus` is `--gpus`, but the user surely means `--cores`.
    let meant =
        if ["cpu", "cpus"].contains(&name) { "cores".into() } else { name.replace('-', "_") };
    let suggestion = nearest(&meant, known.iter().map(|key| key.name)).map(option_name);
    ValueError::UnknownOption { option: format!("--{name}"), suggestion }
}

impl Args {
    /// Sorts words, of which the options must be among `known`. Every word after `--` is an
    /// argument.
    pub fn sort(words: &[String], known: &[KeyInfo]) -> Result<Self, ValueError> {
        let mut args = Self::default();
        let mut words = words.iter().peekable();
        while let Some(word) = words.next() {
            if word == "--" {
                args.words.extend(words.by_ref().cloned());
                break;
            }
            let Some(option) = as_option(word) else {
                args.words.push(word.clone());
                continue;
            };
            let (name, inline) =
                option.split_once('=').map_or((option, None), |(name, value)| (name, Some(value)));
            let key = known
                .iter()
                .find(|key| same_word(key.name, name))
                .ok_or_else(|| unknown_option(name, known))?;
            let value = match (inline, key.form) {
                (Some(value), _) => value,
                (None, Form::Flag) => words
                    .next_if(|next| same_word(next, "true") || same_word(next, "false"))
                    .map_or("true", |next| next),
                (None, _) => words
                    .next_if(|next| !next.starts_with("--"))
                    .ok_or_else(|| ValueError::OptionWithoutValue(option_name(key.name)))?,
            };
            args.options.push((*key, value.to_owned()));
        }
        Ok(args)
    }

    /// Every value that was given for an option.
    pub fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.options
            .iter()
            .filter(move |(key, _)| key.name == name)
            .map(|(_, value)| value.as_str())
    }

    /// Splits the options into sections, each of which has the option `heading` once, and those
    /// that follow it. Options before the first heading are in the first section.
    pub fn sections(&self, heading: &str) -> Vec<Self> {
        let mut sections = Vec::new();
        let mut section = Self::default();
        for option in &self.options {
            if option.0.name == heading && section.has(heading) {
                sections.push(std::mem::take(&mut section));
            }
            section.options.push(option.clone());
        }
        sections.push(section);
        sections
    }

    pub fn has(&self, name: &str) -> bool {
        self.all(name).next().is_some()
    }

    /// The value of an option. If a list option is repeated, its values are joined. For any other
    /// option the last value counts.
    fn raw(&self, name: &str) -> Option<Raw> {
        let (key, last) = self.options.iter().rfind(|(key, _)| key.name == name)?;
        Some(Raw::Text(if matches!(key.form, Form::Many) {
            self.all(name).collect::<Vec<_>>().join(",")
        } else {
            last.clone()
        }))
    }

    /// Reads an option with the codec `C`. Returns `None` if the option was not given.
    pub fn value<C: Codec>(&self, name: &str) -> Result<Option<C::Value>, ValueError> {
        self.raw(name)
            .map(|raw| C::read(&raw).map_err(|error| error.at(option_name(name))))
            .transpose()
    }

    pub fn flag(&self, name: &str) -> Result<bool, ValueError> {
        Ok(self.value::<Flag>(name)?.unwrap_or(false))
    }

    /// Reads the options that are keys of a table.
    pub fn options<O: Default>(&self, keys: Keys<O>) -> Result<O, ValueError> {
        let mut options = O::default();
        self.fill(&mut Filler { keys, options: &mut options })?;
        Ok(options)
    }

    fn fill(&self, options: &mut dyn Fill) -> Result<(), ValueError> {
        for name in options.key_names() {
            if let Some(raw) = self.raw(name)
                && let Some((_, Err(error))) = options.fill(name, &raw)
            {
                return Err(error.at(option_name(name)));
            }
        }
        Ok(())
    }

    /// As [`Self::options`], but at least one option must be given.
    pub fn some_options<O: Default + PartialEq>(&self, keys: Keys<O>) -> Result<O, ParseError> {
        let options = self.options(keys)?;
        if options == O::default() {
            let examples = keys.iter().skip(1).take(2).map(|key| option_name(key.info.name));
            return Err(ParseError::NothingToChange { examples: examples.collect() });
        }
        Ok(options)
    }

    /// A positional argument, counted from 0. It is empty if there are too few.
    pub fn word(&self, index: usize) -> &str {
        self.words.get(index).map_or("", String::as_str)
    }

    pub fn name(&self, index: usize) -> Result<Name, ValueError> {
        text::name(self.word(index))
    }

    pub fn path(&self, index: usize) -> PathBuf {
        at_home(self.word(index).into())
    }

    /// All the arguments as paths.
    pub fn paths(&self) -> Vec<PathBuf> {
        (0..self.words.len()).map(|index| self.path(index)).collect()
    }

    /// The first argument as a path, if there is one.
    pub fn optional_path(&self) -> Option<PathBuf> {
        if self.words.is_empty() { None } else { Some(self.path(0)) }
    }

    /// Reads a positional argument with the codec `C`. `what` is the argument's name in an error.
    pub fn read<C: Codec>(&self, index: usize, what: &str) -> Result<C::Value, ValueError> {
        C::read(&Raw::text(self.word(index))).map_err(|error| error.at(what))
    }
}

/// Replaces a leading `~` with the home folder, as a shell does.
pub fn at_home(path: PathBuf) -> PathBuf {
    let in_home =
        path.strip_prefix("~").ok().and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    in_home.unwrap_or(path)
}
