//! A tour is a commented script that is played a step at a time in the real console.
//!
//! The comment above a command is its caption. The opening comment is the introduction, and a
//! closing comment is the last step. A comment that begins with `#!` is a directive: `cluster
//! NAME`, `tab NAME`, `pane NAME`, `select NAME`, or `shows TEXT`. A test checks that the screen
//! has the text of each `shows`.

use std::path::Path;

use crate::file::disk::shown_path;
use crate::file::samples::{DEMO, Sample};
use crate::file::seal::unsealed;
use crate::file::{FileError, MAX_BYTES, TextFile};
use crate::language::script::{ScriptError, Statement, parse_script};
use crate::language::text::{printable, same_word, shown};
use crate::report::answers::advice;
use crate::report::chart::Chart;
use crate::report::page;
use crate::report::page::Page;
use crate::workspace::{Answer, Origin, Workspace, sample_or_file};

pub struct BuiltInTour {
    pub name: &'static str,
    pub text: &'static str,
}

macro_rules! tours {
    ($($name:literal),*) => {
        &[$(BuiltInTour {
            name: $name,
            text: include_str!(concat!("../../../tours/", $name, ".allot")),
        }),*]
    };
}

pub const TOURS: &[BuiltInTour] = tours![
    "node-loss",
    "planning",
    "rightsize",
    "estate",
    "rules",
    "kubernetes",
    "slurm",
    "endeca",
    "deployr",
    "panda",
    "symphony",
    "orion"
];

impl BuiltInTour {
    /// The first line of the opening comment.
    pub fn summary(&self) -> &'static str {
        self.text.lines().next().unwrap_or("").trim_start_matches("# ")
    }
}

#[derive(Debug, thiserror::Error)]
pub enum TourError {
    #[error("{} is neither a script nor a tour; `allot tour` lists the tours", shown(.name))]
    NotFound { name: String },
    #[error("{name} has no commands to play")]
    NoCommands { name: String },
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Script(#[from] ScriptError),
}

/// A `#!` line, such as `#! tab Nodes`.
#[derive(Clone)]
struct Directive {
    word: String,
    argument: String,
}

#[derive(Default)]
pub struct TourStep {
    pub caption: String,
    /// The command that the step runs. The introduction and the closing step have none.
    pub statement: Option<Statement>,
    directives: Vec<Directive>,
    /// The command's answer, once it has run. With a chart, this has only the important lines.
    pub answer: Vec<page::Line>,
    pub chart: Option<Chart>,
    /// The workspace before the command ran, which going back restores.
    pub before: Option<Workspace>,
}

impl TourStep {
    /// The arguments of the step's directives that begin with `word`.
    pub fn directives(&self, word: &str) -> impl Iterator<Item = &str> {
        self.directives
            .iter()
            .filter(move |directive| same_word(&directive.word, word))
            .map(|directive| directive.argument.as_str())
    }

    fn shows_pane(&self, title: &str) -> bool {
        self.directives("pane").any(|pane| same_word(pane, title))
    }
}

pub struct Tour {
    pub name: String,
    /// The first step is the introduction.
    pub steps: Vec<TourStep>,
    /// The index of the step that is shown.
    pub current: usize,
}

impl Tour {
    pub fn parse(name: &str, text: &str) -> Result<Self, TourError> {
        let text = &*unsealed(text);
        let mut statements = parse_script(name, text)?.into_iter().peekable();
        let mut steps = Vec::new();
        let mut step = TourStep::default();
        for (number, line) in (1..).zip(text.lines()) {
            let line = printable(line.trim());
            if let Some(directive) = line.strip_prefix("#!") {
                if let Some((word, argument)) = directive.trim().split_once(' ') {
                    step.directives
                        .push(Directive { word: word.into(), argument: argument.trim().into() });
                }
            } else if let Some(comment) = line.strip_prefix('#') {
                step.caption = format!("{} {}", step.caption, comment.trim()).trim().to_owned();
            } else if line.is_empty() && steps.is_empty() && !step.caption.is_empty() {
                // The first empty line after a comment ends the introduction.
                steps.push(std::mem::take(&mut step));
            }

            while let Some(statement) = statements.next_if(|statement| statement.line == number) {
                if steps.is_empty() {
                    let caption = format!("Each press of Space runs the next command of {name}.");
                    steps.push(TourStep {
                        caption,
                        directives: step.directives.clone(),
                        ..TourStep::default()
                    });
                }
                steps.push(TourStep { statement: Some(statement), ..std::mem::take(&mut step) });
            }
        }
        if !step.caption.is_empty() {
            steps.push(step);
        }
        if steps.iter().all(|step| step.statement.is_none()) {
            return Err(TourError::NoCommands { name: name.into() });
        }
        Ok(Self { name: name.into(), steps, current: 0 })
    }

    /// Reads the script at `path`, or else the built-in tour of that name. Also returns the cluster
    /// that the tour is played on.
    pub fn find(path: &Path) -> Result<(Self, Origin), TourError> {
        let name = path.to_string_lossy();
        if !path.is_file()
            && let Some(built_in) = TOURS.iter().find(|tour| same_word(tour.name, &name))
        {
            let tour = Self::parse(built_in.name, built_in.text)?;
            let origin = tour.cluster_origin(None);
            return Ok((tour, origin));
        }
        if !path.exists() {
            return Err(TourError::NotFound { name: name.into() });
        }
        let tour = Self::parse(&shown_path(path), &TextFile::read(path, MAX_BYTES)?.text)?;
        let origin = tour.cluster_origin(path.parent());
        Ok((tour, origin))
    }

    /// The cluster that the `cluster` directive names. A file in the script's `folder` comes first,
    /// then a sample, and then any other file.
    fn cluster_origin(&self, folder: Option<&Path>) -> Origin {
        let name = self.steps[0].directives("cluster").next().unwrap_or(DEMO);
        if let Some(path) = folder.map(|folder| folder.join(name))
            && path.is_file()
        {
            Origin::File(path)
        } else if let Some(sample) = Sample::named(name) {
            Origin::Sample(sample.name)
        } else {
            sample_or_file(Path::new(name))
        }
    }

    pub fn step(&self) -> &TourStep {
        &self.steps[self.current]
    }

    pub fn has_next(&self) -> bool {
        self.current + 1 < self.steps.len()
    }

    /// Stores the answer to the current step's command. `page` is that answer in full.
    pub fn set_answer(&mut self, answer: &Answer, page: &Page) {
        let step = &mut self.steps[self.current];
        step.answer = page.lines();
        step.chart = None;
        match answer {
            Answer::Advice(found) => {
                let description = advice::describe(found);
                if description.chart.is_some() {
                    step.answer =
                        vec![page::Line { tone: description.tone, text: description.headline }];
                    step.answer.extend(
                        description
                            .details
                            .lines()
                            .into_iter()
                            .filter(|line| line.tone.stands_out()),
                    );
                    step.chart = description.chart;
                }
            }
            // A pane already shows the table, so the headline is enough.
            Answer::Compare(_) if step.shows_pane("scenarios") => step.answer.truncate(1),
            Answer::Usage(..) if step.shows_pane("usage") => step.answer.truncate(1),
            _ => {}
        }
    }
}
