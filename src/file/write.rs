//! Writes a new cluster file as plain text. To change an existing file, see [`super::edit`].

use crate::engine::Cluster;
use crate::engine::model::hostlist::compress;
use crate::engine::model::settings::Settings;
use crate::file::scenarios::Stored;
use crate::file::section::Section;
use crate::file::{FORMAT, describe, scenarios};
use crate::language::codec::Raw;
use crate::language::quantity::write_size;
use crate::language::text::printable;

/// Writes a TOML string.
pub fn string(text: &str) -> String {
    if text.contains(['"', '\\']) || text.contains(char::is_control) {
        toml_edit::Value::from(text).to_string()
    } else {
        format!("\"{text}\"")
    }
}

/// Writes a TOML key, with quotes only where it needs them.
pub fn key(text: &str) -> String {
    let is_bare = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-';
    if !text.is_empty() && text.bytes().all(is_bare) { text.to_owned() } else { string(text) }
}

/// Writes a TOML value on one line.
pub fn value(raw: &Raw) -> String {
    match raw {
        Raw::Text(text) => string(text),
        Raw::Bare(text) => text.clone(),
        Raw::Size(0) => "0".into(),
        Raw::Size(bytes) => string(&write_size(*bytes, "iB")),
        Raw::List(items) => format!("[{}]", items.iter().map(value).collect::<Vec<_>>().join(", ")),
        Raw::Table(entries) if entries.is_empty() => "{}".into(),
        Raw::Table(entries) => {
            let pairs: Vec<_> = entries
                .iter()
                .map(|(name, raw)| format!("{} = {}", key(name), value(raw)))
                .collect();
            format!("{{ {} }}", pairs.join(", "))
        }
    }
}

/// The text of a cluster file, which grows entry by entry.
#[derive(Default)]
pub struct Writer {
    text: String,
}

impl Writer {
    /// Begins a file with its settings. Each line of `heading` becomes a comment at the top.
    pub fn new(heading: &[String], settings: &Settings) -> Self {
        let mut writer = Self::default();
        for line in heading {
            writer.line(format!("# {}", printable(line)).trim_end());
        }
        if !heading.is_empty() {
            writer.line("");
        }
        writer.line(&format!("format = {FORMAT}"));
        for (table, values) in describe::settings(settings) {
            let stated = values.stated();
            if !stated.is_empty() {
                writer.table(table, &stated);
            }
        }
        writer
    }

    fn line(&mut self, line: &str) {
        self.text += line;
        self.text.push('\n');
    }

    fn key_values(&mut self, values: &[(&str, Raw)]) {
        for (key, raw) in values {
            self.line(&format!("{key} = {}", value(raw)));
        }
    }

    /// Adds a table that a file has only once, such as `[cluster]`.
    pub(super) fn table(&mut self, name: &str, values: &[(&str, Raw)]) {
        self.line(&format!("\n[{name}]"));
        self.key_values(values);
    }

    /// Adds an entry of a section that may have many, such as `[[node]]`.
    pub fn entry(&mut self, section: &str, name: &str, values: &[(&str, Raw)]) {
        self.line(&format!("\n[[{section}]]\nname = {}", string(name)));
        self.key_values(values);
    }

    /// Adds a section's entries. Equal nodes in a row share one entry, whose name is a host list.
    pub fn section(&mut self, section: Section<'_>) {
        let mut items = section.items.filter(|item| !item.is_implied).peekable();
        while let Some(item) = items.next() {
            let mut names = vec![item.name];
            while let Some(equal) = items.next_if(|next| next.equals_previous) {
                names.push(equal.name);
            }
            let values = item.values.stated();
            for name in compress(names.iter().map(|name| &**name)) {
                self.entry(section.name, &name, &values);
            }
        }
    }

    pub fn finish(self) -> String {
        self.text
    }
}

/// Writes a cluster and its scenarios, without `[state]`.
pub fn new_file(cluster: &Cluster, scenarios: &[Stored]) -> String {
    let mut writer = Writer::new(&[], &cluster.settings);
    for section in describe::sections(cluster) {
        writer.section(section);
    }
    writer.section(scenarios::section(scenarios));
    writer.finish()
}
