//! Writing a cluster into the text that it came from: only values that changed are touched, so
//! comments, order and spelling stay.

use std::collections::HashMap;

use toml_edit::{
    Array, ArrayOfTables, Decor, DocumentMut, InlineTable, Item as Toml, Key, Table, TableLike,
    Value,
};

use crate::engine::Cluster;
use crate::engine::hostlist::{HostList, compress};
use crate::engine::settings::{DEFAULT, Spec};
use crate::file::describe::{Item, Order, Sink};
use crate::file::scenarios::Stored;
use crate::file::{FORMAT, RenderError, comments, describe, read, scenarios, write};
use crate::language::codec::Raw;
use crate::language::keys;
use crate::language::keys::Keys;
use crate::language::text::same_word;

/// A key as the user spelt it.
fn spelling(table: &dyn TableLike, key: &str) -> Option<String> {
    table
        .iter()
        .map(|(typed, _)| typed)
        .find(|typed| same_word(typed.trim(), key))
        .map(str::to_owned)
}

fn raw_of(table: &dyn TableLike, key: &str) -> Option<Raw> {
    let mut value = table.get(&spelling(table, key)?)?.clone().into_value().ok()?;
    value.decor_mut().clear();
    Some(read::raw(toml::de::DeValue::parse(&value.to_string()).ok()?.get_ref()))
}

fn text_of(table: &dyn TableLike, key: &str) -> Option<String> {
    raw_of(table, key)?.scalar().ok().map(str::to_owned)
}

/// Assigns without losing a comment in or after the old value.
fn assign(table: &mut dyn TableLike, key: &str, raw: &Raw) {
    let Ok(mut value) = write::value(raw).parse::<Value>() else { return };
    let typed = spelling(table, key).unwrap_or_else(|| key.to_owned());
    let inside = table.get(&typed).map(comments::inside).unwrap_or_default();
    let homeless = match (table.get_mut(&typed), &mut value) {
        (Some(Toml::Value(Value::Array(old))), Value::Array(new)) if !inside.is_empty() => {
            return comments::refill(old, new);
        }
        (Some(Toml::Value(old)), _) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
            inside
        }
        _ => {
            table.remove(&typed);
            table.insert(&typed, Toml::Value(value));
            inside
        }
    };
    if let Some(mut key) = table.key_mut(&typed).filter(|_| !homeless.is_empty()) {
        let above = format!("{}{}\n", prefix(key.leaf_decor()), homeless.join("\n"));
        key.leaf_decor_mut().set_prefix(above);
    }
}

fn update<O: Default>(table: &mut dyn TableLike, keys: Keys<O>, all: &O, stated: &O) {
    for key in keys {
        let (name, needed) = (key.info.name, (key.get)(stated).is_some());
        let Some(wanted) = (key.get)(all) else { continue };
        let Some(typed) = spelling(table, name) else {
            if needed {
                assign(table, name, &wanted);
            }
            continue;
        };
        let mut old = O::default();
        if raw_of(table, name).is_some_and(|raw| (key.set)(&mut old, &raw).is_ok())
            && (key.get)(&old).as_ref() == Some(&wanted)
        {
            continue;
        }
        if wanted.is_empty() && !needed && !comments::is_at(table, &typed) {
            table.remove(&typed);
        } else {
            assign(table, name, &wanted);
        }
    }
}

fn prefix(decor: &Decor) -> &str {
    decor.prefix().and_then(|text| text.as_str()).unwrap_or("")
}

/// An entry in either of TOML's two ways to write a list of tables.
#[derive(Clone)]
enum Entry {
    Table(Table),
    Inline(InlineTable),
}

impl Entry {
    fn keys(&mut self) -> &mut dyn TableLike {
        match self {
            Self::Table(table) => table,
            Self::Inline(table) => table,
        }
    }

    fn decor(&mut self) -> &mut Decor {
        match self {
            Self::Table(table) => table.decor_mut(),
            Self::Inline(table) => table.decor_mut(),
        }
    }

    /// What stays when the entry goes. In a list, the comment after the last entry is that entry's.
    fn comments_around(&mut self) -> String {
        let is_inline = matches!(self, Self::Inline(_));
        let decor = self.decor();
        let after =
            decor.suffix().and_then(|text| text.as_str()).filter(|_| is_inline).unwrap_or("");
        [prefix(decor), after].into_iter().filter(|text| text.contains('#')).collect()
    }

    fn position(&self) -> Option<isize> {
        if let Self::Table(table) = self { table.position() } else { None }
    }

    /// Where it ends. An entry written before that would take over its sub-tables.
    fn last_position(&self) -> Option<isize> {
        let Self::Table(table) = self else { return None };
        let below = table.iter().flat_map(|(_, item)| {
            item.as_table().into_iter().chain(item.as_array_of_tables().into_iter().flatten())
        });
        below.map(Table::position).chain([table.position()]).max()?
    }

    /// Mends the spaces in an inline table that gained keys, unless that would drop a comment.
    fn tidy(&mut self) {
        if let Self::Inline(table) = self
            && comments::within(&table.clone().into()).is_empty()
        {
            table.fmt();
        }
    }
}

