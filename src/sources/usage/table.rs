//! Reads samples from CSV text with the columns `time`, `name`, `cores` and `memory`, and perhaps
//! `container`. The columns may be in any order, and any others are ignored.

use std::borrow::Cow;

use csv::StringRecord;
use indexmap::IndexMap;

use crate::engine::CancelToken;
use crate::engine::model::limits;
use crate::engine::model::settings::Settings;
use crate::engine::model::units::{Bytes, CORE, Milli, Time};
use crate::language::number::Number;
use crate::language::text::shown;
use crate::language::{ValueError, quantity};
use crate::sources::names::to_name;
use crate::usage::{Measurements, Sample, Subject, SubjectKind};

const SEPARATORS: [char; 4] = [',', ';', '\t', '|'];
/// The header must be among this many first lines.
const LINES_SEARCHED: u64 = 20;
/// A number below this is no Unix time, but perhaps a spreadsheet's count of days. It is in 2001.
const FIRST_UNIX_TIME: u64 = 1_000_000_000;

#[derive(Debug)]
pub struct BadLine {
    pub line: u64,
    pub cause: RowError,
}

#[derive(Debug, thiserror::Error)]
pub enum RowError {
    #[error("the header has no column `{0}`; it should be time,name,cores,memory")]
    MissingColumn(&'static str),
    #[error("the header has two columns for `{0}`")]
    RepeatedColumn(&'static str),
    #[error("the row has {found} cells, and the header has {expected}")]
    Misaligned { found: usize, expected: usize },
    #[error("a quote is never closed")]
    UnclosedQuote,
    #[error("the name is empty")]
    NoName,
    #[error(
        "time: {} is not a time before 2106, such as 2026-01-01T08:00:00Z or 1767254400",
        shown(.0)
    )]
    Time(String),
    #[error("cores: {} is not a number of cores, such as 1.5 or 250m", shown(.0))]
    Cores(String),
    #[error(
        "memory: {} has no unit; write it as in 512MiB, or head the column `memory (MiB)` or \
         `memory (bytes)`",
        shown(.0)
    )]
    MemoryWithoutUnit(String),
    #[error("memory: {0}")]
    Memory(ValueError),
}

/// The position of each column.
struct Header {
    titles: StringRecord,
    /// How many columns there are, without any at the end that have no title.
    width: usize,
    time: usize,
    name: usize,
    cores: usize,
    memory: usize,
    container: Option<usize>,
    /// The unit of a memory figure that states none, from a title such as `memory (MiB)`.
    memory_unit: Option<String>,
    has_decimal_commas: bool,
}

/// The unit in a title such as `memory (MiB)` or `memory_bytes`.
fn memory_unit(title: &str) -> Option<&str> {
    let unit = title.strip_prefix("memory")?.trim_matches([' ', '_', '(', ')', '[', ']']);
    quantity::size_unit(unit).map(|_| unit)
}

impl Header {
    fn new(record: &StringRecord, separator: char) -> Result<Self, RowError> {
        let titles: Vec<_> = record.iter().map(|title| cell(title).to_lowercase()).collect();
        let find = |key: &'static str| {
            let is_for_key =
                |title: &str| title == key || (key == "memory" && memory_unit(title).is_some());
            let mut found = (0..titles.len()).filter(|&column| is_for_key(&titles[column]));
            let first = found.next();
            if found.next().is_some() { Err(RowError::RepeatedColumn(key)) } else { Ok(first) }
        };
        let require = |key| find(key)?.ok_or(RowError::MissingColumn(key));
        let (time, name) = (require("time")?, require("name")?);
        let (cores, memory) = (require("cores")?, require("memory")?);
        Ok(Self {
            titles: record.clone(),
            width: titles.iter().rposition(|title| !title.is_empty()).map_or(0, |last| last + 1),
            time,
            name,
            cores,
            memory,
            container: find("container")?,
            memory_unit: memory_unit(&titles[memory]).map(str::to_owned),
            // Countries that write decimal commas do not also separate cells with commas.
            has_decimal_commas: separator == ';',
        })
    }

    /// The text of a cell that holds a number, or `None` if it is empty.
    fn figure<'a>(&self, text: &'a str) -> Option<Cow<'a, str>> {
        if self.has_decimal_commas && text.contains(',') {
            Some(text.replace(',', ".").into())
        } else {
            (!text.is_empty()).then_some(text.into())
        }
    }

    fn read_memory(&self, text: &str) -> Result<Bytes, RowError> {
        match (quantity::size(text), &self.memory_unit) {
            (Err(ValueError::SizeWithoutUnit { .. }), Some(unit)) => {
                quantity::size(&format!("{text}{unit}")).map_err(RowError::Memory)
            }
            (Err(ValueError::SizeWithoutUnit { .. }), None) => {
                Err(RowError::MemoryWithoutUnit(text.to_owned()))
            }
            (size, _) => size.map_err(RowError::Memory),
        }
    }

    fn read_sample(&self, record: &StringRecord, settings: &Settings) -> Result<Sample, RowError> {
        let time = read_time(cell(&record[self.time]), settings)?;
        let cores = self.figure(cell(&record[self.cores])).map(|text| read_cores(&text));
        let memory = self.figure(cell(&record[self.memory])).map(|text| self.read_memory(&text));
        Ok(Sample::new(time, cores.transpose()?, memory.transpose()?))
    }

    /// A row may have empty cells beyond those of the header.
    fn check_length(&self, record: &StringRecord) -> Result<(), RowError> {
        let expected = self.width;
        if record.len() < expected
            || record.iter().skip(expected).any(|text| !cell(text).is_empty())
        {
            return Err(RowError::Misaligned { found: record.len(), expected });
        }
        Ok(())
    }
}

