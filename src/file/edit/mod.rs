//! Saves a cluster by editing the text that it was read from. Only values that have changed are
//! touched, so the user's comments, order and spelling stay.

mod comments;
mod entry;
mod matching;
mod values;

pub use comments::comment_lines;
use toml_edit::{Decor, DocumentMut, Key, Table};

use crate::engine::model::hostlist::{HostList, compress};
use crate::engine::{Cluster, Name};
use crate::file::edit::comments::prefix;
use crate::file::edit::entry::{Entry, Layout};
use crate::file::edit::matching::{Matched, match_items};
use crate::file::edit::values::{assign, spelling, text_of, update};
use crate::file::scenarios::Stored;
use crate::file::section::{Order, Section};
use crate::file::{FORMAT, RenderError, describe, scenarios};
use crate::language::codec::Raw;
use crate::language::text::shown;

/// Which comments stay in the file when their entry is removed.
#[derive(Clone, Copy, PartialEq)]
pub enum RemovedComments {
    KeepThoseAbove,
    /// A line after them names their entry, so that they are not taken for the next one's.
    KeepAll,
}

/// Edits `original` so that it holds the cluster, without `[state]`. If `scenarios` is `None`, the
/// file's scenarios stay as they are.
pub fn edit_file(
    cluster: &Cluster,
    scenarios: Option<&[Stored]>,
    original: &str,
    removed_comments: RemovedComments,
) -> Result<String, RenderError> {
    let mut editor = Editor { removed_comments, ..Editor::new(original)? };
    editor.update_settings(cluster);
    editor.remove_state();
    for section in describe::sections(cluster) {
        editor.update_section(section);
    }
    if let Some(scenarios) = scenarios {
        editor.update_section(scenarios::section(scenarios));
    }
    Ok(editor.finish())
}

/// Edits only the settings and the profiles. The file's domains then follow their changed profiles
/// when it is next opened.
pub fn merge_profiles(cluster: &Cluster, original: &str) -> Result<String, RenderError> {
    let mut editor = Editor::new(original)?;
    editor.update_settings(cluster);
    editor.update_section(describe::profiles(cluster));
    Ok(editor.finish())
}

/// The comment at the top of a file, up to a blank line. It stays at the top even if the entry
/// below it is removed.
pub fn heading(text: &str) -> &str {
    let is_comment_or_blank =
        |line: &&str| line.trim().is_empty() || line.trim_start().starts_with('#');
    let length = text.split_inclusive('\n').take_while(is_comment_or_blank).map(str::len).sum();
    &text[..text[..length].rfind("\n\n").map_or(0, |at| at + 1)]
}

/// Whether a file is large and has no comments but its heading. No person wrote such a file, so it
/// is rewritten from scratch: editing takes about eighty times a file's size in memory.
pub fn is_large_and_uncommented(text: &str) -> bool {
    let entries = text[heading(text).len()..].split("\n[state]").next().unwrap_or("");
    entries.len() > 4 << 20 && !entries.contains('#')
}

struct Editor<'a> {
    heading: &'a str,
    /// The file without its heading.
    document: DocumentMut,
    /// The comments of removed entries that have no later entry of their section to attach to.
    /// They go to the end of the file.
    orphaned_comments: String,
    removed_comments: RemovedComments,
    /// A position after every table so far, for the entries of a new section.
    end_position: isize,
}

impl<'a> Editor<'a> {
    fn new(original: &'a str) -> Result<Self, RenderError> {
        let heading = heading(original);
        let document = original[heading.len()..].parse().map_err(RenderError::OriginalText)?;
        Ok(Self {
            heading,
            document,
            orphaned_comments: String::new(),
            removed_comments: RemovedComments::KeepThoseAbove,
            end_position: isize::MAX / 2,
        })
    }

    fn finish(self) -> String {
        format!("{}{}{}", self.heading, self.document, self.orphaned_comments)
    }

    /// A top-level key as the file spells it, or as given if the file lacks it.
    fn key_in_file(&self, key: &str) -> String {
        spelling(self.document.as_table(), key).unwrap_or_else(|| key.to_owned())
    }

