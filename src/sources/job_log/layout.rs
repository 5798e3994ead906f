//! Learns from a header of `sacct` how its rows are laid out, and splits them into cells.
//!
//! sacct quotes nothing, so a job's name may hold the separator or a line break. A row that has too
//! many pieces is matched to the columns by the shapes of their values.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use crate::engine::keywords;
use crate::engine::model::spec::Keyword;
use crate::sources::job_log::RowError;
use crate::sources::slurm::values;

/// sacct has fewer than 150 columns.
const MAX_COLUMNS: usize = 300;
/// A row is not matched if its cells hold more separators than this.
const MAX_SURPLUS: usize = 200;

/// The columns that hold text which a user or an administrator wrote.
const FREE_TEXT_TITLES: [&str; 13] = [
    "JobName",
    "Comment",
    "AdminComment",
    "SystemComment",
    "Constraints",
    "Container",
    "Extra",
    "SubmitLine",
    "WCKey",
    "WorkDir",
    "StdErr",
    "StdIn",
    "StdOut",
];

/// Other columns that hold lists with commas. So does each whose title has `TRES`.
const LIST_TITLES: [&str; 4] = ["NodeList", "Flags", "Licenses", "QOSREQ"];

keywords!(
    /// The columns that are read.
    Column {
        JobId = "JobID",
        JobIdRaw = "JobIDRaw",
        Cluster = "Cluster",
        Account = "Account",
        Partition = "Partition",
        Submit = "Submit",
        Eligible = "Eligible",
        Start = "Start",
        End = "End",
        Planned = "Planned",
        /// The name of `Planned` before Slurm 23.02.
        Reserved = "Reserved",
        Elapsed = "Elapsed",
        ElapsedRaw = "ElapsedRaw",
        Suspended = "Suspended",
        Timelimit = "Timelimit",
        TimelimitRaw = "TimelimitRaw",
        AllocTres = "AllocTRES",
        ReqTres = "ReqTRES",
        AllocGres = "AllocGRES",
        ReqGres = "ReqGRES",
        AllocCpus = "AllocCPUS",
        Ncpus = "NCPUS",
        ReqCpus = "ReqCPUS",
        AllocNodes = "AllocNodes",
        Nnodes = "NNodes",
        ReqNodes = "ReqNodes",
        ReqMem = "ReqMem",
        User = "User",
        State = "State",
        TotalCpu = "TotalCPU",
        MaxRss = "MaxRSS",
        Ntasks = "NTasks",
        TresUsageInTot = "TRESUsageInTot",
    }
);

impl Column {
    fn titled(title: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|column| column.word().eq_ignore_ascii_case(title))
    }
}

/// The kind of value that a column holds.
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Id,
    /// A time that every job has.
    SubmitTime,
    Time,
    /// A count, a size or a duration.
    Amount,
    /// A list such as `cpu=8,mem=4G`.
    Resources,
    List,
    FreeText,
    Word,
}

fn begins_with_digit(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit())
}

/// Whether a cell is a date and time, or a number of seconds since 1970.
fn is_time(cell: &str) -> bool {
    begins_with_digit(cell) && cell.len() >= "999999999".len()
}

/// No resource is listed twice, which shows where one list ends and the next begins.
fn is_resource_list(cell: &str) -> bool {
    let mut names = BTreeSet::new();
    cell.split(',').all(|item| {
        item.split_once('=').is_some_and(|(name, _)| !name.contains(' ') && names.insert(name))
    })
}

/// A cell's value, or `None` if it is one of sacct's ways to write nothing.
fn present(cell: &str) -> Option<&str> {
    values::present(cell).filter(|&value| value != "Unknown")
}

/// Takes off spaces, a spreadsheet's quotes, and the byte order mark of a file that was appended.
fn trimmed(cell: &str) -> &str {
    cell.trim_matches([' ', '"', '\u{feff}'])
}

impl Shape {
    fn of(title: &str) -> Self {
        use Column::*;
        let is_among = |titles: &[&str]| titles.iter().any(|it| it.eq_ignore_ascii_case(title));
        let capitals = title.to_ascii_uppercase();
        match Column::titled(title) {
            Some(JobId | JobIdRaw) => Self::Id,
            Some(Submit) => Self::SubmitTime,
            Some(Eligible | Start | End) => Self::Time,
            Some(AllocTres | ReqTres | TresUsageInTot) => Self::Resources,
            Some(Partition | AllocGres | ReqGres) => Self::List,
            Some(Cluster | Account | User | State) => Self::Word,
            Some(_) => Self::Amount,
            None if is_among(&FREE_TEXT_TITLES) => Self::FreeText,
            None if is_among(&LIST_TITLES) || capitals.contains("TRES") => Self::List,
            None => Self::Word,
        }
    }

