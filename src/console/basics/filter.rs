//! The text filter that narrows a pane or a picker as the user types.

/// The words that the user typed, in lower case.
pub struct Filter {
    words: Vec<String>,
}

impl Filter {
    pub fn new(typed: &str) -> Self {
        Self { words: typed.split_whitespace().map(str::to_lowercase).collect() }
    }

    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    /// Whether each typed word occurs in at least one of `texts`, ignoring letter case.
    pub fn matches(&self, texts: &[&str]) -> bool {
        self.words.iter().all(|word| texts.iter().any(|text| contains_ignoring_case(text, word)))
    }
}

/// `word` must be in lower case and not empty. ASCII text is searched without allocating, because
/// a filter runs over every row of a long list at each key.
fn contains_ignoring_case(text: &str, word: &str) -> bool {
    if text.is_ascii() {
        text.as_bytes()
            .windows(word.len())
            .any(|window| window.eq_ignore_ascii_case(word.as_bytes()))
    } else {
        text.to_lowercase().contains(word)
    }
}
