//! Reads sizes, counts, durations and times as people type them, and writes them back exactly.

use jiff::civil::Time;
use jiff::fmt::friendly::SpanParser;
use jiff::fmt::temporal::{DateTimeParser, DateTimePrinter, Pieces};
use jiff::tz::Offset;

use crate::engine::model::limits;
use crate::engine::model::time_zone::TimeZone;
use crate::engine::model::units::{Bytes, CORE, Clock, DAY, Decimal, Milli, Seconds};
use crate::language::ValueError;
use crate::language::number::{Number, write_scaled};

const PREFIXES: [&str; 7] = ["", "K", "M", "G", "T", "P", "E"];

/// Reads a number. An error shows `example` as a valid one.
fn number(text: &str, example: &'static str) -> Result<Number, ValueError> {
    Number::parse(text.trim()).ok_or_else(|| match text.trim() {
        "" => ValueError::MissingNumber { example },
        text if text.starts_with('-') => ValueError::Negative(text.to_owned()),
        text if text.contains(',') => ValueError::CommaInNumber(text.to_owned()),
        text => ValueError::NotANumber { text: text.to_owned(), example },
    })
}

/// The number of bytes in a unit such as `G`, `gb`, `Gi` or `GiB`. Every unit is a power of 1,024.
pub fn size_unit(unit: &str) -> Option<Bytes> {
    let unit = unit.to_ascii_uppercase();
    let is_unit = |prefix: &&str| match unit.strip_prefix(prefix) {
        Some(rest) if prefix.is_empty() => matches!(rest, "B" | "BYTE" | "BYTES"),
        rest => matches!(rest, Some("" | "B" | "I" | "IB")),
    };
    PREFIXES.iter().position(is_unit).map(|power| 1 << (10 * power))
}

/// Splits `64 GB` into `64` and `GB`.
pub fn split_unit(text: &str) -> (&str, &str) {
    let text = text.trim();
    let digits = text.trim_end_matches(char::is_alphabetic);
    (digits.trim_end(), &text[digits.len()..])
}

/// Reads a size such as `64G`. Only 0 may go without a unit.
pub fn size(text: &str) -> Result<Bytes, ValueError> {
    let (digits, unit) = split_unit(text);
    let number = number(if digits.is_empty() { text } else { digits }, "64G")?;
    if unit.is_empty() && !number.is_zero() {
        let whole = number.times(1).map_or(u64::MAX, |(whole, _)| whole);
        let likely_unit = match whole {
            ..=4096 => "GiB",
            4097..=16_777_216 => "MiB",
            _ => "B",
        };
        return Err(ValueError::SizeWithoutUnit { digits: digits.to_owned(), likely_unit });
    }
    let unit = if unit.is_empty() { Some(1) } else { size_unit(unit) };
    let unit = unit.ok_or_else(|| ValueError::UnknownSizeUnit(text.to_owned()))?;
    let bytes = number.times(unit).map(|(bytes, _)| bytes).filter(|&bytes| bytes <= limits::SIZE);
    bytes.ok_or_else(|| ValueError::SizeTooLarge(text.to_owned()))
}

/// Writes a size exactly, in the largest unit that leaves a whole number. `suffix` follows the
/// unit's letter; it is `iB` in files, and empty in commands.
pub fn write_size(bytes: Bytes, suffix: &str) -> String {
    if bytes == 0 {
        return "0".into();
    }
    match (bytes.trailing_zeros() as usize / 10).min(5) {
        0 => format!("{bytes}B"),
        power => format!("{}{}{suffix}", bytes >> (10 * power), PREFIXES[power]),
    }
}

/// Returns `number × scale`, which must be whole. `number` must not exceed `max`.
fn scaled(
    text: &str,
    number: Number,
    scale: u64,
    max: u64,
    expected: &'static str,
) -> Result<u64, ValueError> {
    match number.times(scale) {
        Some((value, true)) if value <= max * scale => Ok(value),
        Some((value, false)) if value <= max * scale => Err(ValueError::malformed(text, expected)),
        _ => Err(ValueError::TooLarge { text: text.to_owned(), limit: max }),
    }
}

/// Reads a whole number from 0 to `max`.
pub fn count(text: &str, max: u64) -> Result<u64, ValueError> {
    scaled(text, number(text, "3")?, 1, max, "a whole number")
}

/// Reads cores or threads, such as `4`, `1.5` or `250m`, as a count of thousandths.
pub fn milli(text: &str) -> Result<Milli, ValueError> {
    let number = match text.trim().strip_suffix('m').and_then(Number::parse) {
        Some(thousandths) => thousandths.shifted(-3),
        None => number(text, "4 or 1.5")?,
    };
    scaled(text, number, CORE, limits::COUNT, "a whole number of thousandths")
}

