//! A consumer's allocation, worked from the root down.

use crate::engine::Cluster;
use crate::engine::settings::Keyword;
use crate::engine::shares::{Division, Policy, Row};
use crate::engine::table::ConsumerId;
use crate::engine::units::Decimal;
use crate::language::quantity::{write_decimal, write_duration};
use crate::language::text::{counted, thousands};
use crate::report::listings::loans;
use crate::report::notes::Notes;
use crate::report::page::{Page, Table, Tone};
use crate::report::pool;

fn level(division: &Division, row: &Row, policy: Policy) -> [String; 6] {
    let weight = |weight: u64| {
        if policy == Policy::Hybrid { thousands(weight) } else { write_decimal(Decimal(weight)) }
    };
    let all = division.siblings(row).fold(0u64, |sum, sibling| sum.saturating_add(sibling.weight));
    let offered = row.parent.map_or(division.unowned, |parent| {
        division.rows[parent].private + division.rows[parent].received
    });
    let verdict = match row.figures.share_limit {
        _ if row.weight == 0 => "weight 0",
        Some(limit) if row.received == limit => "at its limit",
        _ if row.claim == 0 => "needs none",
        _ if row.received == 0 => "none is left",
        _ if row.received == row.claim => "all it claims",
        _ if division
            .siblings(row)
            .any(|sibling| sibling.weight > 0 && sibling.received == sibling.claim) =>
        {
            "with overflow"
        }
        _ => "by weight",
    };
    let owned = if row.owned == row.figures.own {
        thousands(row.owned)
    } else {
        format!("{} of {}", thousands(row.owned), thousands(row.figures.own))
    };
    [
        owned,
        thousands(offered),
        format!("{} of {}", weight(row.weight), weight(all)),
        thousands(row.claim),
        thousands(row.received),
        verdict.into(),
    ]
}

pub fn consumer(cluster: &Cluster, id: ConsumerId) -> Page {
    let (consumer, mut page, mut notes) =
        (&cluster.consumers[id], Page::default(), Notes::default());
    let (group, Some(row)) = (&cluster.groups[&consumer.spec.group], cluster.share(id)) else {
        return page;
    };
    let (a, division) = (row.allotment, &group.division);
    page.say(
        Tone::Heading,
        format!(
            "{} wants {} and is allocated {}.",
            consumer.name,
            counted(a.demand, "slot"),
            thousands(a.allocated())
        ),
    );
    let slots = format!(
        "{} in its pool, {} unowned",
        counted(group.pool(), "slot"),
        thousands(division.unowned)
    );
    page.say(
        Tone::Plain,
        format!("Group {} ({} policy) has {slots}.", consumer.spec.group, group.spec.policy.word()),
    );
    page.append(pool::dead_slots(cluster, &consumer.spec.group));
    let mut table = Table::new(&["step", ">owns", ">to share", ">weight", ">claims", ">gets", ""]);
    for (id, step) in cluster.lineage(id).collect::<Vec<_>>().into_iter().rev() {
        if let Some(row) = division.row(id) {
            table.row(
                Tone::Plain,
                [format!("{}{}", " ".repeat(row.depth), step.label())].into_iter().chain(level(
                    division,
                    row,
                    group.spec.policy,
                )),
            );
        }
        notes.add(&step.name, step.spec.note.as_ref());
    }
    page.table(table);
    let [own, shared, borrowed, allocated, planned, used] =
        [a.own, a.share, a.borrow, a.allocated(), a.planned_quota, consumer.used].map(thousands);
    page.say(Tone::Good, format!("{own} own + {shared} shared + {borrowed} borrowed = {allocated} allocated; {used} in use; {planned} planned."));
    if !loans(cluster, row).is_empty() {
        page.say(
            Tone::Plain,
            format!("It {} {}.", if a.lend > 0 { "lends" } else { "borrows" }, loans(cluster, row)),
        );
    }
    if a.demand > 0 && a.allocated() >= a.demand {
        page.say(
            Tone::Plain,
            "It has all that it wants. Owning more, or a higher ratio, counts only once it wants more.",
        );
    }
    match consumer.over_since.map(|since| (since + row.figures.grace).saturating_sub(cluster.now())) {
        Some(0) => page.say(
            Tone::Plain,
            "It keeps the excess: shares are fair to within one task, and cordoned nodes are passed over.",
        ),
        Some(left) => page
            .say(Tone::Warning, format!("The excess is reclaimed when its grace ends, in {}.", write_duration(left))),
        None => {}
    }
    page.append(notes.page());
    page
}
