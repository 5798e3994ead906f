//! `--where` and `--sort` of `show`.

use std::cmp::Ordering;

use crate::engine::Name;
use crate::engine::labels::Check;
use crate::language::args::Args;
use crate::language::request::Question;
use crate::language::{ParseError, ValueError, quantity, selector};

const EXPECTED: &str = "a condition; write as in state=up, name=web*, zone in (a,b), replicas>=2, memory>80% or !note, with commas between";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Figure {
    /// A size is in bytes.
    Plain(f64),
    Percent(f64),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Test {
    /// Whether it is to match one of these globs, or none.
    Among(bool, Vec<Name>),
    /// Whether it is to have a value that is not 0, false or empty.
    IsSet(bool),
    /// The outcomes of comparing it with the figure that pass.
    Compares(&'static [Ordering], Figure),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sieve {
    pub conditions: Vec<(Name, Test)>,
    /// Columns, the most significant first, and whether each is to descend.
    pub sort: Vec<(Name, bool)>,
}

impl Figure {
    pub fn parse(text: &str) -> Option<Self> {
        let number =
            |text: &str| text.trim().parse().ok().filter(|number: &f64| number.is_finite());
        match text.trim().strip_suffix('%') {
            Some(percent) => number(percent).map(Self::Percent),
            None => number(text)
                .or_else(|| quantity::size(text.trim()).ok().map(|bytes| bytes as f64))
                .map(Self::Plain),
        }
    }
}

fn condition(text: &str) -> Option<(Name, Test)> {
    use Ordering::{Equal, Greater, Less};
    let signs: [(_, &[_]); 4] =
        [(">=", &[Greater, Equal]), ("<=", &[Less, Equal]), (">", &[Greater]), ("<", &[Less])];
    if let Some(((key, bound), passing)) =
        signs.iter().find_map(|&(sign, passing)| Some((text.split_once(sign)?, passing)))
    {
        return Some((selector::key(key).ok()?, Test::Compares(passing, Figure::parse(bound)?)));
    }
    let requirement = selector::requirement(text)?;
    let test = match requirement.check {
        Check::In(values) => Test::Among(true, values),
        Check::NotIn(values) => Test::Among(false, values),
        Check::Exists => Test::IsSet(true),
        Check::Absent => Test::IsSet(false),
        Check::Above(_) | Check::Below(_) => return None,
    };
    Some((requirement.key, test))
}

/// A question that has rows, with those that the options leave.
pub fn sifted(question: Question, args: &Args) -> Result<Question, ParseError> {
    let read =
        |part| condition(part).ok_or_else(|| ValueError::malformed(part, EXPECTED).at("--where"));
    let column = |part: &str| {
        let key = selector::key(part.trim_start_matches(['-', '+']))
            .map_err(|error| error.at("--sort"))?;
        Ok::<_, ValueError>((key, part.starts_with('-')))
    };
    let sieve = Sieve {
        conditions: args
            .all("where")
            .flat_map(selector::parts)
            .map(read)
            .collect::<Result<_, _>>()?,
        sort: args.all("sort").flat_map(selector::parts).map(column).collect::<Result<_, _>>()?,
    };
    Ok(if sieve == Sieve::default() {
        question
    } else {
        Question::Sifted(Box::new(question), sieve)
    })
}
