//! What each job has used and cost, with totals.

use std::cmp::Reverse;

use ratatui::layout::Rect;
use ratatui::style::Style;

use crate::console::effect::Effect;
use crate::console::keymap::Action;
use crate::console::list::List;
use crate::console::model::Model;
use crate::console::panes::{Pane, why};
use crate::console::sifting::Sifting;
use crate::console::view::bar::{Bar, Ink};
use crate::console::view::grid::{Cell, GridRow, cell};
use crate::console::view::scene::{Scene, span};
use crate::engine::jobs::bills::{Bill, Charge};
use crate::engine::shares::consumer_key;
use crate::engine::table::JobId;
use crate::engine::units::narrow;
use crate::engine::{Name, keywords};
use crate::language::{Listing, Question};
use crate::report::figures::natural;
use crate::report::listings::bills::{Subtotal, Totals, cost, hours, unpriced};
use crate::workspace::Subject;

/// A job's bill, or a total.
#[derive(Clone, Debug, PartialEq)]
pub struct BillRow {
    /// `job` or `finished`; for a total, `user`, `consumer` or nothing.
    kind: &'static str,
    name: Name,
    charge: Charge,
    is_total: bool,
    /// While it is there.
    job: Option<JobId>,
}

pub struct Bills;

keywords!(Sort { Name = "name", Cost = "cost" });

impl Pane for Bills {
    type Row = BillRow;
    type Sort = Sort;

    const TITLE: &'static str = "Bills";

    /// The sum of all, then the jobs, then the totals.
    fn list(
        model: &Model,
        Sifting { filter, sort, .. }: &Sifting<'_, Sort>,
        rows: &mut Vec<BillRow>,
    ) {
        let cluster = model.cluster();
        let mut bills = cluster.bills();
        bills.retain(|Bill { account, .. }| {
            filter.passes(
                [&*account.job]
                    .into_iter()
                    .chain(account.user.as_deref())
                    .chain(account.consumer.as_deref()),
            )
        });
        match sort {
            Some(Sort::Name) => bills.sort_by(|a, b| natural(&a.account.job, &b.account.job)),
            Some(Sort::Cost) => bills
                .sort_by_key(|bill| Reverse((bill.charge.price_seconds, bill.charge.task_seconds))),
            None => {}
        }
        let totals = Totals::of(&bills);
        let total = |Subtotal { kind, name, charge }| BillRow {
            kind,
            name: name.into(),
            charge,
            is_total: true,
            job: None,
        };
        let all = (!bills.is_empty())
            .then(|| total(Subtotal { kind: "", name: "in all".into(), charge: totals.all }));
        let jobs = bills.into_iter().map(|Bill { account, charge, is_finished }| BillRow {
            kind: if is_finished { "finished" } else { "job" },
            job: cluster.jobs.id(&account.job).filter(|_| !is_finished),
            name: account.job,
            charge,
            is_total: false,
        });

        rows.extend(all.into_iter().chain(jobs).chain(totals.subtotals().into_iter().map(total)));
    }

    fn name(_: &Model, bill: &BillRow) -> Option<Name> {
        Some(consumer_key(bill.kind, &bill.name))
    }

    fn subject(_: &Model, bill: &BillRow) -> Option<Subject> {
        bill.job.map(Subject::Job)
    }

    fn explain(model: &Model, bill: &BillRow) -> Option<Effect> {
        match bill.job {
            Some(id) => why::ask(model.cluster(), &Subject::Job(id)),
            None => Some(Effect::Ask("show bills".into(), Question::Show(Listing::Bills))),
        }
    }

    fn draw(scene: &mut Scene<'_>, area: Rect, list: &List<Self>) {
        let (inner, theme) = (scene.list_frame(area, list, Self::TITLE), scene.theme);
        let all = list.rows.first().map(|all| all.charge).unwrap_or_default();
        // Where nothing has a price, time is all there is to compare.
        let size = |charge: Charge| match all.cost().filter(|cost| cost.0 > 0) {
            Some(_) => charge.cost().unwrap_or_default().0,
            None => narrow(charge.task_seconds.max(0) as u128),
        };
        let row = |(at, bill): (_, BillRow)| {
            let style = if bill.is_total { Style::new().bold() } else { Style::new() };
            let bar = Bar::new(
                &[(if bill.is_total { Ink::Firm } else { Ink::Fluid }, size(bill.charge))],
                size(all),
            );
            let mut cells =
                vec![cell(&*bill.name, style), cell(bill.kind, theme.muted), Cell::Bar(bar)];
            cells.extend([hours(bill.charge), cost(bill.charge)].map(|figure| cell(figure, style)));
            GridRow { at, is_changed: false, cells }
        };
        let rows = scene.visible(list, std::iter::empty()).into_iter().map(row).collect();
        let columns = [("for", 0), ("", 1), ("", 2), (">task hours", 0), (">cost", 0)];
        scene.list(
            inner,
            list,
            &columns,
            rows,
            "There has been no job, so there is no bill.".into(),
        );
        let idle = (all.task_seconds == 0)
            .then(|| span(format!("{} runs the clock", scene.key(Action::Clock)), theme.muted));
        scene.footnote(
            area,
            unpriced(all)
                .map(|words| span(words, theme.warning))
                .or(idle)
                .into_iter()
                .map(|part| vec![part])
                .collect(),
        );
    }
}
