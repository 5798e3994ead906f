//! A cell as a value of the cluster file.

use crate::language::quantity::{milli, size, split_unit, write_milli, write_size};
use crate::language::text::shown;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum DecimalMark {
    Point,
    Comma,
}

const SIZES: [&str; 6] =
    ["memory", "swap", "cgroup_limit", "storage", "reserved_memory", "reserved_storage"];
pub const CORES: [&str; 2] = ["cores", "reserved_threads"];
const PLAIN_UNITS: &[&str] =
    &["", "core", "cores", "cpu", "cpus", "vcpu", "vcpus", "gpu", "gpus", "usd", "eur", "gbp"];
const TEXTS: &[&str] = &[
    "maintenance",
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

pub fn is_numeric(key: &str) -> bool {
    !TEXTS.contains(&key)
}

pub fn is_blank(cell: &str) -> bool {
    ["", "-", "\u{2013}", "\u{2014}", "n/a", "#n/a", "null", "none"]
        .contains(&cell.to_lowercase().as_str())
}

/// Without the spaces around it, the quotes that a space before them leaves, or Excel's `="007"`.
pub fn clean(cell: &str) -> String {
    let cell = cell.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}' || c == '\u{200b}');
    cell.trim_start_matches('=')
        .strip_prefix('"')
        .and_then(|inner| inner.strip_suffix('"'))
        .unwrap_or(cell)
        .trim()
        .to_owned()
}

/// The decimal mark that one number shows: `1,5` and `1.024,5` do, `1,024` and `64` do not.
fn evident_mark(digits: &str) -> Option<DecimalMark> {
    let at = digits.rfind(['.', ','])?;
    let (before, mark, after) = (&digits[..at], &digits[at..=at], &digits[at + 1..]);
    let could_group = after.len() == 3
        && (1..=3).contains(&before.len())
        && !before.starts_with('0')
        && !before.contains(['.', ',']);
    let is_point = (mark == ".") != before.contains(mark);
    (!could_group).then_some(if is_point { DecimalMark::Point } else { DecimalMark::Comma })
}

/// The digits and marks of a number, without its unit, currency or spaces.
fn digits(cell: &str) -> String {
    split_unit(cell)
        .0
        .chars()
        .filter(|&c| !c.is_whitespace() && !"'\u{2019}$€£¥".contains(c))
        .collect()
}

/// How one file writes its numbers.
pub struct Numbers {
    mark: Option<DecimalMark>,
    /// The mark was given as an option, so no cell overrules it.
    is_chosen: bool,
    /// A number that could be read either way has a decimal point.
    writes_points: bool,
}

impl Numbers {
    pub fn of(
        chosen: Option<DecimalMark>,
        writes_points: bool,
        cells: impl Iterator<Item = String>,
    ) -> Self {
        let mut marks = cells.filter_map(|cell| evident_mark(&digits(&cell)));
        let agreed = marks.next().filter(|&first| marks.all(|mark| mark == first));
        Self { mark: chosen.or(agreed), is_chosen: chosen.is_some(), writes_points }
    }

    fn plain(&self, cell: &str) -> Result<String, String> {
        let digits = digits(cell);
        let by_default = (!digits.contains(',') && (self.writes_points || !digits.contains('.')))
            .then_some(DecimalMark::Point);
        let mark = evident_mark(&digits).filter(|_| !self.is_chosen).or(self.mark).or(by_default);
        let mark = mark.ok_or_else(|| {
            format!("{} could be a decimal or thousands; choose with --decimal point or --decimal comma", shown(cell))
        })?;
        let (point, group) = if mark == DecimalMark::Point { ('.', ',') } else { (',', '.') };
        let whole = digits.split(point).next().unwrap_or("");
        if whole.split(group).skip(1).any(|thousands| thousands.len() != 3) {
            return Err(format!(
                "{} is not a number with `{point}` as its decimal mark; see --decimal",
                shown(cell)
            ));
        }
        Ok(digits.replace(group, "").replace(point, "."))
    }
}

/// `2x48` as 2 and `48`.
fn times(cell: &str) -> Option<(u64, &str)> {
    let (factor, each) = cell.split_once(['x', 'X', '×', '*'])?;
    Some((factor.trim().parse().ok()?, each.trim()))
}

/// Only for advice: the unit in which a bare figure is an ordinary amount of memory.
fn likely_unit(key: &str, cell: &str) -> &'static str {
    match digits(cell).parse::<u64>() {
        _ if key.ends_with("storage") => "GB",
        Ok(2_000_000_000..) => "B",
        Ok(7_000_000..) => "KB",
        Ok(7_000..) => "MB",
        _ => "GB",
    }
}

/// `unit` is for a size that has none of its own; over cores, `m` is thousandths.
pub fn value(
    key: &str,
    cell: &str,
    unit: Option<&str>,
    numbers: &Numbers,
) -> Result<String, String> {
    let (is_size, is_cores) = (SIZES.contains(&key), CORES.contains(&key));
    match times(cell) {
        // What follows is the model, whatever digits it has.
        Some((count, _)) if key == "gpus" => return Ok(count.to_string()),
        Some((factor, each))
            if (is_size || is_cores) && each.matches(['x', 'X', '×', '*']).count() < 3 =>
        {
            let each = value(key, each, unit, numbers)?;
            let product = if is_size { size(&each) } else { milli(&each) }?.saturating_mul(factor);
            return Ok(if is_size { write_size(product, "") } else { write_milli(product) });
        }
        _ => {}
    }
    match (key, split_unit(cell).1) {
        ("tags", _) => Ok(cell.replace([';', '|'], ",")),
        _ if !is_numeric(key) || !cell.contains(|c: char| c.is_ascii_digit()) => {
            Ok(cell.to_owned())
        }
        (_, "") if is_size && cell != "0" => {
            let unit = unit.ok_or_else(|| {
                let likely = likely_unit(key, cell);
                format!(
                    "{} has no unit; put one in the header, as in `RAM ({likely})`, or give --unit {likely}",
                    shown(cell)
                )
            })?;
            Ok(numbers.plain(cell)? + unit)
        }
        (_, "") if is_cores && unit == Some("m") => Ok(numbers.plain(cell)? + "m"),
        (_, own) if is_size || own == "m" => Ok(numbers.plain(cell)? + own),
        (_, own) if PLAIN_UNITS.contains(&own.to_lowercase().as_str()) => numbers.plain(cell),
        _ => Ok(cell.to_owned()),
    }
}
