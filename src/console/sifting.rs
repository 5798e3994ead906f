//! How a list is filtered, sorted and folded, and how names are compared for that.

use std::cmp::Ordering;
use std::collections::HashSet;

use crate::engine::{Name, keywords};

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

/// By value: `n2` comes before `n10`.
pub fn natural(a: &str, b: &str) -> Ordering {
    fn pieces(text: &str) -> impl Iterator<Item = (usize, &[u8])> {
        text.as_bytes().chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit()).map(|piece| {
            match piece[0].is_ascii_digit() {
                true => Some(&piece[piece.iter().take_while(|&&digit| digit == b'0').count()..])
                    .map_or((0, piece), |digits| (digits.len(), digits)),
                false => (usize::MAX - usize::from(u8::MAX - piece[0].to_ascii_lowercase()), &[][..]),
            }
        })
    }
    pieces(a).cmp(pieces(b)).then_with(|| a.cmp(b))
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
            true => text.as_bytes().windows(word.len()).any(|window| window.eq_ignore_ascii_case(word.as_bytes())),
            false => text.to_lowercase().contains(word),
        };
        self.0.iter().all(|word| texts.clone().any(|text| holds(text, word)))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_sort_by_value() {
        let mut names = ["n10", "N3", "n2", "n02b", "a", "n"];
        names.sort_by(|a, b| super::natural(a, b));
        assert_eq!(names, ["a", "n", "n2", "n02b", "N3", "n10"]);
    }
}