pub fn write_milli(milli: Milli) -> String {
    write_scaled(milli, CORE)
}

/// Reads a decimal number. Digits after the ninth decimal place are dropped.
pub fn decimal(text: &str) -> Result<Decimal, ValueError> {
    const MAX: u64 = 10_000_000_000;
    match number(text, "1.5")?.times(Decimal::SCALE) {
        Some((value, _)) if value <= MAX * Decimal::SCALE => Ok(Decimal(value)),
        Some(_) | None => Err(ValueError::TooLarge { text: text.to_owned(), limit: MAX }),
    }
}

/// Reads a change such as `30%` or `-10%` as the factor that makes it, such as 1.3 or 0.9.
pub fn percent_change(text: &str) -> Result<Decimal, ValueError> {
    let Some(percent) = text.trim().strip_suffix('%') else {
        return Err(ValueError::malformed(text, "a percentage such as 30%"));
    };
    let Decimal(size) = decimal(percent.trim_start_matches('-'))?;
    let change = size / 100;
    if percent.starts_with('-') {
        Decimal::SCALE.checked_sub(change).map(Decimal).ok_or(ValueError::ShrinksBelowZero)
    } else {
        Ok(Decimal(Decimal::SCALE + change))
    }
}

pub fn write_decimal(decimal: Decimal) -> String {
    write_scaled(decimal.0, Decimal::SCALE)
}

/// The length in nanoseconds of a unit such as `h`, `mins` or `days`. The simulated clock has no
/// calendar, so a month is 30.44 days and a year 365.25 days.
fn unit_nanoseconds(unit: &str) -> Option<u64> {
    const SECOND: u64 = 1_000_000_000;
    let one = SpanParser::new().parse_span(format!("1{unit}")).ok()?;
    let lengths = [
        (i64::from(one.get_years()), 31_557_600 * SECOND),
        (i64::from(one.get_months()), 2_630_016 * SECOND),
        (i64::from(one.get_weeks()), 7 * DAY * SECOND),
        (i64::from(one.get_days()), DAY * SECOND),
        (i64::from(one.get_hours()), 3600 * SECOND),
        (one.get_minutes(), 60 * SECOND),
        (one.get_seconds(), SECOND),
        (one.get_milliseconds(), 1_000_000),
        (one.get_microseconds(), 1000),
        (one.get_nanoseconds(), 1),
    ];
    lengths.into_iter().find(|&(count, _)| count == 1).map(|(_, length)| length)
}

/// Splits `1h 30m` into its terms, each an amount and the nanoseconds in its unit. jiff's own
/// grammar for a whole duration would refuse `1.5d` and `30m1h`, which users' files may hold.
fn duration_terms(text: &str) -> Option<Vec<(Number, u64)>> {
    let mut terms = Vec::new();
    let mut rest = text;
    loop {
        let (amount, from_unit) = rest.split_at(rest.find(char::is_alphabetic)?);
        rest = from_unit.trim_start_matches(char::is_alphabetic);
        let unit = &from_unit[..from_unit.len() - rest.len()];
        let digits = amount.replace(char::is_whitespace, "");
        terms.push((Number::parse(&digits)?, unit_nanoseconds(unit)?));
        if rest.is_empty() {
            return Some(terms);
        }
    }
}

/// Reads a duration such as `90s`, `1h30m` or `1.5 days`.
pub fn duration(text: &str) -> Result<Seconds, ValueError> {
    const MICROSECONDS: u64 = 1_000_000;
    let text = text.trim();
    match Number::parse(text) {
        Some(number) if number.is_zero() => return Ok(0),
        Some(_) => {
            return Err(ValueError::DurationWithoutUnit(text.to_owned()));
        }
        None => {}
    }
    let terms = duration_terms(&text.to_lowercase())
        .ok_or_else(|| ValueError::malformed(text, "a duration such as 90s, 10m, 1h30m or 2d"))?;
    let mut total: u64 = 0;
    let mut is_exact = true;
    for (amount, unit) in terms {
        let (microseconds, exact) = amount.shifted(-3).times(unit).unwrap_or((u64::MAX, true));
        total = total.saturating_add(microseconds);
        is_exact &= exact;
    }
    if total / MICROSECONDS > limits::LAST_TIME {
        return Err(ValueError::DurationTooLong(text.to_owned()));
    }
    if !is_exact || !total.is_multiple_of(MICROSECONDS) {
        return Err(ValueError::malformed(text, "a whole number of seconds"));
    }
    Ok(total / MICROSECONDS)
}

