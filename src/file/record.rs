//! The record of an import: a checksum of each value that was imported, in comments at the end of
//! the file. Importing again compares values with it, to tell the user's edits from new facts.
//!
//! The record holds no names or values, so whatever the user deletes from the file is really gone.
//! `docs/cluster-file.md` has the format, which is stored in users' files and must not change.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};
use toml_parser::Source;
use toml_parser::lexer::TokenKind;

use crate::file::{digest, edit, write};
use crate::language::codec::Raw;

/// How each line of a record begins.
const PREFIX: &str = "# Checksums| ";
const LINE_BYTES: usize = 160;

/// There are no digits, so that replacing a number throughout the file leaves the record whole.
const LETTERS: &[u8; 52] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
const NAME_LETTERS: usize = 8;
const VALUE_LETTERS: usize = 4;
/// Stands for a key that the previous entry has, and this one does not.
const ABSENT: &str = "-";

/// The comment at the top of the file is recorded as this section, with one key for its lines.
const HEADING: &str = "heading";
const LINES: &str = "lines";

/// The key under which the record says where an entry's work runs.
pub const PLACE: &str = "nodes";

/// The keys whose items have a checksum each, so that they can be merged one by one.
pub const SETS: [&str; 7] =
    ["labels", "tags", "taints", "tolerates", "resources", "unmodelled", LINES];

/// The keys of a job that its scheduler sets. Of these, only the place is recorded.
const JOB_STATE: [&str; 16] = [
    PLACE,
    "pods",
    "unready",
    "starting",
    "start_times",
    "held",
    "pending",
    "queued",
    "submitted",
    "slurm_reason",
    "expected",
    "planned",
    "planned_for",
    "partition",
    "ran",
    "holds",
];

/// Whether a key says where or how work runs now, and not what was asked for.
pub fn is_state_key(section: &str, key: &str) -> bool {
    match section {
        "domain" => key == PLACE,
        "job" => JOB_STATE.contains(&key),
        _ => false,
    }
}

fn letters(text: &str, length: usize) -> String {
    // The multiplication spreads a difference in the last byte over all the upper bits.
    let mut rest = digest(text).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 16;
    let mut letters = String::with_capacity(length);
    for _ in 0..length {
        letters.push(LETTERS[(rest % 52) as usize].into());
        rest /= 52;
    }
    letters
}

fn name_checksum(section: &str, name: &str, group: &str) -> String {
    letters(&format!("{section}\n{name}\n{group}"), NAME_LETTERS)
}

/// The checksum of one item of a set. Only the items of a table have a name.
pub fn item_checksum(name: &str, value: &Raw) -> String {
    letters(&format!("{name}={}", write::value(value)), VALUE_LETTERS)
}

/// The items of a list or a table, each with its name.
pub fn items(value: &Raw) -> Vec<(&str, &Raw)> {
    match value {
        Raw::List(items) => items.iter().map(|item| ("", item)).collect(),
        Raw::Table(items) => items.iter().map(|(name, item)| (&**name, item)).collect(),
        Raw::Text(_) | Raw::Bare(_) | Raw::Size(_) => vec![("", value)],
    }
}

/// The number of replicas or tasks on each node, from the key `nodes` or else from `pods`.
pub fn place<'a>(nodes: Option<&'a Raw>, pods: Option<&'a Raw>) -> BTreeMap<&'a str, u64> {
    let mut counts = BTreeMap::new();
    if let Some(Raw::Table(nodes)) = nodes {
        for (node, count) in nodes {
            counts.insert(&**node, count.typed().parse().unwrap_or(1));
        }
        return counts;
    }
    for (_, node) in nodes.or(pods).map(items).unwrap_or_default() {
        // A Pending pod's node is empty.
        if let Ok(node) = node.scalar()
            && !node.is_empty()
        {
            *counts.entry(node).or_insert(0) += 1;
        }
    }
    counts
}

/// The checksums of one entry, by key. A key that is at its default has none.
#[derive(Clone, Debug, Default)]
pub struct Checksums(Vec<(Rc<str>, Rc<str>)>);

