//! Text for people, before it is laid out for a terminal, a popup or a web page.

use unicode_width::UnicodeWidthStr;

use crate::language::text::thousands;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Muted,
    Good,
    Warning,
    Bad,
    /// An answer that rests on something that is not modelled.
    Unsure,
    /// The cluster's own note, which goes with many answers and is shown with the first.
    Blanket,
    Heading,
}

impl Tone {
    /// Where a chart leaves room for few lines, those in such a tone are kept.
    pub fn stands_out(self) -> bool {
        matches!(self, Self::Warning | Self::Bad | Self::Unsure | Self::Heading)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Line {
    pub tone: Tone,
    pub text: String,
}

#[derive(Clone, Debug, Default)]
pub struct Table {
    /// A title that begins with `>` marks a column of figures. With no title at all there is no
    /// header line.
    titles: Vec<&'static str>,
    pub rows: Vec<(Tone, Vec<String>)>,
    indent: usize,
}

#[derive(Clone, Debug)]
pub enum Block {
    Line(Line),
    Table(Table),
}

#[derive(Clone, Debug, Default)]
pub struct Page(pub Vec<Block>);

impl Block {
    fn is_blanket_note(&self) -> bool {
        matches!(self, Self::Line(Line { tone: Tone::Blanket, .. }))
    }
}

impl Table {
    pub fn new(titles: &[&'static str]) -> Self {
        Self { titles: titles.to_vec(), ..Self::default() }
    }

    pub fn titles(&self) -> &[&'static str] {
        &self.titles
    }

    /// As two narrower tables, which both have the first column.
    pub fn split_at(self, column: usize) -> [Self; 2] {
        let keep = |is_left: bool| move |&(at, _): &(usize, _)| at == 0 || (at < column) == is_left;
        [true, false].map(|is_left| {
            let titles =
                self.titles.iter().map(|title| title.to_string()).enumerate().filter(keep(is_left));
            let cells = |cells: &[String]| {
                cells.iter().cloned().enumerate().filter(keep(is_left)).map(|it| it.1).collect()
            };
            let rows = self.rows.iter().map(|(tone, all)| (*tone, cells(all))).collect();
            Self {
                titles: titles.map(|(at, _)| self.titles[at]).collect(),
                rows,
                indent: self.indent,
            }
        })
    }

    pub fn indented(self) -> Self {
        Self { indent: 2, ..self }
    }

    pub fn row(&mut self, tone: Tone, cells: impl IntoIterator<Item = String>) {
        self.rows.push((tone, cells.into_iter().collect()));
    }

    /// The columns that have something in them: position, title, and whether they hold figures.
    pub fn columns(&self) -> Vec<(usize, &'static str, bool)> {
        let is_used = |at: usize| {
            self.rows.iter().any(|(_, cells)| cells.get(at).is_some_and(|cell| !cell.is_empty()))
        };
        self.titles
            .iter()
            .enumerate()
            .filter(|&(at, _)| is_used(at))
            .map(|(at, title)| (at, title.trim_start_matches('>'), title.starts_with('>')))
            .collect()
    }

    fn lines(&self) -> Vec<Line> {
        /// One long cell does not push all other rows apart.
        const WIDEST: usize = 44;
        let columns = self.columns();
        let header = (
            Tone::Muted,
            self.titles.iter().map(|title| title.trim_start_matches('>').to_owned()).collect(),
        );
        let has_header = columns.iter().any(|(_, title, _)| !title.is_empty());
        let rows = || has_header.then_some(&header).into_iter().chain(&self.rows);
        let width = |at: usize| {
            rows()
                .filter_map(|(_, cells)| Some(cells.get(at)?.width()))
                .filter(|&width| width <= WIDEST)
                .max()
                .unwrap_or(0)
        };
        let widths: Vec<_> = columns.iter().map(|&(at, ..)| width(at)).collect();
        let line = |(tone, cells): &(Tone, Vec<String>)| {
            let mut text = " ".repeat(self.indent);
            for (&(at, _, is_figure), width) in columns.iter().zip(&widths) {
                let cell = cells.get(at).map_or("", String::as_str);
                let gap = " ".repeat(width.saturating_sub(cell.width()));
                text.extend(if is_figure { [&gap, cell, "  "] } else { [cell, &gap, "  "] });
            }
            Line { tone: *tone, text: text.trim_end().to_owned() }
        };
        rows().map(line).collect()
    }
}

impl Page {
    pub fn say(&mut self, tone: Tone, text: impl Into<String>) {
        self.0.push(Block::Line(Line { tone, text: text.into() }));
    }

    /// Leaves a line free above, unless it is the first.
    pub fn heading(&mut self, text: impl Into<String>) {
        if !self.0.is_empty() {
            self.say(Tone::Plain, "");
        }
        self.say(Tone::Heading, text);
    }

    pub fn table(&mut self, table: Table) {
        if !table.rows.is_empty() {
            self.0.push(Block::Table(table));
        }
    }

    /// For a table that was cut short, if it was.
    pub fn and_more(&mut self, rows: usize) {
        if rows > 0 {
            self.say(
                Tone::Muted,
                format!("and {} more, which --json and --csv list", thousands(rows as u64)),
            );
        }
    }

    pub fn append(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    pub fn has_blanket_note(&self) -> bool {
        self.0.iter().any(Block::is_blanket_note)
    }

    pub fn without_blanket_note(mut self) -> Self {
        self.0.retain(|block| !block.is_blanket_note());
        self
    }

    /// Adds another page, two columns in.
    pub fn nest(&mut self, other: &Self) {
        self.0.extend(
            other
                .lines()
                .into_iter()
                .map(|line| Block::Line(Line { text: format!("  {}", line.text), ..line })),
        );
    }

    pub fn lines(&self) -> Vec<Line> {
        let lines = |block: &Block| match block {
            Block::Line(line) => vec![line.clone()],
            Block::Table(table) => table.lines(),
        };
        self.0.iter().flat_map(lines).collect()
    }
}

impl std::fmt::Display for Page {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.lines().into_iter().map(|line| line.text).collect::<Vec<_>>().join("\n"))
    }
}
