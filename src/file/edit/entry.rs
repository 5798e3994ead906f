//! The entries of a section, in either of TOML's two ways to write a list of tables: under headers
//! such as `[[node]]`, or inline, as in `node = [{ ... }]`.

use toml_edit::{Array, ArrayOfTables, Decor, InlineTable, Item, Table, TableLike, Value};

use crate::file::edit::comments;
use crate::file::edit::comments::{prefix, suffix};

#[derive(Clone)]
pub enum Entry {
    Table(Table),
    Inline(InlineTable),
}

impl Entry {
    pub fn keys(&self) -> &dyn TableLike {
        match self {
            Self::Table(table) => table,
            Self::Inline(table) => table,
        }
    }

    pub fn keys_mut(&mut self) -> &mut dyn TableLike {
        match self {
            Self::Table(table) => table,
            Self::Inline(table) => table,
        }
    }

    /// The spaces and comments around the entry.
    pub fn decor(&self) -> &Decor {
        match self {
            Self::Table(table) => table.decor(),
            Self::Inline(table) => table.decor(),
        }
    }

    pub fn decor_mut(&mut self) -> &mut Decor {
        match self {
            Self::Table(table) => table.decor_mut(),
            Self::Inline(table) => table.decor_mut(),
        }
    }

    /// The comments that stay in the file when the entry is removed. The last inline entry also
    /// holds the comment that follows it.
    pub fn comments_around(&self) -> String {
        let after = match self {
            Self::Table(_) => "",
            Self::Inline(table) => suffix(table.decor()),
        };
        [prefix(self.decor()), after].into_iter().filter(|text| text.contains('#')).collect()
    }

    /// The comments above the entry, inside it and after it.
    pub fn all_comments(&self) -> Vec<String> {
        match self {
            Self::Table(table) => comments::inside_item(&Item::Table(table.clone())),
            Self::Inline(table) => comments::comments_in(&Value::from(table.clone()).to_string()),
        }
    }

    /// The position of the entry's header among the headers of the file.
    pub fn position(&self) -> Option<isize> {
        match self {
            Self::Table(table) => table.position(),
            Self::Inline(_) => None,
        }
    }

    /// The position of the entry's last sub-table, or else of its header. A new entry must come
    /// after this position, or the sub-tables would become the new entry's.
    pub fn end_position(&self) -> Option<isize> {
        let Self::Table(table) = self else { return None };
        let sub_tables = table.iter().flat_map(|(_, item)| {
            item.as_table().into_iter().chain(item.as_array_of_tables().into_iter().flatten())
        });
        sub_tables.chain([table]).filter_map(Table::position).max()
    }

    /// Normalises the spaces in an inline entry whose keys changed, unless that would drop a
    /// comment.
    pub fn tidy_spaces(&mut self) {
        if let Self::Inline(table) = self
            && comments::inside_value(&table.clone().into()).is_empty()
        {
            table.fmt();
        }
    }
}

/// How a section is written.
pub enum Layout {
    Headers,
    /// The array is empty, and keeps the comments and spaces of the original.
    Inline(Array),
}

impl Layout {
    /// Splits a section into its entries and its layout. A section with one entry may be written as
    /// a single table.
    pub fn split_section(section: Item) -> (Vec<Entry>, Self) {
        match section {
            Item::ArrayOfTables(tables) => {
                (tables.into_iter().map(Entry::Table).collect(), Self::Headers)
            }
            Item::Table(mut table) => {
                table.set_dotted(false);
                (vec![Entry::Table(table)], Self::Headers)
            }
            Item::Value(Value::InlineTable(table)) => {
                (vec![Entry::Inline(table)], Self::Inline(Array::new()))
            }
            Item::Value(Value::Array(mut array)) => {
                let entries = array
                    .iter()
                    .filter_map(Value::as_inline_table)
                    .cloned()
                    .map(Entry::Inline)
                    .collect();
                array.clear();
                (entries, Self::Inline(array))
            }
            Item::Value(_) | Item::None => (Vec::new(), Self::Headers),
        }
    }

    pub fn new_entry(&self, position: isize) -> Entry {
        match self {
            Self::Headers => {
                let mut table = Table::new();
                table.set_position(Some(position));
                Entry::Table(table)
            }
            Self::Inline(_) => Entry::Inline(InlineTable::new()),
        }
    }

    /// The white space before a new entry.
    pub fn separator(&self) -> &'static str {
        match self {
            Self::Headers => "\n",
            Self::Inline(_) => "\n  ",
        }
    }

    pub fn join_entries(self, entries: Vec<Entry>) -> Item {
        match self {
            Self::Headers => {
                let mut tables = ArrayOfTables::new();
                for entry in entries {
                    if let Entry::Table(table) = entry {
                        tables.push(table);
                    }
                }
                Item::ArrayOfTables(tables)
            }
            Self::Inline(mut array) => {
                for entry in entries {
                    if let Entry::Inline(table) = entry {
                        array.push_formatted(table.into());
                    }
                }
                Item::Value(array.into())
            }
        }
    }
}
