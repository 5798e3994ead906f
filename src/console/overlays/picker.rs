//! A short list to choose one entry from, which typing narrows.

use ratatui::layout::Rect;
use ratatui::style::Style;
use tui_input::Input;

use crate::console::basics::direction::Direction;
use crate::console::basics::filter::Filter;
use crate::console::list::effect::Effect;
use crate::console::widgets::canvas::{Canvas, below, gutter};
use crate::console::widgets::columns::{cell, untitled};
use crate::console::widgets::grid_builder::GridBuilder;
use crate::console::widgets::input::draw_input;
use crate::console::widgets::text::styled;
use crate::language::text::printable;

pub struct Choice {
    pub name: String,
    /// The kind of entry, such as `file` or `tour`, in a list that mixes kinds.
    pub kind: &'static str,
    pub summary: String,
    pub effect: Effect,
}

pub struct Picker {
    title: &'static str,
    choices: Vec<Choice>,
    input: Input,
    /// The position of the selected choice among those that match the input.
    cursor: usize,
}

impl Picker {
    pub fn new(title: &'static str, choices: Vec<Choice>) -> Self {
        Self { title, choices, input: Input::default(), cursor: 0 }
    }

    /// The indexes of the choices that match the input. Those that match only by their summary come
    /// last.
    fn matching(&self) -> Vec<usize> {
        let filter = Filter::new(self.input.value());
        let mut by_name = Vec::new();
        let mut by_summary = Vec::new();
        for (index, Choice { name, kind, summary, .. }) in self.choices.iter().enumerate() {
            if filter.matches(&[name, kind]) {
                by_name.push(index);
            } else if filter.matches(&[name, kind, summary]) {
                by_summary.push(index);
            }
        }
        [by_name, by_summary].concat()
    }

    /// The input, for the user to edit. The cursor goes back to the first match.
    pub fn edit(&mut self) -> &mut Input {
        self.cursor = 0;
        &mut self.input
    }

    pub fn move_cursor(&mut self, direction: Direction) {
        self.cursor = direction.step(self.cursor, self.matching().len());
    }

    /// Takes the selected choice out of the list, and returns its effect.
    pub fn take_selected(&mut self) -> Option<Effect> {
        let index = *self.matching().get(self.cursor)?;
        Some(self.choices.swap_remove(index).effect)
    }

    /// The height of a frame that shows the input and every choice.
    pub fn full_height(&self) -> u16 {
        self.choices.len().saturating_add(3).try_into().unwrap_or(u16::MAX)
    }

    pub fn draw(&self, canvas: &mut Canvas<'_>, area: Rect) {
        let theme = canvas.theme;
        let inner = canvas.active_panel(area, self.title);
        let shows_cursor = true;
        draw_input(canvas, inner, "/", &self.input, shows_cursor);
        let list = below(inner, 1);
        let matching = self.matching();
        let Some(&selected) = matching.get(self.cursor) else {
            return canvas.placeholder(list, "Nothing matches.");
        };

        let top = (self.cursor + 1).saturating_sub(list.height.into());
        let name_style = |index| if index == selected { theme.selection } else { Style::new() };
        let mut grid = GridBuilder::of(matching[top..].iter().copied());
        grid.column(untitled(), &|&index| {
            cell(printable(&self.choices[index].name), name_style(index))
        });
        grid.column(untitled(), &|&index| cell(self.choices[index].kind, theme.accent));
        grid.column(untitled(), &|&index| {
            cell(printable(&self.choices[index].summary), theme.muted)
        });
        grid.build().draw(canvas, list);
        canvas.put(gutter(list), self.cursor.saturating_sub(top), &styled("▸", theme.accent));

        let hidden = matching.len().saturating_sub(top + usize::from(list.height));
        if hidden > 0 {
            canvas.footnote(area, &format!("{hidden} more ▾"));
        }
    }
}
