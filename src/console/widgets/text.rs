//! Helpers that style, wrap and shorten text.

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::console::basics::theme::Theme;
use crate::report::page::Tone;

pub fn span(text: impl Into<String>, style: Style) -> Span<'static> {
    Span::styled(text.into(), style)
}

/// A whole line in one style.
pub fn styled(text: impl Into<String>, style: Style) -> Line<'static> {
    span(text, style).into()
}

pub fn bold() -> Style {
    Style::new().bold()
}

/// One entry of a legend: a glyph, and its meaning.
pub fn legend_entry(glyph: Span<'static>, meaning: &str, theme: &Theme) -> Line<'static> {
    Line::from(vec![glyph, span(format!(" {meaning}"), theme.muted)])
}

/// The glyph that conveys a tone without colour.
pub fn tone_glyph(tone: Tone) -> &'static str {
    match tone {
        Tone::Bad => "✗",
        Tone::Warning | Tone::ClusterNote => "!",
        Tone::Unsure => "≈",
        Tone::Good => "✓",
        Tone::Plain | Tone::Muted | Tone::Heading => "·",
    }
}

/// The arrow in front of a heading whose rows can be folded away.
pub fn fold_arrow(is_open: bool) -> &'static str {
    if is_open { "▾ " } else { "▹ " }
}

/// Wraps `text` to `width` columns, breaking at spaces where it can. In a row of a table, later
/// lines are indented to the last column; in other text, to the first word.
pub fn wrap(text: &str, width: usize) -> Vec<String> {
    let leading_spaces = text.len() - text.trim_start_matches(' ').len();
    let last_column = text.rfind("  ").map(|gap| text[..gap + 2].width());
    let indent =
        last_column.filter(|&column| column <= width / 2).unwrap_or(leading_spaces.min(width / 2));

    let mut lines = Vec::new();
    let mut line = String::new();
    let mut used = 0;
    for word in text.split_inclusive(' ') {
        let word_width = word.trim_end().width();
        let fits_on_a_line = word_width <= width - indent;
        for (index, character) in word.chars().enumerate() {
            let letter_width = character.width().unwrap_or(0);
            // A word moves to the next line whole, unless it is too long for any line.
            let needed = if index == 0 && fits_on_a_line { word_width } else { letter_width };
            if character != ' ' && used + needed > width && used > indent {
                lines.push(std::mem::replace(&mut line, " ".repeat(indent)));
                used = indent;
            }
            line.push(character);
            used += letter_width;
        }
    }
    lines.push(line);
    lines
}

/// Cuts `text` to `max_chars` characters, the last of which is then an ellipsis.
pub fn ellipsize(text: &str, max_chars: usize) -> String {
    if text.chars().count() <= max_chars {
        return text.to_owned();
    }
    text.chars().take(max_chars.saturating_sub(1)).chain(['…']).collect()
}

/// Shortens the units in figures for a narrow column, as in `22/64G` or `2c 12G 1gpu`.
pub fn abbreviate(text: &str) -> String {
    const SHORT_FORMS: [(&str, &str); 10] = [
        (" KiB", "K"),
        (" MiB", "M"),
        (" GiB", "G"),
        (" TiB", "T"),
        (" cores", "c"),
        (" core", "c"),
        (" GPUs", "gpu"),
        (" GPU", "gpu"),
        (" storage", " disk"),
        (", ", " "),
    ];
    SHORT_FORMS.iter().fold(text.to_owned(), |text, (long, short)| text.replace(long, short))
}

/// A line of the header or the footer, made of parts that are dropped when the line is too long.
#[derive(Default)]
pub struct CollapsibleLine {
    parts: Vec<LinePart>,
}

struct LinePart {
    drop_priority: u8,
    /// The space before the part, unless it is the first.
    gap: &'static str,
    text: Line<'static>,
}

impl CollapsibleLine {
    /// Appends a part. The part with the highest `drop_priority` is the first to be dropped.
    pub fn push(&mut self, drop_priority: u8, text: impl Into<Line<'static>>) {
        self.parts.push(LinePart { drop_priority, gap: "  ", text: text.into() });
    }

    /// Appends a part that belongs to the one before it. With the same priority, it is dropped
    /// just before that one.
    pub fn push_suffix(&mut self, drop_priority: u8, text: impl Into<Line<'static>>) {
        self.parts.push(LinePart { drop_priority, gap: " ", text: text.into() });
    }

    fn width(&self) -> usize {
        let gaps: usize = self.parts.iter().skip(1).map(|part| part.gap.len()).sum();
        gaps + self.parts.iter().map(|part| part.text.width()).sum::<usize>()
    }

    /// Joins the parts that fit in `width`. One part always stays.
    pub fn fit(mut self, width: u16) -> Line<'static> {
        while self.parts.len() > 1 && self.width() > width.into() {
            let least_important =
                (0..self.parts.len()).max_by_key(|&index| self.parts[index].drop_priority);
            self.parts.remove(least_important.unwrap_or(0));
        }
        let mut spans = Vec::new();
        for (index, part) in self.parts.into_iter().enumerate() {
            spans.extend((index > 0).then(|| Span::raw(part.gap)));
            spans.extend(part.text.spans);
        }
        spans.into()
    }
}
