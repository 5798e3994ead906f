//! Reading and writing `where`, `apart`, `near`, `even` and budgets.

use crate::engine::labels::Selector;
use crate::engine::work::{Even, Neighbours, Portion};
use crate::engine::{Name, limits};
use crate::language::codec::{Codec, Count, Flag, Form, LabelTable, Positive, Raw};
use crate::language::text::same_word;
use crate::language::{ValueError, selector};

/// Text in Kubernetes' syntax; or a list of such, all of which must hold; or a table of labels.
pub struct Selecting;

impl Codec for Selecting {
    type Value = Selector;
    const FORM: Form = Form::Many;

    fn read(raw: &Raw) -> Result<Selector, ValueError> {
        let parts: Vec<String> = match raw {
            Raw::List(items) => items
                .iter()
                .map(|item| item.scalar().map(str::to_owned))
                .collect::<Result<_, _>>()?,
            Raw::Table(_) => {
                LabelTable::read(raw)?.iter().map(|(key, value)| format!("{key}={value}")).collect()
            }
            Raw::Text(_) | Raw::Bare(_) | Raw::Size(_) => vec![raw.scalar()?.to_owned()],
        };
        selector::parse(&parts.join(","))
    }

    fn write(selector: &Selector) -> Raw {
        Raw::Text(selector.to_string())
    }
}

/// Selectors of which one must hold: a list, or text with `|` between them.
pub struct Alternatives;

impl Codec for Alternatives {
    type Value = Vec<Selector>;

    fn read(raw: &Raw) -> Result<Vec<Selector>, ValueError> {
        match raw {
            Raw::List(items) => items.iter().map(Selecting::read).collect(),
            _ => raw
                .scalar()?
                .split('|')
                .filter(|part| !part.trim().is_empty())
                .map(selector::parse)
                .collect(),
        }
    }

    fn write(selectors: &Vec<Selector>) -> Raw {
        Raw::Text(selectors.iter().map(ToString::to_string).collect::<Vec<_>>().join(" | "))
    }
}

/// The fields of one kind of rule.
struct Shape {
    names: &'static [&'static str],
    example: &'static str,
}

struct Fields<'a>(&'a Shape, Vec<(String, Raw)>);

impl Shape {
    fn field_at(&self, text: &str) -> Option<&'static str> {
        let (name, _) = text.split_once('=')?;
        self.names.iter().copied().find(|known| same_word(known, name))
    }

    /// A selector has spaces, commas and `=` of its own, so only a field's name ends a value: after
    /// a space it begins the next field, and after a comma the next rule. `\,` is always a
    /// comma.
    fn split(&self, text: &str) -> Result<Vec<Vec<(String, Raw)>>, ValueError> {
        let (mut rules, mut rest, mut separator) = (Vec::new(), text.trim(), ',');
        while !rest.is_empty() {
            let name =
                self.field_at(rest).ok_or(ValueError::MalformedRule { example: self.example })?;
            let (mut value, mut chars, begins_rule) =
                (String::new(), rest[name.len() + 1..].chars(), separator == ',');
            while let Some(c) = chars.next() {
                let next = chars.as_str().trim_start();
                match c {
                    '\\' => value.extend(chars.next()),
                    ',' | ' ' if next.is_empty() || self.field_at(next).is_some() => {
                        separator = c;
                        break;
                    }
                    _ => value.push(c),
                }
            }
            rest = chars.as_str().trim_start();
            rules.extend(begins_rule.then(Vec::new));
            rules
                .last_mut()
                .into_iter()
                .for_each(|rule| rule.push((name.to_owned(), Raw::text(&value))));
        }
        Ok(rules)
    }

    fn read<T>(
        &self,
        raw: &Raw,
        rule: impl Fn(Fields<'_>) -> Result<T, ValueError>,
    ) -> Result<Vec<T>, ValueError> {
        let mut all = Vec::new();
        for item in if let Raw::List(items) = raw { items } else { std::slice::from_ref(raw) } {
            all.extend(if let Raw::Table(fields) = item {
                vec![fields.clone()]
            } else {
                self.split(item.scalar()?)?
            });
        }
        all.into_iter().map(|fields| rule(Fields(self, fields).checked()?)).collect()
    }
}

impl Fields<'_> {
    fn checked(self) -> Result<Self, ValueError> {
        let Self(shape, fields) = &self;
        for (at, (name, _)) in fields.iter().enumerate() {
            if !shape.names.iter().any(|known| same_word(known, name)) {
                return Err(ValueError::NotOneOf {
                    text: name.clone(),
                    choices: shape.names.to_vec(),
                });
            }
            if fields[..at].iter().any(|(earlier, _)| same_word(earlier, name)) {
                return Err(ValueError::RepeatedRuleField(name.clone()));
            }
        }
        Ok(self)
    }

    fn get<T>(
        &self,
        name: &str,
        read: impl Fn(&Raw) -> Result<T, ValueError>,
    ) -> Result<Option<T>, ValueError> {
        let raw = self.1.iter().find(|(typed, _)| same_word(typed, name));
        raw.map(|(_, raw)| read(raw).map_err(|error| error.at(name))).transpose()
    }

    fn require<T>(
        &self,
        name: &'static str,
        read: impl Fn(&Raw) -> Result<T, ValueError>,
    ) -> Result<T, ValueError> {
        self.get(name, read)?
            .ok_or(ValueError::MissingRuleField { field: name, example: self.0.example })
    }

    fn over(&self) -> Result<Name, ValueError> {
        self.require("over", |raw| selector::key(raw.scalar()?))
    }
}

