//! The two tables of the Shares pane: allocated slots, and the fair shares of a batch scheduler.

use std::sync::Arc;

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use crate::console::basics::keymap::Action;
use crate::console::basics::theme::Theme;
use crate::console::list::contents::Contents;
use crate::console::list::context::{Context, Previewed};
use crate::console::list::listing::{FULL_TITLES_WIDTH, ListingRow, add_listing_columns};
use crate::console::list::rows::{Rows, VisibleRow};
use crate::console::panes::share_tree::TreeRow;
use crate::console::widgets::bar::{Bar, Fill};
use crate::console::widgets::columns::{Cell, blank, cell, left, plain, right, untitled};
use crate::console::widgets::grid_builder::{GridBuilder, RowData};
use crate::console::widgets::text::{bold, legend_entry, span, styled};
use crate::engine::Name;
use crate::engine::model::group::Group;
use crate::engine::model::refusal::Kind;
use crate::engine::model::shares::allocation::Allotment;
use crate::engine::model::slurm::policy::FairShare;
use crate::engine::model::spec::Keyword;
use crate::engine::model::table::ConsumerId;
use crate::engine::slurm::fair_share::FairShareFactors;
use crate::language::text::{counted, thousands};
use crate::report::figures::blank_zero;
use crate::report::listings;
use crate::report::listings::shares::ShareRow;
use crate::report::wording::fair_share;

/// A fair share is a fraction, which its bar shows in this many steps.
const FAIR_SHARE_STEPS: u64 = 1000;

/// A consumer that is on the screen.
struct ConsumerView<'a> {
    prefix: Arc<str>,
    row: Previewed<ShareRow<'a>>,
    /// The slots that the consumer's group divides.
    pool: u64,
}

impl<'a> ConsumerView<'a> {
    fn new(context: &Context<'a>, id: ConsumerId, prefix: Arc<str>) -> Option<Self> {
        let [before, after] = [context.cluster, context.previewed].map(|cluster| {
            Some(ShareRow {
                share: cluster.share(id)?,
                consumer: &cluster.consumers[id],
                fair_share: None,
            })
        });
        let row = Previewed::new(before, after)?;
        let cluster = if after.is_some() { context.previewed } else { context.cluster };
        let pool = cluster.groups[&row.shown.consumer.spec.group].pool();
        Some(Self { prefix, row, pool })
    }

    fn name_cell(&self, style: Style, theme: &Theme) -> Cell {
        Cell::Text(
            vec![span(&*self.prefix, theme.muted), span(self.row.shown.consumer.label(), style)]
                .into(),
        )
    }

    fn before(&self) -> Allotment {
        self.row.before.map(|row| row.share.allotment).unwrap_or_default()
    }

    fn after(&self) -> Allotment {
        self.row.after.map(|row| row.share.allotment).unwrap_or_default()
    }

    fn allocation_bar(&self) -> Cell {
        let fills = [Fill::Primary, Fill::Secondary, Fill::Borrowed];
        let parts = |allotment: Allotment| [allotment.own, allotment.share, allotment.borrow];
        let bar = Bar::changing(&fills, &parts(self.before()), &parts(self.after()), self.pool);
        Cell::Bar(Bar { marker: Some(self.after().planned_quota), ..bar })
    }
}

/// A row of the table of allocations that is not a consumer.
enum GroupRow<'a> {
    Title(Name, &'a Group),
    DeadSlots(u64),
}

fn describe_group(group: &Group) -> String {
    format!("{}, {}", group.spec.policy.word(), counted(group.pool(), "slot"))
}

fn dead_slots_cell(context: &Context<'_>, dead: u64) -> Cell {
    let verb = if dead == 1 { "has" } else { "have" };
    let warning = format!("! {} {verb} no free core: ", counted(dead, "slot"));
    let remedy = format!("{} here leaves them out", context.key_name(Action::Explain));
    Cell::Spanning(
        vec![span(warning, context.theme.warning), span(remedy, context.theme.muted)].into(),
    )
}

