//! Expands and writes host lists, the short form of many node names that Slurm uses, such as
//! `r[1-2]n[001-003],fat[7,9-10]`.

use crate::engine::Name;
use crate::engine::model::limits;

/// Why a host list cannot be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HostListError {
    /// This text between brackets is not a list of numbers and rising ranges.
    BadRange(String),
    /// A `[` has no `]`.
    Unclosed,
    /// The list stands for more nodes than a cluster may have.
    TooMany,
    /// A name in the list would be longer than a name may be.
    TooLong,
}

/// Numbers from `first` to `last`, both included, such as `001-003`.
#[derive(Clone, Copy, Debug)]
struct NumberRange {
    first: u64,
    last: u64,
    /// Each number is padded with zeros to this many digits.
    width: usize,
}

impl NumberRange {
    /// Reads one number, or two with a `-` between them.
    fn parse(text: &str) -> Option<Self> {
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        let range = Self {
            first: parse_digits(first.trim())?,
            last: parse_digits(last.trim())?,
            width: first.trim().len(),
        };
        (range.first <= range.last).then_some(range)
    }

    fn count(&self) -> u64 {
        (self.last - self.first).saturating_add(1)
    }

    /// The length of the longest number, as it is written.
    fn max_len(&self) -> usize {
        self.last.to_string().len().max(self.width)
    }
}

/// Reads a number that has no sign.
fn parse_digits(text: &str) -> Option<u64> {
    if text.bytes().all(|byte| byte.is_ascii_digit()) { text.parse().ok() } else { None }
}

/// A piece of one pattern in a host list.
#[derive(Clone, Debug)]
enum Part<'a> {
    Text(&'a str),
    /// The ranges between one pair of brackets.
    Numbers(Vec<NumberRange>),
}

impl Part<'_> {
    /// Each of the prefixes, followed by each text that this part stands for.
    fn append_to(&self, prefixes: &[String]) -> Vec<String> {
        let mut names = Vec::new();
        for prefix in prefixes {
            match self {
                Self::Text(text) => names.push(format!("{prefix}{text}")),
                Self::Numbers(ranges) => {
                    for &NumberRange { first, last, width } in ranges {
                        names.extend(
                            (first..=last).map(|number| format!("{prefix}{number:0width$}")),
                        );
                    }
                }
            }
        }
        names
    }
}

/// A host list that has been read and counted, but not yet expanded.
#[derive(Clone, Debug)]
pub struct HostList<'a> {
    /// The patterns that the commas separate.
    patterns: Vec<Vec<Part<'a>>>,
    count: u64,
}

impl<'a> HostList<'a> {
    /// Reads a host list. A comma outside brackets separates two patterns.
    pub fn parse(text: &'a str) -> Result<Self, HostListError> {
        let mut patterns = Vec::new();
        let mut parts = Vec::new();
        let mut rest = text.trim_start();
        loop {
            let (plain, tail) = rest.split_at(rest.find(['[', ',']).unwrap_or(rest.len()));
            if let Some(tail) = tail.strip_prefix('[') {
                let (inside, after) = tail.split_once(']').ok_or(HostListError::Unclosed)?;
                let Some(ranges) = inside.split(',').map(NumberRange::parse).collect() else {
                    return Err(HostListError::BadRange(inside.chars().take(40).collect()));
                };
                parts.extend([Part::Text(plain), Part::Numbers(ranges)]);
                rest = after;
                continue;
            }
            if !parts.is_empty() || !plain.trim().is_empty() {
                parts.push(Part::Text(plain.trim_end()));
                patterns.push(std::mem::take(&mut parts));
            }
            match tail.strip_prefix(',') {
                Some(after) => rest = after.trim_start(),
                None => break,
            }
        }
        let mut count = 0u64;
        for pattern in &patterns {
            count = count.saturating_add(Self::count_names(pattern)?);
        }
        if count > limits::NODES {
            Err(HostListError::TooMany)
        } else {
            Ok(Self { patterns, count })
        }
    }