pub fn write_duration(seconds: Seconds) -> String {
    let parts = [
        (seconds / DAY, "d"),
        (seconds % DAY / 3600, "h"),
        (seconds % 3600 / 60, "m"),
        (seconds % 60, "s"),
    ];
    let text: String =
        parts.iter().filter(|(n, _)| *n > 0).map(|(n, unit)| format!("{n}{unit}")).collect();
    if text.is_empty() { "0s".into() } else { text }
}

/// Reads `08:00` or `8:00:30` as seconds after midnight. `24:00` is the same as `00:00`.
pub fn time_of_day(text: &str) -> Result<Seconds, ValueError> {
    let parts: Option<Vec<u64>> = text.trim().split(':').map(|part| part.parse().ok()).collect();
    match parts.as_deref() {
        Some([24, 0] | [24, 0, 0]) => Ok(0),
        Some(&[hour @ ..24, minute @ ..60]) => Ok(hour * 3600 + minute * 60),
        Some(&[hour @ ..24, minute @ ..60, second @ ..60]) => {
            Ok(hour * 3600 + minute * 60 + second)
        }
        _ => Err(ValueError::malformed(text, "a time of day such as 08:00")),
    }
}

pub fn write_time_of_day(seconds: Seconds) -> String {
    let minutes = format!("{:02}:{:02}", seconds / 3600, seconds % 3600 / 60);
    if seconds.is_multiple_of(60) { minutes } else { format!("{minutes}:{:02}", seconds % 60) }
}

fn parse_clock(text: &str) -> Option<Clock> {
    let pieces = Pieces::parse(text).ok()?;
    let stated_offset = pieces.to_numeric_offset();
    let offset = stated_offset.unwrap_or(Offset::UTC);
    // A cluster file stores the time as a TOML date, whose offset is whole minutes within a day and
    // which cannot name a zone.
    let fits_toml = offset.seconds() % 60 == 0
        && u64::from(offset.seconds().unsigned_abs()) < DAY
        && pieces.time_zone_annotation().is_none();
    if !fits_toml || pieces.date().year() < 1970 {
        return None;
    }
    let local = pieces.date().to_datetime(pieces.time().unwrap_or(Time::midnight()));
    let now = u64::try_from(offset.to_timestamp(local).ok()?.as_second()).ok()?;
    let offset_minutes = stated_offset.map(|offset| (offset.seconds() / 60) as i16);
    (now <= limits::LAST_TIME).then_some(Clock { now, offset_minutes })
}

/// Reads a date, with or without a time and an offset. Without an offset it is a local
/// time, which the cluster resolves.
pub fn clock(text: &str) -> Result<Clock, ValueError> {
    parse_clock(text.trim()).ok_or_else(|| {
        ValueError::malformed(text, "a time from 1970 to 9998, such as 2026-01-01T08:00:00Z")
    })
}

/// Writes `2026-01-01 08:00:00`, in the cluster's zone.
pub fn write_local(clock: Clock) -> String {
    let local = clock.local_datetime();
    format!("{} {:.0}", local.date(), local.time())
}

/// Writes `2026-01-01T08:00:00Z`, or the same with the clock's own offset, if it has one.
pub fn write_clock(clock: Clock) -> String {
    let local = clock.local_datetime();
    let Some(minutes) = clock.offset_minutes else { return format!("{local:.0}") };
    match Offset::from_seconds(i32::from(minutes) * 60) {
        Ok(offset) if offset != Offset::UTC => Pieces::from(local).with_offset(offset).to_string(),
        Ok(_) | Err(_) => format!("{local:.0}Z"),
    }
}

/// Reads a time zone: a name such as `Europe/Oslo`, an offset such as `+05:30`, or POSIX rules for
/// daylight saving.
pub fn time_zone(text: &str) -> Result<TimeZone, ValueError> {
    let text = text.trim();
    // POSIX takes `UTC+2` to be two hours behind UTC, which few who type it mean.
    let is_clear = |zone: &jiff::tz::TimeZone| {
        zone.iana_name().is_some() || text.starts_with(['+', '-']) || text.contains(',')
    };
    match DateTimeParser::new().parse_time_zone(text) {
        Ok(zone) if is_clear(&zone) => Ok(TimeZone(zone)),
        Ok(_) | Err(_) => {
            Err(ValueError::malformed(text, "a time zone such as America/Chicago, UTC or +05:30"))
        }
    }
}