    fn admits(self, cell: &str) -> bool {
        if self != Self::FreeText && cell.contains('\n') {
            return false;
        }
        let Some(value) = present(cell) else {
            return !matches!(self, Self::Id | Self::SubmitTime);
        };
        match self {
            Self::Id => begins_with_digit(value),
            Self::SubmitTime | Self::Time => is_time(value),
            Self::Amount => {
                begins_with_digit(value) || ["UNLIMITED", "Partition_Limit"].contains(&value)
            }
            Self::Resources => is_resource_list(value),
            Self::List | Self::FreeText | Self::Word => true,
        }
    }

    fn may_hold(self, separator: &str) -> bool {
        match self {
            Self::FreeText => true,
            Self::Resources | Self::List => separator == ",",
            Self::Id | Self::SubmitTime | Self::Time | Self::Amount | Self::Word => false,
        }
    }
}

/// Whether a line is the rule that sacct prints under its header when it has no `-P`.
fn is_rule(line: &str) -> bool {
    line.starts_with('-') && line.bytes().all(|byte| matches!(byte, b'-' | b' '))
}

/// The byte ranges of the pieces between separators.
fn pieces(text: &str, separator: &str) -> Vec<Range<usize>> {
    let mut start = 0;
    let mut pieces = Vec::new();
    for piece in text.split(separator) {
        pieces.push(start..start + piece.len());
        start += piece.len() + separator.len();
    }
    pieces
}

/// The text between two titles that reveals most known columns. `--delimiter` may be any text.
fn separator_of(header: &str) -> Option<&str> {
    let is_in_title = |c: char| c.is_alphanumeric() || c == '_';
    if header.split(|c| !is_in_title(c)).filter_map(Column::titled).count() < 2 {
        return None;
    }
    let gaps = header.split(is_in_title).filter(|gap| !gap.is_empty()).take(MAX_COLUMNS);
    let separators: BTreeSet<_> =
        gaps.map(|gap| if trimmed(gap).is_empty() { " " } else { trimmed(gap) }).collect();
    let known =
        |separator: &str| header.split(separator).map(trimmed).filter_map(Column::titled).count();
    let best = separators.into_iter().max_by_key(|gap| (known(gap), Reverse(gap.len())))?;
    (known(best) >= 2).then_some(best)
}

pub(super) struct Layout<'a> {
    separator: &'a str,
    /// Whether each line ends in a separator, as with `sacct -p`.
    has_final_separator: bool,
    /// The bytes of each column, if the columns are padded with spaces.
    spans: Option<Vec<Range<usize>>>,
    shapes: Vec<Shape>,
    /// For each [`Column`], its position in a row.
    positions: Vec<Option<usize>>,
}

pub(super) struct Row<'l, 'a> {
    layout: &'l Layout<'a>,
    cells: Vec<&'a str>,
}

impl<'a> Row<'_, 'a> {
    /// Whether the log has the column, even if this row's cell is empty.
    pub fn has(&self, column: Column) -> bool {
        self.layout.has(column)
    }

    pub fn is_blank(&self, column: Column) -> bool {
        self.layout.positions[column as usize].is_some_and(|at| self.cells[at].is_empty())
    }

    pub fn get(&self, column: Column) -> Option<&'a str> {
        present(self.cells[self.layout.positions[column as usize]?])
    }
}

/// A search for the way in which the pieces of a row make up its cells.
struct Matcher<'l, 'a> {
    layout: &'l Layout<'a>,
    text: &'a str,
    pieces: Vec<Range<usize>>,
    cells: Vec<&'a str>,
    /// Each column and piece from which the rest of the row cannot be matched.
    dead_ends: HashSet<(usize, usize)>,
}

