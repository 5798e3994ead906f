//! Reads and writes label selectors in the syntax of Kubernetes, such as `disk in
//! (ssd,nvme),!spot`.

use std::collections::HashSet;
use std::fmt;

use crate::engine::Name;
use crate::engine::model::labels::{LabelTest, Requirement, Selector};
use crate::language::{ValueError, text};

/// The characters that have a meaning in a selector, and so cannot be part of a key or value there.
const SIGNS: [char; 7] = [',', '(', ')', '=', '!', '<', '>'];
const EXPECTED: &str = "a selector; write key=value, key!=value, key in (a,b), key notin (a,b), key, !key, key>3 or key<3, with commas between";

/// Reads the key of a label, or the name of a resource.
pub fn key(text: &str) -> Result<Name, ValueError> {
    let key = text.trim();
    if key.contains(SIGNS) || key.contains(char::is_whitespace) {
        return Err(ValueError::malformed(key, "one word without any of , ( ) = ! < >"));
    }
    text::name(key)
}

/// Reads the value of a label, which may be empty.
pub fn value(text: &str) -> Result<Name, ValueError> {
    if text.trim().is_empty() { Ok("".into()) } else { text::name(text.trim()) }
}

/// Reads a value inside a selector.
fn one_value(text: &str) -> Option<Name> {
    value(text).ok().filter(|value| !value.contains(SIGNS))
}

/// Reads `in (a,b)` or `notin (a,b)`, whichever `word` names. Repeated values are dropped.
fn values(text: &str, word: &str) -> Option<Vec<Name>> {
    let (before, list) = text.strip_suffix(')')?.split_once('(')?;
    if !before.trim().eq_ignore_ascii_case(word) || list.trim().is_empty() {
        return None;
    }
    let mut values: Vec<_> = list.split(',').map(one_value).collect::<Option<_>>()?;
    let mut seen = HashSet::new();
    values.retain(|value| seen.insert(value.clone()));
    Some(values)
}

/// Reads one requirement of a selector, such as `app=web`.
pub fn requirement(text: &str) -> Option<Requirement> {
    if let Some(absent) = text.strip_prefix('!') {
        return Some(Requirement { key: key(absent).ok()?, check: LabelTest::Absent });
    }
    let (name, rest) = text.split_at(
        text.find(|c: char| SIGNS.contains(&c) || c.is_whitespace()).unwrap_or(text.len()),
    );
    let rest = rest.trim();
    let check = if rest.is_empty() {
        LabelTest::Exists
    } else if let Some(value) = rest.strip_prefix("!=") {
        LabelTest::NotIn(vec![one_value(value)?])
    } else if let Some(value) = rest.strip_prefix("==").or(rest.strip_prefix('=')) {
        LabelTest::In(vec![one_value(value)?])
    } else if let Some(bound) = rest.strip_prefix('>') {
        LabelTest::Above(bound.trim().parse().ok()?)
    } else if let Some(bound) = rest.strip_prefix('<') {
        LabelTest::Below(bound.trim().parse().ok()?)
    } else {
        values(rest, "in")
            .map(LabelTest::In)
            .or_else(|| values(rest, "notin").map(LabelTest::NotIn))?
    };
    Some(Requirement { key: key(name).ok()?, check })
}

/// Splits text at the commas that are not inside round brackets.
pub fn parts(text: &str) -> impl Iterator<Item = &str> {
    let mut is_inside = false;
    let parts = text.split(move |c| {
        match c {
            '(' => is_inside = true,
            ')' => is_inside = false,
            _ => {}
        }
        c == ',' && !is_inside
    });
    parts.map(str::trim).filter(|part| !part.is_empty())
}

pub fn parse(text: &str) -> Result<Selector, ValueError> {
    let read = |part| requirement(part).ok_or_else(|| ValueError::malformed(part, EXPECTED));
    parts(text).map(read).collect::<Result<_, _>>().map(Selector)
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = &self.key;
        match &self.check {
            LabelTest::In(values) if values.len() == 1 => write!(f, "{key}={}", values[0]),
            LabelTest::NotIn(values) if values.len() == 1 => write!(f, "{key}!={}", values[0]),
            LabelTest::In(values) => write!(f, "{key} in ({})", values.join(",")),
            LabelTest::NotIn(values) => write!(f, "{key} notin ({})", values.join(",")),
            LabelTest::Exists => write!(f, "{key}"),
            LabelTest::Absent => write!(f, "!{key}"),
            LabelTest::Above(bound) => write!(f, "{key}>{bound}"),
            LabelTest::Below(bound) => write!(f, "{key}<{bound}"),
        }
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(ToString::to_string).collect::<Vec<_>>().join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_is_read_and_written_back() {
        let text = "disk in (ssd,nvme),!spot,app=web,tier!=db,zone notin (a,b),gen>3,age<-1,a.io/role=,ready";
        assert_eq!(parse(text).unwrap().to_string(), text);
        assert_eq!(
            parse(" app == web , disk IN( ssd, ssd ),! spot").unwrap().to_string(),
            "app=web,disk=ssd,!spot"
        );
    }

    #[test]
    fn malformed_selectors_are_refused() {
        for text in [
            "app=web tier=db",
            "disk ssd",
            "disk in ssd",
            "disk in ()",
            "disk in (a",
            "gen>=3",
            "=web",
            "!a=b",
        ] {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}
