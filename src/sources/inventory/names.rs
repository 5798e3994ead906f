//! The nodes that one row stands for.

use crate::engine::Name;
use crate::engine::hostlist::HostList;
use crate::language::text::{counted, shown};
use crate::language::{faults, text};

const NUMBERED: &str =
    "one name for several nodes, so they are numbered, each with the row's figures";
const MAYBE_A_RANGE: &str =
    "read as one node; if the name is a range, put it in brackets, as in cn[101-103]";

/// `cn101-103`, `cn101-cn103` or `cn101..103` as a host list, and whether it could just as well be
/// one name.
fn range(text: &str) -> Option<(String, bool)> {
    let digits = |c: char| c.is_ascii_digit();
    ["..", " to ", "\u{2013}", "-"].into_iter().flat_map(|mark| text.match_indices(mark)).find_map(
        |(at, mark)| {
            let (first, last) = (text[..at].trim_end(), text[at + mark.len()..].trim_start());
            let stem = first.trim_end_matches(digits);
            let (from, to) = (
                &first[stem.len()..],
                last.strip_prefix(stem).filter(|_| !stem.is_empty()).unwrap_or(last),
            );
            let rises =
                from.parse::<u64>().ok()? < to.parse().ok().filter(|_| to.chars().all(digits))?;
            (rises && !text.contains('['))
                .then(|| (format!("{stem}[{from}-{to}]"), mark == "-" && to == last))
        },
    )
}

/// With commas or semicolons between its parts, outside brackets.
fn parts(cell: &str) -> Vec<&str> {
    let mut depth = 0;
    let splits = |c| {
        depth += i32::from(c == '[') - i32::from(c == ']');
        depth <= 0 && [',', ';', '\n'].contains(&c)
    };
    cell.split(splits).map(str::trim).filter(|part| !part.is_empty()).collect()
}

fn expand(
    list: Result<HostList<'_>, crate::engine::hostlist::HostListError>,
) -> Result<Vec<Name>, String> {
    list.map_err(|error| faults::host_list(&error))?
        .expand()
        .iter()
        .map(|host| text::name(host).map_err(String::from))
        .collect()
}

fn as_list(cell: &str) -> Result<Vec<Name>, String> {
    let parts: Vec<_> = parts(cell)
        .into_iter()
        .map(|part| range(part).map_or(part.to_owned(), |(list, _)| list))
        .collect();
    expand(HostList::parse(&parts.join(",")))
}

/// `count` is from a column of its own. `is_list` if the header says that the cell is one. Also
/// gives what the user should know of how it was read.
pub fn hosts(
    cell: &str,
    count: Option<u64>,
    is_list: bool,
) -> Result<(Vec<Name>, Option<&'static str>), String> {
    let (parts, alone) = (parts(cell), range(cell));
    let is_host = |part: &&str| !part.contains(' ') && part.ends_with(|c: char| c.is_ascii_digit());
    let is_surely_several = cell.contains('[')
        || (parts.len() > 1 && parts.iter().all(is_host))
        || matches!(alone, Some((_, false)));
    let Some(count @ 2..) = count else {
        let names = if is_surely_several || (is_list && count.is_none()) {
            as_list(cell)?
        } else {
            expand(HostList::of_name(cell))?
        };
        // Names such as rack1-2 are too common to remark on.
        let is_doubtful = count.is_none()
            && names.len() == 1
            && alone.is_some()
            && cell.split('-').count() == 2
            && cell
                .split('-')
                .all(|part| part.chars().rev().take_while(char::is_ascii_digit).count() >= 2);
        return agreed(cell, names, count)
            .map(|names| (names, is_doubtful.then_some(MAYBE_A_RANGE)));
    };
    match as_list(cell)? {
        names if names.len() == 1 => {
            Ok((expand(HostList::of_name(&format!("{cell}-[1-{count}]")))?, Some(NUMBERED)))
        }
        names => agreed(cell, names, Some(count)).map(|names| (names, None)),
    }
}

fn agreed(cell: &str, names: Vec<Name>, count: Option<u64>) -> Result<Vec<Name>, String> {
    match count {
        _ if names.is_empty() => Err("a name cannot be empty".into()),
        Some(count) if count != names.len() as u64 => Err(format!(
            "{} names {}, but the row's count is {count}",
            shown(cell),
            counted(names.len() as u64, "node")
        )),
        _ => Ok(names),
    }
}