    fn update_settings(&mut self, cluster: &Cluster) {
        if spelling(self.document.as_table(), "format").is_none() {
            let above = if self.heading.is_empty() { "" } else { "\n" };
            let key = Key::new("format").with_leaf_decor(Decor::new(above, " "));
            self.document.insert_formatted(&key, toml_edit::value(FORMAT as i64));
        }
        for (name, values) in describe::settings(&cluster.settings) {
            let key = self.key_in_file(name);
            if !self.document.contains_key(&key) && !values.stated().is_empty() {
                let mut table = Table::new();
                table.set_position(Some(0));
                table.decor_mut().set_prefix("\n");
                self.document.insert(&key, toml_edit::Item::Table(table));
            }
            if let Some(table) =
                self.document.get_mut(&key).and_then(toml_edit::Item::as_table_like_mut)
            {
                update(table, &*values);
            }
        }
    }

    /// `[state]` is always regenerated. Only the comments above it are the user's.
    fn remove_state(&mut self) {
        let key = self.key_in_file("state");
        if let Some(toml_edit::Item::Table(state)) = self.document.remove(&key) {
            self.orphaned_comments += prefix(state.decor()).trim_end();
        }
    }

    /// Updates, adds and removes the entries of one section, so that they describe its items.
    fn update_section(&mut self, section: Section<'_>) {
        let key = self.key_in_file(section.name);
        let taken = if self.document.contains_key(&key) {
            std::mem::take(&mut self.document[&key])
        } else {
            toml_edit::Item::None
        };
        let (old, layout) = Layout::split_section(taken);
        let mut matched =
            match_items(section.order, &old, section.items.collect()).into_iter().peekable();
        self.end_position += 1;

        let mut new = Vec::new();
        // The old entries before this one have been used, or have been found to be gone.
        let mut next_old = 0;
        while let Some(Matched { origin, item }) = matched.next() {
            let mut names = vec![item.name.clone()];
            while let Some(equal) =
                matched.next_if(|next| next.item.equals_previous && next.origin == origin)
            {
                names.push(equal.item.name);
            }
            let template = match origin {
                Some(position) => old[position].clone(),
                None => layout.new_entry(self.position_before(&old, next_old)),
            };
            for new_name in names_to_write(&template, &names, section.order) {
                let mut entry = template.clone();
                let key_count = entry.keys().len();
                if let Some(name) = new_name {
                    assign(entry.keys_mut(), "name", &Raw::Text(name));
                }
                update(entry.keys_mut(), &*item.values);
                if entry.keys().len() != key_count {
                    entry.tidy_spaces();
                }
                // The first entry that is made from an old one keeps the old one's comments, and
                // gains those of the removed entries before it.
                let above = match origin {
                    Some(position) if position >= next_old => {
                        let of_removed = self.comments_of(section.name, &old[next_old..position]);
                        next_old = position + 1;
                        of_removed + prefix(entry.decor())
                    }
                    Some(_) | None => layout.separator().to_owned(),
                };
                entry.decor_mut().set_prefix(above);
                new.push(entry);
            }
        }
        let of_removed = self.comments_of(section.name, &old[next_old..]);
        self.orphaned_comments += &of_removed;
        self.document[&key] = layout.join_entries(new);
    }

    /// The comments that stay when these entries of a section are removed.
    fn comments_of(&self, section: &str, removed: &[Entry]) -> String {
        if self.removed_comments == RemovedComments::KeepThoseAbove {
            return removed.iter().map(Entry::comments_around).collect();
        }
        let mut text = String::new();
        for entry in removed {
            let comments = entry.all_comments();
            if !comments.is_empty() {
                let name = shown(&text_of(entry.keys(), "name").unwrap_or_default());
                let comments = comments.join("\n");
                text += &format!(
                    "\n{comments}\n# (The comment above was on the {section} {name}, which is gone.)\n"
                );
            }
        }
        text
    }

    /// The position in the file for a new entry that comes before `old[next]`, or after all of
    /// `old`.
    fn position_before(&self, old: &[Entry], next: usize) -> isize {
        let before_next = old.get(next).and_then(Entry::position);
        before_next.or_else(|| old.last()?.end_position()).unwrap_or(self.end_position)
    }
}

/// One name for each entry that it takes to hold `names`. `None` means that `entry` has the right
/// name already, which then keeps its spelling.
fn names_to_write(entry: &Entry, names: &[Name], order: Order) -> Vec<Option<String>> {
    let is_named_right = text_of(entry.keys(), "name").is_some_and(|name| {
        order != Order::Hosts || HostList::of_name(&name).is_ok_and(|list| list.expand() == names)
    });
    if is_named_right {
        vec![None]
    } else {
        compress(names.iter().map(|name| &**name)).into_iter().map(Some).collect()
    }
}
