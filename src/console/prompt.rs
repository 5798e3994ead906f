//! The `:` line, with completion and history.

use tui_input::Input;

use crate::console::form::option_choices;
use crate::console::tour::TOURS;
use crate::engine::Cluster;
use crate::file::samples::SAMPLES;
use crate::language::codec::Form;
use crate::language::grammar::{Verb, find_verb, option_name, setting_names, split_words, verbs};
use crate::language::quote;
use crate::workspace::Workspace;

const MOST_CANDIDATES: usize = 60;

#[derive(Default)]
pub struct Prompt {
    pub input: Input,
    /// While Tab goes round: the text before the word, the candidates, and which is shown.
    cycle: Option<(String, Vec<String>, usize)>,
    /// While the arrows go through history: how far back, and what was being typed.
    recalled: Option<(usize, String)>,
}

/// What can stand for an argument of this name.
fn things<'a>(cluster: &'a Cluster, argument: &str) -> Box<dyn Iterator<Item = &'a str> + 'a> {
    match argument.trim_matches(['[', ']', '.']) {
        "DOMAIN" => Box::new(cluster.domains.values().map(|row| &*row.name)),
        "RESERVATION" => Box::new(cluster.catalog.reservations.keys().map(|name| &**name)),
        "PARTITION" => Box::new(cluster.catalog.partitions.keys().map(|name| &**name)),
        "MACHINE" => Box::new(cluster.catalog.machines.keys().map(|name| &**name)),
        "NODE" | "NODES" | "FROM" | "TO" => Box::new(cluster.nodes.values().map(|row| &*row.name)),
        "JOB" => Box::new(cluster.jobs.values().map(|row| &*row.name)),
        "CONSUMER" => Box::new(cluster.consumers.values().map(|row| &*row.name)),
        "WORK" => Box::new(things(cluster, "DOMAIN").chain(things(cluster, "JOB"))),
        "BUDGET" => Box::new(cluster.catalog.budgets.keys().map(|name| &**name)),
        "QUOTA" => Box::new(cluster.quotas.values().map(|row| &*row.name)),
        "PROFILE" => Box::new(cluster.profiles.values().map(|row| &*row.name)),
        "SHAPE" => Box::new(cluster.shapes.values().map(|row| &*row.name)),
        "GROUP" => Box::new(cluster.groups.keys().map(|name| &**name)),
        "CLUSTER" => Box::new(SAMPLES.iter().map(|sample| sample.name)),
        "TOUR" => Box::new(TOURS.iter().map(|tour| tour.name)),
        "KIND" => Box::new(
            ["DOMAIN", "JOB", "NODE", "CONSUMER"]
                .into_iter()
                .flat_map(|kind| things(cluster, kind)),
        ),
        _ => Box::new(std::iter::empty()),
    }
}

impl Prompt {
    pub fn with(text: &str) -> Self {
        Self { input: Input::new(text.to_owned()), ..Self::default() }
    }

    pub fn edit(&mut self) -> &mut Input {
        (self.cycle, self.recalled) = (None, None);
        &mut self.input
    }

    /// The finished words of the last command on the line, and the word being typed.
    fn words(&self) -> (Vec<String>, &str) {
        let command = self.input.value().rsplit(';').next().unwrap_or("");
        let (before, word) = command.rsplit_once(' ').unwrap_or(("", command));
        (split_words(before).unwrap_or_default(), word)
    }

    /// The commands that what is typed so far could become.
    pub fn verbs(&self) -> Vec<&'static Verb> {
        let (words, word) = self.words();
        let typed = [words.join(" "), word.to_owned()].join(" ").trim().to_lowercase();
        find_verb(&words).map_or_else(
            || {
                verbs()
                    .filter(|verb| verb.words().collect::<Vec<_>>().join(" ").starts_with(&typed))
                    .collect()
            },
            |verb| vec![verb],
        )
    }

    fn candidates(&self, workspace: &Workspace) -> Vec<String> {
        let (cluster, (words, word)) = (workspace.cluster(), self.words());
        let start = word.trim_start_matches(['\'', '"']).to_lowercase();
        let begins = |candidate: &str| {
            candidate.get(..start.len()).is_some_and(|head| head.to_lowercase() == start)
        };
        let Some(verb) = find_verb(&words) else {
            let mut next: Vec<_> = self
                .verbs()
                .iter()
                .filter_map(|verb| verb.words().nth(words.len()))
                .map(str::to_owned)
                .collect();
            next.dedup();
            return next;
        };
        let (options, given) = (verb.options(), &words[verb.words().count()..]);
        let awaited = options.iter().find(|key| {
            given.last() == Some(&option_name(key.name)) && !matches!(key.form, Form::Flag)
        });
        let argument = verb
            .arguments()
            .nth(given.len())
            .filter(|_| !word.starts_with('-') && given.iter().all(|word| !word.starts_with("--")));
        let all = match (awaited, argument) {
            (Some(_), _) | (_, Some(_)) if verb.words().eq(["scenario"]) => {
                workspace.scenario_names().map(|name| name.to_string()).collect()
            }
            (Some(&key), _) => option_choices(cluster, key),
            (_, Some("NAME")) if verb.words().eq(["when"]) => things(cluster, "JOB")
                .chain(things(cluster, "NODE"))
                .filter(|name| begins(name))
                .take(MOST_CANDIDATES)
                .map(str::to_owned)
                .collect(),
            (_, Some("KEY")) => setting_names(),
            (_, Some("[NAME]")) => things(cluster, &given[0].to_uppercase())
                .filter(|name| begins(name))
                .take(MOST_CANDIDATES)
                .map(str::to_owned)
                .collect(),
            (_, Some(argument)) => things(cluster, argument)
                .filter(|name| begins(name))
                .take(MOST_CANDIDATES)
                .map(str::to_owned)
                .collect(),
            _ => options.iter().map(|key| option_name(key.name)).collect(),
        };
        all.iter().filter(|candidate| begins(candidate)).map(|candidate| quote(candidate)).collect()
    }

    /// The candidates that Tab is going through, and the one that it is at.
    pub fn cycling(&self) -> Option<(&[String], usize)> {
        self.cycle.as_ref().map(|(_, candidates, at)| (&candidates[..], *at))
    }

    pub fn complete(&mut self, workspace: &Workspace, forward: bool) {
        let (stem, candidates, at) = match self.cycle.take() {
            Some((stem, candidates, at)) => (
                stem,
                candidates.clone(),
                (at + if forward { 1 } else { candidates.len() - 1 }) % candidates.len(),
            ),
            None => (
                self.input.value().strip_suffix(self.words().1).unwrap_or("").to_owned(),
                self.candidates(workspace),
                0,
            ),
        };
        match &candidates[..] {
            [] => {}
            [only] => self.input = Input::new(format!("{stem}{only} ")),
            _ => {
                (self.input, self.cycle) =
                    (Input::new(format!("{stem}{}", candidates[at])), Some((stem, candidates, at)))
            }
        }
    }

    pub fn is_recalling(&self) -> bool {
        self.recalled.is_some()
    }

    pub fn recall(&mut self, history: &[String], older: bool) {
        let (back, draft) =
            self.recalled.take().unwrap_or_else(|| (0, self.input.value().to_owned()));
        let back = if older { (back + 1).min(history.len()) } else { back.saturating_sub(1) };
        self.input = Input::new(history.get(history.len() - back).unwrap_or(&draft).clone());
        (self.cycle, self.recalled) = (None, (back > 0).then_some((back, draft)));
    }
}
