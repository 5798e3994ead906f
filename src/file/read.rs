//! Reads the TOML of a cluster file into a [`Document`], and reports each key that is unknown or
//! has a bad value. [`super::build`] then checks what the entries mean together. The file is parsed
//! one chunk at a time, because the TOML tree of a whole large file would take too much memory; see
//! [`super::chunks`].

use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue, ValueDeserializer};

use crate::engine::Name;
use crate::engine::model::catalog::CatalogEntry;
use crate::engine::model::spec::Spec;
use crate::file::diagnostics::{Problems, Span};
use crate::file::document::{Document, Entry, Spans};
use crate::file::state::State;
use crate::file::syntax::{check_format, raw, report_syntax_errors};
use crate::file::{chunks, scenarios};
use crate::language::catalog::CatalogKind;
use crate::language::codec::{Codec, GroupName, Label, Prose, Raw};
use crate::language::keys::{Fill, Filler, Keys};
use crate::language::text::{hint, same_word, shown};
use crate::language::{ValueError, catalog, faults, keys};

type Value<'i> = Spanned<DeValue<'i>>;
type ReadName = fn(&Raw) -> Result<Name, ValueError>;

/// Every key that may stand at the top level of a file.
fn top_level_keys() -> impl Iterator<Item = &'static str> {
    let before_catalog = [
        "format", "cluster", "limits", "node", "profile", "domain", "shape", "job", "group",
        "consumer", "quota",
    ];
    before_catalog.into_iter().chain(catalog::WORDS.iter().copied()).chain(["scenario", "state"])
}

/// Parses a cluster file, and adds its errors to `problems`. Returns `None` if the text is not
/// TOML, is too large, or has a format that cannot be read at all.
pub fn document(text: &str, problems: &mut Problems) -> Option<Document> {
    let chunks = match chunks::split(text) {
        Ok(chunks) => chunks,
        Err(too_many) => {
            problems.add(too_many.span, faults::limit(too_many.limit));
            return None;
        }
    };
    let mut document = Document::default();
    let mut reader = Reader { problems, offset: 0, seen_sections: Vec::new() };
    for chunk in chunks {
        reader.offset = chunk.start;
        let (table, errors) = DeTable::parse_recoverable(&text[chunk]);
        if !errors.is_empty() {
            report_syntax_errors(text, reader.offset, &errors, reader.problems);
            return None;
        }
        let table = table.into_inner();
        if let Some((_, format)) = table.iter().find(|(key, _)| same_word(key.get_ref(), "format"))
            && let Err(error) = check_format(format.get_ref())
        {
            reader.report(format.span(), error.to_string());
            return None;
        }
        for (key, value) in table {
            match top_level_keys().find(|known| same_word(known, key.get_ref())) {
                Some(section) => reader.read_section(section, value, &mut document),
                None => reader.report(key.span(), unknown_top_level_key(key.get_ref())),
            }
        }
    }
    Some(document)
}

fn unknown_top_level_key(key: &str) -> String {
    if keys::find(keys::CLUSTER, key).is_some() {
        format!("{} belongs under a line [cluster]", shown(key))
    } else {
        format!("unknown key {}{}", shown(key), hint(key, top_level_keys()))
    }
}

/// A node's name may be a host list, which may be longer than a name is allowed to be.
fn node_name(raw: &Raw) -> Result<Name, ValueError> {
    let printable = Prose::read(raw)?;
    let was_already_printable = *printable == *raw.scalar()?;
    let is_host_list = printable.contains('[') && was_already_printable;
    if is_host_list { Ok(printable) } else { Label::read(raw) }
}

/// Reads the sections of each chunk, and collects the errors in them.
struct Reader<'p> {
    problems: &'p mut Problems,
    /// Where the chunk that is being read begins in the file.
    offset: usize,
    seen_sections: Vec<&'static str>,
}

