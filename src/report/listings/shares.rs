//! `show shares`: each consumer's allocation, or under Slurm each account's fair share.

use serde_json::json;

use crate::engine::Cluster;
use crate::engine::model::caveats::Unsure;
use crate::engine::model::group::Group;
use crate::engine::model::shares::allocation::ShareRow as Share;
use crate::engine::model::shares::{Consumer, Policy};
use crate::engine::slurm::fair_share::FairShareFactors;
use crate::language::quantity::write_decimal;
use crate::language::text::thousands;
use crate::report::columns::{Columns, Rows};
use crate::report::figures::{blank_zero, percent};
use crate::report::listings::TableView;
use crate::report::page::{left, right};
use crate::report::pane_columns::{PaneColour, pane_position};
use crate::report::presentation::ShareColumns;
use crate::report::sort_key::SortKey;
use crate::report::values;
use crate::report::wording::notes::Notes;
use crate::report::wording::{fair_share, states};

#[derive(Clone, Copy)]
pub struct ShareRow<'a> {
    pub consumer: &'a Consumer,
    pub share: &'a Share,
    /// Only a consumer whose group Slurm schedules has a fair share.
    pub fair_share: Option<FairShareFactors>,
}

impl ShareRow<'_> {
    fn group<'c>(&self, cluster: &'c Cluster) -> &'c Group {
        &cluster.groups[&self.consumer.spec.group]
    }

    /// The consumer's allocation as a percentage of `slots`.
    fn percent_of(&self, slots: u64) -> String {
        percent(self.share.allotment.allocated().into(), slots.into())
    }

    /// The last part of the consumer's path, indented under its parent.
    fn indented_label(&self) -> String {
        format!("{}{}", "  ".repeat(self.share.depth), self.consumer.label())
    }

    /// Formats the fair share with `text`, or returns an empty cell if there is no fair share.
    fn fair_share_cell(&self, text: fn(&Consumer, &FairShareFactors) -> String) -> String {
        self.fair_share.as_ref().map(|factors| text(self.consumer, factors)).unwrap_or_default()
    }
}

pub fn view(cluster: &Cluster) -> TableView<'_> {
    let when_empty = match cluster.presentation().columns.shares {
        ShareColumns::Allocation => "There are no consumers.",
        ShareColumns::FairShare => "No accounts were read.",
    };
    TableView::new(cluster, rows, when_empty)
        .with_notes(Notes::of_cluster)
        .with_caveats(Unsure::of_fair_share)
}

fn rows(cluster: &Cluster) -> Rows<'_> {
    rows_of(cluster, cluster.shares().collect())
}

/// The rows of only these consumers.
pub fn rows_of<'a>(cluster: &'a Cluster, shares: Vec<&'a Share>) -> Rows<'a> {
    let mut fair_shares = cluster.fair_shares();
    columns(cluster).rows(shares.into_iter().map(move |share| ShareRow {
        consumer: &cluster.consumers[share.id],
        share,
        fair_share: fair_shares.remove(&share.id),
    }))
}

