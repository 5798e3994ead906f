//! Rewrites the text of a cell as a value that a cluster file would accept. Spreadsheets write
//! numbers in many ways: `1.024,5`, `$0.77`, `2x48`, or `64` under a title that has the unit.

use crate::language::quantity::{milli, size, split_unit, write_milli, write_size};
use crate::sources::inventory::args::DecimalMark;
use crate::sources::inventory::error::RowError;

/// The text of a cell that has a formula, but no value since no spreadsheet program has worked it
/// out.
pub const UNCOMPUTED: &str = "(formula)";

const SIZE_KEYS: [&str; 6] =
    ["memory", "swap", "cgroup_limit", "storage", "reserved_memory", "reserved_storage"];
pub const CORE_KEYS: [&str; 2] = ["cores", "reserved_threads"];
const TEXT_KEYS: &[&str] = &[
    "maintenance",
    "site",
    "fault_domain",
    "hyperthreading",
    "vm_count",
    "host",
    "service",
    "id",
    "template",
    "placeholder",
    "rules",
    "disabled",
    "enabled",
    "status",
    "connection",
    "power",
    "name",
    "mode",
    "group",
    "zone",
    "state",
    "tags",
    "note",
    "restricted",
    "protected",
    "exempt_from",
];
/// These words after a number do not change its value.
const IGNORED_UNITS: &[&str] =
    &["", "core", "cores", "cpu", "cpus", "vcpu", "vcpus", "gpu", "gpus", "usd", "eur", "gbp"];
const TIMES_SIGNS: [char; 4] = ['x', 'X', '×', '*'];

pub fn is_numeric_key(key: &str) -> bool {
    !TEXT_KEYS.contains(&key)
}

pub fn has_digit(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_digit())
}

/// Whether a cell is empty, or has one of the usual ways to write that there is no value.
pub fn is_blank(cell: &str) -> bool {
    ["", "-", "\u{2013}", "\u{2014}", "n/a", "#n/a", "null", "none"]
        .contains(&cell.to_lowercase().as_str())
}

/// Removes the spaces around a cell. It also removes the quotes that stay if a space came before
/// them, and those of Excel's `="007"`.
pub fn clean(cell: &str) -> String {
    let cell = cell.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}' || c == '\u{200b}');
    let quoted =
        cell.trim_start_matches('=').strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    quoted.unwrap_or(cell).trim().to_owned()
}

/// The digits and marks of a number, without its unit, currency, spaces or apostrophes.
fn digits(cell: &str) -> String {
    let (number, _unit) = split_unit(cell);
    number.chars().filter(|&c| !c.is_whitespace() && !"'\u{2019}$€£¥".contains(c)).collect()
}

/// The decimal mark that one number proves to be in use. `1,5` and `1.024,5` prove a comma, but
/// `1,024` and `64` prove nothing.
fn evident_mark(digits: &str) -> Option<DecimalMark> {
    let (before, from_mark) = digits.split_at(digits.rfind(['.', ','])?);
    let (last_mark, after) = from_mark.split_at(1);
    let may_mark_thousands = after.len() == 3
        && (1..=3).contains(&before.len())
        && !before.starts_with('0')
        && !before.contains(['.', ',']);
    if may_mark_thousands {
        return None;
    }
    // A mark that is repeated separates thousands, so the decimal mark is the other one.
    Some(match (last_mark, before.contains(last_mark)) {
        (".", false) | (",", true) => DecimalMark::Point,
        _ => DecimalMark::Comma,
    })
}

/// How one file writes its numbers.
pub struct NumberFormat {
    /// The mark that the user chose with `--decimal`. No cell overrules it.
    chosen_mark: Option<DecimalMark>,
    /// The mark that all of the file's numbers agree on, of those that prove one.
    usual_mark: Option<DecimalMark>,
    /// Whether a point that nothing else explains is a decimal point.
    has_decimal_points: bool,
    /// Whether the numbers are whole, so that a mark before three digits separates thousands.
    has_whole_numbers: bool,
}

