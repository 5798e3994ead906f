//! TOML to entries: each with its options and where its keys stand. What entries mean together is
//! checked later.

use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue, ValueDeserializer};

use crate::engine::Name;
use crate::engine::domains::DomainOptions;
use crate::engine::jobs::JobOptions;
use crate::engine::node::NodeOptions;
use crate::engine::quota::QuotaOptions;
use crate::engine::settings::{SettingsOptions, Spec};
use crate::engine::shares::{ConsumerOptions, GroupOptions};
use crate::engine::workloads::catalog::Fact;
use crate::file::diagnostics::{Problems, Span};
use crate::file::scenarios::ScenarioOptions;
use crate::file::state::State;
use crate::file::{FORMAT, chunks, scenarios};
use crate::language::codec::{Codec, Count, GroupName, Label, Prose, Raw};
use crate::language::facts::FactKind;
use crate::language::keys::Keys;
use crate::language::text::{hint, same_word, shown};
use crate::language::{ValueError, facts, faults, keys};

pub fn sections() -> impl Iterator<Item = &'static str> {
    let own = [
        "format", "cluster", "limits", "node", "profile", "domain", "shape", "job", "group",
        "consumer", "quota",
    ];
    own.into_iter().chain(facts::WORDS.iter().copied()).chain(["scenario", "state"])
}

pub struct Entry<O> {
    pub name: Name,
    pub options: O,
    spans: Vec<(&'static str, Span)>,
}

impl<O> Entry<O> {
    pub fn has(&self, key: &str) -> bool {
        self.spans.iter().any(|(name, _)| *name == key)
    }

    /// Where a key's value stands, or else the entry's name.
    pub fn at(&self, key: &str) -> Span {
        let find = |key| self.spans.iter().find(|(name, _)| *name == key);
        find(key).or(find("name")).map_or(0..0, |(_, span)| span.clone())
    }
}

#[derive(Default)]
pub struct Document {
    pub settings: SettingsOptions,
    pub nodes: Vec<Entry<NodeOptions>>,
    pub profiles: Vec<Entry<DomainOptions>>,
    pub domains: Vec<Entry<DomainOptions>>,
    pub shapes: Vec<Entry<JobOptions>>,
    pub jobs: Vec<Entry<JobOptions>>,
    pub groups: Vec<Entry<GroupOptions>>,
    pub consumers: Vec<Entry<ConsumerOptions>>,
    pub quotas: Vec<Entry<QuotaOptions>>,
    pub facts: Vec<Entry<Fact>>,
    pub scenarios: Vec<Entry<ScenarioOptions>>,
    pub state: State,
}

pub fn raw(value: &DeValue<'_>) -> Raw {
    match value {
        DeValue::String(text) => Raw::text(text),
        DeValue::Integer(n) if n.radix() == 10 => Raw::Bare(n.as_str().to_owned()),
        DeValue::Integer(n) => Raw::Bare(
            u128::from_str_radix(n.as_str(), n.radix())
                .map_or_else(|_| n.to_string(), |n| n.to_string()),
        ),
        DeValue::Float(number) => Raw::Bare(number.as_str().to_owned()),
        DeValue::Boolean(truth) => Raw::Bare(truth.to_string()),
        DeValue::Datetime(time) => Raw::Bare(time.to_string()),
        DeValue::Array(items) => Raw::List(items.iter().map(|item| raw(item.get_ref())).collect()),
        DeValue::Table(table) => {
            let mut entries: Vec<_> = table.iter().collect();
            entries.sort_by_key(|(key, _)| key.span().start);
            Raw::Table(
                entries
                    .into_iter()
                    .map(|(key, value)| (key.get_ref().to_string(), raw(value.get_ref())))
                    .collect(),
            )
        }
    }
}

type Value<'i> = Spanned<DeValue<'i>>;
type ReadName = fn(&Raw) -> Result<Name, ValueError>;

struct Reader<'p> {
    problems: &'p mut Problems,
    /// Where the piece being read begins in the file.
    offset: usize,
    seen: Vec<&'static str>,
}

