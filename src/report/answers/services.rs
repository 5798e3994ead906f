//! Describes the services and containers of this machine, and what stopping one would free.

use serde_json::{Value, json};

use crate::engine::Cluster;
use crate::engine::model::event::{EventKind, Events};
use crate::engine::model::ledger::Amounts;
use crate::engine::model::spec::Keyword;
use crate::engine::model::units::{CORE, MIB, Milli};
use crate::language::quantity::write_milli;
use crate::language::text::thousands;
use crate::report::figures::{cores, size};
use crate::report::page::{Page, Table, Tone, left, right};
use crate::report::sort_key::{SortKey, sort_by_keys};
use crate::report::values;
use crate::sources::host::model::is_service;
use crate::sources::host::services::Service;
use crate::sources::host::{Host, View};

/// `allot host` lists at most this many services.
const MAX_ROWS: usize = 30;

pub fn json(host: &Host) -> Value {
    let object = |(service, freed): (&Service, Amounts)| {
        json!({
            "name": service.name,
            "kind": service.kind.word(),
            "cgroup": service.cgroup,
            "cores": values::milli(service.cpu),
            "cores_limit": service.cpu_limit.map(values::milli),
            "cores_freed": values::milli(freed.threads),
            "memory": service.memory.map(|memory| memory.in_use),
            "memory_limit": service.memory_limit,
            "memory_freed": freed.memory,
        })
    };
    host.services.iter().zip(host.freed_by_services()).map(object).collect()
}

/// CPU use as cores with two decimals.
pub fn cpu_figure(cpu: Milli) -> String {
    format!("{:.2}", cpu as f64 / CORE as f64)
}

pub fn memory_figure(service: &Service) -> String {
    service.memory.map_or("?".into(), |memory| size(memory.in_use))
}

/// The services that use the most memory.
pub fn page(host: &Host) -> Page {
    let mut page = Page::default();
    let scope = host.scope();
    if !scope.as_os_str().is_empty() {
        page.add_line(Tone::Muted, "Services outside this process's cgroup limit are left out.");
    } else if host.services.is_empty() {
        page.add_line(Tone::Muted, "No service or container can be seen in the cgroups.");
    }
    let mut services: Vec<_> = host.services.iter().collect();
    sort_by_keys(&mut services, &|service| SortKey::descending(service.memory_in_use()));
    let mut table = Table::new(&[
        left("name"),
        left("kind"),
        right("cores"),
        right("limit"),
        right("memory"),
        right("limit"),
    ]);
    for service in services.iter().take(MAX_ROWS) {
        let cells = vec![
            service.name.to_string(),
            service.kind.word().into(),
            cpu_figure(service.cpu),
            service.cpu_limit.map(write_milli).unwrap_or_default(),
            memory_figure(service),
            service.memory_limit.map(size).unwrap_or_default(),
        ];
        table.row(Tone::Plain, cells);
    }
    page.table(table);
    if services.len() > MAX_ROWS {
        let more = thousands((services.len() - MAX_ROWS) as u64);
        page.add_line(Tone::Muted, format!("and {more} more, which --json lists"));
    }
    page
}

/// For example `1.5 GiB and 0.25 cores`.
fn memory_and_cores(amounts: Amounts) -> String {
    let memory = if amounts.memory == 0 { "no memory".into() } else { size(amounts.memory) };
    let cpu = if amounts.threads == 0 { "no CPU".into() } else { cores(amounts.threads) };
    format!("{memory} and {cpu}")
}

/// Says what stopping the service at this index of [`Host::services`] would free.
pub fn if_stopped(host: &Host, index: usize) -> Option<Page> {
    let service = host.services.get(index)?;
    let freed = *host.freed_by_services().get(index)?;
    let headline = format!("Stopping {} would free {}.", service.name, memory_and_cores(freed));
    let mut page = Page::of_line(Tone::Heading, headline);

    let free = host.node(View::Actual).free().all;
    let free_memory = u64::try_from(free.memory).unwrap_or(0);
    let free_threads = u64::try_from(free.threads).unwrap_or(0);
    let mut table = Table::new(&[
        left(""),
        right("it uses"),
        right("its limit"),
        right("free now"),
        right("free without it"),
    ]);
    let memory = vec![
        "memory".into(),
        memory_figure(service),
        service.memory_limit.map_or("none".into(), size),
        size(free_memory),
        size(free_memory + freed.memory),
    ];
    let cpu = vec![
        "cores".into(),
        cpu_figure(service.cpu),
        service.cpu_limit.map_or("none".into(), write_milli),
        cpu_figure(free_threads),
        cpu_figure(free_threads + freed.threads),
    ];
    table.row(Tone::Plain, memory);
    table.row(Tone::Plain, cpu);
    page.table(table);

    match service.memory.map(|memory| memory.in_use - memory.private) {
        None => page.add_line(
            Tone::Warning,
            "Its memory is not counted by the kernel, or cannot be read, so none is promised.",
        ),
        Some(lasting) if lasting >= MIB => page.add_line(
            Tone::Plain,
            format!("{} of its memory is shared or the kernel's, and may stay.", size(lasting)),
        ),
        Some(_) => {}
    }
    page.add_line(Tone::Muted, format!("Its cgroup is {}.", service.cgroup));
    page.add_line(Tone::Muted, "Nothing was stopped. allot never changes this machine.");
    Some(page)
}

/// The resources of the real services that a change to the machine's model has stopped, if any.
pub fn freed(before: &Cluster, events: &Events) -> Option<String> {
    let stops = events.list.iter().filter(|event| {
        matches!(event.kind, EventKind::Idled | EventKind::Disabled | EventKind::DomainDeleted)
    });
    let total = stops
        .filter_map(|event| before.domains.named(&event.subject))
        .filter(|domain| is_service(before, domain))
        .filter_map(|domain| before.replica_holds(domain))
        .reduce(|a, b| Amounts::from_fn(|resource| a[resource].saturating_add(b[resource])))?;
    let at_least = if events.omitted > 0 { "at least " } else { "" };
    Some(format!("frees {at_least}{}", memory_and_cores(total)))
}
