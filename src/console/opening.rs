//! Leaving one cluster for another: a new one, a file, a sample or a tour.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::console::app::App;
use crate::console::editor::Editor;
use crate::console::effect::Effect;
use crate::console::farewell;
use crate::console::picker::{Choice, Picker};
use crate::console::prompt::Prompt;
use crate::console::tour::{TOURS, Tour};
use crate::console::worker::Task;
use crate::file::samples::{EMPTY, SAMPLES};
use crate::language::request::Opening;
use crate::report::figures::natural;
use crate::report::page::Tone;
use crate::workspace::{Origin, Workspace, sample_or_file};

const MOST_FILES: usize = 50;

/// A cluster that is being read. The one that is open stays until it has come.
pub struct Arrival {
    pub text: String,
    pub task: Task<Result<Workspace, String>>,
    tour: Option<Tour>,
}

fn choice(name: &str, kind: &'static str, summary: &str, opening: Opening) -> Choice {
    Choice { name: name.into(), kind, summary: summary.into(), effect: Effect::Switch(opening) }
}

fn tours() -> impl Iterator<Item = Choice> {
    TOURS.iter().map(|tour| {
        choice(tour.name, "tour", tour.summary(), Opening::Tour(Some(tour.name.into())))
    })
}

/// The TOML files of the working folder.
fn files() -> Vec<Choice> {
    let names = std::fs::read_dir(".")
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| PathBuf::from(entry.file_name()));
    let is_toml =
        |path: &PathBuf| path.extension().is_some_and(|end| end.eq_ignore_ascii_case("toml"));
    let file = |path: PathBuf| {
        choice(&path.to_string_lossy(), "file", "", Opening::Cluster(Some(path.clone())))
    };
    let mut files: Vec<_> = names.filter(is_toml).map(file).collect();
    files.sort_by(|a, b| natural(&a.name, &b.name));
    files.truncate(MOST_FILES);
    files
}

fn everything() -> Vec<Choice> {
    let new = choice("new", "", "An empty cluster, to fill in forms.", Opening::New(None));
    let elsewhere = Choice {
        name: "another file".into(),
        kind: "",
        summary: "Type its path.".into(),
        effect: Effect::Open(Editor::Prompt(Prompt::with("open "))),
    };
    let samples = SAMPLES.iter().filter(|sample| sample.name != EMPTY);
    let samples = samples.map(|sample| {
        choice(sample.name, "sample", sample.summary(), Opening::Cluster(Some(sample.name.into())))
    });
    [new, elsewhere].into_iter().chain(files()).chain(samples).chain(tours()).collect()
}

fn tour_and_origin(name: &Path) -> Result<(Origin, Option<Tour>), String> {
    Tour::find(name).map(|(tour, origin)| (origin, Some(tour)))
}

impl App {
    /// Why the open cluster cannot be left now.
    fn holds_back(&self) -> Option<String> {
        let would_be_lost = self.journal_failure().is_some() && self.model.workspace.is_unsaved();
        match &self.running {
            Some(running) => Some(format!("Wait for {}, or cancel it.", running.text)),
            None => would_be_lost.then(|| {
                "Save first: the changes could not be journalled, and would be lost.".into()
            }),
        }
    }

    pub fn open(&mut self, opening: Opening) {
        self.clock.next_beat = None;
        if let Some(reason) = self.holds_back() {
            return self.say(Tone::Warning, reason);
        }
        let mut offer =
            |title, choices| self.editor = Some(Editor::Picker(Picker::new(title, choices)));
        let found = match opening {
            Opening::Cluster(None) => return offer("Open", everything()),
            Opening::Tour(None) => return offer("Tours", tours().collect()),
            Opening::New(None) => Ok((Origin::Sample(EMPTY), None)),
            Opening::New(Some(path)) => {
                Origin::create(&path).map(|origin| (origin, None)).map_err(String::from)
            }
            Opening::Cluster(Some(name)) => Ok((sample_or_file(&name), None)),
            Opening::Tour(Some(name)) => tour_and_origin(&name),
        };
        match found {
            Ok((origin, tour)) => {
                let text = format!("opening {}", origin.names().0);
                let task = self.worker.spawn(|cancel, send| {
                    send(Workspace::open(origin, cancel).map_err(String::from))
                });
                self.arrival = Some(Arrival { text, task, tour });
                self.collect_arrival(super::app::PATIENCE);
            }
            Err(error) => self.fail(&error),
        }
    }

    /// True if there is news.
    pub fn collect_arrival(&mut self, patience: Duration) -> bool {
        let Some(mut arrival) = self.arrival.take() else { return false };
        match arrival.task.next(arrival.task.started + patience) {
            Some(Ok(workspace)) => self.switch_to(workspace, arrival.tour),
            Some(Err(error)) => self.fail(&error),
            None if arrival.task.is_done() => {
                self.say(Tone::Bad, format!("{} could not be started.", arrival.text))
            }
            None => {
                self.arrival = Some(arrival);
                return false;
            }
        }
        true
    }

    /// Only the settings and the history of the `:` line carry over.
    fn switch_to(&mut self, workspace: Workspace, tour: Option<Tour>) {
        let last_words = farewell(&self.model.workspace, Vec::new(), ":open").pop();
        let next = Self::new(workspace, self.config.clone(), tour, self.journals.clone());
        let old = std::mem::replace(self, next);
        // The event loop listens to the first worker.
        (self.worker, self.history) = (old.worker, old.history);
        // Its journal is free once the old workspace has gone, in case this is the same cluster
        // again.
        drop(old.model);
        self.look_for_journals();
        last_words.into_iter().for_each(|words| self.say(Tone::Warning, words));
    }
}