impl Matcher<'_, '_> {
    /// Adds a cell for each further column, starting at this piece. Each takes as many pieces as it
    /// can. Returns whether all pieces were used.
    fn match_from(&mut self, piece: usize) -> bool {
        let column = self.cells.len();
        let shapes = &self.layout.shapes;
        let Some(&shape) = shapes.get(column) else {
            return self.pieces[piece..].iter().all(Range::is_empty);
        };
        if self.dead_ends.contains(&(column, piece)) {
            return false;
        }
        let surplus = (self.pieces.len() - piece) - (shapes.len() - column);
        let most = if shape.may_hold(self.layout.separator) { surplus } else { 0 };
        for last in (piece..=piece + most).rev() {
            let cell = trimmed(&self.text[self.pieces[piece].start..self.pieces[last].end]);
            if shape.admits(cell) {
                self.cells.push(cell);
                if self.match_from(last + 1) {
                    return true;
                }
                self.cells.pop();
            }
        }
        self.dead_ends.insert((column, piece));
        false
    }
}

impl<'a> Layout<'a> {
    /// The layout that a line announces, if it is a header.
    pub fn of_header(line: &'a str, next_line: &str) -> Option<Self> {
        let separator = separator_of(line)?;
        let is_padded = separator == " " && is_rule(next_line);
        let has_final_separator = !is_padded && line.ends_with(separator);
        let mut titles: Vec<_> = line.split(separator).map(trimmed).collect();
        let mut spans = None;
        if is_padded {
            titles.retain(|title| !title.is_empty());
            let mut dashes = pieces(next_line, " ");
            dashes.retain(|span| !span.is_empty());
            if dashes.len() != titles.len() {
                return None;
            }
            spans = Some(dashes);
        } else if has_final_separator {
            titles.pop();
        }
        if titles.len() > MAX_COLUMNS {
            return None;
        }
        let position =
            |&column: &Column| titles.iter().position(|it| Column::titled(it) == Some(column));
        Some(Self {
            separator,
            has_final_separator,
            spans,
            shapes: titles.iter().map(|title| Shape::of(title)).collect(),
            positions: Column::ALL.iter().map(position).collect(),
        })
    }

    pub fn has(&self, column: Column) -> bool {
        self.positions[column as usize].is_some()
    }

    pub fn has_free_text(&self) -> bool {
        self.shapes.contains(&Shape::FreeText)
    }

    /// Whether a line begins a row, as opposed to going on with the text of a cell.
    pub fn begins_row(&self, line: &str) -> bool {
        let Some((first, _)) = line.split_once(self.separator) else { return false };
        match self.shapes[0] {
            Shape::Id => begins_with_digit(trimmed(first)) && !trimmed(first).contains(' '),
            Shape::SubmitTime | Shape::Time => is_time(trimmed(first)),
            _ => line.split(self.separator).count() >= self.shapes.len(),
        }
    }

    /// Whether a line that follows a whole row is more of that row's last cell.
    pub fn continues_row(&self, line: &str) -> bool {
        self.shapes.last() == Some(&Shape::FreeText)
            && !self.begins_row(line)
            && !line.split(self.separator).skip(1).map(trimmed).any(is_time)
    }

    /// Splits a text of one or more lines into one row.
    pub fn row(&self, text: &'a str) -> Result<Row<'_, 'a>, RowError> {
        let expected = self.shapes.len();
        if let Some(spans) = &self.spans {
            let cell = |span: &Range<usize>| {
                text.get(span.start.min(text.len())..span.end.min(text.len())).map(trimmed)
            };
            let cells: Option<Vec<_>> = spans.iter().map(cell).collect();
            return match cells {
                Some(cells)
                    if self
                        .shapes
                        .iter()
                        .zip(&cells)
                        .all(|(shape, cell)| shape.admits(cell) || cell.ends_with('+')) =>
                {
                    Ok(Row { layout: self, cells })
                }
                _ => Err(RowError::Misaligned { found: text.split_whitespace().count(), expected }),
            };
        }
        let text = match text.strip_suffix(self.separator) {
            Some(rest) if self.has_final_separator => rest,
            _ => text,
        };
        let pieces = pieces(text, self.separator);
        let found = pieces.len();
        if found < expected {
            return Err(RowError::TooFewFields { found, expected });
        }
        if found == expected && !text.contains('\n') {
            let cells = pieces.into_iter().map(|piece| trimmed(&text[piece])).collect();
            return Ok(Row { layout: self, cells });
        }
        let mut matcher =
            Matcher { layout: self, text, pieces, cells: Vec::new(), dead_ends: HashSet::new() };
        if found - expected <= MAX_SURPLUS && matcher.match_from(0) {
            Ok(Row { layout: self, cells: matcher.cells })
        } else {
            Err(RowError::Misaligned { found, expected })
        }
    }
}
