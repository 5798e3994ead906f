//! A commented script, played a step at a time in the real console.
//!
//! The comment above a command is its caption; the opening comment is the introduction, and a
//! closing one the last word. A comment that begins with `#!` is a direction: `cluster NAME`, `tab
//! NAME`, `pane NAME`, `select NAME`, or `shows TEXT` for what the screen must then show, which a
//! test checks.

use std::path::Path;

use crossterm::event::KeyCode;

use crate::console::app::App;
use crate::console::panes::PaneId;
use crate::console::requests::Queued;
use crate::console::tabs::Tab;
use crate::engine::settings::Keyword;
use crate::engine::shares::consumer_key;
use crate::file::disk::shown_path;
use crate::file::samples::{DEMO, Sample};
use crate::file::seal::unsealed;
use crate::file::{MOST_BYTES, TextFile};
use crate::language::script::{Statement, parse_script};
use crate::language::text::{printable, same_word, shown};
use crate::report::answers::advice;
use crate::report::answers::advice::Worded;
use crate::report::chart::Chart;
use crate::report::page::{Line, Page};
use crate::workspace::{Answer, Origin, Workspace, sample_or_file};

pub struct BuiltIn {
    pub name: &'static str,
    pub text: &'static str,
}

macro_rules! tours {
    ($($name:literal),*) => {
        &[$(BuiltIn { name: $name, text: include_str!(concat!("../../tours/", $name, ".allot")) }),*]
    };
}

pub const TOURS: &[BuiltIn] = tours![
    "node-loss",
    "planning",
    "rules",
    "kubernetes",
    "slurm",
    "endeca",
    "deployr",
    "panda",
    "symphony",
    "orion"
];

impl BuiltIn {
    pub fn summary(&self) -> &'static str {
        self.text.lines().next().unwrap_or("").trim_start_matches("# ")
    }
}

#[derive(Default)]
pub struct Step {
    pub caption: String,
    pub statement: Option<Statement>,
    directions: Vec<(String, String)>,
    /// The command's answer, once it has run.
    pub answer: Vec<Line>,
    /// With a chart, the answer is only what stands out.
    pub chart: Option<Chart>,
    /// What going back from this step restores.
    before: Option<Workspace>,
}

impl Step {
    pub fn directions(&self, word: &str) -> impl Iterator<Item = &str> {
        self.directions
            .iter()
            .filter(move |(direction, _)| same_word(direction, word))
            .map(|(_, argument)| argument.as_str())
    }
}

pub struct Tour {
    pub name: String,
    /// The first is the introduction.
    pub steps: Vec<Step>,
    pub at: usize,
}

impl Tour {
    pub fn parse(name: &str, text: &str) -> Result<Self, String> {
        let text = &*unsealed(text);
        let mut statements = parse_script(name, text)?.into_iter().peekable();
        let (mut steps, mut step) = (Vec::new(), Step::default());
        for (number, line) in (1..).zip(text.lines().map(|line| printable(line.trim()))) {
            if let Some(direction) = line.strip_prefix("#!") {
                step.directions.extend(
                    direction
                        .trim()
                        .split_once(' ')
                        .map(|(word, argument)| (word.to_owned(), argument.trim().to_owned())),
                );
            } else if let Some(comment) = line.strip_prefix('#') {
                step.caption = format!("{} {}", step.caption, comment.trim()).trim().to_owned();
            } else if line.is_empty() && steps.is_empty() && !step.caption.is_empty() {
                steps.push(std::mem::take(&mut step));
            }
            while let Some(statement) = statements.next_if(|statement| statement.line == number) {
                if steps.is_empty() {
                    let caption = format!("Each press of Space runs the next command of {name}.");
                    steps.push(Step {
                        caption,
                        directions: step.directions.clone(),
                        ..Step::default()
                    });
                }
                steps.push(Step { statement: Some(statement), ..std::mem::take(&mut step) });
            }
        }
        steps.extend(Some(step).filter(|step| !step.caption.is_empty()));
        if steps.iter().all(|step| step.statement.is_none()) {
            Err(format!("{name} has no commands to play"))
        } else {
            Ok(Self { name: name.to_owned(), steps, at: 0 })
        }
    }

