//! The Bills pane: the task hours and cost of each job, with totals by user and by consumer.

use crate::console::basics::keymap::Action;
use crate::console::list::contents::Contents;
use crate::console::list::context::Context;
use crate::console::list::effect::Effect;
use crate::console::list::explain::ask_why;
use crate::console::list::listing::{
    ListingRow, add_listing_columns, filter_by_listing, sort_by_listing,
};
use crate::console::list::pane::Pane;
use crate::console::list::rows::Rows;
use crate::console::list::state::ListOptions;
use crate::console::model::Model;
use crate::console::widgets::bar::{Bar, Fill};
use crate::console::widgets::columns::{Cell, cell, left, plain, right, untitled};
use crate::console::widgets::grid_builder::{GridBuilder, RowData};
use crate::console::widgets::text::bold;
use crate::engine::model::job::bills::{Bill, Charge};
use crate::engine::model::shares::consumer_key;
use crate::engine::model::units::narrow;
use crate::engine::{Cluster, Name};
use crate::language::{Listing, Question};
use crate::report::listings::bills;
use crate::report::listings::bills::Totals;
use crate::workspace::Subject;

pub struct BillsPane;

#[derive(Clone)]
pub struct BillRow {
    /// `job` or `finished` for a job's bill. For a total it is `user`, `consumer` or empty.
    kind: &'static str,
    name: Name,
    charge: Charge,
    /// The job's bill, or `None` for a total.
    bill: Option<Bill>,
}

impl BillRow {
    fn total(kind: &'static str, name: &str, charge: Charge) -> Self {
        Self { kind, name: name.into(), charge, bill: None }
    }

    fn of_job(bill: Bill) -> Self {
        let kind = if bill.is_finished { "finished" } else { "job" };
        Self { kind, name: bill.account.job.clone(), charge: bill.charge, bill: Some(bill) }
    }
}

/// The length of a charge's bar. Where nothing in `all` has a price, bars compare time instead of
/// cost.
fn bar_length(charge: Charge, all: Charge) -> u64 {
    let has_prices = all.cost().is_some_and(|cost| cost.0 > 0);
    if has_prices {
        charge.cost().unwrap_or_default().0
    } else {
        narrow(charge.task_seconds.max(0) as u128)
    }
}

impl Pane for BillsPane {
    type Row = BillRow;

    fn title(&self) -> &'static str {
        "Bills"
    }

    fn sort_names(&self, _: &Cluster) -> Vec<&'static str> {
        bills::columns().sort_names()
    }

    /// Lists the grand total, then the jobs, and then the totals of users and consumers.
    fn list(&self, model: &Model, options: &ListOptions<'_>, rows: &mut Vec<BillRow>) {
        let all = model.cluster().bills();
        let columns = bills::columns();
        let mut indexes = (0..all.len()).collect();
        filter_by_listing(&columns, &options.filter, &mut indexes, &|index| all[index].clone());
        sort_by_listing(&columns, options.sort, &mut indexes, &|index| all[index].clone());
        let shown: Vec<_> = indexes.into_iter().map(|index| all[index].clone()).collect();
        if shown.is_empty() {
            return;
        }
        let totals = Totals::of(&shown);
        rows.push(BillRow::total("", "in all", totals.all));
        rows.extend(shown.into_iter().map(BillRow::of_job));
        rows.extend(
            totals
                .subtotals()
                .iter()
                .map(|total| BillRow::total(total.kind, &total.name, total.charge)),
        );
    }

    fn contents(&self, context: &Context<'_>, rows: &Rows<'_, BillRow>, width: u16) -> Contents {
        let theme = context.theme;
        let all = rows.all.first().map(|grand_total| grand_total.charge).unwrap_or_default();
        let bar =
            |fill, charge| Cell::Bar(Bar::new(fill, bar_length(charge, all), bar_length(all, all)));
        let mut grid = GridBuilder::empty();
        for (position, row) in rows.visible() {
            let data = match &row.bill {
                Some(bill) => RowData::Item((row, bill)),
                None => RowData::Heading(row),
            };
            grid.push(Some(position), data);
        }
        grid.column(left("for"), &|(row, _)| plain(&*row.name))
            .in_headings(&|total| cell(&*total.name, bold()));
        grid.column(untitled().drop_priority(1), &|(row, _)| cell(row.kind, theme.muted))
            .in_headings(&|total| cell(total.kind, theme.muted));
        grid.column(untitled().drop_priority(2), &|(row, _)| bar(Fill::Secondary, row.charge))
            .in_headings(&|total| bar(Fill::Primary, total.charge));
        grid.column(right("task hours"), &|(row, _)| plain(bills::hours(row.charge)))
            .in_headings(&|total| cell(bills::hours(total.charge), bold()));
        grid.column(right("cost"), &|(row, _)| plain(bills::cost(row.charge)))
            .in_headings(&|total| cell(bills::cost(total.charge), bold()));
        add_listing_columns(&mut grid, context, width, |_| bills::columns(), &|&(_, bill)| {
            ListingRow::InCurrentCluster(bill.clone())
        });

        let contents = Contents::table(
            self.title(),
            grid.build(),
            "There has been no job, so there is no bill.",
        );
        if let Some(warning) = bills::unpriced(all) {
            contents.with_footnote(&warning, theme.warning)
        } else if all.task_seconds == 0 {
            contents.with_footnote(
                &format!("{} runs the clock", context.key_name(Action::Clock)),
                theme.muted,
            )
        } else {
            contents
        }
    }

    fn row_name(&self, _: &Model, row: &BillRow) -> Option<Name> {
        Some(consumer_key(row.kind, &row.name))
    }

    /// Only a job that has not finished is still in the cluster.
    fn subject(&self, model: &Model, row: &BillRow) -> Option<Subject> {
        let bill = row.bill.as_ref().filter(|bill| !bill.is_finished)?;
        model.cluster().jobs.id(&bill.account.job).map(Subject::Job)
    }

    fn on_enter(&self, model: &Model, row: &BillRow) -> Option<Effect> {
        match self.subject(model, row) {
            Some(job) => ask_why(model.cluster(), &job),
            None => Some(Effect::Ask {
                title: "show bills".into(),
                question: Question::Show(Listing::Bills),
            }),
        }
    }
}