    /// Reads the name of a node entry, in which only brackets make a list: `Paris, rack 1` is one
    /// node.
    pub fn of_name(name: &'a str) -> Result<Self, HostListError> {
        if name.contains('[') {
            return Self::parse(name);
        }
        let parts = vec![Part::Text(name)];
        Ok(Self { count: Self::count_names(&parts)?, patterns: vec![parts] })
    }

    /// How many names a pattern stands for. It fails if any of them would be too long.
    fn count_names(pattern: &[Part<'_>]) -> Result<u64, HostListError> {
        let mut count = 1u64;
        let mut longest = 0;
        for part in pattern {
            match part {
                Part::Text(text) => longest += text.len(),
                Part::Numbers(ranges) => {
                    let numbers =
                        ranges.iter().map(NumberRange::count).fold(0, u64::saturating_add);
                    count = count.saturating_mul(numbers);
                    longest += ranges.iter().map(NumberRange::max_len).max().unwrap_or(0);
                }
            }
        }
        if longest > limits::NAME_BYTES { Err(HostListError::TooLong) } else { Ok(count) }
    }

    /// How many names the list stands for.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// Every name, in the order in which the list gives them.
    pub fn expand(&self) -> Vec<Name> {
        let mut all = Vec::new();
        for pattern in &self.patterns {
            let mut names = vec![String::new()];
            for part in pattern {
                names = part.append_to(&names);
            }
            all.extend(names.into_iter().map(Name::from));
        }
        all
    }
}

/// A name that ends in a number, such as `n08`.
#[derive(Clone, Copy)]
struct NumberedName<'a> {
    stem: &'a str,
    digits: &'a str,
    number: u64,
}

impl<'a> NumberedName<'a> {
    /// Returns `None` if the name ends in no number, or if a host list could not hold its stem.
    fn parse(name: &'a str) -> Option<Self> {
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        if stem.contains(['[', ',']) || stem.starts_with(char::is_whitespace) {
            return None;
        }
        let digits = &name[stem.len()..];
        Some(Self { stem, digits, number: digits.parse().ok()? })
    }
}

/// Names with one stem and consecutive numbers, which one range can stand for.
struct Run<'a> {
    first: NumberedName<'a>,
    last: NumberedName<'a>,
}

impl Run<'_> {
    /// Whether the name has the next number, with the same padding.
    fn is_continued_by(&self, name: NumberedName<'_>) -> bool {
        let width = self.first.digits.len();
        self.last.number.checked_add(1) == Some(name.number)
            && format!("{:0width$}", name.number) == name.digits
    }

    /// The run as it is written between brackets.
    fn text(&self) -> String {
        if self.first.number == self.last.number {
            self.first.digits.to_owned()
        } else {
            format!("{}-{}", self.first.digits, self.last.digits)
        }
    }
}

/// Shortens a list of names: consecutive names with one stem become one pattern. Expanding the
/// patterns in turn gives the same names in the same order.
pub fn compress<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let mut names = names.into_iter().peekable();
    let mut patterns = Vec::new();
    while let Some(name) = names.next() {
        let Some(first) = NumberedName::parse(name) else {
            patterns.push(name.to_owned());
            continue;
        };
        let mut runs = vec![Run { first, last: first }];
        while let Some(next) = names
            .peek()
            .and_then(|next| NumberedName::parse(next))
            .filter(|next| next.stem == first.stem)
        {
            names.next();
            match runs.last_mut() {
                Some(run) if run.is_continued_by(next) => run.last = next,
                _ => runs.push(Run { first: next, last: next }),
            }
        }
        let ranges: Vec<_> = runs.iter().map(Run::text).collect();
        if ranges == [first.digits] {
            patterns.push(name.to_owned());
        } else {
            patterns.push(format!("{}[{}]", first.stem, ranges.join(",")));
        }
    }
    patterns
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
