//! Formats sizes, percentages, prices, times and lists of names for display, rounded and shortened.

use std::cmp::Ordering;

use crate::engine::Name;
use crate::engine::model::hostlist::compress;
use crate::engine::model::ledger::{Amounts, Resource};
use crate::engine::model::node::Node;
use crate::engine::model::spec::Keyword;
use crate::engine::model::units::{Bytes, CORE, Clock, Decimal, Milli, narrow};
use crate::engine::model::work::Quantity;
use crate::language::number::write_scaled;
use crate::language::quantity::{write_decimal, write_local, write_milli, write_time_of_day};
use crate::language::terms::Terms;
use crate::language::text::{counted, thousands, truncated_list};

const UNITS: [&str; 7] = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];

/// The index in [`UNITS`] of the largest unit of which `bytes` has at least one.
fn unit_of(bytes: Bytes) -> usize {
    bytes.max(1).ilog2() as usize / 10
}

/// `bytes` in the unit, rounded to one decimal place, or to a whole number from 100 up.
fn in_unit(bytes: Bytes, unit: usize) -> String {
    // Counting twentieths and halving them upwards rounds to the nearest tenth.
    let tenths = ((u128::from(bytes) * 20) >> (10 * unit)).div_ceil(2);
    if tenths >= 1000 {
        ((tenths + 5) / 10).to_string()
    } else if tenths.is_multiple_of(10) {
        (tenths / 10).to_string()
    } else {
        format!("{}.{}", tenths / 10, tenths % 10)
    }
}

/// `bytes` in the unit, rounded to two decimal places.
fn in_hundredths(bytes: Bytes, unit: usize) -> String {
    write_scaled(narrow(((u128::from(bytes) * 200) >> (10 * unit)).div_ceil(2)), 100)
}

/// For example `7.5 GiB`.
pub fn size(bytes: Bytes) -> String {
    if bytes == 0 {
        "0".into()
    } else {
        format!("{} {}", in_unit(bytes, unit_of(bytes)), UNITS[unit_of(bytes)])
    }
}

/// A count for a table's cell, which is empty for 0.
pub fn blank_zero(count: u64) -> String {
    if count == 0 { String::new() } else { thousands(count) }
}

/// A size for a table's cell, which is empty for 0.
pub fn blank_zero_size(bytes: Bytes) -> String {
    if bytes == 0 { String::new() } else { size(bytes) }
}

/// An amount of a resource, in that resource's unit.
pub fn amount(resource: Resource, amount: u64) -> String {
    match resource {
        Resource::Memory | Resource::Storage => size(amount),
        Resource::Threads => write_milli(amount),
        Resource::Slots | Resource::Gpus => thousands(amount),
    }
}

pub fn quantity(quantity: Quantity) -> String {
    if quantity.is_size { size(quantity.value) } else { thousands(quantity.value) }
}

/// The use and capacity of a node's named resource, such as `fpga 1/2`.
pub fn named_part(node: &Node, name: &str) -> String {
    let (used, capacity) = node.usage_of(name);
    let is_size = node.spec.resources.get(name).is_some_and(|has| has.is_size);
    let written_like = if is_size { Resource::Storage } else { Resource::Slots };
    format!("{name} {}", part_of(written_like, used, capacity))
}

/// The first resource that is overcommitted on the node, such as `memory 9/8 GiB`.
pub fn overcommitment(terms: &Terms, node: &Node, exact_fit: bool) -> Option<String> {
    let Some(resource) = node.overcommitted_common_resource(exact_fit) else {
        return node.overcommitted_named_resource().map(|name| named_part(node, name));
    };
    let usage = part_of(resource, node.used()[resource], node.capacity[resource]);
    Some(format!("{} {usage}", terms.limit(resource.word())))
}

/// Use and capacity, such as `26/64 GiB` or `8/16`. A dash if both are 0.
pub fn part_of(resource: Resource, used: u64, capacity: u64) -> String {
    if used == 0 && capacity == 0 {
        return "-".into();
    }
    if !matches!(resource, Resource::Memory | Resource::Storage) {
        return format!("{}/{}", amount(resource, used), amount(resource, capacity));
    }
    let unit = unit_of(if capacity == 0 { used } else { capacity });
    // With fewer than four units, tenths are too coarse to agree with a percentage beside them.
    let figure = if capacity >> (10 * unit) < 4 { in_hundredths } else { in_unit };
    format!("{}/{} {}", figure(used, unit), figure(capacity, unit), UNITS[unit])
}

/// A rounded percentage. It reads 100% only if the part is the whole, and 0% only if it is 0.
pub fn percent(part: u128, whole: u128) -> String {
    match (part * 200).checked_div(whole).map(|doubled| doubled.div_ceil(2)) {
        None => if part == 0 { "-" } else { ">100%" }.into(),
        Some(100) if part < whole => "99%".into(),
        Some(100) if part > whole => "101%".into(),
        Some(0) if part > 0 => "<1%".into(),
        Some(1000..) => ">999%".into(),
        Some(percent) => format!("{percent}%"),
    }
}

/// The progress of long work: a percentage if the total is known, and otherwise a count.
pub fn progress((done, total): (u64, u64)) -> String {
    match (done, total) {
        (0, _) => String::new(),
        (_, 0) => thousands(done),
        _ => percent(done.min(total).into(), total.into()),
    }
}

