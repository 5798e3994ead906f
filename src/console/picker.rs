//! A short list to choose one thing from, which typing narrows.

use tui_input::Input;

use crate::console::effect::Effect;
use crate::console::sifting::Filter;

pub struct Choice {
    pub name: String,
    /// What sort of thing it is, where the list has several sorts.
    pub kind: &'static str,
    pub summary: String,
    pub effect: Effect,
}

pub struct Picker {
    pub title: &'static str,
    choices: Vec<Choice>,
    pub input: Input,
    /// Among those that are listed.
    at: usize,
}

impl Picker {
    pub fn new(title: &'static str, choices: Vec<Choice>) -> Self {
        Self { title, choices, input: Input::default(), at: 0 }
    }

    /// The positions of those that match what is typed; those whose names do come first.
    fn matching(&self) -> Vec<usize> {
        let (filter, choices) = (Filter::new(self.input.value()), &self.choices);
        let passes = |Choice { name, kind, summary, .. }: &Choice| {
            filter.passes([name, *kind, summary].into_iter())
        };
        let mut found: Vec<_> = (0..choices.len()).filter(|&at| passes(&choices[at])).collect();
        found.sort_by_key(|&at| !filter.passes([&*choices[at].name, choices[at].kind].into_iter()));
        found
    }

    pub fn listed(&self) -> Vec<&Choice> {
        self.matching().into_iter().map(|at| &self.choices[at]).collect()
    }

    pub fn choice_count(&self) -> usize {
        self.choices.len()
    }

    pub fn at(&self) -> usize {
        self.at
    }

    pub fn edit(&mut self) -> &mut Input {
        self.at = 0;
        &mut self.input
    }

    pub fn step(&mut self, forward: bool) {
        let count = self.matching().len().max(1);
        self.at = (self.at + if forward { 1 } else { count - 1 }) % count;
    }

    pub fn pick(&mut self) -> Option<Effect> {
        let at = *self.matching().get(self.at)?;
        Some(self.choices.swap_remove(at).effect)
    }
}