fn read_neighbours(shape: &Shape, raw: &Raw) -> Result<Vec<Neighbours>, ValueError> {
    shape.read(raw, |fields| {
        Ok(Neighbours {
            over: fields.over()?,
            work: fields.require(shape.names[0], Selecting::read)?,
        })
    })
}

fn write_neighbours(shape: &Shape, rules: &[Neighbours]) -> Raw {
    let table = |rule: &Neighbours| {
        Raw::Table(vec![
            (shape.names[0].into(), Selecting::write(&rule.work)),
            ("over".into(), Raw::text(&rule.over)),
        ])
    };
    Raw::List(rules.iter().map(table).collect())
}

const APART: Shape = Shape { names: &["from", "over"], example: "from=app=db over=node" };
const NEAR: Shape = Shape { names: &["to", "over"], example: "to=app=cache over=zone" };
const EVEN: Shape = Shape {
    names: &["over", "skew", "of", "only", "places", "any_node", "tolerated"],
    example: "over=zone skew=1",
};

pub struct ApartRules;

impl Codec for ApartRules {
    type Value = Vec<Neighbours>;
    const FORM: Form = Form::Many;

    fn read(raw: &Raw) -> Result<Self::Value, ValueError> {
        read_neighbours(&APART, raw)
    }

    fn write(rules: &Self::Value) -> Raw {
        write_neighbours(&APART, rules)
    }
}

pub struct NearRules;

impl Codec for NearRules {
    type Value = Vec<Neighbours>;
    const FORM: Form = Form::Many;

    fn read(raw: &Raw) -> Result<Self::Value, ValueError> {
        read_neighbours(&NEAR, raw)
    }

    fn write(rules: &Self::Value) -> Raw {
        write_neighbours(&NEAR, rules)
    }
}

pub struct EvenRules;

impl Codec for EvenRules {
    type Value = Vec<Even>;
    const FORM: Form = Form::Many;

    fn read(raw: &Raw) -> Result<Vec<Even>, ValueError> {
        EVEN.read(raw, |fields| {
            let skew = fields.get("skew", Positive::<Count>::read)?.unwrap_or(1);
            let (of, only) =
                (fields.get("of", Selecting::read)?, fields.get("only", Selecting::read)?);
            if of.is_some() && only.is_some() {
                return Err(ValueError::BothOfAndOnly);
            }
            Ok(Even {
                only: only.is_some(),
                places: fields.get("places", Positive::<Count>::read)?.unwrap_or(1),
                any_node: fields.get("any_node", Flag::read)?.unwrap_or(false),
                tolerated: fields.get("tolerated", Flag::read)?.unwrap_or(false),
                ..Even::new(fields.over()?, skew, of.or(only))
            })
        })
    }

    fn write(rules: &Vec<Even>) -> Raw {
        let table = |rule: &Even| {
            let fields = [
                ("over", Some(Raw::text(&rule.over))),
                ("skew", Some(<Count>::write(&rule.skew))),
                (if rule.only { "only" } else { "of" }, rule.of.as_ref().map(Selecting::write)),
                ("places", (rule.places > 1).then(|| <Count>::write(&rule.places))),
                ("any_node", rule.any_node.then(|| Flag::write(&true))),
                ("tolerated", rule.tolerated.then(|| Flag::write(&true))),
            ];
            Raw::Table(
                fields.into_iter().filter_map(|(name, raw)| Some((name.into(), raw?))).collect(),
            )
        };
        Raw::List(rules.iter().map(table).collect())
    }
}

/// A count, or a whole percentage.
pub struct Budget;

impl Codec for Budget {
    type Value = Portion;

    fn read(raw: &Raw) -> Result<Portion, ValueError> {
        match raw.scalar()?.trim().strip_suffix('%') {
            Some(percent) => Count::<100>::read(&Raw::text(percent)).map(Portion::Percent),
            None => Count::<{ limits::TASKS }>::read(raw).map(Portion::Count),
        }
    }

    fn write(portion: &Portion) -> Raw {
        match portion {
            Portion::Count(count) => Raw::Bare(count.to_string()),
            Portion::Percent(percent) => Raw::Text(format!("{percent}%")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn near(text: &str) -> Result<Vec<String>, ValueError> {
        Ok(NearRules::read(&Raw::text(text))?
            .iter()
            .map(|rule| format!("{} / {}", rule.work, rule.over))
            .collect())
    }

    #[test]
    fn a_selector_keeps_its_spaces_and_commas_inside_a_rule() {
        let two = "to=app in (a, b),tier=x over=zone, over=node  to=!spot";
        assert_eq!(near(two).unwrap(), ["app in (a,b),tier=x / zone", "!spot / node"]);
        assert_eq!(near(r"to=a\,to=b over=node").unwrap(), ["a,to=b / node"]);
        assert_eq!(near("").unwrap(), [""; 0]);
    }

    #[test]
    fn a_rule_that_is_not_whole_is_refused() {
        for (text, cause) in [
            ("to=app=cache", "needs `over`"),
            ("to=app=cache,over=zone", "needs `over`"),
            ("app=cache over=zone", "write it as"),
            ("to=a over=zone over=node", "twice"),
        ] {
            assert!(near(text).unwrap_err().to_string().contains(cause), "{text}");
        }
    }
}