/// Starts the table with the rows on the screen, and with the consumers that a preview adds.
fn allocation_grid<'a>(
    context: &Context<'a>,
    rows: &Rows<'_, TreeRow>,
) -> GridBuilder<ConsumerView<'a>, GroupRow<'a>> {
    let previewed = context.previewed;
    let groups = previewed.groups_with_share_tree();
    let mut added = Vec::new();
    for name in context.previewed_names() {
        let ids = groups.iter().filter_map(|(group, _)| previewed.consumer_id(group, name));
        let new_ids = ids.filter(|&id| context.cluster.consumers.get(id).is_none());
        added.extend(new_ids.map(|id| TreeRow::Consumer { id, prefix: "+ ".into() }));
    }

    let mut grid = GridBuilder::empty();
    for VisibleRow { position, row } in rows.visible_with(&added) {
        let data = match row {
            TreeRow::Consumer { id, prefix } => {
                ConsumerView::new(context, id, prefix).map(RowData::Item)
            }
            TreeRow::Group(name) => previewed
                .groups
                .get(&name)
                .map(|group| RowData::Heading(GroupRow::Title(name, group))),
            TreeRow::DeadSlots(name) => {
                match previewed.groups.get(&name).map_or(0, |group| group.slots_without_cores()) {
                    0 => None,
                    dead => Some(RowData::Heading(GroupRow::DeadSlots(dead))),
                }
            }
        };
        if let Some(data) = data {
            grid.push(position, data);
        }
    }
    grid.flag_items(&|view| context.flags(Kind::Consumer, &view.row.shown.consumer.name));
    grid
}

/// The slots that each consumer is allocated, against its planned quota and its demand.
pub fn allocation_table(context: &Context<'_>, rows: &Rows<'_, TreeRow>, width: u16) -> Contents {
    let Context { cluster, theme, .. } = *context;
    let title = |full, narrow| if width >= FULL_TITLES_WIDTH { full } else { narrow };
    let warn_above_allocation = |view: &ConsumerView<'_>, slots: u64| {
        if slots > view.after().allocated() { theme.warning } else { Style::new() }
    };

    let mut grid = allocation_grid(context, rows);
    grid.column(left(cluster.words().consumer), &|view| {
        let is_branch = !view.row.shown.share.is_leaf && !view.row.is_added_or_removed();
        view.name_cell(if is_branch { bold() } else { view.row.name_style(theme) }, theme)
    })
    .in_headings(&|row| match row {
        GroupRow::Title(name, _) => cell(&**name, theme.accent.bold()),
        GroupRow::DeadSlots(dead) => dead_slots_cell(context, *dead),
    });
    grid.column(untitled(), &ConsumerView::allocation_bar).in_headings(&|row| match row {
        GroupRow::Title(_, group) => Cell::Spanning(styled(describe_group(group), theme.muted)),
        GroupRow::DeadSlots(_) => blank(),
    });
    grid.column(right(title("allocated", "gets")), &|view| {
        let allocated = view.after().allocated();
        cell(
            thousands(allocated),
            if view.before().allocated() == allocated { bold() } else { theme.ghost },
        )
    });
    grid.column(right(title("planned", "plan")).drop_priority(2), &|view| {
        plain(thousands(view.after().planned_quota))
    });
    grid.column(right(title("demand", "wants")).drop_priority(1), &|view| {
        let demand = view.after().demand;
        cell(thousands(demand), warn_above_allocation(view, demand))
    });
    grid.column(right("used").drop_priority(3).needs_width(50), &|view| {
        let used = view.row.shown.consumer.used;
        cell(blank_zero(used), warn_above_allocation(view, used))
    });
    add_listing_columns(&mut grid, context, width, listings::shares::columns, &|view| {
        ListingRow::from(&view.row)
    });

    let groups = context.previewed.groups_with_share_tree();
    let title = match groups[..] {
        [(_, only)] => format!("Shares: {}", describe_group(only)),
        _ => cluster.words().shares_title.into(),
    };
    let if_empty = format!(
        "No share plan. Press {} to add a consumer, such as Production/MC.",
        context.key_name(Action::Create)
    );
    let legend = if groups.is_empty() { Vec::new() } else { allocation_legend(context) };
    Contents::table(&title, grid.build(), &if_empty)
        .with_footnotes(legend)
        .naming_removed(context, Kind::Consumer)
}

