//! Writing a cluster file from nothing, as plain text.

use std::fmt::Write;

use crate::engine::hostlist::compress;
use crate::engine::settings::{Settings, Spec};
use crate::engine::{Cluster, Name};
use crate::file::describe::{Item, Order, Sink};
use crate::file::scenarios::Stored;
use crate::file::{FORMAT, describe, scenarios};
use crate::language::codec::Raw;
use crate::language::keys;
use crate::language::keys::Keys;
use crate::language::quantity::write_size;
use crate::language::text::printable;

pub fn string(text: &str) -> String {
    if text.contains(['"', '\\']) || text.contains(char::is_control) {
        toml_edit::Value::from(text).to_string()
    } else {
        format!("\"{text}\"")
    }
}

pub fn key(text: &str) -> String {
    if !text.is_empty() && text.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_' || b == b'-')
    {
        text.to_owned()
    } else {
        string(text)
    }
}

pub fn value(raw: &Raw) -> String {
    match raw {
        Raw::Text(text) => string(text),
        Raw::Bare(text) => text.clone(),
        Raw::Size(0) => "0".into(),
        Raw::Size(bytes) => string(&write_size(*bytes, "iB")),
        Raw::List(items) => format!("[{}]", items.iter().map(value).collect::<Vec<_>>().join(", ")),
        Raw::Table(entries) if entries.is_empty() => "{}".into(),
        Raw::Table(entries) => format!(
            "{{ {} }}",
            entries
                .iter()
                .map(|(name, raw)| format!("{} = {}", key(name), value(raw)))
                .collect::<Vec<_>>()
                .join(", ")
        ),
    }
}

/// A file that grows entry by entry, for importers too: they need no model to write one.
#[derive(Default)]
pub struct Writer(String);

impl Writer {
    /// Each line of `heading` becomes a comment at the top.
    pub fn new(heading: &[String], settings: &Settings) -> Self {
        let comments: String = heading
            .iter()
            .map(|line| format!("# {}", printable(line)).trim_end().to_owned() + "\n")
            .collect();
        let mut writer = Self(format!(
            "{comments}{}format = {FORMAT}\n",
            if heading.is_empty() { "" } else { "\n" }
        ));
        let stated = describe::stated_settings(settings);
        for (header, keys) in [("cluster", keys::CLUSTER), ("limits", keys::LIMITS)] {
            if !keys::stated(keys, &stated).is_empty() {
                let _ = write!(writer.0, "\n[{header}]\n");
                writer.keys(keys, &stated);
            }
        }
        writer
    }

    fn keys<O>(&mut self, keys: Keys<O>, options: &O) {
        for (key, raw) in keys::stated(keys, options) {
            let _ = writeln!(self.0, "{key} = {}", value(&raw));
        }
    }

    pub fn entry<O>(&mut self, section: &str, name: &str, keys: Keys<O>, options: &O) {
        let _ = write!(self.0, "\n[[{section}]]\nname = {}\n", string(name));
        self.keys(keys, options);
    }

    #[cfg(feature = "program")]
    pub fn append(&mut self, entries: Self) {
        self.0 += &entries.0;
    }

    pub fn finish(self) -> String {
        self.0
    }
}

impl Sink for Writer {
    fn section<S: Spec + PartialEq>(
        &mut self,
        section: &'static str,
        order: Order,
        keys: Keys<S::Options>,
        items: impl Iterator<Item = Item<S>>,
    ) {
        let mut items = items.filter(|item| !item.implied).peekable();
        while let Some(item) = items.next() {
            let mut names: Vec<Name> = vec![item.name];
            while let Some(twin) =
                items.next_if(|next| order == Order::Hosts && next.spec == item.spec)
            {
                names.push(twin.name);
            }
            for name in compress(names.iter().map(|name| &**name)) {
                self.entry(section, &name, keys, &item.stated);
            }
        }
    }
}

pub fn fresh(cluster: &Cluster, scenarios: &[Stored]) -> String {
    let mut writer = Writer::new(&[], &cluster.settings);
    describe::sections(cluster, &mut writer);
    scenarios::describe(scenarios, &mut writer);
    writer.finish()
}