    /// A script, or else a built-in tour; and the cluster that it asks for.
    pub fn find(name: &Path) -> Result<(Self, Origin), String> {
        let built_in = TOURS
            .iter()
            .find(|tour| same_word(tour.name, &name.to_string_lossy()))
            .filter(|_| !name.is_file());
        let tour = match built_in {
            Some(tour) => Self::parse(tour.name, tour.text)?,
            None if !name.exists() => {
                return Err(format!(
                    "{} is neither a script nor a tour; `allot tour` lists the tours",
                    shown(&name.to_string_lossy())
                ));
            }
            None => Self::parse(&shown_path(name), &TextFile::read(name, MOST_BYTES)?.text)?,
        };
        let cluster = tour.steps[0].directions("cluster").next().unwrap_or(DEMO);
        let beside = name
            .parent()
            .map(|folder| folder.join(cluster))
            .filter(|path| built_in.is_none() && path.is_file());
        let sample = Sample::named(cluster).map(|sample| Origin::Sample(sample.name));
        let origin = beside
            .map(Origin::File)
            .or(sample)
            .unwrap_or_else(|| sample_or_file(Path::new(cluster)));
        Ok((tour, origin))
    }

    pub fn step(&self) -> &Step {
        &self.steps[self.at]
    }

    pub fn show(&mut self, answer: &Answer, page: &Page) {
        let step = &mut self.steps[self.at];
        let worded =
            if let Answer::Advice(found) = answer { Some(advice::worded(found)) } else { None };
        (step.answer, step.chart) = match worded {
            Some(Worded { tone, headline: text, chart: chart @ Some(_), details, .. }) => {
                let leading = details.lines().into_iter().filter(|line| line.tone.stands_out());
                ([Line { tone, text }].into_iter().chain(leading).collect(), chart)
            }
            // The Scenarios pane has the table.
            _ if matches!(answer, Answer::Compare(_))
                && step.directions("pane").any(|it| same_word(it, "scenarios")) =>
            {
                (page.lines().into_iter().take(1).collect(), None)
            }
            _ => (page.lines(), None),
        };
    }
}

impl App {
    /// Follows the directions that hold at the present step.
    pub fn stage_tour(&mut self) {
        let Some(tour) = &self.tour else { return };
        let tab =
            tour.steps[..=tour.at].iter().rev().find_map(|step| step.directions("tab").next());
        let is_named = |each: &Tab| tab.is_some_and(|tab| same_word(tab, each.word()));
        self.tab = Tab::ALL.iter().copied().find(is_named).unwrap_or(self.tab);
        let is_named = |&pane: &PaneId| {
            tour.step().directions("pane").any(|name| same_word(name, self.panes[pane].title()))
        };
        self.focus.retain(|&tab, pane| tab != self.tab || !pane.is_tucked());
        self.focus.extend(PaneId::ALL.iter().copied().find(is_named).map(|pane| (self.tab, pane)));
        for name in tour.step().directions("select") {
            for pane in [PaneId::Nodes, PaneId::Domains, PaneId::Jobs, PaneId::Questions] {
                self.panes[pane].state_mut().select_name(name.into());
            }
            if let Some(consumer) =
                self.model.cluster().consumers.values().find(|consumer| &*consumer.name == name)
            {
                for pane in [PaneId::Shares, PaneId::Capabilities] {
                    self.panes[pane]
                        .state_mut()
                        .select_name(consumer_key(&consumer.spec.group, name));
                }
            }
        }
    }

    /// False if the key is not the tour's; all others work as usual, so that the user can take
    /// over.
    pub fn tour_key(&mut self, key: KeyCode) -> bool {
        let is_busy = self.busy().is_some();
        let Some(tour) = &mut self.tour else { return false };
        match key {
            KeyCode::Char(' ') | KeyCode::Right | KeyCode::Left | KeyCode::Backspace if is_busy => {
                return true;
            }
            KeyCode::Char(' ') | KeyCode::Right if tour.at + 1 < tour.steps.len() => {
                tour.at += 1;
                let step = &mut tour.steps[tour.at];
                (step.before, step.answer) = (Some(self.model.workspace.clone()), Vec::new());
                if let Some(Statement { text, request, .. }) = step.statement.clone() {
                    let mut request =
                        crate::file::migrate::request(request, self.model.workspace.cluster());
                    self.fill_in(&mut request);
                    self.enqueue(Queued::Step { text, request });
                }
            }
            KeyCode::Left | KeyCode::Backspace => {
                if let Some(before) = tour.steps[tour.at].before.take() {
                    self.model.workspace.rewind(before);
                    (tour.at, self.changed) = (tour.at - 1, None);
                }
            }
            KeyCode::Char(' ') | KeyCode::Right => {}
            KeyCode::Esc if !is_busy => self.tour = None,
            _ => return false,
        }
        self.stage_tour();
        true
    }
}