/// A cell without the space around it. The CSV reader keeps quotes that come after a space.
fn cell(text: &str) -> &str {
    let text = text.trim();
    text.strip_prefix('"').and_then(|text| text.strip_suffix('"')).unwrap_or(text)
}

/// Reads a date and time, or the seconds or milliseconds since 1970.
fn read_time(text: &str, settings: &Settings) -> Result<Time, RowError> {
    let time = match Number::parse(text) {
        Some(number) => number
            .times(1)
            .map(|(count, _)| if count < 1000 * FIRST_UNIX_TIME { count } else { count / 1000 })
            .filter(|&time| time >= FIRST_UNIX_TIME),
        None => quantity::clock(text).ok().map(|clock| match clock.offset_minutes {
            Some(_) => clock.now,
            None => settings.resolve(clock).now,
        }),
    };
    time.filter(|&time| time <= Sample::LAST_TIME).ok_or_else(|| RowError::Time(text.to_owned()))
}

/// Reads `1.5` or `250m`, and rounds it up to a thousandth of a core.
fn read_cores(text: &str) -> Result<Milli, RowError> {
    let number = match text.strip_suffix('m') {
        Some(thousandths) => Number::parse(thousandths).map(|number| number.shifted(-3)),
        None => Number::parse(text),
    };
    let millionths = number.and_then(|number| number.times(1000 * CORE));
    let milli = millionths.map(|(millionths, _)| millionths.div_ceil(1000));
    milli.filter(|&milli| milli <= limits::COUNT * CORE).ok_or_else(|| RowError::Cores(text.into()))
}

/// The line that a record begins on. The CSV reader reports the position of any empty lines before
/// it.
fn line_of(record: &StringRecord, text: &str) -> u64 {
    let Some(position) = record.position() else { return 0 };
    let from_position = &text.as_bytes()[position.byte() as usize..];
    position.line() + from_position.iter().take_while(|&&byte| byte == b'\n').count() as u64
}

/// Whether a row is empty or a comment. A row that begins with an error such as `#REF!` is neither.
fn is_filler(record: &StringRecord) -> bool {
    let first = record.get(0).map_or("", cell);
    first.starts_with("# ")
        || (first.starts_with('#') && record.len() == 1)
        || record.iter().all(|text| cell(text).is_empty())
}

/// The number of the header's line, and its separator. A title may stand above the header. If no
/// early line has a cell `time`, the first row is the header, and its error says what is missing.
fn find_header(text: &str) -> (u64, char) {
    for (number, line) in (1..=LINES_SEARCHED).zip(text.lines()) {
        let has_time = |&separator: &char| {
            line.split(separator).any(|title| cell(title).eq_ignore_ascii_case("time"))
        };
        if let Some(separator) = SEPARATORS.into_iter().find(has_time)
            && !line.starts_with('#')
        {
            return (number, separator);
        }
    }
    (1, ',')
}

/// The samples so far, under the name and the container as the file writes them.
#[derive(Default)]
struct Rows {
    samples: IndexMap<String, Vec<Sample>, foldhash::fast::RandomState>,
    /// The buffer for a row's key, which is its name and its container, on a line each.
    key: String,
}

impl Rows {
    fn add(
        &mut self,
        header: &Header,
        record: &StringRecord,
        settings: &Settings,
    ) -> Result<(), RowError> {
        if record.len() < header.width && record.as_slice().contains('\n') {
            return Err(RowError::UnclosedQuote);
        }
        header.check_length(record)?;
        let sample = header.read_sample(record, settings)?;
        let name = cell(&record[header.name]);
        if name.is_empty() {
            return Err(RowError::NoName);
        }
        self.key.clear();
        self.key.extend([name, "\n", header.container.map_or("", |column| cell(&record[column]))]);
        if sample == Sample::new(sample.time(), None, None) {
            return Ok(());
        }
        match self.samples.get_mut(&self.key) {
            Some(samples) => samples.push(sample),
            None => {
                self.samples.insert(self.key.clone(), vec![sample]);
            }
        }
        Ok(())
    }

    fn into_measurements(self) -> Measurements {
        let mut measurements = Measurements::default();
        for (key, samples) in self.samples {
            let (name, container) = key.rsplit_once('\n').unwrap_or((&key, ""));
            let container = (!container.is_empty()).then(|| to_name(container));
            let subject = Subject { kind: SubjectKind::Unknown, name: to_name(name), container };
            measurements.add(subject, samples);
        }
        measurements
    }
}

pub fn read(
    text: &str,
    settings: &Settings,
    cancel: &CancelToken,
) -> Result<Measurements, BadLine> {
    let (header_line, separator) = find_header(text);
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(separator as u8)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    let mut header: Option<Header> = None;
    let mut rows = Rows::default();
    let mut record = StringRecord::new();
    // The text is valid UTF-8 and rows may have any length, so no record can be an error.
    while !cancel.is_cancelled() && reader.read_record(&mut record).unwrap_or(false) {
        let is_skipped = match &header {
            // Files that were joined with `cat` repeat their header.
            Some(header) => header.titles == record,
            None => line_of(&record, text) < header_line,
        };
        if is_skipped || is_filler(&record) {
            continue;
        }
        let result = match &header {
            Some(header) => rows.add(header, &record, settings),
            None => Header::new(&record, separator).map(|found| header = Some(found)),
        };
        result.map_err(|cause| BadLine { line: line_of(&record, text), cause })?;
    }
    Ok(rows.into_measurements())
}