impl Reader<'_> {
    /// Converts a span in the present chunk to one in the whole file.
    fn in_file(&self, span: Span) -> Span {
        span.start + self.offset..span.end + self.offset
    }

    fn report(&mut self, span: Span, message: String) {
        self.problems.add(self.in_file(span), message);
    }

    /// Reads one top-level key, such as all the `[[node]]` entries of a chunk, into `document`.
    fn read_section(&mut self, section: &'static str, value: Value<'_>, document: &mut Document) {
        // A list of entries may go on in a later chunk, but a table may not.
        if !self.seen_sections.contains(&section) {
            self.seen_sections.push(section);
        } else if !value.get_ref().is_array() {
            self.report(value.span(), format!("`{section}` is given twice"));
        }
        match section {
            "format" => {}
            "cluster" | "limits" => {
                let keys = if section == "cluster" { keys::CLUSTER } else { keys::LIMITS };
                self.read_table(
                    &value,
                    section,
                    &mut Filler { keys, options: &mut document.settings },
                    None,
                );
            }
            "node" => {
                self.read_entries(&value, section, keys::NODE, node_name, &mut document.nodes)
            }
            "profile" => self.read_entries(
                &value,
                section,
                keys::PROFILE,
                Label::read,
                &mut document.profiles,
            ),
            "domain" => {
                self.read_entries(&value, section, keys::DOMAIN, Label::read, &mut document.domains)
            }
            "shape" => {
                self.read_entries(&value, section, keys::SHAPE, Label::read, &mut document.shapes)
            }
            "job" => {
                self.read_entries(&value, section, keys::JOB_ENTRY, Label::read, &mut document.jobs)
            }
            "group" => self.read_entries(
                &value,
                section,
                keys::GROUP,
                GroupName::read,
                &mut document.groups,
            ),
            "consumer" => self.read_entries(
                &value,
                section,
                keys::CONSUMER,
                Label::read,
                &mut document.consumers,
            ),
            "quota" => {
                self.read_entries(&value, section, keys::QUOTA, Label::read, &mut document.quotas)
            }
            "scenario" => self.read_entries(
                &value,
                section,
                scenarios::KEYS,
                Label::read,
                &mut document.scenarios,
            ),
            "state" => self.read_state(value, &mut document.state),
            _ => catalog::visit(&mut CatalogReader {
                reader: self,
                section,
                value: &value,
                into: &mut document.catalog,
            }),
        }
    }

    fn read_state(&mut self, value: Value<'_>, into: &mut State) {
        let span = value.span();
        match State::deserialize(ValueDeserializer::from(value)) {
            Ok(state) => *into = state,
            Err(error) => {
                let cause = error.message();
                let message = format!(
                    "[state] is damaged ({cause}); without it, timers, task ages and bills start afresh"
                );
                self.report(error.span().unwrap_or(span), message);
            }
        }
    }

    /// Reads the entries of a section. An entry without a valid name is reported and left out.
    fn read_entries<O: Default>(
        &mut self,
        value: &Value<'_>,
        section: &str,
        keys: Keys<O>,
        read_name: ReadName,
        into: &mut Vec<Entry<O>>,
    ) {
        for table in tables(value) {
            let mut options = O::default();
            let filler = &mut Filler { keys, options: &mut options };
            if let (Some(name), spans) = self.read_table(table, section, filler, Some(read_name)) {
                into.push(Entry { name, options, spans });
            }
        }
    }

    /// Reads one table's keys into `options`, and returns the entry's name and the span of each
    /// value. Only the tables of settings have no name, and no `read_name`.
    fn read_table(
        &mut self,
        value: &Value<'_>,
        section: &str,
        options: &mut dyn Fill,
        read_name: Option<ReadName>,
    ) -> (Option<Name>, Spans) {
        let Some(table) = value.get_ref().as_table() else {
            let header =
                if read_name.is_some() { format!("[[{section}]]") } else { format!("[{section}]") };
            self.report(value.span(), format!("{section} must be a table, under a line {header}"));
            return (None, Spans::default());
        };
        let mut name = None;
        let mut spans = Spans::with_capacity(table.len());
        for (spelling, value) in table {
            let raw = raw(value.get_ref());
            let (key, result) = if let Some(filled) = options.fill(spelling.get_ref(), &raw) {
                filled
            } else if let Some(read_name) = read_name
                && same_word(spelling.get_ref(), "name")
            {
                let result = read_name(&raw);
                name = result.clone().ok();
                ("name", result.map(drop))
            } else {
                let also_known: &[_] = if read_name.is_some() { &["name"] } else { &[] };
                let message = || options.unknown_key(spelling.get_ref(), also_known).to_string();
                self.problems.add_with(self.in_file(spelling.span()), &message);
                continue;
            };
            if spans.has(key) {
                self.report(value.span(), format!("{key}: is given twice"));
            } else if let Err(error) = result {
                self.report(value.span(), error.at(key).to_string());
            }
            spans.add(key, self.in_file(value.span()));
        }
        if read_name.is_some() && !spans.has("name") {
            self.report(value.span(), format!("this {section} needs a `name`"));
        }
        (name, spans)
    }
}

/// The entries of a section. A section with one entry may be written as a single table.
fn tables<'a, 'i>(section: &'a Value<'i>) -> &'a [Value<'i>] {
    section.get_ref().as_array().map_or(std::slice::from_ref(section), |items| items)
}

/// Reads one section of the catalog. [`catalog::visit`] calls it with every kind of entry, and it
/// acts only on the kind whose name is `section`.
struct CatalogReader<'a, 'p, 'i> {
    reader: &'a mut Reader<'p>,
    section: &'static str,
    value: &'a Value<'i>,
    into: &'a mut Vec<Entry<CatalogEntry>>,
}

impl catalog::Visitor for CatalogReader<'_, '_, '_> {
    fn kind<S: Spec>(&mut self, kind: CatalogKind<S>) {
        if kind.word != self.section {
            return;
        }
        for table in tables(self.value) {
            let mut options = S::Options::default();
            let filler = &mut Filler { keys: kind.keys, options: &mut options };
            if let (Some(name), spans) =
                self.reader.read_table(table, kind.word, filler, Some(Label::read))
            {
                let catalog_entry = (kind.wrap)(S::default().with(&options));
                self.into.push(Entry { name, options: catalog_entry, spans });
            }
        }
    }
}
