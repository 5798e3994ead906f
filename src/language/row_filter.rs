//! Reads the `--where` and `--sort` options of `show`.

use std::cmp::Ordering;

use crate::engine::Name;
use crate::engine::model::labels::LabelTest;
use crate::language::args::Args;
use crate::language::{ParseError, ValueError, quantity, selector};

const EXPECTED: &str = "a condition; write as in state=up, name=web*, zone in (a,b), replicas>=2, \
                        memory>80% or !note, with commas between";

/// Which rows of a listing to show, and in what order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RowFilter {
    /// A row is shown if it passes all the conditions.
    pub conditions: Vec<Condition>,
    /// The most significant key comes first.
    pub sort: Vec<SortKey>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    pub column: Name,
    pub test: Test,
}

/// A test of a row's value in one column.
#[derive(Clone, Debug, PartialEq)]
pub enum Test {
    /// The value matches one of these globs.
    OneOf(Vec<Name>),
    /// The value matches none of these globs.
    NoneOf(Vec<Name>),
    /// The value is not 0, false or empty.
    IsSet,
    IsUnset,
    /// Comparing the value with `bound` gives one of the `passing` results.
    Compare {
        passing: &'static [Ordering],
        bound: Figure,
    },
}

/// The number that a condition compares a value with.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Figure {
    /// A number, or a size in bytes.
    Plain(f64),
    Percent(f64),
}

#[derive(Clone, Debug, PartialEq)]
pub struct SortKey {
    pub column: Name,
    pub is_descending: bool,
}

impl RowFilter {
    pub(super) fn parse(args: &Args) -> Result<Self, ParseError> {
        let mut filter = Self::default();
        for text in args.all("where").flat_map(selector::parts) {
            let malformed = || ValueError::malformed(text, EXPECTED).at("--where");
            filter.conditions.push(Condition::parse(text).ok_or_else(malformed)?);
        }
        for text in args.all("sort").flat_map(selector::parts) {
            let column = selector::key(text.trim_start_matches(['-', '+']))
                .map_err(|error| error.at("--sort"))?;
            filter.sort.push(SortKey { column, is_descending: text.starts_with('-') });
        }
        Ok(filter)
    }

    pub fn is_empty(&self) -> bool {
        self.conditions.is_empty() && self.sort.is_empty()
    }
}

impl Condition {
    /// Reads a comparison such as `memory>80%`, or a requirement as a label selector has them.
    fn parse(text: &str) -> Option<Self> {
        use Ordering::{Equal, Greater, Less};
        let signs: [(&str, &'static [Ordering]); 4] =
            [(">=", &[Greater, Equal]), ("<=", &[Less, Equal]), (">", &[Greater]), ("<", &[Less])];
        for (sign, passing) in signs {
            if let Some((column, bound)) = text.split_once(sign) {
                let test = Test::Compare { passing, bound: Figure::parse(bound)? };
                return Some(Self { column: selector::key(column).ok()?, test });
            }
        }
        let requirement = selector::requirement(text)?;
        let test = match requirement.check {
            LabelTest::In(values) => Test::OneOf(values),
            LabelTest::NotIn(values) => Test::NoneOf(values),
            LabelTest::Exists => Test::IsSet,
            LabelTest::Absent => Test::IsUnset,
            LabelTest::Above(_) | LabelTest::Below(_) => return None,
        };
        Some(Self { column: requirement.key, test })
    }
}

impl Figure {
    /// Reads a number, a size such as `64G`, or a percentage.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let number =
            |text: &str| text.trim().parse::<f64>().ok().filter(|number| number.is_finite());
        if let Some(percent) = text.strip_suffix('%') {
            return number(percent).map(Self::Percent);
        }
        let size = || quantity::size(text).ok().map(|bytes| bytes as f64);
        number(text).or_else(size).map(Self::Plain)
    }
}