impl NumberFormat {
    /// `cells` are all of the file's numeric cells.
    pub fn infer<'a>(
        chosen_mark: Option<DecimalMark>,
        has_decimal_points: bool,
        cells: impl Iterator<Item = &'a String>,
    ) -> Self {
        let mut marks = cells.filter_map(|cell| evident_mark(&digits(cell)));
        let usual_mark = marks.next().filter(|&first| marks.all(|mark| mark == first));
        Self { chosen_mark, usual_mark, has_decimal_points, has_whole_numbers: false }
    }

    pub fn of_whole_numbers() -> Self {
        Self {
            chosen_mark: None,
            usual_mark: None,
            has_decimal_points: false,
            has_whole_numbers: true,
        }
    }

    fn mark_of(&self, digits: &str) -> Option<DecimalMark> {
        if let Some(mark) = self.chosen_mark.or(evident_mark(digits)).or(self.usual_mark) {
            return Some(mark);
        }
        if self.has_whole_numbers {
            return Some(if digits.contains('.') {
                DecimalMark::Comma
            } else {
                DecimalMark::Point
            });
        }
        let is_ambiguous =
            digits.contains(',') || (digits.contains('.') && !self.has_decimal_points);
        if is_ambiguous { None } else { Some(DecimalMark::Point) }
    }

    /// A cell's number with a decimal point, and without its unit or marks for thousands.
    fn plain_number(&self, cell: &str) -> Result<String, RowError> {
        let digits = digits(cell);
        let (mark, thousands_mark) = match self.mark_of(&digits) {
            Some(DecimalMark::Point) => ('.', ','),
            Some(DecimalMark::Comma) => (',', '.'),
            None => return Err(RowError::AmbiguousMark { cell: cell.to_owned() }),
        };
        let whole = digits.split(mark).next().unwrap_or("");
        if whole.split(thousands_mark).skip(1).any(|group| group.len() != 3) {
            return Err(RowError::WrongMark { cell: cell.to_owned(), mark });
        }
        Ok(digits.replace(thousands_mark, "").replace(mark, "."))
    }
}

/// The whole part of a number, where a mark that may separate thousands is taken to do so.
pub fn rough_size(cell: &str) -> Option<f64> {
    let digits = digits(cell);
    let whole = match evident_mark(&digits) {
        Some(DecimalMark::Point) => digits.split('.').next()?,
        Some(DecimalMark::Comma) => digits.split(',').next()?,
        None => &digits,
    };
    whole.replace(['.', ','], "").parse().ok()
}

/// Splits a product such as `2x48` into its factor and the rest.
fn split_product(cell: &str) -> Option<(u64, &str)> {
    let (factor, rest) = cell.split_once(TIMES_SIGNS)?;
    Some((factor.trim().parse().ok()?, rest.trim()))
}

/// The unit in which a number would be an ordinary amount for a node. It is only suggested, and
/// never assumed.
fn likely_unit(key: &str, cell: &str) -> &'static str {
    if key.ends_with("storage") {
        return "GB";
    }
    match digits(cell).parse::<u64>() {
        Ok(2_000_000_000..) => "B",
        Ok(7_000_000..) => "KB",
        Ok(7_000..) => "MB",
        Ok(_) | Err(_) => "GB",
    }
}

/// Rewrites a cell as a value for `key`. `column_unit` is the unit of a number that has none of its
/// own. For cores, the unit `m` means thousandths.
pub fn value(
    key: &str,
    cell: &str,
    column_unit: Option<&str>,
    format: &NumberFormat,
) -> Result<String, RowError> {
    let is_size = SIZE_KEYS.contains(&key);
    let is_cores = CORE_KEYS.contains(&key);
    if let Some((factor, rest)) = split_product(cell) {
        // In `4 x A100`, the rest is the model of GPU, whatever digits it has.
        if key == "gpus" {
            return Ok(factor.to_string());
        }
        // The limit on the number of factors bounds this recursion.
        if (is_size || is_cores) && rest.matches(TIMES_SIGNS).count() < 3 {
            let rest = value(key, rest, column_unit, format)?;
            return Ok(if is_size {
                write_size(size(&rest)?.saturating_mul(factor), "")
            } else {
                write_milli(milli(&rest)?.saturating_mul(factor))
            });
        }
    }
    if key == "tags" {
        return Ok(cell.replace([';', '|'], ","));
    }
    if !is_numeric_key(key) || !has_digit(cell) {
        return Ok(cell.to_owned());
    }
    let (_, own_unit) = split_unit(cell);
    let unit = match own_unit {
        "" if is_size && cell != "0" => column_unit.ok_or_else(|| RowError::NoUnit {
            cell: cell.to_owned(),
            likely_unit: likely_unit(key, cell),
        })?,
        "" if is_cores && column_unit == Some("m") => "m",
        unit if is_size || unit == "m" => unit,
        unit if IGNORED_UNITS.contains(&unit.to_lowercase().as_str()) => "",
        // The key's own parser reads it, or says what is wrong with it.
        _ => return Ok(cell.to_owned()),
    };
    Ok(format.plain_number(cell)? + unit)
}