/// An exact price, with at least two decimal places.
pub fn price(price: Decimal) -> String {
    let text = write_decimal(price);
    match text.split_once('.') {
        None => format!("{text}.00"),
        Some((_, fraction)) if fraction.len() == 1 => format!("{text}0"),
        Some(_) => text,
    }
}

/// A calculated sum, rounded to two decimal places, or to four if it is less than 0.1.
pub fn money(sum: Decimal) -> String {
    let step =
        if sum.0 < Decimal::SCALE / 10 { Decimal::SCALE / 10_000 } else { Decimal::SCALE / 100 };
    price(Decimal(sum.0.saturating_add(step / 2) / step * step))
}

pub fn cores(milli: Milli) -> String {
    cores_in("core", milli)
}

fn cores_in(noun: &str, milli: Milli) -> String {
    format!("{} {noun}{}", write_milli(milli), if milli == CORE { "" } else { "s" })
}

/// The requests of a task, such as `8 cores, 16 GiB, 1 GPU`. Amounts of 0 are left out.
pub fn task_size(amounts: Amounts) -> String {
    task_size_in("core", amounts)
}

/// The same as [`task_size`], with another noun for a core.
pub fn task_size_in(core: &str, amounts: Amounts) -> String {
    let mut parts = Vec::new();
    if amounts.threads > 0 {
        parts.push(cores_in(core, amounts.threads));
    }
    if amounts.memory > 0 {
        parts.push(size(amounts.memory));
    }
    if amounts.gpus > 0 {
        parts.push(counted(amounts.gpus, "GPU"));
    }
    if amounts.storage > 0 {
        parts.push(format!("{} storage", size(amounts.storage)));
    }
    if parts.is_empty() { counted(amounts.slots, "slot") } else { parts.join(", ") }
}

/// Hours and minutes.
pub fn time_of_day(clock: Clock) -> String {
    write_time_of_day(clock.time_of_day() / 60 * 60)
}

/// Hours, minutes and seconds.
pub fn time_to_the_second(clock: Clock) -> String {
    format!("{}:{:02}", time_of_day(clock), clock.time_of_day() % 60)
}

/// The local date and time, with seconds only if there are any.
pub fn date_and_time(clock: Clock) -> String {
    let text = write_local(clock);
    text.strip_suffix(":00").map_or_else(|| text.clone(), str::to_owned)
}

/// The local date.
pub fn day(clock: Clock) -> String {
    write_local(clock).chars().take("2026-01-01".len()).collect()
}

/// Node names in the first form that is short enough: `a, b`, or `n[01-12]`, or `a and 40 more`.
pub fn hosts(names: &[&str]) -> String {
    const WIDTH: usize = 32;
    if names.len() <= 3 && names.join(", ").len() <= WIDTH {
        return names.join(", ");
    }
    let compressed = compress(names.iter().copied()).join(", ");
    if compressed.len() <= WIDTH { compressed } else { truncated_list(names, 1) }
}

/// The same as [`hosts`], for owned names.
pub fn host_list(names: &[Name]) -> String {
    hosts(&names.iter().map(|name| &**name).collect::<Vec<_>>())
}

/// A piece of a name, for [`natural_cmp`] order. Numbers sort before other characters.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Piece<'a> {
    /// The digits have no leading zeros, so a longer number is a larger one.
    Number {
        length: usize,
        digits: &'a [u8],
    },
    Lowercase(u8),
}

fn pieces(text: &str) -> impl Iterator<Item = Piece<'_>> {
    text.as_bytes().chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit()).map(|run| {
        if !run[0].is_ascii_digit() {
            return Piece::Lowercase(run[0].to_ascii_lowercase());
        }
        let zeros = run.iter().take_while(|&&digit| digit == b'0').count();
        Piece::Number { length: run.len() - zeros, digits: &run[zeros..] }
    })
}

/// Compares names in natural order: `n2` comes before `n10`, and letter case only breaks a tie.
pub fn natural_cmp(a: &str, b: &str) -> Ordering {
    pieces(a).cmp(pieces(b)).then_with(|| a.cmp(b))
}

/// Turns a clause into a sentence, with a capital letter and a full stop.
pub fn sentence(text: &str) -> String {
    let mut chars = text.chars();
    let end = if text.ends_with(['.', '?']) { "" } else { "." };
    chars
        .next()
        .map(|first| format!("{}{}{end}", first.to_uppercase(), chars.as_str()))
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_round_to_a_tenth() {
        assert_eq!(
            [size(7_906_356 << 10), size(64 << 30), size(512), size(u64::MAX)],
            ["7.5 GiB", "64 GiB", "512 B", "16 EiB"]
        );
    }

    #[test]
    fn a_part_of_few_units_has_two_places() {
        let part = |used: u64, capacity: u64| part_of(Resource::Memory, used << 30, capacity << 30);
        assert_eq!(
            [part(972, 1280), part(512, 2048), part(22, 64)],
            ["0.95/1.25 TiB", "0.5/2 TiB", "22/64 GiB"]
        );
    }

    #[test]
    fn names_sort_by_value() {
        let mut names = ["n10", "N3", "n2", "n02b", "a", "n"];
        names.sort_unstable_by(|a, b| natural_cmp(a, b));
        assert_eq!(names, ["a", "n", "n2", "n02b", "N3", "n10"]);
    }

    #[test]
    fn only_full_reads_as_full() {
        assert_eq!(
            [percent(999, 1000), percent(1000, 1000), percent(1001, 1000), percent(0, 0)],
            ["99%", "100%", "101%", "-"]
        );
    }
}
