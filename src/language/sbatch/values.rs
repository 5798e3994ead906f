//! Counts, sizes, times and lists, as Slurm writes them.

use crate::engine::Name;
use crate::engine::hostlist::HostList;
use crate::engine::limits::{COUNT, SIZE};
use crate::engine::slurm::{Array, FOR_EVER, GPU, Memory};
use crate::engine::units::{Bytes, DAY, GIB, MIB, Seconds};
use crate::language::number::Number;
use crate::language::quantity::{size_unit, split_unit};
use crate::language::{ValueError, selector, text};

fn scaled(text: &str, plain_unit: u64, most: u64) -> Result<u64, ValueError> {
    let (digits, unit) = split_unit(text);
    let unit = if unit.is_empty() { Some(plain_unit) } else { size_unit(unit) };
    let value = Number::parse(digits).zip(unit).and_then(|(number, unit)| number.times(unit));
    value
        .map(|(value, _)| value)
        .filter(|&value| value <= most)
        .ok_or_else(|| ValueError::malformed(text, "a number within the limits"))
}

/// A count, which Slurm may shorten to `2K`.
pub fn count(text: &str) -> Result<u64, ValueError> {
    scaled(text, 1, COUNT)
}

pub fn positive(text: &str) -> Result<u64, ValueError> {
    Some(count(text)?).filter(|&count| count > 0).ok_or(ValueError::NotPositive)
}

/// A size, in MiB unless it has a unit.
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

/// A time limit, in whole minutes: `M`, `M:S`, `H:M:S`, `D-H`, `D-H:M` or `D-H:M:S`.
pub fn time(text: &str) -> Result<Seconds, ValueError> {
    let read = || {
        let (days, clock) =
            text.split_once('-').map_or((None, text), |(days, clock)| (Some(days), clock));
        let parts: Vec<u32> =
            clock.split(':').map(|part| part.parse().ok()).collect::<Option<_>>()?;
        let units = if days.is_some() || parts.len() == 3 { &[3600, 60, 1][..] } else { &[60, 1] };
        let within_day = (parts.len() <= units.len()).then(|| {
            parts.iter().zip(units).map(|(&part, unit)| u64::from(part) * unit).sum::<u64>()
        })?;
        Some(
            within_day
                + days.map_or(Some(0), |days| days.parse::<u16>().ok()).map(u64::from)? * DAY,
        )
    };
    match read() {
        Some(seconds @ 1..) => Ok(seconds.next_multiple_of(60)),
        Some(0) => Ok(FOR_EVER),
        None if ["unlimited", "infinite", "-1"].contains(&&*text.to_lowercase()) => Ok(FOR_EVER),
        None => Err(ValueError::malformed(text, "a time such as 30, 2:00:00 or 1-12:00:00")),
    }
}

pub fn write_time(seconds: Seconds) -> String {
    let minutes = seconds.div_ceil(60);
    match minutes / 1440 {
        _ if seconds >= FOR_EVER => "UNLIMITED".into(),
        0 if minutes < 120 => minutes.to_string(),
        0 => format!("{}:{:02}:00", minutes / 60, minutes % 60),
        days => format!("{days}-{:02}:{:02}:00", minutes / 60 % 24, minutes % 60),
    }
}

/// `2`, or `2-4`.
pub fn range(text: &str) -> Result<(u64, u64), ValueError> {
    let (least, most) = text.split_once('-').unwrap_or((text, text));
    let (least, most) = (positive(least)?, positive(most)?);
    if least <= most { Ok((least, most)) } else { Err(ValueError::BackwardRange(text.to_owned())) }
}

pub fn names(text: &str) -> Result<Vec<Name>, ValueError> {
    text.split(',').filter(|name| !name.is_empty()).map(text::name).collect()
}

pub fn hosts(list: &str) -> Result<Vec<Name>, ValueError> {
    Ok(HostList::parse(list)?.expand())
}

/// Each of `gpu:a100:4(S:0-1),shard:8`, `gres/gpu:2`, `gres/gpu=4` or `matlab*2`. Only GPUs keep
/// their types.
pub fn resources(list: &str) -> Result<Vec<(Name, u64)>, ValueError> {
    let mut depth = 0;
    let outside = |&c: &char| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth == 0 && c != ')'
    };
    let one = |item: &str| {
        let parts: Vec<_> = item
            .trim_start_matches("gres/")
            .trim_start_matches("gres:")
            .split([':', '=', '*'])
            .collect();
        let stated = parts[1..].last().and_then(|last| scaled(last, 1, SIZE).ok());
        let words = &parts[..parts.len() - usize::from(stated.is_some())];
        let name =
            if parts[0] == GPU { words[..words.len().min(2)].join(":") } else { parts[0].into() };
        Ok((selector::key(&name)?, stated.unwrap_or(1).min(COUNT)))
    };
    list.chars()
        .filter(outside)
        .collect::<String>()
        .split(',')
        .filter(|item| !item.is_empty() && *item != "none")
        .map(one)
        .collect()
}

pub fn write_resources(all: &[(Name, u64)]) -> String {
    all.iter().map(|(name, count)| format!("{name}:{count}")).collect::<Vec<_>>().join(",")
}

/// `2`, or `a100:2`.
pub fn gpus(text: &str) -> Result<(Name, u64), ValueError> {
    let (name, count) = text
        .rsplit_once(':')
        .map_or((GPU.into(), text), |(kind, count)| (format!("{GPU}:{kind}"), count));
    Ok((selector::key(&name)?, self::count(count)?))
}

pub fn write_gpus((name, count): &(Name, u64)) -> String {
    name.split_once(':').map_or(count.to_string(), |(_, kind)| format!("{kind}:{count}"))
}

/// `4-20%3`, or `1,3,10-20:5`.
pub fn array(text: &str) -> Result<Array, ValueError> {
    let (ranges, throttle) =
        text.split_once('%').map_or((text, None), |(ranges, most)| (ranges, Some(most)));
    let size = |range: &str| {
        let (span, step) = range.split_once(':').unwrap_or((range, "1"));
        let (first, last) = span.split_once('-').unwrap_or((span, span));
        Some(
            u64::from(
                last.parse::<u32>()
                    .ok()?
                    .checked_sub(first.parse().ok()?)?
                    .checked_div(step.parse().ok()?)?,
            ) + 1,
        )
    };
    let size = ranges
        .split(',')
        .map(size)
        .sum::<Option<u64>>()
        .ok_or_else(|| ValueError::malformed(text, "an array such as 1-100%10"))?;
    Ok(Array {
        text: text.into(),
        size,
        throttle: throttle.map(count).transpose()?.filter(|&most| most > 0),
    })
}

/// The option that asks for it, and its value.
pub fn write_memory(memory: Memory) -> (&'static str, String) {
    match memory {
        Memory::PerNode(bytes) => ("--mem", write_size(bytes)),
        Memory::PerCpu(bytes) => ("--mem-per-cpu", write_size(bytes)),
        Memory::PerGpu(bytes) => ("--mem-per-gpu", write_size(bytes)),
    }
}
