//! The columns of the Domains pane where each domain is a VM or a service: its size, host and
//! cluster.

use ratatui::style::Style;
use unicode_width::UnicodeWidthStr;

use crate::console::list::context::{Context, Previewed};
use crate::console::panes::domains::{DomainGrid, figure_cell};
use crate::console::widgets::columns::{Cell, blank, cell, left, plain, right};
use crate::console::widgets::text::abbreviate;
use crate::engine::model::domain::Domain;
use crate::engine::model::refusal::Kind;
use crate::engine::model::units::narrow;
use crate::language::quantity::write_milli;
use crate::language::text::thousands;
use crate::plan::diff::host_names;
use crate::report::figures::size;
use crate::report::listings::domains::replicas_cell;
use crate::report::wording::host_names::HostNames;
use crate::report::wording::{states, vms};

/// Below this width, sizes are abbreviated.
const WIDE: u16 = 100;
/// Below this width, the names of VMs need all the room that they can get.
const NARROW: u16 = 60;
/// The width of the vCPUs and the memory, with their gaps.
const SIZE_COLUMNS_WIDTH: usize = 15;

/// A heading has the totals of its running VMs.
pub fn add_vm_columns(grid: &mut DomainGrid<'_>, context: &Context<'_>, width: u16) {
    let Context { cluster, previewed, theme, .. } = *context;
    let terms = cluster.terms();
    grid.column(right(terms.replicas).drop_priority(5).needs_width(NARROW), &|domain| {
        plain(replicas_cell(cluster, domain.shown))
    })
    .in_headings(&|roll_up| {
        plain(format!("{}/{}", thousands(roll_up.placed), thousands(roll_up.wanted)))
    });
    let longest_name = grid.items().map(|domain| domain.shown.name.width()).max().unwrap_or(0);
    let threads_min_width = (longest_name + SIZE_COLUMNS_WIDTH).min(NARROW.into()) as u16;
    grid.column(right(terms.threads).drop_priority(2).needs_width(threads_min_width), &|domain| {
        figure_cell(context, domain.shown, &|_, domain| write_milli(domain.spec.threads))
    })
    .in_headings(&|roll_up| plain(write_milli(narrow(roll_up.holds.threads))));
    let memory = |bytes| if width < WIDE { abbreviate(&size(bytes)) } else { size(bytes) };
    grid.column(right("memory").drop_priority(1), &|domain| {
        figure_cell(context, domain.shown, &|cluster, domain| {
            memory(vms::memory(cluster, &domain.spec))
        })
    })
    .in_headings(&|roll_up| plain(memory(narrow(roll_up.holds.memory))));
    let names = HostNames::new(previewed, width);
    grid.column(left(terms.node).drop_priority(3).needs_width(NARROW), &|domain| {
        host_cell(context, domain, &names)
    });
    grid.column(left(terms.group).drop_priority(4).needs_width(NARROW), &|domain| {
        cell(states::group(&domain.shown.spec.group), theme.muted)
    });
}

/// The host of a VM, or the first host of a service and the number of its others.
fn host_cell(context: &Context<'_>, domain: &Previewed<&Domain>, names: &HostNames<'_>) -> Cell {
    let Some(after) = domain.after else { return blank() };
    let Some(&first) = after.hosts.first() else { return blank() };
    let mut text = names.shown(&context.previewed.nodes[first].name);
    if after.hosts.len() > 1 {
        text += &format!(" +{}", after.hosts.len() - 1);
    }
    let is_unchanged = domain.before.is_some_and(|before| before.hosts == after.hosts);
    let real = context.real_cluster_if_changed(Kind::Domain, &after.name);
    let has_moved = real.is_some_and(|real| {
        let really = real.domains.named(&after.name);
        really
            .is_some_and(|really| host_names(real, really).ne(host_names(context.previewed, after)))
    });
    let style = match (is_unchanged, has_moved) {
        (false, _) => context.theme.ghost,
        (true, true) => context.theme.what_if,
        (true, false) => Style::new(),
    };
    cell(text, style)
}
