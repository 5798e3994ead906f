//! Standard output: text, JSON and CSV, and a pipe that may close.

use std::io;
use std::io::{BufWriter, IsTerminal, StdoutLock, Write};

use crossterm::style::Stylize;
use serde::Serialize;

use crate::cli::Outcome;
use crate::console::{ColourSupport, TerminalSupport};
use crate::language::text::is_unprintable;
use crate::report::columns::Rows;
use crate::report::page::{Line, Page, Tone};
use crate::report::values;

pub enum Stop {
    /// Bad input, or a read or write that failed.
    Error(String),
    ClosedPipe,
}

impl From<String> for Stop {
    fn from(message: String) -> Self {
        Self::Error(message)
    }
}

impl From<crate::workspace::WorkspaceError> for Stop {
    fn from(error: crate::workspace::WorkspaceError) -> Self {
        Self::Error(error.to_string())
    }
}

impl From<crate::sources::SourceError> for Stop {
    fn from(error: crate::sources::SourceError) -> Self {
        Self::Error(error.to_string())
    }
}

impl From<crate::language::ValueError> for Stop {
    fn from(error: crate::language::ValueError) -> Self {
        Self::Error(error.to_string())
    }
}

impl From<crate::console::ConsoleError> for Stop {
    fn from(error: crate::console::ConsoleError) -> Self {
        Self::Error(error.to_string())
    }
}

impl From<crate::console::theme::ThemeError> for Stop {
    fn from(error: crate::console::theme::ThemeError) -> Self {
        Self::Error(error.to_string())
    }
}

impl From<crate::console::tour::TourError> for Stop {
    fn from(error: crate::console::tour::TourError) -> Self {
        Self::Error(error.to_string())
    }
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::BrokenPipe {
            Self::ClosedPipe
        } else {
            Self::Error(format!("cannot write the output: {error}"))
        }
    }
}

/// JSON escapes the first 32 control characters by itself; this adds the others.
struct Harmless;

impl serde_json::ser::Formatter for Harmless {
    fn write_string_fragment<W: Write + ?Sized>(
        &mut self,
        writer: &mut W,
        fragment: &str,
    ) -> io::Result<()> {
        if !fragment.contains(is_unprintable) {
            return writer.write_all(fragment.as_bytes());
        }
        fragment.chars().try_for_each(|c| {
            if is_unprintable(c) {
                write!(writer, "\\u{:04x}", u32::from(c))
            } else {
                write!(writer, "{c}")
            }
        })
    }
}

/// A spreadsheet would run text that begins with one of these as a formula.
fn as_text(text: String) -> String {
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text }
}

pub struct Output {
    out: BufWriter<StdoutLock<'static>>,
    colour: bool,
    tables: usize,
    has_shown_cluster_note: bool,
}

impl Output {
    pub fn new() -> Self {
        let terminal = TerminalSupport::from_environment();
        let colour = io::stdout().is_terminal()
            && terminal.colours != ColourSupport::None
            && !terminal.is_dumb;
        Self {
            out: BufWriter::with_capacity(1 << 16, io::stdout().lock()),
            colour,
            tables: 0,
            has_shown_cluster_note: false,
        }
    }

    pub fn text(&mut self, text: &str) -> Outcome {
        self.out.write_all(text.as_bytes())?;
        self.out.flush()?;
        Ok(true)
    }

    pub fn page(&mut self, page: &Page) -> Outcome {
        let is_repeat = self.has_shown_cluster_note;
        self.has_shown_cluster_note |= page.has_cluster_note();
        for Line { tone, text } in
            page.lines().into_iter().filter(|line| !is_repeat || line.tone != Tone::ClusterNote)
        {
            match tone {
                Tone::Good if self.colour => writeln!(self.out, "{}", text.dark_green()),
                Tone::Unsure if self.colour => writeln!(self.out, "{}", text.dark_magenta()),
                Tone::Warning | Tone::ClusterNote if self.colour => {
                    writeln!(self.out, "{}", text.dark_yellow())
                }
                Tone::Bad if self.colour => writeln!(self.out, "{}", text.dark_red()),
                Tone::Muted if self.colour => writeln!(self.out, "{}", text.dim()),
                Tone::Heading if self.colour => writeln!(self.out, "{}", text.bold()),
                _ => writeln!(self.out, "{text}"),
            }?;
        }
        self.text("")
    }

    pub fn json(&mut self, value: &impl Serialize) -> Outcome {
        value
            .serialize(&mut serde_json::Serializer::with_formatter(&mut self.out, Harmless))
            .map_err(io::Error::from)?;
        self.text("\n")
    }

    /// An empty line stands between two tables.
    pub fn csv(&mut self, rows: Rows<'_>) -> Outcome {
        self.tables += 1;
        self.text(if self.tables > 1 { "\n" } else { "" })?;
        let mut writer = csv::Writer::from_writer(&mut self.out);
        let header = rows.keys().into_iter().map(|column| column.to_owned()).collect::<Vec<_>>();
        for record in [header]
            .into_iter()
            .chain(rows.records().map(|row| row.iter().map(values::text).map(as_text).collect()))
        {
            writer.write_record(record).map_err(|error| match error.into_kind() {
                csv::ErrorKind::Io(error) => error,
                other => io::Error::other(format!("{other:?}")),
            })?;
        }
        writer.flush()?;
        Ok(true)
    }
}