/// Writes a zone as [`time_zone`] reads it. The text is empty for rules that have no name.
pub fn write_time_zone(zone: &TimeZone) -> String {
    DateTimePrinter::new().time_zone_to_string(&zone.0).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_binary_and_exact() {
        for text in ["64G", "64 GB", "64gb", "64Gi", " 64GiB ", "0.0625T", "64\u{a0}GiB"] {
            assert_eq!(size(text), Ok(64 << 30), "{text}");
        }
        assert_eq!(size("512B"), Ok(512));
        assert_eq!(size("1E"), Ok(1 << 60));
        assert_eq!(size(&write_size((1 << 60) - 1, "")), Ok((1 << 60) - 1));
        assert_eq!(write_size(1536 << 20, "iB"), "1536MiB");
    }

    #[test]
    fn a_bad_size_names_its_cause() {
        for (text, cause) in [
            ("64", "`64GiB`"),
            ("65536", "`65536MiB`"),
            ("1,5G", "comma"),
            ("-1G", "negative"),
            ("9e99G", "limit"),
            ("4Q", "unit"),
        ] {
            assert!(size(text).unwrap_err().to_string().contains(cause), "{text}");
        }
    }

    #[test]
    fn factors_are_exact() {
        assert_eq!(decimal("1.1").unwrap().times(10), 11);
        assert_eq!(decimal("0.29").unwrap().times(100), 29);
        assert_eq!((milli("250m"), milli("1.5")), (Ok(250), Ok(1500)));
    }

    #[test]
    fn durations_take_any_unit_in_any_order_with_fractions() {
        for (text, seconds) in [
            ("1.5d", 129_600),
            ("30m1h", 5400),
            ("2 Weeks 1 day", 15 * DAY),
            ("1month", 2_630_016),
            ("1y", 31_557_600),
            ("500ms 1500ms", 2),
        ] {
            assert_eq!(duration(text), Ok(seconds), "{text}");
        }
        for text in ["", "h", "1h30", "-1h", "1h ago", "1500ms", "9000y", "1 fortnight"] {
            assert!(duration(text).is_err(), "{text}");
        }
    }

    #[test]
    fn times_are_read_in_every_form_that_toml_has() {
        let written = |text| clock(text).ok().map(write_clock);
        for text in ["2026-03-01", "2026-03-01 00:00"] {
            assert_eq!(written(text).as_deref(), Some("2026-03-01T00:00:00"), "{text}");
        }
        assert_eq!(written("2026-03-01t00:00:00.25z").as_deref(), Some("2026-03-01T00:00:00Z"));
        assert_eq!(written("2026-03-01T08:00+01:00").as_deref(), Some("2026-03-01T08:00:00+01:00"));
        for text in
            ["2026-02-30", "1969-12-31T23:00-02:00", "08:00", "2026-03-01T08:00[Europe/Oslo]"]
        {
            assert_eq!(written(text), None, "{text}");
        }
    }

    #[test]
    fn a_local_time_gets_the_offset_of_its_own_date() {
        let zone = time_zone("America/Chicago").unwrap();
        for (typed, meant) in [
            ("2026-03-08T01:59", "2026-03-08T01:59:00-06:00"),
            ("2026-03-08T02:30", "2026-03-08T03:30:00-05:00"),
            ("2026-11-01T01:30", "2026-11-01T01:30:00-05:00"),
            ("2026-11-01T02:00", "2026-11-01T02:00:00-06:00"),
            ("2026-11-01T02:00Z", "2026-11-01T02:00:00Z"),
        ] {
            assert_eq!(write_clock(zone.resolve(clock(typed).unwrap())), meant);
        }
    }

    #[test]
    fn only_the_hour_before_the_clocks_go_back_is_repeated() {
        let zone = time_zone("America/Chicago").unwrap();
        let delay = |text| {
            let first = clock(text).unwrap().now;
            zone.repeat_of(first) - first
        };
        let times = ["2026-11-01T00:59-05:00", "2026-11-01T01:00-05:00", "2026-11-01T01:00-06:00"];
        assert_eq!(times.map(delay), [0, 3600, 0]);
    }

    #[test]
    fn time_zones_come_back_as_written() {
        for text in ["America/Chicago", "UTC", "+05:30", "CST6CDT,M3.2.0,M11.1.0"] {
            assert_eq!(write_time_zone(&time_zone(text).unwrap()), text);
        }
        for text in ["", "Chicago", "UTC+2", "../UTC"] {
            assert!(time_zone(text).is_err(), "{text}");
        }
    }

    #[test]
    fn durations_and_times_come_back_as_written() {
        assert_eq!(
            (duration("1h30m"), duration("10M"), duration("1.5h")),
            (Ok(5400), Ok(600), Ok(5400))
        );
        assert_eq!(write_duration(DAY + 61), "1d1m1s");
        let clock = clock("2026-03-01T08:30:00-03:30").unwrap();
        assert_eq!(
            (write_clock(clock).as_str(), clock.time_of_day()),
            ("2026-03-01T08:30:00-03:30", 30_600)
        );
    }
}
