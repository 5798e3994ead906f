//! Works out the names of the nodes that one row stands for. Its cell may have one name, a list, or
//! a range, and another column may give their number.

use crate::engine::Name;
use crate::engine::model::hostlist::{HostList, HostListError};
use crate::language::{ValueError, text};
use crate::sources::inventory::error::RowError;

const NUMBERED: &str =
    "one name for several nodes, so they are numbered, each with the row's figures";
const MAYBE_A_RANGE: &str =
    "read as one node; if the name is a range, put it in brackets, as in cn[101-103]";
const RANGE_MARKS: [&str; 4] = ["..", " to ", "\u{2013}", "-"];

pub struct RowNames {
    pub names: Vec<Name>,
    /// A remark for the user about how the cell was read.
    pub remark: Option<&'static str>,
}

/// A range that is written without brackets, such as `cn101-cn103` or `cn101..103`.
struct Range {
    /// The same range as a host list.
    host_list: String,
    /// Whether the text could just as well be the name of one node, as `cn101-103` could.
    may_be_one_name: bool,
}

impl Range {
    /// Reads the text on the two sides of a mark as the ends of a rising range.
    fn between(first: &str, mark: &str, last: &str) -> Option<Self> {
        let stem = first.trim_end_matches(|c: char| c.is_ascii_digit());
        let from = &first[stem.len()..];
        let to = last.strip_prefix(stem).unwrap_or(last);
        let is_rising = to.chars().all(|c| c.is_ascii_digit())
            && from.parse::<u64>().ok()? < to.parse().ok()?;
        if !is_rising {
            return None;
        }
        Some(Self {
            host_list: format!("{stem}[{from}-{to}]"),
            may_be_one_name: mark == "-" && to == last,
        })
    }

    fn parse(text: &str) -> Option<Self> {
        if text.contains('[') {
            return None;
        }
        let mut marks = RANGE_MARKS.into_iter().flat_map(|mark| text.match_indices(mark));
        marks.find_map(|(position, mark)| {
            Self::between(
                text[..position].trim_end(),
                mark,
                text[position + mark.len()..].trim_start(),
            )
        })
    }
}

/// Splits a cell at the commas, semicolons and line breaks that are outside brackets.
fn list_items(cell: &str) -> Vec<&str> {
    let mut depth = 0;
    let is_separator = |c| {
        depth += i32::from(c == '[') - i32::from(c == ']');
        depth <= 0 && [',', ';', '\n'].contains(&c)
    };
    cell.split(is_separator).map(str::trim).filter(|item| !item.is_empty()).collect()
}

fn expand(list: Result<HostList<'_>, HostListError>) -> Result<Vec<Name>, ValueError> {
    list?.expand().iter().map(|host| text::name(host)).collect()
}

/// Reads a cell as a list, of which each item may be a range.
fn expand_as_list(cell: &str) -> Result<Vec<Name>, ValueError> {
    let as_host_list =
        |item: &str| Range::parse(item).map_or(item.to_owned(), |range| range.host_list);
    let items: Vec<_> = list_items(cell).into_iter().map(as_host_list).collect();
    expand(HostList::parse(&items.join(",")))
}

/// Whether a cell can only mean several nodes. A name may hold a comma, so a list counts only if
/// each item looks like a numbered host.
fn is_surely_several(cell: &str) -> bool {
    let items = list_items(cell);
    let is_numbered_host =
        |item: &&str| !item.contains(' ') && item.ends_with(|c: char| c.is_ascii_digit());
    cell.contains('[')
        || (items.len() > 1 && items.iter().all(is_numbered_host))
        || Range::parse(cell).is_some_and(|range| !range.may_be_one_name)
}

/// Whether one name looks so much like a range that the user should be told. That is so of
/// `cn101-103`, but names such as `rack1-2` are too common to remark on.
fn resembles_range(cell: &str) -> bool {
    let ends_in_two_digits =
        |part: &str| part.chars().rev().take_while(char::is_ascii_digit).count() >= 2;
    Range::parse(cell).is_some()
        && cell.split('-').count() == 2
        && cell.split('-').all(ends_in_two_digits)
}

/// The hosts that a cell in a list of VMs names. That of a service may name several.
pub fn hosts_of_vm(cell: &str) -> Result<Vec<String>, RowError> {
    if cell.contains('[') {
        return Ok(expand_as_list(cell)?.iter().map(Name::to_string).collect());
    }
    let items = list_items(cell);
    let is_list = items.iter().all(|item| !item.contains(' '));
    Ok(if is_list { items.into_iter().map(str::to_owned).collect() } else { vec![cell.to_owned()] })
}

/// `count` is the row's number of nodes, if a column gives it. `is_host_list` says that the
/// column's title calls it a list, as `NodeList` does.
pub fn of_row(cell: &str, count: Option<u64>, is_host_list: bool) -> Result<RowNames, RowError> {
    let is_list = match count {
        Some(count) => count > 1,
        None => is_host_list,
    };
    let mut names = if is_list || is_surely_several(cell) {
        expand_as_list(cell)?
    } else {
        expand(HostList::of_name(cell))?
    };
    let mut remark = None;
    match (names.len() as u64, count) {
        (0, _) => return Err(ValueError::EmptyName.into()),
        (1, None) if resembles_range(cell) => remark = Some(MAYBE_A_RANGE),
        (1, Some(count @ 2..)) => {
            names = expand(HostList::of_name(&format!("{cell}-[1-{count}]")))?;
            remark = Some(NUMBERED);
        }
        (named, Some(count)) if named != count => {
            return Err(RowError::CountMismatch { cell: cell.to_owned(), named, count });
        }
        _ => {}
    }
    Ok(RowNames { names, remark })
}
