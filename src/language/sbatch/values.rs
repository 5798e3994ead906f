//! Reads and writes counts, sizes, times and lists in the syntax of Slurm.

use std::collections::BTreeSet;

use crate::engine::Name;
use crate::engine::model::hostlist::HostList;
use crate::engine::model::limits::{COUNT, SIZE};
use crate::engine::model::slurm::request::{Array, FOR_EVER, GPU, IndexRange, Memory};
use crate::engine::model::units::{Bytes, DAY, GIB, MIB, Seconds};
use crate::language::number::Number;
use crate::language::quantity::{size_unit, split_unit};
use crate::language::{ValueError, selector, text};

/// Reads a number with an optional unit such as `K`. Without one, it is a count of `default_unit`.
fn scaled(text: &str, default_unit: u64, max: u64) -> Result<u64, ValueError> {
    let (digits, unit) = split_unit(text);
    let unit = if unit.is_empty() { Some(default_unit) } else { size_unit(unit) };
    let value = Number::parse(digits).zip(unit).and_then(|(number, unit)| number.times(unit));
    value
        .map(|(value, _)| value)
        .filter(|&value| value <= max)
        .ok_or_else(|| ValueError::malformed(text, "a number within the limits"))
}

/// Reads a count, which Slurm may shorten to a form such as `2K`.
pub fn count(text: &str) -> Result<u64, ValueError> {
    scaled(text, 1, COUNT)
}

pub fn positive(text: &str) -> Result<u64, ValueError> {
    match count(text)? {
        0 => Err(ValueError::NotPositive),
        count => Ok(count),
    }
}

/// Reads a size, which is in MiB unless it has a unit.
pub fn size(text: &str) -> Result<Bytes, ValueError> {
    scaled(text, MIB, SIZE)
}

pub fn write_size(bytes: Bytes) -> String {
    if bytes.is_multiple_of(GIB) && bytes > 0 {
        format!("{}G", bytes / GIB)
    } else {
        format!("{}M", bytes.div_ceil(MIB))
    }
}

/// Reads `M`, `M:S`, `H:M:S`, `D-H`, `D-H:M` or `D-H:M:S`.
fn seconds(text: &str) -> Option<Seconds> {
    let (days, clock) = match text.split_once('-') {
        Some((days, clock)) => (Some(days.parse::<u16>().ok()?), clock),
        None => (None, text),
    };
    let parts: Vec<u32> = clock.split(':').map(|part| part.parse().ok()).collect::<Option<_>>()?;
    let begins_with_hours = days.is_some() || parts.len() == 3;
    let units: &[Seconds] = if begins_with_hours { &[3600, 60, 1] } else { &[60, 1] };
    if parts.len() > units.len() {
        return None;
    }
    let within_day: Seconds =
        parts.iter().zip(units).map(|(&part, unit)| u64::from(part) * unit).sum();
    Some(u64::from(days.unwrap_or(0)) * DAY + within_day)
}

/// Reads a time limit, and rounds it up to whole minutes as Slurm does. 0 means no limit.
pub fn time(text: &str) -> Result<Seconds, ValueError> {
    match seconds(text) {
        Some(seconds @ 1..) => Ok(seconds.next_multiple_of(60)),
        Some(0) => Ok(FOR_EVER),
        None if ["unlimited", "infinite", "-1"].contains(&&*text.to_lowercase()) => Ok(FOR_EVER),
        None => Err(ValueError::malformed(text, "a time such as 30, 2:00:00 or 1-12:00:00")),
    }
}

pub fn write_time(seconds: Seconds) -> String {
    if seconds >= FOR_EVER {
        return "UNLIMITED".into();
    }
    let minutes = seconds.div_ceil(60);
    match minutes / 1440 {
        0 if minutes < 120 => minutes.to_string(),
        0 => format!("{}:{:02}:00", minutes / 60, minutes % 60),
        days => format!("{days}-{:02}:{:02}:00", minutes / 60 % 24, minutes % 60),
    }
}

/// Reads `2` or `2-4` as a minimum and a maximum.
pub fn range(text: &str) -> Result<(u64, u64), ValueError> {
    let (min, max) = text.split_once('-').unwrap_or((text, text));
    let (min, max) = (positive(min)?, positive(max)?);
    if min <= max { Ok((min, max)) } else { Err(ValueError::BackwardRange(text.to_owned())) }
}

pub fn names(text: &str) -> Result<Vec<Name>, ValueError> {
    text.split(',').filter(|name| !name.is_empty()).map(text::name).collect()
}

pub fn hosts(list: &str) -> Result<Vec<Name>, ValueError> {
    Ok(HostList::parse(list)?.expand())
}

/// Reads a list of generic resources or licences, such as `gpu:a100:4(S:0-1),shard:8`, `gres/gpu=4`
/// or `matlab*2`. Anything in round brackets is ignored.
pub fn resources(list: &str) -> Result<Vec<(Name, u64)>, ValueError> {
    let mut outside_brackets = String::new();
    let mut open_brackets = 0;
    for c in list.chars() {
        match c {
            '(' => open_brackets += 1,
            ')' => open_brackets -= 1,
            _ => {
                if open_brackets == 0 {
                    outside_brackets.push(c);
                }
            }
        }
    }
    outside_brackets
        .split(',')
        .filter(|item| !item.is_empty() && !item.eq_ignore_ascii_case("none"))
        .map(resource)
        .collect()
}

