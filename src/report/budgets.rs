//! `show budgets`, and what stops an eviction.

use crate::engine::Cluster;
use crate::engine::place::WorkId;
use crate::engine::workloads::budgets::{Allowance, Obstruction};
use crate::engine::workloads::pods::Health;
use crate::language::text::{shown, thousands};
use crate::report::figures::some_of;
use crate::report::page::{Table, Tone};
use crate::report::rules::whom;

pub fn standing(allowance: Allowance) -> String {
    match allowance.kept {
        Some(kept) => {
            format!("keeps {} ready, and has {}", thousands(kept), thousands(allowance.ready))
        }
        None => "cannot work out how many it should have, so it lets none go".into(),
    }
}

/// Why a drain leaves some of this work where it is.
pub fn obstruction(cluster: &Cluster, id: WorkId) -> String {
    match cluster.obstruction(id, Health::Ready) {
        Some(Obstruction::NoController) => {
            "it has no controller, so nothing would start it again".into()
        }
        Some(Obstruction::Budget(name)) => {
            format!(
                "budget {} {}",
                shown(&name),
                standing(cluster.allowance(&cluster.catalog.budgets[&name]))
            )
        }
        Some(Obstruction::SeveralBudgets(names)) => {
            format!("a pod that several budgets select cannot be evicted: {}", some_of(&names, 3))
        }
        None => crate::report::rules::budget(cluster, id).unwrap_or_default(),
    }
}

pub fn table(cluster: &Cluster) -> Table {
    let mut table = Table::new(&["budget", "of", ">ready", ">keeps", ">may go"]);
    for (name, budget) in &cluster.catalog.budgets {
        let allowance = cluster.allowance(budget);
        let tone =
            if allowance.spare() == 0 && allowance.ready > 0 { Tone::Warning } else { Tone::Plain };
        let figures = [
            thousands(allowance.ready),
            allowance.kept.map_or("all".into(), thousands),
            thousands(allowance.spare()),
        ];
        table.row(tone, [name.to_string(), whom(&budget.of)].into_iter().chain(figures));
    }
    table
}

#[cfg(feature = "program")]
pub fn rows(cluster: &Cluster) -> crate::report::data::Rows<'_> {
    use serde_json::json;

    use crate::report::data::{Rows, rows};

    rows!(cluster.catalog.budgets.iter(), |(name, budget)| { let allowance = cluster.allowance(budget); }
        "name": name, "of": budget.of.to_string(), "ready": allowance.ready, "keeps": allowance.kept, "may_go": allowance.spare(),
    )
}