impl Checksums {
    /// `values` are the entry's keys that are not at their defaults.
    pub fn of(section: &str, values: &mut dyn Iterator<Item = (&str, &Raw)>) -> Self {
        let mut sums = Vec::new();
        let (mut nodes, mut pods) = (None, None);
        for (key, value) in values {
            if is_state_key(section, key) {
                match key {
                    PLACE => nodes = Some(value),
                    "pods" => pods = Some(value),
                    _ => {}
                }
                continue;
            }
            let parts = if SETS.contains(&key) { items(value) } else { vec![("", value)] };
            let mut parts: Vec<_> =
                parts.into_iter().map(|(name, item)| item_checksum(name, item)).collect();
            parts.sort_unstable();
            if !parts.is_empty() {
                sums.push((key.into(), parts.concat().into()));
            }
        }
        let place = place(nodes, pods);
        if !place.is_empty() {
            let text: String =
                place.iter().map(|(node, count)| format!("{node}={count}\n")).collect();
            sums.push((PLACE.into(), letters(&text, VALUE_LETTERS).into()));
        }
        Self(sums)
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.iter().find(|(other, _)| **other == *key).map(|(_, sum)| &**sum)
    }

    /// Whether a key's set had the item with this checksum.
    pub fn has_item(&self, key: &str, item: &str) -> bool {
        let sums = self.get(key).unwrap_or("").as_bytes();
        sums.chunks(VALUE_LETTERS).any(|sum| sum == item.as_bytes())
    }

    /// The keys whose checksums differ.
    pub fn differing_keys<'a>(&'a self, other: &'a Self) -> Vec<&'a str> {
        let only_in_other = other.0.iter().filter(|(key, _)| self.get(key).is_none());
        let keys = self.0.iter().chain(only_in_other).map(|(key, _)| &**key);
        keys.filter(|key| self.get(key) != other.get(key)).collect()
    }
}

/// The lines for the entries of one section.
#[derive(Default)]
struct Block {
    text: String,
    line_start: usize,
    /// Every key that an entry has had so far. Each word lists its checksums in this order.
    keys: IndexSet<Rc<str>>,
    /// A checksum that the previous entry has too is left out.
    previous: Checksums,
}

/// Writes a record, entry by entry.
#[derive(Default)]
pub struct Recorder {
    blocks: IndexMap<&'static str, Block>,
}

impl Recorder {
    /// Adds an entry. The tables of settings have an empty name, and only a consumer has a group.
    pub fn add(&mut self, section: &'static str, name: &str, group: &str, sums: &Checksums) {
        let block = self.blocks.entry(section).or_default();
        block.keys.extend(sums.0.iter().map(|(key, _)| key.clone()));
        let mut word = name_checksum(section, name, group);
        for key in &block.keys {
            word.push(',');
            if sums.get(key) != block.previous.get(key) {
                word += sums.get(key).unwrap_or(ABSENT);
            }
        }
        let word = word.trim_end_matches(',');
        if !block.text.is_empty() {
            if block.text.len() - block.line_start + word.len() < LINE_BYTES {
                block.text.push(' ');
            } else {
                block.text.push('\n');
                block.line_start = block.text.len();
            }
        }
        block.text += word;
        block.previous = sums.clone();
    }

    /// Adds the record's lines to the end of a file, whose heading is recorded too.
    pub fn append_to(mut self, text: &mut String) {
        let lines = Raw::List(edit::heading(text).lines().map(Raw::text).collect());
        self.add(HEADING, "", "", &Checksums::of(HEADING, &mut [(LINES, &lines)].into_iter()));
        text.push('\n');
        let start = text.len();
        for (section, block) in self.blocks {
            let keys: String = block.keys.iter().map(|key| format!(" {key}")).collect();
            *text += &format!("{PREFIX}[{section}]{keys}\n");
            for line in block.text.lines() {
                text.extend([PREFIX, line, "\n"]);
            }
        }
        text.insert_str(start, &first_line(&text[start..]));
    }
}

/// The line that says what a record is, with a checksum of the record's other lines.
fn first_line(others: &str) -> String {
    let sum = letters(others, NAME_LETTERS);
    format!("{PREFIX}of this import, so that importing again can keep your edits ({sum})\n")
}