fn allocation_legend(context: &Context<'_>) -> Vec<Line<'static>> {
    let theme = context.theme;
    let warning = context.cluster.presentation().tabs.shares_warning;
    let mut legend = Vec::from_iter(warning.map(|warning| styled(warning, theme.warning)));
    legend.extend([
        legend_entry(Span::raw("┃"), "planned", theme),
        Fill::Primary.legend(theme, "own"),
        Fill::Secondary.legend(theme, "shared"),
        Fill::Borrowed.legend(theme, "borrowed"),
    ]);
    legend
}

/// An account or user that is on the screen, as the preview would leave it.
struct AccountView<'a> {
    prefix: &'a str,
    row: ShareRow<'a>,
    factors: FairShareFactors,
    /// The fair share before and after the preview, in steps.
    steps_before: u64,
    steps_after: u64,
}

/// The fair share of each account and user, which sets the order of the queue.
pub fn fair_share_table(context: &Context<'_>, rows: &Rows<'_, TreeRow>, width: u16) -> Contents {
    let Context { previewed, theme, .. } = *context;
    let before = context.cluster.fair_shares();
    let after = previewed.fair_shares();
    let steps = |factors: Option<&FairShareFactors>| {
        factors
            .and_then(|factors| factors.factor)
            .map_or(0, |factor| (factor * FAIR_SHARE_STEPS as f64) as u64)
    };
    let mut grid = rows.grid(|row| {
        let TreeRow::Consumer { id, prefix } = row else { return None };
        let factors = *after.get(id)?;
        let row = ShareRow {
            share: previewed.share(*id)?,
            consumer: previewed.consumers.get(*id)?,
            fair_share: Some(factors),
        };
        Some(AccountView {
            prefix,
            row,
            factors,
            steps_before: steps(before.get(id)),
            steps_after: steps(Some(&factors)),
        })
    });
    grid.flag_items(&|view| context.flags(Kind::Consumer, &view.row.consumer.name));

    grid.column(left("account"), &|view| {
        let style = if view.row.consumer.is_user() { Style::new() } else { bold() };
        Cell::Text(
            vec![span(view.prefix, theme.muted), span(view.row.consumer.label(), style)].into(),
        )
    });
    grid.column(untitled().drop_priority(1).needs_width(50), &|view| match view.factors.factor {
        Some(_) => Cell::Bar(Bar::changing(
            &[Fill::Secondary],
            &[view.steps_before],
            &[view.steps_after],
            FAIR_SHARE_STEPS,
        )),
        None => blank(),
    });
    grid.column(right("fair share"), &|view| {
        let style = if view.steps_before == view.steps_after { bold() } else { theme.ghost };
        cell(fair_share::factor(&view.factors), style)
    });
    add_listing_columns(&mut grid, context, width, listings::shares::columns, &|view| {
        ListingRow::InPreview(view.row)
    });

    let is_classic = previewed
        .catalog
        .schedulers
        .values()
        .any(|scheduler| scheduler.fair_share == FairShare::Classic);
    let title = if is_classic { "Fair share: classic" } else { "Fair share: Fair Tree" };
    Contents::table(title, grid.build(), "No accounts were read.")
        .with_footnote("a higher fair share goes first in the queue", theme.muted)
        .naming_removed(context, Kind::Consumer)
}