struct Merger {
    document: DocumentMut,
    /// Comments of entries that are gone, with no later entry of their section to stand above.
    orphans: String,
    /// Past the position of every table so far.
    end: isize,
    has_heading: bool,
}

/// For each item, the old entry that described it, so far as the order of the section allows.
fn origins<S: Spec>(
    order: Order,
    keys: Keys<S::Options>,
    old: &mut [Entry],
    items: Vec<Item<S>>,
) -> Vec<(Option<usize>, Item<S>)> {
    let group = |group: Option<String>| {
        group.filter(|_| order == Order::Paths).unwrap_or_else(|| DEFAULT.into())
    };
    let mut by_name = HashMap::new();
    for (at, entry) in old.iter_mut().enumerate() {
        let (name, group) = (
            text_of(entry.keys(), "name").unwrap_or_default(),
            group(text_of(entry.keys(), "group")),
        );
        let hosts = HostList::of_name(&name)
            .ok()
            .filter(|_| order == Order::Hosts)
            .map(|list| list.expand());
        by_name.extend(
            hosts
                .unwrap_or_else(|| vec![name.into()])
                .into_iter()
                .map(|name| ((name, group.clone()), at)),
        );
    }
    let group_of = |item: &Item<S>| {
        group(
            keys::find(keys, "group")
                .and_then(|key| (key.get)(&item.stated))
                .map(|raw| raw.typed()),
        )
    };
    let found = items
        .into_iter()
        .map(|item| (by_name.get(&(item.name.clone(), group_of(&item))).copied(), item));
    let mut found: Vec<_> =
        found.filter(|(origin, item)| origin.is_some() || !item.implied).collect();
    if order == Order::Free {
        found.sort_by_key(|(origin, _)| origin.unwrap_or(usize::MAX));
    }
    for at in (0..found.len().saturating_sub(1)).rev().filter(|_| order == Order::Paths) {
        let ((origin, parent), (_, next)) = (&found[at], &found[at + 1]);
        if next.name.strip_prefix(&*parent.name).is_some_and(|rest| rest.starts_with('/'))
            && group_of(parent) == group_of(next)
        {
            let earlier = found[at + 1..]
                .iter()
                .take_while(|(other, _)| other.is_some() && other < origin)
                .count();
            found[at..=at + earlier].rotate_left(1);
        }
    }
    // What was deleted and made again now comes later than its old entry stands.
    let mut last = None;
    for (origin, _) in &mut found {
        *origin = origin.filter(|&origin| Some(origin) >= last);
        last = origin.or(last);
    }
    found
}

impl Merger {
    fn take_entries(&mut self, typed: &str) -> (Vec<Entry>, Option<Array>) {
        match self.document.get_mut(typed).map(std::mem::take) {
            Some(Toml::ArrayOfTables(tables)) => {
                (tables.into_iter().map(Entry::Table).collect(), None)
            }
            Some(Toml::Table(mut table)) => {
                table.set_dotted(false);
                (vec![Entry::Table(table)], None)
            }
            Some(Toml::Value(Value::InlineTable(table))) => {
                (vec![Entry::Inline(table)], Some(Array::new()))
            }
            Some(Toml::Value(Value::Array(mut array))) => {
                let entries = array
                    .iter()
                    .filter_map(Value::as_inline_table)
                    .cloned()
                    .map(Entry::Inline)
                    .collect();
                array.clear();
                (entries, Some(array))
            }
            _ => (Vec::new(), None),
        }
    }

    fn settings(&mut self, cluster: &Cluster) {
        if spelling(self.document.as_table(), "format").is_none() {
            let key = Key::new("format")
                .with_leaf_decor(Decor::new(if self.has_heading { "\n" } else { "" }, " "));
            self.document.insert_formatted(&key, toml_edit::value(FORMAT as i64));
        }
        let stated = describe::stated_settings(&cluster.settings);
        for (section, keys) in [("cluster", keys::CLUSTER), ("limits", keys::LIMITS)] {
            let typed =
                spelling(self.document.as_table(), section).unwrap_or_else(|| section.to_owned());
            if !self.document.contains_key(&typed) && !keys::stated(keys, &stated).is_empty() {
                let mut table = Table::new();
                table.set_position(Some(0));
                table.decor_mut().set_prefix("\n");
                self.document.insert(&typed, Toml::Table(table));
            }
            if let Some(table) = self
                .document
                .get_mut(&typed)
                .filter(|item| !item.is_none())
                .and_then(Toml::as_table_like_mut)
            {
                update(table, keys, &cluster.settings.options(), &stated);
            }
        }
    }
}