impl Reader<'_> {
    fn span<T>(&self, value: &Spanned<T>) -> Span {
        value.span().start + self.offset..value.span().end + self.offset
    }

    /// Reads one table's keys into `options`, and its name if `read_name` says how.
    fn table<O>(
        &mut self,
        value: &Value<'_>,
        section: &str,
        keys: Keys<O>,
        options: O,
        read_name: Option<ReadName>,
    ) -> Entry<O> {
        let mut entry = Entry { name: "".into(), options, spans: Vec::new() };
        let Some(table) = value.get_ref().as_table() else {
            let header =
                if read_name.is_some() { format!("[[{section}]]") } else { format!("[{section}]") };
            self.problems
                .add(self.span(value), format!("{section} must be a table, under a line {header}"));
            return entry;
        };
        entry.spans.reserve_exact(table.len());
        for (typed, value) in table.iter() {
            let (key, result) = match (keys::find(keys, typed.get_ref()), read_name) {
                (Some(key), _) => {
                    (key.info.name, (key.set)(&mut entry.options, &raw(value.get_ref())))
                }
                (None, Some(read)) if same_word(typed.get_ref(), "name") => {
                    ("name", read(&raw(value.get_ref())).map(|name| entry.name = name))
                }
                (None, _) => {
                    let also: &[_] = if read_name.is_some() { &["name"] } else { &[] };
                    self.problems.add_with(self.span(typed), || {
                        keys::unknown(typed.get_ref(), keys, also).to_string()
                    });
                    continue;
                }
            };
            if entry.has(key) {
                self.problems.add(self.span(value), format!("{key}: is given twice"));
            } else if let Err(error) = result {
                self.problems.add(self.span(value), format!("{key}: {error}"));
            }
            entry.spans.push((key, self.span(value)));
        }
        if read_name.is_some() && !entry.has("name") {
            self.problems.add(self.span(value), format!("this {section} needs a `name`"));
        }
        entry
    }

    fn list<O: Default>(
        &mut self,
        value: &Value<'_>,
        section: &str,
        keys: Keys<O>,
        read_name: ReadName,
        into: &mut Vec<Entry<O>>,
    ) {
        let items = value.get_ref().as_array().map_or(std::slice::from_ref(value), |items| items);
        let entries =
            items.iter().map(|item| self.table(item, section, keys, O::default(), Some(read_name)));
        into.extend(entries.filter(|entry| !entry.name.is_empty()));
    }

    fn section(&mut self, section: &'static str, value: Value<'_>, document: &mut Document) {
        if !value.get_ref().is_array() && self.seen.contains(&section) {
            self.problems.add(self.span(&value), format!("`{section}` is given twice"));
        }
        self.seen.extend(Some(section).filter(|section| !self.seen.contains(section)));
        match section {
            "cluster" | "limits" => {
                let keys = if section == "cluster" { keys::CLUSTER } else { keys::LIMITS };
                document.settings = self
                    .table(&value, section, keys, std::mem::take(&mut document.settings), None)
                    .options;
            }
            "node" => self.list(&value, section, keys::NODE, node_name, &mut document.nodes),
            "profile" => {
                self.list(&value, section, keys::PROFILE, Label::read, &mut document.profiles)
            }
            "domain" => {
                self.list(&value, section, keys::DOMAIN, Label::read, &mut document.domains)
            }
            "shape" => self.list(&value, section, keys::SHAPE, Label::read, &mut document.shapes),
            "job" => self.list(&value, section, keys::JOB_ENTRY, Label::read, &mut document.jobs),
            "group" => {
                self.list(&value, section, keys::GROUP, GroupName::read, &mut document.groups)
            }
            "consumer" => {
                self.list(&value, section, keys::CONSUMER, Label::read, &mut document.consumers)
            }
            "quota" => self.list(&value, section, keys::QUOTA, Label::read, &mut document.quotas),
            "scenario" => {
                self.list(&value, section, scenarios::KEYS, Label::read, &mut document.scenarios)
            }
            "state" => {
                let span = self.span(&value);
                match State::deserialize(ValueDeserializer::from(value)) {
                    Ok(state) => document.state = state,
                    Err(error) => {
                        let span = error
                            .span()
                            .map_or(span, |span| span.start + self.offset..span.end + self.offset);
                        self.problems.add(
                            span,
                            format!(
                                "[state] is damaged ({}); without it, timers, task ages and bills start afresh",
                                error.message()
                            ),
                        );
                    }
                }
            }
            _ => facts::visit(&mut FactReader {
                reader: self,
                section,
                value: &value,
                into: &mut document.facts,
            }),
        }
    }
}

