//! `show capabilities`: for each leaf and shape, what runs, what waits, and how many more could
//! start.

use serde_json::json;

use crate::engine::Cluster;
use crate::plan::capabilities::Capability;
use crate::report::data::{Rows, rows};
use crate::report::listings::{blank_zero, group};
use crate::report::page::{Page, Table, Tone};
use crate::report::plans::{fit_count, fit_limit};

pub fn shape(capability: &Capability) -> &str {
    capability.shape.as_deref().unwrap_or("other")
}

pub fn rows<'a>(cluster: &'a Cluster, all: &'a [Capability]) -> Rows<'a> {
    rows!(all.iter(), |row| { let (leaf, more) = (&cluster.consumers[row.leaf], row.more.as_ref()); }
        "name": format!("{} {}", leaf.name, shape(row)), "consumer": leaf.name, "group": leaf.spec.group, "shape": row.shape,
        "running": row.running, "waiting": row.waiting,
        "more": more.and_then(|fit| fit.count), "limited_by": more.and_then(|fit| fit.limited_by.as_deref()),
        "unsure": more.map(|fit| crate::report::unsure::json(&fit.unsure)).unwrap_or_default(),
    )
}

pub fn page(cluster: &Cluster, all: &[Capability]) -> Page {
    let mut page = Page::default();
    let mut table = Table::new(&[
        "consumer",
        "group",
        "shape",
        ">running",
        ">waiting",
        ">more",
        "what stops the next",
    ]);
    for row in all {
        let (leaf, more) = (
            &cluster.consumers[row.leaf],
            row.more.as_ref().map(|fit| [fit_count(fit), fit_limit(fit)]),
        );
        let words = [leaf.name.to_string(), group(&leaf.spec.group), shape(row).into()];
        table.row(
            Tone::Plain,
            words
                .into_iter()
                .chain([row.running, row.waiting].map(blank_zero))
                .chain(more.unwrap_or_default()),
        );
    }
    page.table(table);
    page.say(
        Tone::Muted,
        if all.is_empty() {
            "There are no consumers."
        } else {
            "Figures are tasks. Each line stands alone, and may count slots that would be taken back."
        },
    );
    page
}
