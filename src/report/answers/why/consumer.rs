//! Explains how a consumer's allocation of slots is calculated, from the root of the share tree
//! down.

use crate::engine::Cluster;
use crate::engine::model::group::Group;
use crate::engine::model::shares::allocation::{PoolAllocation, ShareRow as Share};
use crate::engine::model::shares::{Consumer, Policy};
use crate::engine::model::spec::Keyword;
use crate::engine::model::table::ConsumerId;
use crate::engine::model::units::Decimal;
use crate::language::quantity::{write_decimal, write_duration};
use crate::language::text::{counted, thousands};
use crate::report::page::{Page, Table, Tone, left, right};
use crate::report::wording::notes::Notes;
use crate::report::wording::{pool, states};

pub fn page(cluster: &Cluster, id: ConsumerId) -> Page {
    let Some(share) = cluster.share(id) else { return Page::default() };
    let consumer = &cluster.consumers[id];
    let group_name = &consumer.spec.group;
    let group = &cluster.groups[group_name];
    let allotment = share.allotment;

    let headline = format!(
        "{} wants {} and is allocated {}.",
        consumer.name,
        counted(allotment.demand, "slot"),
        thousands(allotment.allocated())
    );
    let mut page = Page::of_line(Tone::Heading, headline);
    let pool = format!(
        "Group {group_name} ({} policy) has {} in its pool, {} unowned.",
        group.spec.policy.word(),
        counted(group.pool(), "slot"),
        thousands(group.pool_allocation.unowned)
    );
    page.add_line(Tone::Plain, pool);
    page.append(pool::dead_slots(cluster, group_name));

    let mut notes = Notes::default();
    let mut table = Table::new(&[
        left("step"),
        right("owns"),
        right("to share"),
        right("weight"),
        right("claims"),
        right("gets"),
        left(""),
    ]);
    let lineage: Vec<_> = cluster.lineage(id).collect();
    for (id, step) in lineage.into_iter().rev() {
        if let Some(share) = group.pool_allocation.row(id) {
            table.row(Tone::Plain, step_cells(group, step, share));
        }
        notes.add(&step.name, step.spec.note.as_ref());
    }
    page.table(table);

    let sum = format!(
        "{} own + {} shared + {} borrowed = {} allocated; {} in use; {} planned.",
        thousands(allotment.own),
        thousands(allotment.share),
        thousands(allotment.borrow),
        thousands(allotment.allocated()),
        thousands(consumer.used),
        thousands(allotment.planned_quota)
    );
    page.add_line(Tone::Good, sum);
    page.append(remarks(cluster, consumer, share));
    page.append(notes.page());
    page
}

/// The table's row for one consumer on the path from the root: its part of the slots that its
/// parent divides.
fn step_cells(group: &Group, consumer: &Consumer, share: &Share) -> Vec<String> {
    let pool_allocation = &group.pool_allocation;
    let owned = if share.owned == share.figures.own {
        thousands(share.owned)
    } else {
        format!("{} of {}", thousands(share.owned), thousands(share.figures.own))
    };
    let to_share = match share.parent {
        Some(parent) => {
            pool_allocation.rows[parent].private + pool_allocation.rows[parent].received
        }
        None => pool_allocation.unowned,
    };
    // Under the hybrid policy a weight is a number of slots, and otherwise it is a ratio.
    let weight = |weight: u64| {
        if group.spec.policy == Policy::Hybrid {
            thousands(weight)
        } else {
            write_decimal(Decimal(weight))
        }
    };
    let total_weight =
        pool_allocation.siblings(share).map(|sibling| sibling.weight).fold(0, u64::saturating_add);
    vec![
        format!("{}{}", " ".repeat(share.depth), consumer.label()),
        owned,
        thousands(to_share),
        format!("{} of {}", weight(share.weight), weight(total_weight)),
        thousands(share.claim),
        thousands(share.received),
        deciding_rule(pool_allocation, share).into(),
    ]
}

/// Names the rule that decided how many shared slots a consumer received.
fn deciding_rule(pool_allocation: &PoolAllocation, share: &Share) -> &'static str {
    let is_satisfied = |sibling: &Share| sibling.weight > 0 && sibling.received == sibling.claim;
    if share.weight == 0 {
        "weight 0"
    } else if share.figures.share_limit == Some(share.received) {
        "at its limit"
    } else if share.claim == 0 {
        "needs none"
    } else if share.received == 0 {
        "none is left"
    } else if share.received == share.claim {
        "all it claims"
    } else if pool_allocation.siblings(share).any(is_satisfied) {
        "with overflow"
    } else {
        "by weight"
    }
}

/// Sentences on the consumer's loans, on demand that is fully met, and on use above its allocation.
fn remarks(cluster: &Cluster, consumer: &Consumer, share: &Share) -> Page {
    let allotment = share.allotment;
    let mut page = Page::default();
    let loans = states::loans(cluster, share);
    if !loans.is_empty() {
        let verb = if allotment.lend > 0 { "lends" } else { "borrows" };
        page.add_line(Tone::Plain, format!("It {verb} {loans}."));
    }
    if allotment.demand > 0 && allotment.allocated() >= allotment.demand {
        page.add_line(
            Tone::Plain,
            "It has all that it wants. Owning more, or a higher ratio, counts only once it wants \
             more.",
        );
    }
    if let Some(since) = consumer.over_since {
        let grace_left = (since + share.figures.grace).saturating_sub(cluster.now());
        if grace_left == 0 {
            page.add_line(
                Tone::Plain,
                "It keeps the excess: shares are fair to within one task, and cordoned nodes are \
                 passed over.",
            );
        } else {
            let left = write_duration(grace_left);
            page.add_line(
                Tone::Warning,
                format!("The excess is reclaimed when its grace ends, in {left}."),
            );
        }
    }
    page
}
