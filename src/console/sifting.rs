//! How a list is filtered, sorted and folded, and how names are compared for that.

use std::collections::HashSet;

use crate::engine::{Name, keywords};
use crate::report::figures::natural;

keywords!(
    /// For a pane whose rows have one order.
    Unsorted {}
);

pub struct Sifting<'a, S> {
    pub filter: Filter,
    /// `None` for the order in which the rows come.
    pub sort: Option<S>,
    /// The names of the rows that have been folded or unfolded.
    pub toggled: &'a HashSet<Name>,
}

pub fn sort_by_name<'a, I: Copy>(ids: &mut Vec<I>, name: impl Fn(I) -> &'a Name) {
    let mut named: Vec<_> = ids.iter().map(|&id| (name(id), id)).collect();
    named.sort_by(|a, b| natural(a.0, b.0));
    *ids = named.into_iter().map(|(_, id)| id).collect();
}

/// Every word of the filter is in one of the texts, in any letter case.
pub struct Filter(Vec<String>);

impl Filter {
    pub fn new(typed: &str) -> Self {
        Self(typed.split_whitespace().map(str::to_lowercase).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn passes<'a>(&self, texts: impl Iterator<Item = &'a str> + Clone) -> bool {
        let holds = |text: &str, word: &str| match text.is_ascii() {
            true => text
                .as_bytes()
                .windows(word.len())
                .any(|window| window.eq_ignore_ascii_case(word.as_bytes())),
            false => text.to_lowercase().contains(word),
        };
        self.0.iter().all(|word| texts.clone().any(|text| holds(text, word)))
    }
}
