//! Host lists such as `r[1-2]n[001-003],fat[7,9-10]`.

use crate::engine::model::limits;
use crate::engine::model::units::Name;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HostListError {
    /// The text between a pair of brackets that is no list of numbers and rising ranges.
    BadRange(String),
    Unclosed,
    TooMany,
    TooLong,
}

#[derive(Clone, Debug)]
enum Part<'a> {
    Text(&'a str),
    /// First, last, and the width to pad to.
    Numbers(Vec<(u64, u64, usize)>),
}

/// A host list that has been read and counted, but not yet expanded.
#[derive(Clone, Debug)]
pub struct HostList<'a> {
    hosts: Vec<Vec<Part<'a>>>,
    count: u64,
}

fn range(text: &str) -> Option<(u64, u64, usize)> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let number = |digits: &str| {
        digits.bytes().all(|b| b.is_ascii_digit()).then(|| digits.parse::<u64>().ok())?
    };
    let (from, to) = (number(first.trim())?, number(last.trim())?);
    (from <= to).then_some((from, to, first.trim().len()))
}

impl<'a> HostList<'a> {
    /// A comma outside brackets separates hosts.
    pub fn parse(text: &'a str) -> Result<Self, HostListError> {
        let (mut hosts, mut parts, mut rest) = (Vec::new(), Vec::new(), text.trim_start());
        loop {
            let (plain, tail) = rest.split_at(rest.find(['[', ',']).unwrap_or(rest.len()));
            if let Some(tail) = tail.strip_prefix('[') {
                let (inside, after) = tail.split_once(']').ok_or(HostListError::Unclosed)?;
                let ranges: Option<Vec<_>> = inside.split(',').map(range).collect();
                let bad = || HostListError::BadRange(inside.chars().take(40).collect());
                parts.extend([Part::Text(plain), Part::Numbers(ranges.ok_or_else(bad)?)]);
                rest = after;
                continue;
            }
            if !parts.is_empty() || !plain.trim().is_empty() {
                parts.push(Part::Text(plain.trim_end()));
                hosts.push(std::mem::take(&mut parts));
            }
            match tail.strip_prefix(',') {
                Some(after) => rest = after.trim_start(),
                None => break,
            }
        }
        let count = hosts
            .iter()
            .try_fold(0u64, |sum, parts| Ok(sum.saturating_add(Self::measure(parts)?)))?;
        if count > limits::NODES { Err(HostListError::TooMany) } else { Ok(Self { hosts, count }) }
    }

    /// Reads the name of a node entry, in which only brackets make a list: `Paris, rack 1` is one
    /// node.
    pub fn of_name(name: &'a str) -> Result<Self, HostListError> {
        if name.contains('[') {
            return Self::parse(name);
        }
        let parts = vec![Part::Text(name)];
        Ok(Self { count: Self::measure(&parts)?, hosts: vec![parts] })
    }

    fn measure(parts: &[Part<'_>]) -> Result<u64, HostListError> {
        let (mut count, mut longest) = (1u64, 0);
        for part in parts {
            match part {
                Part::Text(text) => longest += text.len(),
                Part::Numbers(ranges) => {
                    let sizes = ranges.iter().map(|&(from, to, _)| (to - from).saturating_add(1));
                    count = count.saturating_mul(sizes.fold(0, u64::saturating_add));
                    longest += ranges
                        .iter()
                        .map(|&(_, to, width)| to.to_string().len().max(width))
                        .max()
                        .unwrap_or(0);
                }
            }
        }
        if longest > limits::NAME_BYTES { Err(HostListError::TooLong) } else { Ok(count) }
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    pub fn expand(&self) -> Vec<Name> {
        let mut all = Vec::new();
        for parts in &self.hosts {
            let mut names = vec![String::new()];
            for part in parts {
                match part {
                    Part::Text(text) => names.iter_mut().for_each(|name| name.push_str(text)),
                    Part::Numbers(ranges) => {
                        let numbers = || {
                            ranges
                                .iter()
                                .flat_map(|&(from, to, width)| (from..=to).map(move |n| (n, width)))
                        };
                        names = names
                            .iter()
                            .flat_map(|stem| {
                                numbers().map(move |(n, width)| format!("{stem}{n:0width$}"))
                            })
                            .collect();
                    }
                }
            }
            all.extend(names.into_iter().map(Name::from));
        }
        all
    }
}

/// Splits a name into its stem and its last digits, if a host list can write it that way.
fn numbered(name: &str) -> Option<(&str, &str, u64)> {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let digits = &name[stem.len()..];
    let plain = !stem.contains(['[', ',']) && !stem.starts_with(char::is_whitespace);
    Some((stem, digits, digits.parse().ok().filter(|_| plain)?))
}

/// Writes neighbours with one stem as one host list. Expanding the pieces in turn gives the names
/// again, in order.
pub fn compress<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let (mut names, mut pieces) = (names.into_iter().peekable(), Vec::new());
    while let Some(name) = names.next() {
        let Some((stem, digits, number)) = numbered(name) else {
            pieces.push(name.to_owned());
            continue;
        };
        let mut ranges = vec![(digits, digits, number)];
        while let Some((_, digits, number)) =
            names.peek().and_then(|next| numbered(next)).filter(|next| next.0 == stem)
        {
            names.next();
            match ranges.last_mut() {
                Some((first, last, at))
                    if at.checked_add(1) == Some(number)
                        && format!("{number:0width$}", width = first.len()) == digits =>
                {
                    (*last, *at) = (digits, number);
                }
                _ => ranges.push((digits, digits, number)),
            }
        }
        let written: Vec<_> = ranges
            .iter()
            .map(
                |&(first, last, _)| {
                    if first == last { first.to_owned() } else { format!("{first}-{last}") }
                },
            )
            .collect();
        pieces.push(if written == [digits] {
            name.to_owned()
        } else {
            format!("{stem}[{}]", written.join(","))
        });
    }
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expanded(text: &str) -> String {
        HostList::parse(text).unwrap().expand().join(" ")
    }

    #[test]
    fn expands_with_padding_and_several_brackets() {
        assert_eq!(expanded("b04-[09-10]"), "b04-09 b04-10");
        assert_eq!(expanded("n[001,003],g[1-2]"), "n001 n003 g1 g2");
        assert_eq!(expanded("r[1-2]n[9-10]x, fat"), "r1n9x r1n10x r2n9x r2n10x fat");
    }

    #[test]
    fn refuses_before_expanding() {
        let error = |text| HostList::parse(text).unwrap_err();
        assert_eq!(
            error("n[0-18446744073709551615][0-18446744073709551615]"),
            HostListError::TooMany
        );
        assert_eq!(error("n[3-1]"), HostListError::BadRange("3-1".into()));
        assert_eq!(error("n[1-2"), HostListError::Unclosed);
    }

    #[test]
    fn compressing_keeps_order_and_padding() {
        let names = ["n08", "n09", "n10", "n12", "n013", "db", "g9", "g10", "x1"];
        let pieces = compress(names);
        assert_eq!(pieces, ["n[08-10,12,013]", "db", "g[9-10]", "x1"]);
        assert_eq!(expanded(&pieces.join(",")), names.join(" "));
    }
}
