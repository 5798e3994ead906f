//! The columns of the Domains pane where each domain is a VM or a service: its size, host and
//! cluster.

use ratatui::style::Style;

use crate::console::list::context::{Context, Previewed};
use crate::console::panes::domains::DomainGrid;
use crate::console::widgets::columns::{Cell, blank, cell, left, plain, right};
use crate::console::widgets::text::abbreviate;
use crate::engine::Cluster;
use crate::engine::model::domain::Domain;
use crate::engine::model::units::narrow;
use crate::language::quantity::write_milli;
use crate::language::text::thousands;
use crate::report::figures::size;
use crate::report::listings::domains::replicas_cell;
use crate::report::wording::{states, vms};

/// Below this width, sizes are abbreviated.
const WIDE: u16 = 100;
/// Below this width, a host is named without the DNS domain that all hosts have.
const FULL_NAMES_WIDTH: u16 = 140;

/// A heading has the totals of its running VMs.
pub fn add_vm_columns(grid: &mut DomainGrid<'_>, context: &Context<'_>, width: u16) {
    let Context { cluster, previewed, theme, .. } = *context;
    let terms = cluster.terms();
    grid.column(right(terms.replicas).drop_priority(5), &|domain| {
        plain(replicas_cell(cluster, domain.shown))
    })
    .in_headings(&|roll_up| {
        plain(format!("{}/{}", thousands(roll_up.placed), thousands(roll_up.wanted)))
    });
    grid.column(right(terms.threads).drop_priority(2), &|domain| {
        plain(write_milli(domain.shown.spec.threads))
    })
    .in_headings(&|roll_up| plain(write_milli(narrow(roll_up.holds.threads))));
    let memory = |bytes| plain(if width < WIDE { abbreviate(&size(bytes)) } else { size(bytes) });
    grid.column(right("memory").drop_priority(1), &|domain| {
        memory(vms::memory(previewed, &domain.shown.spec))
    })
    .in_headings(&|roll_up| memory(narrow(roll_up.holds.memory)));
    let suffix = if width < FULL_NAMES_WIDTH { shared_dns_domain(previewed) } else { None };
    grid.column(left(terms.node).drop_priority(3), &|domain| host_cell(context, domain, suffix));
    grid.column(left(terms.group).drop_priority(4), &|domain| {
        cell(states::group(&domain.shown.spec.group), theme.muted)
    });
}

/// The end that the names of all hosts have after their first dot, such as `.example.com`. Names
/// that are IP addresses have none.
fn shared_dns_domain(cluster: &Cluster) -> Option<&str> {
    let first = &cluster.nodes.values().next()?.name;
    let suffix = &first[first.find('.')?..];
    let is_shared = cluster.nodes.values().all(|node| node.name.ends_with(suffix));
    (is_shared && suffix.contains(char::is_alphabetic)).then_some(suffix)
}

/// The host of a VM, or the first host of a service and the number of its others.
fn host_cell(context: &Context<'_>, domain: &Previewed<&Domain>, suffix: Option<&str>) -> Cell {
    let Some(after) = domain.after else { return blank() };
    let Some(&first) = after.hosts.first() else { return blank() };
    let name = &context.previewed.nodes[first].name;
    let mut text = match suffix.and_then(|suffix| name.strip_suffix(suffix)) {
        Some(start) => format!("{start}…"),
        None => name.to_string(),
    };
    if after.hosts.len() > 1 {
        text += &format!(" +{}", after.hosts.len() - 1);
    }
    let is_unchanged = domain.before.is_some_and(|before| before.hosts == after.hosts);
    cell(text, if is_unchanged { Style::new() } else { context.theme.ghost })
}
