//! The answer of `allot host`: the capacity and use of the machine that allot runs on.

use serde_json::{Value, json};

use crate::engine::Cluster;
use crate::file::disk::shown_path;
use crate::language::quantity::write_milli;
use crate::language::text::counted;
use crate::plan::fit::{Fit, FitQuery};
use crate::report::answers::{fit, services};
use crate::report::figures::{cores, size, task_size};
use crate::report::page::{Page, Table, Tone, left, right};
use crate::report::values;
use crate::sources::host::{Host, View};

pub fn json(host: &Host, view: View) -> Value {
    let node = host.node(view);
    json!({
        "name": node.name,
        "cores": values::milli(node.spec.cores),
        "memory": node.spec.memory,
        "swap": node.spec.swap,
        "cgroup_limit": node.spec.cgroup_limit,
        "memory_capacity": node.capacity.memory,
        "threads_capacity": values::milli(node.capacity.threads),
        "slots": node.capacity.slots,
        "reserved_memory": node.spec.reserved_memory,
        "reserved_threads": values::milli(node.spec.reserved_threads),
        "zram": host.zram,
        "zfs_cache": host.zfs_cache,
        "services": services::json(host),
    })
}

pub fn page(host: &Host, view: View) -> Page {
    let mut page = Page::of_line(Tone::Heading, host.name.to_string());
    page.table(capacity(host, view).indented());
    page.add_line(Tone::Muted, slot_advice(host));
    if view == View::Actual {
        page.heading("Services and containers");
        page.nest(&services::page(host));
    }
    page
}

/// A table of each input to the machine's capacity, and where that input came from.
pub fn capacity(host: &Host, view: View) -> Table {
    let node = host.node(view);
    let mut table = Table::new(&[left(""), right(""), left("")]);
    let mut row = |tone, label: &str, figure: String, origin: String| {
        table.row(tone, vec![label.into(), figure, origin]);
    };

    let allowed = if host.affinity < host.cpus { host.affinity.to_string() } else { "all".into() };
    row(Tone::Plain, "CPUs", host.cpus.to_string(), format!("{allowed} allowed by affinity"));
    row(Tone::Plain, "RAM", size(host.memory), String::new());
    row(Tone::Plain, "swap", size(host.swap), String::new());
    if host.zram > 0 {
        row(Tone::Plain, "zram", size(host.zram), "swap in RAM, so no extra room".into());
    }
    if host.zfs_cache > 0 {
        row(Tone::Plain, "ZFS cache", size(host.zfs_cache), "can be reclaimed, so is free".into());
    }

    let limits = [
        ("CPU quota", &host.limits.cpu, cores as fn(u64) -> String),
        ("memory limit", &host.limits.memory, size),
        ("swap limit", &host.limits.swap, size),
        ("limit with swap", &host.limits.memory_and_swap, size),
    ];
    for (label, limit, write) in limits {
        if let Some(limit) = limit {
            row(Tone::Warning, label, write(limit.amount), shown_path(&limit.file));
        }
    }
    if limits.iter().all(|(_, limit, _)| limit.is_none()) {
        row(Tone::Plain, "cgroup limits", "none".into(), String::new());
    }

    let in_use = if view == View::Actual {
        format!("{} of it is in use now", size(node.spec.reserved_memory))
    } else {
        "present use ignored".into()
    };
    row(Tone::Heading, "memory capacity", size(node.capacity.memory), in_use);
    let threads = write_milli(node.capacity.threads);
    let mut origin = format!("{} × 1", cores(node.spec.cores));
    if view == View::Actual {
        origin += &format!(", with {} in use now", write_milli(node.spec.reserved_threads));
    }
    row(Tone::Heading, "thread capacity", threads, origin);
    table
}

/// The answer of a `fit` on a cluster that is only this machine.
pub fn fit_page(machine: &Cluster, query: &FitQuery, fit: &Fit) -> Page {
    let mut page = fit::page(machine, query, fit);
    for node in machine.nodes.values() {
        if let Ok(need) = query.unit.need(machine) {
            let each = task_size(need.placer(machine).size_on(node));
            page.add_line(Tone::Plain, format!("Each takes {each}."));
        }
        let text = format!("Counted on {}, with its use when the form was opened.", node.name);
        page.add_line(Tone::Muted, text);
    }
    page
}

/// Suggests how many slots to give this machine.
pub fn slot_advice(host: &Host) -> String {
    let slots = counted(host.node(View::Actual).capacity.slots, "slot");
    format!(
        "Give it about {slots}, one a core, for work that runs here; more if tasks mostly wait on \
         remote compute."
    )
}