/// Reads the count of a generic resource, which may be a size such as `80G`. As in Slurm, `80GB` is
/// a power of 1000 here, and so a little less.
pub fn gres_count(text: &str) -> Result<u64, ValueError> {
    let (digits, unit) = split_unit(text);
    let power = ["KB", "MB", "GB", "TB", "PB"]
        .iter()
        .zip(1..)
        .find(|(known, _)| known.eq_ignore_ascii_case(unit));
    match power {
        Some((_, power)) => scaled(digits, 1000u64.pow(power), SIZE),
        None => scaled(text, 1, SIZE),
    }
}

/// Reads a name, an optional type and an optional count. The type stays part of the name.
fn resource(item: &str) -> Result<(Name, u64), ValueError> {
    let item = item.trim_start_matches("gres/").trim_start_matches("gres:");
    let mut parts: Vec<_> = item.split([':', '=', '*']).collect();
    let mut count = 1;
    if let [kind, .., last] = parts[..]
        && let Ok(stated) = gres_count(last)
    {
        count = if kind == GPU { stated.min(COUNT) } else { stated };
        parts.pop();
    }
    // A resource with no type may be listed with an empty one.
    parts.retain(|part| !["", "no_consume"].contains(part));
    parts.truncate(2);
    Ok((selector::key(&parts.join(":"))?, count))
}

pub fn write_resources(all: &[(Name, u64)]) -> String {
    let write = |(name, count): &(Name, u64)| {
        if *count > 0 && count.is_multiple_of(MIB) {
            format!("{name}:{}", write_size(*count))
        } else {
            format!("{name}:{count}")
        }
    };
    all.iter().map(write).collect::<Vec<_>>().join(",")
}

/// Reads `2`, `a100` or `a100:2` as the name of a GPU resource and a count.
pub fn gpus(text: &str) -> Result<(Name, u64), ValueError> {
    if text.starts_with(char::is_alphabetic) && !text.contains(':') {
        return Ok((selector::key(&format!("{GPU}:{text}"))?, 1));
    }
    let (name, count) = text
        .rsplit_once(':')
        .map_or((GPU.into(), text), |(kind, count)| (format!("{GPU}:{kind}"), count));
    Ok((selector::key(&name)?, self::count(count)?))
}

pub fn write_gpus((name, count): &(Name, u64)) -> String {
    name.split_once(':').map_or(count.to_string(), |(_, kind)| format!("{kind}:{count}"))
}

/// Reads the value of `--nice`. As in Slurm, the digits that it begins with count, and a value that
/// begins with none is 0.
pub fn nice(text: &str) -> Result<i64, ValueError> {
    const WITHOUT_VALUE: i64 = 100;
    if text.is_empty() {
        return Ok(WITHOUT_VALUE);
    }
    let sign = if text.starts_with('-') { -1 } else { 1 };
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    match unsigned.split(|c: char| !c.is_ascii_digit()).next() {
        None | Some("") => Ok(0),
        Some(digits) => count(digits).map(|nice| sign * nice as i64),
    }
}

/// Reads one range of an array's indexes, such as `3`, `4-20` or `10-20:5`.
fn index_range(text: &str) -> Option<IndexRange> {
    let number =
        |text: &str| text.trim().trim_matches(['[', ']']).parse::<u32>().ok().map(u64::from);
    let Some((first, rest)) = text.split_once('-') else {
        return number(text).map(|index| IndexRange { first: index, last: index, step: 1 });
    };
    let (last, step) = rest.split_once(':').unwrap_or((rest, "1"));
    let range = IndexRange { first: number(first)?, last: number(last)?, step: number(step)? };
    (range.first <= range.last && range.step > 0).then_some(range)
}

/// Puts the ranges in order, and counts an index only once where they overlap. Ranges that are too
/// large for any Slurm stay as they are.
fn without_overlaps(ranges: Vec<IndexRange>) -> Vec<IndexRange> {
    const LARGEST_ARRAY: u64 = 4_000_001;
    let is_in_order = ranges.is_sorted_by(|earlier, later| earlier.last < later.first);
    if is_in_order || ranges.iter().map(|range| range.count()).sum::<u64>() > LARGEST_ARRAY {
        return ranges;
    }
    let indexes: BTreeSet<_> = ranges.into_iter().flat_map(IndexRange::indexes).collect();
    indexes.into_iter().map(|index| IndexRange { first: index, last: index, step: 1 }).collect()
}

/// Reads a job array such as `1,3,10-20:5` or `4-20%3`. The number after `%` is how many of its
/// jobs may run at once, and Slurm takes anything else there as no limit.
pub fn array(text: &str) -> Result<Array, ValueError> {
    let items = text.split(',').filter(|item| !item.is_empty());
    let ranges = items
        .map(|item| index_range(item.split_once('%').map_or(item, |(range, _)| range)))
        .collect::<Option<Vec<_>>>()
        .filter(|ranges| !ranges.is_empty())
        .ok_or_else(|| ValueError::malformed(text, "an array such as 1-100%10"))?;
    let ranges = without_overlaps(ranges);
    let throttle = text.split_once('%').and_then(|(_, rest)| count(rest.split(',').next()?).ok());
    Ok(Array {
        text: text::printable(text).as_ref().into(),
        size: ranges.iter().map(|range| range.count()).sum(),
        throttle: throttle.filter(|&max| max > 0),
        ranges,
    })
}

/// The option that asks for this memory, and its value.
pub fn write_memory(memory: Memory) -> (&'static str, String) {
    match memory {
        Memory::PerNode(bytes) => ("--mem", write_size(bytes)),
        Memory::PerCpu(bytes) => ("--mem-per-cpu", write_size(bytes)),
        Memory::PerGpu(bytes) => ("--mem-per-gpu", write_size(bytes)),
    }
}
