//! Codecs for the placement rules `where`, `where_any`, `apart`, `near` and `even`, and for the
//! counts and percentages of disruption budgets.

use crate::engine::Name;
use crate::engine::model::labels::Selector;
use crate::engine::model::limits;
use crate::engine::model::work::{CountOrPercent, Even, Neighbours};
use crate::language::codec::{Codec, Count, Flag, Form, LabelTable, Positive, Raw};
use crate::language::text::same_word;
use crate::language::{ValueError, selector};

/// A label selector. It is text in the syntax of Kubernetes, or a list of such texts that must all
/// hold, or a table of labels.
pub struct SelectorText;

impl Codec for SelectorText {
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

/// Selectors of which at least one must hold. They are a list, or text with `|` between them.
pub struct Alternatives;

impl Codec for Alternatives {
    type Value = Vec<Selector>;

    fn read(raw: &Raw) -> Result<Vec<Selector>, ValueError> {
        match raw {
            Raw::List(items) => items.iter().map(SelectorText::read).collect(),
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

/// The syntax of one kind of rule. A rule is a table of fields, or text such as `example`.
struct Syntax {
    fields: &'static [&'static str],
    example: &'static str,
}

/// The fields of one rule, with their names as they were typed.
struct Fields<'a> {
    syntax: &'a Syntax,
    values: Vec<(String, Raw)>,
}

impl Syntax {
    /// The name of the field that `text` begins with, as in `over=zone`.
    fn leading_field(&self, text: &str) -> Option<&'static str> {
        let (name, _) = text.split_once('=')?;
        self.fields.iter().copied().find(|field| same_word(field, name))
    }

    /// Splits text into rules, and each rule into its fields.
    ///
    /// A selector has spaces, commas and `=` of its own, so only the name of a field ends a value.
    /// After a space, that name begins the next field; after a comma, it begins the next rule. An
    /// escaped comma is always part of the value.
    fn split(&self, text: &str) -> Result<Vec<Vec<(String, Raw)>>, ValueError> {
        let mut rules = Vec::new();
        let mut rule = Vec::new();
        let mut rest = text.trim();
        while !rest.is_empty() {
            let name = self
                .leading_field(rest)
                .ok_or(ValueError::MalformedRule { example: self.example })?;
            let mut chars = rest[name.len() + 1..].chars();
            let mut value = String::new();
            let mut ends_rule = false;
            while let Some(c) = chars.next() {
                let next = chars.as_str().trim_start();
                match c {
                    '\\' => value.extend(chars.next()),
                    ',' | ' ' if next.is_empty() || self.leading_field(next).is_some() => {
                        ends_rule = c == ',';
                        break;
                    }
                    _ => value.push(c),
                }
            }
            rest = chars.as_str().trim_start();
            rule.push((name.to_owned(), Raw::Text(value)));
            if ends_rule || rest.is_empty() {
                rules.push(std::mem::take(&mut rule));
            }
        }
        Ok(rules)
    }

    /// Reads a table, text, or a list of either, as the fields of each rule.
    fn read(&self, raw: &Raw) -> Result<Vec<Fields<'_>>, ValueError> {
        let items = if let Raw::List(items) = raw { items } else { std::slice::from_ref(raw) };
        let mut rules = Vec::new();
        for item in items {
            match item {
                Raw::Table(values) => rules.push(values.clone()),
                text => rules.extend(self.split(text.scalar()?)?),
            }
        }
        rules.into_iter().map(|values| self.check_names(values)).collect()
    }

    /// Checks that each field is known, and occurs only once.
    fn check_names(&self, values: Vec<(String, Raw)>) -> Result<Fields<'_>, ValueError> {
        for (position, (name, _)) in values.iter().enumerate() {
            if !self.fields.iter().any(|field| same_word(field, name)) {
                return Err(ValueError::NotOneOf {
                    text: name.clone(),
                    choices: self.fields.to_vec(),
                });
            }
            if values[..position].iter().any(|(earlier, _)| same_word(earlier, name)) {
                return Err(ValueError::RepeatedRuleField(name.clone()));
            }
        }
        Ok(Fields { syntax: self, values })
    }
}

impl Fields<'_> {
    fn optional<T>(
        &self,
        name: &str,
        read: fn(&Raw) -> Result<T, ValueError>,
    ) -> Result<Option<T>, ValueError> {
        match self.values.iter().find(|(typed, _)| same_word(typed, name)) {
            Some((_, raw)) => read(raw).map(Some).map_err(|error| error.at(name)),
            None => Ok(None),
        }
    }

    fn required<T>(
        &self,
        field: &'static str,
        read: fn(&Raw) -> Result<T, ValueError>,
    ) -> Result<T, ValueError> {
        self.optional(field, read)?
            .ok_or(ValueError::MissingRuleField { field, example: self.syntax.example })
    }

    /// The field `over`: the node label, such as `zone`, whose values are the rule's places.
    fn over(&self) -> Result<Name, ValueError> {
        self.required("over", |raw| selector::key(raw.scalar()?))
    }
}

