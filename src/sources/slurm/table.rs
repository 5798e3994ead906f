//! Parses the layout that `sacctmgr` and `sshare` print with `-P`: a table with a header,
//! and `|` between its columns.

use std::collections::HashMap;

use crate::sources::slurm::error::OutputError;
use crate::sources::slurm::values;

/// The columns to read of one command's table. Their titles match in any letter case.
pub struct Table {
    /// The command that prints the table, which errors advise the user to run.
    pub command: &'static str,
    /// The header is the first line that has the first of these columns.
    pub required: &'static [&'static str],
    pub optional: &'static [&'static str],
}

pub struct Row<'a> {
    pub line: usize,
    cells: HashMap<&'static str, &'a str>,
}

impl<'a> Row<'a> {
    /// Whether the table has the column, even if this row's cell is empty.
    pub fn has(&self, column: &str) -> bool {
        self.cells.contains_key(column)
    }

    /// A cell with the spaces around it, by which `sshare` shows depth.
    pub fn raw(&self, column: &str) -> &'a str {
        self.cells.get(column).copied().unwrap_or("")
    }

    /// A cell's value. It is `None` also where Slurm writes that there is none, as with `N/A`.
    pub fn get(&self, column: &str) -> Option<&'a str> {
        values::present(self.raw(column))
    }
}

impl Table {
    /// For each cell of a line, the known column that it is the title of.
    fn columns_of(&self, line: &str) -> Vec<Option<&'static str>> {
        let known = || self.required.iter().chain(self.optional).copied();
        let column = |title: &str| known().find(|column| column.eq_ignore_ascii_case(title.trim()));
        line.split('|').map(column).collect()
    }

    pub fn parse<'a>(&self, text: &'a str) -> Result<Vec<Row<'a>>, OutputError> {
        let command = self.command;
        let has_content = |line: &str| line.contains(|c: char| c != '|' && !c.is_whitespace());
        let mut lines = (1..).zip(text.lines()).filter(|(_, line)| has_content(line));
        let header = lines
            .by_ref()
            .map(|(_, line)| self.columns_of(line))
            .find(|columns| columns.len() > 1 && columns.contains(&self.required.first().copied()))
            .ok_or(OutputError::NoHeader { command })?;
        if let Some(column) = self.required.iter().find(|&&column| !header.contains(&Some(column)))
        {
            return Err(OutputError::MissingColumn { column, command });
        }
        let mut rows = Vec::new();
        for (line, content) in lines {
            let found = content.split('|').count();
            if found < header.len() {
                return Err(OutputError::CutRow { line, found, expected: header.len(), command });
            }
            let cells = header.iter().zip(content.split('|'));
            let known_cells = cells.filter_map(|(&column, cell)| Some((column?, cell)));
            rows.push(Row { line, cells: known_cells.collect() });
        }
        Ok(rows)
    }
}
