//! The Usage pane: the rows of `show usage`. It exists only while there is measured use.

use std::time::Instant;

use crate::console::list::contents::Contents;
use crate::console::list::context::Context;
use crate::console::list::listing::{FULL_TITLES_WIDTH, grid_column, sort_by_listing};
use crate::console::list::pane::Pane;
use crate::console::list::rows::Rows;
use crate::console::list::state::ListOptions;
use crate::console::model::Model;
use crate::console::widgets::columns::cell;
use crate::console::widgets::text::{abbreviate, styled};
use crate::engine::{Cluster, Name};
use crate::language::text::{counted, thousands};
use crate::report::listings::usage::{columns, kind};
use crate::report::pane_columns::PlacedColumn;
use crate::report::wording::measured::period;
use crate::usage::{Metered, UseRow, UseTable};
use crate::workspace::Subject;

pub struct UsagePane;

/// The table, with the cluster that its ids refer to.
fn table(model: &Model) -> Option<(&Cluster, &UseTable)> {
    let analysis = &model.analyses.use_table;
    Some((analysis.cluster()?, analysis.value().as_ref()?))
}

fn row(model: &Model, index: usize) -> Option<(&Cluster, &UseRow)> {
    let (cluster, table) = table(model)?;
    Some((cluster, table.rows.get(index)?))
}

impl Pane for UsagePane {
    /// An index into the analysis's result.
    type Row = usize;

    fn title(&self) -> &'static str {
        "Usage"
    }

    fn sort_names(&self, cluster: &Cluster) -> Vec<&'static str> {
        columns(cluster).sort_names()
    }

    fn data_version(&self, model: &Model) -> u64 {
        model.analyses.use_table.version()
    }

    fn older_since(&self, model: &Model) -> Option<Instant> {
        model.analyses.use_table.older_since()
    }

    fn list(&self, model: &Model, options: &ListOptions<'_>, rows: &mut Vec<usize>) {
        let Some((cluster, table)) = table(model) else { return };
        let matches = |&index: &usize| {
            let thing = table.rows[index].thing;
            options.filter.is_empty() || options.filter.matches(&[thing.name(cluster), kind(thing)])
        };
        rows.extend((0..table.rows.len()).filter(matches));
        sort_by_listing(&columns(cluster), options.sort, rows, &|index| &table.rows[index]);
    }

    fn contents(&self, context: &Context<'_>, rows: &Rows<'_, usize>, width: u16) -> Contents {
        let theme = context.theme;
        let Some((cluster, table)) = table(context.model) else {
            return Contents::message(self.title(), "Adding up…");
        };
        let is_narrow = width < FULL_TITLES_WIDTH;
        let columns = columns(cluster);
        let mut grid = rows.grid(|&index| table.rows.get(index));
        for PlacedColumn { index, mut heading, layout } in columns.pane_columns() {
            if is_narrow {
                heading.text = layout.narrow_title.unwrap_or(heading.text);
            }
            grid.column(grid_column(heading).drop_priority(layout.drop_priority), &|row| {
                let text = columns.pane_text(index, row);
                let text = if is_narrow && heading.is_figure { abbreviate(&text) } else { text };
                cell(text, theme.tone(columns.tone(row)))
            });
        }

        let mut notes = Vec::new();
        let skipped =
            table.last_read.iter().map(|read| read.unmatched.len() + read.ambiguous.len());
        if let skipped @ 1.. = skipped.sum::<usize>() {
            let text = format!("{} unmatched", counted(skipped as u64, "name"));
            notes.push(styled(text, theme.warning));
        }
        if !table.unmeasured.is_empty() {
            let text = format!("{} not measured", thousands(table.unmeasured.len() as u64));
            notes.push(styled(text, theme.warning));
        }
        if table.last_read.is_none() {
            notes.push(styled(":usage FILE reads a history", theme.muted));
        }
        notes.extend(table.period.map(|whole| styled(period(cluster, whole), theme.muted)));
        let title = format!("Usage: request and use per {}", cluster.words().replica);
        Contents::table(&title, grid.build(), "Nothing in this scenario has been measured.")
            .with_footnotes(notes)
    }

    fn row_name(&self, model: &Model, &index: &usize) -> Option<Name> {
        let (cluster, row) = row(model, index)?;
        Some(format!("{} {}", kind(row.thing), row.thing.name(cluster)).into())
    }

    fn subject(&self, model: &Model, &index: &usize) -> Option<Subject> {
        let (cluster, row) = row(model, index)?;
        match row.thing {
            Metered::Work(work) => model.same_work(cluster, work),
            Metered::Node(_) => {
                model.cluster().nodes.id(row.thing.name(cluster)).map(Subject::Node)
            }
        }
    }
}