impl Sink for Merger {
    fn section<S: Spec + PartialEq>(
        &mut self,
        section: &'static str,
        order: Order,
        keys: Keys<S::Options>,
        items: impl Iterator<Item = Item<S>>,
    ) {
        let typed =
            spelling(self.document.as_table(), section).unwrap_or_else(|| section.to_owned());
        let (mut old, inline) = if self.document.contains_key(&typed) {
            self.take_entries(&typed)
        } else {
            Default::default()
        };
        let mut items = origins(order, keys, &mut old, items.collect()).into_iter().peekable();
        let (mut new, mut unused_from) = (Vec::new(), 0);
        let comments_of =
            |gone: &mut [Entry]| gone.iter_mut().map(Entry::comments_around).collect::<String>();

        self.end += 1;
        while let Some((origin, item)) = items.next() {
            let mut names = vec![item.name.clone()];
            while let Some((_, twin)) = items.next_if(|(from, next)| {
                order == Order::Hosts && *from == origin && next.spec == item.spec
            }) {
                names.push(twin.name);
            }
            let mut entry = origin.map(|at| old[at].clone()).unwrap_or_else(|| {
                let mut table = Table::new();
                let next = old.get(unused_from).and_then(Entry::position);
                table.set_position(next.or_else(|| old.last()?.last_position()).or(Some(self.end)));
                if inline.is_some() {
                    Entry::Inline(InlineTable::new())
                } else {
                    Entry::Table(table)
                }
            });
            let as_typed = text_of(entry.keys(), "name").filter(|typed| {
                order != Order::Hosts
                    || HostList::of_name(typed).is_ok_and(|list| list.expand() == names)
            });
            let pieces = if as_typed.is_some() {
                vec![None]
            } else {
                compress(names.iter().map(|name| &**name)).into_iter().map(Some).collect()
            };
            for piece in pieces {
                let mut entry = entry.clone();
                let keys_before = entry.keys().len();
                if let Some(name) = piece {
                    assign(entry.keys(), "name", &Raw::Text(name));
                }
                update(entry.keys(), keys, &item.spec.options(), &item.stated);
                if entry.keys().len() != keys_before {
                    entry.tidy();
                }
                let above = match origin.filter(|&at| at >= unused_from) {
                    Some(at) => {
                        comments_of(&mut old[std::mem::replace(&mut unused_from, at + 1)..at])
                            + prefix(entry.decor())
                    }
                    None => if inline.is_some() { "\n  " } else { "\n" }.to_owned(),
                };
                entry.decor().set_prefix(above);
                new.push(entry);
            }
        }
        self.orphans += &comments_of(&mut old[unused_from..]);
        let item = match inline {
            Some(mut array) => {
                new.into_iter().for_each(|entry| {
                    if let Entry::Inline(table) = entry {
                        array.push_formatted(table.into())
                    }
                });
                Toml::Value(array.into())
            }
            None => Toml::ArrayOfTables(
                new.into_iter()
                    .filter_map(
                        |entry| if let Entry::Table(table) = entry { Some(table) } else { None },
                    )
                    .collect::<ArrayOfTables>(),
            ),
        };
        self.document[&typed] = item;
    }
}

/// The comment at the top of a file, which stays there whatever becomes of the entry below it.
pub fn heading(text: &str) -> &str {
    let comments = text
        .split_inclusive('\n')
        .take_while(|line| line.trim().is_empty() || line.trim_start().starts_with('#'));
    let comments = &text[..comments.map(str::len).sum()];
    &text[..comments.rfind("\n\n").map_or(0, |at| at + 1)]
}

/// Whether a file is large and has no comments but its heading. Editing a file in place takes some
/// eighty times its size in memory, so such a one, which no person wrote, is written afresh.
pub fn is_bulk(text: &str) -> bool {
    let entries = text[heading(text).len()..].split("\n[state]").next().unwrap_or("");
    entries.len() > 4 << 20 && !entries.contains('#')
}

fn edit(
    cluster: &Cluster,
    original: &str,
    sections: impl FnOnce(&mut Merger),
) -> Result<String, RenderError> {
    let heading = heading(original);
    let document = original[heading.len()..].parse().map_err(RenderError::OriginalText)?;
    let mut merger = Merger {
        document,
        orphans: String::new(),
        end: isize::MAX / 2,
        has_heading: !heading.is_empty(),
    };
    merger.settings(cluster);
    sections(&mut merger);
    Ok(format!("{heading}{}{}", merger.document, merger.orphans))
}

/// Everything but `[state]`, which is left out.
pub fn merge(
    cluster: &Cluster,
    scenarios: Option<&[Stored]>,
    original: &str,
) -> Result<String, RenderError> {
    edit(cluster, original, |merger| {
        if let Some(Toml::Table(state)) = spelling(merger.document.as_table(), "state")
            .and_then(|typed| merger.document.remove(&typed))
        {
            merger.orphans += prefix(state.decor()).trim_end();
        }
        describe::sections(cluster, merger);
        scenarios.into_iter().for_each(|all| scenarios::describe(all, merger));
    })
}

/// Only the settings and the profiles, so that the file's domains follow their profiles when it is
/// next opened.
pub fn merge_profiles(cluster: &Cluster, original: &str) -> Result<String, RenderError> {
    edit(cluster, original, |merger| describe::profiles(cluster, merger))
}