/// Takes the record out of a file. Returns the rest of the file, and the record's lines.
pub fn split(text: &str) -> (Cow<'_, str>, String) {
    if !text.contains(PREFIX) {
        return (text.into(), String::new());
    }
    let (mut rest, mut record) = (String::new(), String::new());
    let mut copied = 0;
    // A scenario may hold a whole file in a string, so only true comments count.
    for token in Source::new(text).lex().filter(|token| token.kind() == TokenKind::Comment) {
        let (start, end) = (token.span().start(), token.span().end());
        if let (Some(before), Some(comment)) = (text.get(copied..start), text.get(start..end))
            && comment.starts_with(PREFIX)
        {
            rest += before;
            record.extend([comment.trim_end(), "\n"]);
            let has_own_line = rest.is_empty() || rest.ends_with('\n');
            copied = end + usize::from(has_own_line && text[end..].starts_with('\n'));
        }
    }
    rest += &text[copied..];
    (rest.into(), record)
}

/// A record that has been read.
pub struct Record(HashMap<String, Checksums>);

impl Record {
    /// Reads the lines of a record. `None` if there are none, or if they have been changed.
    pub fn parse(lines: &str) -> Option<Self> {
        let (first, others) = lines.split_at(lines.find('\n')? + 1);
        if first != first_line(others) {
            return None;
        }
        let mut entries = HashMap::new();
        let mut previous = Checksums::default();
        for line in others.lines() {
            let line = line.strip_prefix(PREFIX)?;
            if line.starts_with('[') {
                let keys = line.split(' ').skip(1);
                previous = Checksums(keys.map(|key| (key.into(), ABSENT.into())).collect());
                continue;
            }
            for word in line.split(' ') {
                let mut parts = word.split(',');
                let name = parts.next()?;
                for ((_, sum), part) in previous.0.iter_mut().zip(parts) {
                    if !part.is_empty() {
                        *sum = part.into();
                    }
                }
                let stated = previous.0.iter().filter(|(_, sum)| **sum != *ABSENT);
                entries.insert(name.to_owned(), Checksums(stated.cloned().collect()));
            }
        }
        Some(Self(entries))
    }

    /// The checksums of an entry, if it was imported. The arguments are as for [`Recorder::add`].
    pub fn entry(&self, section: &str, name: &str, group: &str) -> Option<&Checksums> {
        self.0.get(&name_checksum(section, name, group))
    }

    /// Whether the importer wrote this line of the comment at the top of the file.
    pub fn has_heading_line(&self, line: &str) -> bool {
        let heading = self.entry(HEADING, "", "");
        heading.is_some_and(|sums| sums.has_item(LINES, &item_checksum("", &Raw::text(line))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sums(number: usize) -> Checksums {
        let cores = Raw::Bare((number / 3).to_string());
        let tags = Raw::List([Raw::text("ssd"), Raw::text("fast")][..number % 5 / 2].to_vec());
        Checksums::of("node", &mut [("cores", &cores), ("tags", &tags)].into_iter())
    }

    fn record() -> String {
        let mut recorder = Recorder::default();
        for number in 0..40 {
            recorder.add("node", &format!("n{number}"), "", &sums(number));
        }
        let mut text = "# Imported 40 nodes.\n\nformat = 1\n".to_owned();
        recorder.append_to(&mut text);
        split(&text).1
    }

    #[test]
    fn a_record_gives_back_each_entry_unless_it_was_changed() {
        let read = Record::parse(&record()).unwrap();
        for number in 0..40 {
            let entry = read.entry("node", &format!("n{number}"), "");
            assert!(entry.unwrap().differing_keys(&sums(number)).is_empty(), "n{number}");
        }
        assert!(read.entry("node", "n40", "").is_none() && read.entry("job", "n1", "").is_none());
        assert!(read.has_heading_line("# Imported 40 nodes.") && !read.has_heading_line("# Mine"));
        assert!(Record::parse(&record().replace("tags", "taints")).is_none());
    }

    #[test]
    fn only_comments_are_taken_for_the_record() {
        let (before, after) = (format!("a = '''\n{}'''\n", record()), "b = 1 # mine\n");
        let text = format!("{before}{}{after}", record());
        assert_eq!(split(&text), ((before + after).into(), record()));
    }
}