pub fn columns(cluster: &Cluster) -> Columns<'_, ShareRow<'_>> {
    let sets = &cluster.presentation().columns;
    let for_allocation = sets.shares == ShareColumns::Allocation;
    let for_fair_share = sets.shares == ShareColumns::FairShare;
    let (name_heading, used_heading) = match sets.shares {
        ShareColumns::Allocation => ("consumer", "used"),
        ShareColumns::FairShare => ("account", "CPUs"),
    };
    let mut columns = Columns::<ShareRow<'_>>::new();
    columns
        .add("name", |row| json!(row.consumer.name))
        .shown_at(1, left(name_heading))
        .with_text(ShareRow::indented_label)
        .as_tree()
        .sort_option_at(1, "name", |row| SortKey::name(&row.consumer.name))
        .searched_by(|row| Some(&*row.consumer.name));
    columns
        .add("group", |row| json!(row.consumer.spec.group))
        .shown_at(2, left(cluster.terms().group))
        .with_text(|row| states::group(&row.consumer.spec.group))
        .shown_if(for_allocation);
    columns
        .add("ratio", |row| values::decimal(row.share.figures.ratio))
        .shown_at(3, right("ratio"))
        .with_text(|row| write_decimal(row.share.figures.ratio))
        .shown_if(for_allocation)
        .in_pane_as(pane_position(5).drop_priority(5).needs_width(72).muted(), |row| {
            weight(cluster, row)
        });
    columns
        .add("demand", |row| json!(row.share.allotment.demand))
        .shown_at(5, right("demand"))
        .with_text(|row| thousands(row.share.allotment.demand))
        .shown_if(for_allocation);
    columns
        .add("used", |row| json!(row.consumer.used))
        .shown_at(11, right(used_heading))
        .with_text(|row| blank_zero(row.consumer.used));
    columns
        .add("allocated", |row| json!(row.share.allotment.allocated()))
        .shown_at(6, right("allocated"))
        .with_text(|row| thousands(row.share.allotment.allocated()))
        .shown_if(for_allocation)
        .sort_option_at(2, "allocated", |row| SortKey::descending(row.share.allotment.allocated()));
    columns
        .add("allocated_own", |row| json!(row.share.allotment.own))
        .shown_at(7, right("own"))
        .with_text(|row| blank_zero(row.share.allotment.own))
        .shown_if(for_allocation)
        .in_pane(pane_position(1).drop_priority(6).needs_width(72).colour(PaneColour::Replica));
    columns
        .add("allocated_share", |row| json!(row.share.allotment.share))
        .shown_at(8, right("shared"))
        .with_text(|row| blank_zero(row.share.allotment.share))
        .shown_if(for_allocation)
        .in_pane(pane_position(2).drop_priority(6).needs_width(72).colour(PaneColour::Task));
    columns
        .add("allocated_borrow", |row| json!(row.share.allotment.borrow))
        .shown_at(9, right("borrowed"))
        .with_text(|row| blank_zero(row.share.allotment.borrow))
        .shown_if(for_allocation)
        .in_pane(
            pane_position(3)
                .drop_priority(4)
                .needs_width(60)
                .colour(PaneColour::Borrowed)
                .narrow_title("loan"),
        );
    columns
        .add("allocated_lend", |row| json!(row.share.allotment.lend))
        .shown_at(10, right("lent"))
        .with_text(|row| blank_zero(row.share.allotment.lend))
        .shown_if(for_allocation)
        .in_pane(pane_position(4).drop_priority(4).needs_width(60).colour(PaneColour::Borrowed));
    columns.add("share_quota", |row| json!(row.share.allotment.share_quota));
    columns
        .add("planned_quota", |row| json!(row.share.allotment.planned_quota))
        .shown_at(4, right("planned"))
        .with_text(|row| thousands(row.share.allotment.planned_quota))
        .shown_if(for_allocation);
    columns.add("borrow_from", |row| values::by_name(cluster.named_loans(&row.share.borrow_from)));
    columns.add("lend_to", |row| values::by_name(cluster.named_loans(&row.share.lend_to)));
    columns
        .add_text_at(12, left("loans"), |row| states::loans(cluster, row.share))
        .shown_if(for_allocation)
        .in_pane(pane_position(8).drop_priority(8).needs_width(130).muted());
    columns
        .add_to_pane(
            pane_position(6).drop_priority(7).needs_width(100).muted(),
            right("of parent"),
            |row| part_of_parent(cluster, row),
        )
        .shown_if(for_allocation);
    columns
        .add_to_pane(
            pane_position(7).drop_priority(7).needs_width(72).muted(),
            right("of all"),
            |row| row.percent_of(row.group(cluster).pool()),
        )
        .shown_if(for_allocation);
    columns.add("note", |row| json!(row.consumer.spec.note));
    columns
        .add_text_at(2, right("shares"), |row| fair_share::shares(row.consumer))
        .shown_if(for_fair_share)
        .in_pane(pane_position(1).drop_priority(1));
    columns
        .add("usage", |row| json!(row.fair_share.as_ref().map(|factors| factors.usage)))
        .shown_at(3, right("usage"))
        .with_text(|row| row.fair_share_cell(|_, factors| thousands(factors.usage)))
        .shown_if(for_fair_share)
        .in_pane(pane_position(2).drop_priority(3).needs_width(50));
    columns
        .add_text_at(4, right("of shares"), |row| row.fair_share_cell(fair_share::part_of_shares))
        .shown_if(for_fair_share)
        .in_pane(pane_position(3).drop_priority(5).needs_width(90).muted());
    columns
        .add_text_at(5, right("of usage"), |row| row.fair_share_cell(fair_share::part_of_usage))
        .shown_if(for_fair_share)
        .in_pane(pane_position(4).drop_priority(5).needs_width(90).muted());
    columns
        .add_text_at(6, right("level"), |row| row.fair_share_cell(fair_share::level))
        .shown_if(for_fair_share)
        .in_pane(pane_position(5).drop_priority(2).needs_width(60).muted());
    columns
        .add("fair_share", |row| json!(row.fair_share.as_ref().and_then(|factors| factors.factor)))
        .shown_at(7, right("fair share"))
        .with_text(|row| row.fair_share_cell(|_, factors| fair_share::factor(factors)))
        .shown_if(for_fair_share);
    columns
        .add_to_pane(pane_position(6).drop_priority(4).needs_width(60), right("CPUs"), |row| {
            blank_zero(row.consumer.used)
        })
        .shown_if(for_fair_share);
    columns
}

/// The number that the keys `<` and `>` change: the weight under the hybrid policy, or else the
/// ratio.
fn weight(cluster: &Cluster, row: &ShareRow<'_>) -> String {
    if row.group(cluster).spec.policy == Policy::Hybrid {
        thousands(row.share.weight)
    } else {
        write_decimal(row.share.figures.ratio)
    }
}

/// For a root consumer, the parent is the group's pool.
fn part_of_parent(cluster: &Cluster, row: &ShareRow<'_>) -> String {
    let group = row.group(cluster);
    row.percent_of(
        row.share.parent.map_or(group.pool(), |parent| {
            group.pool_allocation.rows[parent].allotment.allocated()
        }),
    )
}
