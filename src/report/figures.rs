//! Numbers and lists of names, rounded for people.

use std::cmp::Ordering;

use crate::engine::hostlist::compress;
use crate::engine::ledger::{Amounts, Resource};
use crate::engine::node::Node;
use crate::engine::settings::Keyword;
use crate::engine::units::{Bytes, Clock, Decimal, narrow};
use crate::engine::work::Quantity;
use crate::language::number::write_scaled;
use crate::language::quantity::{write_decimal, write_local, write_milli, write_time_of_day};
use crate::language::text::{counted, thousands};

const UNITS: [&str; 7] = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];

fn power(bytes: Bytes) -> usize {
    bytes.max(1).ilog2() as usize / 10
}

/// To one decimal place, or to none from 100 up.
fn in_unit(bytes: Bytes, power: usize) -> String {
    let tenths = ((u128::from(bytes) * 20) >> (10 * power)).div_ceil(2);
    match tenths {
        1000.. => ((tenths + 5) / 10).to_string(),
        _ if tenths.is_multiple_of(10) => (tenths / 10).to_string(),
        _ => format!("{}.{}", tenths / 10, tenths % 10),
    }
}

fn in_hundredths(bytes: Bytes, power: usize) -> String {
    write_scaled(narrow(((u128::from(bytes) * 200) >> (10 * power)).div_ceil(2)), 100)
}

pub fn size(bytes: Bytes) -> String {
    if bytes == 0 {
        "0".into()
    } else {
        format!("{} {}", in_unit(bytes, power(bytes)), UNITS[power(bytes)])
    }
}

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

/// `fpga 1/2`, for a named resource.
pub fn named_part(node: &Node, name: &str) -> String {
    let ((held, has), is_size) =
        (node.usage_of(name), node.spec.resources.get(name).is_some_and(|has| has.is_size));
    format!(
        "{name} {}",
        part_of(if is_size { Resource::Storage } else { Resource::Slots }, held, has)
    )
}

/// `memory 9/8 GiB`: what the node holds too much of.
pub fn overcommitment(node: &Node, exact_fit: bool) -> Option<String> {
    let common = node
        .overcommitted(exact_fit)
        .map(|r| format!("{} {}", r.word(), part_of(r, node.used()[r], node.capacity[r])));
    common.or_else(|| node.overdrawn().map(|name| named_part(node, name)))
}

/// `26/64 GiB`, `8/16`; nothing of nothing is a dash.
pub fn part_of(resource: Resource, used: u64, capacity: u64) -> String {
    match resource {
        _ if used == 0 && capacity == 0 => "-".into(),
        Resource::Memory | Resource::Storage => {
            let power = power(if capacity == 0 { used } else { capacity });
            // Tenths of so few units would not agree with a percentage beside them.
            let figure = |bytes| {
                if capacity >> (10 * power) < 4 {
                    in_hundredths(bytes, power)
                } else {
                    in_unit(bytes, power)
                }
            };
            format!("{}/{} {}", figure(used), figure(capacity), UNITS[power])
        }
        _ => format!("{}/{}", amount(resource, used), amount(resource, capacity)),
    }
}

/// Reads 100% only when it is exactly that, and never 0% of something.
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

/// How far some work is, as a percentage if its end is known.
pub fn progress((done, total): (u64, u64)) -> String {
    match (done, total) {
        (0, _) => String::new(),
        (_, 0) => thousands(done),
        _ => percent(done.min(total).into(), total.into()),
    }
}

/// At least two decimal places, as money is written.
pub fn price(price: Decimal) -> String {
    let text = write_decimal(price);
    match text.split_once('.') {
        None => format!("{text}.00"),
        Some((_, fraction)) if fraction.len() == 1 => format!("{text}0"),
        Some(_) => text,
    }
}

/// A sum that was worked out: to two places, or to four if it is less than 0.1.
pub fn money(sum: Decimal) -> String {
    let step =
        if sum.0 < Decimal::SCALE / 10 { Decimal::SCALE / 10_000 } else { Decimal::SCALE / 100 };
    price(Decimal(sum.0.saturating_add(step / 2) / step * step))
}

pub fn cores(milli: u64) -> String {
    format!("{} core{}", write_milli(milli), if milli == 1000 { "" } else { "s" })
}

/// `8 cores, 16 GiB, 1 GPU`: only what is asked for.
pub fn task_size(amounts: Amounts) -> String {
    let parts = [
        (amounts.threads, cores(amounts.threads)),
        (amounts.memory, size(amounts.memory)),
        (amounts.gpus, counted(amounts.gpus, "GPU")),
        (amounts.storage, format!("{} storage", size(amounts.storage))),
    ];
    let parts: Vec<_> =
        parts.into_iter().filter(|(amount, _)| *amount > 0).map(|(_, words)| words).collect();
    if parts.is_empty() { counted(amounts.slots, "slot") } else { parts.join(", ") }
}

pub fn time_of_day(clock: Clock) -> String {
    write_time_of_day(clock.time_of_day() / 60 * 60)
}

pub fn date_and_time(clock: Clock) -> String {
    let text = write_local(clock);
    text.strip_suffix(":00").map_or_else(|| text.clone(), str::to_owned)
}

/// `a, b and 2 more`.
pub fn some_of<S: AsRef<str>>(names: impl IntoIterator<Item = S>, most: usize) -> String {
    let mut names = names.into_iter();
    let first: Vec<_> = names.by_ref().take(most).map(|name| name.as_ref().to_owned()).collect();
    match names.count() {
        0 => first.join(", "),
        more => format!("{} and {} more", first.join(", "), thousands(more as u64)),
    }
}

/// A few nodes by name, more as a host list, and many as the first with a count.
pub fn hosts(names: &[&str]) -> String {
    const WIDTH: usize = 32;
    let plain = (names.len() <= 3).then(|| names.join(", ")).filter(|plain| plain.len() <= WIDTH);
    let listed =
        || Some(compress(names.iter().copied()).join(", ")).filter(|list| list.len() <= WIDTH);
    plain.or_else(listed).unwrap_or_else(|| some_of(names, 1))
}

/// By value: `n2` comes before `n10`.
pub fn natural(a: &str, b: &str) -> Ordering {
    fn pieces(text: &str) -> impl Iterator<Item = (usize, &[u8])> {
        text.as_bytes().chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit()).map(|piece| {
            match piece[0].is_ascii_digit() {
                true => Some(&piece[piece.iter().take_while(|&&digit| digit == b'0').count()..])
                    .map_or((0, piece), |digits| (digits.len(), digits)),
                false => {
                    (usize::MAX - usize::from(u8::MAX - piece[0].to_ascii_lowercase()), &[][..])
                }
            }
        })
    }
    pieces(a).cmp(pieces(b)).then_with(|| a.cmp(b))
}

/// The first letter in upper case, and a full stop at the end.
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
        names.sort_by(|a, b| natural(a, b));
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
