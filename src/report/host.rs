//! This machine in words and in JSON.

use serde_json::json;

use crate::file::disk::shown_path;
use crate::language::quantity::write_milli;
use crate::language::text::counted;
use crate::report::data::{Rows, milli, rows};
use crate::report::figures::{cores, size};
use crate::report::page::{Page, Table, Tone};
use crate::sources::host::{Host, View};

pub fn rows(host: &Host, view: View) -> Rows<'_> {
    rows!(std::iter::once(host.node(view)), |node| {}
        "name": node.name, "cores": milli(node.spec.cores), "memory": node.spec.memory, "swap": node.spec.swap, "cgroup_limit": node.spec.cgroup_limit,
        "memory_capacity": node.capacity.memory, "threads_capacity": milli(node.capacity.threads), "slots": node.capacity.slots,
        "reserved_memory": node.spec.reserved_memory,
    )
}

/// Each figure, and where it came from.
pub fn capacity(host: &Host, view: View) -> Table {
    let (node, mut table) = (host.node(view), Table::new(&["", ">", ""]));
    let mut row = |tone, what: &str, figure: String, from: String| {
        table.row(tone, [what.into(), figure, from])
    };
    row(
        Tone::Plain,
        "CPUs",
        host.cpus.to_string(),
        if host.affinity < host.cpus {
            format!("{} allowed by affinity", host.affinity)
        } else {
            "all allowed by affinity".into()
        },
    );
    row(Tone::Plain, "RAM", size(host.memory), String::new());
    row(Tone::Plain, "swap", size(host.swap), String::new());
    let limits = [
        ("CPU quota", &host.limits.cpu, cores as fn(u64) -> String),
        ("memory limit", &host.limits.memory, size),
        ("swap limit", &host.limits.swap, size),
        ("limit with swap", &host.limits.memory_and_swap, size),
    ];
    for (what, limit, words) in limits {
        limit
            .iter()
            .for_each(|(amount, file)| row(Tone::Warning, what, words(*amount), shown_path(file)));
    }
    if limits.iter().all(|(_, limit, _)| limit.is_none()) {
        row(Tone::Plain, "cgroup limits", "none".into(), String::new());
    }
    let in_use = if view == View::Honest {
        format!("{} of it is in use now", size(node.spec.reserved_memory))
    } else {
        "present use ignored".into()
    };
    row(Tone::Heading, "memory capacity", size(node.capacity.memory), in_use);
    row(
        Tone::Heading,
        "thread capacity",
        write_milli(node.capacity.threads),
        format!("{} × 1", cores(node.spec.cores)),
    );
    table
}

pub fn slot_advice(host: &Host) -> String {
    let slots = counted(host.node(View::Honest).capacity.slots, "slot");
    format!(
        "Give it about {slots}, one a core, for work that runs here; more if tasks mostly wait on remote compute."
    )
}

pub fn page(host: &Host, view: View) -> Page {
    let mut page = Page::default();
    page.heading(host.name.to_string());
    page.table(capacity(host, view).indented());
    page.say(Tone::Muted, slot_advice(host));
    page
}
