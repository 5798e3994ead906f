//! Finds the words that could complete a half-typed command.

use std::path::PathBuf;

use crate::console::forms::field::option_choices;
use crate::console::overlays::tour::TOURS;
use crate::engine::Cluster;
use crate::file::samples::SAMPLES;
use crate::language::grammar::{Verb, find_verb, option_name, setting_names, split_words, verbs};
use crate::language::text::is_unprintable;
use crate::language::{at_home, codec, quote};
use crate::workspace::Workspace;

/// The maximum number of names that are offered for an argument.
const MAX_NAMES: usize = 60;

/// The last command on the `:` line, as far as it is typed.
pub struct PartialCommand<'a> {
    finished_words: Vec<String>,
    /// The word that is being typed, which may be empty.
    pub last_word: &'a str,
}

/// The names that can stand for an argument, which is given as the command's usage spells it.
fn names_for<'a>(cluster: &'a Cluster, argument: &str) -> Vec<&'a str> {
    let catalog = &cluster.catalog;
    let names_for_any = |arguments: &[&str]| {
        arguments.iter().flat_map(|argument| names_for(cluster, argument)).collect()
    };
    match argument.trim_matches(['[', ']', '.']) {
        "NODE" | "NODES" | "FROM" | "TO" => {
            cluster.nodes.values().map(|node| &*node.name).collect()
        }
        "DOMAIN" => cluster.domains.values().map(|domain| &*domain.name).collect(),
        "JOB" => cluster.jobs.values().map(|job| &*job.name).collect(),
        "CONSUMER" => cluster.consumers.values().map(|consumer| &*consumer.name).collect(),
        "QUOTA" => cluster.quotas.values().map(|quota| &*quota.name).collect(),
        "PROFILE" => cluster.profiles.values().map(|profile| &*profile.name).collect(),
        "SHAPE" => cluster.shapes.values().map(|shape| &*shape.name).collect(),
        "GROUP" => cluster.groups.keys().map(|name| &**name).collect(),
        "RESERVATION" => catalog.reservations.keys().map(|name| &**name).collect(),
        "PARTITION" => catalog.partitions.keys().map(|name| &**name).collect(),
        "MACHINE" => catalog.machines.keys().map(|name| &**name).collect(),
        "BUDGET" => catalog.budgets.keys().map(|name| &**name).collect(),
        "CLUSTER" => SAMPLES.iter().map(|sample| sample.name).collect(),
        "TOUR" => TOURS.iter().map(|tour| tour.name).collect(),
        "WORK" => names_for_any(&["DOMAIN", "JOB"]),
        "KIND" => names_for_any(&["DOMAIN", "JOB", "NODE", "CONSUMER"]),
        _ => Vec::new(),
    }
}

impl<'a> PartialCommand<'a> {
    pub fn of(line: &'a str) -> Self {
        let command = line.rsplit(';').next().unwrap_or("");
        let (finished, last_word) = command.rsplit_once(' ').unwrap_or(("", command));
        Self { finished_words: split_words(finished).unwrap_or_default(), last_word }
    }

    /// The commands that this one could become.
    pub fn possible_verbs(&self) -> Vec<&'static Verb> {
        if let Some(verb) = find_verb(&self.finished_words) {
            return vec![verb];
        }
        let typed =
            format!("{} {}", self.finished_words.join(" "), self.last_word).trim().to_lowercase();
        verbs()
            .filter(|verb| verb.words().collect::<Vec<_>>().join(" ").starts_with(&typed))
            .collect()
    }

    /// The `words` that begin with the word being typed, in any letter case.
    fn matching<'w>(&self, mut words: Vec<&'w str>) -> Vec<&'w str> {
        let prefix = self.last_word.trim_start_matches(['\'', '"']).to_lowercase();
        words.retain(|word| {
            word.get(..prefix.len()).is_some_and(|start| start.to_lowercase() == prefix)
        });
        words
    }

    fn complete_word(&self, words: &[String]) -> Vec<String> {
        self.matching(words.iter().map(String::as_str).collect()).into_iter().map(quote).collect()
    }

    fn complete_name(&self, names: Vec<&str>) -> Vec<String> {
        self.matching(names).into_iter().take(MAX_NAMES).map(quote).collect()
    }

    /// The files and folders that the word being typed could name. A folder ends in `/`.
    fn complete_path(&self) -> Vec<String> {
        let typed = self.last_word.trim_matches(['\'', '"']);
        let (folder, start) = typed.split_at(typed.rfind('/').map_or(0, |slash| slash + 1));
        let path = at_home(PathBuf::from(if folder.is_empty() { "." } else { folder }));
        let mut paths = Vec::new();
        for entry in path.read_dir().into_iter().flatten().flatten() {
            if let Some(name) = entry.file_name().to_str()
                && name.starts_with(start)
                && (!name.starts_with('.') || !start.is_empty())
                && !name.contains(is_unprintable)
            {
                let slash = if entry.path().is_dir() { "/" } else { "" };
                paths.push(format!("{folder}{name}{slash}"));
            }
        }
        paths.sort_unstable();
        paths.iter().take(MAX_NAMES).map(|path| quote(path)).collect()
    }

    /// The words that could replace the one being typed, quoted where they need to be.
    pub fn completions(&self, workspace: &Workspace) -> Vec<String> {
        let cluster = workspace.cluster();
        let Some(verb) = find_verb(&self.finished_words) else {
            let next_word = |verb: &'static Verb| {
                verb.words().nth(self.finished_words.len()).map(str::to_owned)
            };
            let mut words: Vec<_> =
                self.possible_verbs().into_iter().filter_map(next_word).collect();
            words.dedup();
            return words;
        };
        let options = verb.options();
        let given = &self.finished_words[verb.words().count()..];
        let option_awaiting_value = options.iter().find(|key| {
            given.last() == Some(&option_name(key.name)) && !matches!(key.form, codec::Form::Flag)
        });
        let has_options =
            self.last_word.starts_with('-') || given.iter().any(|word| word.starts_with("--"));
        let next_argument = if has_options { None } else { verb.arguments().nth(given.len()) };

        match (option_awaiting_value, next_argument) {
            (None, None) => self.complete_word(
                &options.iter().map(|key| option_name(key.name)).collect::<Vec<_>>(),
            ),
            (Some(_), _) | (_, Some(_)) if verb.words().eq(["scenario"]) => self.complete_word(
                &workspace.scenario_names().map(|name| name.to_string()).collect::<Vec<_>>(),
            ),
            (Some(&key), _) => self.complete_word(&option_choices(cluster, key)),
            (None, Some("FILE" | "[FILE]" | "[SOURCE]")) => self.complete_path(),
            (None, Some("KEY")) => self.complete_word(&setting_names()),
            (None, Some("NAME")) if verb.words().eq(["when"]) => {
                self.complete_name([names_for(cluster, "JOB"), names_for(cluster, "NODE")].concat())
            }
            // This name follows a word that states its kind, as in `why node NAME`.
            (None, Some("[NAME]")) => {
                self.complete_name(names_for(cluster, &given[0].to_uppercase()))
            }
            (None, Some(argument)) => self.complete_name(names_for(cluster, argument)),
        }
    }
}