struct FactReader<'a, 'p, 'i> {
    reader: &'a mut Reader<'p>,
    section: &'static str,
    value: &'a Value<'i>,
    into: &'a mut Vec<Entry<Fact>>,
}

impl facts::Visitor for FactReader<'_, '_, '_> {
    fn kind<S: Spec>(&mut self, kind: FactKind<S>) {
        if kind.word == self.section {
            let mut entries = Vec::new();
            self.reader.list(self.value, kind.word, kind.keys, Label::read, &mut entries);
            for Entry { name, options, spans } in entries {
                self.into.push(Entry {
                    name,
                    options: (kind.fact)(S::default().with(&options)),
                    spans,
                });
            }
        }
    }
}

/// A host list may be longer than any of its names.
fn node_name(raw: &Raw) -> Result<Name, ValueError> {
    let name = Prose::read(raw)?;
    if name.contains('[') && *name == *raw.scalar()? { Ok(name) } else { Label::read(raw) }
}

/// `offset` is where the piece with these errors begins in `text`.
pub fn syntax_errors(
    text: &str,
    offset: usize,
    errors: &[toml::de::Error],
    problems: &mut Problems,
) {
    let mut last_line = None;
    for error in errors.iter().take(100) {
        let span = error.span().map_or(0..0, |span| span.start + offset..span.end + offset);
        // One slip often breaks several rules on its line.
        let line = text[..text.floor_char_boundary(span.start)].rfind('\n');
        if last_line.replace(line) != Some(line) {
            let content = text[line.map_or(0, |at| at + 1)..].lines().next().unwrap_or("");
            // What a web page or a word processor leaves behind looks right, so TOML's own words
            // for it would not help.
            let cause =
                match content.chars().find(|c| ['\u{a0}', '\u{201c}', '\u{2018}'].contains(c)) {
                    Some('\u{a0}') => "; this line has a no-break space, which must be a plain one",
                    Some(_) => "; this line has curly quotes, which must be straight ones",
                    None => "",
                };
            problems.add(span, format!("this is not valid TOML: {}{cause}", error.message()));
        }
    }
}

/// The key `format` does not name a format that this program reads.
#[derive(Debug, thiserror::Error)]
pub enum FormatError {
    #[error("format: must be a whole number, such as {FORMAT}")]
    NotANumber,
    #[error("this file has format {0} and needs a newer allot; this one reads format {FORMAT}")]
    TooNew(u64),
}

pub fn check_format(value: &Value<'_>) -> Result<(), FormatError> {
    match <Count>::read(&raw(value.get_ref())) {
        Ok(1..=FORMAT) => Ok(()),
        Ok(0) | Err(_) => Err(FormatError::NotANumber),
        Ok(newer) => Err(FormatError::TooNew(newer)),
    }
}

/// `None` if the text is not TOML, or not of a format that can be read at all.
pub fn document(text: &str, problems: &mut Problems) -> Option<Document> {
    let pieces = chunks::split(text)
        .map_err(|(span, limit)| problems.add(span, faults::limit(limit)))
        .ok()?;
    let mut document = Document::default();
    let mut reader = Reader { problems, offset: 0, seen: Vec::new() };
    for piece in pieces {
        reader.offset = piece.start;
        let (table, errors) = DeTable::parse_recoverable(&text[piece.clone()]);
        syntax_errors(text, piece.start, &errors, reader.problems);
        if !errors.is_empty() {
            return None;
        }
        let table = table.into_inner();
        if let Some((_, format)) = table.iter().find(|(key, _)| same_word(key.get_ref(), "format"))
        {
            check_format(format)
                .map_err(|error| reader.problems.add(reader.span(format), error.to_string()))
                .ok()?;
        }
        for (key, value) in table {
            match sections().find(|section| same_word(section, key.get_ref())) {
                Some(section) => reader.section(section, value, &mut document),
                None if keys::find(keys::CLUSTER, key.get_ref()).is_some() => {
                    reader.problems.add(
                        reader.span(&key),
                        format!("{} belongs under a line [cluster]", shown(key.get_ref())),
                    );
                }
                None => reader.problems.add(
                    reader.span(&key),
                    format!(
                        "unknown key {}{}",
                        shown(key.get_ref()),
                        hint(key.get_ref(), sections())
                    ),
                ),
            }
        }
    }
    Some(document)
}
