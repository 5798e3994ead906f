//! Collects the problems in a file, and formats each with its file, line and column and an excerpt.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use crate::language::text::{printable, thousands};
use crate::sort::StableSort;

const MAX_SHOWN: usize = 20;
/// How many characters of a long line are shown on each side of a problem.
const CONTEXT: usize = 60;

/// A range of bytes in a file.
pub type Span = Range<usize>;

/// A file's contents are wrong. The message lists the problems, each with its position.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{report}")]
pub struct InvalidFile {
    report: String,
    first_message: String,
}

impl InvalidFile {
    /// The message of the first problem, without its file, line and column. Use it for text that
    /// allot generated, such as a journal, in which a position would mean nothing to the user.
    pub fn first_message(&self) -> &str {
        &self.first_message
    }
}

#[derive(Debug)]
struct Problem {
    span: Span,
    message: String,
}

#[derive(Debug, Default)]
pub struct Problems {
    /// The first problems that were found. The others are only counted.
    shown: Vec<Problem>,
    count: u64,
}

impl Problems {
    pub fn add(&mut self, span: Span, message: String) {
        self.add_with(span, &|| message.clone());
    }

    /// Adds a problem whose message is slow to make, such as one that searches every name for the
    /// nearest. The message is made only if it will be shown.
    pub fn add_with(&mut self, span: Span, message: &dyn Fn() -> String) {
        self.count += 1;
        if self.shown.len() < MAX_SHOWN {
            self.shown.push(Problem { span, message: message() });
        }
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// Formats the problems in `text`. `origin` is the name by which the user knows that text.
    pub fn render(mut self, text: &str, origin: &str) -> InvalidFile {
        self.shown.stable_sort_by_key(|problem| problem.span.start);
        let mut parts: Vec<_> =
            self.shown.iter().map(|problem| problem.render(text, origin)).collect();
        if self.count > MAX_SHOWN as u64 {
            parts.push(format!("and {} more", thousands(self.count - MAX_SHOWN as u64)));
        }
        InvalidFile {
            // The code that prints an error adds its own `error: ` prefix.
            report: parts.join("\n").trim_start_matches("error: ").to_owned(),
            first_message: self
                .shown
                .first()
                .map(|problem| problem.message.clone())
                .unwrap_or_default(),
        }
    }
}

impl Problem {
    fn render(&self, text: &str, origin: &str) -> String {
        let (before, after) = text.split_at(text.floor_char_boundary(self.span.start));
        let line_before = before.rsplit('\n').next().unwrap_or("");
        let line_after = after.split('\n').next().unwrap_or("");
        let line = before.matches('\n').count() + 1;
        let column = line_before.chars().count() + 1;

        let (marked, rest) =
            line_after.split_at(line_after.floor_char_boundary(self.span.len().min(CONTEXT)));
        let left: String = line_before.chars().skip(column.saturating_sub(CONTEXT + 1)).collect();
        let right: String = rest.chars().take(CONTEXT).collect();
        let [left, marked, right] = [&*left, marked, &*right].map(printable);
        let excerpt = format!("{left}{marked}{right}");
        let snippet = Snippet::source(&excerpt)
            .line_start(line)
            .annotation(AnnotationKind::Primary.span(left.len()..left.len() + marked.len()));
        let title = printable(&format!("{origin}:{line}:{column}: {}", self.message)).into_owned();
        Renderer::plain()
            .term_width(4 * CONTEXT)
            .render(&[Level::ERROR.primary_title(&title).element(snippet)])
    }
}
