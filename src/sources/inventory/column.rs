//! One column of a sheet, and the key that its title stands for.

use crate::sources::inventory::args::ChosenColumn;
use crate::sources::inventory::header::Header;
use crate::sources::inventory::titles::{Confidence, Title};
use crate::sources::inventory::{rvtools, vm_titles};

const ZONE_KEYS: [&str; 2] = ["site", "fault_domain"];

/// What the rows of a sheet stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    Nodes,
    Vms,
}

impl Subject {
    /// The key that a title stands for in a sheet about this subject.
    pub fn meaning(self, title: &Title) -> Option<(&'static str, Confidence)> {
        match self {
            Self::Nodes => title.meaning(),
            Self::Vms => vm_titles::meaning(title),
        }
    }

    pub fn noun(self) -> &'static str {
        if self == Self::Nodes { "nodes" } else { "VMs" }
    }

    /// The option that chooses a column in a sheet about this subject.
    pub fn option(self) -> &'static str {
        if self == Self::Nodes { "--column" } else { "--vm-column" }
    }
}

/// A column that holds a key.
#[derive(Clone)]
pub struct Column {
    /// The index of the column's cell in each row.
    pub index: usize,
    pub key: &'static str,
    pub title: Title,
    pub confidence: Confidence,
}

impl Column {
    /// The column at `index` of a header that is being read, if it holds a key.
    pub fn recognise(
        header: &Header,
        index: usize,
        chosen_columns: &[ChosenColumn],
    ) -> Option<Self> {
        let text = &header.cells[index];
        let title = Title::parse(text);
        let chosen = chosen_columns.iter().find(|chosen| chosen.title.eq_ignore_ascii_case(text));
        if let Some(chosen) = chosen
            && !text.is_empty()
        {
            return Some(Self { index, key: chosen.key, title, confidence: Confidence::Chosen });
        }
        let (key, confidence) = if header.is_from_rvtools {
            rvtools::meaning(header.subject, &title)?
        } else {
            header.subject.meaning(&title)?
        };
        // The site and the fault domain stand in for a zone, so they go with its column.
        let is_replaced = |chosen: &ChosenColumn| {
            chosen.key == key
                || (chosen.key == "zone" && chosen.title.is_empty() && ZONE_KEYS.contains(&key))
        };
        if chosen_columns.iter().any(is_replaced) {
            None
        } else {
            Some(Self { index, key, title, confidence })
        }
    }

    /// Whether the column may hold the total of all the row's nodes. `Total cores` is that of one
    /// node in most sheets, but beside a count of nodes it may not be.
    pub fn may_be_row_total(&self) -> bool {
        self.title.has_word_total() && !self.is_chosen()
    }

    /// Whether the column may hold how much of a node is in use, and not its size.
    pub fn may_be_use(&self) -> bool {
        self.title.may_be_use() && !self.is_chosen()
    }

    pub fn is_chosen(&self) -> bool {
        self.confidence == Confidence::Chosen
    }
}

/// A column that holds no key but affects how rows are read, such as `Partition`. The sheet may
/// lack it.
#[derive(Clone, Copy, PartialEq)]
pub struct ExtraColumn(Option<usize>);

impl ExtraColumn {
    pub fn at(index: Option<usize>) -> Self {
        Self(index)
    }
    /// The first column that has one of these titles, which have spaces between them.
    pub fn find(header: &[String], titles: &str) -> Self {
        Self(header.iter().position(|text| Title::parse(text).is_among(titles)))
    }

    pub fn exists(self) -> bool {
        self.0.is_some()
    }
    /// A row's cell in this column, unless it is empty or there is no such column.
    pub fn cell(self, cells: &[String]) -> Option<&str> {
        cells.get(self.0?).map(String::as_str).filter(|cell| !cell.is_empty())
    }
}