/// Reads `apart` or `near`. They differ only in the name of their first field, which selects work.
fn read_neighbours(syntax: &Syntax, raw: &Raw) -> Result<Vec<Neighbours>, ValueError> {
    let mut rules = Vec::new();
    for fields in syntax.read(raw)? {
        rules.push(Neighbours {
            over: fields.over()?,
            work: fields.required(syntax.fields[0], SelectorText::read)?,
        });
    }
    Ok(rules)
}

fn write_neighbours(syntax: &Syntax, rules: &[Neighbours]) -> Raw {
    let table = |rule: &Neighbours| {
        Raw::Table(vec![
            (syntax.fields[0].into(), SelectorText::write(&rule.work)),
            ("over".into(), Raw::text(&rule.over)),
        ])
    };
    Raw::List(rules.iter().map(table).collect())
}

const APART: Syntax = Syntax { fields: &["from", "over"], example: "from=app=db over=node" };
const NEAR: Syntax = Syntax { fields: &["to", "over"], example: "to=app=cache over=zone" };
const EVEN: Syntax = Syntax {
    fields: &["over", "skew", "of", "only", "places", "any_node", "tolerated"],
    example: "over=zone skew=1",
};

/// Rules that keep work away from other work.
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

/// Rules that keep work close to other work.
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

fn read_even(fields: &Fields<'_>) -> Result<Even, ValueError> {
    let skew = fields.optional("skew", Positive::<Count>::read)?.unwrap_or(1);
    let of = fields.optional("of", SelectorText::read)?;
    let only = fields.optional("only", SelectorText::read)?;
    if of.is_some() && only.is_some() {
        return Err(ValueError::BothOfAndOnly);
    }
    Ok(Even {
        counts_as_kubernetes: only.is_some(),
        min_place_count: fields.optional("places", Positive::<Count>::read)?.unwrap_or(1),
        any_node: fields.optional("any_node", Flag::read)?.unwrap_or(false),
        tolerated: fields.optional("tolerated", Flag::read)?.unwrap_or(false),
        ..Even::new(fields.over()?, skew, of.or(only))
    })
}

fn write_even(rule: &Even) -> Raw {
    let mut fields = vec![("over", Raw::text(&rule.over)), ("skew", <Count>::write(&rule.skew))];
    if let Some(selector) = &rule.of {
        fields.push((
            if rule.counts_as_kubernetes { "only" } else { "of" },
            SelectorText::write(selector),
        ));
    }
    if rule.min_place_count > 1 {
        fields.push(("places", <Count>::write(&rule.min_place_count)));
    }
    if rule.any_node {
        fields.push(("any_node", Flag::write(&true)));
    }
    if rule.tolerated {
        fields.push(("tolerated", Flag::write(&true)));
    }
    Raw::Table(fields.into_iter().map(|(name, raw)| (name.into(), raw)).collect())
}

/// Rules that spread work evenly, such as over zones.
pub struct EvenRules;

impl Codec for EvenRules {
    type Value = Vec<Even>;
    const FORM: Form = Form::Many;

    fn read(raw: &Raw) -> Result<Vec<Even>, ValueError> {
        EVEN.read(raw)?.iter().map(read_even).collect()
    }

    fn write(rules: &Vec<Even>) -> Raw {
        Raw::List(rules.iter().map(write_even).collect())
    }
}

/// A value of a disruption budget or a rollout: a count, or a whole percentage.
pub struct Budget;

impl Codec for Budget {
    type Value = CountOrPercent;

    fn read(raw: &Raw) -> Result<CountOrPercent, ValueError> {
        match raw.scalar()?.trim().strip_suffix('%') {
            Some(percent) => Count::<100>::read(&Raw::text(percent)).map(CountOrPercent::Percent),
            None => Count::<{ limits::TASKS }>::read(raw).map(CountOrPercent::Count),
        }
    }

    fn write(count_or_percent: &CountOrPercent) -> Raw {
        match count_or_percent {
            CountOrPercent::Count(count) => Raw::Bare(count.to_string()),
            CountOrPercent::Percent(percent) => Raw::Text(format!("{percent}%")),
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
    fn an_incomplete_rule_is_refused() {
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
