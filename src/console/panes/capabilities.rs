//! The Capabilities pane: for each leaf consumer and shape, how many tasks run, how many wait, and
//! how many more could start.

use std::time::Instant;

use crate::console::list::contents::Contents;
use crate::console::list::context::Context;
use crate::console::list::effect::Effect;
use crate::console::list::explain::ask_why;
use crate::console::list::listing::{ListingRow, add_listing_columns, filter_by_listing};
use crate::console::list::pane::Pane;
use crate::console::list::rows::Rows;
use crate::console::list::state::ListOptions;
use crate::console::model::Model;
use crate::console::widgets::columns::{blank, cell, left, right};
use crate::console::widgets::text::bold;
use crate::engine::Name;
use crate::engine::model::shares::consumer_key;
use crate::language::Question;
use crate::plan::capabilities::Capability;
use crate::report::answers::fit::{fit_count, fit_limit};
use crate::report::listings::capabilities::{columns, shape};
use crate::workspace::Subject;

pub struct CapabilitiesPane;

fn capability(model: &Model, index: usize) -> Option<&Capability> {
    model.analyses.capabilities.value().get(index)
}

/// The key of the row's consumer, by which the open cluster has it too.
fn key_of_consumer(model: &Model, index: usize) -> Option<Name> {
    let leaf = &model.analyses.capabilities.cluster()?.consumers[capability(model, index)?.leaf];
    Some(consumer_key(&leaf.spec.group, &leaf.name))
}

impl Pane for CapabilitiesPane {
    /// An index into the analysis's result.
    type Row = usize;

    fn title(&self) -> &'static str {
        "Capabilities"
    }

    fn data_version(&self, model: &Model) -> u64 {
        model.analyses.capabilities.version()
    }

    fn older_since(&self, model: &Model) -> Option<Instant> {
        model.analyses.capabilities.older_since()
    }

    fn list(&self, model: &Model, options: &ListOptions<'_>, rows: &mut Vec<usize>) {
        let Some(counted) = model.analyses.capabilities.cluster() else { return };
        let all = model.analyses.capabilities.value();
        rows.extend(0..all.len());
        filter_by_listing(&columns(counted), &options.filter, rows, &|index| &all[index]);
    }

    fn contents(&self, context: &Context<'_>, rows: &Rows<'_, usize>, width: u16) -> Contents {
        let context = &context.for_result_of(&context.model.analyses.capabilities);
        let Context { cluster, theme, model, .. } = *context;
        // A consumer has a row for each shape, and its name is bold only on the first of them.
        let previous_leaf = std::cell::Cell::new(None);
        let mut grid = rows.grid(|&index| capability(model, index));
        grid.column(left(cluster.words().consumer), &|row| {
            let previous = previous_leaf.replace(Some(row.leaf));
            let is_repeated = previous == Some(row.leaf);
            cell(&*cluster.consumers[row.leaf].name, if is_repeated { theme.muted } else { bold() })
        });
        let has_several_groups = cluster.groups_with_share_tree().len() > 1;
        if has_several_groups {
            grid.column(left(context.cluster.terms().group).drop_priority(1), &|row| {
                cell(&*cluster.consumers[row.leaf].spec.group, theme.muted)
            });
        }
        add_listing_columns(&mut grid, context, width, columns, &|&row| {
            ListingRow::InCurrentCluster(row)
        });
        grid.column(right("more"), &|row| match &row.more {
            Some(fit) if fit.count == Some(0) => cell(fit_count(fit), theme.muted),
            Some(fit) => cell(fit_count(fit), theme.good),
            // The count is still being computed. Tasks with no shape are never counted.
            None if row.shape.is_some() => cell("…", theme.muted),
            None => blank(),
        });
        grid.column(left("stopped by").drop_priority(2), &|row| {
            cell(row.more.as_ref().map(fit_limit).unwrap_or_default(), theme.muted)
        });
        Contents::table(self.title(), grid.build(), "Counting…")
            .with_footnote("tasks; each line stands alone", theme.muted)
    }

    fn row_name(&self, model: &Model, &index: &usize) -> Option<Name> {
        key_of_consumer(model, index)
    }

    fn subject(&self, model: &Model, &index: &usize) -> Option<Subject> {
        model.cluster().consumers.id(&key_of_consumer(model, index)?).map(Subject::Consumer)
    }

    fn on_enter(&self, model: &Model, &index: &usize) -> Option<Effect> {
        let cluster = model.analyses.capabilities.cluster()?;
        let row = capability(model, index)?;
        let Some(query) = row.query(cluster) else {
            return ask_why(model.cluster(), &self.subject(model, &index)?);
        };
        let title = format!("fit {} for {}", shape(row), cluster.consumers[row.leaf].name);
        Some(Effect::Ask { title, question: Question::Fit(Box::new(query)) })
    }
}
