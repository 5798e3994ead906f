//! Errors that say where: file, line and column, with the line shown.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use crate::language::text::{printable, thousands};

const MOST_SHOWN: usize = 20;
/// Characters shown on each side of the spot, however long the line.
const CONTEXT: usize = 60;

pub type Span = Range<usize>;

/// All that is wrong with a file, worded and located.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{located}")]
pub struct InvalidFile {
    located: String,
    first_fault: String,
}

impl InvalidFile {
    /// Without its place, for a text that nobody has seen.
    pub fn first_fault(&self) -> &str {
        &self.first_fault
    }
}

#[derive(Debug, Default)]
pub struct Problems {
    first: Vec<(Span, String)>,
    count: u64,
}

impl Problems {
    pub fn add(&mut self, span: Span, message: impl Into<String>) {
        self.add_with(span, || message.into());
    }

    /// For a message that is costly to word, such as one that searches all names for the nearest.
    pub fn add_with(&mut self, span: Span, message: impl FnOnce() -> String) {
        self.count += 1;
        if self.first.len() < MOST_SHOWN {
            self.first.push((span, message()));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub fn render(mut self, text: &str, origin: &str) -> InvalidFile {
        self.first.sort_by_key(|(span, _)| span.start);
        let mut parts: Vec<_> =
            self.first.iter().map(|(span, message)| locate(text, origin, span, message)).collect();
        if self.count > MOST_SHOWN as u64 {
            parts.push(format!("and {} more", thousands(self.count - MOST_SHOWN as u64)));
        }
        // Whoever prints this puts its own word in front.
        let located = parts.join("\n").trim_start_matches("error: ").to_owned();
        InvalidFile {
            located,
            first_fault: self.first.into_iter().next().map(|(_, fault)| fault).unwrap_or_default(),
        }
    }
}

fn locate(text: &str, origin: &str, span: &Span, message: &str) -> String {
    let (before, after) = text.split_at(text.floor_char_boundary(span.start));
    let (head, tail) =
        (before.rsplit('\n').next().unwrap_or(""), after.split('\n').next().unwrap_or(""));
    let (line, column) = (before.matches('\n').count() + 1, head.chars().count() + 1);
    let (marked, rest) = tail.split_at(tail.floor_char_boundary(span.len().min(CONTEXT)));
    let head: String = head.chars().skip(column.saturating_sub(CONTEXT + 1)).collect();
    let (head, marked, rest) =
        (printable(&head), printable(marked), rest.chars().take(CONTEXT).collect::<String>());
    let source = format!("{head}{marked}{}", printable(&rest));
    let snippet = Snippet::source(&source)
        .line_start(line)
        .annotation(AnnotationKind::Primary.span(head.len()..head.len() + marked.len()));
    let title = printable(&format!("{origin}:{line}:{column}: {message}")).into_owned();
    Renderer::plain()
        .term_width(4 * CONTEXT)
        .render(&[Level::ERROR.primary_title(&title).element(snippet)])
}
