//! The `:` line, with completion, history, and a guide to the commands.

use ratatui::layout::Rect;
use tui_input::Input;

use crate::console::basics::direction::Direction;
use crate::console::overlays::completion::PartialCommand;
use crate::console::overlays::help::is_offered;
use crate::console::overlays::verdict::state::{InvalidCommand, VerdictState};
use crate::console::widgets::canvas::Canvas;
use crate::engine::Cluster;
use crate::language::ParseError;
use crate::language::grammar::option_name;
use crate::report::page::{Page, Table, Tone};
use crate::workspace::Workspace;

#[derive(Default)]
pub struct Prompt {
    pub input: Input,
    completion: Option<Completion>,
    history_place: Option<HistoryPlace>,
}

/// The state while Tab cycles through several completions.
struct Completion {
    /// The line up to the word that is being completed.
    stem: String,
    candidates: Vec<String>,
    index: usize,
}

/// The state while the arrow keys browse earlier commands.
struct HistoryPlace {
    steps_back: usize,
    /// The line that was being typed, which comes back after the newest entry.
    draft: String,
}

impl Prompt {
    pub fn with(text: &str) -> Self {
        Self { input: Input::new(text.to_owned()), ..Self::default() }
    }

    /// The input, for the user to edit. That ends any completion or browsing of the history.
    pub fn edit(&mut self) -> &mut Input {
        self.completion = None;
        self.history_place = None;
        &mut self.input
    }

    /// Completes the last word, or moves on to its next completion.
    pub fn complete(&mut self, workspace: &Workspace, direction: Direction) {
        let completion = match self.completion.take() {
            Some(earlier) => Completion {
                index: direction.step(earlier.index, earlier.candidates.len()),
                ..earlier
            },
            None => {
                let line = self.input.value();
                let command = PartialCommand::of(line);
                let stem = line.strip_suffix(command.last_word).unwrap_or("").to_owned();
                Completion { stem, candidates: command.completions(workspace), index: 0 }
            }
        };
        match completion.candidates.as_slice() {
            [] => {}
            // A folder is not yet a whole path.
            [only] if only.trim_end_matches('\'').ends_with('/') => {
                self.input = Input::new(format!("{}{only}", completion.stem));
            }
            [only] => self.input = Input::new(format!("{}{only} ", completion.stem)),
            several => {
                self.input =
                    Input::new(format!("{}{}", completion.stem, several[completion.index]));
                self.completion = Some(completion);
            }
        }
    }

    pub fn is_in_history(&self) -> bool {
        self.history_place.is_some()
    }

    /// Replaces the line with an older or a newer entry of `history`, whose newest entry is last.
    pub fn browse_history(&mut self, history: &[String], direction: Direction) {
        let mut place = self.history_place.take().unwrap_or_else(|| HistoryPlace {
            steps_back: 0,
            draft: self.input.value().to_owned(),
        });
        place.steps_back = match direction {
            Direction::Backward => (place.steps_back + 1).min(history.len()),
            Direction::Forward => place.steps_back.saturating_sub(1),
        };
        let line = history.get(history.len() - place.steps_back).unwrap_or(&place.draft);
        self.input = Input::new(line.clone());
        self.completion = None;
        if place.steps_back > 0 {
            self.history_place = Some(place);
        }
    }

    /// Lists the commands that the line could become. The list fills the area below the panes until
    /// the line is a valid command with a result to preview.
    pub fn draw_guide(
        &self,
        canvas: &mut Canvas<'_>,
        area: Rect,
        cluster: &Cluster,
        verdict: &VerdictState,
    ) {
        let verbs = PartialCommand::of(self.input.value()).possible_verbs();
        let mut page = Page::default();
        if let Some(completion) = &self.completion {
            let mut words = completion.candidates.clone();
            words[completion.index].insert(0, '▸');
            page.add_line(Tone::Heading, words.join(" "));
        }
        // While several commands still match, the line is only incomplete, so no error is shown.
        if let VerdictState::Invalid(error) = verdict
            && verbs.len() <= 1
        {
            let is_unknown_command =
                matches!(error, InvalidCommand::Parse(ParseError::UnknownCommand { .. }));
            if is_unknown_command && verbs.len() == 1 {
                page.add_line(Tone::Warning, "Tab completes it.");
            } else {
                page.add_line(Tone::Warning, cluster.terms().reword(&error.to_string()));
            }
        }

        let mut table = Table::without_headings(2);
        for verb in verbs.iter().filter(|verb| verbs.len() == 1 || is_offered(cluster, verb)) {
            let summary = cluster.terms().translate(verb.summary);
            table.row(Tone::Plain, vec![verb.usage.into(), summary.into()]);
        }
        page.table(table);
        if let [verb] = verbs[..] {
            let options: Vec<_> = verb.options().iter().map(|key| option_name(key.name)).collect();
            page.add_line(Tone::Muted, options.join(" "));
        }
        let inner = canvas.panel(area, "Commands");
        canvas.text(inner, &page.lines(), " type to narrow the list");
    }
}
