//! Writes pages, JSON and CSV to standard output, so that names from a file cannot control the
//! terminal or a spreadsheet.

use std::io;
use std::io::{BufWriter, IsTerminal, StdoutLock, Write};

use crossterm::style::Stylize;
use serde::Serialize;

use crate::cli::error::CliError;
use crate::console::{ColourSupport, TerminalSupport};
use crate::language::text::is_unprintable;
use crate::report::columns::Rows;
use crate::report::page::{Line, Page, Tone};
use crate::report::values;

pub struct Output {
    out: BufWriter<StdoutLock<'static>>,
    has_colour: bool,
    has_written_csv: bool,
    has_shown_cluster_note: bool,
}

impl Output {
    pub fn new() -> Self {
        let terminal = TerminalSupport::from_environment();
        let supports_colour = terminal.colours != ColourSupport::None && !terminal.is_dumb;
        Self {
            out: BufWriter::with_capacity(1 << 16, io::stdout().lock()),
            has_colour: supports_colour && io::stdout().is_terminal(),
            has_written_csv: false,
            has_shown_cluster_note: false,
        }
    }

    pub fn text(&mut self, text: &str) -> Result<(), CliError> {
        self.out.write_all(text.as_bytes())?;
        Ok(self.out.flush()?)
    }

    /// Prints a page. The note on the whole cluster is printed only with the first page that has
    /// it.
    pub fn page(&mut self, page: &Page) -> Result<(), CliError> {
        for Line { tone, text } in page.lines() {
            if tone == Tone::ClusterNote && self.has_shown_cluster_note {
                continue;
            }
            let line = if self.has_colour { coloured(tone, text) } else { text };
            writeln!(self.out, "{line}")?;
        }
        self.has_shown_cluster_note |= page.has_cluster_note();
        Ok(self.out.flush()?)
    }

    /// Writes the value on one line.
    pub fn json(&mut self, value: &impl Serialize) -> Result<(), CliError> {
        let mut serializer =
            serde_json::Serializer::with_formatter(&mut self.out, EscapeUnprintable);
        value.serialize(&mut serializer).map_err(io::Error::from)?;
        self.text("\n")
    }

    /// Writes a table with its header, after an empty line if another table came before.
    pub fn csv(&mut self, rows: Rows<'_>) -> Result<(), CliError> {
        if self.has_written_csv {
            self.text("\n")?;
        }
        self.has_written_csv = true;
        let mut writer = csv::Writer::from_writer(&mut self.out);
        writer.write_record(rows.keys()).map_err(io_error)?;
        for record in rows.records() {
            let cells = record.iter().map(values::text).map(escape_formula);
            writer.write_record(cells).map_err(io_error)?;
        }
        Ok(writer.flush()?)
    }
}

/// Writes a line to standard error. A failure is ignored, because there is nowhere to report it.
pub fn print_to_stderr(line: &str) {
    let _ = writeln!(io::stderr(), "{line}");
}

/// Treats a write to a closed pipe as a success, for output whose exit status still matters.
pub fn ignoring_closed_pipe(written: Result<(), CliError>) -> Result<(), CliError> {
    match written {
        Err(error) if error.is_closed_pipe() => Ok(()),
        other => other,
    }
}

fn coloured(tone: Tone, text: String) -> String {
    match tone {
        Tone::Plain => text,
        Tone::Good => text.dark_green().to_string(),
        Tone::Unsure => text.dark_magenta().to_string(),
        Tone::Warning | Tone::ClusterNote => text.dark_yellow().to_string(),
        Tone::Bad => text.dark_red().to_string(),
        Tone::Muted => text.dim().to_string(),
        Tone::Heading => text.bold().to_string(),
    }
}

/// Takes the I/O error out of a CSV error, so that a closed pipe can still be recognised.
fn io_error(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
}

/// Puts an apostrophe before text that a spreadsheet would run as a formula.
fn escape_formula(text: String) -> String {
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text }
}

/// A JSON formatter that escapes every unprintable character. JSON itself requires escapes only for
/// the first 32 control characters.
struct EscapeUnprintable;

impl serde_json::ser::Formatter for EscapeUnprintable {
    fn write_string_fragment<W: Write + ?Sized>(
        &mut self,
        writer: &mut W,
        fragment: &str,
    ) -> io::Result<()> {
        if !fragment.contains(is_unprintable) {
            return writer.write_all(fragment.as_bytes());
        }
        for c in fragment.chars() {
            if is_unprintable(c) {
                write!(writer, "\\u{:04x}", u32::from(c))?;
            } else {
                write!(writer, "{c}")?;
            }
        }
        Ok(())
    }
}
